//! Reads and writes operands (PTX ISA section 6), and `mov`.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self, InstBuilder, InstructionData, MemFlagsData, Opcode, Value, types};
use hotpixel_ptx::{Operand, RegId, Type};

use super::Emitter;
use crate::cpu::compile::frame::ALIGNMENT;
use crate::cpu::compile::globals::literal_bits;
use crate::cpu::compile::operation::{Lowered, Operation, Unsupported};
use crate::cpu::compile::register_types::machine_type;

impl Emitter<'_> {
    pub(super) fn type_of(&self, value: Value) -> ir::Type {
        self.cursor.func.dfg.value_type(value)
    }

    pub(super) fn definition(&self, value: Value) -> Option<InstructionData> {
        let graph = &self.cursor.func.dfg;
        Some(graph.insts[graph.value_def(value).inst()?])
    }

    /// The bits of a value that is known now.
    pub(super) fn known_bits(&self, value: Value) -> Option<u64> {
        match self.definition(value)? {
            InstructionData::UnaryImm { opcode: Opcode::Iconst, imm } => Some(imm.bits() as u64),
            InstructionData::UnaryIeee32 { imm, .. } => Some(u64::from(imm.bits())),
            InstructionData::UnaryIeee64 { imm, .. } => Some(imm.bits()),
            _ => None,
        }
    }

    pub(super) fn constant(&mut self, ty: ir::Type, bits: u64) -> Value {
        match ty {
            types::F32 => self.ins().f32const(Ieee32::with_bits(bits as u32)),
            types::F64 => self.ins().f64const(Ieee64::with_bits(bits)),
            types::I128 => {
                let low = self.constant(types::I64, bits);
                self.ins().uextend(ty, low)
            }
            _ => self.ins().iconst(ty, (bits & (u64::MAX >> (64 - ty.bits()))) as i64),
        }
    }

    pub(super) fn int(&mut self, ty: ir::Type, value: i64) -> Value {
        self.constant(ty, value as u64)
    }

    pub(super) fn float(&mut self, ty: ir::Type, value: f64) -> Value {
        self.constant(
            ty,
            if ty == types::F32 { u64::from((value as f32).to_bits()) } else { value.to_bits() },
        )
    }

    /// The same bits as another type, cut or extended if the widths differ.
    pub(super) fn cast(&mut self, value: Value, to: ir::Type, signed: bool) -> Value {
        let from = self.type_of(value);
        if from == to {
            value
        } else if from.bits() == to.bits() {
            match (self.known_bits(value), self.definition(value)) {
                (Some(bits), _) => self.constant(to, bits),
                (_, Some(InstructionData::LoadNoOffset { opcode: Opcode::Bitcast, arg, .. }))
                    if self.type_of(arg) == to =>
                {
                    arg
                }
                _ => self.ins().bitcast(to, MemFlagsData::new(), value),
            }
        } else if let Some(bits) = self.known_bits(value).filter(|_| to.bits() <= 64) {
            let spare_bits = if signed { 64 - from.bits() } else { 0 };
            self.constant(to, ((bits << spare_bits).cast_signed() >> spare_bits).cast_unsigned())
        } else {
            let bits = self.cast(value, from.as_int(), false);
            let resized = match (to.bits() < from.bits(), signed) {
                (true, _) => self.ins().ireduce(to.as_int(), bits),
                (false, true) => self.ins().sextend(to.as_int(), bits),
                (false, false) => self.ins().uextend(to.as_int(), bits),
            };
            self.cast(resized, to, false)
        }
    }

    /// A register that nothing has written reads as zero.
    pub(super) fn register(&mut self, register: RegId, ty: ir::Type, signed: bool) -> Value {
        match self.values[register.index()] {
            Some(value) => self.cast(value, ty, signed),
            None => self.constant(ty, 0),
        }
    }

    pub(super) fn predicate(&mut self, register: RegId, negated: bool) -> Value {
        let value = self.register(register, types::I8, false);
        if negated { self.ins().icmp_imm_u(IntCC::Equal, value, 0) } else { value }
    }

    pub(super) fn define(&mut self, register: RegId, mut value: Value) {
        if let Some(condition) = self.selecting {
            let old = self.register(register, self.type_of(value), false);
            value = self.choose(condition, value, old);
        }
        self.overwritten.push((register, self.values[register.index()].replace(value)));
    }

    pub(super) fn read(&mut self, operand: &Operand, ty: Type) -> Lowered<Value> {
        let machine = machine_type(ty);
        let value = match operand {
            Operand::Register(register) => self.register(*register, machine, ty.is_signed()),
            Operand::Not(register) => self.predicate(*register, true),
            Operand::Symbol(name, offset) => {
                let value = self.symbol(name)?;
                if *offset == 0 { value } else { self.ins().iadd_imm_s(value, *offset) }
            }
            Operand::Vector(parts) => self.pack(parts, machine.as_int())?,
            literal => self.constant(machine, literal_bits(literal, ty).ok_or(Unsupported)?),
        };
        Ok(self.cast(value, machine, false))
    }

    /// For an instruction that only moves bits: a register of the right width stays integer or float.
    pub(super) fn read_bits(&mut self, operand: &Operand, ty: Type) -> Lowered<Value> {
        if let Operand::Register(register) = operand
            && let Some(value) = self.values[register.index()]
            && self.type_of(value).bytes() == ty.size_bytes()
        {
            return Ok(value);
        }
        self.read(operand, ty)
    }

    /// The type in which bits that only move are best delivered to the operand.
    pub(super) fn preferred_type(&self, destination: &Operand, ty: Type) -> ir::Type {
        match destination {
            Operand::Register(register)
                if self.register_types[register.index()].bytes() == ty.size_bytes() =>
            {
                self.register_types[register.index()]
            }
            _ => machine_type(ty),
        }
    }

    pub(super) fn source(&mut self, operation: &Operation, index: usize, ty: Type) -> Lowered<Value> {
        self.read(operation.operand(index)?, ty)
    }

    /// The first `N` operands after the result.
    pub(super) fn sources<const N: usize>(&mut self, operation: &Operation, ty: Type) -> Lowered<[Value; N]> {
        let mut values = [self.source(operation, 1, ty)?; N];
        for (index, value) in values.iter_mut().enumerate().skip(1) {
            *value = self.source(operation, index + 1, ty)?;
        }
        Ok(values)
    }

    pub(super) fn write(&mut self, destination: &Operand, value: Value, signed: bool) -> Lowered {
        match destination {
            Operand::Register(register) => {
                let ty = self.register_types[register.index()];
                let value = if ty.bits() == self.type_of(value).bits() {
                    value
                } else {
                    self.cast(value, ty, signed)
                };
                self.define(*register, value);
                Ok(())
            }
            Operand::Vector(parts) => self.unpack(parts, value),
            Operand::Sink => Ok(()),
            _ => Err(Unsupported),
        }
    }

    pub(super) fn result(&mut self, operation: &Operation, value: Value) -> Lowered {
        self.write(operation.operand(0)?, value, operation.ty()?.is_signed())
    }

    /// Writes `d` or `d|p`.
    pub(super) fn result_pair(&mut self, operation: &Operation, value: Value, predicate: Value) -> Lowered {
        let Operand::Pair(pair) = operation.operand(0)? else { return self.result(operation, value) };
        self.write(&pair[0], value, false)?;
        self.write(&pair[1], predicate, false)
    }

    pub(super) fn copy(&mut self, operation: &Operation) -> Lowered {
        let value = self.read_bits(operation.operand(1)?, operation.ty()?)?;
        self.result(operation, value)
    }

    fn pack(&mut self, parts: &[Operand], whole: ir::Type) -> Lowered<Value> {
        let part_type = part_type(whole, parts.len())?;
        let values = parts.iter().map(|part| self.read(part, part_type)).collect::<Lowered<Vec<_>>>()?;
        Ok(self.concatenate(&values, whole))
    }

    /// The first part is the lowest.
    pub(super) fn concatenate(&mut self, parts: &[Value], whole: ir::Type) -> Value {
        let mut all = self.cast(parts[0], whole, false);
        for (index, &part) in parts.iter().enumerate().skip(1) {
            let part = self.cast(part, whole, false);
            let shifted = self.ins().ishl_imm_u(part, (index * whole.bits() as usize / parts.len()) as i64);
            all = self.ins().bor(all, shifted);
        }
        all
    }

    fn unpack(&mut self, parts: &[Operand], whole: Value) -> Lowered {
        let part_type = machine_type(part_type(self.type_of(whole), parts.len())?);
        for (index, part) in parts.iter().enumerate() {
            let value = self.part(whole, index, part_type, false);
            let value = self.cast(value, part_type, false);
            self.write(part, value, false)?;
        }
        Ok(())
    }

    /// One of the equal parts of a value, extended to 32 bits if it has fewer.
    pub(super) fn part(&mut self, whole: Value, index: usize, ty: ir::Type, signed: bool) -> Value {
        let mut bits = self.cast(whole, self.type_of(whole).as_int(), false);
        if index > 0 {
            bits = self.ins().ushr_imm_u(bits, index as i64 * i64::from(ty.bits()));
        }
        let part = self.cast(bits, ty, false);
        if ty.bits() < 32 { self.cast(part, types::I32, signed) } else { part }
    }

    fn symbol(&mut self, name: &str) -> Lowered<Value> {
        if let Some(&slot) = self.reached.frame.variables.get(name) {
            let frame = self.frame_address();
            let address =
                self.ins().iadd_imm_u(frame, (slot.offset_bytes + slot.alignment - ALIGNMENT) as i64);
            let is_overaligned = slot.alignment > ALIGNMENT;
            Ok(if is_overaligned {
                self.ins().band_imm_s(address, -(slot.alignment as i64))
            } else {
                address
            })
        } else if let Some(&address) = self.shared.addresses.get(name) {
            Ok(self.constant(types::I64, address))
        } else {
            self.special_register(name)
        }
    }
}

fn part_type(whole: ir::Type, parts: usize) -> Lowered<Type> {
    let fits = |ty: &Type| ty.size_bytes() as usize * parts == whole.bytes() as usize;
    [Type::B8, Type::B16, Type::B32, Type::B64].into_iter().find(fits).ok_or(Unsupported)
}
