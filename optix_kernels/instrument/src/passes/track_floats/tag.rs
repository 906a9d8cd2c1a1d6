//! A tag says why a value is not finite. It is a 32-bit word beside the value's register.
//!
//! ```text
//! 0x7f000000          CLEAN           finite
//! 0x7f400000 | site   COPIED_INF      loaded like this; a fault only once it is computed with
//! 0x7f500000 | site   COPIED_NAN
//! 0x7f800000 | site   DELIBERATE_INF  from a constant; a fault only in a sample's radiance
//! 0x7f900000 | site   MADE_INF
//! 0xffd00000 | site   MADE_NAN
//! ```
//!
//! The order does the work. A result inherits the greatest tag of its operands. Then one comparison, of the
//! result's bits without their sign against that tag, is true exactly when the result is worse than the tag
//! explains: the instruction made a NaN or an Inf, or used a copied one. Only then does the code leave its path.
//!
//! A `MADE_NAN` tag is itself a NaN, so it can replace the value in memory, a payload or a call.

pub const CLEAN: u32 = 0x7f00_0000;
pub const COPIED_NAN: u32 = 0x7f50_0000;
pub const DELIBERATE_INF: u32 = 0x7f80_0000;
pub const MADE_INF: u32 = 0x7f90_0000;
pub const MADE_NAN: u32 = 0xffd0_0000;

// The flags of `hotpixel_arrive` and `hotpixel_leave`; `runtime/floats.cuh` explains them.
pub const PRIVATE: u32 = 1;
pub const GENERIC: u32 = 2;
pub const IS_FLOAT: u32 = 4;
pub const COPIES_COUNT: u32 = 8;
pub const CONSTANTS_COUNT: u32 = 16;
