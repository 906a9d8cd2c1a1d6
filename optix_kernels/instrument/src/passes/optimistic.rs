//! Gives a function a second, *optimistic* body, which is what nearly all threads of an application run.
//!
//! The full checks are slow even when nothing fails: tags double the live registers, and the calls on their rare
//! paths make the compiler spill. The optimistic body has neither. It only screens, and as long as a thread has
//! changed nothing but its own stack, it can simply start again in the full body when it suspects something.
//!
//! ```text
//! ray generation:   optimistic ──(first lasting effect; all live floats finite)──► the full body, from there
//!                        └──(suspicion, here or in a callee)──► the full body, from the start
//! any other:        optimistic ──(suspicion or lasting effect)──► asks for a restart, and returns
//! ```
//!
//! Both bodies use the same registers, so the handover is a branch; and since all floats are finite there, the
//! tags' initial values are right. Relaunching, as the built-in tracer does, would need a copy of all of the
//! application's memory.

use compact_str::format_compact;
use hotpixel_ptx::hints::COLD_LABEL;
use hotpixel_ptx::{AccessKind, Flow, Instruction, Name, Operand, RegId, Space, Statement, Type, at, op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::guard_memory::{Origin, Origins};
use super::record_asserts::is_fatal;
use super::rewriter::Rewriter;
use crate::analysis::Definitions;
use crate::intrinsics::Trace;
use crate::record::layout::{control, thread};

/// Its operands are the registers that are live where the full body takes over.
pub const HANDOVER: &str = "marker.handover";
const FULL: &str = "$hp_full";

pub fn restart_label() -> Name {
    format_compact!("{COLD_LABEL}_restart")
}

#[derive(PartialEq)]
enum Effect {
    None,
    /// It is rare, so not worth a handover: an assertion, a `printf`.
    Rare,
    Lasting,
}

/// Returns the optimistic body, still without checks, and labels the places where the full one takes over.
pub fn split(rewriter: &mut Rewriter) -> Option<Vec<Statement>> {
    // An exception ends its thread, so nobody would be left to restart it.
    if rewriter.function.name.starts_with("__exception__") {
        return None;
    }
    let mut body = rewriter.take_body();
    let mut effects = find_effects(rewriter, &body);
    let mut handovers = FxHashMap::default();
    if rewriter.is_raygen() {
        (body, effects) = label_first_effects(body, effects);
        handovers = find_handovers(rewriter, &body, &effects);
    }
    let labels: FxHashSet<&Name> = body
        .iter()
        .filter_map(|statement| match statement {
            Statement::Label(name) | Statement::BranchTargets { name, .. } => Some(name),
            _ => None,
        })
        .collect();

    let mut copy = Vec::with_capacity(body.len());
    for (position, statement) in body.iter().enumerate() {
        // What follows either branch is unreachable, but stays for the analyses until the checks are in.
        if effects[position] != Effect::None {
            copy.push(op!("bra", &restart_label()).into());
        }
        let mut renamed = statement.clone();
        renamed.for_each_name_mut(&mut |name| {
            if labels.contains(name) {
                name.push_str("$o");
            }
        });
        copy.push(renamed);
        if let (Some(live), Statement::Label(label)) = (handovers.remove(&position), statement) {
            let handover = Instruction { line: u32::MAX, ..Instruction::new(HANDOVER, live) };
            copy.extend([handover.into(), op!("bra", label).into()]);
        }
    }
    // Before its first trace or call, a ray generation program has nothing to gain.
    let runs_others = |instruction: &Instruction| {
        Trace::is_one(instruction) || (instruction.opcode() == "call" && instruction.callee().is_none())
    };
    let reached = copy.iter().zip(Flow::new(&copy).reached()).filter(|(_, is_reached)| *is_reached);
    let worthwhile = !rewriter.is_raygen()
        || reached.filter_map(|(statement, _)| statement.instruction()).any(runs_others);
    rewriter.set_body(body);
    worthwhile.then_some(copy)
}

/// Puts the two checked bodies together, behind the choice between them.
pub fn join(rewriter: &mut Rewriter, optimistic: Vec<Statement>) {
    let full = rewriter.take_body();
    // OptiX wants to see the payload types set unconditionally.
    let sets_types = |statement: &Statement| {
        statement.instruction().and_then(Instruction::callee) == Some("_optix_set_payload_types")
    };
    let is_declaration =
        |statement: &Statement| matches!(statement, Statement::Declare(_) | Statement::Prototype { .. });
    let is_shared = |statement: &Statement| is_declaration(statement) || sets_types(statement);
    let definitions = Definitions::new(rewriter.function, &full);
    for mut statement in full.iter().filter(|statement| is_shared(statement)).cloned() {
        for argument in statement
            .instruction_mut()
            .into_iter()
            .flat_map(|call| call.operands.last_mut())
            .flat_map(Operand::elements_mut)
        {
            *argument = rewriter.copy_of(Type::B32, definitions.original(argument)).into();
        }
        rewriter.push(statement);
    }

    let state = rewriter.thread_state();
    let mode = match rewriter.is_raygen() {
        true => {
            let allowed = rewriter.control(Type::B32, control::MAY_RESTART);
            rewriter.push(op!("st.global.u8", at(state, thread::OPTIMISTIC), allowed));
            allowed
        }
        false => rewriter.compute(Type::B32, "ld.global.u8", [at(state, thread::OPTIMISTIC)]),
    };
    let careful = rewriter.test("eq.u32", mode, 0, None);
    rewriter.push(op!("bra", FULL).when(careful));
    for (is_reached, statement) in Flow::new(&optimistic).reached().into_iter().zip(optimistic) {
        if is_reached && !is_shared(&statement) {
            rewriter.push(statement);
        }
    }

    rewriter.push(Statement::Label(restart_label()));
    let state = rewriter.thread_state();
    if rewriter.is_raygen() {
        let zero = rewriter.copy_of(Type::B32, 0);
        rewriter.push(op!("st.global.v4.u32", at(state, 0), Operand::Vector(vec![zero.into(); 4])));
        rewriter.forget_totals();
    } else {
        let one = rewriter.copy_of(Type::B32, 1);
        rewriter.push(op!("st.global.u8", at(state, thread::STOPPED), one));
        rewriter.push(Rewriter::exit());
    }
    rewriter.push(Statement::Label(FULL.into()));
    full.into_iter().filter(|statement| !is_shared(statement)).for_each(|statement| rewriter.push(statement));
}

fn find_effects(rewriter: &Rewriter, body: &[Statement]) -> Vec<Effect> {
    let definitions = Definitions::new(rewriter.function, body);
    let origins = Origins::new(rewriter, body, &definitions);
    let effect = |instruction: &Instruction| {
        let is_lasting = match instruction.access() {
            Some(access) if access.kind == AccessKind::Load => false,
            Some(access) => match (access.space, origins.of(access.base)) {
                (Some(Space::Local | Space::Param), _) => false,
                (None, Origin::Object(object)) => object.space != Space::Local,
                // Most likely a payload. The memory guard lets it through only if it is on the stack.
                (None, Origin::Rooted) => rewriter.is_raygen() || access.kind == AccessKind::Atomic,
                _ => true,
            },
            None => match instruction.opcode() {
                // A thread that restarts alone would be missing from these.
                "shfl" | "vote" | "match" | "redux" | "activemask" | "elect" | "bar" | "barrier" => true,
                "exit" => !rewriter.is_raygen(),
                "bra" | "brx" | "ret" | "call" | "membar" | "fence" | "prefetch" | "prefetchu" => false,
                _ => !instruction.has_destination(),
            },
        };
        let callee = instruction.callee().unwrap_or_default();
        match is_fatal(instruction)
            || matches!(callee, "vprintf" | "malloc" | "free")
            || callee.starts_with("_optix_throw")
        {
            true => Effect::Rare,
            false if is_lasting => Effect::Lasting,
            false => Effect::None,
        }
    };
    body.iter().map(|statement| statement.instruction().map_or(Effect::None, effect)).collect()
}

/// For each block, whether a lasting effect can come before it.
fn after_effects(flow: &Flow, effects: &[Effect]) -> Vec<bool> {
    let mut after = vec![false; flow.blocks.len()];
    let with_effects =
        flow.blocks.iter().filter(|block| effects[block.statements.clone()].contains(&Effect::Lasting));
    let mut pending: Vec<usize> = with_effects.flat_map(|block| block.successors.clone()).collect();
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut after[block], true) {
            pending.extend(&flow.blocks[block].successors);
        }
    }
    after
}

