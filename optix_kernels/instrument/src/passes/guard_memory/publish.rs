//! Tells the runtime about module variables whose address goes where the analysis cannot follow.
//!
//! No allocator call reveals a `__device__` or `__constant__` variable, and the generic address of a constant
//! changes with every launch. So the code that passes such an address on writes the variable's bounds to a table
//! first. That also serves when the pointer ends up in another module.

use hotpixel_ptx::{Instruction, Name, Operand, Space, Type, at, op};

use super::origins::{Origin, Origins};
use crate::passes::Rewriter;
use crate::record::layout::{Range, control};

pub fn leaked_variables(rewriter: &mut Rewriter, instruction: &Instruction, origins: &Origins) {
    let variable_of = |operand: &Operand| match origins.of(operand) {
        Origin::Object(object) if matches!(object.space, Space::Global | Space::Const) => {
            Some(object.variable)
        }
        _ => None,
    };
    let mut leaked: Vec<Name> = Vec::new();
    let is_followed = instruction.destination().is_some_and(|result| variable_of(result).is_some());
    if !is_followed && instruction.opcode() != "setp" && instruction.callee() != Some("vprintf") {
        leaked.extend(instruction.sources().iter().flat_map(Operand::elements).filter_map(variable_of));
    }
    // A load from a table of pointers yields the addresses in its initialiser.
    let table = instruction
        .access()
        .filter(|access| access.ty.size_bytes() == 8)
        .and_then(|access| variable_of(access.base));
    let (mut pending, variables) =
        ([leaked.clone(), Vec::from_iter(table)].concat(), &rewriter.outside.variables);
    while let Some(name) = pending.pop() {
        if let Some(value) = variables.get(&name).and_then(|variable| variable.initializer.as_ref()) {
            value.for_each_leaf(&mut |leaf| {
                if let Some(name) = leaf
                    .symbol()
                    .filter(|name| variables.contains_key(*name) && !leaked.iter().any(|l| l == name))
                {
                    leaked.push(name.into());
                    pending.push(name.into());
                }
            });
        }
    }
    leaked.iter().for_each(|name| publish(rewriter, name));
}

/// Each place gets a slot of its own, since OptiX may give each function its own copy of a constant variable.
fn publish(rewriter: &mut Rewriter, name: &Name) {
    let Some(variable) = rewriter.outside.variables.get(name) else { return };
    let (space, size_bytes) = (variable.space, variable.size_bytes());
    let slot = rewriter.outside.needs.variables;
    rewriter.outside.needs.variables += 1;
    let start = rewriter.compute(Type::B64, "mov.u64", [name.into()]);
    let start = rewriter.compute(Type::B64, &format!("cvta.{}.u64", space.name()), [start.into()]);
    let (table, size) =
        (rewriter.control(Type::B64, control::VARIABLES), rewriter.copy_of(Type::B64, size_bytes));
    let bounds = Operand::Vector(vec![start.into(), size.into()]);
    rewriter.push(op!("st.global.v2.u64", at(table, i64::from(slot) * size_of::<Range>() as i64), bounds));
}
