//! What an instruction reads, writes, calls and accesses.

use crate::{Instruction, Operand, RegId, Space, Type};

/// The parts of `call (results), callee, (arguments), prototype`.
#[derive(Debug, Clone, Copy)]
pub struct Call<'a> {
    pub results: &'a [Operand],
    /// A symbol, or a register for an indirect call.
    pub callee: &'a Operand,
    pub arguments: &'a [Operand],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AccessKind {
    /// `ld` and `ldu`
    Load,
    Store,
    /// `atom` and `red`
    Atomic,
}

#[derive(Debug, Clone, Copy)]
pub struct MemoryAccess<'a> {
    pub kind: AccessKind,
    /// `None` for a generic address.
    pub space: Option<Space>,
    /// A register, a symbol or an integer.
    pub base: &'a Operand,
    pub offset_bytes: i64,
    /// The type of one lane.
    pub ty: Type,
    pub size_bytes: u32,
    /// For each lane, the register that a load writes, or the value that a store or an atomic is given.
    pub values: &'a [Operand],
}

impl<'a> MemoryAccess<'a> {
    /// Each of `values` with its offset from `base`.
    pub fn lanes(&self) -> impl Iterator<Item = (i64, &'a Operand)> + use<'a> {
        let (first, step) = (self.offset_bytes, i64::from(self.ty.size_bytes()));
        (0..).map(move |lane| first.wrapping_add(lane * step)).zip(self.values)
    }
}

impl Space {
    pub fn from_name(name: &str) -> Option<Self> {
        // A sub-qualifier, as in `shared::cta`, does not change the space.
        Some(match name.split(':').next()? {
            "const" => Self::Const,
            "global" => Self::Global,
            "local" => Self::Local,
            "param" => Self::Param,
            "shared" => Self::Shared,
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        ["const", "global", "local", "param", "shared"][self as usize]
    }
}

impl Instruction {
    #[inline]
    pub fn opcode(&self) -> &'static str {
        self.mnemonic.0.opcode
    }

    /// The words after the opcode, without their dots.
    pub fn modifiers(&self) -> impl DoubleEndedIterator<Item = &'static str> + use<> {
        self.mnemonic.0.modifiers.iter().copied()
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers().any(|word| word == modifier)
    }

    /// The types among the modifiers: for `cvt`, the result's and then the source's.
    pub fn types(&self) -> impl DoubleEndedIterator<Item = Type> + use<> {
        self.mnemonic.0.types.iter().copied()
    }

    /// The last type among the modifiers.
    pub fn ty(&self) -> Option<Type> {
        self.types().next_back()
    }

    pub fn space(&self) -> Option<Space> {
        self.mnemonic.0.space
    }

    /// 1, or the width of a `.v2`, `.v4` or `.v8` instruction.
    pub fn lanes(&self) -> u32 {
        self.mnemonic.0.lanes
    }

    /// Whether the first operand is written rather than read.
    #[inline]
    pub fn has_destination(&self) -> bool {
        match self.operands.first() {
            Some(Operand::List(_)) => true,
            Some(Operand::Register(_) | Operand::Vector(_) | Operand::Pair(_) | Operand::Sink) => {
                self.mnemonic.0.has_result
            }
            _ => false,
        }
    }

    #[inline]
    pub fn destination(&self) -> Option<&Operand> {
        self.operands.first().filter(|_| self.has_destination())
    }

    /// The operands that are read.
    #[inline]
    pub fn sources(&self) -> &[Operand] {
        &self.operands[usize::from(self.has_destination())..]
    }

    pub fn sources_mut(&mut self) -> &mut [Operand] {
        let first = usize::from(self.has_destination());
        &mut self.operands[first..]
    }

    pub fn for_each_written(&self, mut visit: impl FnMut(RegId)) {
        if let Some(destination) = self.destination() {
            destination.for_each_register(&mut visit);
        }
    }

    /// Includes the guard and the registers in addresses.
    pub fn for_each_read(&self, mut visit: impl FnMut(RegId)) {
        if let Some(guard) = self.guard {
            visit(guard.predicate);
        }
        self.sources().iter().for_each(|operand| operand.for_each_register(&mut visit));
    }

