//! The rays that a thread traced, and what became of them.
//!
//! A ray's outcome is read off the programs that run during its trace, so nothing is assumed about payloads.

use hotpixel_overlays::trace::{Ray, RayOutcome};
use hotpixel_ptx::Type;

use super::datum::{Datum, as_float};
use super::faults::Event;
use super::machine::Machine;
use crate::program::{Op, Role};
use crate::recording::Record;

const MAX_RAYS: usize = 4096;

/// `OptixRayFlags`
const TERMINATE_ON_FIRST_HIT: u64 = 1 << 2;
const DISABLE_CLOSEST_HIT: u64 = 1 << 3;

/// Where the flags are among the inputs of [`TraceRay`](crate::program::Action::TraceRay).
const FLAGS: usize = 8;

/// A ray of the trace whose outcome may still be told.
#[derive(Debug, Clone, Copy)]
pub struct OpenRay {
    index: usize,
    origin: [f32; 3],
    direction: [f32; 3],
}

impl OpenRay {
    /// A very long ray is cut short, so that its end stays finite.
    fn segment(&self, distance: f32) -> Option<[[f32; 3]; 2]> {
        let end = std::array::from_fn(|axis| self.origin[axis] + distance.min(1e16) * self.direction[axis]);
        let segment = [self.origin, end];
        segment.as_flattened().iter().all(|value| value.is_finite()).then_some(segment)
    }
}

impl<'a> Machine<'a> {
    pub fn trace_ray(&mut self, op: &'a Op) {
        let float =
            |index: usize| self.read(op.inputs[index]).map_or(f32::NAN, |it| as_float(it.bits, 4) as f32);
        let (origin, direction, tmin, tmax) =
            ([0, 1, 2].map(float), [3, 4, 5].map(float), float(6), float(7));
        let is_valid = origin.iter().chain(&direction).all(|value| value.is_finite())
            && direction != [0.0; 3]
            && tmin >= 0.0
            && !tmax.is_nan();
        let nesting = self.frames.iter().filter(|frame| frame.pending_trace().is_some()).count();
        self.faults.see(Event::TracedRay { is_valid, nesting: nesting as u64 });
        self.escape(&op.inputs[..FLAGS]);
        self.hand_over(&op.inputs[FLAGS..]);

        let open = OpenRay { index: self.timeline.trace.rays.len(), origin, direction };
        if open.index < MAX_RAYS {
            let ray = Ray {
                step: self.timeline.last_kept(),
                origin: self.describe(&op.inputs[..3]),
                direction: self.describe(&op.inputs[3..6]),
                is_shadow: self.has_flag(op, TERMINATE_ON_FIRST_HIT),
                outcome: RayOutcome::Unknown,
                segment: open.segment(tmax),
            };
            self.timeline.trace.rays.push(ray);
        } else {
            self.timeline.dropped_rays += 1;
        }
        let frame = self.frame();
        (frame.waiting, frame.ray) = (Some(op), (open.index < MAX_RAYS).then_some(open));
    }

    pub fn ray_missed(&mut self) {
        if let Some(ray) = self.callers_ray() {
            self.timeline.trace.rays[ray.index].outcome = RayOutcome::Miss;
        }
    }

    pub fn ray_hit(&mut self, op: &Op, record: Record) {
        let value = |index: usize| op.outputs.get(index).and_then(|output| record.value(output));
        let is_hit_object = value(3).is_some();
        let Some(open) = (if is_hit_object { self.frame().ray } else { self.callers_ray() }) else { return };
        let [distance, primitive, instance] = [0, 1, 2].map(|index| value(index).unwrap_or(0));
        let object = format!("instance {instance}");
        let mut described = self.timeline.describe(&[Some(Datum::new(distance, 0))], Type::F32);
        described.made_at = None;
        let ray = &mut self.timeline.trace.rays[open.index];
        if value(3) == Some(0) {
            ray.outcome = RayOutcome::Miss;
        } else {
            ray.outcome = RayOutcome::Hit { object, primitive: primitive as u32, distance: described };
            ray.segment = open.segment(as_float(distance, 4) as f32);
        }
    }

    /// A marker knows the scene's objects, where OptiX knows only instances.
    pub fn name_hit(&mut self, op: &Op) {
        let ids: Option<Vec<u32>> =
            op.inputs.iter().map(|&input| Some(self.read(input)?.bits as u32)).collect();
        if let Some(&[object_id, primitive_id]) = ids.as_deref()
            && let Some(open) = self.frames.iter().rev().find_map(|frame| frame.ray)
            && let RayOutcome::Hit { object, primitive, .. } =
                &mut self.timeline.trace.rays[open.index].outcome
        {
            (*object, *primitive) = (self.capture.object_name(object_id), primitive_id);
        }
    }

    /// A ray that may run no closest-hit program, and ran no miss program either, hit something.
    pub fn ray_returned(&mut self, trace: &Op) {
        let could_miss = self.program.routines.iter().any(|routine| routine.role == Role::Miss);
        if let Some(open) = self.frame().ray.filter(|_| could_miss)
            && self.has_flag(trace, DISABLE_CLOSEST_HIT)
            && let outcome @ RayOutcome::Unknown = &mut self.timeline.trace.rays[open.index].outcome
        {
            *outcome = RayOutcome::Blocked;
        }
    }

    fn has_flag(&self, trace: &Op, flag: u64) -> bool {
        self.read(trace.inputs[FLAGS]).is_some_and(|flags| flags.bits & flag != 0)
    }

    /// The ray that started the running program.
    fn callers_ray(&self) -> Option<OpenRay> {
        let [.., caller, _] = &self.frames[..] else { return None };
        caller.pending_trace().and(caller.ray)
    }
}
