//! The host's side of a check: the tables that instrumented code writes to, and reading them back.

mod allocations;
mod channels;
mod evidence;
mod findings;
pub mod layout;
mod table;

use std::sync::Arc;

use hotpixel_devices::{Buffer, Memory};
use hotpixel_overlays::{Allocation, Capture, Kind};
use hotpixel_ptx::Module;
use rustc_hash::FxHashSet;

use self::allocations::Allocations;
use self::evidence::EvidenceLog;
use self::layout::{
    Bounds, CONTEXT_BYTES, Counters, Detail, FirstHit, Pixel, Range, SCRATCH_BYTES, Settings, Sighting,
    THREAD_BYTES, Watch, control,
};
use self::table::Table;
use crate::passes::Needs;
use crate::rewrite::rewrite;
use crate::sites::{MAX_SITES, Sites};
use crate::{Checks, Error, Options, Result};

/// OptiX's own limit on a launch, which also serves for a frame.
const MAX_THREADS: u64 = 1 << 30;
/// More threads than any GPU runs at once.
const MAX_SCRATCH_THREADS: u64 = 1 << 19;

pub struct Instrumented {
    pub ptx: String,
    pub has_line_table: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Launch {
    pub size: [u32; 3],
    pub mapping: Mapping,
    pub max_trace_depth: u32,
}

/// Which pixel a launch index works on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mapping {
    /// `origin` plus the index's x and y.
    Grid { origin: [u32; 2] },
    /// The flattened index over `threads_per_pixel`, in reading order.
    Folded { threads_per_pixel: u32 },
    /// None: faults are known only by their launch index.
    Unmapped,
}

/// What has been found in the frame so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Progress {
    /// Pairs of a fault and a pixel.
    pub sightings: u32,
    pub faults: usize,
}

/// Instruments modules for one device, and gathers what their launches record.
///
/// A frame is [`Self::begin_frame`], then any number of launches, each between [`Self::begin_launch`] and
/// [`Self::end_launch`], with [`Self::read_into`] whenever a capture is wanted. Launches must not overlap.
pub struct Recorder {
    memory: Arc<dyn Memory>,
    control: Buffer,
    sites: Sites,
    needs: Needs,
    allocations: Allocations,
    places: Table,
    uploaded_places: usize,
    threads: Table,
    contexts: Table,
    scratch: Table,
    variables: Table,
    may_restart: bool,
    parameter_bounds: Vec<Bounds>,
    frame: Frame,
}

#[derive(Default)]
struct Frame {
    size: [u32; 2],
    launches: u32,
    counters: Counters,
    pixels: Table,
    first_hits: Table,
    watches: Vec<Table>,
    sightings: Table,
    details: Table,
    log: EvidenceLog,
    /// The places and kinds seen so far.
    faults: FxHashSet<u32>,
}

impl Frame {
    fn pixel_count(&self) -> usize {
        self.size[0] as usize * self.size[1] as usize
    }

    /// Room for several faults on every pixel, and fewer on each pixel of a very large frame.
    fn sighting_capacity(&self) -> u32 {
        let pixels = self.pixel_count();
        ((16 * pixels).min((3 * pixels).max(1 << 24)) + (1 << 18)) as u32
    }

    fn detail_capacity(&self) -> u32 {
        let pixels = self.pixel_count();
        ((4 * pixels).min(pixels.max(1 << 22)) + (1 << 12)) as u32
    }
}

impl Recorder {
    pub fn new(memory: Arc<dyn Memory>) -> Result<Self> {
        let bytes = layout::LOOKUP_OFFSET_BYTES + ((size_of::<Bounds>() as u64) << layout::LOOKUP_SLOT_BITS);
        let control = Buffer::stable(memory.clone(), bytes)?;
        let (sites, needs, allocations, frame, [places, threads, contexts, scratch, variables]) =
            Default::default();
        Ok(Self {
            memory,
            control,
            sites,
            needs,
            allocations,
            places,
            uploaded_places: 0,
            threads,
            contexts,
            scratch,
            variables,
            may_restart: true,
            parameter_bounds: Vec::new(),
            frame,
        })
    }

