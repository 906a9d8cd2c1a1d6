//! What each name means at the current point of a function.
//!
//! A register gets its id when it is first used. Dr.Jit declares thousands that it never uses, and ids in
//! order of use make a printed module parse back to an equal one.

use compact_str::format_compact;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Name, Operand, RegId, Register, Type};

#[derive(Default)]
pub(super) struct Scopes<'a> {
    /// The function's own scope is `outermost`, which also stands in for the module's.
    outermost: Scope<'a>,
    nested: Vec<Scope<'a>>,
    registers: Vec<Register>,
    taken: FxHashSet<Name>,
}

#[derive(Default)]
struct Scope<'a> {
    names: FxHashMap<&'a str, Meaning>,
    /// `%r<8>`, by its prefix.
    ranges: FxHashMap<&'a str, (Type, u32)>,
}

enum Meaning {
    Unused(Type),
    Register(RegId),
    Variable(Name),
}

impl<'a> Scope<'a> {
    fn type_in_range(&self, name: &str) -> Option<Type> {
        let first_digit = name.trim_end_matches(|c: char| c.is_ascii_digit()).len();
        (first_digit..name.len()).find_map(|split| {
            let &(ty, count) = self.ranges.get(&name[..split])?;
            (name[split..].parse::<u32>().ok()? < count).then_some(ty)
        })
    }
}

fn unique(taken: &mut FxHashSet<Name>, name: &str) -> Name {
    let mut candidate = Name::from(name);
    while !taken.insert(candidate.clone()) {
        candidate = format_compact!("{candidate}${}", taken.len());
    }
    candidate
}

impl<'a> Scopes<'a> {
    pub fn open(&mut self) {
        self.nested.push(Scope::default());
    }

    pub fn close(&mut self) {
        self.nested.pop();
    }

    fn innermost(&mut self) -> &mut Scope<'a> {
        self.nested.last_mut().unwrap_or(&mut self.outermost)
    }

    pub fn declare_register(&mut self, name: &'a str, ty: Type) {
        self.innermost().names.insert(name, Meaning::Unused(ty));
    }

    pub fn declare_range(&mut self, prefix: &'a str, ty: Type, count: u32) {
        self.innermost().ranges.insert(prefix, (ty, count));
    }

    pub fn declare_parameter(&mut self, name: &'a str, ty: Type) -> RegId {
        let id = RegId(self.registers.len() as u32);
        self.registers.push(Register { name: unique(&mut self.taken, name), ty });
        self.outermost.names.insert(name, Meaning::Register(id));
        id
    }

    /// Returns the name that the variable goes by from here on.
    pub fn declare_variable(&mut self, name: &'a str) -> Name {
        let renamed = unique(&mut self.taken, name);
        self.innermost().names.insert(name, Meaning::Variable(renamed.clone()));
        renamed
    }

    /// Forgets the module-level variables declared so far: they keep their names, so need no entry.
    pub fn reset(&mut self) {
        *self = Self::default();
    }

    pub fn resolve(&mut self, name: &'a str) -> Operand {
        for scope in self.nested.iter_mut().rev().chain([&mut self.outermost]) {
            let ty = match scope.names.get(name) {
                Some(Meaning::Register(id)) => return Operand::Register(*id),
                Some(Meaning::Variable(renamed)) => return Operand::Symbol(renamed.clone(), 0),
                Some(Meaning::Unused(ty)) => Some(*ty),
                None => scope.type_in_range(name),
            };
            if let Some(ty) = ty {
                let id = RegId(self.registers.len() as u32);
                self.registers.push(Register { name: unique(&mut self.taken, name), ty });
                scope.names.insert(name, Meaning::Register(id));
                return Operand::Register(id);
            }
        }
        Operand::Symbol(name.into(), 0)
    }

    pub fn into_registers(self) -> Vec<Register> {
        self.registers
    }
}
