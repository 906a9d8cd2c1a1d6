//! Turns selects and guards on a predicate that is seldom true into one branch.
//!
//! Screening code has no branches, which suits a GPU. A processor would make each load wait for its bounds test,
//! since a select picks the address; past a predicted branch, the load starts at once.
//!
//! ```text
//! selp d, a, b, p;             @p bra cold;   mov d, b;   st [x], v;   bra after;
//! @!p st [x], v;       ──►     cold:          mov d, a;
//!                              after:
//! ```

use compact_str::format_compact;
use hotpixel_ptx::{Function, Instruction, Operand, RegId, Statement, hints, op};

/// Uses of one predicate share a branch if no more than so many instructions lie between them.
const MAX_GAP: usize = 3;

pub fn run(function: &mut Function) {
    let Some(body) = function.body.take() else { return };
    let is_rare = |predicate: &RegId| function[*predicate].name.starts_with(hints::RARE_PREDICATE);
    let mut out = Vec::with_capacity(body.len());
    let mut rest = body.into_iter();
    while let Some(first) = rest.as_slice().first() {
        let Some(predicate) = plain(first).and_then(decider).filter(is_rare) else {
            out.extend(rest.next());
            continue;
        };
        let length = stretch_length(rest.as_slice(), predicate);
        let stretch: Vec<Statement> = rest.by_ref().take(length).collect();
        let side = |holds| stretch.iter().filter_map(move |it| decided(it.instruction()?, predicate, holds));
        let [cold, after] =
            [hints::COLD_LABEL, "$hp_after"].map(|name| format_compact!("{name}_if{}", out.len()));
        out.push(op!("bra", &cold).when(predicate).into());
        out.extend(side(false).chain([op!("bra", &after)]).map(Statement::from));
        out.push(Statement::Label(cold));
        out.extend(side(true).map(Statement::from));
        out.push(Statement::Label(after));
    }
    function.body = Some(out);
}

/// The statement, if it is an instruction that can be written twice.
fn plain(statement: &Statement) -> Option<&Instruction> {
    statement.instruction().filter(|instruction| !instruction.ends_block() && instruction.opcode() != "call")
}

/// The predicate that decides what the instruction does.
fn decider(instruction: &Instruction) -> Option<RegId> {
    match (instruction.guard, instruction.operands.as_slice()) {
        (Some(guard), _) => Some(guard.predicate),
        (None, [_, _, _, Operand::Register(predicate)]) if instruction.opcode() == "selp" => Some(*predicate),
        _ => None,
    }
}

/// How many statements there are up to the last close use of the predicate, while it keeps its value.
fn stretch_length(statements: &[Statement], predicate: RegId) -> usize {
    let mut length = 1;
    for (position, instruction) in statements.iter().map_while(plain).enumerate() {
        let mut is_changed = false;
        instruction.for_each_written(|written| is_changed |= written == predicate);
        if is_changed || position > length + MAX_GAP {
            break;
        } else if decider(instruction) == Some(predicate) {
            length = position + 1;
        }
    }
    length
}

/// What is left of the instruction once it is known whether the predicate holds.
fn decided(instruction: &Instruction, predicate: RegId, holds: bool) -> Option<Instruction> {
    match (instruction.guard, instruction.operands.as_slice()) {
        _ if decider(instruction) != Some(predicate) => Some(instruction.clone()),
        (Some(guard), _) => {
            (holds != guard.negated).then(|| Instruction { guard: None, ..instruction.clone() })
        }
        (None, operands) => {
            let copy = instruction.mnemonic.replacen("selp", "mov", 1);
            Some(op!(copy, &operands[0], &operands[if holds { 1 } else { 2 }]).replacing(instruction))
        }
    }
}
