//! Where each pointer came from.
//!
//! An access is judged against the allocation of its pointer's *root*: the value, loaded or passed in, that
//! arithmetic then moved. A pointer into a variable, on the stack or not, needs no root, since its bounds are known
//! here. The analysis ignores the order of instructions; [`super::roots`] follows the roots at run time.

use hotpixel_ptx::{Instruction, Name, Operand, Parameter, RegId, Space, Statement};
use rustc_hash::FxHashMap;

use crate::analysis::Definitions;
use crate::intrinsics::returns_internal_pointer;
use crate::passes::Rewriter;

#[derive(Debug, Clone, PartialEq)]
pub enum Origin {
    /// Nothing is known yet; in the end, a register that is never written.
    Unset,
    /// An index or an offset.
    Integer,
    /// The difference of two values that may be pointers. Adding it may lead into any allocation.
    Distance,
    Object(Object),
    /// OptiX's own memory, whose bounds we cannot know.
    Internal,
    /// Found at run time from the root.
    Rooted,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Object {
    pub variable: Name,
    pub space: Space,
    pub align_bytes: u32,
    pub size_bytes: i64,
    /// Where in the variable the pointer is, if that is fixed.
    pub offset_bytes: Option<i64>,
}

/// The operands that a 64-bit result takes its root from.
pub enum Parents<'a> {
    /// The result is its own root.
    None,
    One(&'a Operand),
    /// One is the pointer and the other an offset, but the code does not show which.
    Either(&'a Operand, &'a Operand),
    /// `selp`
    Chosen(&'a Operand, &'a Operand, &'a Operand),
}

pub struct Origins<'a> {
    of_register: Vec<Origin>,
    variables: FxHashMap<Name, Object>,
    pub definitions: &'a Definitions<'a>,
}

impl<'a> Origins<'a> {
    pub fn new(rewriter: &Rewriter, body: &'a [Statement], definitions: &'a Definitions<'a>) -> Self {
        let function = &rewriter.function;
        let mut origins = Self {
            of_register: vec![Origin::Unset; function.registers.len()],
            variables: mentioned_variables(rewriter, body),
            definitions,
        };
        for parameter in &function.parameters {
            if let Parameter::Register(register) = parameter {
                origins.of_register[register.index()] = Origin::Rooted;
            }
        }
        let mut writes: Vec<(RegId, &Instruction)> = Vec::new();
        for instruction in body.iter().filter_map(Statement::instruction) {
            instruction.for_each_written(|register| match function[register].ty.size_bytes() {
                8 => writes.push((register, instruction)),
                _ => origins.of_register[register.index()] = Origin::Integer,
            });
        }
        // A register changes a few times at most, and most are written before they are read.
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &(register, instruction) in &writes {
                let joined = join(&origins.of_register[register.index()], origins.result(instruction));
                changed |= joined != origins.of_register[register.index()];
                origins.of_register[register.index()] = joined;
            }
        }
        origins
    }

    pub fn of(&self, operand: &Operand) -> Origin {
        match operand {
            Operand::Register(register) => {
                self.of_register.get(register.index()).cloned().unwrap_or(Origin::Unset)
            }
            Operand::Symbol(name, offset) => match self.variables.get(name) {
                Some(whole) => Origin::Object(Object { offset_bytes: Some(*offset), ..whole.clone() }),
                None if name.starts_with('%') => Origin::Integer,
                None => Origin::Internal,
            },
            Operand::Int(value) if i32::try_from(*value).is_ok() => Origin::Integer,
            _ => Origin::Rooted,
        }
    }

