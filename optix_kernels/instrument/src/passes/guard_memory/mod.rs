//! Guards loads, stores and atomics against addresses that are out of bounds or misaligned.
//!
//! The inline test looks the pointer's root up in a hash table of allocations, with one load and no loop. It
//! may fail for a good access, when two allocations want the same slot. The detour then asks the runtime, which
//! searches the sorted list, and does the access at the address that the runtime returns.
//!
//! Code that only screens takes no detour: it drops a doubtful store, and points a doubtful load at valid memory.
//!
//! Runs after the other checks, because it hides the program's own accesses from later passes.

mod bounds;
mod groups;
mod origins;
mod publish;
mod roots;
mod steps;

use hotpixel_overlays::Site;
use hotpixel_ptx::{
    AccessKind, Instruction, MemoryAccess, Mnemonic, Operand, RegId, Space, Statement, Type, at,
};
use rustc_hash::FxHashMap;

use self::bounds::{LookedUp, Span, alignment, look_up, or_misaligned, start_of};
use self::groups::{Group, Member};
use self::origins::Object;
pub use self::origins::{Origin, Origins};
use self::roots::Roots;
use self::steps::Steps;
use super::rewriter::{Rewriter, original, starts_block};
use crate::Checks;
use crate::analysis::Definitions;
use crate::intrinsics::Trace;
use crate::prepare::copy;
use crate::record::layout::LOOKUP_OFFSET_BYTES;

/// The runtime's stand-in holds no more.
const MAX_ACCESS_BYTES: u32 = 32;
/// `IS_ATOMIC` of the runtime.
const IS_ATOMIC: u32 = 1 << 8;

pub fn run(rewriter: &mut Rewriter, body: &[Statement]) {
    let definitions = Definitions::new(rewriter.function, body);
    let origins = Origins::new(rewriter, body, &definitions);
    let groups = groups::find(body, |access| needs_guard(access, &origins));
    let bases =
        groups.iter().map(|group| group[0].access.base).filter(|base| origins.of(base) == Origin::Rooted);
    let roots = Roots::new(rewriter, body, &origins, bases.filter_map(Operand::register).collect());
    let group_at: FxHashMap<usize, &Group> =
        groups.iter().flat_map(|group| group.iter().map(move |m| (m.position, group))).collect();

    let mut guards = Guards {
        rewriter,
        origins: &origins,
        roots: &roots,
        bounds: FxHashMap::default(),
        held: FxHashMap::default(),
    };
    for (position, statement) in body.iter().enumerate() {
        if let Some(instruction) = original(statement) {
            publish::leaked_variables(guards.rewriter, instruction, &origins);
        }
        match group_at.get(&position) {
            Some(group) => guards.member(group, position),
            None => guards.rewriter.keep(position),
        }
        if let Statement::Instruction(instruction) = statement {
            roots.follow(guards.rewriter, instruction, &origins);
            instruction.for_each_written(|written| {
                if let Some(root) =
                    roots.of(&written.into()).register().filter(|_| definitions.varies(written))
                {
                    guards.bounds.remove(&root);
                }
            });
        }
        // Bounds that were kept across a trace would have to be spilled.
        if starts_block(statement) || statement.instruction().is_some_and(Trace::is_one) {
            guards.bounds.clear();
        }
    }
}

fn needs_guard(access: &MemoryAccess, origins: &Origins) -> bool {
    if access.space == Some(Space::Param)
        || !access.size_bytes.is_power_of_two()
        || access.size_bytes > MAX_ACCESS_BYTES
    {
        return false;
    }
    match origins.of(access.base) {
        Origin::Object(object) => {
            object.offset_bytes.and_then(|at| at.checked_add(access.offset_bytes)).is_none_or(|first| {
                let size = i64::from(access.size_bytes);
                first < 0
                    || first > object.size_bytes - size
                    || first % size != 0
                    || i64::from(object.align_bytes) < size
            })
        }
        Origin::Internal => false,
        _ => matches!(access.space, None | Some(Space::Global | Space::Local)),
    }
}

struct Guards<'r, 'a, 's, 'b> {
    rewriter: &'r mut Rewriter<'a, 's>,
    origins: &'b Origins<'b>,
    roots: &'b Roots,
    /// The allocation of each root looked up since the last label.
    bounds: FxHashMap<RegId, LookedUp>,
    /// For the members of a group that are moved: the registers that hold their values meanwhile.
    held: FxHashMap<usize, Vec<Operand>>,
}

