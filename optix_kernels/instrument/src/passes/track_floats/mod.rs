//! Reports a NaN or an Inf when it escapes, at the instruction that made it.
//!
//! Testing after every operation would blame values that `fmaxf` or a select later discards, and testing only
//! at stores could not name the cause. So each float that can reach a store gets a [`tag`], which follows it
//! through arithmetic and is read only where the value leaves the function's registers.
//!
//! Runs before the passes that hide markers, traces and accesses.

mod clamps;
mod departures;
mod graph;
mod maths;
mod plan;
mod results;
mod rules;
mod screen;
mod tag;
mod tags;
mod values;

use hotpixel_overlays::Site;
use hotpixel_ptx::{Instruction, Operand, RegId, Statement, Type};
use rustc_hash::FxHashMap;

use self::clamps::Clamps;
use self::maths::MathsFunctions;
use self::plan::{NonFinite, Plan, non_finite, registers};
use self::rules::{Place, Rule};
use self::tags::{Set, Tags, Word};
use super::rewriter::{Rewriter, ends_block, original, starts_block};
use crate::Checks;
use crate::analysis::Definitions;

pub fn run(rewriter: &mut Rewriter, body: &[Statement]) {
    let definitions = Definitions::new(rewriter.function, body);
    let maths = MathsFunctions::new(body, &definitions, &rewriter.outside.lines);
    let clamps = Clamps::new(rewriter, body, &definitions, &maths);
    let hidden: Vec<RegId> =
        body.iter().filter_map(original).flat_map(|i| clamps.hidden_operands(i, rewriter.function)).collect();
    let plan_for = |is_origin: &dyn Fn(&Instruction) -> bool| {
        Plan::new(rewriter.function, body, &definitions, &rewriter.outside.lines, &hidden, is_origin)
    };
    let explains = |instruction: &Instruction| rewriter.explains(Checks::FLOATS, instruction);
    let screen = rewriter.screens(Checks::FLOATS).then(|| plan_for(&|_| true));
    if let Some(plan) = screen.as_ref().filter(|_| !body.iter().filter_map(original).any(explains)) {
        return screen::run(rewriter, body, &definitions, plan, &clamps);
    }
    let plan = plan_for(&explains);
    let (tags, untested_run) = Default::default();
    let mut tracker = Tracker {
        rewriter,
        definitions: &definitions,
        plan: &plan,
        screen: screen.as_ref(),
        maths: &maths,
        clamps,
        tags,
        untested_run,
    };

    if let Some(first) = body.iter().find_map(original) {
        let parameters: Vec<Operand> =
            registers(&tracker.rewriter.function.parameters).map(Operand::from).collect();
        tracker.arrive(first, &parameters, Place::Passed, None);
    }
    for (position, statement) in body.iter().enumerate() {
        if starts_block(statement) || ends_block(statement) {
            tracker.end_block(statement);
        }
        match original(statement) {
            Some(instruction) => tracker.instruction(instruction),
            None => tracker.rewriter.keep(position),
        }
    }
}

struct Tracker<'r, 'a, 's, 'b> {
    rewriter: &'r mut Rewriter<'a, 's>,
    definitions: &'b Definitions<'b>,
    plan: &'b Plan,
    /// Where only the code in focus gives tags: what would have one if all code did.
    screen: Option<&'b Plan>,
    maths: &'b MathsFunctions,
    clamps: Clamps,
    tags: Tags<'b>,
    /// For an intermediate result, how many operations in a row have gone untested.
    untested_run: FxHashMap<RegId, u32>,
}