    /// Visits every register that the instruction mentions.
    pub fn for_each_register_mut(&mut self, mut visit: impl FnMut(&mut RegId)) {
        self.guard.iter_mut().for_each(|guard| visit(&mut guard.predicate));
        for operand in &mut self.operands {
            operand.for_each_leaf_mut(&mut |leaf| {
                if let Operand::Register(register) | Operand::Not(register) = leaf {
                    visit(register);
                }
            });
        }
    }

    #[inline]
    pub fn call(&self) -> Option<Call<'_>> {
        if self.opcode() != "call" {
            return None;
        }
        let (callee, rest) = self.sources().split_first()?;
        let arguments = match rest.first() {
            Some(Operand::List(arguments)) => arguments.as_slice(),
            _ => &[],
        };
        Some(Call { results: self.destination().map_or(&[], Operand::elements), callee, arguments })
    }

    /// The name of the function that a direct call calls.
    #[inline]
    pub fn callee(&self) -> Option<&str> {
        self.call()?.callee.symbol()
    }

    pub fn access(&self) -> Option<MemoryAccess<'_>> {
        let (kind, position) = match self.opcode() {
            "ld" | "ldu" => (AccessKind::Load, 1),
            "st" => (AccessKind::Store, 0),
            "atom" => (AccessKind::Atomic, 1),
            "red" => (AccessKind::Atomic, 0),
            _ => return None,
        };
        let Operand::Address(base, offset_bytes) = self.operands.get(position)? else { return None };
        let ty = self.ty()?;
        let size_bytes = ty.size_bytes().saturating_mul(self.lanes());
        let values = self.operands.get(if kind == AccessKind::Load { 0 } else { position + 1 })?.elements();
        let offset_bytes = *offset_bytes;
        Some(MemoryAccess { kind, space: self.space(), base, offset_bytes, ty, size_bytes, values })
    }

    /// Whether control can go anywhere but to the next statement.
    #[inline]
    pub fn ends_block(&self) -> bool {
        self.mnemonic.0.ends_block
    }
}

impl Operand {
    #[inline]
    pub fn register(&self) -> Option<RegId> {
        if let Self::Register(register) = self { Some(*register) } else { None }
    }

    #[inline]
    pub fn symbol(&self) -> Option<&str> {
        if let Self::Symbol(name, _) = self { Some(name) } else { None }
    }

    /// The members of a vector, list or pair; any other operand is its own only member.
    #[inline]
    pub fn elements(&self) -> &[Operand] {
        match self {
            Self::Vector(elements) | Self::List(elements) => elements,
            Self::Pair(pair) => pair.as_slice(),
            _ => std::slice::from_ref(self),
        }
    }

    pub fn elements_mut(&mut self) -> &mut [Operand] {
        match self {
            Self::Vector(elements) | Self::List(elements) => elements,
            Self::Pair(pair) => pair.as_mut_slice(),
            _ => std::slice::from_mut(self),
        }
    }

    /// Visits the operands that hold no others.
    pub fn for_each_leaf<'a>(&'a self, visit: &mut impl FnMut(&'a Operand)) {
        match self {
            Self::Address(inner, _) | Self::Apply(_, inner, _) => inner.for_each_leaf(visit),
            Self::Vector(all) | Self::List(all) | Self::Coordinates(all) => {
                all.iter().for_each(|inner| inner.for_each_leaf(visit));
            }
            Self::Pair(pair) => pair.iter().for_each(|inner| inner.for_each_leaf(visit)),
            _ => visit(self),
        }
    }

    pub fn for_each_leaf_mut(&mut self, visit: &mut impl FnMut(&mut Operand)) {
        match self {
            Self::Address(inner, _) | Self::Apply(_, inner, _) => inner.for_each_leaf_mut(visit),
            Self::Vector(all) | Self::List(all) | Self::Coordinates(all) => {
                all.iter_mut().for_each(|inner| inner.for_each_leaf_mut(visit));
            }
            Self::Pair(pair) => pair.iter_mut().for_each(|inner| inner.for_each_leaf_mut(visit)),
            _ => visit(self),
        }
    }

    #[inline]
    pub fn for_each_register(&self, visit: &mut impl FnMut(RegId)) {
        let mut visit_leaf = |leaf: &Self| {
            if let Self::Register(register) | Self::Not(register) = leaf {
                visit(*register);
            }
        };
        // Most operands are leaves, and the recursive function cannot be inlined.
        match self {
            Self::Register(_) | Self::Int(_) => visit_leaf(self),
            _ => self.for_each_leaf(&mut visit_leaf),
        }
    }
}
