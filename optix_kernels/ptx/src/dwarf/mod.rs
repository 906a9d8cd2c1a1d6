//! What the DWARF of a `-G` build says about functions: their scopes, inlined calls and variables.
//!
//! PTX has no code addresses. Its DWARF names labels instead, and spells a register's name in the bytes of
//! the register's number. Here both are resolved: to statement indices and to [`RegId`]s.

mod assemble;
mod entries;
mod inlining;
mod scopes;
mod types;

use std::ops::Range;

pub use inlining::{Level, fill_inlining_chains, innermost_scopes, levels};
use rustc_hash::FxHashMap;
pub use types::{Row, Scalar, Shape};

use crate::{Module, Name, RegId};

#[derive(Debug, Default)]
pub struct DebugInfo {
    /// By the function's name in the PTX. The first scope is the function's own, and a parent comes before
    /// its children.
    pub functions: FxHashMap<Name, Vec<Scope>>,
}

#[derive(Debug, Clone)]
pub struct Scope {
    pub parent: Option<usize>,
    /// Indices into the function's body.
    pub statements: Range<usize>,
    pub inlined: Option<InlinedCall>,
    pub variables: Vec<Variable>,
}

#[derive(Debug, Clone)]
pub struct InlinedCall {
    pub function: String,
    /// This and `file`, which is where the call is, are keys of [`crate::Locations::files`].
    pub defined_in: Option<u32>,
    pub file: u32,
    pub line: u32,
}

#[derive(Debug, Clone)]
pub struct Variable {
    pub name: String,
    /// The line from which it holds a value; 0 for a parameter.
    pub first_line: u32,
    pub shape: std::sync::Arc<Shape>,
    /// Where it always is, unless it moves.
    pub home: Option<Storage>,
    /// The statements at which it moves, and where to.
    pub moves: Vec<(usize, Storage)>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Storage {
    Register(RegId),
    Memory { symbol: Name, offset_bytes: u64 },
    Constant(u64),
}

impl DebugInfo {
    /// Empty for a module built without `-G`.
    pub fn read(module: &Module) -> gimli::Result<Self> {
        let image = assemble::Image::new(module);
        let mut info = Self::default();
        for entries in &entries::Entries::of_units(&image)? {
            info.functions.extend(scopes::of_functions(module, &image, entries));
        }
        Ok(info)
    }
}
