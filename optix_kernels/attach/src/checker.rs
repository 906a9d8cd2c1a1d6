//! Records the launches of one OptiX context.
//!
//! Results stay on the device between launches, and reading them back costs more than many a launch. They are
//! read at once after the first launch and after a new fault, so that those outlive a crash; otherwise only
//! as often as keeps the reading to a small share of the time, and when the context closes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hotpixel_instrument::{Launch, Mapping, Progress, Recorder};
use hotpixel_overlays::trace::Trace;
use hotpixel_overlays::{Capture, Unchecked};
use hotpixel_replay::{Context, Replay, read_source};

use crate::allocations::Allocations;
use crate::ledger::{Part, SharedLedger};
use crate::picture::Finder;
use crate::remote::Remote;
use crate::{Options, modules};

/// A larger launch is a batch of rays, whose per-pixel tables would take gigabytes.
const MAX_PIXELS: u64 = 1 << 26;

/// Nothing can be done about the recorder's, the replay's or the device's errors but to show them.
pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

pub struct Checker {
    remote: Arc<Remote>,
    ledger: SharedLedger,
    recorder: Recorder,
    pixel: Option<PixelRecorder>,
    frame: Option<Frame>,
    allocations_revision: Option<u64>,
    next_reading: Instant,
}

/// The launches since the image last changed its size.
struct Frame {
    /// Its place in the ledger.
    part: usize,
    size: [u32; 2],
    /// The number in the whole run of each launch that began.
    launches: Vec<u32>,
    samples: u32,
    found: Progress,
    unread: u32,
    finder: Finder,
}

struct PixelRecorder {
    /// As the user gave it.
    pixel: [u32; 2],
    /// As the launch in progress counts its rows.
    unflipped: [u32; 2],
    replay: Replay,
    has_trace: bool,
    /// The trace is of the launch in which the pixel first failed, so recording has stopped.
    has_fault: bool,
}

impl PixelRecorder {
    fn new(pixel: [u32; 2], remote: &Arc<Remote>) -> Result<Self> {
        let replay = Replay::new(remote.clone())?;
        Ok(Self { pixel, unflipped: pixel, replay, has_trace: false, has_fault: false })
    }
}

/// The image that a launch draws, and which of its threads draw which pixel.
pub fn map_launch(size: [u32; 3], options: &Options) -> Option<([u32; 2], Mapping)> {
    let [width, height, depth] = size;
    let pixels = |[width, height]: [u32; 2]| u64::from(width) * u64::from(height);
    let threads = pixels([width, height]) * u64::from(depth);
    let grid = Mapping::Grid { origin: [0, 0] };
    match options.image {
        Some(image) if image == [width, height] => Some((image, grid)),
        Some(image) if threads == u64::from(width) && threads.is_multiple_of(pixels(image)) => {
            Some((image, Mapping::Folded { threads_per_pixel: (threads / pixels(image)) as u32 }))
        }
        None if width > 1 && height > 1 && pixels([width, height]) <= MAX_PIXELS => {
            Some(([width, height], grid))
        }
        _ => None,
    }
}

/// How long to let launches run after a reading that took this long.
fn pause_after(reading: Duration, is_watched: bool) -> Duration {
    let (times_as_long, at_least_ms) = if is_watched { (3, 50) } else { (30, 500) };
    (times_as_long * reading).max(Duration::from_millis(at_least_ms))
}

impl Checker {
    pub fn new(remote: Arc<Remote>, ledger: SharedLedger) -> Result<Self> {
        let mut recorder = Recorder::new(remote.clone())?;
        let pixel = ledger.options.pixel.map(|pixel| PixelRecorder::new(pixel, &remote)).transpose()?;
        if pixel.is_some() {
            // A thread that started again would be in the trace twice.
            recorder.forbid_restarts();
        }
        Ok(Self {
            remote,
            ledger,
            recorder,
            pixel,
            frame: None,
            allocations_revision: None,
            next_reading: Instant::now(),
        })
    }

    pub fn rewrite(&mut self, text: &str, number: u64) -> std::result::Result<String, Unchecked> {
        let replay = self.pixel.as_mut().map(|pixel| &mut pixel.replay);
        modules::rewrite(text, number, &mut self.recorder, replay, &self.ledger)
    }

    /// See [`Recorder::forbid_restarts`].
    pub fn forbid_restarts(&mut self) {
        self.recorder.forbid_restarts();
    }

