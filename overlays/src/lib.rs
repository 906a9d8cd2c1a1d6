//! The capture of a hotpixel render: its file, colouring and exports.
#![forbid(unsafe_code)]

mod capture;

pub use capture::*;
