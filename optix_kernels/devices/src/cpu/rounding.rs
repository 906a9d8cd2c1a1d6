//! Directed rounding and 16-bit floats, which Cranelift lacks. Compiled code calls the `extern` functions.

use std::hint::black_box;

use half::{bf16, f16};
use hotpixel_ptx::Type;

use super::float_mode;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Rounding {
    Nearest,
    Zero,
    Down,
    Up,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Format {
    Half,
    Bfloat,
    Single,
    Double,
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    MultiplyAdd,
    SquareRoot,
}

impl Rounding {
    /// Whether an inexact result of this sign is to be the neighbour that is further from zero.
    fn is_outward(self, negative: bool) -> bool {
        self == if negative { Self::Down } else { Self::Up }
    }
}

impl Format {
    /// Of a float type, or of one of its lanes.
    pub fn of(ty: Type) -> Self {
        Self::of_half(ty).unwrap_or(if ty == Type::F32 { Self::Single } else { Self::Double })
    }

    pub fn of_half(ty: Type) -> Option<Self> {
        match ty {
            Type::F16 | Type::F16x2 => Some(Self::Half),
            Type::Bf16 | Type::Bf16x2 => Some(Self::Bfloat),
            _ => None,
        }
    }

    pub fn largest(self) -> f64 {
        [f16::MAX.to_f64(), bf16::MAX.to_f64(), f64::from(f32::MAX), f64::MAX][self as usize]
    }

    fn fraction_bits(self) -> i32 {
        [10, 7, 23, 52][self as usize]
    }

    fn smallest_normal_exponent(self) -> i32 {
        [-14, -126, -126, -1022][self as usize]
    }
}

macro_rules! compute {
    ($name:ident, $float:ty) => {
        pub extern "C" fn $name(
            what: Arithmetic,
            rounding: Rounding,
            a: $float,
            b: $float,
            c: $float,
        ) -> $float {
            float_mode::rounding(rounding, || {
                let (a, b, c) = black_box((a, b, c));
                match what {
                    Arithmetic::Add => a + b,
                    Arithmetic::Subtract => a - b,
                    Arithmetic::Multiply => a * b,
                    Arithmetic::Divide => a / b,
                    Arithmetic::MultiplyAdd => a.mul_add(b, c),
                    Arithmetic::SquareRoot => a.sqrt(),
                }
            })
        }
    };
}
compute!(compute_f32, f32);
compute!(compute_f64, f64);

pub extern "C" fn widen_half(bits: u32, format: Format) -> f64 {
    if format == Format::Half {
        f16::from_bits(bits as u16).to_f64()
    } else {
        bf16::from_bits(bits as u16).to_f64()
    }
}

/// The bits of the value in a format of at most 32 bits.
pub extern "C" fn narrow(value: f64, format: Format, rounding: Rounding) -> u32 {
    let exponent = (value.to_bits() >> 52 & 0x7ff) as i32 - 1023;
    let step = 2f64.powi(exponent.clamp(format.smallest_normal_exponent(), 128) - format.fraction_bits());
    let steps = value.abs() / step;
    let size = match rounding {
        Rounding::Nearest => steps.round_ties_even() * step,
        _ if value.is_infinite() || rounding.is_outward(value < 0.0) => steps.ceil() * step,
        _ => (steps.floor() * step).clamp(0.0, format.largest()),
    };
    let exact = size.copysign(value) as f32;
    match format {
        Format::Single | Format::Double => exact.to_bits(),
        _ if exact.is_nan() => 0x7fff,
        Format::Half => u32::from(f16::from_f32(exact).to_bits()),
        Format::Bfloat => u32::from(bf16::from_f32(exact).to_bits()),
    }
}

/// A 64-bit integer, rounded to the precision of the format.
pub extern "C" fn round_integer(bits: u64, signed: u32, format: Format, rounding: Rounding) -> f64 {
    let negative = signed != 0 && bits.cast_signed() < 0;
    let size = if negative { bits.wrapping_neg() } else { bits };
    let step = 1u64 << (63 - size.leading_zeros() as i32 - format.fraction_bits()).max(0);
    let (steps, rest) = (size / step, size % step);
    let goes_outward = match rounding {
        Rounding::Nearest => 2 * rest + steps % 2 > step,
        _ => rest > 0 && rounding.is_outward(negative),
    };
    let rounded = (steps + u64::from(goes_outward)) as f64 * step as f64;
    if negative { -rounded } else { rounded }
}
