//! Parses and prints PTX, as nvcc, NVRTC and Dr.Jit emit it for OptiX.
//!
//! [`parse`] makes a [`Module`], and its `Display` prints text that parses back to the same module. Passes
//! read instructions through the methods of [`Instruction`], find basic blocks with [`Flow`], and write new
//! instructions with [`op!`].
#![forbid(unsafe_code)]

mod ast;
mod build;
pub mod dwarf;
mod flow;
pub mod hints;
mod instruction;
mod locations;
mod mnemonic;
mod module;
mod parse;
mod print;
mod types;

pub use ast::*;
pub use build::at;
pub use flow::{Block, Flow};
pub use instruction::{AccessKind, Call, MemoryAccess};
pub use locations::{Location, LocationId, Locations, demangle};
pub use mnemonic::Mnemonic;
pub use parse::{ParseError, parse};
pub use types::Type;
