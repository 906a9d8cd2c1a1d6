//! The loops of a function.

use hotpixel_ptx::{Flow, Statement};

use crate::intrinsics::Trace;

/// Blocks are those of the [`Flow`].
pub struct Loop {
    pub header: usize,
    /// A block that branches back to the header.
    pub latch: usize,
    /// The number of loops around it.
    pub depth: u32,
    pub traces: bool,
    pub way_out: Option<WayOut>,
}

/// A conditional branch that every iteration comes to, and that can leave the loop.
pub struct WayOut {
    /// In the body.
    pub position: usize,
    pub leaves_when_taken: bool,
}

/// One loop for each block that an edge leads back to. Every cycle has such an edge, reducible or not.
pub fn find_loops(flow: &Flow, body: &[Statement]) -> Vec<Loop> {
    let order = flow.reverse_postorder();
    let mut rank = vec![None; flow.blocks.len()];
    order.iter().enumerate().for_each(|(position, &block)| rank[block] = Some(position));
    let dominators = Dominators::new(flow, &order, &rank);
    let traces = |block: usize| {
        body[flow.blocks[block].statements.clone()]
            .iter()
            .filter_map(Statement::instruction)
            .any(Trace::is_one)
    };

    let mut loops = Vec::new();
    let mut depth = vec![0; flow.blocks.len()];
    let mut in_loop_of = vec![usize::MAX; flow.blocks.len()];
    for &header in &order {
        let is_later = |block: &usize| rank[*block] >= rank[header];
        let latches: Vec<usize> = flow.blocks[header].predecessors.iter().copied().filter(is_later).collect();
        let Some(&latch) = latches.last() else { continue };
        let mut found = Loop { header, latch, depth: depth[header], traces: false, way_out: None };
        let mut pending = latches.clone();
        while let Some(block) = pending.pop() {
            if std::mem::replace(&mut in_loop_of[block], header) != header {
                depth[block] += 1;
                found.traces |= traces(block);
                pending.extend(
                    flow.blocks[block].predecessors.iter().filter(|b| block != header && is_later(b)),
                );
            }
        }

        let before_all_latches =
            latches.iter().fold(latch, |common, &other| dominators.common(common, other));
        let mut unavoidable = std::iter::successors(Some(before_all_latches), |&block| {
            (block != header && block != 0).then(|| dominators.parent[block])
        });
        // A loop with a second entrance has no block that is sure to be passed.
        if dominators.common(before_all_latches, header) == header {
            found.way_out = unavoidable.find_map(|block| {
                let position = flow.blocks[block].statements.end.checked_sub(1)?;
                body[position].instruction().filter(|last| last.opcode() == "bra" && last.guard.is_some())?;
                let outside =
                    flow.blocks[block].successors.iter().find(|&&next| in_loop_of[next] != header)?;
                Some(WayOut { position, leaves_when_taken: *outside != block + 1 })
            });
        }
        loops.push(found);
    }
    loops
}

/// Over the edges that lead forward, which gives the true dominators where the control flow is reducible.
struct Dominators<'a> {
    parent: Vec<usize>,
    rank: &'a [Option<usize>],
}

impl<'a> Dominators<'a> {
    fn new(flow: &Flow, order: &[usize], rank: &'a [Option<usize>]) -> Self {
        let mut dominators = Self { parent: vec![0; flow.blocks.len()], rank };
        for &block in order {
            let earlier = flow.blocks[block]
                .predecessors
                .iter()
                .copied()
                .filter(|&other| rank[other].is_some() && rank[other] < rank[block]);
            dominators.parent[block] = earlier.reduce(|a, b| dominators.common(a, b)).unwrap_or(0);
        }
        dominators
    }

    fn common(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            if self.rank[a] > self.rank[b] { a = self.parent[a] } else { b = self.parent[b] }
        }
        a
    }
}