impl<'b> Guards<'_, '_, '_, 'b> {
    fn member(&mut self, group: &Group<'b>, position: usize) {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let Some(member) = group.iter().find(|member| member.position == position) else { return };
        if group.len() == 1 {
            return self.guard(group);
        }
        if member.access.kind == AccessKind::Store {
            let held = member.access.values.iter().map(|value| match value.register() {
                Some(register) => self.rewriter.copy_of(self.rewriter.function[register].ty, register).into(),
                None => value.clone(),
            });
            let held = held.collect();
            self.held.insert(position, held);
            if position == last.position {
                self.guard(group);
            }
            return;
        }
        if position == first.position {
            for member in group {
                let function = &mut self.rewriter.function;
                let held = member.access.values.iter().map(|v| {
                    v.register().map_or(Operand::Sink, |r| function.new_register(function[r].ty).into())
                });
                self.held.insert(member.position, held.collect());
            }
            self.guard(group);
        }
        for (value, held) in member.access.values.iter().zip(&self.held[&position]) {
            if let Some(register) = value.register() {
                self.rewriter.push(copy(self.rewriter.function[register].ty, register, held));
            }
        }
    }

    /// Emits the test, the accesses, and what happens instead of them if the test fails.
    fn guard(&mut self, group: &Group<'b>) {
        let access = &group[0].access;
        let origin = self.origins.of(access.base);
        let object = if let Origin::Object(object) = &origin { Some(object) } else { None };
        let base = self.rewriter.generic_address(None, access.base, 0);
        let is_address = |root: &RegId| self.rewriter.function[*root].ty.size_bytes() == 8;
        let root = self.roots.of(access.base).register().filter(is_address).unwrap_or(base);
        let span = Span::of(group, base);
        let bad = self.test(group, object, root, span);

        let accesses: Vec<Instruction> = group.iter().map(|member| self.with_held_values(member)).collect();
        if !group.iter().any(|member| self.rewriter.explains(Checks::MEMORY, member.instruction)) {
            self.rewriter.suspect(Checks::MEMORY, bad);
            return self.make_harmless(accesses, group, object, span, bad);
        }
        let sites: Vec<u32> = group.iter().map(|member| self.site(member, object)).collect();
        let bypass = self.rewriter.bypass(bad, |rewriter| {
            let scratch = rewriter.scratch();
            let base = rewriter.generic_address(space_of(access, object), &base.into(), 0);
            let home: [Operand; 2] = match object {
                Some(object) => [start_of(rewriter, object, None).into(), object.size_bytes.into()],
                None if access.space == Some(Space::Local) => [scratch.into(), 0.into()],
                None => [root.into(), 0.into()],
            };
            for ((member, instruction), site) in group.iter().zip(&accesses).zip(sites) {
                access_through_runtime(rewriter, site, &member.access, instruction, [base, scratch], &home);
            }
        });
        accesses.into_iter().for_each(|instruction| self.rewriter.push(instruction));
        self.rewriter.rejoin(bypass);
    }

    fn test(&mut self, group: &Group, object: Option<&Object>, root: RegId, span: Span) -> RegId {
        let (rewriter, access) = (&mut *self.rewriter, &group[0].access);
        let steps = Steps::from_root(root, access.base, self.origins.definitions);
        let aligned_like = steps
            .filter(|steps| steps.keep_alignment(alignment(group).0))
            .map_or((span.base, 0), |steps| (root, steps.offset_bytes));
        let outside = if let Some(object) = object {
            span.leaves_object(rewriter, object, space_of(access, Some(object)))
        } else if access.space == Some(Space::Local)
            || (rewriter.is_optimistic() && access.kind == AccessKind::Store)
        {
            span.leaves_stack(rewriter, access.space)
        } else {
            let allocation =
                *self.bounds.entry(root).or_insert_with(|| look_up(rewriter, root, self.origins));
            if access.space.is_some() {
                // What concerns only the root comes first, so that its accesses share it.
                let is_bad_root = or_misaligned(rewriter, group, aligned_like, allocation.is_foreign);
                return span.leaves_allocation(rewriter, allocation, steps, is_bad_root);
            }
            let outside = span.leaves_allocation(rewriter, allocation, steps, allocation.is_foreign);
            let off_stack = span.leaves_stack(rewriter, None);
            rewriter.compute(Type::Pred, "and.pred", [outside.into(), off_stack.into()])
        };
        or_misaligned(rewriter, group, aligned_like, outside)
    }

    /// Emits the accesses of a thread that goes on even if they are bad: stores are dropped, and loads read some
    /// valid memory instead.
    fn make_harmless(
        &mut self,
        accesses: Vec<Instruction>,
        group: &Group,
        object: Option<&Object>,
        span: Span,
        bad: RegId,
    ) {
        let (rewriter, access) = (&mut *self.rewriter, &group[0].access);
        if access.kind == AccessKind::Store {
            return accesses.into_iter().for_each(|store| rewriter.push(store.unless(bad)));
        }
        let (size_bytes, remainder) = alignment(group);
        // The least base that is aligned, and puts the span at or after address 0.
        let shift =
            span.first.wrapping_neg().wrapping_add(remainder.wrapping_add(span.first).rem_euclid(size_bytes));
        let fits = |object: &Object| {
            i64::from(object.align_bytes) >= size_bytes
                && shift.wrapping_add(span.first) + span.length <= object.size_bytes
        };
        let valid = match (access.kind, object) {
            (AccessKind::Load, Some(object)) if fits(object) => {
                Some(start_of(rewriter, object, space_of(access, Some(object))))
            }
            (AccessKind::Load, None) if access.space != Some(Space::Local) => {
                Some(rewriter.copy_of(Type::B64, rewriter.outside.control_address + LOOKUP_OFFSET_BYTES))
            }
            _ => None,
        };
        let Some(valid) = valid else {
            rewriter.give_up(bad);
            return accesses.into_iter().for_each(|access| rewriter.push(access));
        };
        let harmless = rewriter.generic_address(None, &valid.into(), shift);
        let base = rewriter.compute(Type::B64, "selp.b64", [harmless.into(), span.base.into(), bad.into()]);
        for (mut load, member) in accesses.into_iter().zip(group) {
            load.operands[1] = at(base, member.access.offset_bytes);
            rewriter.push(load);
        }
    }

    fn with_held_values(&self, member: &Member) -> Instruction {
        let mut instruction = member.instruction.clone();
        if let Some(held) = self.held.get(&member.position) {
            let values = usize::from(member.access.kind == AccessKind::Store);
            instruction.operands[values].elements_mut().clone_from_slice(held);
        }
        instruction
    }

    fn site(&mut self, member: &Member<'b>, object: Option<&Object>) -> u32 {
        let operation = ["load", "store", "atomic"][member.access.kind as usize].into();
        let subject = object.map(|object| match object.space {
            Space::Local => "a stack array".into(),
            _ => hotpixel_ptx::demangle(&object.variable),
        });
        let stride_bytes = self.origins.stride_bytes(member.access.base);
        self.rewriter.site(
            member.instruction,
            Site { operation, subject: subject.unwrap_or_default(), stride_bytes, ..Site::default() },
        )
    }
}

