//! Turns markers into code. A marker is a comment, `//hotpixel marker.NAME operands;`, so PTX that has them runs
//! anywhere.
//!
//! | Marker | Operands | Declares |
//! |---|---|---|
//! | `sample` | index | that a sample starts, with a new loop budget |
//! | `hit` | object, primitive | what the faults from here on are found on |
//! | `first_hit` | object, primitive, material, normal (3), UV (2) | what the pixel shows |
//! | `radiance` | colour (3), segments | that a sample ends, and the length of its path |
//! | `watch` | "name", value | a value for the channel `watch.name` |
//! | `assert` | condition, optionally "text" | a fault if the condition is 0 |
//!
//! `track_floats` has already seen to the floats that enter them. `handover` is the optimistic body's own.

use hotpixel_overlays::{Kind, Site};
use hotpixel_ptx::{Instruction, Operand, Type, at, op};

use super::rewriter::Rewriter;
use crate::record::layout::{CONTEXT_BYTES, MAX_WATCHES, context, control, thread};
use crate::{Error, Result};

pub const RADIANCE: &str = "marker.radiance";

/// The operands of a marker that are floats.
pub fn floats(marker: &Instruction) -> &[Operand] {
    match (marker.mnemonic.as_str(), marker.operands.as_slice()) {
        ("marker.first_hit", [_, _, _, floats @ ..])
        | (RADIANCE, [floats @ .., _])
        | ("marker.watch", [_, floats @ ..]) => floats,
        _ => &[],
    }
}

pub fn run(rewriter: &mut Rewriter) -> Result<()> {
    if rewriter.contains(|instruction| instruction.opcode() == "marker") {
        for statement in rewriter.take_body() {
            match statement.instruction().filter(|instruction| instruction.opcode() == "marker") {
                Some(marker) => lower(rewriter, marker)?,
                None => rewriter.push(statement),
            }
        }
    }
    Ok(())
}

fn lower(rewriter: &mut Rewriter, marker: &Instruction) -> Result<()> {
    let checks = rewriter.outside.options.checks;
    match (&marker.mnemonic["marker".len()..], marker.operands.as_slice()) {
        (".sample", [_]) if rewriter.screens_everything() => rewriter.refill_loop_counter(),
        (".hit", [_, _]) if rewriter.screens_everything() => {}
        (".handover", _) => {
            rewriter.loop_counter();
            rewriter.give_up_if_in_doubt();
            let (state, zero) = (rewriter.thread_state(), rewriter.copy_of(Type::B32, 0));
            rewriter.push(op!("st.global.u8", at(state, thread::OPTIMISTIC), zero));
        }
        (".sample", [index]) => {
            declare(rewriter, context::SAMPLE, index);
            let (state, zero) = (rewriter.thread_state(), rewriter.copy_of(Type::B32, 0));
            rewriter.push(op!("st.global.u32", at(state, thread::LOOP_TICKS), zero));
        }
        (".hit", [_, _]) => declare(rewriter, context::OBJECT, &Operand::Vector(marker.operands.clone())),
        (".first_hit", values @ [_, _, _, _, _, _, _, _]) => {
            rewriter.outside.needs.first_hits = true;
            let pending = rewriter.initialised(Type::B32, 1);
            let first = rewriter.test("ne.u32", pending, 0, None);
            let bypass = rewriter.branch_off(first, |rewriter| {
                rewriter.call_runtime(None, "first_hit", values.iter().cloned());
                rewriter.push(op!("mov.b32", pending, 0));
            });
            rewriter.rejoin(bypass);
        }
        (".radiance", [_, _, _, segments]) => rewriter.reach_depth(segments.clone()),
        (".watch", [Operand::Text(name), value]) => {
            let watches = &mut rewriter.outside.needs.watches;
            let index = watches.iter().position(|known| known == name).unwrap_or(watches.len());
            if index == MAX_WATCHES {
                return Err(Error::Limit { what: "watches", limit: MAX_WATCHES as u64 });
            }
            watches.extend((index == watches.len()).then(|| name.clone()));
            rewriter.call_runtime(None, "watch", [index.into(), value.clone()]);
        }
        (".assert", [_] | [_, Operand::Text(_)]) if !checks.has(Kind::Assert) => {}
        (".assert", [condition]) => assert(rewriter, marker, condition, ""),
        (".assert", [condition, Operand::Text(text)]) => assert(rewriter, marker, condition, text),
        _ => return Err(Error::malformed(marker)),
    }
    Ok(())
}

/// Stores to the thread's context.
fn declare(rewriter: &mut Rewriter, offset_bytes: i64, values: &Operand) {
    rewriter.outside.needs.contexts = true;
    let context = rewriter.element(control::CONTEXTS, CONTEXT_BYTES);
    let mnemonic = if values.elements().len() == 2 { "st.global.v2.u32" } else { "st.global.u32" };
    rewriter.push(op!(mnemonic, at(context, offset_bytes), values));
}

fn assert(rewriter: &mut Rewriter, marker: &Instruction, condition: &Operand, text: &str) {
    let site =
        rewriter.site(marker, Site { operation: "assert".into(), subject: text.into(), ..Site::default() });
    let failed = rewriter.test("eq.u32", condition, 0, None);
    rewriter.detour(failed, |rewriter| rewriter.call_runtime(None, "assert", [site.into(), 0.into()]));
}
