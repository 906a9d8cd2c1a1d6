//! Float arithmetic (PTX ISA sections 9.7.3 and 9.7.4).
//!
//! Halves are computed as doubles and rounded once. Unlike a GPU, the processor keeps a NaN's payload
//! through arithmetic, and `min` and `max` do not order the two zeros.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use hotpixel_ptx::Type;

use super::Emitter;
use crate::cpu::compile::operation::{Lowered, Operation, Unsupported};
use crate::cpu::rounding::{self, Arithmetic, Format, Rounding};

impl Emitter<'_> {
    pub(super) fn float_arithmetic(&mut self, operation: &Operation) -> Lowered {
        let ty = operation.ty()?;
        let sources = (1..operation.operands.len()).map(|index| self.source(operation, index, ty));
        let sources = sources.collect::<Lowered<Vec<_>>>()?;
        let compute = |emitter: &mut Self, values: &[Value]| {
            let values: Vec<_> = values.iter().map(|&value| emitter.flush(operation, value, ty)).collect();
            let value = emitter.float_operation(operation, &values)?;
            let value = emitter.flush(operation, value, ty);
            Ok(emitter.clamp(operation, value))
        };
        let value = match (operation.opcode, ty, sources.as_slice()) {
            ("rcp" | "sqrt" | "rsqrt", Type::F32, &[x])
                if operation.has("approx") && operation.has("ftz") =>
            {
                self.root_or_reciprocal(operation, x, |emitter| compute(emitter, &[x]))?
            }
            _ => self.on_floats(ty, &sources, compute)?,
        };
        self.result(operation, value)
    }

    /// Computes with values of any float type, lane by lane, in a type that the processor has.
    pub(super) fn on_floats(
        &mut self,
        ty: Type,
        sources: &[Value],
        compute: impl Fn(&mut Self, &[Value]) -> Lowered<Value>,
    ) -> Lowered<Value> {
        let Some(format) = Format::of_half(ty) else { return compute(self, sources) };
        let mut lanes = Vec::new();
        for lane in 0..ty.size_bytes() as usize / 2 {
            let values: Vec<_> =
                sources.iter().map(|&source| self.widen_half(source, lane, format)).collect();
            let value = compute(self, &values)?;
            lanes.push(self.narrow(value, format, Rounding::Nearest));
        }
        Ok(self.concatenate(&lanes, if lanes.len() == 1 { types::I16 } else { types::I32 }))
    }

    fn float_operation(&mut self, operation: &Operation, values: &[Value]) -> Lowered<Value> {
        let ty = self.type_of(*values.first().ok_or(Unsupported)?);
        let (arithmetic, [a, b, c]) = match (operation.opcode, values) {
            ("add", &[a, b]) => (Arithmetic::Add, [a, b, b]),
            ("sub", &[a, b]) => (Arithmetic::Subtract, [a, b, b]),
            ("mul", &[a, b]) => (Arithmetic::Multiply, [a, b, b]),
            ("div", &[a, b]) => (Arithmetic::Divide, [a, b, b]),
            ("rcp", &[a]) => (Arithmetic::Divide, [self.float(ty, 1.0), a, a]),
            ("fma" | "mad", &[a, b, c]) => (Arithmetic::MultiplyAdd, [a, b, c]),
            ("sqrt", &[a]) => (Arithmetic::SquareRoot, [a; 3]),
            ("neg", &[a]) => return Ok(self.ins().fneg(a)),
            ("abs", &[a]) => return Ok(self.ins().fabs(a)),
            ("copysign", &[sign, size]) => return Ok(self.ins().fcopysign(size, sign)),
            ("min" | "max", &[first, ref rest @ ..]) => {
                return Ok(rest.iter().fold(first, |a, &b| self.extreme(operation, a, b)));
            }
            (opcode, &[a]) => return self.approximate(opcode, a),
            _ => return Err(Unsupported),
        };
        if operation.rounding() != Rounding::Nearest {
            let helper = if ty == types::F32 {
                rounding::compute_f32 as *const u8
            } else {
                rounding::compute_f64 as *const u8
            };
            let [arithmetic, rounding] =
                [arithmetic as i64, operation.rounding() as i64].map(|code| self.int(types::I32, code));
            return Ok(self.call_helper(helper, &[arithmetic, rounding, a, b, c], ty));
        }
        Ok(match arithmetic {
            Arithmetic::Add => self.ins().fadd(a, b),
            Arithmetic::Subtract => self.ins().fsub(a, b),
            Arithmetic::Multiply => self.ins().fmul(a, b),
            Arithmetic::Divide => self.ins().fdiv(a, b),
            Arithmetic::MultiplyAdd => self.ins().fma(a, b, c),
            Arithmetic::SquareRoot => self.ins().sqrt(a),
        })
    }

    /// `min` or `max`, which prefer a number to a NaN unless marked `.NaN`.
    fn extreme(&mut self, operation: &Operation, a: Value, b: Value) -> Value {
        let is_min = operation.opcode == "min";
        if operation.has("NaN") {
            return if is_min { self.ins().fmin(a, b) } else { self.ins().fmax(a, b) };
        }
        let (a, b) = if self.is_known_number(a) { (b, a) } else { (a, b) };
        let chosen = if is_min { self.less_or_second(a, b) } else { self.greater_or_second(a, b) };
        if self.is_known_number(b) {
            return chosen;
        }
        let is_number = self.ins().fcmp(FloatCC::Ordered, b, b);
        self.ins().select(is_number, chosen, a)
    }

    fn is_known_number(&self, value: Value) -> bool {
        let is_single = self.type_of(value) == types::F32;
        self.known_bits(value).is_some_and(|bits| {
            !if is_single { f32::from_bits(bits as u32).is_nan() } else { f64::from_bits(bits).is_nan() }
        })
    }

    /// The lesser, or `b` if either is NaN: one instruction on x86.
    pub(super) fn less_or_second(&mut self, a: Value, b: Value) -> Value {
        let is_less = self.ins().fcmp(FloatCC::LessThan, a, b);
        self.ins().select(is_less, a, b)
    }

    pub(super) fn greater_or_second(&mut self, a: Value, b: Value) -> Value {
        let is_greater = self.ins().fcmp(FloatCC::LessThan, b, a);
        self.ins().select(is_greater, a, b)
    }

    /// Applies `.sat`, which makes a NaN zero, and `.relu`, which keeps it.
    pub(super) fn clamp(&mut self, operation: &Operation, value: Value) -> Value {
        let ty = self.type_of(value);
        if operation.has("sat") {
            let (zero, one) = (self.float(ty, 0.0), self.float(ty, 1.0));
            let positive = self.greater_or_second(value, zero);
            self.less_or_second(positive, one)
        } else if operation.has("relu") {
            let zero = self.float(ty, 0.0);
            self.greater_or_second(zero, value)
        } else {
            value
        }
    }
}
