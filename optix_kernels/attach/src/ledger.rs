//! What all the processes of a run have found, and the capture that it comes to.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hotpixel_overlays::trace::Trace;
use hotpixel_overlays::{Capture, Cause, Fault, Frame, Kind, Unchecked};

use crate::merge::{merge, position_or_push};
use crate::picture::Picture;
use crate::{Options, Progress, process};

/// An application can repeat a mistake, with other numbers, in every frame.
const MAX_REMARKS: usize = 32;
const MAX_NAMES: usize = 8;

#[derive(Clone)]
pub struct SharedLedger {
    pub options: Arc<Options>,
    ledger: Arc<Mutex<Ledger>>,
}

impl SharedLedger {
    pub fn new(options: Options) -> Self {
        let options = Arc::new(options);
        Self { ledger: Arc::new(Mutex::new(Ledger::new(Arc::clone(&options)))), options }
    }

    pub fn lock(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The results of some launches of one image size.
#[derive(Clone)]
pub struct Part {
    pub capture: Arc<Capture>,
    pub pictures: Vec<Arc<Picture>>,
}

impl Part {
    fn size(&self) -> [u32; 2] {
        [self.capture.width, self.capture.height]
    }

    /// The image to show is the one with the most to show.
    fn interest(&self) -> (usize, bool, u64) {
        let [width, height] = self.size().map(u64::from);
        (self.capture.findings.sightings.len(), !self.pictures.is_empty(), width * height)
    }
}

#[derive(Clone, PartialEq)]
pub enum LastCall {
    None,
    Running(&'static str),
    Made(&'static str),
    Refused(&'static str),
    /// By its mangled name.
    Kernel(String),
}

impl LastCall {
    /// With a space before it, to follow another.
    pub fn sentence(&self) -> String {
        let call = match self {
            Self::None => return String::new(),
            Self::Running(call) => format!("{call}, which had not returned"),
            Self::Made(call) => (*call).to_owned(),
            Self::Refused(call) => format!("{call}, which hotpixel refused"),
            Self::Kernel(name) => format!("a launch of the plain CUDA kernel {}", kernel_name(name)),
        };
        format!(" The last call seen was {call}.")
    }
}

/// Cloning it copies nothing that grows with the image.
#[derive(Clone)]
pub struct Ledger {
    options: Arc<Options>,
    revision: u64,
    /// Parts that are still being recorded, by number.
    open: BTreeMap<usize, Part>,
    /// The sum of the others, for each size.
    closed: BTreeMap<[u32; 2], Part>,
    parts: usize,
    trace: Option<(Arc<Trace>, bool)>,
    call_faults: Vec<Fault>,
    notices: Vec<String>,
    pub unchecked: Vec<Unchecked>,
    pub without_line_table: Vec<String>,
    pub modules: u64,
    pub checked_modules: u64,
    pub launches: u32,
    /// How many launches drew no image, and the size of the first.
    pub unmapped: Option<(u32, [u32; 3])>,
    pub launch_time: Duration,
    pub triangles: u64,
    /// Launches of plain CUDA kernels, by mangled name.
    pub kernels: BTreeMap<String, u64>,
    pub last_call: LastCall,
    ending: Option<ExitStatus>,
}

impl Ledger {
    fn new(options: Arc<Options>) -> Self {
        Self {
            options,
            revision: 0,
            open: BTreeMap::new(),
            closed: BTreeMap::new(),
            parts: 0,
            trace: None,
            call_faults: Vec::new(),
            notices: Vec::new(),
            unchecked: Vec::new(),
            without_line_table: Vec::new(),
            modules: 0,
            checked_modules: 0,
            launches: 0,
            unmapped: None,
            launch_time: Duration::ZERO,
            triangles: 0,
            kernels: BTreeMap::new(),
            last_call: LastCall::None,
            ending: None,
        }
    }

    pub fn open_part(&mut self) -> usize {
        self.parts += 1;
        self.parts
    }

    pub fn update_part(&mut self, number: usize, part: Part) {
        self.open.insert(number, part);
        self.revision += 1;
    }

    pub fn close_part(&mut self, number: usize) {
        let Some(part) = self.open.remove(&number) else { return };
        match self.closed.get_mut(&part.size()) {
            None => drop(self.closed.insert(part.size(), part)),
            Some(total) => {
                merge(Arc::make_mut(&mut total.capture), &part.capture);
                if !part.pictures.is_empty() {
                    total.pictures = part.pictures;
                }
            }
        }
        self.fold_lesser_sizes();
    }

    /// Dragging a window's corner makes hundreds of sizes, of which only a few need to keep their pixels.
    fn fold_lesser_sizes(&mut self) {
        let sized = || self.closed.values().filter(|part| part.size() != [0, 0]);
        if sized().count() > 4
            && let Some(size) = sized().min_by_key(|part| part.interest()).map(Part::size)
            && let Some(least) = self.closed.remove(&size)
        {
            let empty = || Part { capture: Arc::default(), pictures: Vec::new() };
            merge(
                Arc::make_mut(&mut self.closed.entry([0, 0]).or_insert_with(empty).capture),
                &least.capture,
            );
        }
    }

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

    pub fn end(&mut self, status: ExitStatus) {
        self.ending = Some(status);
        self.revision += 1;
    }

    pub fn progress(&self) -> Progress {
        let parts = || self.closed.values().chain(self.open.values());
        let size = parts().max_by_key(|part| part.interest()).map(Part::size);
        let latest = parts().rfind(|part| Some(part.size()) == size && !part.pictures.is_empty());
        let pictures =
            latest.into_iter().flat_map(|part| &part.pictures).map(|picture| picture.name()).collect();
        Progress { revision: self.revision, launches: self.launches, pictures }
    }

    pub fn into_capture(mut self, picture: usize) -> Capture {
        while let Some(&number) = self.open.keys().next() {
            self.close_part(number);
        }
        let size = self.closed.values().max_by_key(|part| part.interest()).map(Part::size);
        let (capture, pictures) = size
            .and_then(|size| self.closed.remove(&size))
            .map(|part| (part.capture, part.pictures))
            .unwrap_or_default();
        let mut capture = Arc::unwrap_or_clone(capture);
        for other in self.closed.values() {
            merge(&mut capture, &other.capture);
        }
        capture.beauty =
            pictures.get(picture).map(|picture| picture.linear(capture.width)).unwrap_or_default();
        capture.findings.faults.append(&mut self.call_faults);
        capture.traces.extend(self.trace.iter().map(|(trace, _)| Arc::clone(trace)));
        let remarks = [
            self.remark_on_ending(),
            self.remark_on_launches(&capture),
            self.remark_on_mapping(),
            self.remark_on_line_tables(),
            self.remark_on_kernels(),
            self.remark_on_picture(&capture, &pictures, picture),
            self.remark_on_pixel(),
        ];
        let run = &mut capture.run;
        run.notices.splice(0..0, self.notices.into_iter().chain(remarks.into_iter().flatten()));
        run.backend = "optix".to_owned();
        run.checked = if self.checked_modules > 0 { self.options.checks.kinds() } else { Vec::new() };
        (run.launches, run.triangles) = (self.launches, self.triangles);
        run.render_seconds = self.launch_time.as_secs_f64();
        capture.unchecked = self.unchecked;
        capture
    }

    fn remark_on_ending(&self) -> Option<String> {
        let status = self.ending.filter(|status| !status.success())?;
        let how = match status.signal() {
            Some(signal) => format!("was ended by {}", process::signal_name(signal)),
            None => format!("exited with status {}", status.code()?),
        };
        Some(format!("The application {how}.{}", self.last_call.sentence()))
    }

    fn remark_on_launches(&self, capture: &Capture) -> Option<String> {
        if self.launches == 0 {
            let unseen = self.last_call == LastCall::None && self.unchecked.is_empty();
            let hint =
                " If it does use OptiX, it may be setuid, or started by something that clears LD_PRELOAD.";
            return self
                .ending
                .map(|_| format!("No OptiX launch was checked.{}", if unseen { hint } else { "" }));
        }
        let others = self.closed.keys().filter(|&&size| size != [0, 0]);
        let others: Vec<_> = others.map(|[width, height]| format!("{width}x{height}")).collect();
        (!others.is_empty()).then(|| {
            format!(
                "The image is that of the {}x{} launches. Faults of those of {} are listed without pixels; --image WxH chooses.",
                capture.width,
                capture.height,
                listed(others)
            )
        })
    }

    fn remark_on_mapping(&self) -> Option<String> {
        let (count, [width, height, depth]) = self.unmapped?;
        let advice = match self.options.image {
            Some([width, height]) => {
                format!("it is neither {width}x{height} nor one row with a multiple of that many threads")
            }
            None => "--image WxH folds a one-dimensional launch into an image".to_owned(),
        };
        Some(format!(
            "{count} of {} launches drew no image, so their faults are listed by launch index. The first was {width}x{height}x{depth}; {advice}.",
            self.launches
        ))
    }

    fn remark_on_line_tables(&self) -> Option<String> {
        (!self.without_line_table.is_empty()).then(|| {
            let modules = listed(self.without_line_table.clone());
            format!("No line table in {modules}, so faults there name lines of the PTX. Compile with -lineinfo for source lines.")
        })
    }

    fn remark_on_kernels(&self) -> Option<String> {
        let mut kernels: Vec<_> = self.kernels.iter().collect();
        kernels.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let total: u64 = self.kernels.values().sum();
        let names =
            kernels.into_iter().map(|(name, count)| format!("{} ({count})", kernel_name(name))).collect();
        (total > 0)
            .then(|| format!("Plain CUDA kernels are not checked. Launches: {total}, of {}.", listed(names)))
    }

    fn remark_on_picture(
        &self,
        capture: &Capture,
        pictures: &[Arc<Picture>],
        shown: usize,
    ) -> Option<String> {
        let mut names: Vec<_> = pictures.iter().map(|picture| picture.name()).collect();
        match (names.len(), self.options.picture) {
            _ if capture.width == 0 => None,
            (0, Some(number)) => {
                Some(format!("Allocation #{number} does not have the image's size, so no picture is shown."))
            }
            (0, None) => {
                Some("No launch wrote an allocation of the image's size, so no picture is shown.".to_owned())
            }
            (count, _) => (count > 1 && shown < count).then(|| {
                format!(
                    "The picture is {}. --picture N shows another: {}.",
                    names.remove(shown),
                    listed(names)
                )
            }),
        }
    }

    fn remark_on_pixel(&self) -> Option<String> {
        let [x, y] = self.options.pixel.filter(|_| self.trace.is_none() && self.ending.is_some())?;
        Some(format!("No checked launch ran pixel {x},{y}, so there is no trace."))
    }
}

fn kernel_name(mangled: &str) -> String {
    if mangled.is_empty() { "unnamed".to_owned() } else { hotpixel_ptx::demangle(mangled) }
}

fn listed(mut names: Vec<String>) -> String {
    let more = names.drain(names.len().min(MAX_NAMES)..).count();
    if more > 0 { format!("{} and {more} more", names.join(", ")) } else { names.join(", ") }
}
