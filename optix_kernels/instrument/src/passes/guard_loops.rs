//! Stops a thread that loops for ever.
//!
//! Each frame counts down a register at every loop header, and tells the runtime when it reaches zero. The
//! runtime keeps the thread's total, so loops in different frames share one budget. A clock would have been
//! simpler, but a thread that is merely preempted would then be reported.
//!
//! Runs first, since it needs the function's own control flow.

use hotpixel_ptx::{Flow, Guard, Instruction, Statement, Type, op};
use rustc_hash::FxHashMap;

use super::rewriter::{Rewriter, original};
use crate::analysis::{Loop, find_loops};

/// Iterations for one sample, where markers declare samples, and else for one thread.
const BUDGET_FOR_SAMPLE: u32 = 1 << 20;
const BUDGET_FOR_THREAD: u32 = 1 << 24;
/// What an iteration that traces a ray counts as.
const TRACE_WEIGHT: u32 = 16;
/// Loops of a function that is not a program count as nested this deep in its caller's.
const CALLEE_DEPTH: u32 = 16;

pub fn has_loops(body: &[Statement]) -> bool {
    !find_loops(&Flow::new(body), body).is_empty()
}

pub fn run(rewriter: &mut Rewriter, body: &[Statement]) {
    let flow = Flow::new(body);
    let loops = find_loops(&flow, body);
    let mut headers: FxHashMap<usize, (&Loop, &Instruction)> = FxHashMap::default();
    let mut ways_out: FxHashMap<usize, bool> = FxHashMap::default();
    for found in &loops {
        // The branch back belongs to the `for` or `while`, where the header may start inside the body.
        let latch = &body[flow.blocks[found.latch].statements.clone()];
        let start = flow.blocks[found.header].statements.start;
        let Some(named) = latch.iter().rev().chain(&body[start..]).find_map(original) else { continue };
        let opening = body[start..].iter().enumerate().take_while(|(index, statement)| match statement {
            Statement::Label(_) => *index == 0,
            other => matches!(other, Statement::Directive(_)),
        });
        headers.insert(start + opening.count(), (found, named));
        ways_out.extend(found.way_out.iter().map(|way_out| (way_out.position, way_out.leaves_when_taken)));
    }

    for (position, statement) in body.iter().enumerate() {
        if let Some(&(found, named)) = headers.get(&position) {
            count_iteration(rewriter, found, named);
        }
        match (statement.instruction(), ways_out.get(&position)) {
            (Some(branch), Some(&when_taken)) if rewriter.screens_everything() => {
                leave_if_in_doubt(rewriter, branch, when_taken)
            }
            _ => rewriter.keep(position),
        }
    }
}

fn count_iteration(rewriter: &mut Rewriter, found: &Loop, named: &Instruction) {
    let left = rewriter.loop_counter();
    rewriter.push(op!("sub.s32", left, left, if found.traces { TRACE_WEIGHT } else { 1 }));
    if rewriter.screens_everything() {
        if found.way_out.is_none() {
            rewriter.give_up_if_in_doubt();
        }
        return;
    }
    let depth = found.depth + if rewriter.function.is_entry { 0 } else { CALLEE_DEPTH };
    let identity = depth.min(0xfff) << 20 | rewriter.plain_site(named, "loop");
    let budget = if rewriter.outside.options.whole_pipeline { BUDGET_FOR_SAMPLE } else { BUDGET_FOR_THREAD };
    let spent = rewriter.test("lt.s32", left, 0, None);
    rewriter.detour(spent, |rewriter| {
        rewriter.call_runtime(Some(left), "tick", [identity.into(), budget.into()]);
        let stop = rewriter.test("lt.s32", left, 0, None);
        rewriter.push(Rewriter::exit().when(stop));
    });
}

/// A thread in doubt takes the loop's own way out. A second exit would keep the warp from joining up after the loop.
fn leave_if_in_doubt(rewriter: &mut Rewriter, branch: &Instruction, leaves_when_taken: bool) {
    let Some(Guard { mut predicate, negated }) = branch.guard else { return };
    if negated == leaves_when_taken {
        predicate = rewriter.compute(Type::Pred, "not.pred", [predicate.into()]);
    }
    let left = rewriter.loop_counter();
    let leaves = rewriter.test("lt.s32", left, 0, Some(predicate));
    rewriter.push(Instruction {
        guard: Some(Guard { predicate: leaves, negated: !leaves_when_taken }),
        ..branch.clone()
    });
}
