//! Turns one function's instructions into the decoder's [`Op`]s. They must be given in order.

use std::sync::Arc;

use hotpixel_ptx::dwarf::Storage;
use hotpixel_ptx::{
    AccessKind, Call, Function, Instruction, MemoryAccess, Module, Name, Operand, Parameter, RegId, Space,
    Type, Variable, demangle,
};
use rustc_hash::FxHashMap;

use super::library::is_plain_intrinsic;
use super::stack::Stack;
use super::{Library, Registers};
use crate::program::{Access, Action, Carrier, Home, Input, Op, Output, Program, Source};

/// Longer constant arrays are tables, not strings.
const MAX_TEXT_BYTES: u64 = 4096;

pub struct Lowering<'a> {
    module: &'a Module,
    library: &'a Library<'a>,
    pub registers: Registers,
    pub stack: Stack<'a>,
    /// The function's own variables and parameters.
    variables: FxHashMap<&'a str, &'a Variable>,
    addresses: FxHashMap<Name, u64>,
    /// What each argument's parameter was given, by offset.
    stored: FxHashMap<&'a str, Vec<(i64, Input)>>,
    /// For the result parameter of an opaque function: its name and its arguments.
    opaque_results: FxHashMap<&'a str, (Name, Vec<Input>)>,
}

impl<'a> Lowering<'a> {
    pub fn new(
        module: &'a Module,
        library: &'a Library,
        function: &'a Function,
        registers: Registers,
    ) -> Self {
        let parameters = function.parameters.iter().chain(&function.returns).filter_map(Parameter::variable);
        Self {
            module,
            library,
            registers,
            stack: Stack::new(function),
            variables: parameters.chain(function.variables()).map(|it| (it.name.as_str(), it)).collect(),
            addresses: FxHashMap::default(),
            stored: FxHashMap::default(),
            opaque_results: FxHashMap::default(),
        }
    }

    pub fn lower(&mut self, program: &mut Program, instruction: &'a Instruction) -> Op {
        let mut op = if let Some(call) = instruction.call() {
            self.call(program, call)
        } else if let Some(access) = instruction.access() {
            self.access(program, instruction, access)
        } else if let Some((action, offset_bytes)) = self.stack.address_made_by(instruction) {
            let address = Input { source: Source::Stack(offset_bytes), ty: Type::U64 };
            Op::new(action, vec![address], self.outputs(instruction))
        } else {
            let (inputs, outputs) = (self.inputs(instruction), self.outputs(instruction));
            Op::new(self.action(instruction, (inputs.len(), outputs.len())), inputs, outputs)
        };
        if !matches!(op.action, Action::Nothing) {
            op.guard = instruction.guard.map(|guard| (self.output(guard.predicate), guard.negated));
        }
        op
    }

    fn action(&self, instruction: &Instruction, counts: (usize, usize)) -> Action {
        let is_wide = instruction.ty().is_some_and(|ty| ty.size_bytes() == 8 && !ty.is_float());
        match (instruction.opcode(), instruction.sources()) {
            ("ret", _) => Action::Return,
            ("trap", _) => Action::Assert,
            ("marker", operands) => marker(&instruction.mnemonic, operands),
            ("mov" | "cvta", [Operand::Symbol(name, offset)]) => self.address_taken(name, *offset),
            ("mov", [_]) if counts == (1, 1) && instruction.ty() != Some(Type::Pred) => Action::Copy,
            ("cvta", _) => Action::ConvertAddress,
            ("add", [Operand::Register(_), Operand::Int(by)]) if is_wide => Action::Offset(*by as u64),
            ("bra" | "brx", _) => Action::Nothing,
            (opcode, _) => Action::Compute {
                operation: opcode.into(),
                may_copy: matches!(opcode, "mov" | "selp" | "slct" | "shfl" | "and" | "or" | "xor"),
            },
        }
    }

    fn address_taken(&self, name: &str, offset_bytes: i64) -> Action {
        let variable = self.module.variables().find(|variable| variable.name == name);
        match variable.filter(|_| offset_bytes == 0).and_then(text_of) {
            Some(text) => Action::AddressOfText(text),
            None => Action::Compute { operation: name.into(), may_copy: false },
        }
    }

