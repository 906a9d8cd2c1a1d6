//! Replaces calls to small functions by their bodies.
//!
//! A `-G` build calls a function for every `fmaxf` and `operator*`. Once those are inlined, a pointer keeps its
//! origin across them, a clamp looks like a clamp, and a NaN from `acosf` belongs to the line that called it.
//! The alternative, hidden arguments for each of those facts, would have needed code in every pass.
//!
//! Assumes folded calls. A callee's `.param` variables become `.local` ones, for `promote_slots` to remove.

use compact_str::format_compact;
use hotpixel_ptx::{
    Function, Instruction, Item, LocationId, Mnemonic, Module, Name, Operand, Parameter, RegId, Space,
    Statement, op,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::fold_calls::{Passed, Shapes, group};
use super::{copy, merge_blocks, promote_slots};
use crate::analysis::CallGraph;
use crate::sites::Lines;

/// A function of at most so many instructions is inlined wherever it is called.
const SMALL: usize = 100;
/// The same for a function with no line of the user's, where a fault could not be placed.
const SMALL_IN_LIBRARY: usize = 1500;
/// A larger one is inlined if its copies add at most so many instructions.
const MAX_COPIED: usize = 2000;
/// Inlining adds at most this many times the module's size, plus [`MAX_COPIED`] times ten.
const MAX_GROWTH: usize = 4;

pub fn run(module: &mut Module, shapes: &Shapes, lines: &mut Lines) {
    let graph = CallGraph::new(module);
    let mut uses = vec![0; module.items.len()];
    graph.mentions.iter().flatten().for_each(|&item| uses[item] += 1);
    let mut room = MAX_GROWTH * module.functions().map(size).sum::<usize>() + 10 * MAX_COPIED;
    // Callees come first, so a recursive call finds its callee not ready.
    let mut ready: FxHashMap<usize, usize> = FxHashMap::default();
    for position in graph.postorder(0..module.items.len()) {
        let Item::Function(function @ Function { body: Some(_), .. }) = &mut module.items[position] else {
            continue;
        };
        let mut caller = std::mem::take(function);
        let mut inliner = Inliner { shapes, lines, declarations: Vec::new(), code: Vec::new(), copies: 0 };
        for statement in caller.body.take().unwrap_or_default() {
            let call = statement.instruction().filter(|call| call.line != 0);
            let target = call.and_then(|call| graph.position.get(call.callee()?));
            if let (Some(call), Some(target)) = (call, target)
                && let (Item::Function(callee), Some(&size)) = (&module.items[*target], ready.get(target))
                && size <= room
                && inliner.fits(call, callee)
            {
                room -= size;
                inliner.inline(call, callee, &mut caller);
            } else {
                inliner.code.push(statement);
            }
        }
        inliner.declarations.append(&mut inliner.code);
        caller.body = Some(inliner.declarations);
        merge_blocks::run(&mut caller);
        promote_slots::run(&mut caller);

        let size = size(&caller);
        let in_library =
            !lines.locations.files.is_empty() && caller.instructions().all(|i| i.location.is_none());
        let small = if in_library { SMALL_IN_LIBRARY } else { SMALL };
        if !caller.is_entry && (size <= small || size * (uses[position].max(1) - 1) <= MAX_COPIED) {
            ready.insert(position, size);
        }
        module.items[position] = Item::Function(caller);
    }
}

/// Copies are free, and what another pass added does not count.
fn size(function: &Function) -> usize {
    function
        .instructions()
        .filter(|instruction| instruction.line != 0 && instruction.opcode() != "mov")
        .count()
        + 1
}

struct Inliner<'a> {
    shapes: &'a Shapes,
    lines: &'a mut Lines,
    declarations: Vec<Statement>,
    code: Vec<Statement>,
    copies: usize,
}