    /// Adds the checks. The result runs only on this recorder's device, and only while the recorder lives.
    pub fn instrument(&mut self, module: Module, options: &Options) -> Result<Instrumented> {
        let has_line_table = !module.locations.files.is_empty();
        let ptx = rewrite(module, options, self.control.address(), &mut self.sites, &mut self.needs)?;
        if self.sites.all.len() > MAX_SITES {
            return Err(Error::Limit { what: "instructions to check", limit: MAX_SITES as u64 });
        }
        Ok(Instrumented { ptx, has_line_table })
    }

    /// Call this if a launch may run code that was not instrumented. A thread that meets something suspect is
    /// otherwise run again from its start, which would repeat that code's effects.
    pub fn forbid_restarts(&mut self) {
        self.may_restart = false;
    }

    /// Replaces the memory that kernels may use. Allocations marked as freed serve only for messages.
    pub fn set_allocations(&mut self, allocations: &[Allocation]) -> Result<()> {
        self.allocations.replace(allocations, &self.memory, &self.control)
    }

    /// Forgets all that was recorded. A frame may have no pixels.
    pub fn begin_frame(&mut self, width: u32, height: u32) -> Result<()> {
        if u64::from(width) * u64::from(height) > MAX_THREADS {
            return Err(Error::Limit { what: "pixels", limit: MAX_THREADS });
        }
        let old = std::mem::take(&mut self.frame);
        self.frame.size = [width, height];
        if old.size == self.frame.size {
            // The two largest tables are kept. Details are always written whole, so need no clearing.
            (self.frame.details, self.frame.sightings) = (old.details, old.sightings);
            self.frame.sightings.clear(u64::from(old.counters.sightings) * size_of::<Sighting>() as u64)?;
        }
        Ok(self.control.write(0, &[Counters::default()])?)
    }

    /// `parameters` are the launch parameters, whose pointers are looked up here rather than by every thread.
    pub fn begin_launch(&mut self, launch: &Launch, parameters: &[u64]) -> Result<()> {
        let threads = launch.size.iter().fold(1u64, |product, &side| product.saturating_mul(side.into()));
        if threads > MAX_THREADS {
            return Err(Error::Limit { what: "threads in a launch", limit: MAX_THREADS });
        }
        let Self { memory, needs, frame, .. } = self;
        // The extra pixel takes what belongs to none.
        let pixels = frame.pixel_count() as u64 + 1;
        let (sighting_capacity, detail_capacity) =
            if needs.kinds == 0 { (0, 0) } else { (frame.sighting_capacity(), frame.detail_capacity()) };
        let scratch_threads = threads.next_power_of_two().min(MAX_SCRATCH_THREADS);
        let reserve = |table: &mut Table, count: u64, element_bytes: usize| {
            table.reserve(memory, count * element_bytes as u64)
        };

        let words = parameters.iter().copied().chain(std::iter::repeat(0)).take(needs.parameter_slots);
        let bounds: Vec<Bounds> = words.map(|word| self.allocations.bounds_around(word)).collect();
        if bounds != self.parameter_bounds {
            self.control.write(layout::PARAMETER_OFFSET_BYTES, &bounds)?;
            self.parameter_bounds = bounds;
        }
        let state_bytes = if needs.thread_states || needs.kinds != 0 { threads * THREAD_BYTES } else { 0 };
        self.threads.clear(state_bytes)?;
        if self.uploaded_places != self.sites.places.len() {
            self.places.replace(memory, &self.sites.places)?;
            self.uploaded_places = self.sites.places.len();
        }
        let mut watches = [0; layout::MAX_WATCHES];
        frame.watches.resize_with(needs.watches.len(), Table::default);
        for (address, table) in watches.iter_mut().zip(&mut frame.watches) {
            *address = reserve(table, pixels, size_of::<Watch>())?;
        }
        let settings = Settings {
            sighting_capacity,
            detail_capacity,
            range_count: self.allocations.range_count(),
            site_count: self.sites.all.len() as u32,
            variable_count: needs.variables,
            may_restart: (self.may_restart && launch.max_trace_depth > 0).into(),
            launch: frame.launches,
            kinds: needs.kinds,
            max_trace_depth: launch.max_trace_depth.min(u8::MAX.into()),
            scratch_mask: scratch_threads as u32 - 1,
            launch_size: [launch.size[0], launch.size[1]],
            frame_size: frame.size,
            origin: if let Mapping::Grid { origin } = launch.mapping { origin } else { [0; 2] },
            threads_per_pixel: if let Mapping::Folded { threads_per_pixel } = launch.mapping {
                threads_per_pixel
            } else {
                0
            },
            is_grid: matches!(launch.mapping, Mapping::Grid { .. }).into(),
            threads: self.threads.reserve(memory, state_bytes)?,
            contexts: self.contexts.reserve(memory, u64::from(needs.contexts) * threads * CONTEXT_BYTES)?,
            scratch: self
                .scratch
                .reserve(memory, u64::from(needs.kinds != 0) * scratch_threads * SCRATCH_BYTES)?,
            pixels: reserve(&mut frame.pixels, pixels, size_of::<Pixel>())?,
            first_hits: reserve(
                &mut frame.first_hits,
                u64::from(needs.first_hits) * pixels,
                size_of::<FirstHit>(),
            )?,
            sightings: reserve(&mut frame.sightings, sighting_capacity.into(), size_of::<Sighting>())?,
            details: reserve(&mut frame.details, detail_capacity.into(), size_of::<Detail>())?,
            ranges: self.allocations.ranges_address(),
            variables: reserve(&mut self.variables, needs.variables.into(), size_of::<Range>())?,
            place_of_site: self.places.address(),
            watches,
        };
        frame.launches += 1;
        Ok(self.control.write(control::SETTINGS as u64, &[settings])?)
    }

