//! Calls, and the ways out of a program.
//!
//! A program stops by setting [`Level::stop`] and returning; each caller sees that and returns too.
//!
//! A call in a cold block goes through a shim that preserves every register. An ordinary call there would
//! make the register allocator keep the hot code's values on the stack, in case it happens.

use std::mem::offset_of;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, AbiParam, InstBuilder, MemFlagsData, Value, types};
use cranelift_codegen::isa::CallConv;
use hotpixel_ptx::{Call, Instruction, Operand, Parameter, Type};

use super::Emitter;
use crate::cpu::compile::Shared;
use crate::cpu::compile::frame::{self, Interface, Slot};
use crate::cpu::compile::operation::{Lowered, Unsupported};
use crate::cpu::level::{Level, Stop};
use crate::cpu::runtime;

pub fn signature(convention: CallConv) -> ir::Signature {
    ir::Signature { params: vec![AbiParam::new(types::I64)], returns: Vec::new(), call_conv: convention }
}

/// Calls the function named in its frame.
pub fn preserving_shim(shared: &Shared) -> ir::Function {
    let mut shim =
        ir::Function::with_name_signature(ir::UserFuncName::default(), signature(CallConv::PreserveAll));
    let callee_signature = shim.import_signature(signature(shared.isa.default_call_conv()));
    let block = shim.dfg.make_block();
    let frame = shim.dfg.append_block_param(block, types::I64);
    let mut cursor = FuncCursor::new(&mut shim);
    cursor.insert_block(block);
    let callee = cursor.ins().load(types::I64, MemFlagsData::trusted(), frame, frame::CALLEE_OFFSET);
    cursor.ins().call_indirect(callee_signature, callee, &[frame]);
    cursor.ins().return_(&[]);
    shim
}

