//! Refuses calls that OptiX cannot make, on both devices alike.

use std::collections::HashSet;

use hotpixel_ptx::{Function, Instruction, Module, demangle};

use crate::{Error, Result};

/// OptiX cannot size the stack of a function that calls itself, and no check could see it overflow.
pub fn refuse_recursion(module: &Module) -> Result<()> {
    let call = module.functions().find_map(|function| call_that_returns_to(module, function));
    refuse(module, call, "is recursive, which OptiX does not allow; write it as a loop")
}

/// A shader is linked with nothing but what OptiX provides. That leaves out `malloc` too.
pub fn refuse_undefined(module: &Module) -> Result<()> {
    let is_provided = |name: &str| name.starts_with("_optix_") || matches!(name, "vprintf" | "__assertfail");
    let is_missing = |name: &str| !is_provided(name) && module.definition(name).is_none();
    let mut instructions = module.functions().flat_map(Function::instructions);
    let call = instructions.find(|instruction| instruction.callee().is_some_and(is_missing));
    refuse(module, call, "is not defined in the shader, and OptiX does not provide it")
}

fn refuse(module: &Module, call: Option<&Instruction>, reason: &'static str) -> Result<()> {
    let Some(call) = call else { return Ok(()) };
    let location = call.location.map(|id| &module.locations[id]);
    let place = location.and_then(|at| Some(format!("{}({}): error: ", module.locations.path(at)?, at.line)));
    let function = demangle(call.callee().unwrap_or_default());
    Err(Error::Call { place: place.unwrap_or_default(), function, reason })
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
