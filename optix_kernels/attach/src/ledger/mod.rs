//! What all the processes of a run have found, and the capture that it comes to.

mod flip;
mod merge;
mod parts;
mod remarks;

use std::collections::BTreeMap;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hotpixel_overlays::trace::Trace;
use hotpixel_overlays::{Cause, Fault, Frame, Kind, Unchecked};
use merge::position_or_push;
pub use parts::Part;
use parts::Parts;
pub use remarks::LastCall;

use crate::{Options, Snapshot};

/// An application can repeat a mistake, with other numbers, in every frame.
const MAX_REMARKS: usize = 32;

#[derive(Clone)]
pub struct SharedLedger {
    pub options: Arc<Options>,
    ledger: Arc<Mutex<Ledger>>,
}

impl SharedLedger {
    pub fn new(options: Options) -> Self {
        Self { options: Arc::new(options), ledger: Arc::default() }
    }

    pub fn lock(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn snapshot(&self, picture: usize) -> Snapshot {
        // The application waits while the ledger is locked, so the work is done on a copy.
        let ledger = self.lock().clone();
        ledger.into_snapshot(picture, &self.options)
    }
}

/// Cloning it copies nothing that grows with the image.
#[derive(Clone, Default)]
pub struct Ledger {
    /// Grows when there is something new to show.
    pub revision: u64,
    pub parts: Parts,
    /// And whether it shows a fault.
    trace: Option<(Arc<Trace>, bool)>,
    call_faults: Vec<Fault>,
    notices: Vec<String>,
    /// What cannot wait for the end of the run, and is of no interest after it.
    pub news: Vec<String>,
    unchecked: Vec<Unchecked>,
    pub without_line_table: Vec<String>,
    pub modules: u64,
    pub checked_modules: u64,
    pub launches: u32,
    /// Only of these is it known what faults they had.
    pub finished_launches: u32,
    /// How many launches drew no image, and the size of the first.
    pub unmapped: Option<(u32, [u32; 3])>,
    pub launch_time: Duration,
    pub triangles: u64,
    /// Launches of plain CUDA kernels, by mangled name.
    pub kernels: BTreeMap<String, u64>,
    pub last_call: LastCall,
    pub ending: Option<ExitStatus>,
}

impl Ledger {
    /// Keeps the first trace that shows a fault, or else the first.
    pub fn offer_trace(&mut self, trace: Trace, has_fault: bool) {
        if self.trace.as_ref().is_none_or(|&(_, had_fault)| has_fault && !had_fault) {
            self.trace = Some((Arc::new(trace), has_fault));
            self.revision += 1;
        }
    }

    /// Records a fault that an OptiX call had, or would have had.
    pub fn call_fault(&mut self, call: &str, kind: Kind, message: String) {
        let cause = Cause::Message(message);
        if let Some(same) = self.call_faults.iter_mut().find(|fault| fault.cause == cause) {
            same.events += 1;
        } else if self.call_faults.len() < MAX_REMARKS {
            let place = Frame { function: call.to_owned(), ..Frame::default() };
            self.call_faults.push(Fault { kind, place, pixels: 0, events: 1, first_pixel: None, cause });
            self.revision += 1;
        }
    }

    pub fn notice(&mut self, notice: String) {
        if self.notices.len() < MAX_REMARKS {
            position_or_push(&mut self.notices, &notice);
        }
    }

    pub fn unchecked(&mut self, unchecked: Unchecked) {
        position_or_push(&mut self.unchecked, &unchecked);
        self.revision += 1;
    }

    fn into_snapshot(mut self, picture: usize, options: &Options) -> Snapshot {
        let (shown, other_sizes) = std::mem::take(&mut self.parts).into_one();
        let pictures: Vec<_> = shown.pictures.iter().map(|picture| picture.name()).collect();
        let picture = picture.min(pictures.len().saturating_sub(1));
        let mut capture = Arc::unwrap_or_clone(shown.capture);
        if let Some(picture) = shown.pictures.get(picture) {
            capture.beauty = picture.linear(capture.width);
        }
        if options.flip {
            flip::flip(&mut capture);
        }
        let remarks = [
            remarks::ending(&self),
            remarks::no_launch(&self),
            remarks::other_sizes(&capture, &other_sizes),
            remarks::unmapped(&self, options),
            remarks::line_tables(&self),
            remarks::kernels(&self),
            remarks::picture(&capture, &pictures, picture, options),
            remarks::no_trace(&self, options),
        ];
        let run = &mut capture.run;
        run.notices.splice(0..0, self.notices.into_iter().chain(remarks.into_iter().flatten()));
        run.backend = "optix".to_owned();
        run.checked = if self.checked_modules > 0 { options.checks.kinds() } else { Vec::new() };
        (run.launches, run.triangles) = (self.finished_launches, self.triangles);
        run.render_seconds = self.launch_time.as_secs_f64();
        capture.findings.faults.append(&mut self.call_faults);
        capture.traces.extend(self.trace.map(|(trace, _)| trace));
        capture.unchecked = self.unchecked;
        Snapshot { capture, pictures, picture }
    }
}