    fn access(
        &mut self,
        program: &mut Program,
        instruction: &'a Instruction,
        access: MemoryAccess<'a>,
    ) -> Op {
        let outputs = self.outputs(instruction);
        let symbol = access.base.symbol();
        if let Some((operation, inputs)) = symbol.and_then(|name| self.opaque_results.get(name)) {
            return Op::new(
                Action::Compute { operation: operation.clone(), may_copy: true },
                inputs.clone(),
                outputs,
            );
        }
        let base = match access.base {
            Operand::Symbol(name, offset) => self.address_in(program, name, *offset as u64),
            other => self.input(other, None).source,
        };
        let lane_bytes = access.ty.size_bytes() as u8;
        let lowered = Access { base, offset_bytes: access.offset_bytes as u64, lane_bytes };
        // The address is not among the inputs.
        let inputs = self.inputs(instruction);
        if let (AccessKind::Store, Some(Space::Param), Some(name)) = (access.kind, access.space, symbol) {
            let offsets = (access.offset_bytes..).step_by(lane_bytes.into());
            self.stored.entry(name).or_default().extend(offsets.zip(inputs.iter().copied()));
        }
        let action = match access.kind {
            AccessKind::Load => Action::Load(lowered),
            AccessKind::Store => Action::Store(lowered),
            AccessKind::Atomic => Action::Atomic(lowered),
        };
        Op::new(action, inputs, outputs)
    }

    /// The outputs of a call that ends its segment belong to the [`Action::Resume`] after it.
    fn call(&mut self, program: &mut Program, call: Call<'a>) -> Op {
        let inputs: Vec<Input> = call.arguments.iter().flat_map(|it| self.values_of_argument(it)).collect();
        let outputs = call.results.iter().filter_map(Operand::register).map(|it| self.output(it)).collect();
        let mut carriers =
            |operands: &[Operand]| operands.iter().map(|it| self.carrier(program, it)).collect();
        let (arguments, results): (Vec<_>, Vec<_>) = (carriers(call.arguments), carriers(call.results));
        let callee = call.callee.symbol();
        let action = match callee.unwrap_or_default() {
            "vprintf" if let [format, values] = arguments[..] => Action::Printf([format, values]),
            "__assertfail" => return Op::new(Action::Assert, Vec::new(), Vec::new()),
            name if is_plain_intrinsic(name) => Action::Intrinsic(name.trim_start_matches("_optix_").into()),
            name if self.library.is_opaque(name) => {
                let operation = Name::from(demangle(name));
                for result in call.results.iter().filter_map(Operand::symbol) {
                    self.opaque_results.insert(result, (operation.clone(), inputs.clone()));
                }
                Action::Compute { operation, may_copy: true }
            }
            name if let Some(ray) = ray_inputs(name, &inputs) => {
                return Op::new(Action::TraceRay, ray, outputs);
            }
            _ => Action::Call { callee: callee.map(Name::from), arguments, results },
        };
        Op::new(action, inputs, outputs)
    }

    fn values_of_argument(&mut self, argument: &Operand) -> Vec<Input> {
        let Some(name) = argument.symbol() else { return vec![self.input(argument, None)] };
        let mut stored = self.stored.remove(name).unwrap_or_default();
        stored.sort_by_key(|&(offset, _)| offset);
        stored.into_iter().map(|(_, input)| input).collect()
    }

    fn carrier(&mut self, program: &mut Program, operand: &Operand) -> Carrier {
        match operand.symbol().and_then(|name| self.variables.get(name)).copied() {
            Some(variable) => Carrier::Parameter {
                address: self.address_of(program, &variable.name),
                size_bytes: variable.size_bytes(),
            },
            None => Carrier::Value(self.input(operand, None)),
        }
    }

    pub fn carriers(&mut self, program: &mut Program, parameters: &[Parameter]) -> Vec<Carrier> {
        let operand = |parameter: &Parameter| match parameter {
            Parameter::Register(register) => Operand::from(*register),
            Parameter::Variable(variable) => Operand::from(&variable.name),
        };
        parameters.iter().map(|parameter| self.carrier(program, &operand(parameter))).collect()
    }

    pub fn home(&mut self, program: &mut Program, storage: &Storage) -> Home {
        match storage {
            Storage::Register(register) => Home::Value(Source::Register(*register)),
            Storage::Constant(bits) => Home::Value(Source::Constant(*bits)),
            Storage::Memory { symbol, offset_bytes } => {
                Home::At(self.address_in(program, symbol, *offset_bytes))
            }
        }
    }

    fn address_in(&mut self, program: &mut Program, symbol: &str, offset_bytes: u64) -> Source {
        match self.stack.offset_of(symbol) {
            Some(start) => Source::Stack(start.wrapping_add(offset_bytes)),
            None => Source::Constant(self.address_of(program, symbol).wrapping_add(offset_bytes)),
        }
    }

