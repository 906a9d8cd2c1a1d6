//! The recording pass: ends each segment of a function with a probe that writes its record.
//!
//! Runs before the checks are inserted. Its instructions have no line, so they go unchecked, and they read
//! the registers of the checked code: after a load out of bounds they record the zero that it gave.
//!
//! A probe is one branch, one atomic add and one store for each value. Stores right after each instruction
//! would need no look-out for overwritten registers, but every thread of an application would pay a branch
//! for each value, and the compiler a basic block.

use hotpixel_ptx::dwarf::{self, DebugInfo};
use hotpixel_ptx::{Function, Instruction, Module, Name, Operand, RegId, Space, Statement, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::buffer::{Addresses, MAX_RECORD_BYTES, RECORD_HEADER_BYTES};
use crate::plan::{Library, Locator, Lowering, Registers};
use crate::probe::{self, Prober};
use crate::program::{
    Action, Home, Op, Output, Position, Program, Role, Routine, Scope, Segment, Slot, Variable,
};
use crate::silence_printf;

/// A longer segment is cut, since its values all stay in registers until its probe.
const USUAL_MAX_VALUES: usize = 32;

pub fn run(module: &mut Module, module_name: &str, addresses: Addresses, program: &mut Program) {
    let debug_info = DebugInfo::read(module).unwrap_or_else(|error| {
        program.notices.push(format!("the debug information of {module_name} could not be read: {error}"));
        DebugInfo::default()
    });
    let library = Library::new(module);
    let probe = |function: &Function| {
        if function.body.is_none() || library.is_opaque(&function.name) {
            return None;
        }
        let scopes = debug_info.functions.get(&function.name).map_or(&[][..], Vec::as_slice);
        let mut locator = Locator::new(module, module_name, function, scopes);
        let statements = function.statements().iter().enumerate();
        let positions: Vec<_> = statements
            .map(|(index, it)| locator.locate(&mut program.places, index, it.instruction()?))
            .collect();
        let lowering =
            Lowering::new(module, &library, function, Registers::new(function, scopes, &positions));
        let role = role_of(function, &library);
        Some(Cutter::new(function, role, scopes, lowering, addresses, program).run(&positions))
    };
    let probed: Vec<Option<Function>> = module.functions().map(probe).collect();
    for (function, probed) in module.functions_mut().zip(probed) {
        if let Some(probed) = probed {
            *function = probed;
        }
    }
    silence_printf(module);
}

fn role_of(function: &Function, library: &Library) -> Role {
    match function.name.as_str() {
        name if name.starts_with("__raygen__") => Role::RayGeneration,
        name if name.starts_with("__closesthit__") => Role::ClosestHit,
        name if name.starts_with("__miss__") => Role::Miss,
        name if library.is_helper(name) => Role::Helper,
        name if function.is_entry && !name.contains("_callable__") => Role::OtherProgram,
        _ => Role::Function,
    }
}

/// Cuts one function into segments.
struct Cutter<'a> {
    function: &'a Function,
    program: &'a mut Program,
    lowering: Lowering<'a>,
    prober: Prober,
    /// By statement.
    moves: FxHashMap<usize, Vec<(usize, Home)>>,
    /// The segment so far, and the registers that its probe will store.
    segment: Segment,
    pending: Vec<(RegId, Slot)>,
    /// Of the last op before the segment.
    position_before: Option<Position>,
}

impl<'a> Cutter<'a> {
    fn new(
        function: &'a Function,
        role: Role,
        scopes: &[dwarf::Scope],
        mut lowering: Lowering<'a>,
        addresses: Addresses,
        program: &'a mut Program,
    ) -> Self {
        let mut routine = Routine {
            name: function.name.clone(),
            role,
            register_count: function.registers.len(),
            stack_bytes: lowering.stack.size_bytes,
            parameters: lowering.carriers(program, &function.parameters),
            returns: lowering.carriers(program, &function.returns),
            scopes: Vec::new(),
            variables: Vec::new(),
        };
        let mut moves = FxHashMap::<_, Vec<_>>::default();
        let mut home_of = |storage| lowering.home(program, storage);
        for scope in scopes {
            let first = routine.variables.len();
            for variable in &scope.variables {
                for (statement, storage) in &variable.moves {
                    moves.entry(*statement).or_default().push((routine.variables.len(), home_of(storage)));
                }
                routine.variables.push(Variable {
                    name: variable.name.clone(),
                    first_line: variable.first_line,
                    shape: variable.shape.clone(),
                    home: variable.home.as_ref().map(&mut home_of),
                });
            }
            let parent = scope.parent.filter(|_| scope.inlined.is_none());
            routine.scopes.push(Scope { parent, variables: first..routine.variables.len() });
        }
        let segment = empty_segment(program.routines.len(), true);
        program.routines.push(routine);
        let prober = Prober::new(function, addresses);
        Self {
            function,
            program,
            lowering,
            prober,
            moves,
            segment,
            pending: Vec::new(),
            position_before: None,
        }
    }

    fn run(mut self, positions: &[Option<Position>]) -> Function {
        let statements = self.function.statements();
        let targets = branch_targets(statements);
        if self.routine().role == Role::ClosestHit {
            self.ask_about_hit(&probe::HIT_QUERIES);
        }
        let mut moves = Vec::new();
        for (index, statement) in statements.iter().enumerate() {
            moves.extend(self.moves.remove(&index).unwrap_or_default());
            match statement {
                Statement::Instruction(instruction) => {
                    let mut op = self.lowering.lower(self.program, instruction);
                    (op.position, op.moves) = (positions[index], std::mem::take(&mut moves));
                    self.add(instruction, op, &statements[index + 1..]);
                    continue;
                }
                Statement::Label(name) if targets.contains(name) => self.cut(),
                _ => {}
            }
            self.prober.copy(statement.clone());
        }
        self.cut();
        self.prober.finish()
    }

