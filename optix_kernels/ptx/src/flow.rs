//! The basic blocks of a function body.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::Statement;

/// Blocks in the order of the text; block 0 is the entry.
#[derive(Debug, Clone)]
pub struct Flow {
    pub blocks: Vec<Block>,
}

#[derive(Debug, Clone, Default)]
pub struct Block {
    /// A label can only be the first of them, and a branch or return only the last.
    pub statements: Range<usize>,
    pub successors: Vec<usize>,
    pub predecessors: Vec<usize>,
}

impl Flow {
    pub fn new(body: &[Statement]) -> Self {
        let mut blocks = vec![Block::default()];
        let mut block_of_label = FxHashMap::default();
        let mut tables = FxHashMap::default();
        let mut ended = false;
        for (index, statement) in body.iter().enumerate() {
            if ended || matches!(statement, Statement::Label(_)) {
                blocks.push(Block { statements: index..index, ..Block::default() });
            }
            let current = blocks.len() - 1;
            blocks[current].statements.end = index + 1;
            ended = statement.instruction().is_some_and(|instruction| instruction.ends_block());
            match statement {
                Statement::Label(name) => _ = block_of_label.insert(name.as_str(), current),
                Statement::BranchTargets { name, targets } => _ = tables.insert(name.as_str(), targets),
                _ => {}
            }
        }

        for index in 0..blocks.len() {
            let last = body[blocks[index].statements.clone()].last().and_then(Statement::instruction);
            let exit = last.filter(|instruction| instruction.ends_block());
            let mut successors = Vec::new();
            if exit.is_none_or(|exit| exit.guard.is_some()) && index + 1 < blocks.len() {
                successors.push(index + 1);
            }
            if let Some(name) = exit.and_then(|exit| exit.operands.last()?.symbol()) {
                let table = tables.get(name).into_iter().flat_map(|targets| targets.iter());
                let labels = table.map(|target| target.as_str()).chain([name]);
                successors.extend(labels.filter_map(|label| block_of_label.get(label)));
            }
            successors.sort_unstable();
            successors.dedup();
            for &successor in &successors {
                blocks[successor].predecessors.push(index);
            }
            blocks[index].successors = successors;
        }
        Self { blocks }
    }

    /// The blocks that can be reached, each before its successors except along a loop's way back.
    pub fn reverse_postorder(&self) -> Vec<usize> {
        let mut order = Vec::with_capacity(self.blocks.len());
        let mut seen = vec![false; self.blocks.len()];
        let mut stack = vec![(0, self.blocks[0].successors.iter())];
        seen[0] = true;
        while let Some((block, successors)) = stack.last_mut() {
            if let Some(&next) = successors.rfind(|&&next| !seen[next]) {
                seen[next] = true;
                stack.push((next, self.blocks[next].successors.iter()));
            } else {
                order.push(*block);
                stack.pop();
            }
        }
        order.reverse();
        order
    }

    /// For each statement, whether control can get there.
    pub fn reached(&self) -> Vec<bool> {
        let mut reached = vec![false; self.blocks.last().map_or(0, |last| last.statements.end)];
        for block in self.reverse_postorder() {
            reached[self.blocks[block].statements.clone()].fill(true);
        }
        reached
    }
}