/// Starts a new block at each lasting effect that can be the thread's first.
fn label_first_effects(body: Vec<Statement>, effects: Vec<Effect>) -> (Vec<Statement>, Vec<Effect>) {
    let flow = Flow::new(&body);
    let blocks = flow.blocks.iter().zip(after_effects(&flow, &effects)).filter(|(_, after)| !after);
    let first: FxHashSet<usize> = blocks
        .filter_map(|(block, _)| block.statements.clone().find(|&at| effects[at] == Effect::Lasting))
        .collect();
    let with_label = |(position, statement)| {
        let label = first
            .contains(&position)
            .then(|| (Statement::Label(format_compact!("$hp_effect{position}")), Effect::None));
        label.into_iter().chain([statement])
    };
    body.into_iter().zip(effects).enumerate().flat_map(with_label).unzip()
}

/// The positions of the labels where the optimistic body ends, each with the registers that are live there.
fn find_handovers(
    rewriter: &Rewriter,
    body: &[Statement],
    effects: &[Effect],
) -> FxHashMap<usize, Vec<Operand>> {
    let flow = Flow::new(body);
    let mut is_full = after_effects(&flow, effects);
    for (block, is_full) in flow.blocks.iter().zip(&mut is_full) {
        *is_full |= effects[block.statements.clone()].contains(&Effect::Lasting);
    }
    let mut handovers: FxHashMap<usize, Vec<Operand>> = FxHashMap::default();
    let mut written_in: FxHashSet<(RegId, usize)> = FxHashSet::default();
    let mut written_optimistically = vec![false; rewriter.function.registers.len()];
    let mut pending: Vec<(RegId, usize)> = Vec::new();
    for (index, block) in flow.blocks.iter().enumerate() {
        if is_full[index] && block.predecessors.iter().any(|&before| !is_full[before]) {
            handovers.insert(block.statements.start, Vec::new());
        }
        for instruction in body[block.statements.clone()].iter().filter_map(Statement::instruction) {
            instruction.for_each_read(|read| {
                pending
                    .extend((is_full[index] && !written_in.contains(&(read, index))).then_some((read, index)))
            });
            instruction.for_each_written(|written| {
                written_in.insert((written, index));
                written_optimistically[written.index()] |= !is_full[index];
            });
        }
    }
    pending.retain(|(register, _)| {
        written_optimistically[register.index()] && rewriter.function[*register].ty.size_bytes() > 1
    });
    let mut live_into: FxHashSet<(RegId, usize)> = FxHashSet::default();
    while let Some((register, index)) = pending.pop() {
        if live_into.insert((register, index)) {
            let block = &flow.blocks[index];
            handovers
                .get_mut(&block.statements.start)
                .into_iter()
                .for_each(|live| live.push(register.into()));
            let through = block
                .predecessors
                .iter()
                .filter(|&&before| is_full[before] && !written_in.contains(&(register, before)));
            pending.extend(through.map(|&before| (register, before)));
        }
    }
    handovers
}
