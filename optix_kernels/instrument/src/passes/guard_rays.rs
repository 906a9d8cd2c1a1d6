//! Replaces invalid rays, and skips traces that nest too deep.
//!
//! An invalid ray becomes a valid one that no object is visible to, so the miss program runs: a path loop
//! often has no other way to end.
//!
//! The programs that a trace runs keep the thread's depth, in their frames, so a pipeline that traces only from its
//! ray generation program pays nothing for it.

use hotpixel_overlays::Kind;
use hotpixel_ptx::{Instruction, Operand, RegId, Statement, Type, at, op};

use super::rewriter::{Rewriter, original};
use crate::Checks;
use crate::analysis::Definitions;
use crate::intrinsics::Trace;
use crate::record::layout::{control, thread};

pub fn run(rewriter: &mut Rewriter, body: &[Statement]) {
    let definitions = Definitions::new(rewriter.function, body);
    for (position, statement) in body.iter().enumerate() {
        let Some((call, trace)) =
            original(statement).and_then(|call| Some((call, Trace::of(call, &definitions)?)))
        else {
            rewriter.keep(position);
            continue;
        };
        let site = rewriter.plain_site(call, "trace");
        let mut call = call.clone();
        if let (Some(first), Some(Operand::List(arguments))) = (trace.ray, call.operands.last_mut())
            && rewriter.outside.options.checks.has(Kind::InvalidRay)
        {
            validate(rewriter, site, &mut arguments[first..=first + Trace::MASK]);
        }
        if rewriter.outside.traces_nest {
            limit_depth(rewriter, site, call, &trace);
        } else {
            rewriter.push(call);
        }
    }
}

fn validate(rewriter: &mut Rewriter, site: u32, ray: &mut [Operand]) {
    let values: [RegId; 8] = std::array::from_fn(|index| rewriter.copy_of(Type::F32, &ray[index]));
    let mask = rewriter.copy_of(Type::B32, &ray[Trace::MASK]);
    let [ox, oy, oz, dx, dy, dz, tmin, tmax] = values;

    // Zero times a finite number is zero, so this is `tmin` unless something is NaN or Inf.
    let sum = [ox, oy, oz, dx, dy, dz].into_iter().fold(tmin, |sum, value| {
        rewriter.compute(Type::F32, "fma.rn.f32", [value.into(), 0f32.into(), sum.into()])
    });
    let [x, y, z] = [dx, dy, dz].map(|value| rewriter.compute(Type::F32, "abs.f32", [value.into()]));
    let length = [y, z]
        .into_iter()
        .fold(x, |sum, value| rewriter.compute(Type::F32, "add.f32", [sum.into(), value.into()]));
    let invalid = rewriter.test("ltu.f32", sum, 0f32, None);
    let invalid = rewriter.test("eq.f32", length, 0f32, Some(invalid));
    let invalid = rewriter.test("nan.f32", tmax, tmax, Some(invalid));
    rewriter.detour(invalid, |rewriter| {
        let seen = values.into_iter().chain([mask]).map(Operand::from);
        rewriter.call_runtime(None, "invalid_ray", std::iter::once(site.into()).chain(seen));
        for (register, valid) in values.into_iter().zip(Trace::VALID_RAY) {
            rewriter.push(op!("mov.f32", register, valid));
        }
        rewriter.push(op!("mov.b32", mask, 0));
    });
    if rewriter.screens_everything() {
        return;
    }
    ray.iter_mut().zip(values).for_each(|(operand, register)| *operand = register.into());
    ray[Trace::MASK] = mask.into();
}

fn limit_depth(rewriter: &mut Rewriter, site: u32, call: Instruction, trace: &Trace) {
    let outer = if rewriter.is_raygen() {
        rewriter.copy_of(Type::B32, 0)
    } else {
        let state = rewriter.thread_state();
        rewriter.compute(Type::B32, "ld.global.u8", [at(state, thread::TRACE_DEPTH)])
    };
    let inner = rewriter.compute(Type::B32, "add.u32", [outer.into(), 1.into()]);
    // The host allows no optimistic body in a pipeline that may not trace at all.
    let is_allowed = rewriter.is_raygen() && rewriter.is_optimistic();
    let bypass = (rewriter.outside.options.checks.has(Kind::DepthExceeded) && !is_allowed).then(|| {
        let limit = rewriter.control(Type::B32, control::MAX_TRACE_DEPTH);
        let too_deep = rewriter.test("gt.u32", inner, limit, None);
        // Even a thread that is only in doubt must not go deeper.
        rewriter.branch_off(too_deep, |rewriter| {
            if rewriter.screens_everything() {
                rewriter.suspect(Checks::NONE.with(Kind::DepthExceeded), too_deep);
            } else {
                rewriter.call_runtime(None, "too_deep", [site.into()]);
            }
            skip(rewriter, &call, trace);
        })
    });
    if !rewriter.outside.options.whole_pipeline {
        rewriter.reach_depth(inner.into());
        trace.ray.inspect(|_| rewriter.count_ray());
    }
    rewriter.push(call);
    bypass.into_iter().for_each(|bypass| rewriter.rejoin(bypass));
}

/// What a trace that does nothing would do: the payload comes back as it went in.
fn skip(rewriter: &mut Rewriter, instruction: &Instruction, trace: &Trace) {
    let Some(call) = instruction.call() else { return };
    for (result, word) in call.results.iter().zip(&call.arguments[trace.payload.clone()]) {
        rewriter.push(op!("mov.b32", result, word));
    }
    if trace.traverses {
        rewriter.push(op!(
            "call",
            Operand::List(Vec::new()),
            "_optix_hitobject_make_nop",
            Operand::List(Vec::new())
        ));
    }
}
