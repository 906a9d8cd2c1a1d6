//! Guards loads, stores and atomics against addresses that are out of bounds or misaligned.
//!
//! The inline test looks the pointer's root up in a hash table of allocations, with one load and no loop. It
//! may fail for a good access, when two allocations want the same slot. The detour then asks the runtime, which
//! searches the sorted list, and does the access at the address that the runtime returns.
//!
//! Runs last, because it hides the program's own accesses from later passes.

mod groups;
mod origins;
mod publish;
mod roots;

use hotpixel_overlays::Site;
use hotpixel_ptx::{AccessKind, Instruction, MemoryAccess, Operand, RegId, Space, Statement, Type, at, op};
use rustc_hash::FxHashMap;

use self::groups::{Group, Member};
use self::origins::Object;
pub use self::origins::{Origin, Origins};
use self::roots::Roots;
use super::rewriter::{Rewriter, original, starts_block};
use crate::Checks;
use crate::analysis::Definitions;
use crate::prepare::copy;
use crate::record::layout::{
    GRANULE_BYTES, HASH_MULTIPLIER, LOOKUP_OFFSET_BYTES, LOOKUP_SLOT_BITS, STACK_REACH_BYTES,
};

/// The runtime's stand-in holds no more.
const MAX_ACCESS_BYTES: u32 = 32;
/// `IS_ATOMIC` of the runtime.
const IS_ATOMIC: u32 = 1 << 8;

