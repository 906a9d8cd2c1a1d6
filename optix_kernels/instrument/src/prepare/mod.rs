//! Brings the PTX of any compiler, optimised or not, into the one form that the passes expect.
//!
//! Afterwards only branches have guards, a call is one instruction on registers, there are no nested blocks,
//! and the helpers and stack slots of a `-G` build are gone, so that values can be followed in registers.

pub mod attribute_lines;
pub mod expand_guards;
pub mod fold_calls;
pub mod inline_calls;
pub mod match_widths;
pub mod merge_blocks;
pub mod promote_slots;
pub mod split_frames;
pub mod split_registers;

use hotpixel_ptx::{Instruction, Operand, Type};

/// `mov`, for a register of any type but an 8-bit one.
pub fn copy(ty: Type, to: impl Into<Operand>, from: impl Into<Operand>) -> Instruction {
    let mnemonic = match (ty, ty.size_bytes()) {
        (Type::Pred, _) => "mov.pred",
        (_, 1) => "cvt.u8.u8",
        (_, 2) => "mov.b16",
        (_, 4) => "mov.b32",
        (_, 8) => "mov.b64",
        _ => "mov.b128",
    };
    Instruction::new(mnemonic, vec![to.into(), from.into()])
}

/// The untyped register that holds so many bytes.
pub fn bits_type(size_bytes: u32) -> Type {
    match size_bytes {
        0..=2 => Type::B16,
        4 => Type::B32,
        8 => Type::B64,
        _ => Type::B128,
    }
}
