//! Removes `printf`, which compilers turn into a call of `vprintf`.
//!
//! Guarantees that the module neither calls nor declares `vprintf`; each call's result becomes 0. The stores
//! that fill its buffer of values stay, since a replay formats the text from them.

use hotpixel_ptx::{Instruction, Item, Module, Name, Operand, Statement, op};
use rustc_hash::FxHashSet;

const VPRINTF: &str = "vprintf";

pub fn silence_printf(module: &mut Module) {
    module.items.retain(|item| !matches!(item, Item::Function(function) if function.name == VPRINTF));
    for body in module.functions_mut().filter_map(|function| function.body.as_mut()) {
        let calls = body.iter().filter_map(Statement::instruction).filter(|it| it.callee() == Some(VPRINTF));
        let operands =
            calls.filter_map(Instruction::call).flat_map(|it| it.arguments.iter().chain(it.results));
        let parameters: FxHashSet<Name> = operands.filter_map(Operand::symbol).map(Name::from).collect();
        body.retain_mut(|statement| match statement {
            Statement::Declare(variable) => !parameters.contains(&variable.name),
            Statement::Instruction(instruction) => {
                let accessed = instruction.access().and_then(|access| access.base.symbol());
                let belongs = instruction.callee() == Some(VPRINTF)
                    || accessed.is_some_and(|name| parameters.contains(name));
                !belongs || replace_with_zero(instruction)
            }
            _ => true,
        });
    }
}

/// Returns false if the instruction writes no register.
fn replace_with_zero(instruction: &mut Instruction) -> bool {
    let result = instruction.destination().and_then(|destination| destination.elements().first()?.register());
    result.map(|result| *instruction = op!("mov.b32", result, 0).replacing(instruction)).is_some()
}
