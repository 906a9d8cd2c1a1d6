//! Gives each use of a scratch register a register of its own.
//!
//! Dr.Jit and inline assembly reuse a few registers for unrelated values. If such a register is always
//! written after the last label before it is read, each write can go to a new one, which then has a single
//! definition that the analyses can follow.

use hotpixel_ptx::{Function, Operand, Parameter, RegId, Statement};

use crate::analysis::Definitions;

pub fn run(function: &mut Function) {
    let Some(mut body) = function.body.take() else { return };
    let scratch = find_scratch(function, &body);
    let mut current: Vec<RegId> = (0..scratch.len() as u32).map(RegId).collect();
    for instruction in body.iter_mut().filter_map(Statement::instruction_mut) {
        if let Some(guard) = &mut instruction.guard {
            guard.predicate = current[guard.predicate.index()];
        }
        instruction.sources_mut().iter_mut().for_each(|operand| rename(operand, &current));
        instruction.for_each_written(|register| {
            if scratch[register.index()] {
                current[register.index()] = function.new_register(function[register].ty);
            }
        });
        if instruction.has_destination() {
            rename(&mut instruction.operands[0], &current);
        }
    }
    function.body = Some(body);
}

fn rename(operand: &mut Operand, current: &[RegId]) {
    operand.for_each_leaf_mut(&mut |leaf| {
        if let Operand::Register(register) | Operand::Not(register) = leaf {
            *register = current[register.index()];
        }
    });
}

fn find_scratch(function: &Function, body: &[Statement]) -> Vec<bool> {
    let definitions = Definitions::new(function, body);
    let mut scratch: Vec<bool> =
        (0..function.registers.len() as u32).map(|id| definitions.varies(RegId(id))).collect();
    for result in &function.returns {
        if let Parameter::Register(register) = result {
            scratch[register.index()] = false;
        }
    }
    let mut written_after_label = vec![0; scratch.len()];
    let mut labels = 1;
    for statement in body {
        match statement {
            Statement::Label(_) => labels += 1,
            Statement::Instruction(instruction) => {
                instruction.for_each_read(|r| scratch[r.index()] &= written_after_label[r.index()] == labels);
                instruction.for_each_written(|register| {
                    scratch[register.index()] &= instruction.guard.is_none();
                    written_after_label[register.index()] = labels;
                });
            }
            _ => {}
        }
    }
    scratch
}
