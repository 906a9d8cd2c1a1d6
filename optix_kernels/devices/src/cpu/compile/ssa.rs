//! Finds where registers need block parameters: pruned SSA form, by dominance frontiers.
//!
//! The cost is the total length of the live ranges. `cranelift-frontend` would do this job too, but keeps a
//! table of all blocks for each register, and instrumented code has thousands of both.

use hotpixel_ptx::{Function, Instruction, RegId};

use super::flow::{Block, selecting_guard};

pub struct Ssa {
    /// For each block, the blocks that it immediately dominates, in reverse postorder.
    pub dominated: Vec<Vec<usize>>,
    /// For each block, the registers whose value depends on the way in.
    pub parameters: Vec<Vec<RegId>>,
}

/// The carry flag is one more register, after those that the function declares.
pub fn carry_flag(function: &Function) -> RegId {
    RegId(function.registers.len() as u32)
}

pub fn run(function: &Function, blocks: &[Block]) -> Ssa {
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (index, block) in blocks.iter().enumerate() {
        block.successors.iter().for_each(|&successor| predecessors[successor].push(index));
    }
    let dominators = immediate_dominators(&predecessors);
    let mut dominated = vec![Vec::new(); blocks.len()];
    (1..blocks.len()).for_each(|block| dominated[dominators[block]].push(block));
    let frontiers = dominance_frontiers(&predecessors, &dominators);
    Ssa { dominated, parameters: place_parameters(&mentions(function, blocks), &predecessors, &frontiers) }
}

/// Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm".
fn immediate_dominators(predecessors: &[Vec<usize>]) -> Vec<usize> {
    const UNKNOWN: usize = usize::MAX;
    let mut dominators = vec![UNKNOWN; predecessors.len()];
    dominators[0] = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in 1..predecessors.len() {
            let known = predecessors[block].iter().rev().copied().filter(|&from| dominators[from] != UNKNOWN);
            let common = known.reduce(|mut a, mut b| {
                while a != b {
                    (a, b) = (dominators[a.max(b)], a.min(b));
                }
                a
            });
            let common = common.expect("in reverse postorder, a block comes after one of its predecessors");
            changed |= std::mem::replace(&mut dominators[block], common) != common;
        }
    }
    dominators
}

fn dominance_frontiers(predecessors: &[Vec<usize>], dominators: &[usize]) -> Vec<Vec<usize>> {
    let mut frontiers = vec![Vec::new(); predecessors.len()];
    for (block, predecessors) in predecessors.iter().enumerate() {
        for mut runner in predecessors.iter().copied() {
            while runner != dominators[block] && frontiers[runner].last() != Some(&block) {
                frontiers[runner].push(block);
                runner = dominators[runner];
            }
        }
    }
    frontiers
}

/// The blocks that mention one register.
#[derive(Clone, Default)]
struct Mentions {
    writing: Vec<usize>,
    /// Those that read it before they write it.
    reading: Vec<usize>,
}

#[derive(Clone, Copy)]
enum Use {
    Read,
    Write,
}

fn mentions(function: &Function, blocks: &[Block]) -> Vec<Mentions> {
    let mut all = vec![Mentions::default(); function.registers.len() + 1];
    for (index, block) in blocks.iter().enumerate() {
        let mut note = |register: RegId, how: Use| {
            let Mentions { writing, reading } = &mut all[register.index()];
            match how {
                _ if writing.last() == Some(&index) => {}
                Use::Write => writing.push(index),
                Use::Read if reading.last() != Some(&index) => reading.push(index),
                Use::Read => {}
            }
        };
        for instruction in &block.instructions {
            instruction_uses(instruction, carry_flag(function), &mut note);
        }
        block.exit.for_each_read(function, |register| note(register, Use::Read));
    }
    all
}

/// Reads come before writes.
fn instruction_uses(instruction: &Instruction, carry: RegId, note: &mut impl FnMut(RegId, Use)) {
    let (writes_carry, may_keep_old) = (instruction.has("cc"), selecting_guard(instruction).is_some());
    instruction.for_each_read(|register| note(register, Use::Read));
    if may_keep_old {
        instruction.for_each_written(|register| note(register, Use::Read));
    }
    if matches!(instruction.opcode(), "addc" | "subc" | "madc") || (writes_carry && may_keep_old) {
        note(carry, Use::Read);
    }
    instruction.for_each_written(|register| note(register, Use::Write));
    if writes_carry {
        note(carry, Use::Write);
    }
}

fn place_parameters(
    mentions: &[Mentions],
    predecessors: &[Vec<usize>],
    frontiers: &[Vec<usize>],
) -> Vec<Vec<RegId>> {
    let mut parameters = vec![Vec::new(); predecessors.len()];
    // Each table holds the last register of which the fact was true, and so is never cleared.
    let [mut writes, mut live_in, mut merges] = std::array::from_fn(|_| vec![usize::MAX; predecessors.len()]);
    let mut pending: Vec<usize> = Vec::new();
    for (register, Mentions { writing, reading }) in mentions.iter().enumerate() {
        if writing.is_empty() || reading.is_empty() {
            continue;
        }
        writing.iter().for_each(|&block| writes[block] = register);
        pending.extend(reading);
        while let Some(block) = pending.pop() {
            if std::mem::replace(&mut live_in[block], register) != register {
                pending.extend(predecessors[block].iter().copied().filter(|&from| writes[from] != register));
            }
        }
        pending.extend(writing);
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block] {
                if live_in[join] == register && std::mem::replace(&mut merges[join], register) != register {
                    parameters[join].push(RegId(register as u32));
                    pending.push(join);
                }
            }
        }
    }
    parameters
}
