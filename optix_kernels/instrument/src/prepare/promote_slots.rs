//! Moves stack slots that are only ever accessed at fixed addresses into registers.
//!
//! A `-G` build keeps every struct and reference on the stack, where the origin of a pointer or of a NaN would
//! be lost. A variable stays in memory if its address is used for anything but a fixed access inside it.
//!
//! A reference is a slot that is stored once, with the address of another. The search assumes that such a slot
//! will be promoted, so that accesses through it count as fixed, and starts again without it if it was wrong.

use std::collections::BTreeMap;

use compact_str::format_compact;
use hotpixel_ptx::{
    AccessKind, Function, Instruction, MemoryAccess, Name, Operand, RegId, Space, Statement, Type,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{bits_type, copy};
use crate::analysis::Definitions;

/// A `.local` variable and an offset in it.
type Slot<'a> = (&'a str, i64);

/// The size in bytes of each `.local` variable.
type Sizes = FxHashMap<Name, i64>;

/// After so many wrong guesses, no slot is taken for a reference.
const MAX_GUESSES: usize = 16;

pub fn run(function: &mut Function) {
    let locals = function.variables().filter(|variable| variable.space == Space::Local);
    let sizes: Sizes =
        locals.map(|local| (local.name.clone(), local.size_bytes().min(1 << 40) as i64)).collect();
    let Some(body) = function.body.take_if(|_| !sizes.is_empty()) else { return };
    let definitions = Definitions::new(function, &body);
    let mut not_references = Some(FxHashSet::default());
    for guess in 1.. {
        let mut search = Search::new(function, &definitions, &sizes, not_references.as_ref());
        search.scan(&body);
        let promoted = search.promotable();
        let sound = |slot: &Slot| promoted.contains_key(slot) && search.slots[slot].stores == 1;
        let wrong: Vec<Slot> = search.references.keys().filter(|slot| !sound(slot)).copied().collect();
        if wrong.is_empty() {
            let Search { addresses, in_memory, slots, .. } = search;
            let left = slots.keys().filter(|slot| !promoted.contains_key(slot)).map(|slot| slot.0);
            let needed = left.chain(in_memory).collect();
            function.body =
                Some(Rewrite { function, sizes: &sizes, addresses, promoted, needed }.apply(&body));
            return;
        }
        not_references.iter_mut().for_each(|known| known.extend(&wrong));
        not_references = not_references.filter(|_| guess < MAX_GUESSES);
    }
}

#[derive(Default)]
struct Uses {
    size_bytes: u32,
    stores: usize,
    narrowest_store_bytes: Option<u32>,
}

struct Search<'s, 'a> {
    function: &'s Function,
    definitions: &'s Definitions<'a>,
    sizes: &'s Sizes,
    not_references: Option<&'s FxHashSet<Slot<'a>>>,
    addresses: FxHashMap<RegId, Slot<'a>>,
    references: FxHashMap<Slot<'a>, Slot<'a>>,
    slots: BTreeMap<Slot<'a>, Uses>,
    in_memory: FxHashSet<&'a str>,
}

fn address_of<'a>(
    operand: &'a Operand,
    sizes: &Sizes,
    known: &FxHashMap<RegId, Slot<'a>>,
) -> Option<Slot<'a>> {
    match operand {
        Operand::Symbol(name, offset) => sizes.contains_key(name).then_some((name, *offset)),
        _ => known.get(&operand.register()?).copied(),
    }
}

impl<'s, 'a> Search<'s, 'a> {
    fn new(
        function: &'s Function,
        definitions: &'s Definitions<'a>,
        sizes: &'s Sizes,
        not_references: Option<&'s FxHashSet<Slot<'a>>>,
    ) -> Self {
        let (addresses, references, slots, in_memory) = Default::default();
        Self { function, definitions, sizes, not_references, addresses, references, slots, in_memory }
    }

