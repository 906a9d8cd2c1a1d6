//! Logic, shifts and bit fields (PTX ISA sections 9.7.1 and 9.7.8).

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, InstructionData, Opcode, Value, types};
use hotpixel_ptx::Type;

use super::Emitter;
use crate::cpu::compile::operation::{Lowered, Operation, Unsupported};

#[derive(Clone, Copy, PartialEq)]
enum Shift {
    Left,
    Right,
    RightSigned,
}

/// For each mode of `prmt`, the four selectors that the low two bits of `c` choose from.
const PERMUTE_MODES: [(&str, u64); 6] = [
    ("f4e", 0x6543_5432_4321_3210),
    ("b4e", 0x0123_7012_6701_5670),
    ("rc8", 0x3333_2222_1111_0000),
    ("ecl", 0x3333_3222_3211_3210),
    ("ecr", 0x3210_2210_1110_0000),
    ("rc16", 0x3232_1010_3232_1010),
];

impl Emitter<'_> {
    pub(super) fn bitwise(&mut self, operation: &Operation) -> Lowered {
        let ty = operation.ty()?;
        if ty.is_float() || ty == Type::B128 {
            return Err(Unsupported);
        }
        let a = self.source(operation, 1, ty)?;
        let value = match operation.opcode {
            "not" if ty != Type::Pred => self.ins().bnot(a),
            "not" | "cnot" => self.ins().icmp_imm_u(IntCC::Equal, a, 0),
            "and" | "or" | "xor" => {
                let b = self.source(operation, 2, ty)?;
                self.logic(operation.opcode, a, b)
            }
            "shl" | "shr" => {
                let amount = self.source(operation, 2, Type::U32)?;
                self.shift(if operation.opcode == "shl" { Shift::Left } else { right(ty) }, a, amount)
            }
            "brev" => self.ins().bitrev(a),
            "clz" => self.ins().clz(a),
            "popc" => self.ins().popcnt(a),
            "bfind" => self.find_top_bit(operation, a, ty),
            "lop3" => self.look_up_logic(operation)?,
            "shf" => self.funnel_shift(operation)?,
            "prmt" => self.permute(operation)?,
            _ => self.bit_field(operation, a, ty)?,
        };
        self.result(operation, value)
    }

    pub(super) fn logic(&mut self, name: &str, a: Value, b: Value) -> Value {
        let (a, b) = if self.known_bits(a).is_some() { (b, a) } else { (a, b) };
        match name {
            _ if self.known_bits(b) == Some(0) => {
                if name == "and" {
                    b
                } else {
                    a
                }
            }
            "and" => self.ins().band(a, b),
            "or" => self.ins().bor(a, b),
            _ => self.ins().bxor(a, b),
        }
    }

    /// PTX clamps the amount to the width, where Cranelift wraps it.
    fn shift(&mut self, kind: Shift, value: Value, amount: Value) -> Value {
        let ty = self.type_of(value);
        let shifted = match kind {
            Shift::Left => self.ins().ishl(value, amount),
            Shift::Right => self.ins().ushr(value, amount),
            Shift::RightSigned => self.ins().sshr(value, amount),
        };
        if self.upper_bound(amount, 2) < u64::from(ty.bits()) {
            return shifted;
        }
        let emptied = if kind == Shift::RightSigned {
            self.ins().sshr_imm_u(value, i64::from(ty.bits() - 1))
        } else {
            self.int(ty, 0)
        };
        let is_in_range = self.ins().icmp_imm_u(IntCC::UnsignedLessThan, amount, i64::from(ty.bits()));
        self.ins().select(is_in_range, shifted, emptied)
    }

    /// Of a 32-bit integer, going by the last few operations that made it.
    fn upper_bound(&self, value: Value, depth: u32) -> u64 {
        let any = u64::from(u32::MAX);
        let Some(InstructionData::Binary { opcode, args: [a, b] }) =
            self.definition(value).filter(|_| depth > 0)
        else {
            return self.known_bits(value).unwrap_or(any);
        };
        match opcode {
            Opcode::Band => self.upper_bound(a, depth - 1).min(self.upper_bound(b, depth - 1)),
            Opcode::Iadd => any.min(self.upper_bound(a, depth - 1) + self.upper_bound(b, depth - 1)),
            Opcode::Ushr => any >> self.known_bits(b).map_or(0, |amount| amount % 32),
            _ => any,
        }
    }

    fn low_mask(&mut self, ty: ir::Type, length: Value) -> Value {
        let all_ones = self.int(ty, -1);
        let above = self.shift(Shift::Left, all_ones, length);
        self.ins().bnot(above)
    }

    /// A position or a length, of which only some bits count.
    fn field_operand(&mut self, operation: &Operation, index: usize) -> Lowered<Value> {
        let value = self.source(operation, index, Type::U32)?;
        Ok(match operation.choose(&[("wrap", Some(31)), ("clamp", None)]).unwrap_or(Some(255)) {
            Some(mask) => self.ins().band_imm_u(value, mask),
            None => value,
        })
    }

    fn bit_field(&mut self, operation: &Operation, a: Value, ty: Type) -> Lowered<Value> {
        Ok(match operation.opcode {
            "bfe" => {
                let (position, length) =
                    (self.field_operand(operation, 2)?, self.field_operand(operation, 3)?);
                let shifted = self.shift(right(ty), a, position);
                self.extend_field(shifted, length, ty)
            }
            "szext" => {
                let length = self.field_operand(operation, 2)?;
                self.extend_field(a, length, ty)
            }
            "bmsk" => {
                let (position, length) =
                    (self.field_operand(operation, 1)?, self.field_operand(operation, 2)?);
                let mask = self.low_mask(types::I32, length);
                self.shift(Shift::Left, mask, position)
            }
            _ => {
                let (position, length) =
                    (self.field_operand(operation, 3)?, self.field_operand(operation, 4)?);
                let (b, mask) = (self.source(operation, 2, ty)?, self.low_mask(self.type_of(a), length));
                let [field, mask] = [a, mask].map(|value| self.shift(Shift::Left, value, position));
                self.ins().bitselect(mask, field, b)
            }
        })
    }

    fn extend_field(&mut self, value: Value, length: Value, ty: Type) -> Value {
        let mask = self.low_mask(self.type_of(value), length);
        let field = self.ins().band(value, mask);
        if !ty.is_signed() {
            return field;
        }
        let below_sign = self.ins().ushr_imm_u(mask, 1);
        let sign = self.ins().bxor(mask, below_sign);
        let flipped = self.ins().bxor(field, sign);
        self.ins().isub(flipped, sign)
    }

    fn find_top_bit(&mut self, operation: &Operation, mut a: Value, ty: Type) -> Value {
        let machine = self.type_of(a);
        if ty.is_signed() {
            let sign = self.ins().sshr_imm_u(a, i64::from(machine.bits() - 1));
            a = self.ins().bxor(a, sign);
        }
        let (mut position, none) = (self.ins().clz(a), self.int(machine, -1));
        if !operation.has("shiftamt") {
            position = self.ins().bxor_imm_u(position, i64::from(machine.bits() - 1));
        }
        self.ins().select(a, position, none)
    }

    /// Bit `n` of the table is the result where the bits of `a`, `b` and `c` spell `n`.
    fn look_up_logic(&mut self, operation: &Operation) -> Lowered<Value> {
        let [a, b, c, table] = self.sources(operation, Type::B32)?;
        let table = self.known_bits(table).ok_or(Unsupported)?;
        let mut result = self.int(types::I32, 0);
        for row in (0..8).filter(|row| table >> row & 1 == 1) {
            let [a, b, c] = [(a, 4), (b, 2), (c, 1)]
                .map(|(value, bit)| if row & bit == 0 { self.ins().bnot(value) } else { value });
            let both = self.ins().band(a, b);
            let all = self.ins().band(both, c);
            result = self.ins().bor(result, all);
        }
        Ok(result)
    }

    fn funnel_shift(&mut self, operation: &Operation) -> Lowered<Value> {
        let [low, high] = self.sources(operation, Type::B32)?;
        let (amount, limit) = (self.field_operand(operation, 3)?, self.int(types::I32, 32));
        let is_left = operation.has("l");
        if low == high && operation.has("wrap") {
            return Ok(if is_left { self.ins().rotl(low, amount) } else { self.ins().rotr(low, amount) });
        }
        let (both, amount) = (self.concatenate(&[low, high], types::I64), self.ins().umin(amount, limit));
        let shifted = if is_left { self.ins().ishl(both, amount) } else { self.ins().ushr(both, amount) };
        Ok(self.part(shifted, usize::from(is_left), types::I32, false))
    }

    fn permute(&mut self, operation: &Operation) -> Lowered<Value> {
        let [low, high, mut selectors] = self.sources(operation, Type::B32)?;
        if let Some(table) = operation.choose(&PERMUTE_MODES) {
            let (table, offset) = (self.constant(types::I64, table), self.ins().ishl_imm_u(selectors, 4));
            selectors = self.ins().ushr(table, offset);
        }
        let both = self.concatenate(&[low, high], types::I64);
        let bytes = [0, 4, 8, 12].map(|position| {
            let selector = self.ins().ushr_imm_u(selectors, position);
            // The shift wraps at 64, which drops the selector's top bit.
            let offset = self.ins().ishl_imm_u(selector, 3);
            let shifted = self.ins().ushr(both, offset);
            let byte = self.cast(shifted, types::I8, false);
            let (wants_sign, sign) = (self.ins().band_imm_u(selector, 8), self.ins().sshr_imm_u(byte, 7));
            self.ins().select(wants_sign, sign, byte)
        });
        Ok(self.concatenate(&bytes, types::I32))
    }
}

fn right(ty: Type) -> Shift {
    if ty.is_signed() { Shift::RightSigned } else { Shift::Right }
}