    fn address_of(&mut self, program: &mut Program, symbol: &str) -> u64 {
        *self.addresses.entry(symbol.into()).or_insert_with(|| program.reserve_address())
    }

    fn inputs(&self, instruction: &Instruction) -> Vec<Input> {
        let is_value = |operand: &&Operand| match operand {
            Operand::Register(register) => self.registers.ty(*register) != Type::Pred,
            other => matches!(other, Operand::Int(_) | Operand::F32(_) | Operand::F64(_)),
        };
        let values = instruction.sources().iter().flat_map(Operand::elements).filter(is_value);
        values.map(|operand| self.input(operand, instruction.ty())).collect()
    }

    fn input(&self, operand: &Operand, stated: Option<Type>) -> Input {
        let (source, ty) = match *operand {
            Operand::Register(register) => (Source::Register(register), self.type_in(register, stated)),
            Operand::Int(value) => (Source::Constant(value as u64), stated.unwrap_or(Type::S64)),
            Operand::F32(bits) if stated == Some(Type::F64) => {
                (Source::Constant(f64::from(f32::from_bits(bits)).to_bits()), Type::F64)
            }
            Operand::F64(bits) if stated == Some(Type::F32) => {
                (Source::Constant((f64::from_bits(bits) as f32).to_bits().into()), Type::F32)
            }
            Operand::F32(bits) => (Source::Constant(bits.into()), Type::F32),
            Operand::F64(bits) => (Source::Constant(bits), Type::F64),
            _ => (Source::Unknown, Type::B64),
        };
        Input { source, ty }
    }

    fn outputs(&self, instruction: &Instruction) -> Vec<Output> {
        let output = |operand: &Operand| match operand.register() {
            Some(register) => {
                Output { ty: self.type_in(register, instruction.types().next()), ..self.output(register) }
            }
            None => Output { register: None, ty: Type::B32, slot: None, label: None },
        };
        instruction.destination().map_or(&[][..], Operand::elements).iter().map(output).collect()
    }

    fn output(&self, register: RegId) -> Output {
        Output { register: Some(register), ty: self.registers.ty(register), slot: None, label: None }
    }

    /// A register's type, but signed where the instruction says so.
    fn type_in(&self, register: RegId, stated: Option<Type>) -> Type {
        let known = self.registers.ty(register);
        stated.filter(|ty| ty.is_signed() && ty.size_bytes() == known.size_bytes()).unwrap_or(known)
    }
}

fn marker(mnemonic: &str, operands: &[Operand]) -> Action {
    match (mnemonic, operands) {
        ("marker.sample", _) => Action::Sample,
        ("marker.hit", _) => Action::HitMarker,
        ("marker.radiance", _) => Action::Radiance,
        ("marker.watch", [Operand::Text(name), ..]) => Action::Watch(name.clone()),
        ("marker.assert", _) => Action::Assert,
        _ => Action::Marker,
    }
}

/// Every version of the call has the handle, after the payload type in newer ones, and then eight floats,
/// the time, the mask and the flags.
fn ray_inputs(callee: &str, arguments: &[Input]) -> Option<Vec<Input>> {
    if !callee.starts_with("_optix_trace") && callee != "_optix_hitobject_traverse" {
        return None;
    }
    let is_typed = callee.starts_with("_optix_trace_typed") || callee == "_optix_hitobject_traverse";
    let (floats, rest) = arguments.get(1 + usize::from(is_typed)..)?.split_at_checked(8)?;
    let floats = floats.iter().map(|&input| Input { ty: Type::F32, ..input });
    Some(floats.chain(rest.get(2..).filter(|rest| !rest.is_empty())?.iter().copied()).collect())
}

/// The bytes of a constant that could be a string.
fn text_of(variable: &Variable) -> Option<Arc<[u8]>> {
    let is_bytes = variable.ty.is_some_and(|ty| ty.size_bytes() == 1) && variable.align.unwrap_or(1) == 1;
    if !is_bytes || variable.size_bytes() > MAX_TEXT_BYTES {
        return None;
    }
    let byte = |element: &Operand| if let Operand::Int(byte) = element { Some(*byte as u8) } else { None };
    match &variable.initializer {
        Some(initializer) => initializer.elements().iter().map(byte).collect(),
        None => variable.name.starts_with("$str").then(Arc::default),
    }
}
