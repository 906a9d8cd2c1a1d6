//! Removes labels that nothing branches to, and branches to the next instruction.
//!
//! A `-G` build has one or the other every few instructions, and the passes do best on long blocks.

use hotpixel_ptx::{Function, Name, Statement};
use rustc_hash::FxHashSet;

pub fn run(function: &mut Function) {
    let Some(body) = &mut function.body else { return };
    let mut labels_ahead: Vec<&Name> = Vec::new();
    let mut keep = vec![true; body.len()];
    let mut targets: FxHashSet<Name> = FxHashSet::default();
    for (index, statement) in body.iter().enumerate().rev() {
        match statement {
            Statement::Label(name) => labels_ahead.push(name),
            Statement::Instruction(instruction) => {
                let is_branch = instruction.opcode() == "bra";
                match instruction.operands.first().filter(|_| is_branch).and_then(|target| target.symbol()) {
                    Some(target) if labels_ahead.iter().any(|label| *label == target) => keep[index] = false,
                    target => {
                        targets.extend(target.map(Name::from));
                        labels_ahead.clear();
                    }
                }
            }
            Statement::BranchTargets { targets: table, .. } => targets.extend(table.iter().cloned()),
            _ => {}
        }
    }
    let mut keep = keep.into_iter();
    body.retain(|statement| {
        keep.next() == Some(true) && !matches!(statement, Statement::Label(name) if !targets.contains(name))
    });
}
