//! Lays out a function's frame on the data stack.
//!
//! ```text
//! | level, callee | results | parameters | .local variables | .param variables of calls | next frame
//! ```
//!
//! A compiled function takes one argument, the address of its frame, where the caller has put the rest.
//! The data stack is apart from the native one, so that no overrun of a local array reaches a return address.

use hotpixel_ptx::{Function, Parameter, Space, Statement, Variable};
use rustc_hash::FxHashMap;

/// Where the caller leaves the address of its [`Level`](crate::cpu::level::Level).
pub const LEVEL_OFFSET: i32 = 0;
/// Where the caller names the function that the register-preserving shim is to call.
pub const CALLEE_OFFSET: i32 = 8;
const HEADER_BYTES: u64 = 16;
/// Of frames, and of every variable that asks for no more.
pub const ALIGNMENT: u64 = 16;

#[derive(Clone, Copy)]
pub struct Slot {
    pub offset_bytes: u64,
    pub size_bytes: u64,
    pub alignment: u64,
    pub is_parameter: bool,
}

pub struct Frame<'a> {
    pub size_bytes: u64,
    pub variables: FxHashMap<&'a str, Slot>,
    /// Of the results, then the parameters.
    pub interface_offsets: Vec<u64>,
}

impl<'a> Frame<'a> {
    pub fn of(function: &'a Function) -> Self {
        let mut frame =
            Self { size_bytes: 0, variables: FxHashMap::default(), interface_offsets: Vec::new() };
        let mut interface = Interface::default();
        for parameter in function.returns.iter().chain(&function.parameters) {
            frame.interface_offsets.push(interface.end_bytes);
            match parameter {
                Parameter::Register(_) => _ = interface.place(ALIGNMENT),
                Parameter::Variable(variable) => frame.place(variable, ALIGNMENT, &mut interface),
            }
        }
        let mut scopes = Vec::new();
        for statement in function.body.iter().flatten() {
            frame.size_bytes = frame.size_bytes.max(interface.end_bytes);
            match statement {
                Statement::Open => scopes.push(interface.end_bytes),
                Statement::Close => interface.end_bytes = scopes.pop().unwrap_or(interface.end_bytes),
                Statement::Declare(variable) if variable.space != Space::Shared => {
                    frame.place(variable, variable.align.map_or(1, u64::from).max(ALIGNMENT), &mut interface);
                }
                _ => {}
            }
        }
        frame.size_bytes = frame.size_bytes.max(interface.end_bytes);
        frame
    }

    fn place(&mut self, variable: &'a Variable, alignment: u64, interface: &mut Interface) {
        let size_bytes = variable.size_bytes();
        // A larger alignment than the frame's is reached by rounding the address up, into this slack.
        let offset_bytes = interface.place(size_bytes.saturating_add(alignment - ALIGNMENT));
        let is_parameter = variable.space == Space::Param;
        self.variables.insert(&variable.name, Slot { offset_bytes, size_bytes, alignment, is_parameter });
    }
}

/// Hands out offsets in a frame. Caller and callee agree on them by placing the same sizes in the same order.
pub struct Interface {
    end_bytes: u64,
}

impl Default for Interface {
    fn default() -> Self {
        Self { end_bytes: HEADER_BYTES }
    }
}

impl Interface {
    pub fn place(&mut self, size_bytes: u64) -> u64 {
        let offset = self.end_bytes;
        self.end_bytes =
            offset.saturating_add(size_bytes.max(1).div_ceil(ALIGNMENT).saturating_mul(ALIGNMENT));
        offset
    }
}