    /// Reads what is new, while the allocations are still those of the launch.
    pub fn end_launch(&mut self) -> Result<Progress> {
        let frame = &mut self.frame;
        let (before, mut now) = (frame.counters, self.control.read::<Counters>(0, 1)?[0]);
        now.sightings = now.sightings.min(frame.sighting_capacity());
        now.details = now.details.min(frame.detail_capacity());
        let sightings: Vec<Sighting> =
            frame.sightings.read(before.sightings as usize..now.sightings as usize)?;
        frame.faults.extend(
            sightings.iter().filter(|sighting| sighting.events > 0).map(|sighting| sighting.place_and_kind),
        );
        let details: Vec<Detail> = frame.details.read(before.details as usize..now.details as usize)?;
        frame.log.extend(&details, &self.sites, &self.allocations);
        frame.counters = now;
        Ok(Progress { sightings: now.sightings, faults: frame.faults.len() })
    }

    /// The screened kinds that the frame may have; see [`Options::screened`].
    pub fn suspected(&self) -> Checks {
        Kind::ALL.into_iter().filter(|&kind| self.frame.counters.suspected >> kind as u32 & 1 != 0).collect()
    }

    /// Replaces the capture's findings, and adds its channels, notices and excerpts of PTX.
    pub fn read_into(&mut self, capture: &mut Capture) -> Result<()> {
        let frame = &self.frame;
        let sightings = frame.sightings.read(0..frame.counters.sightings as usize)?;
        let has_pixels = frame.launches > 0 && frame.pixel_count() > 0;
        let channels;
        (capture.findings, channels) = rayon::join(
            || findings::decode(&sightings, frame.size, &frame.log, &self.sites),
            || if has_pixels { channels::read(frame, &self.needs) } else { Ok(Vec::new()) },
        );
        capture.channels.extend(channels?);
        for place in capture.findings.sites.iter().map(|site| &site.stack[0]) {
            if let Some(text) =
                self.sites.ptx_excerpts.get(&place.file).and_then(|lines| lines.get(&place.line))
            {
                capture.excerpts.entry(place.file.clone()).or_default().insert(place.line, text.clone());
            }
        }
        if frame.counters.lost_events > 0 {
            capture.run.notices.push(format!(
                "the table of {} faulty pixels is full, and {} further events are missing; render a smaller region",
                frame.counters.sightings, frame.counters.lost_events
            ));
        }
        Ok(())
    }
}
