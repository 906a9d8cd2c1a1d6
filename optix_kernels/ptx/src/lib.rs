//! Parses and prints PTX, as nvcc, NVRTC and Dr.Jit emit it for OptiX.
#![forbid(unsafe_code)]

mod ast;
mod locations;
mod types;

pub use ast::*;
pub use locations::{Location, LocationId, Locations};
pub use types::Type;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("PTX line {line}: {message}")]
pub struct ParseError {
    pub line: u32,
    pub message: String,
}
