//! The thread behind the window: it answers the viewer's requests, and renders when there are none.
//!
//! ```text
//! window ── requests ──┐
//! watch ── changes ────┼─► Engine ── updates ──► window
//! load ── results ─────┘
//! ```
//!
//! Events only change what is wanted, and all that wait are taken before any work is done, so the latest
//! request wins. Work is one short launch at a time; reading and building, which can take long, run on threads
//! that are simply abandoned when something else is wanted. Nothing replaces the picture until its successor exists.

mod load;
mod problem;
mod requests;
#[cfg(test)]
mod tests;
mod watch;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::Result;
use hotpixel_overlays::Capture;
use hotpixel_tracer::{Pace, Renderer};
use hotpixel_viewer::{Request, Status, Update};

use self::load::{Loaded, Loading};
use self::watch::Watch;
use crate::options::Render;
use crate::setup::Inputs;
use crate::trace::PixelTracer;

/// Nobody waits for the window to finish, so by default it takes this many times the samples of `render`.
const MORE_SAMPLES: u32 = 16;

/// A refining picture is shown at most this often, and less often where reading it back is slow.
const SHOW_INTERVAL: Duration = Duration::from_millis(120);
const RENDER_TIME_PER_READ_BACK: u32 = 6;
/// A picture changes less as it ages, and showing it takes cores that the CPU device could use. So the wait grows to
/// a part of its age.
const AGE_PER_WAIT: u32 = 3;
const MAX_AGED_WAIT: Duration = Duration::from_secs(2);

enum Event {
    Request(Request),
    WindowClosed,
    Changed(Vec<PathBuf>),
    /// The load with this ticket has read its files, and is building.
    Building(u64),
    Loaded(u64, Result<Loaded>),
}

pub struct Engine {
    /// What the picture is to be. Requests edit these, so the command in a capture is always true.
    options: Render,
    events: Receiver<Event>,
    sender: Sender<Event>,
    send: Box<dyn Fn(Update) + Send>,
    watch: Watch,

    loading: Option<Loading>,
    tickets: u64,
    /// Whether the scene's files changed after they were last read.
    is_scene_stale: bool,
    /// `None` for a capture or an image, and after the device was lost.
    renderer: Option<Renderer>,
    are_settings_stale: bool,
    tracer: PixelTracer,
    wanted_trace: Option<([u32; 2], Option<u32>)>,
    /// [`Status::Paused`] or [`Status::Cancelled`].
    halt: Option<Status>,

    shown: Option<Arc<Capture>>,
    has_unshown_samples: bool,
    frame_began: Instant,
    next_showing: Instant,
    status: Status,
    error: Option<anyhow::Error>,
}

impl Engine {
    /// Starts loading at once.
    pub fn new(options: Render, requests: Receiver<Request>, send: impl Fn(Update) + Send + 'static) -> Self {
        let (sender, events) = channel();
        let forward = sender.clone();
        std::thread::spawn(move || {
            requests
                .iter()
                .map(Event::Request)
                .chain([Event::WindowClosed])
                .all(|event| forward.send(event).is_ok())
        });
        let changes = sender.clone();
        let mut engine = Self {
            options,
            events,
            sender,
            send: Box::new(send),
            watch: Watch::new(move |paths| drop(changes.send(Event::Changed(paths)))),
            loading: None,
            tickets: 0,
            is_scene_stale: true,
            renderer: None,
            are_settings_stale: false,
            tracer: PixelTracer::default(),
            wanted_trace: None,
            halt: None,
            shown: None,
            has_unshown_samples: false,
            frame_began: Instant::now(),
            next_showing: Instant::now(),
            status: Status::Idle,
            error: None,
        };
        engine.watch_files(Vec::new());
        engine.start_loading(None);
        engine
    }

