//! Checks the indices of a trace that came from a file, so that stepping can trust them.

use super::{Trace, Value};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("a trace refers to a {0} that it does not hold")]
pub struct InvalidTrace(&'static str);

impl Trace {
    pub fn validate(&self) -> Result<(), InvalidTrace> {
        let callers =
            || self.calls.iter().enumerate().filter_map(|(index, call)| Some((index, call.caller?)));
        let changes = || self.steps.iter().flat_map(|step| &step.changes);

        all_below("source", self.sources.len(), self.lines.iter().map(|line| line.source))?;
        all_below("line", self.lines.len(), self.steps.iter().map(|step| step.line))?;
        all_below("line", self.lines.len(), callers().map(|(_, caller)| caller.line))?;
        all_below("call", self.calls.len(), self.steps.iter().map(|step| step.call))?;
        all_below("call", self.calls.len(), self.variables.iter().map(|variable| variable.call))?;
        callers().try_for_each(|(index, caller)| all_below("caller", index, [caller.call]))?;
        all_below("variable", self.variables.len(), changes().map(|change| change.variable))?;

        let steps = (self.values().filter_map(|value| value.made_at))
            .chain(self.rays.iter().map(|ray| ray.step))
            .chain(self.output.iter().map(|printed| printed.step))
            .chain(self.faults.iter().filter_map(|fault| fault.step));
        all_below("step", self.steps.len(), steps)
    }

    fn values(&self) -> impl Iterator<Item = &Value> {
        let of_steps = self.steps.iter().flat_map(|step| {
            let computed = step.computed.iter().flat_map(|it| it.operands.iter().chain([&it.result]));
            step.changes.iter().filter_map(|change| change.value.as_ref()).chain(computed)
        });
        of_steps.chain(self.rays.iter().flat_map(|ray| [&ray.origin, &ray.direction])).chain(&self.radiance)
    }
}

fn all_below(
    what: &'static str,
    count: usize,
    indices: impl IntoIterator<Item = u32>,
) -> Result<(), InvalidTrace> {
    if indices.into_iter().all(|index| (index as usize) < count) { Ok(()) } else { Err(InvalidTrace(what)) }
}
