//! Refuses functions that call themselves. OptiX cannot size their stack, and no check could see it overflow.

use std::collections::HashSet;

use hotpixel_ptx::{Function, Instruction, Module, demangle};

use crate::{Error, Result};

pub fn refuse(module: &Module) -> Result<()> {
    for function in module.functions() {
        if let Some(call) = call_that_returns_to(module, function) {
            let location = call.location.map(|id| &module.locations[id]);
            let place =
                location.and_then(|at| Some(format!("{}({}): error: ", module.locations.path(at)?, at.line)));
            return Err(Error::Recursion {
                function: demangle(&function.name),
                place: place.unwrap_or_default(),
            });
        }
    }
    Ok(())
}

/// A call to `start` from a function that `start` leads to.
fn call_that_returns_to<'a>(module: &'a Module, start: &'a Function) -> Option<&'a Instruction> {
    let (mut seen, mut pending) = (HashSet::new(), vec![start]);
    while let Some(function) = pending.pop() {
        for (call, callee) in function.instructions().filter_map(|call| Some((call, call.callee()?))) {
            if callee == start.name {
                return Some(call);
            }
            if seen.insert(callee) {
                pending.extend(module.definition(callee));
            }
        }
    }
    None
}