impl<'b> Tracker<'_, '_, '_, 'b> {
    fn instruction(&mut self, instruction: &'b Instruction) {
        // A marker changes what a note says its value was found on, and across a call the operands would be spilled.
        if matches!(instruction.opcode(), "marker" | "call") {
            self.tags.branch(self.rewriter);
        }
        self.suspect_untagged(instruction);
        let departing = self.depart(instruction);
        let hidden = self.clamps.hidden_operands(instruction, self.rewriter.function);
        let hidden = hidden.into_iter().map(|operand| self.tag_if_nan(operand, instruction)).collect();
        self.clamps.follow(self.rewriter, instruction, self.definitions, hidden);

        let mut is_tracked = false;
        instruction.for_each_written(|result| is_tracked |= self.plan.tracked[result.index()]);
        if is_tracked {
            self.emit_with_tags(instruction, departing, Rule::of(instruction, self.definitions));
        } else {
            self.rewriter.push(departing);
        }
    }

    fn explains(&self, instruction: &Instruction) -> bool {
        self.rewriter.explains(Checks::FLOATS, instruction)
    }

    fn end_block(&mut self, statement: &Statement) {
        if let Some(ret) = original(statement).filter(|instruction| instruction.opcode() == "ret") {
            self.return_registers(ret);
        }
        self.tags.end_block(self.rewriter, &self.plan.crosses_blocks);
    }

    /// The operand's tag where `reader` reads it.
    fn tag(&mut self, operand: &Operand, reader: &Instruction) -> Set {
        let size_bytes = operand
            .register()
            .map(|r| self.rewriter.function[r].ty)
            .or(reader.ty())
            .map_or(4, Type::size_bytes);
        if let Some(literal) = self.definitions.constant(operand) {
            return non_finite(literal, size_bytes)
                .map(|class| Word::Constant(self.constant_tag(class, reader)))
                .into_iter()
                .collect();
        }
        let tracked = operand.register().filter(|register| self.plan.tracked[register.index()]);
        tracked.map(|register| self.tags.get(self.rewriter, register)).unwrap_or_default()
    }

    /// Compilers share constants between lines, so a constant's site is the instruction that uses it.
    fn constant_tag(&mut self, class: NonFinite, reader: &Instruction) -> u32 {
        // The compiler may move a function's last select to the line that uses the result, but not its condition.
        let condition = reader
            .sources()
            .get(2)
            .filter(|_| reader.opcode() == "selp")
            .and_then(|p| self.definitions.source(p));
        let lines = &self.rewriter.outside.lines;
        let in_maths =
            [condition, Some(reader)].into_iter().flatten().find(|i| self.maths.around(i, lines).is_some());
        let state = match class {
            NonFinite::Inf if in_maths.is_none() => tag::DELIBERATE_INF,
            NonFinite::Inf => tag::MADE_INF,
            NonFinite::Nan => tag::MADE_NAN,
            NonFinite::OddNan => tag::COPIED_NAN,
        };
        state | self.float_site(in_maths.unwrap_or(reader), "constant", 0)
    }

    fn float_site(&mut self, instruction: &Instruction, operation: &str, operands: usize) -> u32 {
        let in_maths = self.maths.around(instruction, &self.rewriter.outside.lines);
        let subject = in_maths.map_or("", |_| "a maths function").into();
        let site = Site { operation: operation.into(), operands: operands as u8, subject, ..Site::default() };
        self.rewriter.site(instruction, site)
    }

    fn tag_if_nan(&mut self, operand: RegId, reader: &Instruction) -> RegId {
        let tag = self.tag(&operand.into(), reader);
        let tag = self.tags.reduce(self.rewriter, &tag);
        let comparison =
            if self.rewriter.function[operand].ty.size_bytes() == 8 { "nan.f64" } else { "nan.f32" };
        let is_nan = self.rewriter.test(comparison, operand, operand, None);
        self.rewriter.compute(Type::B32, "selp.b32", [tag.into(), 0.into(), is_nan.into()])
    }

    /// The operand, or a copy of it if its register may be written before a waiting test has branched.
    fn lasting(&mut self, operand: &Operand) -> Operand {
        match operand.register().filter(|&register| self.definitions.varies(register)) {
            Some(register) => self.rewriter.copy_of(self.rewriter.function[register].ty, register).into(),
            None => operand.clone(),
        }
    }
}