    fn address(&self, operand: &'a Operand) -> Option<Slot<'a>> {
        address_of(operand, self.sizes, &self.addresses)
    }

    fn scan(&mut self, body: &'a [Statement]) {
        let instructions = || body.iter().filter_map(Statement::instruction);
        let understood: Vec<bool> =
            instructions().map(|i| self.derive(i).or_else(|| self.access(i)).is_some()).collect();
        for (instruction, understood) in instructions().zip(understood) {
            let fixed = instruction.access().filter(|_| understood);
            let mut escaped = Vec::new();
            match fixed {
                None if understood => {}
                None => instruction
                    .sources()
                    .iter()
                    .for_each(|o| o.for_each_leaf(&mut |leaf| escaped.extend(self.address(leaf)))),
                Some(access) => escaped.extend(self.escaping_through(&access)),
            }
            self.in_memory.extend(escaped.into_iter().map(|address| address.0));
        }
    }

    /// Notes an address that is another plus a constant.
    fn derive(&mut self, instruction: &'a Instruction) -> Option<()> {
        let result = instruction.destination()?.register().filter(|&r| !self.definitions.varies(r))?;
        let mut address = self.address(instruction.operands.get(1)?)?;
        match (instruction.opcode(), instruction.operands.get(2)) {
            ("mov" | "cvta", None) => {}
            ("add", Some(step)) => address.1 = address.1.checked_add(self.definitions.integer(step)?)?,
            _ => return None,
        }
        self.addresses.insert(result, address);
        Some(())
    }

    /// Notes a plain load or store at a fixed address.
    fn access(&mut self, instruction: &'a Instruction) -> Option<()> {
        let access =
            instruction.access().filter(|a| a.kind != AccessKind::Atomic && !instruction.has("volatile"))?;
        let (variable, base) = self.address(access.base)?;
        let (first, size_bytes) = (base.checked_add(access.offset_bytes)?, access.ty.size_bytes());
        let inside = first >= 0 && first <= self.sizes[variable] - i64::from(access.size_bytes);
        let convertible = |value: &Operand| {
            let ty = value.register().map_or(bits_type(size_bytes), |register| self.function[register].ty);
            ty.size_bytes() > 1 && (ty.size_bytes() == size_bytes || !ty.is_float())
        };
        if !inside
            || size_bytes > 8
            || first % i64::from(access.size_bytes.max(1)) != 0
            || !access.values.iter().all(convertible)
        {
            return None;
        }
        for (offset, value) in access.lanes() {
            let slot = (variable, base + offset);
            let uses = self.slots.entry(slot).or_default();
            uses.size_bytes = uses.size_bytes.max(size_bytes);
            if access.kind == AccessKind::Store {
                uses.stores += 1;
                uses.narrowest_store_bytes = Some(uses.narrowest_store_bytes.unwrap_or(8).min(size_bytes));
                let may_refer =
                    size_bytes == 8 && self.not_references.is_some_and(|known| !known.contains(&slot));
                if let Some(target) = self.address(value).filter(|_| may_refer) {
                    self.references.entry(slot).or_insert(target);
                }
            } else if let (Some(target), Some(register)) = (self.references.get(&slot), value.register())
                && size_bytes == 8
                && !self.definitions.varies(register)
            {
                self.addresses.insert(register, *target);
            }
        }
        Some(())
    }

    /// The addresses that a fixed access moves to where the search cannot follow them.
    fn escaping_through(&self, access: &MemoryAccess<'a>) -> Vec<Slot<'a>> {
        let Some((variable, base)) = self.address(access.base) else {
            return Vec::new();
        };
        let escaping = |(offset, value): (i64, &'a Operand)| match (
            access.kind,
            self.references.get(&(variable, base + offset)),
            self.address(value),
        ) {
            (AccessKind::Load, Some(target), None) => Some(*target),
            (AccessKind::Store, None, stored) => stored,
            _ => None,
        };
        access.lanes().filter_map(escaping).collect()
    }

    /// The slots that can live in a register, with their sizes.
    fn promotable(&self) -> BTreeMap<Slot<'a>, u32> {
        let whole = |uses: &Uses| uses.narrowest_store_bytes.is_none_or(|bytes| bytes == uses.size_bytes);
        let mut promoted: BTreeMap<Slot, u32> = BTreeMap::new();
        let mut covered_to: Slot = ("", 0);
        for (&slot, uses) in &self.slots {
            let end = (slot.0, slot.1 + i64::from(uses.size_bytes));
            if whole(uses)
                && !self.in_memory.contains(slot.0)
                && covered_to <= slot
                && self.slots.range(slot..end).nth(1).is_none()
            {
                promoted.insert(slot, uses.size_bytes);
            }
            covered_to = covered_to.max(end);
        }
        promoted
    }
}

struct Rewrite<'s, 'a> {
    function: &'s mut Function,
    sizes: &'s Sizes,
    addresses: FxHashMap<RegId, Slot<'a>>,
    promoted: BTreeMap<Slot<'a>, u32>,
    /// The variables of which something stays in memory.
    needed: FxHashSet<&'a str>,
}

impl<'a> Rewrite<'_, 'a> {
    fn is_gone(&self, operand: &'a Operand) -> bool {
        address_of(operand, self.sizes, &self.addresses)
            .is_some_and(|address| !self.needed.contains(address.0))
    }

