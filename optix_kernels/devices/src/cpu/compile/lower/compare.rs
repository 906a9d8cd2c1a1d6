//! Comparison and selection (PTX ISA section 9.7.6), and `testp`.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, InstructionData, MemFlagsData, Value, types};
use hotpixel_ptx::{Operand, Type};

use super::Emitter;
use crate::cpu::compile::operation::{Lowered, Operation, Unsupported};
use crate::cpu::compile::register_types::machine_type;
use crate::cpu::rounding::Format;

const FLOAT_CONDITIONS: [(&str, FloatCC); 14] = [
    ("eq", FloatCC::Equal),
    ("ne", FloatCC::OrderedNotEqual),
    ("lt", FloatCC::LessThan),
    ("le", FloatCC::LessThanOrEqual),
    ("gt", FloatCC::GreaterThan),
    ("ge", FloatCC::GreaterThanOrEqual),
    ("equ", FloatCC::UnorderedOrEqual),
    ("neu", FloatCC::NotEqual),
    ("ltu", FloatCC::UnorderedOrLessThan),
    ("leu", FloatCC::UnorderedOrLessThanOrEqual),
    ("gtu", FloatCC::UnorderedOrGreaterThan),
    ("geu", FloatCC::UnorderedOrGreaterThanOrEqual),
    ("num", FloatCC::Ordered),
    ("nan", FloatCC::Unordered),
];

const INTEGER_CONDITIONS: [(&str, IntCC); 10] = [
    ("eq", IntCC::Equal),
    ("ne", IntCC::NotEqual),
    ("lt", IntCC::SignedLessThan),
    ("le", IntCC::SignedLessThanOrEqual),
    ("gt", IntCC::SignedGreaterThan),
    ("ge", IntCC::SignedGreaterThanOrEqual),
    ("lo", IntCC::UnsignedLessThan),
    ("ls", IntCC::UnsignedLessThanOrEqual),
    ("hi", IntCC::UnsignedGreaterThan),
    ("hs", IntCC::UnsignedGreaterThanOrEqual),
];