pub fn run(rewriter: &mut Rewriter) {
    let body = rewriter.take_body();
    let definitions = Definitions::new(rewriter.function, &body);
    let origins = Origins::new(rewriter, &body, &definitions);
    let groups = groups::find(&body, |access| needs_guard(access, &origins));
    let bases =
        groups.iter().map(|group| group[0].access.base).filter(|base| origins.of(base) == Origin::Rooted);
    let roots = Roots::new(rewriter, &body, &origins, bases.filter_map(Operand::register).collect());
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
            None => guards.rewriter.push(statement.clone()),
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
        } else if starts_block(statement) {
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
    /// The start and size of the allocation of each root looked up since the last label.
    bounds: FxHashMap<RegId, [RegId; 2]>,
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

    /// Emits the test, the detour and the accesses.
    fn guard(&mut self, group: &Group<'b>) {
        let access = &group[0].access;
        let first = group.iter().map(|member| member.access.offset_bytes).min().unwrap_or_default();
        let end = |member: &Member| {
            member.access.offset_bytes.wrapping_sub(first) + i64::from(member.access.size_bytes)
        };
        let span_bytes = group.iter().map(end).max().unwrap_or_default();
        let origin = self.origins.of(access.base);
        let object = if let Origin::Object(object) = &origin { Some(object) } else { None };

        let base = self.rewriter.generic_address(None, access.base, 0);
        let root = self
            .roots
            .of(access.base)
            .register()
            .filter(|&root| self.rewriter.function[root].ty.size_bytes() == 8)
            .unwrap_or(base);
        let outside = match (object, access.space) {
            (Some(object), _) => self.leaves_object(object, access, base, first, span_bytes),
            (None, space)
                if space == Some(Space::Local)
                    || (self.rewriter.is_optimistic() && access.kind == AccessKind::Store) =>
            {
                let address = self.rewriter.generic_address(access.space, access.base, first);
                self.leaves_stack(address)
            }
            (None, _) => self.leaves_allocation(access, root, base, first, span_bytes),
        };
        let bad = self.or_misaligned(group, base, outside);

        let accesses: Vec<Instruction> = group.iter().map(|member| self.with_held_values(member)).collect();
        if self.rewriter.only_screens(Checks::MEMORY) {
            self.rewriter.suspect(Checks::MEMORY, bad);
            return accesses.into_iter().for_each(|instruction| self.rewriter.push(instruction));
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

    fn leaves_object(
        &mut self,
        object: &Object,
        access: &MemoryAccess,
        base: RegId,
        first: i64,
        span_bytes: i64,
    ) -> RegId {
        let start = start_of(self.rewriter, object, space_of(access, Some(object)));
        let offset = self.offset(base, first, start);
        self.rewriter.test("ge.u64", offset, (object.size_bytes - span_bytes + 1).max(0), None)
    }

    fn leaves_stack(&mut self, address: RegId) -> RegId {
        let anchor = self.rewriter.scratch();
        let offset = self.offset(address, STACK_REACH_BYTES, anchor);
        self.rewriter.test("ge.u64", offset, 2 * STACK_REACH_BYTES, None)
    }

    fn leaves_allocation(
        &mut self,
        access: &MemoryAccess,
        root: RegId,
        base: RegId,
        first: i64,
        span_bytes: i64,
    ) -> RegId {
        let [start, size] = self.bounds.get(&root).copied().unwrap_or_else(|| look_up(self.rewriter, root));
        self.bounds.insert(root, [start, size]);
        let offset = self.offset(base, first, start);
        let last_good = self.rewriter.compute(Type::B64, "sub.s64", [size.into(), span_bytes.into()]);
        let outside = self.rewriter.test("lt.s64", offset, 0, None);
        let outside = self.rewriter.test("gt.s64", offset, last_good, Some(outside));
        if access.space.is_some() {
            return outside;
        }
        let off_stack = self.leaves_stack(base);
        self.rewriter.compute(Type::Pred, "and.pred", [outside.into(), off_stack.into()])
    }

    /// `base + bytes - start`
    fn offset(&mut self, base: RegId, bytes: i64, start: RegId) -> RegId {
        let address = self.rewriter.generic_address(None, &base.into(), bytes);
        self.rewriter.compute(Type::B64, "sub.s64", [address.into(), start.into()])
    }

    fn or_misaligned(&mut self, group: &Group, base: RegId, outside: RegId) -> RegId {
        let widest = group.iter().map(|member| &member.access).max_by_key(|access| access.size_bytes);
        let Some(widest) = widest.filter(|access| access.size_bytes > 1) else { return outside };
        let low = self.rewriter.compute(Type::B32, "cvt.u32.u64", [base.into()]);
        let rest = self.rewriter.compute(Type::B32, "and.b32", [low.into(), (widest.size_bytes - 1).into()]);
        self.rewriter.test(
            "ne.u32",
            rest,
            widest.offset_bytes.wrapping_neg().rem_euclid(widest.size_bytes.into()),
            Some(outside),
        )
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

/// The object's first address in `space`.
fn start_of(rewriter: &mut Rewriter, object: &Object, space: Option<Space>) -> RegId {
    let start = rewriter.compute(Type::B64, "mov.u64", [(&object.variable).into()]);
    match space {
        Some(_) => start,
        None => rewriter.compute(Type::B64, &format!("cvta.{}.u64", object.space.name()), [start.into()]),
    }
}

/// The start and size of the root's allocation; the size is 0 if the table's slot holds another.
fn look_up(rewriter: &mut Rewriter, root: RegId) -> [RegId; 2] {
    let low = rewriter.compute(Type::B32, "cvt.u32.u64", [root.into()]);
    let granule = rewriter.compute(Type::B32, "and.b32", [low.into(), (-(GRANULE_BYTES as i64)).into()]);
    let hash = rewriter.compute(Type::B32, "mul.lo.u32", [granule.into(), HASH_MULTIPLIER.into()]);
    let slot = rewriter.compute(Type::B32, "shr.u32", [hash.into(), (32 - LOOKUP_SLOT_BITS).into()]);
    let table = rewriter.outside.control_address + LOOKUP_OFFSET_BYTES;
    let entry = rewriter.compute(Type::B64, "mad.wide.u32", [slot.into(), 16.into(), table.into()]);
    let [start, size] = [(); 2].map(|()| rewriter.function.new_register(Type::B64));
    rewriter.push(op!("ld.global.nc.v2.u64", Operand::Vector(vec![start.into(), size.into()]), at(entry, 0)));
    let offset = rewriter.compute(Type::B64, "sub.s64", [root.into(), start.into()]);
    let foreign = rewriter.test("gt.u64", offset, size, None);
    [start, rewriter.compute(Type::B64, "selp.b64", [0.into(), size.into(), foreign.into()])]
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
    generic.mnemonic = std::iter::once(opcode)
        .chain(instruction.modifiers().filter(is_kept))
        .collect::<Vec<_>>()
        .join(".")
        .into();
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
