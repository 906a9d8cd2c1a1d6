//! The direction of rounding, in the processor's float control register.
//!
//! Rust assumes the default direction when it folds constants, so what runs under another has to be one
//! operation on values that `black_box` hides.

use super::rounding::Rounding;

pub fn rounding<T>(rounding: Rounding, work: impl FnOnce() -> T) -> T {
    let bits = match rounding {
        Rounding::Nearest => 0,
        Rounding::Down => register::DOWN,
        Rounding::Up => register::UP,
        Rounding::Zero => register::DOWN | register::UP,
    };
    let before = register::read();
    register::write(before | bits);
    let result = std::hint::black_box(work());
    register::write(before);
    result
}

/// MXCSR.
#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub const DOWN: u32 = 1 << 13;
    pub const UP: u32 = 1 << 14;

    pub fn read() -> u32 {
        let mut bits = 0u32;
        // SAFETY: it writes four bytes, to `bits`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack)) };
        bits
    }

    pub fn write(bits: u32) {
        // SAFETY: the bits are those read and those above, so exceptions stay masked.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const bits, options(nostack)) };
    }
}

/// FPCR.
#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub const DOWN: u32 = 1 << 23;
    pub const UP: u32 = 1 << 22;

    pub fn read() -> u32 {
        let bits: u64;
        // SAFETY: it only reads the register.
        unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nostack)) };
        bits as u32
    }

    pub fn write(bits: u32) {
        // SAFETY: the bits are those read and those above, so exceptions stay masked.
        unsafe { asm!("msr fpcr, {}", in(reg) u64::from(bits), options(nostack)) };
    }
}