impl Emitter<'_> {
    pub(super) fn call(&mut self, call: &Call, instruction: &Instruction) -> Lowered {
        let Some(name) = call.callee.symbol() else { return self.call_through_pointer(call, instruction) };
        if let Some(&index) = self.shared.reach.index_of.get(name) {
            return self.call_directly(call, index);
        }
        match name {
            "__assertfail" => {
                self.fail(instruction, "an assertion failed")?;
                self.return_if_stopped();
                Ok(())
            }
            // Printing is for the one pixel that is traced, and the tracing pass has replaced those calls.
            "vprintf" => Ok(()),
            _ => self.optix_intrinsic(name.strip_prefix("_optix_").ok_or(Unsupported)?, call),
        }
    }

    fn call_directly(&mut self, call: &Call, index: usize) -> Lowered {
        let reached = &self.shared.reach.functions[index];
        if call.results.len() != reached.function.returns.len()
            || call.arguments.len() != reached.function.parameters.len()
        {
            return Err(Unsupported);
        }
        let frame = self.pass_arguments(call, &reached.function.parameters)?;
        let mut callee = self.import(index, self.shared.isa.default_call_conv());
        if self.cold {
            let address = self.ins().func_addr(types::I64, callee);
            self.store(address, frame, frame::CALLEE_OFFSET);
            callee = self.import(self.shared.reach.functions.len(), CallConv::PreserveAll);
        }
        self.ins().call(callee, &[frame]);
        if reached.may_stop {
            self.return_if_stopped();
        }
        self.take_results(call)
    }

    fn call_through_pointer(&mut self, call: &Call, instruction: &Instruction) -> Lowered {
        let (pointer, frame) = (self.read(call.callee, Type::U64)?, self.pass_arguments(call, &[])?);
        let if_bad = self.shared.failure(instruction, "a call went through a pointer that is no function");
        let if_bad = self.int(types::I32, if_bad.0.into());
        self.call_runtime(runtime::call_pointer as *const u8, &[pointer, frame, if_bad]);
        self.take_results(call)
    }

    fn import(&mut self, index: usize, convention: CallConv) -> ir::FuncRef {
        let function = &mut *self.cursor.func;
        *self.imported.entry(index).or_insert_with(|| {
            let signature = function.import_signature(signature(convention));
            let name = function.declare_imported_user_function(ir::UserExternalName::new(0, index as u32));
            function.import_function(ir::ExtFuncData {
                name: ir::ExternalName::user(name),
                signature,
                colocated: true,
                patchable: false,
            })
        })
    }

    pub(super) fn next_frame(&mut self) -> Value {
        let (frame, size_bytes) = (self.frame_address(), self.reached.frame.size_bytes);
        self.ins().iadd_imm_u(frame, size_bytes as i64)
    }

    fn parameter_slot(&self, operand: &Operand) -> Option<Slot> {
        let Operand::Symbol(name, _) = operand else { return None };
        self.reached.frame.variables.get(name.as_str()).copied().filter(|slot| slot.is_parameter)
    }

    fn place(&self, interface: &mut Interface, operand: &Operand) -> i32 {
        interface.place(self.parameter_slot(operand).map_or(frame::ALIGNMENT, |slot| slot.size_bytes)) as i32
    }

    /// Fills in the callee's frame, and returns its address. `formals` give literals their types.
    fn pass_arguments(&mut self, call: &Call, formals: &[Parameter]) -> Lowered<Value> {
        let (frame, level) = (self.next_frame(), self.level_address());
        self.store(level, frame, frame::LEVEL_OFFSET);
        let mut interface = Interface::default();
        call.results.iter().for_each(|result| _ = self.place(&mut interface, result));
        for (index, argument) in call.arguments.iter().enumerate() {
            let offset = self.place(&mut interface, argument);
            if let Some(slot) = self.parameter_slot(argument) {
                let source = self.read(argument, Type::U64)?;
                self.copy_bytes((frame, offset), (source, 0), slot.size_bytes);
                continue;
            }
            let ty = match (argument, formals.get(index)) {
                (Operand::Register(register), _) => self.reached.function.registers[register.index()].ty,
                (_, Some(Parameter::Variable(variable))) => variable.ty.ok_or(Unsupported)?,
                _ => Type::B64,
            };
            let value = self.read_bits(argument, ty)?;
            self.store(value, frame, offset);
        }
        Ok(frame)
    }

    fn take_results(&mut self, call: &Call) -> Lowered {
        let mut interface = Interface::default();
        for result in call.results {
            let (frame, offset) = (self.next_frame(), self.place(&mut interface, result));
            if let Some(slot) = self.parameter_slot(result) {
                let destination = self.read(result, Type::U64)?;
                self.copy_bytes((destination, 0), (frame, offset), slot.size_bytes);
            } else if let &Operand::Register(register) = result {
                let value = self.load(self.register_types[register.index()], frame, offset);
                self.define(register, value);
            }
        }
        Ok(())
    }

    /// May copy up to seven bytes more, which the padding of slots allows. Words are as wide as the stores
    /// that probably just wrote them, since a wider load would have to wait for those.
    fn copy_bytes(&mut self, to: (Value, i32), from: (Value, i32), size_bytes: u64) {
        let word = if size_bytes.is_multiple_of(8) { types::I64 } else { types::I32 };
        for offset in (0..size_bytes as i32).step_by(word.bytes() as usize) {
            let value = self.load(word, from.0, from.1 + offset);
            self.store(value, to.0, to.1 + offset);
        }
    }

    fn call_native(
        &mut self,
        function: *const u8,
        arguments: &[Value],
        result: Option<ir::Type>,
    ) -> ir::Inst {
        let mut signature = ir::Signature::new(self.shared.isa.default_call_conv());
        signature.params.extend(arguments.iter().map(|&value| AbiParam::new(self.type_of(value))));
        signature.returns.extend(result.map(AbiParam::new));
        let (signature, address) =
            (self.cursor.func.import_signature(signature), self.constant(types::I64, function as u64));
        self.ins().call_indirect(signature, address, arguments)
    }

    /// Calls an `extern "C"` function whose types are those of the values.
    pub(super) fn call_helper(
        &mut self,
        function: *const u8,
        arguments: &[Value],
        result: ir::Type,
    ) -> Value {
        let call = self.call_native(function, arguments, Some(result));
        self.cursor.func.dfg.first_result(call)
    }

    /// Calls a function of [`runtime`], which takes the level first and may stop the program.
    pub(super) fn call_runtime(&mut self, function: *const u8, arguments: &[Value]) {
        let arguments = [&[self.level_address()], arguments].concat();
        self.call_native(function, &arguments, None);
        self.return_if_stopped();
    }

    pub(super) fn return_if_stopped(&mut self) {
        let level = self.level_address();
        let stop = self.load(types::I32, level, offset_of!(Level, stop) as i32);
        let (go_on, leave) = (self.inner_block(), self.inner_block());
        self.ins().brif(stop, leave, &[], go_on, &[]);
        self.cursor.func.layout.set_cold(leave);
        self.enter(leave);
        self.ins().return_(&[]);
        self.enter(go_on);
    }

    /// The caller sees to it that a return follows.
    pub(super) fn stop(&mut self, why: Stop) -> Lowered {
        let (level, code) = (self.level_address(), self.int(types::I32, i64::from(why.0)));
        self.store(code, level, offset_of!(Level, stop) as i32);
        Ok(())
    }

    pub(super) fn fail(&mut self, instruction: &Instruction, what: &str) -> Lowered {
        self.stop(self.shared.failure(instruction, what))
    }
}
