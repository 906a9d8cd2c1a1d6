//! Turns `@p instruction` into a branch around the instruction, so that no pass has to think about guards.

use compact_str::format_compact;
use hotpixel_ptx::{Function, Guard, Instruction, Statement, op};

pub fn run(function: &mut Function) {
    let Some(body) = function.body.take() else { return };
    let mut out = Vec::with_capacity(body.len());
    for statement in body {
        match statement {
            Statement::Instruction(mut instruction) if instruction.opcode() != "bra" => {
                let Some(guard) = instruction.guard.take() else {
                    out.push(instruction.into());
                    continue;
                };
                let after = format_compact!("$hp_skip{}", out.len());
                let guard = Some(Guard { negated: !guard.negated, ..guard });
                let skip = Instruction { guard, ..op!("bra", &after).replacing(&instruction) };
                out.extend([skip.into(), instruction.into(), Statement::Label(after)]);
            }
            other => out.push(other),
        }
    }
    function.body = Some(out);
}
