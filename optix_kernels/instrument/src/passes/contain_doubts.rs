//! Keeps a thread that is in doubt from doing harm until it gives up.
//!
//! Such a thread computes with garbage. Its accesses are guarded and its loops end; this pass sees to the rest:
//! traces, calls, textures and indexed branches. Runs last, and only where everything is screened.

use hotpixel_ptx::{Instruction, Operand, RegId, Space, Statement, Type};

use super::rewriter::{Rewriter, original};
use crate::analysis::Definitions;
use crate::intrinsics::{Trace, is_intrinsic};
use crate::prepare::copy;

pub fn run(rewriter: &mut Rewriter) {
    let body = rewriter.take_body();
    let definitions = Definitions::new(rewriter.function, &body);
    let mut rest = body.as_slice();
    while let Some(first) = rest.first() {
        let (statements, after) = rest.split_at(length_of_callable_call(rest, &definitions).unwrap_or(1));
        rest = after;
        let Some(instruction) = original(first) else {
            rewriter.push(first.clone());
            continue;
        };
        let trace = Trace::of(instruction, &definitions);
        let is_risky = statements.len() > 1 || trace.is_some() || is_risky(instruction, &definitions);
        match (is_risky.then(|| rewriter.in_doubt()).flatten(), trace) {
            (Some(in_doubt), Some(trace)) => {
                trace_safely(rewriter, instruction, &trace, in_doubt, &definitions)
            }
            (Some(in_doubt), None) => skip(rewriter, statements, in_doubt),
            (None, _) => {
                let leaves =
                    matches!(instruction.opcode(), "ret" | "exit" | "brx") || never_returns(instruction);
                if leaves || finds_callable(instruction) {
                    rewriter.give_up_if_in_doubt();
                }
                statements.iter().for_each(|statement| rewriter.push(statement.clone()));
            }
        }
    }
}

fn finds_callable(instruction: &Instruction) -> bool {
    matches!(instruction.callee(), Some("_optix_call_direct_callable" | "_optix_call_continuation_callable"))
}

/// OptiX's compiler crashes if a callable's address does not go straight to its call (driver 580). So the two are
/// skipped together, with the arithmetic between them.
fn length_of_callable_call(statements: &[Statement], definitions: &Definitions) -> Option<usize> {
    let address =
        original(&statements[0]).filter(|first| finds_callable(first))?.destination()?.elements().first()?;
    let is_arithmetic = |statement: &&Statement| {
        statement.instruction().is_some_and(|next| {
            next.has_destination() && next.opcode() != "call" && !is_risky(next, definitions)
        })
    };
    let call = 1 + statements[1..].iter().take_while(is_arithmetic).count();
    (definitions.original(original(statements.get(call)?)?.call()?.callee) == address).then_some(call + 1)
}

fn never_returns(instruction: &Instruction) -> bool {
    matches!(instruction.callee(), Some("_optix_ignore_intersection" | "_optix_terminate_ray"))
}

fn is_risky(instruction: &Instruction, definitions: &Definitions) -> bool {
    let Some(call) = instruction.call() else {
        return matches!(instruction.opcode(), "tex" | "tld4" | "txq" | "suld" | "sust" | "sured" | "suq");
    };
    match call.callee.symbol().filter(|callee| is_intrinsic(callee)) {
        Some(callee) if callee.starts_with("_optix_set_payload") => false,
        Some(_) if finds_callable(instruction) => false,
        Some(_) => call.arguments.iter().any(|argument| definitions.constant(argument).is_none()),
        None => true,
    }
}

fn skip(rewriter: &mut Rewriter, statements: &[Statement], in_doubt: RegId) {
    // With undefined results, the compiler could conclude that the code is never skipped.
    let bypass = rewriter.branch_off(in_doubt, |rewriter| {
        let counter = rewriter.loop_counter();
        for instruction in statements.iter().filter_map(Statement::instruction).filter(|i| !finds_callable(i))
        {
            instruction.for_each_written(|result| {
                let ty = rewriter.function[result].ty;
                if result != counter {
                    rewriter.push(copy(ty, result, zero(ty)));
                }
            });
        }
    });
    statements.iter().for_each(|statement| rewriter.push(statement.clone()));
    rewriter.rejoin(bypass);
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
    in_doubt: RegId,
    definitions: &Definitions,
) {
    let mut call = instruction.clone();
    if let (Some(ray), Some(Operand::List(arguments))) = (trace.ray, call.operands.last_mut()) {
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
