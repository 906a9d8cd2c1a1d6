//! What each instruction does to non-finite values: how they get into its result, and where they leave.

use hotpixel_ptx::{AccessKind, Instruction, MemoryAccess, Operand, Space, Type};

use crate::analysis::Definitions;
use crate::intrinsics::{Trace, is_intrinsic, passed_arguments, returns_passed_value};
use crate::passes::lower_markers;
use crate::passes::optimistic::HANDOVER;

#[derive(Clone, Copy)]
pub enum Rule<'a> {
    /// The result is not a float, or is one that OptiX vouches for.
    Clean,
    /// A float operation that can make a NaN or an Inf.
    Arithmetic {
        operands: &'a [Operand],
        effect: Effect,
    },
    /// The same bits: `mov`, also when it packs a vector.
    Copy(&'a [Operand]),
    /// Finite exactly if the operand is: `neg`, `abs`, a rounding or a widening.
    Sign(&'a Operand),
    /// Bit operations and unpacking, after which the value has to be looked at again.
    Bits(&'a [Operand]),
    Select {
        choices: &'a [Operand],
        predicate: &'a Operand,
    },
    MinMax(&'a [Operand]),
    Shuffle(&'a Operand),
    /// The results come from memory, a texture or another function.
    Arrive {
        results: &'a [Operand],
        from: Place<'a>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// A sum or product: it rarely makes a non-finite value, and never hides one.
    Plain,
    /// It has poles or a limited domain.
    Partial,
    /// Besides, a non-finite operand can give a finite result.
    Hiding,
}

#[derive(Clone, Copy)]
pub enum Place<'a> {
    Memory(MemoryAccess<'a>),
    Image,
    /// A payload, an attribute or a call.
    Passed,
    Marker,
    Ray,
    /// From the optimistic body to the full one.
    Handover,
}

impl Place<'_> {
    /// Whether only this thread's own code can see the place.
    pub fn is_private(self) -> bool {
        match self {
            Self::Memory(access) => matches!(access.space, Some(Space::Local | Space::Param | Space::Shared)),
            Self::Passed => true,
            Self::Image | Self::Marker | Self::Ray | Self::Handover => false,
        }
    }

    pub fn is_generic(self) -> bool {
        matches!(self, Self::Memory(MemoryAccess { space: None, .. }))
    }
}

impl<'a> Rule<'a> {
    pub fn of(instruction: &'a Instruction, definitions: &Definitions) -> Self {
        let sources = instruction.sources();
        let Some(destination) = instruction.destination() else { return Self::Clean };
        let arithmetic = |effect| Self::Arithmetic { operands: sources, effect };
        let is_float = || {
            destination.register().is_some()
                && instruction.types().all(Type::is_float)
                && instruction.ty().is_some()
        };
        let saturates = || instruction.modifiers().any(|word| matches!(word, "sat" | "satfinite" | "relu"));
        match (instruction.opcode(), sources) {
            ("mov", [_]) if matches!(destination, Operand::Vector(_)) => Self::Bits(sources),
            ("mov", [source]) => Self::Copy(source.elements()),
            ("selp", [_, _, predicate]) => Self::Select { choices: &sources[..2], predicate },
            ("and" | "or" | "xor" | "lop3" | "slct", _)
                if instruction.ty().is_some_and(|ty| ty.size_bytes() >= 4) =>
            {
                Self::Bits(sources)
            }
            ("cvt" | "shl" | "shr" | "bfi", _) if moves_floats(instruction, definitions) => {
                Self::Bits(sources)
            }
            // `hypotf` orders floats by their bits.
            ("min" | "max", _) if matches!(instruction.ty(), Some(Type::S32 | Type::U32)) => {
                Self::Bits(sources)
            }
            ("shfl", [value, ..]) => Self::Shuffle(value),
            ("ld" | "ldu", _) => match instruction.access() {
                Some(access) => Self::Arrive { results: access.values, from: Place::Memory(access) },
                None => Self::Clean,
            },
            ("tex" | "tld4" | "suld", _) => {
                let texels = if let Operand::Pair(pair) = destination { &pair[0] } else { destination };
                Self::Arrive { results: texels.elements(), from: Place::Image }
            }
            ("call", _) => Self::of_call(instruction, destination.elements(), definitions),
            (_, []) => Self::Clean,
            _ if !is_float() => Self::Clean,
            ("cvt", [source])
                if !saturates()
                    && instruction.types().is_sorted_by_key(|ty| std::cmp::Reverse(ty.size_bytes())) =>
            {
                Self::Sign(source)
            }
            ("neg" | "abs", [source]) | ("copysign", [_, source]) => Self::Sign(source),
            ("min" | "max", [_, _])
                if matches!(instruction.ty(), Some(Type::F32 | Type::F64)) && !instruction.has("NaN") =>
            {
                Self::MinMax(sources)
            }
            ("add" | "sub" | "mul" | "fma" | "mad", _) if !saturates() => arithmetic(Effect::Plain),
            ("sqrt" | "lg2" | "sin" | "cos" | "cvt", _) if !saturates() => arithmetic(Effect::Partial),
            (
                "add" | "sub" | "mul" | "fma" | "mad" | "cvt" | "div" | "rcp" | "rsqrt" | "ex2" | "tanh"
                | "min" | "max",
                _,
            ) => arithmetic(Effect::Hiding),
            _ => Self::Clean,
        }
    }

    fn of_call(instruction: &'a Instruction, results: &'a [Operand], definitions: &Definitions) -> Self {
        let callee = instruction.callee().unwrap_or_default();
        match Trace::of(instruction, definitions) {
            Some(trace) => Self::Arrive { results: &results[..trace.payload.len()], from: Place::Passed },
            None if is_intrinsic(callee) && !returns_passed_value(callee) => Self::Clean,
            None => Self::Arrive { results, from: Place::Passed },
        }
    }

    /// The operands whose tags the result can inherit.
    pub fn inputs(self) -> &'a [Operand] {
        match self {
            Self::Clean | Self::Arrive { .. } => &[],
            Self::Arithmetic { operands, .. }
            | Self::Copy(operands)
            | Self::Bits(operands)
            | Self::MinMax(operands) => operands,
            Self::Select { choices, .. } => choices,
            Self::Sign(operand) | Self::Shuffle(operand) => std::slice::from_ref(operand),
        }
    }

    /// Whether the result has the very bits of an input.
    pub fn copies(self) -> bool {
        matches!(self, Self::Copy(_) | Self::Select { .. } | Self::Shuffle(_))
    }
}

/// Whether this is how a compiler treats floats as integers: it packs two into a 64-bit word, takes one out, or
/// changes only a sign.
pub fn moves_floats(instruction: &Instruction, definitions: &Definitions) -> bool {
    const SIGN: u32 = 1 << 31;
    let is_sign_mask = |mask: &Operand| definitions.integer(mask).is_some_and(|mask| mask as u32 == SIGN);
    let is_only_a_sign = |part: &Operand| {
        let source = definitions.source(part).filter(|source| source.opcode() == "and");
        is_sign_mask(part) || source.is_some_and(|source| source.sources().iter().any(is_sign_mask))
    };
    match (instruction.mnemonic.as_str(), instruction.sources()) {
        ("cvt.u32.u64" | "cvt.u64.u32" | "or.b64", _) => true,
        ("shl.b64" | "shr.u64", [_, bits]) | ("bfi.b64", [_, _, _, bits]) => {
            definitions.integer(bits) == Some(32)
        }
        ("and.b64" | "xor.b64", [_, mask]) => definitions.integer(mask).is_some_and(|mask| {
            [mask, mask >> 32].iter().all(|&half| [0, u32::MAX, SIGN, !SIGN].contains(&(half as u32)))
        }),
        ("and.b32", [_, mask]) => definitions.integer(mask).is_some_and(|mask| mask as u32 == !SIGN),
        ("or.b32" | "xor.b32", parts) => parts.iter().any(is_only_a_sign),
        _ => instruction.opcode() == "mov",
    }
}

/// Values that leave the function's registers together.
pub struct Departure<'a> {
    pub values: &'a [Operand],
    pub to: Place<'a>,
}

pub fn departures<'a>(instruction: &'a Instruction, definitions: &Definitions) -> [Option<Departure<'a>>; 2] {
    let leave = |values, to| Some(Departure { values, to });
    if let Some(access) = instruction.access() {
        let stores_floats = access.kind == AccessKind::Store
            || (access.kind == AccessKind::Atomic && (access.ty.is_float() || instruction.has("exch")));
        return [leave(access.values, Place::Memory(access)).filter(|_| stores_floats), None];
    }
    match (instruction.opcode(), instruction.call()) {
        ("sust", _) => {
            [instruction.operands.get(1).and_then(|texel| leave(texel.elements(), Place::Image)), None]
        }
        ("marker", _) if instruction.mnemonic == HANDOVER => {
            [leave(&instruction.operands, Place::Handover), None]
        }
        ("marker", _) => [leave(lower_markers::floats(instruction), Place::Marker), None],
        (_, None) => [None, None],
        (_, Some(call)) => match (Trace::of(instruction, definitions), call.callee.symbol()) {
            (Some(trace), _) => {
                let ray = trace
                    .ray
                    .and_then(|first| leave(&call.arguments[first..=first + Trace::TMAX], Place::Ray));
                [ray, leave(&call.arguments[trace.payload], Place::Passed)]
            }
            (None, Some(callee)) if is_intrinsic(callee) => {
                [leave(&call.arguments[passed_arguments(callee, call.arguments.len())], Place::Passed), None]
            }
            (None, _) => [leave(call.arguments, Place::Passed), None],
        },
    }
}
