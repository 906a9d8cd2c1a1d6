//! Lays out a function's `.local` variables as one stack frame, at an address that only the decoder knows.
//!
//! NVVM keeps them all in `__local_depot`, with its address in `%SP` and `%SPL`. Those two are never recorded.
//! If they were, the checks could not split the depot into arrays with bounds of their own, nor move slots into
//! registers. A probe records only the address of an object that the program itself takes.

use hotpixel_ptx::{Function, Instruction, Operand, RegId, Space};
use rustc_hash::FxHashMap;

use crate::program::Action;

/// More than a device gives a thread.
const MAX_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct Stack<'a> {
    pub size_bytes: u64,
    offsets: FxHashMap<&'a str, u64>,
    /// The registers that hold a depot's address, each with its offset.
    bases: FxHashMap<RegId, u64>,
}

impl<'a> Stack<'a> {
    pub fn new(function: &'a Function) -> Self {
        let mut stack = Self::default();
        for variable in function.variables().filter(|variable| variable.space == Space::Local) {
            stack.offsets.insert(&variable.name, stack.size_bytes);
            stack.size_bytes = stack.size_bytes.saturating_add(variable.size_bytes()).min(MAX_BYTES);
        }
        stack
    }

    pub fn offset_of(&self, variable: &str) -> Option<u64> {
        self.offsets.get(variable).copied()
    }

    /// If the instruction's result is an address in the stack: its action, and that address's offset.
    pub fn address_made_by(&mut self, instruction: &Instruction) -> Option<(Action, u64)> {
        let (is_base, offset) = match (instruction.opcode(), instruction.sources()) {
            ("mov" | "cvta", [Operand::Symbol(name, added)]) => {
                (name.starts_with("__local_depot"), self.offset_of(name)?.wrapping_add_signed(*added))
            }
            ("mov" | "cvta", [Operand::Register(base)]) => (true, *self.bases.get(base)?),
            ("add", [Operand::Register(base), Operand::Int(added)]) => {
                (false, self.bases.get(base)?.wrapping_add_signed(*added))
            }
            _ => return None,
        };
        if is_base {
            self.bases.insert(instruction.destination()?.register()?, offset);
        }
        Some((if is_base { Action::Copy } else { Action::AddressOfStack }, offset))
    }
}
