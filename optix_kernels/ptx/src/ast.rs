//! The syntax tree of a PTX module.
//!
//! Instructions are kept as a mnemonic and operands, not as one variant per opcode: the instruction set
//! grows with every toolkit, and an unknown instruction has to survive a round trip.
//!
//! Scopes are resolved while parsing. Every register, variable and label of a function has a name that is
//! unique in it, so passes need no symbol table.

use compact_str::CompactString;

use crate::{LocationId, Locations, Mnemonic, Type};

pub type Name = CompactString;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Module {
    /// Major and minor number of the ISA.
    pub version: (u32, u32),
    /// The words of the `.target` directive, such as `sm_52` and `debug`.
    pub target: Vec<Name>,
    /// Variables and functions, in the order of the text.
    pub items: Vec<Item>,
    pub locations: Locations,
    /// The DWARF sections of a `-G` or `-lineinfo` build.
    pub sections: Vec<Section>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Item {
    Variable(Variable),
    Function(Function),
    /// Text that no pass reads, such as an `.alias` or `.pragma` directive with its semicolon.
    Verbatim(String),
}

/// `.section .debug_info { ... }`
#[derive(Debug, Clone, PartialEq)]
pub struct Section {
    /// With its dot: `.debug_info`.
    pub name: Name,
    /// The text between the braces: labels and `.b8`, `.b16`, `.b32` and `.b64` lines.
    pub text: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    Internal,
    Visible,
    Extern,
    Weak,
    Common,
}

/// PTX ISA section 5.1, "State Spaces".
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    Const,
    Global,
    Local,
    Param,
    Shared,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Variable {
    pub linkage: Linkage,
    pub space: Space,
    pub align: Option<u32>,
    /// Qualifiers that no pass reads, verbatim: `.ptr .global`, `.attribute(.managed)`, `.texref`.
    pub qualifiers: String,
    /// `None` for the opaque types `.texref`, `.samplerref` and `.surfref`.
    pub ty: Option<Type>,
    /// 1, or the width of a `.v2` or `.v4` element.
    pub lanes: u32,
    pub name: Name,
    /// Array dimensions; 0 stands for `[]`.
    pub dimensions: Vec<u64>,
    /// Nested braces are [`Operand::Vector`]s.
    pub initializer: Option<Operand>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Function {
    pub linkage: Linkage,
    /// `.entry` rather than `.func`.
    pub is_entry: bool,
    pub name: Name,
    pub returns: Vec<Parameter>,
    pub parameters: Vec<Parameter>,
    /// What follows the parameters, verbatim: `.noreturn`, `.maxntid 128, 1, 1`.
    pub attributes: String,
    /// Indexed by [`RegId`]: the registers that the function uses, parameters included.
    pub registers: Vec<Register>,
    /// `None` for a declaration.
    pub body: Option<Vec<Statement>>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Parameter {
    Register(RegId),
    Variable(Variable),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RegId(pub u32);

#[derive(Debug, Clone, PartialEq)]
pub struct Register {
    pub name: Name,
    pub ty: Type,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Statement {
    Instruction(Instruction),
    Label(Name),
    /// A `.local`, `.param` or `.shared` variable. Registers are declared in [`Function::registers`].
    Declare(Box<Variable>),
    /// `{`, kept only around a block that declares a variable: in practice, a call and its parameters.
    Open,
    Close,
    /// `name: .branchtargets a, b;`, the table of a `brx.idx`.
    BranchTargets {
        name: Name,
        targets: Vec<Name>,
    },
    /// `name: .callprototype ...;` or `name: .calltargets ...;`, with the text after the colon.
    Prototype {
        name: Name,
        text: String,
    },
    /// A directive that no pass reads, such as `.pragma`, verbatim with its semicolon.
    Directive(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Instruction {
    pub guard: Option<Guard>,
    pub mnemonic: Mnemonic,
    pub operands: Vec<Operand>,
    /// From the last `.loc` before it.
    pub location: Option<LocationId>,
    /// The line in the parsed text, from 1; 0 if a pass made the instruction.
    pub line: u32,
}

/// `@p` or `@!p`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Guard {
    pub predicate: RegId,
    pub negated: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Operand {
    Register(RegId),
    /// `!p`
    Not(RegId),
    /// Two's complement, so `0xffffffffffffffff` is -1.
    Int(i64),
    /// The bits of a `0f` literal.
    F32(u32),
    /// The bits of a `0d` or decimal literal.
    F64(u64),
    /// A variable, function, label or special register (`%clock64`, `%tid.x`), plus a byte offset.
    Symbol(Name, i64),
    /// `[base+offset]`, where the base is a register, a symbol or an integer.
    Address(Box<Operand>, i64),
    /// `{a, b}`
    Vector(Vec<Operand>),
    /// `(a, b)`: the results or arguments of a call.
    List(Vec<Operand>),
    /// `[texture, {x, y}]`
    Coordinates(Vec<Operand>),
    /// `a|p`: the two results of `setp`, `shfl` or `tex`.
    Pair(Box<[Operand; 2]>),
    /// `generic(symbol)+offset` or `0xff(symbol)`, in an initialiser.
    Apply(Box<Name>, Box<Operand>, i64),
    /// A quoted string, without its quotes; only markers have them.
    Text(Name),
    /// `_`
    Sink,
}
