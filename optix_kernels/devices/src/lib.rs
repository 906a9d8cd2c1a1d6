//! Runs OptiX programs, given as PTX text, on a GPU or on the CPU.

pub mod cpu;
mod device;
mod error;
mod memory;
mod optix;

use std::sync::Arc;

pub use device::*;
pub use error::{Error, Result};
pub use memory::{Buffer, Memory};
pub use optix::{DriverInfo, OptixDevice, OptixInfo};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Choice {
    /// OptiX where it works, and otherwise the CPU.
    #[default]
    Auto,
    Optix,
    Cpu,
}

/// The device, and if [`Choice::Auto`] fell back on the CPU, one line that says why.
pub fn open(choice: Choice) -> Result<(Arc<dyn Device>, Option<String>)> {
    let why_cpu = match (choice != Choice::Cpu).then(OptixDevice::new) {
        Some(Ok(device)) => return Ok((Arc::new(device), None)),
        Some(Err(error)) if choice == Choice::Optix => return Err(error),
        Some(Err(error)) => Some(format!("using the CPU: {error}")),
        None => None,
    };
    Ok((Arc::new(cpu::CpuDevice::new()), why_cpu))
}
