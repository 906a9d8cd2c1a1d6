//! `.ftz`, which makes zeros of subnormal sources and results.
//!
//! The processor has a mode for that, but it would flush every other operation too, and the maths library
//! relies on subnormal doubles.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, Value, types};
use hotpixel_ptx::Type;

use super::Emitter;
use crate::cpu::compile::operation::{Lowered, Operation};

impl Emitter<'_> {
    /// Applies `.ftz` to a value that stands for one of type `ty`.
    pub(super) fn flush(&mut self, operation: &Operation, value: Value, ty: Type) -> Value {
        let smallest_normal = match ty {
            _ if !operation.has("ftz") => return value,
            Type::F16 | Type::F16x2 if operation.opcode != "cvt" => half::f16::MIN_POSITIVE.to_f64(),
            Type::F32 => f64::from(f32::MIN_POSITIVE),
            Type::F64 if operation.has("approx") => f64::MIN_POSITIVE,
            _ => return value,
        };
        let machine = self.type_of(value);
        let (size, limit, zero) =
            (self.ins().fabs(value), self.float(machine, smallest_normal), self.float(machine, 0.0));
        let (is_normal, signed_zero) = (
            self.ins().fcmp(FloatCC::UnorderedOrGreaterThanOrEqual, size, limit),
            self.ins().fcopysign(zero, value),
        );
        self.ins().select(is_normal, value, signed_zero)
    }

    /// `rcp`, `sqrt` or `rsqrt` with `.approx.ftz.f32`, of which renderers are full. One test finds the sources
    /// that need no flushing, before or after; `in_general` computes the result for the others. A branch
    /// keeps the test out of the chain of values that the processor waits for.
    pub(super) fn root_or_reciprocal(
        &mut self,
        operation: &Operation,
        x: Value,
        in_general: impl FnOnce(&mut Self) -> Lowered<Value>,
    ) -> Lowered<Value> {
        let [lowest, highest] =
            [f32::MIN_POSITIVE, f32::MIN_POSITIVE.recip()].map(|limit| i64::from(limit.to_bits() << 1));
        let bits = self.cast(x, types::I32, false);
        let unsigned = self.ins().iadd(bits, bits);
        let above_lowest = self.ins().iadd_imm_s(unsigned, -lowest);
        let is_ordinary = self.ins().icmp_imm_u(IntCC::UnsignedLessThan, above_lowest, highest - lowest);
        let (done, unusual, ordinary) = (self.inner_block(), self.inner_block(), self.inner_block());
        self.ins().brif(is_ordinary, ordinary, &[], unusual, &[]);

        self.enter(ordinary);
        let one = self.float(types::F32, 1.0);
        let (root, reciprocal) = (self.ins().sqrt(x), self.ins().fdiv(one, x));
        let value = match operation.opcode {
            "sqrt" => root,
            "rcp" => reciprocal,
            // The two run side by side, where a division would have to wait for the root.
            _ => self.ins().fmul(root, reciprocal),
        };
        self.ins().jump(done, &[value.into()]);

        self.cursor.func.layout.set_cold(unusual);
        self.enter(unusual);
        let value = in_general(self)?;
        self.ins().jump(done, &[value.into()]);
        self.enter(done);
        Ok(self.cursor.func.dfg.append_block_param(done, types::F32))
    }
}
