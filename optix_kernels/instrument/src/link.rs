//! Completes an instrumented module: adds the runtime, and drops what no longer belongs.

use std::sync::LazyLock;

use hotpixel_ptx::{
    Function, Item, Linkage, Location, Locations, Module, Name, Operand, Parameter, Space, Statement, Type,
    op,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::CallGraph;
use crate::prepare::{bits_type, copy, fold_calls};
use crate::sites::Lines;

const CONTROL_SYMBOL: &str = "hotpixel_control";
const VARIABLE_AT: &str = "hotpixel_variable_at";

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
    runtime.push(variable_at(module));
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

/// Writes `hotpixel_variable_at`, over the variables whose address the module takes. No allocator knows them,
/// and the generic address of a constant changes with every launch.
fn variable_at(module: &Module) -> Function {
    let mut taken: FxHashSet<&str> = FxHashSet::default();
    let instructions =
        module.functions().flat_map(Function::instructions).filter(|instruction| instruction.line != 0);
    let operands = instructions
        .filter(|instruction| matches!(instruction.opcode(), "mov" | "cvta"))
        .flat_map(|i| i.sources());
    for operand in operands.chain(module.variables().filter_map(|variable| variable.initializer.as_ref())) {
        operand.for_each_leaf(&mut |leaf| taken.extend(leaf.symbol()));
    }

    let mut function = Function { name: VARIABLE_AT.into(), ..Function::default() };
    let [result, address, start, offset, answer] = [(); 5].map(|()| function.new_register(Type::B64));
    let field = function.new_register(Type::B32);
    let [wants_start, inside] = [(); 2].map(|()| function.new_register(Type::Pred));
    let mut body = vec![op!("mov.b64", result, 0), op!("setp.eq.u32", wants_start, field, 0)];
    for variable in
        module.variables().filter(|variable| taken.contains(&*variable.name) && variable.ty.is_some())
    {
        let size_bytes = if variable.size_bytes() == 0 { 1 << 31 } else { variable.size_bytes() };
        body.extend([
            op!("mov.u64", start, &variable.name),
            op!(format!("cvta.{}.u64", variable.space.name()), start, start),
            op!("sub.s64", offset, address, start),
            op!("setp.lt.u64", inside, offset, size_bytes),
            op!("selp.b64", answer, start, size_bytes, wants_start),
            op!("selp.b64", result, answer, result, inside),
        ]);
    }
    body.push(op!("ret"));
    Function {
        returns: vec![Parameter::Register(result)],
        parameters: vec![Parameter::Register(address), Parameter::Register(field)],
        body: Some(body.into_iter().map(Statement::from).collect()),
        ..function
    }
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
