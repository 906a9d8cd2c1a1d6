//! Builds the trace's steps and calls as the machine moves from line to line.

use hotpixel_overlays::Kind;
use hotpixel_overlays::trace::{Call, Caller, Computed, Line, Printed, Step, Trace, Value};
use hotpixel_ptx::Type;
use hotpixel_ptx::dwarf::Scalar;
use rustc_hash::FxHashMap;

use super::datum::{Datum, halves};
use super::frame::Frame;
use super::shadow::Shadow;
use super::variables::{self, Shown};
use super::windows::Windows;
use crate::plan::Places;

/// A line of optimised code can stand for hundreds of instructions.
const MAX_RESULTS_PER_STEP: usize = 16;
const MAX_OUTPUT_BYTES: usize = 1 << 20;

pub struct Timeline<'a> {
    places: &'a Places,
    pub windows: Windows,
    /// Its lines' `source` is an index into [`Places::files`] until the sources are read.
    pub trace: Trace,
    /// Dropped steps included.
    pub step_count: u32,
    pub dropped_rays: u64,
    printed_bytes: usize,
    /// The frame and place of the step that is running.
    open: Option<(usize, usize)>,
    is_keeping: bool,
    dropped_since_last_kept: u64,
    /// Outermost first.
    activations: Vec<Activation>,
    line_of_place: FxHashMap<usize, u32>,
}

struct Activation {
    frame: usize,
    place: usize,
    /// An index into the trace's calls, once a step inside it was kept.
    call: Option<u32>,
    shown: Shown,
}

impl<'a> Timeline<'a> {
    pub fn new(places: &'a Places, windows: Windows) -> Self {
        Self {
            places,
            windows,
            trace: Trace::default(),
            step_count: 0,
            dropped_rays: 0,
            printed_bytes: 0,
            open: None,
            is_keeping: false,
            dropped_since_last_kept: 0,
            activations: Vec::new(),
            line_of_place: FxHashMap::default(),
        }
    }

    /// The number of the latest step.
    pub fn now(&self) -> u32 {
        self.step_count.saturating_sub(1)
    }

    pub fn last_kept(&self) -> u32 {
        self.trace.steps.len().saturating_sub(1) as u32
    }

    pub fn is_keeping(&self) -> bool {
        self.is_keeping
    }

    pub fn is_at(&self, frame: usize, place: usize) -> bool {
        self.open == Some((frame, place))
    }

    /// Whether the running step is further down in the same call than `place`.
    pub fn is_below(&self, frame: usize, place: usize) -> bool {
        self.open.is_some_and(|(open_frame, open)| {
            let [open, other] = [open, place].map(|place| &self.places.places[place]);
            (open_frame, open.instance) == (frame, other.instance) && open.line > other.line
        })
    }

    pub fn open_step(&mut self, frame: usize, place: usize) {
        let first = self.activations.partition_point(|activation| activation.frame < frame);
        let count = self.activate(first, frame, place);
        self.activations.truncate(count);
        self.open = Some((frame, place));
        self.is_keeping = self.windows.index_of(self.step_count).is_some();
        self.step_count += 1;
        if !self.is_keeping {
            self.dropped_since_last_kept += 1;
            return;
        }
        let Caller { call, line } = self.add_calls(count - 1);
        let dropped_before = std::mem::take(&mut self.dropped_since_last_kept);
        self.trace.steps.push(Step { line, call, dropped_before, ..Step::default() });
    }

    /// Makes the frame's activations, which start at `first`, match the inlining chain of `place`. Returns
    /// the index after that of the innermost.
    fn activate(&mut self, first: usize, frame: usize, place: usize) -> usize {
        let instance = self.places.places[place].instance;
        let index =
            self.places.instances[instance].caller.map_or(first, |at| self.activate(first, frame, at));
        match self.activations.get_mut(index) {
            Some(running) if self.places.places[running.place].instance == instance => running.place = place,
            _ => {
                self.activations.truncate(index);
                self.activations.push(Activation { frame, place, call: None, shown: Shown::default() });
            }
        }
        index + 1
    }

