//! Reading the tags of values that leave the function's registers.
//!
//! If they go to global memory, a surface, a ray or a marker, they escape. If they go to the stack, a payload,
//! a call or half of a wide integer, the runtime keeps their tags for their arrival. Either way a NaN is replaced by
//! its tag, so that it names its site wherever it is loaded again.

use hotpixel_ptx::{Instruction, Operand, RegId, Space, Type, op};
use rustc_hash::FxHashMap;

use super::Tracker;
use super::plan::registers;
use super::results::{place_flags, stack_anchor};
use super::rules::{Departure, Place, Rule, departures};
use super::tag::{CLEAN, CONSTANTS_COUNT, COPIES_COUNT, MADE_NAN};
use super::tags::{Set, Word, union};
use super::values::is_non_finite;
use crate::intrinsics::Trace;
use crate::passes::Rewriter;
use crate::passes::lower_markers::RADIANCE;

/// How many tags `hotpixel_leave` takes.
const LANES: usize = 4;

impl Tracker<'_, '_, '_, '_> {
    /// Emits the tests that belong before the instruction, and returns it with the operands that it is to use.
    pub(super) fn depart(&mut self, instruction: &Instruction) -> Instruction {
        let mut replaced: FxHashMap<RegId, RegId> = FxHashMap::default();
        let packed = self.plan.packed_floats(instruction, self.rewriter.function, self.definitions);
        if !packed.is_empty() {
            self.leave(instruction, &Departure { values: &packed, to: Place::Passed }, &mut replaced);
        }
        for departure in departures(instruction, self.definitions).into_iter().flatten() {
            self.leave(instruction, &departure, &mut replaced);
            let memories = self.clamps.stored_memories(instruction, self.definitions);
            // A memory changes, and a word of a set must not.
            let copies = memories
                .into_iter()
                .map(|memory| vec![Word::Register(self.rewriter.copy_of(Type::B32, memory))]);
            let copies = copies.collect();
            self.report(copies, &[], departure.to, COPIES_COUNT, &[]);
        }
        let mut rewritten = instruction.clone();
        for operand in rewritten.sources_mut().iter_mut().flat_map(Operand::elements_mut) {
            if let Some(&replacement) = operand.register().and_then(|register| replaced.get(&register)) {
                *operand = replacement.into();
            }
        }
        rewritten
    }

    pub(super) fn return_registers(&mut self, ret: &Instruction) {
        let values: Vec<Operand> = registers(&self.rewriter.function.returns).map(Operand::from).collect();
        let mut replaced = FxHashMap::default();
        self.leave(ret, &Departure { values: &values, to: Place::Passed }, &mut replaced);
        for result in values.iter().filter_map(Operand::register) {
            replaced
                .get(&result)
                .into_iter()
                .for_each(|&replacement| self.rewriter.push(op!("mov.b32", result, replacement)));
        }
    }

    fn leave(
        &mut self,
        instruction: &Instruction,
        departure: &Departure,
        replaced: &mut FxHashMap<RegId, RegId>,
    ) {
        let Departure { values, to } = *departure;

        let mut tags: Vec<Set> = Vec::new();
        for (index, value) in values.iter().enumerate() {
            let size_bytes =
                value.register().map(|register| self.rewriter.function[register].ty.size_bytes());
            tags.push(match (to, value.register()) {
                (Place::Memory(access), _)
                    if size_bytes.is_some_and(|size| size != access.ty.size_bytes()) =>
                {
                    Set::new()
                }
                // A ray may be infinitely long.
                (Place::Ray, Some(tmax)) if index == Trace::TMAX && self.plan.tracked[tmax.index()] => {
                    vec![Word::Register(self.tag_if_nan(tmax, instruction))]
                }
                (Place::Ray, _) if index == Trace::TMAX => Set::new(),
                _ => self.tag(value, instruction),
            });
        }

        let is_computed = |value: &Operand| {
            let source = self.definitions.source(value).map(|source| Rule::of(source, self.definitions));
            matches!(source, Some(Rule::Sign(_) | Rule::MinMax(_)))
        };
        let is_arithmetic = matches!(instruction.opcode(), "atom" | "red") && !instruction.has("exch");
        let copies_count = match to {
            Place::Marker | Place::Ray => true,
            _ => {
                is_arithmetic
                    || values.iter().zip(&tags).all(|(value, tag)| tag.is_empty() || is_computed(value))
            }
        };
        let mut boxes: Vec<(usize, RegId)> = Vec::new();
        if !matches!(to, Place::Marker | Place::Ray) && !is_arithmetic {
            for (index, value) in values.iter().enumerate().filter(|(index, _)| !tags[*index].is_empty()) {
                if let Some(single) =
                    value.register().filter(|r| self.plan.float_type[r.index()] == Some(Type::F32))
                {
                    let ty = self.rewriter.function[single].ty;
                    boxes.push((
                        index,
                        *replaced.entry(single).or_insert_with(|| self.rewriter.copy_of(ty, single)),
                    ));
                }
            }
        }
        if matches!(to, Place::Ray) && tags.iter().any(|tag| !tag.is_empty()) {
            self.ignore_if_masked(instruction, &mut tags);
        }
        let flags = match (instruction.mnemonic == RADIANCE, copies_count) {
            (true, _) => COPIES_COUNT | CONSTANTS_COUNT,
            (_, true) => COPIES_COUNT,
            _ => 0,
        };
        let values = if tags.len() == values.len() { values } else { &[] };
        self.report(tags, values, to, flags, &boxes);
    }