    pub fn parents<'i>(&self, instruction: &'i Instruction) -> Parents<'i> {
        let is_integer = |operand| self.of(operand) == Origin::Integer;
        let is_known = |operand| matches!(self.of(operand), Origin::Object(_) | Origin::Internal);
        if instruction.destination().and_then(Operand::register).is_none() {
            return Parents::None;
        }
        match (instruction.opcode(), instruction.sources()) {
            ("mov" | "cvta", [source]) if !matches!(source, Operand::Vector(_)) => Parents::One(source),
            ("cvt", [source]) if instruction.types().all(|ty| ty.size_bytes() == 8 && !ty.is_float()) => {
                Parents::One(source)
            }
            ("add", [a, b]) if self.of(a) == Origin::Distance || self.of(b) == Origin::Distance => {
                Parents::None
            }
            ("add", [a, b]) if is_integer(b) || is_known(a) => Parents::One(a),
            ("add", [a, b]) if is_integer(a) || is_known(b) => Parents::One(b),
            ("add", [a, b]) => Parents::Either(a, b),
            ("sub", [a, b]) if is_integer(b) => Parents::One(a),
            ("mad", [_, _, base]) => Parents::One(base),
            // Rounding an address down, or adding to one whose low bits are zero.
            ("and", [a, mask])
                if self.definitions.integer(mask).is_some_and(|mask| (-4096..0).contains(&mask)) =>
            {
                Parents::One(a)
            }
            ("or", [a, bits])
                if self.definitions.integer(bits).is_some_and(|bits| (0..4096).contains(&bits)) =>
            {
                Parents::One(a)
            }
            ("selp", [a, b, predicate]) => Parents::Chosen(a, b, predicate),
            _ => Parents::None,
        }
    }

    fn result(&self, instruction: &'a Instruction) -> Origin {
        let sources = instruction.sources();
        if matches!(instruction.opcode(), "add" | "sub")
            && sources.iter().any(|source| self.of(source) == Origin::Unset)
        {
            return Origin::Unset;
        }
        match self.parents(instruction) {
            Parents::One(parent) => self.moved(self.of(parent), instruction),
            Parents::Either(..) => Origin::Rooted,
            Parents::Chosen(a, b, _) => join(&self.of(a), self.of(b)),
            Parents::None => match instruction.opcode() {
                "cvt" | "mul" | "shl" | "shr" | "div" | "rem" | "bfe" => Origin::Integer,
                "sub" => Origin::Distance,
                "and" if sources.iter().any(|source| self.definitions.constant(source).is_some()) => {
                    Origin::Integer
                }
                "neg" | "not" if sources.iter().any(|source| self.of(source) == Origin::Rooted) => {
                    Origin::Distance
                }
                "neg" | "not" => Origin::Integer,
                "ld" | "ldu" if instruction.ty().is_some_and(|ty| ty.size_bytes() < 8) => Origin::Integer,
                "call" if instruction.callee().is_some_and(returns_internal_pointer) => Origin::Internal,
                _ => Origin::Rooted,
            },
        }
    }

    fn moved(&self, origin: Origin, instruction: &'a Instruction) -> Origin {
        let Origin::Object(mut object) = origin else { return origin };
        let step = match (instruction.opcode(), instruction.sources()) {
            ("mov" | "cvta" | "cvt", _) => Some(0),
            ("add", [a, b]) => self.definitions.integer(b).or(self.definitions.integer(a)),
            _ => None,
        };
        object.offset_bytes =
            object.offset_bytes.zip(step).and_then(|(offset, step)| offset.checked_add(step));
        Origin::Object(object)
    }

    /// The array stride, if the address is a pointer plus a multiple of a constant.
    pub fn stride_bytes(&self, address: &'a Operand) -> Option<u32> {
        let scale = |product: &Instruction| match (product.opcode(), product.sources()) {
            ("mul" | "mad", [_, factor, ..]) => self.definitions.integer(factor),
            ("shl", [_, bits]) => 1i64.checked_shl(self.definitions.integer(bits)?.try_into().ok()?),
            _ => None,
        };
        let widened = |term: &'a Instruction| match (term.opcode(), term.sources()) {
            ("cvt", [narrow]) => self.definitions.source(narrow),
            _ => Some(term),
        };
        let chain =
            std::iter::successors(self.definitions.source(address), |step| match self.parents(step) {
                Parents::One(parent) => self.definitions.source(parent),
                _ => None,
            });
        let stride = chain.take(8).find_map(|step| match step.opcode() {
            "add" => step.sources().iter().find_map(|term| scale(widened(self.definitions.source(term)?)?)),
            _ => scale(step),
        });
        u32::try_from(stride?).ok().filter(|&stride| stride > 0)
    }
}

/// The variables that the body names, each as an object. An array of unknown length is not among them.
fn mentioned_variables(rewriter: &Rewriter, body: &[Statement]) -> FxHashMap<Name, Object> {
    let mut variables: Vec<_> =
        body.iter().filter_map(|s| if let Statement::Declare(v) = s { Some(&**v) } else { None }).collect();
    for operand in
        body.iter().filter_map(Statement::instruction).flat_map(|instruction| &instruction.operands)
    {
        operand.for_each_leaf(&mut |leaf| {
            variables.extend(leaf.symbol().and_then(|name| rewriter.outside.variables.get(name)))
        });
    }
    let object = |variable: &hotpixel_ptx::Variable| Object {
        variable: variable.name.clone(),
        space: variable.space,
        align_bytes: variable.align.or(variable.ty.map(|ty| ty.size_bytes())).unwrap_or(1),
        size_bytes: variable.size_bytes().min(1 << 40) as i64,
        offset_bytes: Some(0),
    };
    variables
        .into_iter()
        .filter(|variable| variable.size_bytes() > 0)
        .map(|v| (v.name.clone(), object(v)))
        .collect()
}

/// The origin of a register that gets values of both origins.
fn join(a: &Origin, b: Origin) -> Origin {
    match (a, b) {
        (Origin::Unset, b) => b,
        (a, Origin::Unset) => a.clone(),
        (a, b) if *a == b => b,
        (Origin::Object(a), Origin::Object(b)) if a.variable == b.variable => Origin::Object(Object {
            offset_bytes: a.offset_bytes.filter(|_| a.offset_bytes == b.offset_bytes),
            ..a.clone()
        }),
        (Origin::Internal, _) | (_, Origin::Internal) => Origin::Internal,
        (Origin::Distance, Origin::Integer) | (Origin::Integer, Origin::Distance) => Origin::Distance,
        _ => Origin::Rooted,
    }
}
