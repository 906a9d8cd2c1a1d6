//! Gives each object in a function's stack frame a variable of its own, and so bounds of its own.
//!
//! NVVM puts all of a function's arrays and structs into one variable, `__local_depot`. It takes the address
//! of each with `add.u64 d, %SP, start`, and uses `add.s64` for all other pointer arithmetic. So the starts
//! can be read off the code, and an object ends at the latest where the next one starts. A `-G` build also has
//! variables whose address is never taken; its DWARF gives their starts, and every variable's end.

use std::collections::{BTreeMap, BTreeSet};

use compact_str::format_compact;
use hotpixel_ptx::dwarf::{Scope, Storage};
use hotpixel_ptx::{
    Function, Instruction, Mnemonic, Name, Operand, RegId, Space, Statement, Type, Variable, at, op,
};
use rustc_hash::FxHashMap;

use crate::analysis::Definitions;

/// What an instruction does with the depot's address.
enum Use {
    /// Copies it, perhaps as a generic address.
    Copy {
        to: RegId,
        generic: bool,
    },
    Address {
        offset: i64,
        generic: bool,
        starts_object: bool,
    },
    Access {
        offset: i64,
        size_bytes: i64,
        generic: bool,
    },
}

pub fn run(function: &mut Function, scopes: &[Scope]) {
    let is_depot =
        |variable: &&Variable| variable.space == Space::Local && variable.name.starts_with("__local_depot");
    let Some(depot) = function.variables().find(is_depot).cloned() else { return };
    let Some(uses) = find_uses(function, &depot) else { return };
    let starts = find_starts(&depot, &uses, scopes);
    let name = |start: i64| format_compact!("{}_{start}", depot.name);
    let locate = |offset: i64| {
        starts
            .range(..=offset)
            .next_back()
            .map(|&start| (name(start), offset - start))
            .unwrap_or((name(0), offset))
    };

    let mut out = Vec::new();
    for (position, statement) in function.body.take().into_iter().flatten().enumerate() {
        match (uses.get(&position), statement) {
            (None, Statement::Declare(variable)) if variable.name == depot.name => {
                let ends = starts.iter().skip(1).copied().chain([depot.size_bytes() as i64]);
                out.extend(
                    starts.iter().zip(ends).map(|(&start, end)| declare(&depot, name(start), start, end)),
                );
            }
            (Some(Use::Copy { .. }), _) => {}
            (Some(&Use::Address { offset, generic, .. }), Statement::Instruction(mut instruction)) => {
                let (object, offset) = locate(offset);
                let base = address_of(&object, generic, &instruction, function, &mut out);
                instruction.operands.splice(1.., [base.into(), offset.into()]);
                out.push(instruction.into());
            }
            (Some(&Use::Access { offset, generic, .. }), Statement::Instruction(mut instruction)) => {
                let (object, offset) = locate(offset);
                if generic {
                    instruction.mnemonic = Mnemonic::new(&instruction.mnemonic.replacen('.', ".local.", 1));
                }
                instruction
                    .operands
                    .iter_mut()
                    .filter(|o| matches!(o, Operand::Address(..)))
                    .for_each(|o| *o = at(&object, offset));
                out.push(instruction.into());
            }
            (_, statement) => out.push(statement),
        }
    }
    function.body = Some(out);
}

