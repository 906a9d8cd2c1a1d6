//! Stops a thread that loops for ever.
//!
//! Each frame counts down a register at every loop header, and tells the runtime when it reaches zero. The
//! runtime keeps the thread's total, so loops in different frames share one budget. A clock would have been
//! simpler, but a thread that is merely preempted would then be reported.
//!
//! Runs first, since it needs the function's own control flow.

use hotpixel_ptx::{Flow, Statement, Type, op};

use super::rewriter::{Rewriter, original};
use crate::intrinsics::Trace;

/// Iterations for one sample, where markers declare samples, and else for one thread.
const BUDGET_FOR_SAMPLE: u32 = 1 << 20;
const BUDGET_FOR_THREAD: u32 = 1 << 24;
/// `ITERATIONS_PER_TICK` of the runtime.
const ITERATIONS_PER_TICK: u32 = 1024;
/// A frame that runs longer restarts in the full body, where its iterations are counted.
const OPTIMISTIC_ITERATIONS: u32 = 1 << 20;
/// What an iteration that traces a ray counts as.
const TRACE_WEIGHT: u32 = 16;
/// Loops of a function that is not a program count as nested this deep in its caller's.
const CALLEE_DEPTH: u32 = 16;

struct Loop {
    header: usize,
    /// A block that branches back to the header.
    latch: usize,
    depth: u32,
    traces: bool,
}

pub fn has_loops(body: &[Statement]) -> bool {
    !find_loops(&Flow::new(body), body).is_empty()
}

pub fn run(rewriter: &mut Rewriter) {
    let body = rewriter.take_body();
    let flow = Flow::new(&body);
    let mut checks: Vec<_> = find_loops(&flow, &body)
        .into_iter()
        .filter_map(|found| {
            // The branch back belongs to the `for` or `while`, where the header may start inside the body.
            let latch = &body[flow.blocks[found.latch].statements.clone()];
            let header = &body[flow.blocks[found.header].statements.start..];
            let named = latch.iter().rev().chain(header).find_map(original)?;
            let has_label = matches!(header.first(), Some(Statement::Label(_)));
            let pragmas =
                header.iter().skip(1).take_while(|next| matches!(next, Statement::Directive(_))).count();
            let position =
                flow.blocks[found.header].statements.start + if has_label { 1 + pragmas } else { 0 };
            Some((position, named.clone(), found))
        })
        .collect();
    checks.sort_by_key(|(position, ..)| std::cmp::Reverse(*position));

    let mut counter = None;
    for (index, statement) in body.into_iter().enumerate() {
        while let Some((_, named, found)) = checks.pop_if(|(position, ..)| *position == index) {
            let allowance =
                if rewriter.is_optimistic() { OPTIMISTIC_ITERATIONS } else { ITERATIONS_PER_TICK };
            let left = *counter.get_or_insert_with(|| rewriter.initialised(Type::B32, allowance));
            let depth = found.depth + if rewriter.function.is_entry { 0 } else { CALLEE_DEPTH };
            let identity = depth.min(0xfff) << 20 | rewriter.plain_site(&named, "loop");
            let budget =
                if rewriter.outside.options.whole_pipeline { BUDGET_FOR_SAMPLE } else { BUDGET_FOR_THREAD };
            rewriter.push(op!("sub.s32", left, left, if found.traces { TRACE_WEIGHT } else { 1 }));
            let spent = rewriter.test("lt.s32", left, 0, None);
            rewriter.detour(spent, |rewriter| {
                rewriter.call_runtime(Some(left), "tick", [identity.into(), budget.into()]);
                let stop = rewriter.test("lt.s32", left, 0, None);
                rewriter.push(Rewriter::exit().when(stop));
            });
        }
        rewriter.push(statement);
    }
}

/// One loop for each block that an edge leads back to. Every cycle has such an edge, reducible or not.
fn find_loops(flow: &Flow, body: &[Statement]) -> Vec<Loop> {
    let order = flow.reverse_postorder();
    let mut rank = vec![None; flow.blocks.len()];
    order.iter().enumerate().for_each(|(position, &block)| rank[block] = Some(position));
    let traces = |block: usize| {
        body[flow.blocks[block].statements.clone()].iter().filter_map(original).any(Trace::is_one)
    };

    let mut loops = Vec::new();
    let mut depth = vec![0; flow.blocks.len()];
    let mut visited_for = vec![usize::MAX; flow.blocks.len()];
    for &header in &order {
        let inside = |block: &usize| rank[*block] >= rank[header];
        let mut pending: Vec<usize> =
            flow.blocks[header].predecessors.iter().copied().filter(inside).collect();
        let Some(&latch) = pending.last() else { continue };
        let mut found = Loop { header, latch, depth: depth[header], traces: false };
        while let Some(block) = pending.pop() {
            if std::mem::replace(&mut visited_for[block], header) != header {
                depth[block] += 1;
                found.traces |= traces(block);
                pending
                    .extend(flow.blocks[block].predecessors.iter().filter(|b| block != header && inside(b)));
            }
        }
        loops.push(found);
    }
    loops
}
