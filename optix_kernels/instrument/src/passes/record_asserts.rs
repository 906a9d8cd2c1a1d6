//! Records failed assertions and traps, and makes a stopped thread return from every frame.

use hotpixel_overlays::{Kind, Site};
use hotpixel_ptx::{Instruction, Operand, Statement, Type, at};

use super::rewriter::{Rewriter, original};
use crate::Checks;
use crate::analysis::Definitions;
use crate::intrinsics::{Trace, is_intrinsic};
use crate::record::layout::{control, thread};

/// Whether the instruction ends the launch if it is left alone.
pub fn is_fatal(instruction: &Instruction) -> bool {
    matches!(instruction.opcode(), "trap" | "brkpt") || instruction.callee() == Some("__assertfail")
}

pub fn run(rewriter: &mut Rewriter, body: &[Statement]) {
    let definitions = Definitions::new(rewriter.function, body);
    for (position, statement) in body.iter().enumerate() {
        match original(statement) {
            Some(fatal) if is_fatal(fatal) && rewriter.outside.options.checks.has(Kind::Assert) => {
                record(rewriter, fatal, &definitions);
            }
            Some(call) if may_stop(rewriter, call) => {
                rewriter.keep(position);
                return_if_stopped(rewriter);
            }
            _ => rewriter.keep(position),
        }
    }
}

fn return_if_stopped(rewriter: &mut Rewriter) {
    let flag = if rewriter.outside.options.screens_everything() {
        // Such a module keeps nothing for each thread, and one suspicion spoils its whole frame.
        let block = rewriter.copy_of(Type::B64, rewriter.outside.control_address);
        rewriter.compute(Type::B32, "ld.volatile.global.u32", [at(block, control::SUSPECTED as i64)])
    } else {
        let state = rewriter.thread_state();
        rewriter.compute(Type::B32, "ld.global.u8", [at(state, thread::STOPPED)])
    };
    let stopped = rewriter.test("ne.u32", flag, 0, None);
    if rewriter.is_optimistic() {
        rewriter.suspect(Checks::ALL, stopped)
    } else {
        rewriter.push(Rewriter::exit().when(stopped))
    }
}

fn may_stop(rewriter: &Rewriter, instruction: &Instruction) -> bool {
    // Any optimistic body may ask for a restart, which it does by stopping the thread.
    let programs_stop = rewriter.outside.programs_stop || rewriter.is_optimistic();
    match instruction.call().map(|call| call.callee.symbol()) {
        None => false,
        Some(None) => programs_stop,
        Some(Some(callee)) if is_intrinsic(callee) => {
            programs_stop && (Trace::is_one(instruction) || callee.starts_with("_optix_report_intersection"))
        }
        Some(Some(callee)) => rewriter.is_optimistic() || !rewriter.outside.never_stop.contains(callee),
    }
}

fn record(rewriter: &mut Rewriter, instruction: &Instruction, definitions: &Definitions) {
    if rewriter.screens_everything() {
        let always = rewriter.copy_of(Type::Pred, 1);
        rewriter.detour(always, |_| {});
        return rewriter.give_up_if_in_doubt();
    }
    let condition =
        instruction.call().and_then(|call| string(rewriter, call.arguments.first()?, definitions));
    let operation = if instruction.opcode() == "call" { "assert" } else { "trap" }.into();
    let site = rewriter
        .site(instruction, Site { operation, subject: condition.unwrap_or_default(), ..Site::default() });
    // There is no code to go on with where the compiler knew that the call does not return.
    let stops = instruction.callee().is_none_or(|callee| rewriter.outside.no_return.contains(callee));
    rewriter.call_runtime(None, "assert", [site.into(), u32::from(stops).into()]);
    if stops {
        rewriter.push(Rewriter::exit());
    }
}

/// The text of the string literal that the operand points to.
fn string(rewriter: &Rewriter, pointer: &Operand, definitions: &Definitions) -> Option<String> {
    let variable = definitions.original(definitions.source(pointer)?.operands.get(1)?).symbol()?;
    let characters = rewriter.outside.variables.get(variable)?.initializer.as_ref()?.elements();
    let bytes = characters
        .iter()
        .map_while(|c| if let Operand::Int(byte @ 1..) = c { Some(*byte as u8) } else { None });
    Some(String::from_utf8_lossy(&bytes.collect::<Vec<u8>>()).into_owned())
}
