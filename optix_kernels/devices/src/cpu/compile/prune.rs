//! Drops the instructions whose results nothing needs.
//!
//! Specialising a kernel leaves many. Cranelift would keep the loads among them, and whatever goes round a
//! loop.

use hotpixel_ptx::{Function, Instruction, RegId};

use super::flow::Block;

/// Returns, for each register, whether it is needed.
pub fn run(function: &Function, blocks: &mut [Block]) -> Vec<bool> {
    let mut writers = vec![Vec::new(); function.registers.len()];
    let mut pending: Vec<RegId> = Vec::new();
    for block in &*blocks {
        block.exit.for_each_read(function, |register| pending.push(register));
        for &instruction in &block.instructions {
            if only_writes_registers(instruction) {
                instruction.for_each_written(|register| writers[register.index()].push(instruction));
            } else {
                instruction.for_each_read(|register| pending.push(register));
            }
        }
    }
    let mut is_needed = vec![false; function.registers.len()];
    while let Some(register) = pending.pop() {
        is_needed[register.index()] = true;
        for writer in std::mem::take(&mut writers[register.index()]) {
            writer.for_each_read(|source| pending.push(source));
        }
    }
    for block in blocks {
        block.instructions.retain(|instruction| {
            let mut is_kept = !only_writes_registers(instruction);
            instruction.for_each_written(|register| is_kept |= is_needed[register.index()]);
            is_kept
        });
    }
    is_needed
}

fn only_writes_registers(instruction: &Instruction) -> bool {
    instruction.has_destination()
        && !matches!(instruction.opcode(), "call" | "atom")
        && !instruction.has("cc")
}
