//! The `.approx` functions, at least as accurate as PTX ISA section 9.7.3 promises.
//!
//! The frequent ones are inline polynomials: a call would spill every float register of the caller.

use std::f64::consts::{LN_2, TAU};

use cranelift_codegen::ir::{InstBuilder, Value, types};

use super::Emitter;
use crate::cpu::compile::operation::{Lowered, Unsupported};

impl Emitter<'_> {
    pub(super) fn approximate(&mut self, opcode: &str, x: Value) -> Lowered<Value> {
        let ty = self.type_of(x);
        if opcode == "rsqrt" {
            let (one, root) = (self.float(ty, 1.0), self.ins().sqrt(x));
            return Ok(self.ins().fdiv(one, root));
        }
        let x = if ty == types::F32 { x } else { self.ins().fdemote(types::F32, x) };
        let value = match opcode {
            "sin" | "cos" => self.sine(x, opcode == "cos"),
            "ex2" => self.power_of_two(x),
            "lg2" => self.call_helper(log2 as *const u8, &[x], types::F32),
            "tanh" => self.call_helper(tanh as *const u8, &[x], types::F32),
            _ => return Err(Unsupported),
        };
        Ok(if ty == types::F32 { value } else { self.ins().fpromote(ty, value) })
    }

    /// Coefficients run from the constant term up.
    fn polynomial(&mut self, x: Value, coefficients: &[f64]) -> Value {
        let ty = self.type_of(x);
        let mut total = self.float(ty, coefficients[coefficients.len() - 1]);
        for &coefficient in coefficients.iter().rev().skip(1) {
            let coefficient = self.float(ty, coefficient);
            total = self.ins().fma(total, x, coefficient);
        }
        total
    }

    /// Folds the angle, in turns, into the quarter turns around zero, and sums the Taylor series there.
    fn sine(&mut self, radians: Value, is_cosine: bool) -> Value {
        let [per_radian, quarter, half, one] =
            [1.0 / TAU, 0.25, 0.5, 1.0].map(|value| self.float(types::F32, value));
        let turns = self.ins().fmul(radians, per_radian);
        let whole = self.ins().nearest(turns);
        let rest = self.ins().fsub(turns, whole);
        let size = self.ins().fabs(rest);
        let (sign, folded) = if is_cosine {
            let from_quarter = self.ins().fsub(quarter, size);
            (from_quarter, self.ins().fabs(from_quarter))
        } else {
            let from_half = self.ins().fsub(half, size);
            (rest, self.less_or_second(size, from_half))
        };
        let series = taylor::<12>(TAU);
        let square = self.ins().fmul(folded, folded);
        let ratio = self.polynomial(
            square,
            &[series[1], -series[3], series[5], -series[7], series[9], -series[11] * LAST_TERM_SCALE],
        );
        let value = self.ins().fmul(ratio, folded);
        // Rounding must not carry it past one, where `acos` would make a NaN of it.
        let value = self.less_or_second(one, value);
        self.ins().fcopysign(value, sign)
    }

    fn power_of_two(&mut self, x: Value) -> Value {
        let [lowest, highest, shifter] =
            [-160.0, 160.0, 1.5 * f64::from(1 << 23)].map(|value| self.float(types::F32, value));
        let x = self.greater_or_second(lowest, x);
        let x = self.less_or_second(highest, x);
        // The sum has no room for a fraction, so it rounds `x` and holds it as an integer in its low bits.
        let shifted = self.ins().fadd(x, shifter);
        let whole = self.ins().fsub(shifted, shifter);
        let fraction = self.ins().fsub(x, whole);
        let mantissa = self.polynomial(fraction, &taylor::<8>(LN_2));
        let low_bits = self.cast(shifted, types::I64, false);
        let biased = self.ins().iadd_imm_u(low_bits, 1023);
        let scale = self.ins().ishl_imm_u(biased, 52);
        // Scaling as a double leaves overflow and underflow to the conversion back.
        let (scale, mantissa) =
            (self.cast(scale, types::F64, false), self.ins().fpromote(types::F64, mantissa));
        let value = self.ins().fmul(mantissa, scale);
        self.ins().fdemote(types::F32, value)
    }
}

/// Makes up for the terms of the sine that are left out, so that a quarter turn gives exactly one.
const LAST_TERM_SCALE: f64 = 0.97;

/// The coefficients of `exp(rate * x)`.
fn taylor<const N: usize>(rate: f64) -> [f64; N] {
    std::array::from_fn(|power| (1..=power).map(|factor| rate / factor as f64).product())
}

extern "C" fn log2(x: f32) -> f32 {
    x.log2()
}

extern "C" fn tanh(x: f32) -> f32 {
    x.tanh()
}
