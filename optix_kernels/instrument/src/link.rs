//! Completes an instrumented module: adds the runtime, and drops what no longer belongs.

use std::sync::LazyLock;

use hotpixel_ptx::{
    Function, Item, Linkage, Location, LocationId, Locations, Module, Name, Operand, Parameter, Space,
    Statement, hints, op,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::CallGraph;
use crate::prepare::{bits_type, copy, fold_calls};
use crate::sites::Lines;

const CONTROL_SYMBOL: &str = "hotpixel_control";

/// Only the functions that have a body.
static RUNTIME: LazyLock<Module> = LazyLock::new(|| {
    let module =
        hotpixel_ptx::parse(include_str!("../runtime/runtime.ptx")).expect("the runtime is valid PTX");
    let defined = module.functions().filter(|function| function.body.is_some()).cloned();
    Module { items: defined.map(with_register_parameters).map(Item::Function).collect(), ..module }
});
static RUNTIME_CALLS: LazyLock<CallGraph> = LazyLock::new(|| CallGraph::new(&RUNTIME));

/// `hotpixel_NAME`
pub fn runtime_function(name: &str) -> &'static Function {
    let found =
        RUNTIME.functions().find(|function| function.name.strip_prefix(hints::COLD_FUNCTION) == Some(name));
    found.expect("the passes call only what the runtime has")
}

/// Prints each item as soon as it is checked. A checked function is ten times its size, so a whole module of them
/// would not fit in the processor's caches, and a large one hardly in memory.
#[derive(Default)]
pub struct Linker {
    items: String,
    /// Each instruction keeps only its line in the user's code, for a device's error messages.
    plain_locations: Locations,
    plain_location_at: FxHashMap<(u32, u32), LocationId>,
    /// Positions in [`RUNTIME`].
    called: FxHashSet<usize>,
}

impl Linker {
    pub fn new(lines: &Lines) -> Self {
        let mut linker = Self::default();
        linker.plain_locations.files.clone_from(&lines.locations.files);
        linker
    }

    pub fn add(&mut self, mut item: Item, lines: &Lines) {
        if let Item::Function(function) = &mut item {
            for instruction in function.instructions_mut() {
                instruction.location = lines.user_location(instruction.location).map(|at| self.plain(at));
                self.called.extend(instruction.callee().and_then(|name| RUNTIME_CALLS.position.get(name)));
            }
        }
        item.print(&self.plain_locations, &mut self.items);
    }

    fn plain(&mut self, &Location { file, line, .. }: &Location) -> LocationId {
        *self.plain_location_at.entry((file, line)).or_insert_with(|| {
            self.plain_locations.add(Location { file, line, column: 0, function: None, inlined_at: None })
        })
    }

    /// The text of the whole: `header`'s version and target, the items, and the part of the runtime that they call.
    pub fn finish(mut self, mut header: Module, control_address: u64) -> String {
        let runtime = called_runtime(self.called, control_address);
        let declarations =
            runtime.iter().map(|function| Item::Function(Function { body: None, ..function.clone() }));
        self.items.pop();
        let mut items: Vec<Item> = declarations.chain([Item::Verbatim(self.items)]).collect();
        items.extend(runtime.into_iter().map(Item::Function));
        // The DWARF describes registers and labels that are gone.
        header.target.retain(|word| word != "debug");
        Module { items, locations: self.plain_locations, sections: Vec::new(), ..header }.to_string()
    }
}

/// These functions and those that they call, with the control block's address filled in.
fn called_runtime(called: FxHashSet<usize>, control_address: u64) -> Vec<Function> {
    let needed = RUNTIME_CALLS.postorder(called);
    let numbered = RUNTIME.functions().enumerate();
    let mut runtime: Vec<Function> = numbered
        .filter(|(position, _)| needed.contains(position))
        .map(|(_, function)| function.clone())
        .collect();
    for instruction in runtime.iter_mut().flat_map(Function::instructions_mut) {
        if instruction.operands.last().and_then(Operand::symbol) == Some(CONTROL_SYMBOL) {
            instruction.operands[1] = control_address.into();
        }
    }
    runtime
}

/// Removes the functions that nothing can call. Other modules can call a visible one, if there are others.
pub fn remove_unused(module: &mut Module, whole_pipeline: bool) {
    let is_root = |item: &Item| match item {
        Item::Function(function) => {
            let exported = function.linkage == Linkage::Visible
                && (!whole_pipeline || function.name.contains("_callable__"));
            function.is_entry || exported
        }
        Item::Variable(_) | Item::Verbatim(_) => true,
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
