//! Looking at a value of any float type as 32-bit floats.

use hotpixel_ptx::{Operand, RegId, Type, op};

use crate::passes::Rewriter;
use crate::prepare::bits_type;

/// New registers with the bits of one or two floats that are NaN, Inf or finite as the value's parts are.
/// `ty` is the value's float type; 64 bits with none are taken for two floats.
pub fn as_singles(rewriter: &mut Rewriter, value: &Operand, ty: Option<Type>) -> Vec<RegId> {
    let size_bytes =
        ty.or(value.register().map(|register| rewriter.function[register].ty)).map_or(4, Type::size_bytes);
    let widened = |rewriter: &mut Rewriter, mnemonic, part: Operand| {
        let single = rewriter.compute(Type::F32, mnemonic, [part]);
        rewriter.copy_of(Type::B32, single)
    };
    match (ty, size_bytes) {
        // Rounding toward zero keeps a large double finite.
        (Some(Type::F64), _) => vec![widened(rewriter, "cvt.rz.f32.f64", value.clone())],
        (Some(Type::Bf16), _) => vec![widened(rewriter, "cvt.f32.bf16", value.clone())],
        (_, 2) => vec![widen_half(rewriter, value.clone())],
        (Some(Type::F16x2), _) => {
            halves(rewriter, value, 2).map(|half| widen_half(rewriter, half.into())).into()
        }
        (Some(Type::Bf16x2), _) => {
            halves(rewriter, value, 2).map(|half| widened(rewriter, "cvt.f32.bf16", half.into())).into()
        }
        (_, 4) => vec![rewriter.copy_of(Type::B32, value)],
        (_, 8) => halves(rewriter, value, 4).into(),
        _ => Vec::new(),
    }
}

/// In integer steps, since OptiX folds a `cvt.f32.f16` into the `cvt` that made the half, overflow and all.
fn widen_half(rewriter: &mut Rewriter, half: Operand) -> RegId {
    let half = rewriter.copy_of(Type::B16, half);
    // The sign, three more copies of it, the exponent and the mantissa.
    let extended = rewriter.compute(Type::B32, "cvt.s32.s16", [half.into()]);
    let shifted = rewriter.compute(Type::B32, "shl.b32", [extended.into(), 13.into()]);
    let bits = rewriter.compute(Type::B32, "and.b32", [shifted.into(), 0x8fff_e000u32.into()]);
    let exponent = rewriter.compute(Type::B32, "and.b32", [bits.into(), 0x0f80_0000.into()]);
    let is_finite = rewriter.test("ne.u32", exponent, 0x0f80_0000, None);
    let finite = rewriter.compute(Type::B32, "mul.rn.f32", [bits.into(), 2f32.powi(127 - 15).into()]);
    let non_finite = rewriter.compute(Type::B32, "or.b32", [bits.into(), f32::INFINITY.to_bits().into()]);
    rewriter.compute(Type::B32, "selp.b32", [finite.into(), non_finite.into(), is_finite.into()])
}

fn halves(rewriter: &mut Rewriter, value: &Operand, half_bytes: u32) -> [RegId; 2] {
    let halves = [(); 2].map(|()| rewriter.function.new_register(bits_type(half_bytes)));
    rewriter.push(op!(
        format!("mov.b{}", 16 * half_bytes),
        Operand::Vector(halves.map(Operand::from).into()),
        value
    ));
    halves
}

/// The bits without the sign, which order finite numbers before Inf, and Inf before NaN.
pub fn magnitudes(rewriter: &mut Rewriter, singles: &[RegId]) -> Vec<RegId> {
    singles
        .iter()
        .map(|&bits| rewriter.compute(Type::B32, "and.b32", [bits.into(), i32::MAX.into()]))
        .collect()
}

/// A predicate; `None` for a type that holds no floats.
pub fn is_non_finite(rewriter: &mut Rewriter, value: &Operand, ty: Option<Type>) -> Option<RegId> {
    let singles = as_singles(rewriter, value, ty);
    magnitudes(rewriter, &singles)
        .into_iter()
        .fold(None, |any, magnitude| Some(rewriter.test("gt.u32", magnitude, f32::MAX.to_bits(), any)))
}
