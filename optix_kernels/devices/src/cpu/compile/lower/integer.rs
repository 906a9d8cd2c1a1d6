//! Integer arithmetic (PTX ISA sections 9.7.1 and 9.7.2).

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, Value, types};
use hotpixel_ptx::Type;

use super::Emitter;
use crate::cpu::compile::operation::{Lowered, Operation, Unsupported};
use crate::cpu::compile::ssa::carry_flag;

impl Emitter<'_> {
    pub(super) fn integer_arithmetic(&mut self, operation: &Operation) -> Lowered {
        let ty = operation.ty()?;
        let can_widen = matches!(ty.size_bytes(), 2 | 4) && matches!(operation.opcode, "mul" | "mad");
        if operation.has("relu")
            || matches!(ty, Type::B128 | Type::Pred)
            || (operation.has("wide") && !can_widen)
        {
            return Err(Unsupported);
        }
        let signed = ty.is_signed();
        let a = self.source(operation, 1, ty)?;
        let value = match operation.opcode {
            "neg" => self.ins().ineg(a),
            "abs" => self.ins().iabs(a),
            "dp4a" | "dp2a" => self.dot_product(operation)?,
            opcode => {
                let b = self.source(operation, 2, ty)?;
                match opcode {
                    "add" | "addc" | "sub" | "subc" => self.sum(operation, a, b),
                    "mul" | "mul24" => self.product(operation, a, b, signed),
                    "mad" | "madc" | "mad24" => {
                        let product = self.product(operation, a, b, signed);
                        let c =
                            self.source(operation, 3, if operation.has("wide") { widened(ty) } else { ty })?;
                        self.sum(operation, product, c)
                    }
                    "div" | "rem" => self.divide(a, b, signed, opcode == "rem"),
                    "min" => self.extremes(a, b, signed).0,
                    "max" => self.extremes(a, b, signed).1,
                    "sad" => {
                        let ((low, high), c) = (self.extremes(a, b, signed), self.source(operation, 3, ty)?);
                        let distance = self.ins().isub(high, low);
                        self.ins().iadd(distance, c)
                    }
                    _ => return Err(Unsupported),
                }
            }
        };
        self.result(operation, value)
    }

    fn extremes(&mut self, a: Value, b: Value, signed: bool) -> (Value, Value) {
        if signed {
            (self.ins().smin(a, b), self.ins().smax(a, b))
        } else {
            (self.ins().umin(a, b), self.ins().umax(a, b))
        }
    }

    /// Adds or subtracts, with saturation or the carry flag as the instruction says.
    fn sum(&mut self, operation: &Operation, a: Value, b: Value) -> Value {
        let subtracts = operation.opcode.starts_with("sub");
        let takes_carry = matches!(operation.opcode, "addc" | "subc" | "madc");
        if operation.has("sat") {
            let [a, b] = [a, b].map(|value| self.cast(value, types::I64, true));
            let exact = if subtracts { self.ins().isub(a, b) } else { self.ins().iadd(a, b) };
            return self.saturate(exact, true, Type::S32);
        } else if !takes_carry && !operation.has("cc") {
            return if subtracts { self.ins().isub(a, b) } else { self.ins().iadd(a, b) };
        }
        let flag = carry_flag(self.reached.function);
        let carry_in = if takes_carry {
            self.register(flag, self.type_of(a), false)
        } else {
            self.int(self.type_of(a), 0)
        };
        let mut step =
            |a, b| if subtracts { self.ins().usub_overflow(a, b) } else { self.ins().uadd_overflow(a, b) };
        let (partial, first_carry) = step(a, b);
        let (total, second_carry) = step(partial, carry_in);
        if operation.has("cc") {
            let carry_out = self.ins().bor(first_carry, second_carry);
            self.define(flag, carry_out);
        }
        total
    }

    fn product(&mut self, operation: &Operation, a: Value, b: Value, signed: bool) -> Value {
        let ty = self.type_of(a);
        if operation.opcode.ends_with("24") {
            let [a, b] = [a, b].map(|value| {
                let top = self.ins().ishl_imm_u(value, 8);
                self.cast(top, types::I64, signed)
            });
            let product_times_65536 = self.ins().imul(a, b);
            let wanted =
                self.ins().ushr_imm_u(product_times_65536, if operation.has("hi") { 32 } else { 16 });
            self.cast(wanted, ty, false)
        } else if operation.has("wide") {
            let [a, b] = [a, b].map(|value| self.cast(value, ty.double_width().unwrap_or(ty), signed));
            self.multiply(a, b)
        } else if !operation.has("hi") {
            self.multiply(a, b)
        } else if signed {
            self.ins().smulhi(a, b)
        } else {
            self.ins().umulhi(a, b)
        }
    }

    fn multiply(&mut self, a: Value, b: Value) -> Value {
        match self.known_bits(b).filter(|factor| factor.is_power_of_two()) {
            Some(factor) => self.ins().ishl_imm_u(a, i64::from(factor.ilog2())),
            None => self.ins().imul(a, b),
        }
    }

    /// The processor traps on `x / 0` and `MIN / -1`, and a GPU does not: they give all ones and `MIN`.
    fn divide(&mut self, a: Value, b: Value, signed: bool, remainder: bool) -> Value {
        let ty = self.type_of(a);
        let divide_by = |emitter: &mut Self, b| match (signed, remainder) {
            (false, false) => emitter.ins().udiv(a, b),
            (false, true) => emitter.ins().urem(a, b),
            (true, false) => emitter.ins().sdiv(a, b),
            (true, true) => emitter.ins().srem(a, b),
        };
        if self.known_bits(b).is_some_and(|bits| (1..1 << (ty.bits() - 1)).contains(&bits)) {
            return divide_by(self, b);
        }
        let (one, all_ones) = (self.int(ty, 1), self.int(ty, -1));
        let mut divisor = self.ins().select(b, b, one);
        if signed {
            let is_minimum = self.ins().icmp_imm_s(IntCC::Equal, a, i64::MIN >> (64 - ty.bits()));
            let is_minus_one = self.ins().icmp(IntCC::Equal, b, all_ones);
            let overflows = self.ins().band(is_minimum, is_minus_one);
            divisor = self.ins().select(overflows, one, divisor);
        }
        let quotient = divide_by(self, divisor);
        self.ins().select(b, quotient, all_ones)
    }

    fn dot_product(&mut self, operation: &Operation) -> Lowered<Value> {
        let [a, b, mut total] = self.sources(operation, Type::B32)?;
        let (terms, a_type) = if operation.opcode == "dp4a" { (4, types::I8) } else { (2, types::I16) };
        let first_byte = if operation.has("hi") { 2 } else { 0 };
        for index in 0..terms {
            let a = self.part(a, index, a_type, operation.ty()?.is_signed());
            let b = self.part(b, first_byte + index, types::I8, operation.source_type()?.is_signed());
            let product = self.ins().imul(a, b);
            total = self.ins().iadd(total, product);
        }
        Ok(total)
    }

    /// Clamps a 64-bit integer to the range of a type, and gives it that type.
    pub(super) fn saturate(&mut self, mut value: Value, signed: bool, to: Type) -> Value {
        let bits = to.size_bytes() * 8;
        let highest = self.constant(types::I64, u64::MAX >> (64 - bits + u32::from(to.is_signed())));
        if signed {
            let lowest = self.int(types::I64, if to.is_signed() { i64::MIN >> (64 - bits) } else { 0 });
            value = self.ins().smax(value, lowest);
        }
        value = if signed && to.is_signed() {
            self.ins().smin(value, highest)
        } else {
            self.ins().umin(value, highest)
        };
        self.cast(value, ir::Type::int(bits as u16).unwrap_or(types::I64), false)
    }
}

fn widened(ty: Type) -> Type {
    if ty.size_bytes() == 2 { Type::B32 } else { Type::B64 }
}
