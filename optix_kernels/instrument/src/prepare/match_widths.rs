//! Gives a 32-bit access a 32-bit register, where it has a 64-bit one.
//!
//! A compiler that copies two floats as one integer may store half of it, or load the halves one by one. With the
//! conversion written out, a NaN can be followed through it like through any other instruction.

use hotpixel_ptx::{AccessKind, Function, Instruction, Operand, Space, Statement, Type, op};

pub fn run(function: &mut Function) {
    let has_any = function.instructions().any(|instruction| is_mismatched(instruction, function));
    let Some(body) = function.body.take_if(|_| has_any) else { return };
    let mut out = Vec::with_capacity(body.len());
    for statement in body {
        match statement {
            Statement::Instruction(access) if is_mismatched(&access, function) => {
                out.extend(with_conversion(access, function).map(Statement::from));
            }
            other => out.push(other),
        }
    }
    function.body = Some(out);
}

/// Loads from global or constant memory are left alone: a copy of their bits is no fault.
fn is_mismatched(instruction: &Instruction, function: &Function) -> bool {
    instruction.access().is_some_and(|access| {
        let matters = match access.kind {
            AccessKind::Load => matches!(access.space, None | Some(Space::Local)),
            AccessKind::Store => access.space != Some(Space::Param),
            AccessKind::Atomic => false,
        };
        let is_wide =
            matches!(access.values, &[Operand::Register(value)] if function[value].ty.size_bytes() == 8);
        matters && is_wide && matches!(access.ty, Type::U32 | Type::B32)
    })
}

fn with_conversion(mut access: Instruction, function: &mut Function) -> [Instruction; 2] {
    let (narrow, stores) = (function.new_register(Type::B32), access.opcode() == "st");
    let wide = std::mem::replace(&mut access.operands[usize::from(stores)].elements_mut()[0], narrow.into());
    if stores {
        [op!("cvt.u32.u64", narrow, wide).replacing(&access), access]
    } else {
        let conversion = op!("cvt.u64.u32", wide, narrow).replacing(&access);
        [access, conversion]
    }
}
