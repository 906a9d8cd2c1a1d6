//! How code that only screens remembers that a test has failed.
//!
//! A branch out of the function at each test would be simplest, but it keeps a warp's threads from joining up
//! again after they diverge, which costs the tracer a quarter of its speed. So a thread goes on, harmlessly, with
//! its *doubt* noted in the loop counter, leaves its loops, and gives up where it would return:
//!
//! ```text
//! 31: in doubt | 28..21: the kinds suspected | 19..0: iterations left      running out sets all bits
//! ```
//!
//! Beside full checks, which use the counter themselves, the kinds have a register of their own and the thread
//! runs to its end. What it records from then on may be only a consequence, but the frame is spoilt anyway.

use compact_str::format_compact;
use hotpixel_ptx::hints::{COLD_LABEL, RARE_PREDICATE};
use hotpixel_ptx::{Instruction, RegId, Statement, Type, at, op};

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

    pub fn screens(&self, kinds: Checks) -> bool {
        self.optimistic || self.outside.options.screened.has_any(kinds)
    }

    /// Whether a fault of these kinds that starts at the instruction is recorded, and not just suspected.
    pub fn explains(&self, kinds: Checks, instruction: &Instruction) -> bool {
        !self.screens(kinds) || (!self.optimistic && self.outside.lines.is_in_focus(instruction.location))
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
        let doubts = if self.screens_everything() { self.loop_counter() } else { self.doubts() };
        let doubt = IN_DOUBT | kinds.bits() << KINDS_SHIFT;
        self.name_rare(when);
        if kinds == Checks::MEMORY {
            // The commonest test takes one instruction. Kinds that it overwrites are found in the next frame.
            return self.push(op!("selp.b32", doubts, doubt | SCREENED_ITERATIONS, doubts, when));
        }
        let doubt = self.compute(Type::B32, "selp.b32", [doubt.into(), 0.into(), when.into()]);
        self.push(op!("or.b32", doubts, doubts, doubt));
    }

    fn doubts(&mut self) -> RegId {
        let doubts = self.doubts.unwrap_or_else(|| self.initialised(Type::B32, 0));
        *self.doubts.insert(doubts)
    }

    /// Tells the host of the doubts that a body with full checks has gathered.
    pub(super) fn report_doubts(&mut self) {
        let Some(doubts) = self.doubts else { return };
        let any = self.test("ne.u32", doubts, 0, None);
        let bypass = self.branch_off(any, |rewriter| rewriter.report(doubts));
        self.rejoin(bypass);
    }

    fn report(&mut self, doubts: RegId) {
        let kinds = self.compute(Type::B32, "shr.u32", [doubts.into(), KINDS_SHIFT.into()]);
        let block = self.copy_of(Type::B64, self.outside.control_address);
        self.push(op!("red.global.or.b32", at(block, control::SUSPECTED as i64), kinds));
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
        self.in_doubt().into_iter().for_each(|in_doubt| self.give_up(in_doubt));
    }

    /// If `when` holds, a thread in doubt restarts, or tells the host and returns.
    pub fn give_up(&mut self, when: RegId) {
        if self.optimistic {
            return self.push(op!("bra", &restart_label()).when(when));
        }
        if !self.screens_everything() {
            return self.push(Self::exit().when(when));
        }
        let label = format_compact!("{COLD_LABEL}_give_up");
        self.push(op!("bra", &label).when(when));
        let label = Statement::Label(label);
        if !self.detours.contains(&label) {
            let hot = std::mem::replace(&mut self.out, vec![label]);
            let counter = self.loop_counter();
            self.report(counter);
            self.push(Self::exit());
            self.detours.splice(0..0, std::mem::replace(&mut self.out, hot));
        }
    }
}
