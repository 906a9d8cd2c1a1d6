//! Moving through a trace, and the stack and variables at a step. A position is an index into
//! [`Trace::steps`]; every motion works backward as it does forward.

use std::collections::BTreeMap;

use super::{Line, Trace, Value, Variable};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Motion {
    /// To the neighbouring step.
    Into,
    /// To the nearest step that is not inside a call made from here.
    Over,
    /// To the nearest step outside this call.
    Out,
    /// To the nearest run of a line of [`Trace::sources`]`[source]`.
    ToLine {
        source: u32,
        number: u32,
    },
    /// To the nearest step of the user's own code.
    ToUsersCode,
    ToFault,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct StackFrame<'a> {
    /// An index into [`Trace::calls`].
    pub call: u32,
    pub function: &'a str,
    pub line: &'a Line,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Local<'a> {
    pub variable: &'a Variable,
    pub value: &'a Value,
    /// The step that last changed it.
    pub changed_at: usize,
}

impl Trace {
    /// Where a debugger opens: at the first fault, else in the user's code.
    pub fn opening_step(&self) -> usize {
        let first_fault = self.faults.iter().find_map(|fault| fault.step).map(|step| step as usize);
        first_fault.or_else(|| (0..self.steps.len()).find(|&step| self.is_users_code(step))).unwrap_or(0)
    }

    /// `None` if the trace has no such step in that direction.
    pub fn step(&self, from: usize, motion: Motion, direction: Direction) -> Option<usize> {
        let here = self.steps.get(from)?.call;
        let arrives = |&step: &usize| {
            let call = self.steps[step].call;
            match motion {
                Motion::Into => true,
                Motion::Over => call == here || !self.is_within(call, here),
                Motion::Out => !self.is_within(call, here),
                Motion::ToLine { source, number } => {
                    let line = self.line_of(step);
                    (line.source, line.number) == (source, number)
                }
                Motion::ToUsersCode => self.is_users_code(step),
                Motion::ToFault => self.faults_at(step).next().is_some(),
            }
        };
        match direction {
            Direction::Forward => (from + 1..self.steps.len()).find(arrives),
            Direction::Backward => (0..from).rfind(arrives),
        }
    }

    /// As [`Self::step`] forward, but starting again from the first step if need be.
    pub fn seek(&self, from: usize, motion: Motion) -> Option<usize> {
        self.step(from, motion, Direction::Forward).or_else(|| {
            let earlier = |&step: &usize| self.step(step, motion, Direction::Backward);
            std::iter::successors(earlier(&from), earlier).last()
        })
    }

    /// The earlier step that made a NaN or Inf which this step uses or assigns, or failing that, which its
    /// call holds.
    pub fn origin_of_flaw(&self, step: usize) -> Option<usize> {
        let here = self.steps.get(step)?;
        let operands = here.computed.iter().flat_map(|computed| &computed.operands);
        let results = here.computed.iter().map(|computed| &computed.result);
        let assigned = self.assigned_at(step).map(|(_, value)| value);
        let held = self.locals(step, here.call).into_iter().map(|local| local.value);
        let flawed = operands.chain(results).chain(assigned).chain(held).filter(|value| value.flaw.is_some());
        flawed.filter_map(|value| Some(value.made_at? as usize)).find(|&origin| origin < step)
    }

    /// Innermost first.
    pub fn stack(&self, step: usize) -> Vec<StackFrame<'_>> {
        let innermost = self.steps.get(step).map(|step| (step.call, step.line));
        let caller = |&(call, _): &(u32, u32)| self.calls[call as usize].caller.map(|at| (at.call, at.line));
        std::iter::successors(innermost, caller)
            .map(|(call, line)| StackFrame {
                call,
                function: &self.calls[call as usize].function,
                line: &self.lines[line as usize],
            })
            .collect()
    }

    /// The variables of one call on the stack, once `step` has run, in the order that they appeared.
    pub fn locals(&self, step: usize, call: u32) -> Vec<Local<'_>> {
        let mut locals = BTreeMap::new();
        let steps = self.steps.iter().enumerate().take(step + 1).filter(|(_, step)| step.call == call);
        for (changed_at, step) in steps {
            for change in &step.changes {
                let variable = &self.variables[change.variable as usize];
                match &change.value {
                    Some(value) => locals.insert(change.variable, Local { variable, value, changed_at }),
                    None => locals.remove(&change.variable),
                };
            }
        }
        locals.into_values().collect()
    }

    /// Whether `call` is `outer`, or was made while `outer` ran.
    fn is_within(&self, call: u32, outer: u32) -> bool {
        std::iter::successors(Some(call), |&call| Some(self.calls[call as usize].caller?.call))
            .take_while(|&call| call >= outer)
            .any(|call| call == outer)
    }
}
