//! The inline tests: each emits a predicate that is true if an access may be a fault.

use hotpixel_ptx::{Operand, RegId, Space, Type, at, op};

use super::groups::Group;
use super::origins::{Object, Origin, Origins};
use super::steps::Steps;
use crate::passes::Rewriter;
use crate::record::layout::{
    Bounds, GRANULE_BYTES, HASH_MULTIPLIER, LOOKUP_OFFSET_BYTES, LOOKUP_SLOT_BITS, PARAMETER_OFFSET_BYTES,
    PARAMETER_SLOTS, STACK_REACH_BYTES,
};

/// The bytes that a group touches.
#[derive(Clone, Copy)]
pub struct Span {
    pub base: RegId,
    pub first: i64,
    pub length: i64,
}

impl Span {
    pub fn of(group: &Group, base: RegId) -> Self {
        let first = group.iter().map(|member| member.access.offset_bytes).min().unwrap_or_default();
        let ends = group.iter().map(|member| {
            member.access.offset_bytes.wrapping_sub(first) + i64::from(member.access.size_bytes)
        });
        Self { base, first, length: ends.max().unwrap_or_default() }
    }

    fn start(self, rewriter: &mut Rewriter) -> RegId {
        rewriter.generic_address(None, &self.base.into(), self.first)
    }

    /// `space` is the one that the base is an address in.
    pub fn leaves_object(self, rewriter: &mut Rewriter, object: &Object, space: Option<Space>) -> RegId {
        let (start, object_start) = (self.start(rewriter), start_of(rewriter, object, space));
        let offset = rewriter.compute(Type::B64, "sub.s64", [start.into(), object_start.into()]);
        rewriter.test("ge.u64", offset, (object.size_bytes - self.length + 1).max(0), None)
    }

    pub fn leaves_stack(self, rewriter: &mut Rewriter, space: Option<Space>) -> RegId {
        let shifted =
            rewriter.generic_address(space, &self.base.into(), self.first.wrapping_add(STACK_REACH_BYTES));
        let anchor = rewriter.scratch();
        let offset = rewriter.compute(Type::B64, "sub.s64", [shifted.into(), anchor.into()]);
        rewriter.test("ge.u64", offset, 2 * STACK_REACH_BYTES, None)
    }

    /// `or` includes [`LookedUp::is_foreign`].
    pub fn leaves_allocation(
        self,
        rewriter: &mut Rewriter,
        allocation: LookedUp,
        steps: Option<Steps>,
        mut or: RegId,
    ) -> RegId {
        let start = self.start(rewriter);
        let last_start = rewriter.compute(Type::B64, "sub.s64", [allocation.end.into(), self.length.into()]);
        if !steps.is_some_and(|steps| steps.only_advance(self.first)) {
            or = rewriter.test("lt.s64", start, allocation.start, Some(or));
        }
        rewriter.test("gt.s64", start, last_start, Some(or))
    }
}

/// The size of the group's widest access, and the remainder by it that makes the base aligned for all.
pub fn alignment(group: &Group) -> (i64, i64) {
    let widest =
        group.iter().map(|member| (i64::from(member.access.size_bytes), member.access.offset_bytes)).max();
    widest.map_or((1, 0), |(size, offset)| (size, offset.wrapping_neg().rem_euclid(size)))
}

/// Tests the group's base as `pointer + offset_bytes`.
pub fn or_misaligned(
    rewriter: &mut Rewriter,
    group: &Group,
    (pointer, offset_bytes): (RegId, i64),
    or: RegId,
) -> RegId {
    let (size_bytes @ 2.., wanted) = alignment(group) else { return or };
    let low = rewriter.compute(Type::B32, "cvt.u32.u64", [pointer.into()]);
    let remainder = rewriter.compute(Type::B32, "and.b32", [low.into(), (size_bytes - 1).into()]);
    rewriter.test("ne.u32", remainder, (wanted - offset_bytes).rem_euclid(size_bytes), Some(or))
}

/// The object's first address in `space`.
pub fn start_of(rewriter: &mut Rewriter, object: &Object, space: Option<Space>) -> RegId {
    let start = rewriter.compute(Type::B64, "mov.u64", [(&object.variable).into()]);
    match space {
        Some(_) => start,
        None => rewriter.compute(Type::B64, &format!("cvta.{}.u64", object.space.name()), [start.into()]),
    }
}

/// The bounds of a root's allocation, unless the table's slot held another.
#[derive(Clone, Copy)]
pub struct LookedUp {
    start: RegId,
    end: RegId,
    /// Whether the root lies outside these bounds.
    pub is_foreign: RegId,
}

pub fn look_up(rewriter: &mut Rewriter, root: RegId, origins: &Origins) -> LookedUp {
    let entry = table_entry(rewriter, root, origins);
    let [start, end] = [(); 2].map(|()| rewriter.function.new_register(Type::B64));
    rewriter.push(op!("ld.global.nc.v2.u64", Operand::Vector(vec![start.into(), end.into()]), at(entry, 0)));
    let before = rewriter.test("lt.s64", root, start, None);
    LookedUp { start, end, is_foreign: rewriter.test("gt.s64", root, end, Some(before)) }
}

fn table_entry(rewriter: &mut Rewriter, root: RegId, origins: &Origins) -> RegId {
    let control = rewriter.outside.control_address;
    if let Some(slot) = parameter_slot(root, origins, rewriter) {
        rewriter.outside.needs.parameter_slots = rewriter.outside.needs.parameter_slots.max(slot + 1);
        return rewriter
            .copy_of(Type::B64, control + PARAMETER_OFFSET_BYTES + (slot * size_of::<Bounds>()) as u64);
    }
    let low = rewriter.compute(Type::B32, "cvt.u32.u64", [root.into()]);
    let granule = rewriter.compute(Type::B32, "and.b32", [low.into(), (-(GRANULE_BYTES as i64)).into()]);
    let hash = rewriter.compute(Type::B32, "mul.lo.u32", [granule.into(), HASH_MULTIPLIER.into()]);
    let slot = rewriter.compute(Type::B32, "shr.u32", [hash.into(), (32 - LOOKUP_SLOT_BITS).into()]);
    let table = (control + LOOKUP_OFFSET_BYTES).into();
    rewriter.compute(Type::B64, "mad.wide.u32", [slot.into(), size_of::<Bounds>().into(), table])
}

/// Which 64-bit word of the launch parameters the root is. The host has looked those up already.
fn parameter_slot(root: RegId, origins: &Origins, rewriter: &Rewriter) -> Option<usize> {
    let load = origins.definitions.only(root)?.access().filter(|load| load.ty.size_bytes() == 8)?;
    let Origin::Object(object) = origins.of(load.base) else { return None };
    // OptiX fills no constant variable but that of the launch parameters.
    rewriter
        .outside
        .variables
        .get(&object.variable)
        .filter(|v| v.space == Space::Const && v.initializer.is_none())?;
    let (offset, _) = load.lanes().find(|(_, value)| value.register() == Some(root))?;
    let offset = usize::try_from(object.offset_bytes?.checked_add(offset)?).ok()?;
    (offset % 8 == 0 && offset / 8 < PARAMETER_SLOTS).then_some(offset / 8)
}
