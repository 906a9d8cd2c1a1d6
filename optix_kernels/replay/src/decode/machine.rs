//! Walks a thread's records, and rebuilds its stack of frames.
//!
//! Nothing is computed again: every result comes from a record. Control flow is read off the order of the
//! records alone, so a frame that never returns, as after `optixIgnoreIntersection`, a spent loop budget or
//! an unprobed module, is dropped when a record of another function shows it to be gone.

use std::sync::Arc;

use hotpixel_overlays::Capture;
use rustc_hash::FxHashMap;

use super::datum::Datum;
use super::faults::{Event, FaultSearch};
use super::frame::Frame;
use super::shadow::{Shadow, stack_address};
use super::timeline::Timeline;
use crate::program::{Action, Op, Output, Program, Role, Routine};
use crate::recording::Record;

pub struct Machine<'a> {
    pub program: &'a Program,
    pub capture: &'a Capture,
    /// Never empty while an op runs.
    pub frames: Vec<Frame<'a>>,
    pub shadow: Shadow,
    /// Constant strings, by address.
    pub texts: FxHashMap<u64, Arc<[u8]>>,
    /// The last NaN or Inf given to OptiX, which may hand it to another program as a payload or attribute.
    pub handed_over: Option<Datum>,
    pub timeline: Timeline<'a>,
    pub faults: FaultSearch<'a>,
    /// The step came up from a loop's body to the increment of its `for`, and has yet to jump to the test.
    is_at_increment: bool,
}

impl<'a> Machine<'a> {
    pub fn new(
        program: &'a Program,
        capture: &'a Capture,
        timeline: Timeline<'a>,
        faults: FaultSearch<'a>,
    ) -> Self {
        let (frames, shadow, texts) = Default::default();
        Self {
            program,
            capture,
            frames,
            shadow,
            texts,
            handed_over: None,
            timeline,
            faults,
            is_at_increment: false,
        }
    }

    pub fn run(mut self, records: impl Iterator<Item = Record<'a>>) -> (Timeline<'a>, FaultSearch<'a>) {
        records.for_each(|record| self.walk(record));
        self.unwind_to(0);
        (self.timeline, self.faults)
    }

    pub fn frame(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("a record enters its frame first")
    }

    fn walk(&mut self, record: Record<'a>) {
        let segment = &self.program.segments[record.segment];
        let routine = &self.program.routines[segment.routine];
        let running = self.frames.iter().rposition(|frame| std::ptr::eq(frame.routine, routine));
        match running.filter(|_| !segment.starts_routine) {
            Some(depth) => self.unwind_to(depth + 1),
            None => self.enter(routine),
        }
        let previous = std::mem::replace(&mut self.frame().last_segment, record.segment);
        let mut loops_back = !segment.starts_routine && record.segment <= previous;
        for op in &segment.ops {
            self.arrive(op, &mut loops_back);
            let holds =
                |(predicate, negated): &(Output, bool)| (record.value(predicate) != Some(0)) != *negated;
            if op.guard.as_ref().is_none_or(holds) {
                self.execute(op, record);
            }
        }
    }

    /// Opens a step if the op is on another line, or on the same line in a loop's next turn.
    fn arrive(&mut self, op: &Op, loops_back: &mut bool) {
        // A variable moves after its assignment, so before the first op of the next line.
        for &(variable, home) in &op.moves {
            self.frame().homes[variable] = Some(home);
        }
        let Some(position) = op.position else { return };
        let depth = self.frames.len() - 1;
        let has_looped = std::mem::take(loops_back);
        let is_next_turn = has_looped && !std::mem::take(&mut self.is_at_increment);
        if is_next_turn || !self.timeline.is_at(depth, position.place) {
            self.is_at_increment = !has_looped && self.timeline.is_below(depth, position.place);
            self.timeline.close_step(&self.frames, &self.shadow);
            // Only its variable's type shows a flaw in bits that travel as an integer, as a `__half2` does.
            self.timeline.flaws_made().for_each(|kind| self.faults.see(Event::MadeFlaw(kind)));
            self.timeline.open_step(depth, position.place);
            self.faults.arrive(position.place, self.timeline.now());
        }
        self.frame().position = Some(position);
    }

    fn enter(&mut self, routine: &'a Routine) {
        let mut frame = Frame::new(routine);
        match routine.role {
            Role::RayGeneration => self.unwind_to(0),
            Role::ClosestHit | Role::Miss | Role::OtherProgram => {
                let starts = |frame: &Frame| frame.waiting.is_some_and(|op| starts_program(op, routine.role));
                self.unwind_to(self.frames.iter().rposition(starts).map_or(0, |depth| depth + 1));
            }
            Role::Function | Role::Helper => self.pass_arguments(&mut frame),
        }
        // What earlier frames left on the stack must not pass for this one's variables.
        frame.stack_address = stack_address(self.frames.len());
        self.shadow.forget(frame.stack_address, routine.stack_bytes);
        self.frames.push(frame);
        if routine.role == Role::Miss {
            self.ray_missed();
        }
    }

    fn pass_arguments(&mut self, frame: &mut Frame<'a>) {
        let routine = frame.routine;
        if let Some(caller) = self.frames.last()
            && let Some(Action::Call { callee, arguments, .. }) = caller.waiting.map(|op| &op.action)
            && callee.as_ref().map_or(routine.role != Role::Helper, |callee| *callee == routine.name)
        {
            frame.receive(&routine.parameters, caller, arguments, &mut self.shadow, self.timeline.now());
            frame.is_awaited = true;
        }
    }

    pub fn leave(&mut self) {
        if let [.., caller, callee] = &mut self.frames[..]
            && let Some(Action::Call { results, .. }) = caller.waiting.map(|op| &op.action)
            && callee.is_awaited
        {
            caller.receive(results, callee, &callee.routine.returns, &mut self.shadow, self.timeline.now());
        }
        self.unwind_to(self.frames.len() - 1);
    }

    fn unwind_to(&mut self, frame_count: usize) {
        if frame_count < self.frames.len() {
            self.timeline.unwind_to(frame_count, &self.frames, &self.shadow);
            if self.frames.drain(frame_count..).any(|frame| frame.routine.stack_bytes > 0) {
                self.shadow.drop_aliases(frame_count);
            }
        }
    }
}

/// Whether OptiX may run a program of this role during the op.
fn starts_program(op: &Op, role: Role) -> bool {
    match &op.action {
        Action::TraceRay => true,
        Action::Call { callee: Some(callee), .. } => {
            callee == "_optix_hitobject_invoke"
                || role == Role::OtherProgram && callee.starts_with("_optix_report_intersection")
        }
        _ => false,
    }
}
