//! Keeps a thread that is in doubt from doing harm until it gives up.
//!
//! Such a thread computes with garbage. Its accesses are guarded and its loops end; this pass sees to the rest:
//! traces, calls, textures and indexed branches. Runs last, and only where everything is screened.

use hotpixel_ptx::{Instruction, Operand, Space, Statement, Type};

use super::rewriter::{Rewriter, original};
use crate::analysis::Definitions;
use crate::intrinsics::{Trace, ends_program, is_intrinsic};
use crate::prepare::copy;

pub fn run(rewriter: &mut Rewriter, body: &[Statement]) {
    let definitions = Definitions::new(rewriter.function, body);
    let mut position = 0;
    while let rest @ [first, ..] = &body[position..] {
        let length = length_of_callable_call(rest, &definitions).unwrap_or(1);
        match original(first) {
            Some(_) if length > 1 => skip_callable(rewriter, &rest[..length], &definitions),
            Some(instruction) => contain(rewriter, instruction, position, &definitions),
            None => rewriter.keep(position),
        }
        position += length;
    }
}

fn contain(rewriter: &mut Rewriter, instruction: &Instruction, position: usize, definitions: &Definitions) {
    if let Some(trace) = Trace::of(instruction, definitions) {
        trace_safely(rewriter, instruction, &trace, definitions);
    } else if finds_callable(instruction) || leaves(instruction) {
        rewriter.give_up_if_in_doubt();
        rewriter.keep(position);
    } else if is_risky(instruction, definitions) {
        skip(rewriter, &[instruction]);
    } else {
        rewriter.keep(position);
    }
}

fn finds_callable(instruction: &Instruction) -> bool {
    matches!(instruction.callee(), Some("_optix_call_direct_callable" | "_optix_call_continuation_callable"))
}

/// The statements from the look-up of a callable to its call, if there is only arithmetic between them.
fn length_of_callable_call(statements: &[Statement], definitions: &Definitions) -> Option<usize> {
    let lookup = original(&statements[0]).filter(|first| finds_callable(first))?.call()?;
    lookup.arguments.first()?.register().filter(|&index| !definitions.varies(index))?;
    let is_arithmetic = |next: &Instruction| {
        next.has_destination() && next.opcode() != "call" && !is_risky(next, definitions)
    };
    let call =
        1 + statements[1..].iter().take_while(|next| next.instruction().is_some_and(is_arithmetic)).count();
    let callee = original(statements.get(call)?)?.call()?.callee;
    (Some(definitions.original(callee)) == lookup.results.first()).then_some(call + 1)
}

/// OptiX's compiler crashes if a callable's address does not go straight to its call (driver 580), so the two are
/// skipped together. The arithmetic between them goes first: it may define a constant that has to stay one.
fn skip_callable(rewriter: &mut Rewriter, statements: &[Statement], definitions: &Definitions) {
    let all: Vec<&Instruction> = statements.iter().filter_map(Statement::instruction).collect();
    let address = all[0].destination().and_then(|results| results.elements().first());
    let (calling, arithmetic): (Vec<&Instruction>, _) = all.iter().partition(|instruction| {
        instruction.opcode() == "call"
            || instruction.destination().map(|result| definitions.original(result)) == address
    });
    arithmetic.into_iter().for_each(|instruction| rewriter.push(instruction.clone()));
    skip(rewriter, &calling);
}

fn leaves(instruction: &Instruction) -> bool {
    matches!(instruction.opcode(), "ret" | "brx") || ends_program(instruction)
}

fn is_risky(instruction: &Instruction, definitions: &Definitions) -> bool {
    let Some(call) = instruction.call() else {
        return matches!(instruction.opcode(), "tex" | "tld4" | "txq" | "suld" | "sust" | "sured" | "suq");
    };
    match call.callee.symbol().filter(|callee| is_intrinsic(callee)) {
        Some(callee) if callee.starts_with("_optix_set_payload") => false,
        Some(_) => call.arguments.iter().any(|argument| definitions.constant(argument).is_none()),
        None => true,
    }
}

/// Only the last instruction's results are used afterwards.
fn skip(rewriter: &mut Rewriter, instructions: &[&Instruction]) {
    let bypass = rewriter.in_doubt().map(|in_doubt| {
        // With undefined results, the compiler could conclude that the code is never skipped.
        rewriter.branch_off(in_doubt, |rewriter| {
            instructions[instructions.len() - 1].for_each_written(|result| {
                let ty = rewriter.function[result].ty;
                rewriter.push(copy(ty, result, zero(ty)));
            });
        })
    });
    instructions.iter().for_each(|&instruction| rewriter.push(instruction.clone()));
    bypass.into_iter().for_each(|bypass| rewriter.rejoin(bypass));
}

fn zero(ty: Type) -> Operand {
    match ty {
        Type::F32 => Operand::F32(0),
        Type::F64 => Operand::F64(0),
        _ => Operand::Int(0),
    }
}

/// The trace has to run, since what follows may ask about the hit object. It gets a valid ray, and zeros for
/// whatever else may be garbage.
fn trace_safely(
    rewriter: &mut Rewriter,
    instruction: &Instruction,
    trace: &Trace,
    definitions: &Definitions,
) {
    let mut call = instruction.clone();
    if let (Some(in_doubt), Some(ray), Some(Operand::List(arguments))) =
        (rewriter.in_doubt(), trace.ray, call.operands.last_mut())
    {
        // From the handle to the miss index.
        for (position, argument) in (ray - 1..).zip(&mut arguments[ray - 1..=ray + Trace::MISS_INDEX]) {
            let is_parameter = definitions
                .source(argument)
                .is_some_and(|load| load.opcode() == "ld" && load.space() == Some(Space::Const));
            let is_sound = if position < ray {
                is_parameter
            } else {
                position > ray + Trace::TMAX && definitions.constant(argument).is_some()
            };
            if let Some(register) = argument.register().filter(|_| !is_sound) {
                let ty = rewriter.function[register].ty;
                let valid = position
                    .checked_sub(ray)
                    .and_then(|index| Trace::VALID_RAY.get(index))
                    .map_or(zero(ty), |&value| value.into());
                let mnemonic = if ty.size_bytes() == 8 { "selp.b64" } else { "selp.b32" };
                *argument = rewriter.compute(ty, mnemonic, [valid, register.into(), in_doubt.into()]).into();
            }
        }
    }
    rewriter.push(call);
}