/// The space that the access's address is in: a generic access may name a variable, whose address is not generic.
fn space_of(access: &MemoryAccess, object: Option<&Object>) -> Option<Space> {
    access.space.or(object.filter(|_| access.base.symbol().is_some()).map(|object| object.space))
}

fn access_through_runtime(
    rewriter: &mut Rewriter,
    site: u32,
    access: &MemoryAccess,
    instruction: &Instruction,
    [base, scratch]: [RegId; 2],
    home: &[Operand; 2],
) {
    let address = rewriter.compute(Type::B64, "add.s64", [base.into(), access.offset_bytes.into()]);
    let flags = access.size_bytes | if access.kind == AccessKind::Atomic { IS_ATOMIC } else { 0 };
    let safe = rewriter.function.new_register(Type::B64);
    let [pointer, extent] = home.clone();
    rewriter.call_runtime(
        Some(safe),
        "access",
        [site.into(), flags.into(), address.into(), pointer, extent, scratch.into()],
    );

    let mut generic = instruction.clone();
    let opcode = if access.kind == AccessKind::Load { "ld" } else { instruction.opcode() };
    // The stand-in of an atomic is in global memory, and that of any other access on the stack.
    let stays_global = |word: &str| word == "global" && access.kind == AccessKind::Atomic;
    let is_kept = |word: &&str| {
        stays_global(word) || (Space::from_name(word).is_none() && *word != "nc" && !word.contains("::"))
    };
    let words: Vec<_> = std::iter::once(opcode).chain(instruction.modifiers().filter(is_kept)).collect();
    generic.mnemonic = Mnemonic::new(&words.join("."));
    generic.operands.truncate(generic.operands.len() - usize::from(instruction.has("L2::cache_hint")));
    generic
        .operands
        .iter_mut()
        .filter(|operand| matches!(operand, Operand::Address(..)))
        .for_each(|operand| *operand = at(safe, 0));
    rewriter.push(generic);
    if access.kind != AccessKind::Load {
        let arguments = [access.size_bytes.into(), address.into(), safe.into(), scratch.into()];
        rewriter.call_runtime(None, "write_back", arguments);
    }
}
