//! How code that only screens remembers that a test has failed.
//!
//! A branch out of the function at each test would be simplest, but it keeps a warp's threads from joining up
//! again after they diverge, which costs the tracer a quarter of its speed. So a thread goes on, harmlessly, with
//! its *doubt* noted in the loop counter, leaves its loops, and gives up where it would return:
//!
//! ```text
//! 31: in doubt | 28..21: the kinds suspected | 19..0: iterations left      running out sets all bits
//! ```

use compact_str::format_compact;
use hotpixel_ptx::hints::{COLD_LABEL, RARE_PREDICATE};
use hotpixel_ptx::{RegId, Statement, Type, at, op};

use super::Rewriter;
use crate::Checks;
use crate::passes::optimistic::restart_label;
use crate::record::layout::control;

const IN_DOUBT: u32 = 1 << 31;
const KINDS_SHIFT: u32 = 21;
/// As in the runtime.
const ITERATIONS_PER_TICK: u32 = 1024;
/// A frame that runs longer is suspect. It is less than any loop budget.
const SCREENED_ITERATIONS: u32 = 1 << 19;

impl Rewriter<'_, '_> {
    pub fn screens_everything(&self) -> bool {
        self.optimistic || self.outside.options.screens_everything()
    }

    pub fn only_screens(&self, kinds: Checks) -> bool {
        self.optimistic || self.outside.options.screened.has_any(kinds)
    }

    /// The iterations that this body may still run before it has to ask the runtime, or give up.
    pub fn loop_counter(&mut self) -> RegId {
        let allowance = if self.screens_everything() { SCREENED_ITERATIONS } else { ITERATIONS_PER_TICK };
        let counter = self.loop_counter.unwrap_or_else(|| self.initialised(Type::B32, allowance));
        *self.loop_counter.insert(counter)
    }

    /// Allows the iterations again, and keeps any doubt.
    pub fn refill_loop_counter(&mut self) {
        let counter = self.loop_counter();
        self.push(op!("and.b32", counter, counter, u32::MAX << KINDS_SHIFT));
        self.push(op!("or.b32", counter, counter, SCREENED_ITERATIONS));
    }

    /// If `when` holds, the thread may have a fault of these kinds.
    pub fn suspect(&mut self, kinds: Checks, when: RegId) {
        if !self.screens_everything() {
            // Beside full checks, going on could record faults that are only the consequences.
            return self.give_up(when, Some(kinds));
        }
        let counter = self.loop_counter();
        self.name_rare(when);
        let doubt = (IN_DOUBT | kinds.bits() << KINDS_SHIFT).into();
        let doubt = self.compute(Type::B32, "selp.b32", [doubt, 0.into(), when.into()]);
        self.push(op!("or.b32", counter, counter, doubt));
    }

    /// `None` if nothing in this body can have raised a doubt.
    pub fn in_doubt(&mut self) -> Option<RegId> {
        let counter = self.loop_counter.filter(|_| self.screens_everything())?;
        let in_doubt = self.test("lt.s32", counter, 0, None);
        self.name_rare(in_doubt);
        Some(in_doubt)
    }

    /// Tells a device that predicts branches to use one for this predicate, which a pass has made.
    fn name_rare(&mut self, predicate: RegId) {
        self.function.registers[predicate.index()].name = format_compact!("{RARE_PREDICATE}{}", predicate.0);
    }

    pub fn give_up_if_in_doubt(&mut self) {
        self.in_doubt().into_iter().for_each(|in_doubt| self.give_up(in_doubt, None));
    }

    /// Restarts the thread, or tells the host of the kinds and returns. The kinds default to the counter's.
    fn give_up(&mut self, when: RegId, kinds: Option<Checks>) {
        if self.optimistic {
            return self.push(op!("bra", &restart_label()).when(when));
        }
        let label = format_compact!("{COLD_LABEL}_give_up{}", kinds.map_or(0, Checks::bits));
        self.push(op!("bra", &label).when(when));
        let label = Statement::Label(label);
        if !self.detours.contains(&label) {
            let hot = std::mem::replace(&mut self.out, vec![label]);
            let kinds = kinds.map(|kinds| kinds.bits().into()).unwrap_or_else(|| {
                let counter = self.loop_counter();
                self.compute(Type::B32, "shr.u32", [counter.into(), KINDS_SHIFT.into()]).into()
            });
            let block = self.copy_of(Type::B64, self.outside.control_address);
            self.push(hotpixel_ptx::Instruction::new(
                "red.global.or.b32",
                vec![at(block, control::SUSPECTED as i64), kinds],
            ));
            self.push(Self::exit());
            self.detours.splice(0..0, std::mem::replace(&mut self.out, hot));
        }
    }
}
