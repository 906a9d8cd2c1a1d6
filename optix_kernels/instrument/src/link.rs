//! Completes an instrumented module: adds the runtime, and drops what no longer belongs.

use std::sync::LazyLock;

use hotpixel_ptx::{
    Function, Item, Linkage, Location, Locations, Module, Name, Operand, Parameter, Space, Statement, op,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::CallGraph;
use crate::prepare::{bits_type, copy, fold_calls};
use crate::sites::Lines;

const CONTROL_SYMBOL: &str = "hotpixel_control";

static RUNTIME: LazyLock<Vec<Function>> = LazyLock::new(|| {
    let module =
        hotpixel_ptx::parse(include_str!("../runtime/runtime.ptx")).expect("the runtime is valid PTX");
    module
        .functions()
        .filter(|function| function.body.is_some())
        .cloned()
        .map(with_register_parameters)
        .collect()
});

/// `hotpixel_NAME`
pub fn runtime_function(name: &str) -> &'static Function {
    let found = RUNTIME.iter().find(|function| function.name.strip_prefix("hotpixel_") == Some(name));
    found.expect("the passes call only what the runtime has")
}

pub fn run(module: &mut Module, lines: &Lines, control_address: u64) {
    let mut runtime = RUNTIME.clone();
    for instruction in
        runtime.iter_mut().flat_map(|f| f.body.iter_mut().flatten()).filter_map(Statement::instruction_mut)
    {
        if instruction.operands.last().and_then(Operand::symbol) == Some(CONTROL_SYMBOL) {
            instruction.operands[1] = control_address.into();
        }
    }

    let declarations: Vec<Item> =
        runtime.iter().map(|f| Item::Function(Function { body: None, ..f.clone() })).collect();
    module.items.splice(0..0, declarations);
    module.items.extend(runtime.into_iter().map(Item::Function));
    remove_unused(module, false);

    // The DWARF describes registers and labels that are gone.
    module.sections.clear();
    module.target.retain(|word| word != "debug");
    module.locations = plain_locations(module, lines);
}

/// Removes the functions that nothing can call. Other modules can call a visible one, if there are others.
pub fn remove_unused(module: &mut Module, whole_pipeline: bool) {
    let is_root = |item: &Item| match item {
        Item::Function(function) => {
            let exported = function.linkage == Linkage::Visible
                && (!whole_pipeline || function.name.contains("_callable__"));
            function.is_entry || exported
        }
        Item::Variable(_) | Item::Directive(_) => true,
    };
    let graph = CallGraph::new(module);
    let used: FxHashSet<usize> =
        graph.postorder((0..module.items.len()).filter(|&i| is_root(&module.items[i]))).into_iter().collect();
    module.items.retain(|item| match item {
        Item::Function(function) => {
            graph.position.get(&function.name).is_none_or(|position| used.contains(position))
        }
        _ => true,
    });
}

/// A call with register arguments is one line, where one with `.param` variables is a dozen.
fn with_register_parameters(mut function: Function) -> Function {
    fold_calls::run(&mut function, &mut fold_calls::Shapes::default());
    let mut registers: FxHashMap<Name, _> = FxHashMap::default();
    for returns in [true, false] {
        let declared = std::mem::take(if returns { &mut function.returns } else { &mut function.parameters });
        for variable in declared.iter().filter_map(Parameter::variable) {
            let register = function.new_register(bits_type(variable.size_bytes() as u32));
            registers.insert(variable.name.clone(), register);
            if returns { &mut function.returns } else { &mut function.parameters }
                .push(Parameter::Register(register));
        }
    }
    let mut body = function.body.take().unwrap_or_default();
    for instruction in body.iter_mut().filter_map(Statement::instruction_mut) {
        if let Some(access) = instruction.access().filter(|access| access.space == Some(Space::Param)) {
            let register = registers[access.base.symbol().unwrap_or_default()];
            let (ty, value) = (function[register].ty, &access.values[0]);
            let value_bytes =
                value.register().map_or(ty.size_bytes(), |value| function[value].ty.size_bytes());
            *instruction = match instruction.opcode() {
                "st" => copy(ty, register, value),
                _ if access.size_bytes == ty.size_bytes() && value_bytes == ty.size_bytes() => {
                    copy(ty, value, register)
                }
                _ => op!(format!("cvt.u{}.u{}", 8 * value_bytes, 8 * access.size_bytes), value, register),
            };
        } else if instruction.opcode() == "call" {
            instruction.operands.pop_if(|shape| matches!(shape, Operand::Int(_)));
        }
    }
    Function { linkage: Linkage::Internal, body: Some(body), ..function }
}

/// Leaves each instruction only its line in the user's code, for a device's error messages.
fn plain_locations(module: &mut Module, lines: &Lines) -> Locations {
    let mut plain = Locations::default();
    plain.files.clone_from(&lines.locations.files);
    let mut known = FxHashMap::default();
    for instruction in module
        .functions_mut()
        .flat_map(|f| f.body.iter_mut().flatten())
        .filter_map(Statement::instruction_mut)
    {
        instruction.location =
            lines.user_location(instruction.location).map(|&Location { file, line, .. }| {
                *known.entry((file, line)).or_insert_with(|| {
                    plain.add(Location { file, line, column: 0, function: None, inlined_at: None })
                })
            });
    }
    plain
}
