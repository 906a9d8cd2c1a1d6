//! Making instructions and registers, for passes.

use compact_str::format_compact;

use crate::{Function, Guard, Instruction, Mnemonic, Name, Operand, RegId, Register, Statement, Type};

/// An instruction that no source line made: `op!("add.u32", sum, a, 1)`.
///
/// Operands are registers, integers, names of symbols, or [`Operand`]s such as those from [`at`].
#[macro_export]
macro_rules! op {
    ($mnemonic:expr $(, $operand:expr)* $(,)?) => {
        $crate::Instruction::new($mnemonic, vec![$($crate::Operand::from($operand)),*])
    };
}

/// `[base+offset]`
pub fn at(base: impl Into<Operand>, offset_bytes: i64) -> Operand {
    Operand::Address(Box::new(base.into()), offset_bytes)
}

impl Instruction {
    pub fn new(mnemonic: impl AsRef<str>, operands: Vec<Operand>) -> Self {
        Self { guard: None, mnemonic: Mnemonic::new(mnemonic.as_ref()), operands, location: None, line: 0 }
    }

    /// `call (results), callee, (arguments)`
    pub fn new_call(results: Vec<Operand>, callee: &str, arguments: Vec<Operand>) -> Self {
        let results = (!results.is_empty()).then_some(Operand::List(results));
        Self::new("call", results.into_iter().chain([callee.into(), Operand::List(arguments)]).collect())
    }

    /// `@predicate`
    pub fn when(self, predicate: RegId) -> Self {
        Self { guard: Some(Guard { predicate, negated: false }), ..self }
    }

    /// `@!predicate`
    pub fn unless(self, predicate: RegId) -> Self {
        Self { guard: Some(Guard { predicate, negated: true }), ..self }
    }

    /// Takes over the place of `original` in the source and in the PTX.
    pub fn replacing(self, original: &Instruction) -> Self {
        Self { location: original.location, line: original.line, ..self }
    }
}

impl Function {
    pub fn new_register(&mut self, ty: Type) -> RegId {
        let id = self.registers.len() as u32;
        self.registers.push(Register { name: format_compact!("%hp{id}"), ty });
        RegId(id)
    }
}

impl RegId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl std::ops::Index<RegId> for Function {
    type Output = Register;

    fn index(&self, id: RegId) -> &Register {
        &self.registers[id.index()]
    }
}

impl From<Instruction> for Statement {
    fn from(instruction: Instruction) -> Self {
        Self::Instruction(instruction)
    }
}

impl From<RegId> for Operand {
    fn from(register: RegId) -> Self {
        Self::Register(register)
    }
}

impl From<&Operand> for Operand {
    fn from(operand: &Operand) -> Self {
        operand.clone()
    }
}

impl From<&str> for Operand {
    fn from(name: &str) -> Self {
        Self::Symbol(name.into(), 0)
    }
}

impl From<&Name> for Operand {
    fn from(name: &Name) -> Self {
        Self::Symbol(name.clone(), 0)
    }
}

impl From<f32> for Operand {
    fn from(value: f32) -> Self {
        Self::F32(value.to_bits())
    }
}

macro_rules! operand_from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Operand {
            fn from(value: $integer) -> Self {
                Self::Int(value as i64)
            }
        }
    )*};
}
operand_from_integers!(i32, u32, i64, u64, usize);