    /// Branch-free code switches a lane off by the ray's mask, and leaves garbage in the ray.
    fn ignore_if_masked(&mut self, instruction: &Instruction, tags: &mut Vec<Set>) {
        let first = Trace::of(instruction, self.definitions).and_then(|trace| trace.ray);
        let Some(mask) = first.and_then(|first| instruction.call()?.arguments.get(first + Trace::MASK))
        else {
            return;
        };
        if self.definitions.integer(mask).is_none_or(|mask| mask == 0) {
            let tag = self.tags.reduce(self.rewriter, &union(tags.drain(..)));
            let masked = self.rewriter.test("eq.u32", mask, 0, None);
            tags.push(vec![Word::Register(self.rewriter.compute(
                Type::B32,
                "selp.b32",
                [0.into(), tag.into(), masked.into()],
            ))]);
        }
    }

    /// `values` are those that the tags belong to, if they are at hand. `boxes` are the lanes whose NaN is to be replaced, each with the register that holds it.
    fn report(
        &mut self,
        tags: Vec<Set>,
        values: &[Operand],
        to: Place,
        flags: u32,
        boxes: &[(usize, RegId)],
    ) {
        if tags.iter().all(Vec::is_empty) {
            return;
        }
        let mut lanes: Vec<Word> = tags.iter().map(|set| self.tags.reduce(self.rewriter, set)).collect();
        let worst =
            union(lanes.iter().filter(|&&lane| lane != Word::Constant(CLEAN)).map(|&lane| vec![lane]));
        let worst = self.tags.reduce(self.rewriter, &worst);
        let worst = self.rewriter.copy_of(Type::B32, worst);
        let any = self.rewriter.test("gt.u32", worst, CLEAN, None);
        self.rewriter.detour(any, |rewriter| {
            // Integer arithmetic on a float's bits can leave a tag behind on a value that is finite again.
            for (lane, value) in
                lanes.iter_mut().zip(values).filter(|(lane, _)| matches!(lane, Word::Register(_)))
            {
                let ty = value.register().and_then(|register| self.plan.float_type[register.index()]);
                if let Some(non_finite) = ty.and_then(|_| is_non_finite(rewriter, value, ty)) {
                    *lane = Word::Register(rewriter.compute(
                        Type::B32,
                        "selp.b32",
                        [(*lane).into(), CLEAN.into(), non_finite.into()],
                    ));
                }
            }
            for (index, chunk) in lanes.chunks(LANES).enumerate() {
                call_leave(rewriter, chunk, to, index * LANES, flags | place_flags(to));
            }
            for &(index, value) in boxes {
                let tag = rewriter.copy_of(Type::B32, lanes[index]);
                let made_nan = rewriter.test("ge.u32", tag, MADE_NAN, None);
                let replace = rewriter.compute(
                    Type::Pred,
                    "setp.nan.and.f32",
                    [value.into(), value.into(), made_nan.into()],
                );
                rewriter.push(op!("selp.b32", value, tag, value, replace));
            }
        });
    }
}

fn call_leave(rewriter: &mut Rewriter, tags: &[Word], to: Place, first_lane: usize, flags: u32) {
    if tags.iter().all(|&tag| tag == Word::Constant(CLEAN)) {
        return;
    }
    let (address, step_bytes) = match to {
        Place::Memory(access) if access.space != Some(Space::Param) => {
            let step = access.ty.size_bytes();
            let offset = access.offset_bytes + first_lane as i64 * i64::from(step);
            (rewriter.generic_address(access.space, access.base, offset).into(), step)
        }
        _ => (Operand::Int(0), 0),
    };
    let anchor = stack_anchor(rewriter, flags);
    let tags = (0..LANES).map(|lane| tags.get(lane).map_or(CLEAN.into(), |&tag| tag.into()));
    rewriter.call_runtime(None, "leave", tags.chain([address, (flags | step_bytes << 8).into(), anchor]));
}