    fn add(&mut self, instruction: &Instruction, mut op: Op, following: &[Statement]) {
        let calls_out = matches!(op.action, Action::Call { .. } | Action::TraceRay)
            || matches!(op.action, Action::Assert) && instruction.call().is_some();
        if calls_out || instruction.ends_block() {
            let resume = Op {
                position: op.position,
                guard: op.guard.clone(),
                ..Op::new(Action::Resume, vec![], vec![])
            };
            let resume = Op { outputs: std::mem::take(&mut op.outputs), ..resume };
            self.record(op);
            self.cut();
            self.prober.copy(instruction.clone().into());
            if calls_out {
                self.record(resume);
            }
            if instruction.callee() == Some("_optix_hitobject_traverse") && instruction.guard.is_none() {
                self.ask_about_hit(&probe::HIT_OBJECT_QUERIES);
            }
            return;
        }
        // Nothing may come between a call and the loads of its results, so the call looks ahead for them.
        if !loads_parameter(instruction) {
            let results =
                following.iter().map_while(Statement::instruction).take_while(|it| loads_parameter(it));
            let mut is_full = self.pending.len() >= USUAL_MAX_VALUES;
            for writer in std::iter::once(instruction).chain(results) {
                writer.for_each_written(|register| is_full |= self.pending.iter().any(|it| it.0 == register));
            }
            if is_full {
                self.cut();
            }
        }
        self.record(op);
        self.prober.copy(instruction.clone().into());
    }

    /// Adds an op to the segment, and gives its values their slots.
    fn record(&mut self, mut op: Op) {
        if let Some((predicate, _)) = &mut op.guard {
            self.give_slot(predicate);
        }
        let is_derived = matches!(op.action, Action::Copy | Action::Offset(_));
        let unnamed = op.position.filter(|position| position.scope.is_none());
        for output in op.outputs.iter_mut().filter(|_| !is_derived) {
            let registers = &self.lowering.registers;
            let Some(register) = output.register.filter(|&it| registers.is_worth_recording(it)) else {
                continue;
            };
            let is_address = output.ty.size_bytes() == 8 && !output.ty.is_float();
            if !is_address && unnamed.is_some_and(|position| registers.is_result_of(register, position.place))
            {
                output.label = Some(self.function[register].name.clone());
            }
            self.give_slot(output);
        }
        self.segment.ops.push(op);
    }

    fn give_slot(&mut self, output: &mut Output) {
        let size_bytes = if output.ty == Type::Pred { 4 } else { output.ty.size_bytes() as usize };
        let offset_bytes = self.segment.record_bytes.next_multiple_of(size_bytes);
        if let (Some(register), true) = (output.register, offset_bytes + size_bytes <= MAX_RECORD_BYTES) {
            let slot = Slot { offset_bytes: offset_bytes as u16, size_bytes: size_bytes as u8 };
            self.segment.record_bytes = offset_bytes + size_bytes;
            self.pending.push((register, slot));
            output.slot = Some(slot);
        }
    }

    fn ask_about_hit(&mut self, queries: &[(&str, Type)]) {
        let mut outputs = Vec::new();
        for &(intrinsic, ty) in queries {
            let register = Some(self.prober.call_intrinsic(intrinsic, ty));
            let mut output = Output { register, ty, slot: None, label: None };
            self.give_slot(&mut output);
            outputs.push(output);
        }
        self.segment.ops.push(Op::new(Action::Hit, Vec::new(), outputs));
    }

    /// Ends the segment here, with a probe unless the decoder would learn nothing from it.
    fn cut(&mut self) {
        let next = empty_segment(self.segment.routine, false);
        let mut segment = std::mem::replace(&mut self.segment, next);
        let is_idle = |op: &Op| {
            matches!(op.action, Action::Nothing) && op.moves.is_empty() && op.position == self.position_before
        };
        if !segment.starts_routine && segment.ops.iter().all(is_idle) {
            return;
        }
        self.position_before = segment.ops.last().and_then(|op| op.position);
        segment.record_bytes = segment.record_bytes.next_multiple_of(8);
        self.prober.probe(self.program.segments.len(), segment.record_bytes, &self.pending);
        self.pending.clear();
        self.program.segments.push(segment);
    }

    fn routine(&self) -> &Routine {
        &self.program.routines[self.segment.routine]
    }
}

fn empty_segment(routine: usize, starts_routine: bool) -> Segment {
    Segment { routine, starts_routine, record_bytes: RECORD_HEADER_BYTES, ops: Vec::new() }
}

fn loads_parameter(instruction: &Instruction) -> bool {
    instruction.opcode() == "ld" && instruction.space() == Some(Space::Param)
}

fn branch_targets(statements: &[Statement]) -> FxHashSet<&Name> {
    let mut targets = FxHashSet::default();
    for statement in statements {
        match statement {
            Statement::Instruction(branch) if branch.ends_block() => {
                if let Some(Operand::Symbol(label, _)) = branch.operands.last() {
                    targets.insert(label);
                }
            }
            Statement::BranchTargets { targets: table, .. } => targets.extend(table),
            _ => {}
        }
    }
    targets
}
