//! `cvt` (PTX ISA section 9.7.9).

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use hotpixel_ptx::Type;

use super::Emitter;
use crate::cpu::compile::operation::{Lowered, Operation, Unsupported};
use crate::cpu::compile::register_types::machine_type;
use crate::cpu::rounding::{self, Format, Rounding};

impl Emitter<'_> {
    pub(super) fn convert(&mut self, operation: &Operation) -> Lowered {
        let (to, from) = (operation.ty()?, operation.source_type()?);
        let value = match (to, from) {
            (Type::B128 | Type::Pred, _) | (_, Type::B128 | Type::Pred | Type::F16x2 | Type::Bf16x2) => {
                return Err(Unsupported);
            }
            (Type::F16x2 | Type::Bf16x2, _) => {
                let [high, low] = self.sources(operation, from)?;
                let lanes = [low, high].map(|value| self.convert_value(operation, value, to, from));
                self.concatenate(&lanes, types::I32)
            }
            _ => {
                let value = self.source(operation, 1, from)?;
                self.convert_value(operation, value, to, from)
            }
        };
        self.result(operation, value)
    }

    fn convert_value(&mut self, operation: &Operation, mut value: Value, to: Type, from: Type) -> Value {
        if from.is_float() {
            if let Some(format) = Format::of_half(from) {
                value = self.widen_half(value, 0, format);
            }
            value = self.flush(operation, value, from);
            value = match operation.integer_rounding() {
                Some(Rounding::Nearest) => self.ins().nearest(value),
                Some(Rounding::Down) => self.ins().floor(value),
                Some(Rounding::Up) => self.ins().ceil(value),
                Some(Rounding::Zero) if to.is_float() => self.ins().trunc(value),
                _ => value,
            };
            if to.is_float() {
                self.float_to_float(operation, value, to)
            } else {
                self.float_to_integer(value, to, from)
            }
        } else if to.is_float() {
            let value = self.integer_to_float(value, to, from, operation.rounding());
            self.float_to_float(operation, value, to)
        } else if operation.has("sat") {
            let wide = self.cast(value, types::I64, from.is_signed());
            self.saturate(wide, from.is_signed(), to)
        } else {
            self.cast(value, machine_type(to), from.is_signed())
        }
    }

    fn float_to_float(&mut self, operation: &Operation, value: Value, to: Type) -> Value {
        let mut value = self.clamp(operation, value);
        let format = Format::of(to);
        if self.type_of(value) == machine_type(to) {
            return value;
        } else if self.type_of(value) == types::F32 {
            value = self.ins().fpromote(types::F64, value);
        }
        if operation.has("satfinite") {
            let [lowest, highest] =
                [-format.largest(), format.largest()].map(|limit| self.float(types::F64, limit));
            value = self.greater_or_second(lowest, value);
            value = self.less_or_second(highest, value);
        }
        let value = self.narrow(value, format, operation.rounding());
        self.flush(operation, value, to)
    }

    /// Saturates. A NaN gives zero, or the top bit alone if either type has 64 bits.
    fn float_to_integer(&mut self, value: Value, to: Type, from: Type) -> Value {
        let machine = machine_type(to);
        let converted = match to {
            Type::S32 | Type::S64 => self.ins().fcvt_to_sint_sat(machine, value),
            Type::U32 | Type::U64 => self.ins().fcvt_to_uint_sat(machine, value),
            _ => {
                let wide = self.ins().fcvt_to_sint_sat(types::I64, value);
                self.saturate(wide, true, to)
            }
        };
        if from != Type::F64 && machine != types::I64 {
            return converted;
        }
        let (is_nan, top_bit) = (
            self.ins().fcmp(FloatCC::Unordered, value, value),
            self.constant(machine, 1 << (machine.bits() - 1)),
        );
        self.ins().select(is_nan, top_bit, converted)
    }

    /// A float that needs no more than the rounding of [`Self::float_to_float`] to be the result.
    fn integer_to_float(&mut self, value: Value, to: Type, from: Type, rounding: Rounding) -> Value {
        let wide = self.cast(value, types::I64, from.is_signed());
        let is_native = rounding == Rounding::Nearest && machine_type(to).is_float();
        let machine = if is_native { machine_type(to) } else { types::F64 };
        if from == Type::S32 {
            self.ins().fcvt_from_sint(machine, value)
        } else if from.size_bytes() < 8 || (is_native && from.is_signed()) {
            self.ins().fcvt_from_sint(machine, wide)
        } else if is_native {
            self.ins().fcvt_from_uint(machine, wide)
        } else {
            let [signed, format, rounding] =
                [i64::from(from.is_signed()), Format::of(to) as i64, rounding as i64]
                    .map(|code| self.int(types::I32, code));
            self.call_helper(
                rounding::round_integer as *const u8,
                &[wide, signed, format, rounding],
                types::F64,
            )
        }
    }

    /// One half of a register, as a double.
    pub(super) fn widen_half(&mut self, bits: Value, lane: usize, format: Format) -> Value {
        let (bits, format) = (self.part(bits, lane, types::I16, false), self.int(types::I32, format as i64));
        self.call_helper(rounding::widen_half as *const u8, &[bits, format], types::F64)
    }

    /// A double as a value of the format.
    pub(super) fn narrow(&mut self, value: Value, format: Format, rounding: Rounding) -> Value {
        match (format, rounding) {
            (Format::Double, _) => value,
            (Format::Single, Rounding::Nearest) => self.ins().fdemote(types::F32, value),
            _ => {
                let codes = [format as i64, rounding as i64].map(|code| self.int(types::I32, code));
                let bits =
                    self.call_helper(rounding::narrow as *const u8, &[value, codes[0], codes[1]], types::I32);
                self.cast(bits, if format == Format::Single { types::F32 } else { types::I16 }, false)
            }
        }
    }
}
