//! What the decoder must know of the probed code, so that the device need record nothing but values.
//!
//! A function is cut into [`Segment`]s, runs of instructions that always execute together. Each writes one
//! record. The decoder walks the segment's [`Op`]s, takes their results from the record, and works out
//! copies and stores by itself.

use std::sync::Arc;

use hotpixel_ptx::dwarf::Shape;
use hotpixel_ptx::{Name, RegId, Type};

use crate::plan::Places;

#[derive(Default)]
pub struct Program {
    pub routines: Vec<Routine>,
    /// A record starts with its segment's index.
    pub segments: Vec<Segment>,
    pub places: Places,
    pub notices: Vec<String>,
    /// How many made-up addresses have been given out; see [`Program::reserve_address`].
    symbols: u64,
}

impl Program {
    /// An address that no device uses. It stands for a variable that is accessed by name, a parameter for
    /// instance, so that the decoder can treat it as memory.
    pub fn reserve_address(&mut self) -> u64 {
        self.symbols += 1;
        0xf << 60 | self.symbols << 32
    }
}

/// A probed function.
pub struct Routine {
    pub name: Name,
    pub role: Role,
    pub register_count: usize,
    /// Of all its `.local` variables together.
    pub stack_bytes: u64,
    pub parameters: Vec<Carrier>,
    pub returns: Vec<Carrier>,
    /// As in [`hotpixel_ptx::dwarf::Scope`]; empty without `-G`.
    pub scopes: Vec<Scope>,
    pub variables: Vec<Variable>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    RayGeneration,
    ClosestHit,
    Miss,
    /// Any-hit, intersection and exception programs.
    OtherProgram,
    Function,
    /// A library function that leads to no code of the user's.
    Helper,
}

pub struct Scope {
    /// `None` for the outermost scope of a function, inlined or not.
    pub parent: Option<usize>,
    /// Indices into [`Routine::variables`].
    pub variables: std::ops::Range<usize>,
}

pub struct Variable {
    pub name: String,
    pub first_line: u32,
    pub shape: Arc<Shape>,
    pub home: Option<Home>,
}

/// Where a variable lives.
#[derive(Debug, Clone, Copy)]
pub enum Home {
    /// In a register, or nowhere since it is a constant.
    Value(Source),
    /// In memory at this address.
    At(Source),
}

pub struct Segment {
    pub routine: usize,
    pub starts_routine: bool,
    pub record_bytes: usize,
    pub ops: Vec<Op>,
}

pub struct Op {
    pub action: Action,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    /// The predicate, and whether it is negated.
    pub guard: Option<(Output, bool)>,
    /// `None` in library code, whose work counts towards the step that called it.
    pub position: Option<Position>,
    /// The variables that take a new home just before this op, by index into [`Routine::variables`].
    pub moves: Vec<(usize, Home)>,
}

impl Op {
    pub fn new(action: Action, inputs: Vec<Input>, outputs: Vec<Output>) -> Self {
        Self { action, inputs, outputs, guard: None, position: None, moves: Vec::new() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    /// An index into [`Places::places`].
    pub place: usize,
    /// An index into [`Routine::scopes`].
    pub scope: Option<usize>,
}

pub enum Action {
    Nothing,
    /// The output is the input; not recorded.
    Copy,
    /// The output is the 64-bit input plus this; not recorded.
    Offset(u64),
    /// Arithmetic, or a whole library function.
    Compute {
        operation: Name,
        may_copy: bool,
    },
    /// An OptiX call that runs no program.
    Intrinsic(Name),
    /// The output is the device's address for the input, a [`Source::Stack`].
    AddressOfStack,
    AddressOfText(Arc<[u8]>),
    /// `cvta`
    ConvertAddress,
    Load(Access),
    Store(Access),
    Atomic(Access),
    /// Ends its segment. The callee is `None` for an indirect call.
    Call {
        callee: Option<Name>,
        arguments: Vec<Carrier>,
        results: Vec<Carrier>,
    },
    /// Ends its segment. The inputs are origin, direction, `tmin`, `tmax`, flags, and then the payload.
    TraceRay,
    /// Starts the segment after a call or a trace; the outputs are the results in registers.
    Resume,
    Return,
    /// The outputs are distance, primitive, instance, and for a hit object whether it is a hit.
    Hit,
    /// A marker that gives the object and primitive of the last hit.
    HitMarker,
    /// Two parameters: the format, and the address of the values.
    Printf([Carrier; 2]),
    /// A marker that gives the sample's number.
    Sample,
    /// A marker that gives red, green and blue.
    Radiance,
    Watch(Name),
    /// Any other marker: its floats escape.
    Marker,
    /// Fails unless it has an input that is not zero.
    Assert,
}

#[derive(Debug, Clone, Copy)]
pub struct Access {
    pub base: Source,
    pub offset_bytes: u64,
    pub lane_bytes: u8,
}

#[derive(Debug, Clone, Copy)]
pub struct Input {
    pub source: Source,
    pub ty: Type,
}

#[derive(Debug, Clone, Copy)]
pub enum Source {
    Register(RegId),
    Constant(u64),
    /// The made-up address of this offset in the running function's stack.
    Stack(u64),
    Unknown,
}

#[derive(Debug, Clone)]
pub struct Output {
    /// `None` for `_`.
    pub register: Option<RegId>,
    pub ty: Type,
    /// Where the record holds it, if it does.
    pub slot: Option<Slot>,
    /// The register's name, if the value is one of its line's results and no variable names are known.
    pub label: Option<Name>,
}

#[derive(Debug, Clone, Copy)]
pub struct Slot {
    pub offset_bytes: u16,
    pub size_bytes: u8,
}

/// What holds an argument or a result.
#[derive(Debug, Clone, Copy)]
pub enum Carrier {
    Value(Input),
    Parameter { address: u64, size_bytes: u64 },
}