    /// Gives an activation and its callers their entries in the trace.
    fn add_calls(&mut self, index: usize) -> Caller {
        let Activation { place, call, .. } = self.activations[index];
        let call = call.unwrap_or_else(|| {
            let caller = index.checked_sub(1).map(|outer| self.add_calls(outer));
            let function = self.places.instances[self.places.places[place].instance].function.clone();
            self.trace.calls.push(Call { function, caller });
            self.trace.calls.len() as u32 - 1
        });
        self.activations[index].call = Some(call);
        let line = *self.line_of_place.entry(place).or_insert_with(|| {
            let place = &self.places.places[place];
            let ptx = place.ptx.trim_end().to_owned();
            self.trace.lines.push(Line { source: place.file as u32, number: place.line, ptx });
            self.trace.lines.len() as u32 - 1
        });
        Caller { call, line }
    }

    /// Notes which variables the running step changed.
    pub fn close_step(&mut self, frames: &[Frame], shadow: &Shadow) {
        let Some((frame, place)) = self.open.take().filter(|_| self.is_keeping) else { return };
        let (Some(activation), Some(step)) = (self.activations.last_mut(), self.trace.steps.last_mut())
        else {
            return;
        };
        let state = variables::State { frame: &frames[frame], shadow, windows: &self.windows };
        let line = self.places.places[place].line;
        step.changes = activation.shown.update(&state, line, step.call, &mut self.trace.variables);
    }

    /// Of the values that the step just closed both made and gave to variables.
    pub fn flaws_made(&self) -> impl Iterator<Item = Kind> {
        let changes =
            self.trace.steps.last().filter(|_| self.is_keeping).into_iter().flat_map(|it| &it.changes);
        let values = changes.filter_map(|change| change.value.as_ref());
        values.filter(|value| value.made_at == Some(self.last_kept())).filter_map(|value| value.flaw)
    }

    pub fn unwind_to(&mut self, frame_count: usize, frames: &[Frame], shadow: &Shadow) {
        if self.open.is_some_and(|(frame, _)| frame >= frame_count) {
            self.close_step(frames, shadow);
        }
        self.activations.retain(|activation| activation.frame < frame_count);
    }

    pub fn add_computed(&mut self, computed: Computed, is_notable: bool) {
        let Some(step) = self.trace.steps.last_mut() else { return };
        let room = MAX_RESULTS_PER_STEP * if is_notable { 2 } else { 1 };
        if step.computed.len() < room && step.computed.last() != Some(&computed) {
            step.computed.push(computed);
        }
    }

    pub fn print(&mut self, text: impl FnOnce() -> String) {
        if !self.is_output_full() {
            let text = text();
            self.printed_bytes += text.len().max(size_of::<Printed>());
            self.trace.output.push(Printed { step: self.last_kept(), text });
        }
    }

    pub fn is_output_full(&self) -> bool {
        self.printed_bytes >= MAX_OUTPUT_BYTES
    }

    /// The lanes of a value in registers.
    pub fn describe(&self, lanes: &[Option<Datum>], ty: Type) -> Value {
        if let (Type::F16x2, &[Some(pair)]) = (ty, lanes) {
            return self.describe(&halves(pair.bits).map(|bits| Some(Datum { bits, ..pair })), Type::F16);
        }
        let scalar = match ty {
            Type::F16 | Type::F32 | Type::F64 => Scalar::Float,
            Type::B64 | Type::U64 | Type::F16x2 | Type::Bf16 | Type::Bf16x2 => Scalar::Pointer,
            _ if ty.is_signed() => Scalar::Signed,
            _ => Scalar::Unsigned,
        };
        variables::describe(lanes, &scalar, ty.size_bytes(), &self.windows)
    }
}