impl Emitter<'_> {
    pub(super) fn comparison(&mut self, operation: &Operation) -> Lowered {
        let value = match operation.opcode {
            "setp" => return self.set_predicates(operation),
            "set" => self.set(operation)?,
            "testp" => self.classify(operation)?,
            _ => self.select(operation)?,
        };
        self.result(operation, value)
    }

    pub(super) fn choose(&mut self, condition: Value, if_set: Value, if_clear: Value) -> Value {
        match (self.known_bits(condition), self.definition(condition)) {
            (Some(0), _) => if_clear,
            (Some(_), _) => if_set,
            (_, Some(InstructionData::FloatCompare { args, cond, .. }))
                if self.type_of(args[0]) == self.type_of(if_set) =>
            {
                self.choose_float(cond, args, if_set, if_clear)
            }
            _ => self.ins().select(condition, if_set, if_clear),
        }
    }

    /// Cranelift selects a scalar float with a branch, which is often mispredicted. A minimum, a maximum or a
    /// blend of vectors has none.
    fn choose_float(
        &mut self,
        condition: FloatCC,
        [a, b]: [Value; 2],
        if_set: Value,
        if_clear: Value,
    ) -> Value {
        use FloatCC::*;
        let same = |a: Value, b: Value| {
            a == b || self.known_bits(a).is_some_and(|bits| self.known_bits(b) == Some(bits))
        };
        let (in_order, swapped) =
            (same(a, if_set) && same(b, if_clear), same(b, if_set) && same(a, if_clear));
        match (condition, in_order, swapped) {
            (LessThan, true, _) | (GreaterThan, _, true) => self.less_or_second(if_set, if_clear),
            (GreaterThan, true, _) | (LessThan, _, true) => self.greater_or_second(if_set, if_clear),
            // Not every processor has the others for vectors.
            (LessThan | LessThanOrEqual | GreaterThan | GreaterThanOrEqual | Equal, ..) => {
                let vector = if self.type_of(a) == types::F32 { types::F32X4 } else { types::F64X2 };
                let [a, b, if_set, if_clear] =
                    [a, b, if_set, if_clear].map(|value| self.ins().splat(vector, value));
                let mask = self.ins().fcmp(condition, a, b);
                let mask = self.ins().bitcast(vector, MemFlagsData::new(), mask);
                let chosen = self.ins().bitselect(mask, if_set, if_clear);
                self.ins().extractlane(chosen, 0)
            }
            (Ordered | Unordered | OrderedNotEqual | UnorderedOrEqual, ..) => {
                let holds = self.ins().fcmp(condition, a, b);
                self.ins().select(holds, if_set, if_clear)
            }
            _ => self.choose_float(condition.complement(), [a, b], if_clear, if_set),
        }
    }

    fn select(&mut self, operation: &Operation) -> Lowered<Value> {
        let ty = operation.ty()?;
        let machine = self.preferred_type(operation.operand(0)?, ty);
        let [a, b] = [self.read_bits(operation.operand(1)?, ty)?, self.read_bits(operation.operand(2)?, ty)?]
            .map(|value| self.cast(value, machine, false));
        let condition = match (operation.opcode, operation.source_type()?) {
            ("selp", _) => self.source(operation, 3, Type::Pred)?,
            (_, Type::F32) => {
                let (c, zero) = (self.source(operation, 3, Type::F32)?, self.float(types::F32, 0.0));
                let c = self.flush(operation, c, Type::F32);
                self.ins().fcmp(FloatCC::GreaterThanOrEqual, c, zero)
            }
            _ => {
                let c = self.source(operation, 3, Type::S32)?;
                self.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, c, 0)
            }
        };
        Ok(self.choose(condition, a, b))
    }

    fn compare(&mut self, operation: &Operation, lane: usize) -> Lowered<Value> {
        let ty = operation.source_type()?;
        let [a, b] = self.sources(operation, ty)?;
        if !ty.is_float() {
            let condition = operation.choose(&INTEGER_CONDITIONS).ok_or(Unsupported)?;
            if let (Some(a), Some(b), IntCC::Equal | IntCC::NotEqual) =
                (self.known_bits(a), self.known_bits(b), condition)
            {
                return Ok(self.int(types::I8, i64::from((a == b) == (condition == IntCC::Equal))));
            }
            return Ok(self.ins().icmp(if ty.is_signed() { condition } else { condition.unsigned() }, a, b));
        }
        let [a, b] = [a, b].map(|value| {
            let value = Format::of_half(ty).map_or(value, |format| self.widen_half(value, lane, format));
            self.flush(operation, value, ty)
        });
        Ok(self.ins().fcmp(operation.choose(&FLOAT_CONDITIONS).ok_or(Unsupported)?, a, b))
    }

    /// Applies the optional `.and`, `.or` or `.xor` with the last operand.
    fn combine(&mut self, operation: &Operation, value: Value) -> Lowered<Value> {
        let Some(name) = ["and", "or", "xor"].into_iter().find(|name| operation.has(name)) else {
            return Ok(value);
        };
        let other = self.source(operation, 3, Type::Pred)?;
        Ok(self.logic(name, value, other))
    }

    fn set_predicates(&mut self, operation: &Operation) -> Lowered {
        let first = self.compare(operation, 0)?;
        let second = match operation.operand(0)? {
            Operand::Pair(_) if is_packed(operation.ty()?) => self.compare(operation, 1)?,
            Operand::Pair(_) => self.ins().icmp_imm_u(IntCC::Equal, first, 0),
            _ => first,
        };
        let (first, second) = (self.combine(operation, first)?, self.combine(operation, second)?);
        self.result_pair(operation, first, second)
    }

    /// Truth is 1.0 in a float type, and all ones in an integer type.
    fn set(&mut self, operation: &Operation) -> Lowered<Value> {
        let ty = operation.ty()?;
        let lanes = if is_packed(operation.source_type()?) { 2 } else { 1 };
        let whole = machine_type(ty).as_int();
        let part = if lanes == 2 { types::I16 } else { whole };
        let truth = match ty {
            Type::F32 => u64::from(1f32.to_bits()),
            Type::F16 | Type::F16x2 => u64::from(half::f16::ONE.to_bits()),
            Type::Bf16 | Type::Bf16x2 => u64::from(half::bf16::ONE.to_bits()),
            _ => u64::MAX,
        };
        let mut parts = Vec::new();
        for lane in 0..lanes {
            let holds = self.compare(operation, lane)?;
            let holds = self.combine(operation, holds)?;
            let (truth, zero) = (self.constant(part, truth), self.int(part, 0));
            parts.push(self.ins().select(holds, truth, zero));
        }
        Ok(self.concatenate(&parts, whole))
    }

    fn classify(&mut self, operation: &Operation) -> Lowered<Value> {
        let ty = operation.ty()?;
        let (infinity, smallest_normal) = match ty {
            Type::F32 => (u64::from(f32::INFINITY.to_bits()), u64::from(f32::MIN_POSITIVE.to_bits())),
            Type::F64 => (f64::INFINITY.to_bits(), f64::MIN_POSITIVE.to_bits()),
            _ => return Err(Unsupported),
        };
        let (value, machine) = (self.source(operation, 1, ty)?, machine_type(ty).as_int());
        let bits = self.cast(value, machine, false);
        let doubled = self.ins().iadd(bits, bits);
        let mut test = |condition, limit: u64| {
            let limit = self.constant(machine, limit << 1);
            self.ins().icmp(condition, doubled, limit)
        };
        let against_infinity = [
            ("finite", IntCC::UnsignedLessThan),
            ("infinite", IntCC::Equal),
            ("number", IntCC::UnsignedLessThanOrEqual),
            ("notanumber", IntCC::UnsignedGreaterThan),
        ];
        if let Some(condition) = operation.choose(&against_infinity) {
            return Ok(test(condition, infinity));
        }
        let (is_small, is_nonzero) =
            (test(IntCC::UnsignedLessThan, smallest_normal), test(IntCC::NotEqual, 0));
        let is_finite = test(IntCC::UnsignedLessThan, infinity);
        let is_subnormal = self.ins().band(is_small, is_nonzero);
        // To PTX, zero is a normal number.
        Ok(if operation.has("subnormal") { is_subnormal } else { self.ins().bxor(is_finite, is_subnormal) })
    }
}

fn is_packed(ty: Type) -> bool {
    matches!(ty, Type::F16x2 | Type::Bf16x2)
}
