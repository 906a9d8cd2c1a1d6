//! Where each register gets its value. Compilers give most registers exactly one definition.

use hotpixel_ptx::{Function, Instruction, Operand, Parameter, RegId, Statement};

#[derive(Clone, Copy)]
enum Defined<'a> {
    Never,
    OnEntry,
    Once(&'a Instruction),
    Often,
}

pub struct Definitions<'a>(Vec<Defined<'a>>);

/// Chains of copies are short; the limit is for a register that is a copy of itself.
const MAX_COPIES: usize = 64;

impl<'a> Definitions<'a> {
    pub fn new(function: &Function, body: &'a [Statement]) -> Self {
        let mut all = vec![Defined::Never; function.registers.len()];
        for parameter in &function.parameters {
            if let Parameter::Register(register) = parameter {
                all[register.index()] = Defined::OnEntry;
            }
        }
        for instruction in body.iter().filter_map(Statement::instruction) {
            instruction.for_each_written(|register| {
                let first = matches!(all[register.index()], Defined::Never) && instruction.guard.is_none();
                all[register.index()] = if first { Defined::Once(instruction) } else { Defined::Often };
            });
        }
        Self(all)
    }

    pub fn only(&self, register: RegId) -> Option<&'a Instruction> {
        if let Some(Defined::Once(instruction)) = self.0.get(register.index()) {
            Some(instruction)
        } else {
            None
        }
    }

    /// Whether the register has several definitions, so that its value can change under a reader.
    pub fn varies(&self, register: RegId) -> bool {
        matches!(self.0.get(register.index()), Some(Defined::Often))
    }

    /// Follows `mov`s back to the operand that they copy.
    pub fn original<'b>(&self, mut operand: &'b Operand) -> &'b Operand
    where
        'a: 'b,
    {
        for _ in 0..MAX_COPIES {
            let copy = operand.register().and_then(|register| self.only(register));
            match copy.filter(|copy| copy.opcode() == "mov").map(|copy| copy.operands.as_slice()) {
                Some([Operand::Register(_), source]) if !matches!(source, Operand::Vector(_)) => {
                    operand = source
                }
                _ => break,
            }
        }
        operand
    }

    /// The instruction that computes the operand's value, seen through copies.
    pub fn source(&self, operand: &Operand) -> Option<&'a Instruction> {
        self.only(self.original(operand).register()?)
    }

    /// The literal that the operand always holds.
    pub fn constant<'b>(&self, operand: &'b Operand) -> Option<&'b Operand>
    where
        'a: 'b,
    {
        Some(self.original(operand))
            .filter(|o| matches!(o, Operand::Int(_) | Operand::F32(_) | Operand::F64(_)))
    }

    pub fn integer(&self, operand: &Operand) -> Option<i64> {
        if let Operand::Int(value) = self.constant(operand)? { Some(*value) } else { None }
    }
}