    /// `words` are the launch's arguments, and `number` counts the launches of the whole run from 0.
    pub fn begin_launch(
        &mut self,
        number: u32,
        size: [u32; 3],
        max_trace_depth: u32,
        allocations: &Allocations,
        words: &[u64],
    ) -> Result {
        let (image, mapping) = map_launch(size, &self.ledger.options).unzip();
        let mut frame = self.frame_for(image)?;
        frame.launches.push(number);
        frame.samples += match mapping {
            Some(Mapping::Folded { threads_per_pixel }) => threads_per_pixel,
            Some(_) => size[2],
            None => 0,
        };
        if image.is_some() {
            // The picture is a courtesy, for which no launch is stopped.
            _ = frame.finder.before_launch(&self.remote, allocations, words, &self.ledger.options);
        }
        self.frame = Some(frame);
        if self.allocations_revision != Some(allocations.revision()) {
            self.recorder.set_allocations(&allocations.for_recorder())?;
            self.allocations_revision = Some(allocations.revision());
        }
        let launch = Launch { size, mapping: mapping.unwrap_or(Mapping::Unmapped), max_trace_depth };
        self.recorder.begin_launch(&launch, words)?;
        if let Some(pixel) = self.pixel.as_mut().filter(|pixel| !pixel.has_fault) {
            let ([x, y], [width, height]) = (pixel.pixel, image.unwrap_or_default());
            pixel.unflipped = [x, if self.ledger.options.flip && y < height { height - 1 - y } else { y }];
            pixel.replay.begin_launch(&launch, pixel.unflipped, width)?;
        }
        Ok(())
    }

    /// Takes the present frame if it suits the image, and otherwise files it and begins another.
    fn frame_for(&mut self, image: Option<[u32; 2]>) -> Result<Frame> {
        if let Some(frame) = self.frame.take_if(|frame| image.is_none_or(|size| size == frame.size)) {
            return Ok(frame);
        }
        self.close_frame()?;
        let size = image.unwrap_or_default();
        self.recorder.begin_frame(size[0], size[1])?;
        let (part, finder) = (self.ledger.lock().parts.open(), Finder::new(size));
        Ok(Frame {
            part,
            size,
            launches: Vec::new(),
            samples: 0,
            found: Progress::default(),
            unread: 0,
            finder,
        })
    }

    pub fn end_launch(&mut self) -> Result {
        let Some(frame) = &mut self.frame else { return Ok(()) };
        frame.unread += 1;
        let before = std::mem::replace(&mut frame.found, self.recorder.end_launch()?);
        _ = frame.finder.after_launch(&self.remote, &self.ledger.options);
        let has_new_fault = frame.found.faults > before.faults;
        let has_new_pixels = frame.found.sightings > before.sightings;
        let is_news = has_new_fault || frame.launches.len() == 1;
        self.trace_pixel(has_new_fault || has_new_pixels)?;
        if is_news { self.read_back() } else { self.read_back_if_due() }
    }

    /// Keeps the pixel's first launch, until there is one in which it fails.
    fn trace_pixel(&mut self, may_have_failed: bool) -> Result {
        let Some(recorder) = self.pixel.as_mut().filter(|pixel| !pixel.has_fault) else { return Ok(()) };
        let recording = recorder.replay.end_launch()?;
        let Some(frame) = &self.frame else { return Ok(()) };
        if recording.is_empty() || (recorder.has_trace && !may_have_failed) {
            return Ok(());
        }
        let (capture, pixel) = (frame.read(&mut self.recorder)?, recorder.unflipped);
        // A launch that is no image has no sightings, so only its trace tells whether the thread failed.
        let is_sighted = capture.contains(pixel).then(|| !capture.sightings_at(pixel).is_empty());
        if recorder.has_trace && is_sighted == Some(false) {
            return Ok(());
        }
        let launch = frame.launches.last().copied().unwrap_or_default();
        let context = Context { capture: &capture, pixel, launch, sources: &read_source };
        let trace = Trace { pixel: recorder.pixel, ..recorder.replay.decode(&recording, &context)? };
        recorder.has_trace = true;
        recorder.has_fault = is_sighted.unwrap_or(!trace.faults.is_empty());
        self.ledger.lock().offer_trace(trace, recorder.has_fault);
        Ok(())
    }

    /// The launches whose results are still only on the device.
    pub fn unread_launches(&self) -> u32 {
        self.frame.as_ref().map_or(0, |frame| frame.unread)
    }

    pub fn read_back_if_due(&mut self) -> Result {
        if Instant::now() >= self.next_reading { self.read_back() } else { Ok(()) }
    }

    pub fn read_back(&mut self) -> Result {
        let Some(frame) = self.frame.as_mut().filter(|frame| frame.unread > 0) else { return Ok(()) };
        let start = Instant::now();
        let capture = Arc::new(frame.read(&mut self.recorder)?);
        let pictures = frame.finder.read()?;
        frame.unread = 0;
        let mut ledger = self.ledger.lock();
        ledger.parts.update(frame.part, Part { capture, pictures });
        ledger.revision += 1;
        self.next_reading = Instant::now() + pause_after(start.elapsed(), self.ledger.options.live);
        Ok(())
    }

    pub fn close_frame(&mut self) -> Result {
        self.read_back()?;
        if let Some(frame) = self.frame.take() {
            self.ledger.lock().parts.close(frame.part);
        }
        Ok(())
    }
}

impl Frame {
    fn read(&self, recorder: &mut Recorder) -> Result<Capture> {
        let mut capture = Capture { width: self.size[0], height: self.size[1], ..Capture::default() };
        recorder.read_into(&mut capture)?;
        capture.run.samples = self.samples;
        for evidence in &mut capture.findings.evidence {
            evidence.launch = self.launches.get(evidence.launch as usize).copied().unwrap_or(evidence.launch);
        }
        Ok(capture)
    }
}
