//! A value with its origin, and the ways to read its bits.

use hotpixel_overlays::Kind;
use hotpixel_ptx::Type;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Datum {
    pub bits: u64,
    /// The number of the step that made it, counting dropped steps too.
    pub made_at: u32,
    /// It is a pointer that arithmetic took out of an array which the thread overruns. Its bits alone would
    /// pass for an address in the neighbouring array.
    pub is_stray: bool,
}

impl Datum {
    pub fn new(bits: u64, made_at: u32) -> Self {
        Self { bits, made_at, is_stray: false }
    }
}

/// The low bytes of `bits`.
pub fn truncate(bits: u64, size_bytes: u32) -> u64 {
    bits & u64::MAX >> unused_bits(size_bytes)
}

/// The low bytes of `bits`, as a signed number.
pub fn sign_extend(bits: u64, size_bytes: u32) -> i64 {
    (bits << unused_bits(size_bytes)) as i64 >> unused_bits(size_bytes)
}

fn unused_bits(size_bytes: u32) -> u32 {
    64 - 8 * size_bytes.min(8)
}

/// The two lanes of an `f16x2`.
pub fn halves(bits: u64) -> [u64; 2] {
    [bits, bits >> 16].map(|lane| truncate(lane, 2))
}

pub fn as_float(bits: u64, size_bytes: u32) -> f64 {
    match size_bytes {
        2 => half::f16::from_bits(bits as u16).into(),
        4 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

pub fn flaw_of(value: f64) -> Option<Kind> {
    (!value.is_finite()).then_some(if value.is_nan() { Kind::Nan } else { Kind::Inf })
}

/// `None` for a finite float, and for an integer whatever its bits.
pub fn flaw_in(bits: u64, ty: Type) -> Option<Kind> {
    match ty {
        Type::F16 | Type::F32 | Type::F64 => flaw_of(as_float(bits, ty.size_bytes())),
        Type::F16x2 => halves(bits).into_iter().filter_map(|lane| flaw_in(lane, Type::F16)).min(),
        _ => None,
    }
}

/// The checks write into the payload of a NaN as it travels, so all NaNs count as the same value.
pub fn is_same_value(a: u64, b: u64, size_bytes: u32) -> bool {
    let is_nan = |bits| size_bytes >= 4 && as_float(bits, size_bytes).is_nan();
    truncate(a ^ b, size_bytes) == 0 || is_nan(a) && is_nan(b)
}
