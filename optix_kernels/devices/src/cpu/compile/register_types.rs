//! Decides which registers belong in the processor's float registers.
//!
//! Newer compilers declare floats as `.b32` and `.b64`. Registers that copies connect form a group, and a
//! group is float if most of the arithmetic on it is. A wrong choice costs moves, never a wrong result.

use cranelift_codegen::ir::{self, types};
use hotpixel_ptx::{Function, Operand, Type};

use super::flow::Block;
use super::operation::Operation;

/// How a value of a PTX type is held. Halves are kept as their bits, and a predicate as 0 or 1.
pub fn machine_type(ty: Type) -> ir::Type {
    match ty {
        Type::F32 => types::F32,
        Type::F64 => types::F64,
        _ => ir::Type::int_with_byte_size(ty.size_bytes() as u16).expect("sizes are powers of two up to 16"),
    }
}

/// One type for each register, then one for the carry flag.
pub fn run(function: &Function, blocks: &[Block]) -> Vec<ir::Type> {
    let mut groups = Groups((0..function.registers.len()).collect());
    let mut float_lead = vec![0i32; function.registers.len()];
    for instruction in blocks.iter().filter(|block| !block.cold).flat_map(|block| &block.instructions) {
        let operation = Operation::new(instruction);
        let (Ok(result_type), Ok(source_type)) = (operation.ty(), operation.source_type()) else { continue };
        for (position, operand) in operation.operands.iter().enumerate() {
            let Operand::Register(register) = operand else { continue };
            let index = register.index();
            let ty = if position == 0 { result_type } else { source_type };
            match (operation.opcode, &operation.operands[0]) {
                ("mov" | "selp", Operand::Register(result)) if position < 3 => {
                    groups.join(result.index(), index)
                }
                ("ld" | "ldu" | "st" | "mov", _) => {}
                _ => float_lead[index] += if machine_type(ty).is_float() { 1 } else { -1 },
            }
        }
    }
    for index in 0..float_lead.len() {
        let votes = std::mem::take(&mut float_lead[index]);
        float_lead[groups.root(index)] += votes;
    }
    let types = function.registers.iter().enumerate().map(|(index, register)| match register.ty {
        Type::B32 if float_lead[groups.root(index)] > 0 => types::F32,
        Type::B64 if float_lead[groups.root(index)] > 0 => types::F64,
        ty => machine_type(ty),
    });
    types.chain([types::I8]).collect()
}

/// Disjoint sets: each entry is another member of its set, or itself at the root.
struct Groups(Vec<usize>);

impl Groups {
    fn root(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b)] = a.min(b);
    }
}
