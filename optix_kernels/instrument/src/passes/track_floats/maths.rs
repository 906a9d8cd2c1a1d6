//! Finds the code of maths functions, which the compiler has inlined without saying so.
//!
//! It matters twice. The `-inf` that `logf(0)` returns is a fault, while a user's own `INFINITY` is not. And
//! `powf` returns some results by branching rather than by computing them from its operand.
//!
//! What gives such a function away is its polynomial: several multiply-adds of constants at one location.

use std::hash::{BuildHasher, Hash, Hasher};

use hotpixel_ptx::{Instruction, Statement};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::analysis::Definitions;
use crate::passes::rewriter::original;
use crate::sites::Lines;

const MIN_TERMS: usize = 5;
/// Exponentials let the hardware stand in for most of a polynomial.
const EX2_TERMS: usize = 3;
/// With no line table, code counts as part of the function up to so many PTX lines after its polynomial.
const REACH_LINES: u32 = 40;

pub struct MathsFunctions {
    terms_at: FxHashMap<u64, usize>,
    /// With no line table, the PTX line of each term that follows enough others, ascending.
    polynomial_ends: Vec<u32>,
}

impl MathsFunctions {
    pub fn new(body: &[Statement], definitions: &Definitions, lines: &Lines) -> Self {
        let mut terms_at = FxHashMap::default();
        let mut unplaced: Vec<u32> = Vec::new();
        for instruction in body.iter().filter_map(original) {
            let terms = match instruction.opcode() {
                "fma" => usize::from(
                    instruction.sources().iter().any(|operand| definitions.constant(operand).is_some()),
                ),
                "ex2" => EX2_TERMS,
                _ => 0,
            };
            match (terms > 0).then(|| key(instruction, lines)) {
                Some(Some(key)) => *terms_at.entry(key).or_default() += terms,
                Some(None) => unplaced.extend(std::iter::repeat_n(instruction.line, terms)),
                None => {}
            }
        }
        unplaced.sort_unstable();
        let dense =
            unplaced.windows(MIN_TERMS).filter(|terms| terms[MIN_TERMS - 1] - terms[0] <= REACH_LINES);
        Self { terms_at, polynomial_ends: dense.map(|terms| terms[MIN_TERMS - 1]).collect() }
    }

    /// If the instruction is part of a maths function, a number that tells that call from others.
    pub fn around(&self, instruction: &Instruction, lines: &Lines) -> Option<u64> {
        match key(instruction, lines) {
            Some(key) => (*self.terms_at.get(&key)? >= MIN_TERMS).then_some(key),
            None => {
                let before =
                    self.polynomial_ends.partition_point(|&line| line <= instruction.line).checked_sub(1)?;
                let end = self.polynomial_ends[before];
                (instruction.line - end <= REACH_LINES).then_some(end.into())
            }
        }
    }
}

fn key(instruction: &Instruction, lines: &Lines) -> Option<u64> {
    lines.user_location(instruction.location)?;
    let mut hasher = FxBuildHasher.build_hasher();
    lines.user_chain(instruction.location).for_each(|at| (at.file, at.line, at.column).hash(&mut hasher));
    Some(hasher.finish())
}