impl Inliner<'_> {
    /// The results and the arguments, each with its operands.
    fn passed<'c>(&'c self, instruction: &'c Instruction) -> [Vec<(&'c Passed, &'c [Operand])>; 2] {
        let Some(call) = instruction.call() else { return [Vec::new(), Vec::new()] };
        match self.shapes.of(instruction) {
            Some(shape) => [
                group(&shape.results, call.results).collect(),
                group(&shape.arguments, call.arguments).collect(),
            ],
            None => [call.results, call.arguments]
                .map(|all| all.chunks(1).map(|one| (&Passed::Register, one)).collect()),
        }
    }

    /// Whether the call passes registers and variables where the callee declares them.
    fn fits(&self, call: &Instruction, callee: &Function) -> bool {
        self.passed(call).iter().zip([&callee.returns, &callee.parameters]).all(|(passed, declared)| {
            let agree = |(&(passed, _), declared): (&(&Passed, _), &Parameter)| {
                matches!(passed, Passed::Register) == declared.variable().is_none()
            };
            passed.len() == declared.len() && passed.iter().zip(declared).all(agree)
        })
    }

    fn inline(&mut self, call: &Instruction, callee: &Function, caller: &mut Function) {
        self.copies += 1;
        let mut renamer = Renamer::new(callee, self.copies, caller);
        let end = format_compact!("$hp_return{}", self.copies);
        let [results, arguments] = self.passed(call);
        let before = renamer.transfer(&arguments, &callee.parameters, false);
        let after = renamer.transfer(&results, &callee.returns, true);

        for variable in callee.returns.iter().chain(&callee.parameters).filter_map(Parameter::variable) {
            let (name, space) = (renamer.name(&variable.name), Space::Local);
            self.declarations.push(Statement::Declare(Box::new(hotpixel_ptx::Variable {
                name,
                space,
                ..variable.clone()
            })));
        }
        self.code.extend(before.into_iter().map(|instruction| instruction.replacing(call).into()));
        let mut locations: FxHashMap<LocationId, LocationId> = FxHashMap::default();
        for statement in callee.statements() {
            let mut statement = renamer.statement(statement);
            if let Statement::Instruction(instruction) = &mut statement {
                if instruction.opcode() == "ret" {
                    *instruction = op!("bra", &end).replacing(instruction);
                } else if instruction.space() == Some(Space::Param) {
                    let local =
                        instruction.mnemonic.replace(".param::func", ".param").replace(".param", ".local");
                    instruction.mnemonic = Mnemonic::new(&local);
                }
                instruction.location = match (instruction.location, call.location) {
                    (Some(inner), Some(outer)) => Some(
                        *locations
                            .entry(inner)
                            .or_insert_with(|| self.lines.inlined(inner, &callee.name, outer)),
                    ),
                    (inner, outer) => inner.or(outer),
                };
            }
            match statement {
                Statement::Declare(_) | Statement::Prototype { .. } => self.declarations.push(statement),
                _ => self.code.push(statement),
            }
        }
        self.code.push(Statement::Label(end));
        self.code.extend(after.into_iter().map(|instruction| instruction.replacing(call).into()));
    }
}

/// Gives one copy of a callee registers and names of its own.
struct Renamer<'a> {
    callee: &'a Function,
    caller: &'a mut Function,
    registers: FxHashMap<RegId, RegId>,
    own_names: FxHashSet<&'a Name>,
    copy: usize,
}

impl<'a> Renamer<'a> {
    fn new(callee: &'a Function, copy: usize, caller: &'a mut Function) -> Self {
        let parameters = callee.returns.iter().chain(&callee.parameters).filter_map(Parameter::variable);
        let declared = callee.statements().iter().filter_map(|statement| match statement {
            Statement::Label(name)
            | Statement::Prototype { name, .. }
            | Statement::BranchTargets { name, .. } => Some(name),
            Statement::Declare(variable) => Some(&variable.name),
            _ => None,
        });
        let own_names = parameters.map(|variable| &variable.name).chain(declared).collect();
        Self { callee, caller, registers: FxHashMap::default(), own_names, copy }
    }

    fn name(&self, name: &Name) -> Name {
        if self.own_names.contains(name) { format_compact!("{name}$i{}", self.copy) } else { name.clone() }
    }

    fn register(&mut self, register: RegId) -> RegId {
        *self.registers.entry(register).or_insert_with(|| self.caller.new_register(self.callee[register].ty))
    }

    fn statement(&mut self, statement: &Statement) -> Statement {
        let mut statement = statement.clone();
        statement.for_each_name_mut(&mut |name| *name = self.name(name));
        if let Statement::Instruction(instruction) = &mut statement {
            instruction.for_each_register_mut(|register| *register = self.register(*register));
        }
        statement
    }

    /// The instructions that hand over the arguments, or take back the results.
    fn transfer(
        &mut self,
        passed: &[(&Passed, &[Operand])],
        declared: &[Parameter],
        back: bool,
    ) -> Vec<Instruction> {
        let mut code = Vec::new();
        for (&(passed, values), declared) in passed.iter().zip(declared) {
            match (passed, declared) {
                (Passed::Variable(_, pieces), Parameter::Variable(variable)) => {
                    let name = self.name(&variable.name);
                    code.extend(pieces.iter().zip(values).map(|(piece, value)| {
                        if back {
                            piece.load(Space::Local, value, &name)
                        } else {
                            piece.store(Space::Local, &name, value)
                        }
                    }));
                }
                (_, &Parameter::Register(theirs)) => {
                    let (ty, ours) = (self.callee[theirs].ty, self.register(theirs));
                    code.extend(
                        values
                            .iter()
                            .map(|value| if back { copy(ty, value, ours) } else { copy(ty, ours, value) }),
                    );
                }
                _ => {}
            }
        }
        code
    }
}