/// By position in the body; `None` if the address is used in a way that could reach several objects.
fn find_uses(function: &Function, depot: &Variable) -> Option<FxHashMap<usize, Use>> {
    let definitions = Definitions::new(function, function.statements());
    let mut is_generic: FxHashMap<RegId, bool> = FxHashMap::default();
    let mut uses = FxHashMap::default();
    let instructions = || {
        function
            .statements()
            .iter()
            .enumerate()
            .filter_map(|(position, s)| Some((position, s.instruction()?)))
    };
    let frame = |operand: &Operand, is_generic: &FxHashMap<RegId, bool>| match operand {
        Operand::Symbol(name, 0) if *name == depot.name => Some(false),
        _ => is_generic.get(&operand.register()?).copied(),
    };
    for (position, instruction) in instructions() {
        let access = instruction
            .access()
            .filter(|_| matches!(instruction.opcode(), "ld" | "st") && !instruction.has("volatile"));
        let found = match (access, &*instruction.mnemonic, &*instruction.operands) {
            (Some(access), ..) if access.values.iter().all(|value| frame(value, &is_generic).is_none()) => {
                let (offset, size_bytes) = (access.offset_bytes, access.size_bytes.into());
                frame(access.base, &is_generic).map(|_| Use::Access {
                    offset,
                    size_bytes,
                    generic: access.space.is_none(),
                })
            }
            (_, mnemonic @ ("mov.u64" | "mov.b64" | "cvta.local.u64"), [Operand::Register(to), from])
                if !definitions.varies(*to) =>
            {
                frame(from, &is_generic)
                    .map(|generic| Use::Copy { to: *to, generic: generic || mnemonic.starts_with("cvta") })
            }
            (_, mnemonic @ ("add.u64" | "add.s64"), [_, base, Operand::Int(offset)]) => {
                frame(base, &is_generic).map(|generic| Use::Address {
                    offset: *offset,
                    generic,
                    starts_object: mnemonic == "add.u64",
                })
            }
            _ => None,
        };
        if let Some(Use::Copy { to, generic }) = found {
            is_generic.insert(to, generic);
        }
        uses.extend(found.map(|found| (position, found)));
    }
    let mut understood = (1..1 << 32).contains(&depot.size_bytes());
    for operand in
        instructions().filter(|(position, _)| !uses.contains_key(position)).flat_map(|(_, i)| i.sources())
    {
        operand.for_each_leaf(&mut |leaf| {
            understood &= leaf.symbol() != Some(&depot.name) && frame(leaf, &is_generic).is_none()
        });
    }
    understood.then_some(uses)
}

fn find_starts(depot: &Variable, uses: &FxHashMap<usize, Use>, scopes: &[Scope]) -> BTreeSet<i64> {
    let taken = uses.values().filter_map(|found| match found {
        Use::Address { offset, starts_object: true, .. } => Some(*offset),
        _ => None,
    });
    // Variables of different scopes may share a start.
    let mut end_of: BTreeMap<i64, i64> = BTreeMap::new();
    for variable in scopes.iter().flat_map(|scope| &scope.variables) {
        if let Some(Storage::Memory { symbol, offset_bytes }) = &variable.home
            && *symbol == depot.name
        {
            let end = end_of.entry(offset_bytes.cast_signed()).or_default();
            *end = offset_bytes.wrapping_add(variable.shape.size_bytes).cast_signed().max(*end);
        }
    }
    let named = end_of.into_iter().flat_map(|(start, end)| [start, end]);
    let mut starts: BTreeSet<i64> =
        taken.chain(named).filter(|start| (0..depot.size_bytes() as i64).contains(start)).collect();
    starts.insert(0);
    let accesses = uses.values().filter_map(|found| match *found {
        Use::Access { offset, size_bytes, .. } if (0..depot.size_bytes() as i64).contains(&offset) => {
            Some((offset, size_bytes.max(1)))
        }
        _ => None,
    });
    for (offset, size_bytes) in accesses.collect::<BTreeSet<_>>() {
        (1..size_bytes).for_each(|inside| _ = starts.remove(&(offset + inside)));
        // An object is at least as aligned as its members. So this is a temporary that DWARF does not list, or
        // else the start was none.
        while let Some(&start) =
            starts.range(..=offset).next_back().filter(|&start| start % size_bytes != 0 && *start != offset)
        {
            if scopes.is_empty() {
                starts.remove(&start)
            } else {
                starts.insert(offset)
            };
        }
    }
    starts
}

/// The object is as aligned as it was in the depot.
fn declare(depot: &Variable, name: Name, start: i64, end: i64) -> Statement {
    let align = depot.align.map(|align| 1 << (start | i64::from(align.max(1))).trailing_zeros());
    let dimensions = vec![(end - start) as u64];
    Statement::Declare(Box::new(Variable {
        name,
        align,
        ty: Some(Type::B8),
        lanes: 1,
        dimensions,
        ..depot.clone()
    }))
}

fn address_of(
    object: &Name,
    generic: bool,
    user: &Instruction,
    function: &mut Function,
    out: &mut Vec<Statement>,
) -> RegId {
    let local = function.new_register(Type::B64);
    out.push(op!("mov.u64", local, object).replacing(user).into());
    if !generic {
        return local;
    }
    let converted = function.new_register(Type::B64);
    out.push(op!("cvta.local.u64", converted, local).replacing(user).into());
    converted
}
