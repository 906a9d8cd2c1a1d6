//! Runs OptiX programs, given as PTX text, on a GPU or on the CPU.

mod device;
mod error;
mod memory;

pub use device::*;
pub use error::{Error, Result};
pub use memory::{Buffer, Memory};