    /// Waits a while for the first files to be read, and gives their error, unless editing a shader may mend it.
    pub fn await_first_files(&mut self, patience: Duration) -> Result<()> {
        let deadline = Instant::now() + patience;
        while let Ok(event) = self.events.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            let ends_reading = matches!(event, Event::Building(_) | Event::Loaded(..));
            match event {
                Event::Loaded(_, Err(error)) if problem::shader_files(&error).is_none() => return Err(error),
                event => self.take(event),
            }
            if ends_reading || Instant::now() > deadline {
                break;
            }
        }
        Ok(())
    }

    /// Serves the window until it closes. Gives the last capture, or the error for which there never was one.
    pub fn run(mut self) -> Result<Option<Arc<Capture>>> {
        loop {
            self.report_status();
            let patience = if self.has_work() { Duration::ZERO } else { self.watch.time_to_settle() };
            let mut event = self.events.recv_timeout(patience).ok();
            while let Some(next) = event {
                if matches!(next, Event::WindowClosed) {
                    return self.error.filter(|_| self.shown.is_none()).map_or(Ok(self.shown), Err);
                }
                self.take(next);
                event = self.events.try_recv().ok();
            }
            if self.watch.take_settled() {
                self.start_loading(self.loading.as_ref().and_then(Loading::new_file));
            }
            if let Err(error) = self.work() {
                self.fail(error);
            }
        }
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Request(request) => self.serve(request),
            Event::Changed(paths) => self.is_scene_stale |= self.watch.note(&paths),
            Event::Building(ticket) => self.note_building(ticket),
            Event::Loaded(ticket, result) => self.finish_loading(ticket, result),
            Event::WindowClosed => drop(self.sender.send(event)),
        }
    }

    fn total_samples(&self) -> u32 {
        let by_default = |renderer| self.options.samples(renderer) * MORE_SAMPLES;
        self.options.spp.or_else(|| self.renderer.as_ref().map(by_default)).unwrap_or(0)
    }

    /// A load gets the processor to itself.
    fn is_refining(&self) -> bool {
        let is_unfinished =
            self.renderer.as_ref().is_some_and(|renderer| renderer.samples() < self.total_samples());
        is_unfinished && self.halt.is_none() && self.loading.is_none()
    }

    fn has_work(&self) -> bool {
        self.are_settings_stale
            || self.wanted_trace.is_some()
            || self.is_refining()
            || self.has_unshown_samples
    }

    fn work(&mut self) -> Result<()> {
        if std::mem::take(&mut self.are_settings_stale)
            && let Some(inputs) = self.renderer.as_ref().map(Inputs::of)
        {
            self.restart(&inputs)?;
        }
        let total = self.total_samples();
        if let (true, Some(renderer)) = (self.is_refining(), &mut self.renderer) {
            renderer.render(total, Pace::Interactive)?;
            self.has_unshown_samples = true;
        }
        let is_due = Instant::now() >= self.next_showing || !self.is_refining();
        if self.has_unshown_samples && (is_due || self.wanted_trace.is_some()) {
            self.show_frame()?;
        }
        if let Some((pixel, sample)) = self.wanted_trace.take() {
            self.trace(pixel, sample);
        }
        Ok(())
    }

    /// Begins the frame again with the present options. On an error the old frame goes on.
    fn restart(&mut self, inputs: &Inputs) -> Result<()> {
        if let Some(renderer) = &mut self.renderer {
            renderer.update(self.options.settings(inputs)?)?;
            self.begin_frame();
        }
        Ok(())
    }

    fn begin_frame(&mut self) {
        self.frame_began = Instant::now();
        (self.has_unshown_samples, self.next_showing) = (false, self.frame_began);
    }

    fn show_frame(&mut self) -> Result<()> {
        self.has_unshown_samples = false;
        let Some(renderer) = &mut self.renderer else { return Ok(()) };
        let start = Instant::now();
        let capture = self.options.capture(renderer)?;
        let wait = (self.frame_began.elapsed() / AGE_PER_WAIT).clamp(SHOW_INTERVAL, MAX_AGED_WAIT);
        self.next_showing = Instant::now() + wait.max(start.elapsed() * RENDER_TIME_PER_READ_BACK);
        self.show(capture);
        Ok(())
    }

    fn show(&mut self, capture: Capture) {
        let capture = self.shown.insert(Arc::new(capture));
        (self.send)(Update::Capture(capture.clone()));
    }

    /// Work that failed would fail again, so it stops until something is changed or resumed.
    fn fail(&mut self, error: anyhow::Error) {
        self.halt = Some(Status::Cancelled);
        let title = if problem::is_device_lost(&error) {
            self.renderer = None;
            self.tracer = PixelTracer::default();
            "The device was lost; this is the last picture that it gave"
        } else {
            "The render stopped"
        };
        self.complain(title, error);
    }

    fn complain(&mut self, title: &str, error: anyhow::Error) {
        (self.send)(Update::Problem(Some(problem::describe(title, &error))));
        self.error = Some(error);
    }

    fn withdraw_complaint(&mut self) {
        if self.error.take().is_some() {
            (self.send)(Update::Problem(None));
        }
    }

    fn report_status(&mut self) {
        let status = match (&self.loading, &self.halt, &self.renderer) {
            (_, Some(halt), _) => halt.clone(),
            (Some(loading), ..) => Status::Busy { stage: loading.stage.clone(), progress: None },
            (.., Some(renderer)) if self.is_refining() => Status::Busy {
                stage: format!("Rendering on {}", renderer.device().description()),
                progress: Some([renderer.samples(), self.total_samples()]),
            },
            _ => Status::Idle,
        };
        if status != self.status {
            self.status = status.clone();
            (self.send)(Update::Status(status));
        }
    }
}
