//! The objects in a function's stack frame.
//!
//! NVVM puts all of a function's arrays and structs into one variable, `__local_depot`. It takes the address
//! of each with `add.u64 d, %SP, start`, and uses `add.s64` for all other pointer arithmetic. So the starts
//! can be read off the code, and an object ends at the latest where the next one starts.

use std::ops::Range;

use hotpixel_ptx::{Instruction, Name, Operand, Space, Statement};
use rustc_hash::FxHashMap;

use super::Definitions;

/// For each `.local` variable, the starts of its objects and then its size, ascending.
pub struct FrameObjects(FxHashMap<Name, Vec<i64>>);

impl FrameObjects {
    pub fn new(body: &[Statement], definitions: &Definitions) -> Self {
        let mut edges: FxHashMap<Name, Vec<i64>> = FxHashMap::default();
        for statement in body {
            if let Statement::Declare(variable) = statement
                && variable.space == Space::Local
            {
                edges.insert(variable.name.clone(), vec![0, variable.size_bytes().min(1 << 40) as i64]);
            }
        }
        for (depot, start) in body.iter().filter_map(|s| object_start(s.instruction()?, definitions)) {
            if let Some(edges) = edges.get_mut(depot)
                && (0..edges[1]).contains(&start)
            {
                edges.push(start);
            }
        }
        edges.values_mut().for_each(|edges| edges.sort_unstable());
        Self(edges)
    }

    /// All the bytes of a `.local` variable.
    pub fn whole(&self, variable: &str) -> Option<Range<i64>> {
        Some(0..*self.0.get(variable)?.last()?)
    }

    pub fn object(&self, variable: &str, start: i64) -> Option<Range<i64>> {
        let edges = self.0.get(variable)?;
        Some(start..*edges.get(edges.partition_point(|&edge| edge <= start))?).filter(|_| start >= 0)
    }
}

/// If the instruction takes the address of an object in a depot: the depot, and the object's start.
pub fn object_start<'a>(
    instruction: &'a Instruction,
    definitions: &Definitions<'a>,
) -> Option<(&'a str, i64)> {
    let ("add.u64", [_, base, Operand::Int(start)]) = (&*instruction.mnemonic, &*instruction.operands) else {
        return None;
    };
    let converted = definitions.source(base).filter(|source| source.opcode() == "cvta");
    let depot =
        definitions.original(converted.and_then(|cvta| cvta.operands.get(1)).unwrap_or(base)).symbol()?;
    depot.starts_with("__local_depot").then_some((depot, *start))
}