    fn apply(self, body: &'a [Statement]) -> Vec<Statement> {
        let new_register =
            |(&slot, &size): (&Slot<'a>, &u32)| (slot, self.function.new_register(bits_type(size)));
        let registers: FxHashMap<Slot, RegId> = self.promoted.iter().map(new_register).collect();
        let mut out = Vec::with_capacity(body.len());
        for statement in body {
            let instruction = match statement {
                Statement::Instruction(instruction) => instruction,
                Statement::Declare(v)
                    if self.sizes.contains_key(&v.name) && !self.needed.contains(&*v.name) =>
                {
                    continue;
                }
                _ => {
                    out.push(statement.clone());
                    continue;
                }
            };
            let fixed = instruction
                .access()
                .and_then(|a| Some((a, address_of(a.base, self.sizes, &self.addresses)?)));
            let register_at = |(variable, base): Slot<'a>, offset: i64| {
                registers.get(&(variable, base.wrapping_add(offset))).copied()
            };
            match fixed {
                Some((access, base))
                    if access.lanes().any(|(offset, _)| register_at(base, offset).is_some()) =>
                {
                    let lanes =
                        access.lanes().filter(|(_, value)| **value != Operand::Sink && !self.is_gone(value));
                    let lane = |(offset, value)| self.lane(&access, offset, value, register_at(base, offset));
                    out.extend(lanes.map(lane).map(|replacement| replacement.replacing(instruction).into()));
                }
                _ if instruction.destination().is_some_and(|result| self.is_gone(result)) => {}
                _ => out.push(statement.clone()),
            }
        }
        out
    }

    /// One lane of an access, to the slot's register or, if it has none, to memory.
    fn lane(&self, access: &MemoryAccess, offset: i64, value: &Operand, slot: Option<RegId>) -> Instruction {
        let loads = access.kind == AccessKind::Load;
        let Some(slot) = slot else {
            let space = access.space.map(|space| format_compact!(".{}", space.name())).unwrap_or_default();
            let mnemonic = format_compact!("{}{space}.{}", if loads { "ld" } else { "st" }, access.ty.name());
            let (address, value) = (hotpixel_ptx::at(access.base, offset), value.clone());
            return Instruction::new(
                mnemonic,
                if loads { vec![value, address] } else { vec![address, value] },
            );
        };
        let slot_type = self.function[slot].ty;
        let value_type: Type = value.register().map_or(slot_type, |register| self.function[register].ty);
        let (to, to_type, from) = if loads {
            (value.clone(), value_type, slot.into())
        } else {
            (slot.into(), slot_type, value.clone())
        };
        let (moved_bits, to_bits) = (8 * access.ty.size_bytes(), 8 * to_type.size_bytes());
        if value_type.size_bytes() == slot_type.size_bytes() && (!loads || moved_bits == to_bits) {
            return copy(slot_type, to, from);
        }
        if value_type.is_float() {
            // The low half of a wider slot: `cvt` would want an integer register.
            return Instruction::new(
                format_compact!("mov.b{}", 8 * slot_type.size_bytes()),
                vec![Operand::Vector(vec![to, Operand::Sink]), from],
            );
        }
        let sign = if access.ty.is_signed() { 's' } else { 'u' };
        Instruction::new(format_compact!("cvt.{sign}{to_bits}.{sign}{moved_bits}"), vec![to, from])
    }
}
