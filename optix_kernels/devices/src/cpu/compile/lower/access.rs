//! Loads, stores and atomics (PTX ISA sections 9.7.9 and 9.7.13).

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, AtomicRmwOp, InstBuilder, MemFlagsData, Value};
use hotpixel_ptx::{Operand, Type};

use super::Emitter;
use crate::cpu::compile::operation::{Lowered, Operation, Unsupported};
use crate::cpu::compile::register_types::machine_type;

/// Without `aligned`: on the CPU any address will do.
const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();

impl Emitter<'_> {
    pub(super) fn load(&mut self, ty: ir::Type, base: Value, offset_bytes: i32) -> Value {
        self.ins().load(ty, ACCESS, base, offset_bytes)
    }

    pub(super) fn store(&mut self, value: Value, base: Value, offset_bytes: i32) {
        self.ins().store(ACCESS, value, base, offset_bytes);
    }

    /// A base, and an offset that leaves room for the elements of a vector.
    fn address(&mut self, operand: &Operand) -> Lowered<(Value, i32)> {
        let Operand::Address(base, offset) = operand else { return Err(Unsupported) };
        let base = self.read(base, Type::U64)?;
        Ok(if offset.unsigned_abs() < 1 << 30 {
            (base, *offset as i32)
        } else {
            (self.ins().iadd_imm_s(base, *offset), 0)
        })
    }

    fn whole_address(&mut self, operand: &Operand) -> Lowered<Value> {
        let (base, offset) = self.address(operand)?;
        Ok(self.ins().iadd_imm_s(base, i64::from(offset)))
    }

    pub(super) fn load_instruction(&mut self, operation: &Operation) -> Lowered {
        let ty = operation.ty()?;
        let (base, offset) = self.address(operation.operand(1)?)?;
        let is_shared = operation.has("volatile") || operation.has("relaxed") || operation.has("acquire");
        for (index, destination) in operation.operand(0)?.elements().iter().enumerate() {
            if destination.register().is_none_or(|register| !self.is_needed[register.index()]) {
                continue;
            }
            let offset = offset + index as i32 * ty.size_bytes() as i32;
            let value = if is_shared && ty != Type::B128 {
                let address = self.ins().iadd_imm_s(base, i64::from(offset));
                self.ins().atomic_load(machine_type(ty).as_int(), ACCESS, address)
            } else {
                self.load(self.preferred_type(destination, ty), base, offset)
            };
            self.write(destination, value, ty.is_signed())?;
        }
        Ok(())
    }

    pub(super) fn store_instruction(&mut self, operation: &Operation) -> Lowered {
        let ty = operation.ty()?;
        let (base, offset) = self.address(operation.operand(0)?)?;
        if operation.has("release") {
            self.fence()?;
        }
        for (index, source) in operation.operand(1)?.elements().iter().enumerate() {
            if *source != Operand::Sink {
                let value = self.read_bits(source, ty)?;
                self.store(value, base, offset + index as i32 * ty.size_bytes() as i32);
            }
        }
        Ok(())
    }

    pub(super) fn fence(&mut self) -> Lowered {
        self.ins().fence();
        Ok(())
    }

    pub(super) fn atomic(&mut self, operation: &Operation) -> Lowered {
        use AtomicRmwOp::{Add, And, Or, Smax, Smin, Umax, Umin, Xchg, Xor};
        let ty = operation.ty()?;
        let first = usize::from(operation.opcode == "atom");
        if ty == Type::B128 || operation.operand(first + 1)?.elements().len() > 1 {
            return Err(Unsupported);
        }
        let address = self.whole_address(operation.operand(first)?)?;
        let value = self.source(operation, first + 1, ty)?;
        let (min, max) = if ty.is_signed() { (Smin, Smax) } else { (Umin, Umax) };
        let direct = [
            ("add", Add),
            ("and", And),
            ("or", Or),
            ("xor", Xor),
            ("exch", Xchg),
            ("min", min),
            ("max", max),
        ];
        let old = if operation.has("cas") {
            let new = self.source(operation, first + 2, ty)?;
            self.ins().atomic_cas(ACCESS, address, value, new)
        } else if let Some(kind) = operation.choose(&direct).filter(|_| !ty.is_float()) {
            self.ins().atomic_rmw(machine_type(ty), ACCESS, kind, address, value)
        } else {
            self.atomic_loop(operation, address, value)?
        };
        if first == 1 { self.result(operation, old) } else { Ok(()) }
    }

    /// What the processor has no instruction for is retried until no other thread came between.
    fn atomic_loop(&mut self, operation: &Operation, address: Value, value: Value) -> Lowered<Value> {
        let ty = self.type_of(value);
        let (done, attempt) = (self.inner_block(), self.inner_block());
        let seen = self.load(ty.as_int(), address, 0);
        self.ins().jump(attempt, &[seen.into()]);
        let expected = self.cursor.func.dfg.append_block_param(attempt, ty.as_int());
        self.enter(attempt);
        let old = self.cast(expected, ty, false);
        let new = self.atomic_update(operation, old, value)?;
        let new = self.cast(new, ty.as_int(), false);
        let seen = self.ins().atomic_cas(ACCESS, address, expected, new);
        let is_stored = self.ins().icmp(IntCC::Equal, seen, expected);
        self.ins().brif(is_stored, done, &[], attempt, &[seen.into()]);
        self.enter(done);
        Ok(old)
    }

    fn atomic_update(&mut self, operation: &Operation, old: Value, value: Value) -> Lowered<Value> {
        let ty = operation.ty()?;
        if ty.is_float() && operation.has("add") {
            self.on_floats(ty, &[old, value], |emitter, values| Ok(emitter.ins().fadd(values[0], values[1])))
        } else if operation.has("inc") {
            let wraps = self.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, old, value);
            let (zero, next) = (self.int(self.type_of(old), 0), self.ins().iadd_imm_u(old, 1));
            Ok(self.ins().select(wraps, zero, next))
        } else if operation.has("dec") {
            // Zero becomes the largest number, so one comparison covers both reasons to wrap.
            let previous = self.ins().iadd_imm_s(old, -1);
            Ok(self.ins().umin(previous, value))
        } else {
            Err(Unsupported)
        }
    }
}
