//! The cheap form of the check: no tags, only a look at each value where its tag would have been read.
//!
//! It suspects every NaN and Inf that the full check would report, and some harmless ones too.

use hotpixel_ptx::{Instruction, Operand, RegId, Space, Statement, Type};

use super::clamps::Clamps;
use super::plan::{NonFinite, Plan, non_finite};
use super::rules::{Place, departures};
use super::values::{as_singles, magnitudes};
use crate::Checks;
use crate::analysis::Definitions;
use crate::intrinsics::Trace;
use crate::passes::lower_markers::RADIANCE;
use crate::passes::rewriter::{Rewriter, original};

/// Comparisons of a magnitude with that of Inf.
const NAN_OR_INF: &str = "ge.u32";
const NAN: &str = "gt.u32";

pub fn run(
    rewriter: &mut Rewriter,
    body: &[Statement],
    definitions: &Definitions,
    plan: &Plan,
    clamps: &Clamps,
) {
    for (position, statement) in body.iter().enumerate() {
        if let Some(instruction) = original(statement) {
            let hidden = clamps
                .hidden_operands(instruction, rewriter.function)
                .into_iter()
                .map(|operand| (operand.into(), NAN));
            let mut suspect = None;
            for (value, comparison) in
                leaving(rewriter, instruction, definitions, plan).into_iter().chain(hidden)
            {
                let ty =
                    value.register().map_or(Some(Type::F32), |register| plan.float_type[register.index()]);
                let value =
                    if let Operand::F64(bits) = value { (f64::from_bits(bits) as f32).into() } else { value };
                let singles = as_singles(rewriter, &value, ty);
                for magnitude in magnitudes(rewriter, &singles) {
                    suspect = Some(rewriter.test(comparison, magnitude, f32::INFINITY.to_bits(), suspect));
                }
            }
            suspect.into_iter().for_each(|suspect| rewriter.suspect(Checks::FLOATS, suspect));
        }
        rewriter.keep(position);
    }
}

/// The values to look at before the instruction.
fn leaving(
    rewriter: &Rewriter,
    instruction: &Instruction,
    definitions: &Definitions,
    plan: &Plan,
) -> Vec<(Operand, &'static str)> {
    let packed = plan.packed_floats(instruction, rewriter.function, definitions);
    let mut values: Vec<_> = packed.into_iter().map(|float| (float, NAN_OR_INF)).collect();
    for departure in departures(instruction, definitions).into_iter().flatten() {
        // The full body, when it takes over, finds the stack without tags, so nothing there may need one.
        let to_stack = matches!(departure.to, Place::Memory(access) if access.space != Some(Space::Param));
        if departure.to.is_private() && !(to_stack && rewriter.is_optimistic()) {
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
