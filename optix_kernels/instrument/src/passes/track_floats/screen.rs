//! The cheap form of the check: no tags, only a look at each value where its tag would have been read.
//!
//! It suspects every NaN and Inf that the full check would report, and some harmless ones too.

use hotpixel_ptx::{Instruction, Operand, RegId, Space, Statement, Type};

use super::Tracker;
use super::clamps::Clamps;
use super::plan::{NonFinite, Plan, non_finite, registers};
use super::rules::{Departure, Place, Rule, departures};
use super::tags::Word;
use super::values::{as_singles, magnitudes};
use crate::Checks;
use crate::analysis::Definitions;
use crate::intrinsics::Trace;
use crate::passes::lower_markers::RADIANCE;
use crate::passes::rewriter::{Rewriter, original};

/// The greatest magnitude that is no cause for suspicion.
const NAN_OR_INF: u32 = f32::MAX.to_bits();
const NAN: u32 = f32::INFINITY.to_bits();

pub fn run(
    rewriter: &mut Rewriter,
    body: &[Statement],
    definitions: &Definitions,
    plan: &Plan,
    clamps: &Clamps,
) {
    for (position, statement) in body.iter().enumerate() {
        if let Some(instruction) = original(statement) {
            let values = leaving(rewriter, instruction, definitions, plan, clamps);
            suspect(rewriter, plan, values.into_iter().map(|(value, limit)| (value, limit.into())));
        }
        rewriter.keep(position);
    }
}

impl Tracker<'_, '_, '_, '_> {
    /// Where only the code in focus gives tags, suspects a value that is worse than its tag explains: when it
    /// leaves, and when that code computes with it and would take the blame.
    pub(super) fn suspect_untagged(&mut self, instruction: &Instruction) {
        let Some(plan) = self.screen else { return };
        let mut values = leaving(self.rewriter, instruction, self.definitions, plan, &self.clamps);
        if let rule @ (Rule::Arithmetic { .. } | Rule::Bits(_)) = Rule::of(instruction, self.definitions)
            && self.explains(instruction)
        {
            let is_tested = |source: &Instruction| {
                let rule = Rule::of(source, self.definitions);
                matches!(rule, Rule::Arithmetic { .. } | Rule::Arrive { .. }) && self.explains(source)
            };
            let may_lack_tag = |input: &&Operand| {
                let is_float = |it: RegId| plan.tracked[it.index()] && plan.float_type[it.index()].is_some();
                input.register().is_some_and(is_float)
                    && !self.definitions.source(input).is_some_and(is_tested)
            };
            values.extend(rule.inputs().iter().filter(may_lack_tag).map(|input| (input.clone(), NAN_OR_INF)));
        }
        let explained = |(value, limit): (Operand, u32)| {
            let mut tag = if value.register().is_some() { self.tag(&value, instruction) } else { Vec::new() };
            tag.insert(0, Word::Constant(limit));
            (value, self.tags.reduce(self.rewriter, &tag).into())
        };
        let values: Vec<_> = values.into_iter().map(explained).collect();
        suspect(self.rewriter, plan, values);
    }
}

/// Suspects each value whose magnitude is above its limit.
fn suspect(rewriter: &mut Rewriter, plan: &Plan, values: impl IntoIterator<Item = (Operand, Operand)>) {
    let mut any = None;
    for (value, limit) in values {
        let ty = value.register().map_or(Some(Type::F32), |register| plan.float_type[register.index()]);
        let value = if let Operand::F64(bits) = value { (f64::from_bits(bits) as f32).into() } else { value };
        let singles = as_singles(rewriter, &value, ty);
        for magnitude in magnitudes(rewriter, &singles) {
            any = Some(rewriter.test("gt.u32", magnitude, &limit, any));
        }
    }
    any.into_iter().for_each(|any| rewriter.suspect(Checks::FLOATS, any));
}

/// The values to look at before the instruction.
fn leaving(
    rewriter: &Rewriter,
    instruction: &Instruction,
    definitions: &Definitions,
    plan: &Plan,
    clamps: &Clamps,
) -> Vec<(Operand, u32)> {
    let packed = plan.packed_floats(instruction, rewriter.function, definitions);
    let mut values: Vec<_> = packed.into_iter().map(|float| (float, NAN_OR_INF)).collect();
    values.extend(
        clamps.hidden_operands(instruction, rewriter.function).into_iter().map(|it| (it.into(), NAN)),
    );
    let returns = registers(&rewriter.function.returns).filter(|_| instruction.opcode() == "ret");
    let returns: Vec<Operand> = returns.map(Operand::from).collect();
    let returned = Departure { values: &returns, to: Place::Passed };
    for departure in departures(instruction, definitions).into_iter().flatten().chain([returned]) {
        // The full body, when it takes over, finds the stack without tags, so nothing there may need one.
        let to_stack = matches!(departure.to, Place::Memory(access) if access.space != Some(Space::Param));
        // Code in focus would take the blame for anything that it is handed without a tag.
        let needs_tag = (to_stack && rewriter.is_optimistic()) || rewriter.outside.options.focus.is_some();
        if departure.to.is_private() && !needs_tag {
            continue;
        }
        // Integers are copied about the stack too often to doubt each that looks like a NaN.
        let is_suspect = |register: RegId| {
            plan.tracked[register.index()]
                && (!departure.to.is_private() || plan.float_type[register.index()].is_some())
        };
        for (index, value) in departure.values.iter().enumerate() {
            let matters = match definitions.constant(value) {
                Some(literal) => non_finite(literal, 0)
                    .is_some_and(|class| class != NonFinite::Inf || instruction.mnemonic == RADIANCE),
                None => value.register().is_some_and(is_suspect),
            };
            let is_tmax = matches!(departure.to, Place::Ray) && index == Trace::TMAX;
            let value = definitions.constant(value).unwrap_or(value);
            values.extend(matters.then(|| (value.clone(), if is_tmax { NAN } else { NAN_OR_INF })));
        }
    }
    values
}
