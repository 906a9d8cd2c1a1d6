//! Finds the accesses that can share a guard: the fields of one struct or vector.
//!
//! The loads of a group move up to its first, and the stores down to its last, so nothing that could notice
//! may lie between them.

use hotpixel_ptx::{AccessKind, Instruction, MemoryAccess, Statement};

use crate::passes::rewriter::{ends_block, original, starts_block};

/// Larger groups would make the rare path long, and hold many values in registers.
const MAX_MEMBERS: usize = 16;
/// Members start within so many bytes of the first.
const MAX_DISTANCE_BYTES: u64 = 1024;

#[derive(Clone, Copy)]
pub struct Member<'a> {
    /// In the body.
    pub position: usize,
    pub instruction: &'a Instruction,
    pub access: MemoryAccess<'a>,
}

/// Accesses of one kind from one base register, in the order of the text.
pub type Group<'a> = Vec<Member<'a>>;

pub fn find<'a>(body: &'a [Statement], needs_guard: impl Fn(&MemoryAccess) -> bool) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    for (position, statement) in body.iter().enumerate() {
        if starts_block(statement) || ends_block(statement) {
            open.clear();
        }
        let Some(instruction) = statement.instruction() else { continue };
        let access = instruction.access();
        let is_ordered = || {
            instruction.modifiers().any(|word| matches!(word, "volatile" | "relaxed" | "acquire" | "release"))
        };
        let movable = access.filter(|access| access.kind != AccessKind::Atomic && !is_ordered());
        let joins = |group: &Group| {
            movable.is_some_and(|access| original(statement).is_some() && fits(group, &access))
        };
        let joined = open.iter().copied().find(|&group| joins(&groups[group]));

        match movable.map(|access| access.kind) {
            Some(AccessKind::Load) => open.retain(|&group| groups[group][0].access.kind == AccessKind::Load),
            _ if access.is_some() || has_side_effects(instruction) => {
                open.retain(|&group| Some(group) == joined)
            }
            _ => {}
        }
        if let Some(access) = access.filter(|access| instruction.line != 0 && needs_guard(access)) {
            let member = Member { position, instruction, access };
            match joined {
                Some(group) => groups[group].push(member),
                None => {
                    open.extend(movable.map(|_| groups.len()));
                    groups.push(vec![member]);
                }
            }
        }
        instruction.for_each_written(|written| {
            open.retain(|&group| groups[group][0].access.base.register() != Some(written))
        });
        if open.len() > MAX_MEMBERS {
            open.remove(0);
        }
    }
    groups
}

fn fits(group: &Group, access: &MemoryAccess) -> bool {
    let first = &group[0].access;
    // One test of the widest member's address has to answer for all.
    let aligned_alike = |member: &Member| {
        let narrower = i64::from(member.access.size_bytes.min(access.size_bytes).max(1));
        access.offset_bytes.wrapping_sub(member.access.offset_bytes) % narrower == 0
    };
    (first.kind, first.space, first.base) == (access.kind, access.space, access.base)
        && group.len() < MAX_MEMBERS
        && first.offset_bytes.abs_diff(access.offset_bytes) <= MAX_DISTANCE_BYTES
        && group.iter().all(aligned_alike)
}

fn has_side_effects(instruction: &Instruction) -> bool {
    instruction.opcode() == "call" || (!instruction.has_destination() && instruction.opcode() != "bra")
}
