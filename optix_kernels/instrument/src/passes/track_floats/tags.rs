//! The tags of the registers while one block is being written.
//!
//! Within a block a tag is a set of words whose maximum it is, and costs no instruction until it is needed.
//! Between blocks it lives in a register of its own, its *home*. Tests wait, too, so that several share a branch.

use hotpixel_ptx::{Operand, RegId, Type, op};
use rustc_hash::FxHashMap;

use super::tag::CLEAN;
use crate::passes::Rewriter;

/// Sets larger than this are reduced at once, which bounds the registers that they keep alive.
const MAX_SET: usize = 4;
const MAX_WAITING: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Word {
    Constant(u32),
    Register(RegId),
}

impl From<Word> for Operand {
    fn from(word: Word) -> Self {
        match word {
            Word::Constant(tag) => tag.into(),
            Word::Register(register) => register.into(),
        }
    }
}

/// Sorted; empty for a value that is known to be clean.
pub type Set = Vec<Word>;

/// The rare side of a test: code that sets the test's tag.
type Verdict<'a> = Box<dyn FnOnce(&mut Rewriter) + 'a>;

#[derive(Default)]
pub struct Tags<'a> {
    homes: FxHashMap<RegId, RegId>,
    written: FxHashMap<RegId, Set>,
    reduced: FxHashMap<Set, RegId>,
    /// Whether any of the waiting tests failed.
    failed: Option<RegId>,
    waiting: Vec<(RegId, Verdict<'a>)>,
}

impl<'a> Tags<'a> {
    fn home(&mut self, rewriter: &mut Rewriter, register: RegId) -> RegId {
        *self.homes.entry(register).or_insert_with(|| rewriter.initialised(Type::B32, CLEAN))
    }

    pub fn get(&mut self, rewriter: &mut Rewriter, register: RegId) -> Set {
        match self.written.get(&register) {
            Some(set) => set.clone(),
            None => vec![Word::Register(self.home(rewriter, register))],
        }
    }

    pub fn set(&mut self, rewriter: &mut Rewriter, register: RegId, mut set: Set) {
        if set.len() > MAX_SET {
            set = vec![self.reduce(rewriter, &set)];
        }
        self.written.insert(register, set);
    }

    /// One word that is the set's maximum.
    pub fn reduce(&mut self, rewriter: &mut Rewriter, set: &[Word]) -> Word {
        if self.waiting.iter().any(|(tag, _)| set.contains(&Word::Register(*tag))) {
            self.branch(rewriter);
        }
        let Some((&last, rest @ [_, ..])) = set.split_last() else {
            return set.first().copied().unwrap_or(Word::Constant(CLEAN));
        };
        if let Some(&known) = self.reduced.get(set) {
            return Word::Register(known);
        }
        let rest = self.reduce(rewriter, rest);
        let greatest = rewriter.compute(Type::B32, "max.u32", [last.into(), rest.into()]);
        self.reduced.insert(set.to_vec(), greatest);
        Word::Register(greatest)
    }

    /// A new tag, which is `assumed` unless one of the magnitudes exceeds it; then `verdict` writes it.
    pub fn test(
        &mut self,
        rewriter: &mut Rewriter,
        magnitudes: &[RegId],
        assumed: Word,
        verdict: impl FnOnce(&mut Rewriter, RegId) + 'a,
    ) -> Set {
        let tag = rewriter.copy_of(Type::B32, assumed);
        for &magnitude in magnitudes {
            self.failed = Some(rewriter.test("gt.u32", magnitude, assumed, self.failed));
        }
        self.waiting.push((tag, Box::new(move |rewriter| verdict(rewriter, tag))));
        if self.waiting.len() == MAX_WAITING {
            self.branch(rewriter);
        }
        vec![Word::Register(tag)]
    }

    /// Emits the branch of the waiting tests.
    pub fn branch(&mut self, rewriter: &mut Rewriter) {
        if let Some(failed) = self.failed.take() {
            rewriter
                .detour(failed, |rewriter| self.waiting.drain(..).for_each(|(_, verdict)| verdict(rewriter)));
        }
    }

    /// Puts the tags that other blocks read into their homes.
    pub fn end_block(&mut self, rewriter: &mut Rewriter, crosses_blocks: &[bool]) {
        self.branch(rewriter);
        let mut leaving: Vec<_> = std::mem::take(&mut self.written)
            .into_iter()
            .filter(|(r, _)| crosses_blocks[r.index()])
            .collect();
        leaving.sort_unstable();
        // A tag may be another register's home, so all are read before any is written.
        let read = |(register, set): (RegId, Set)| {
            let tag = self.reduce(rewriter, &set);
            (register, rewriter.copy_of(Type::B32, tag))
        };
        for (register, tag) in leaving.into_iter().map(read).collect::<Vec<_>>() {
            let home = self.home(rewriter, register);
            rewriter.push(op!("mov.b32", home, tag));
        }
        self.reduced = FxHashMap::default();
    }
}

pub fn union(sets: impl IntoIterator<Item = Set>) -> Set {
    let mut all: Set = sets.into_iter().flatten().collect();
    all.sort_unstable();
    all.dedup();
    all
}
