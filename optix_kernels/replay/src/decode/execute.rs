//! The effect of each op on registers and memory, and the origin of each value.
//!
//! A copy keeps the origin of its source. So does a NaN computed from a NaN, and an Inf from an Inf: following
//! a bad value leads straight to the operation that spoiled it.

use hotpixel_overlays::Kind;
use hotpixel_overlays::trace::{Computed, Value};
use hotpixel_ptx::Type;

use super::datum::{Datum, flaw_in, halves, is_same_value};
use super::faults::Event;
use super::machine::Machine;
use crate::program::{Access, Action, Input, Op, Output, Source};
use crate::recording::Record;

impl<'a> Machine<'a> {
    pub fn execute(&mut self, op: &'a Op, record: Record) {
        match &op.action {
            Action::Nothing => {}
            Action::Copy => self.derive(op, 0),
            Action::Offset(by) => self.derive(op, *by),
            Action::Compute { operation, may_copy } => self.compute(op, record, operation, *may_copy),
            Action::Intrinsic(name) => {
                self.hand_over(&op.inputs);
                self.take_from_optix(op, record, name);
            }
            Action::AddressOfStack => self.learn_stack_address(op, record),
            Action::AddressOfText(text) => {
                let address = self.take_address(op, record);
                self.texts.extend(address.map(|address| (address, text.clone())));
            }
            Action::ConvertAddress => self.convert(op, record),
            Action::Load(access) => self.load(op, record, access),
            Action::Store(access) => self.store(op, access),
            Action::Atomic(access) => {
                if let Some(address) = self.checked_address(access) {
                    self.shadow.forget(address, access.lane_bytes.into());
                }
                self.escape(&op.inputs);
                self.compute(op, record, "atom", false);
            }
            Action::Call { .. } => {
                self.hand_over(&op.inputs);
                self.frame().waiting = Some(op);
            }
            Action::TraceRay => self.trace_ray(op),
            Action::Resume => self.resume(op, record),
            Action::Return => self.leave(),
            Action::Hit => self.ray_hit(op, record),
            Action::HitMarker => self.name_hit(op),
            Action::Printf(parameters) => self.printf(*parameters),
            Action::Sample | Action::Radiance | Action::Watch(_) | Action::Marker | Action::Assert => {
                self.mark(op)
            }
        }
    }

    pub fn read(&self, input: Input) -> Option<Datum> {
        self.frames.last()?.read(input, self.timeline.now())
    }

    fn derive(&mut self, op: &Op, addend: u64) {
        let source = op.inputs.first().and_then(|&input| self.read(input));
        let datum = source.map(|datum| {
            let bits = datum.bits.wrapping_add(addend);
            Datum { bits, is_stray: self.faults.strays(datum, bits), ..datum }
        });
        if let (Some(datum), Some(&input)) = (datum, op.inputs.first())
            && matches!(input.source, Source::Constant(_))
            && let Some(kind) = flaw_in(datum.bits, input.ty)
        {
            self.faults.see(Event::MadeFlaw(kind));
        }
        self.frame().set(op.outputs.first().and_then(|output| output.register), datum);
    }

    fn compute(&mut self, op: &Op, record: Record, operation: &str, may_copy: bool) {
        for output in &op.outputs {
            let source = record.value(output).and_then(|bits| self.source_of(op, bits, output.ty, may_copy));
            let mut datum = self.accept(output, record, source, operation, &op.inputs);
            if let Some(sum) = datum.as_mut().filter(|_| may_move_pointer(operation, output.ty)) {
                let mut operands = op.inputs.iter().filter_map(|&input| self.read(input));
                sum.is_stray = operands.any(|operand| self.faults.strays(operand, sum.bits));
            }
            self.frame().set(output.register, datum);
        }
    }

    /// The input that a result is a copy of, or has its flaw from.
    fn source_of(&self, op: &Op, bits: u64, ty: Type, may_copy: bool) -> Option<Datum> {
        let flaw = flaw_in(bits, ty);
        if flaw.is_none() && !may_copy {
            return None;
        }
        let passes_on = |input: &Input, datum: &Datum| {
            let is_copy = match (input.ty.size_bytes(), ty) {
                (4, Type::F16) => halves(datum.bits).contains(&bits),
                (size_bytes, _) => size_bytes == ty.size_bytes() && datum.bits == bits,
            };
            may_copy && is_copy || flaw.is_some() && flaw_in(datum.bits, input.ty) == flaw
        };
        let mut variable = op.inputs.iter().filter(|input| !matches!(input.source, Source::Constant(_)));
        variable.find_map(|input| self.read(*input).filter(|datum| passes_on(input, datum)))
    }

    /// An output's recorded value, with the origin of `source`. With no source, this step made it. The step
    /// lists it if it is a result of the line, or a new NaN or Inf.
    fn accept(
        &mut self,
        output: &Output,
        record: Record,
        source: Option<Datum>,
        operation: &str,
        inputs: &[Input],
    ) -> Option<Datum> {
        let origin = source.unwrap_or(Datum::new(0, self.timeline.now()));
        let datum = record.value(output).map(|bits| Datum { bits, ..origin });
        let new_flaw = datum.filter(|_| source.is_none()).and_then(|datum| flaw_in(datum.bits, output.ty));
        new_flaw.into_iter().for_each(|kind| self.faults.see(Event::MadeFlaw(kind)));
        if (new_flaw.is_some() || output.label.is_some()) && self.timeline.is_keeping() {
            let computed = Computed {
                register: output.label.as_deref().unwrap_or_default().to_owned(),
                operation: operation.to_owned(),
                operands: inputs.iter().map(|input| self.describe(std::slice::from_ref(input))).collect(),
                result: self.timeline.describe(&[datum], output.ty),
            };
            self.timeline.add_computed(computed, new_flaw.is_some());
        }
        datum
    }

    /// Several inputs are the lanes of a vector.
    pub fn describe(&self, inputs: &[Input]) -> Value {
        let lanes: Vec<_> = inputs.iter().map(|&input| self.read(input)).collect();
        self.timeline.describe(&lanes, inputs.first().map_or(Type::F32, |input| input.ty))
    }

    fn take_address(&mut self, op: &Op, record: Record) -> Option<u64> {
        self.compute(op, record, "address", false);
        record.value(op.outputs.first()?)
    }

    fn learn_stack_address(&mut self, op: &Op, record: Record) {
        if let (Some(on_device), Source::Stack(offset)) = (self.take_address(op, record), op.inputs[0].source)
        {
            let (start, size_bytes) = (self.frame().stack_address, self.frame().routine.stack_bytes);
            if offset < size_bytes {
                self.shadow.add_alias(on_device, start + offset, size_bytes - offset);
            }
        }
    }

    fn convert(&mut self, op: &Op, record: Record) {
        let source = op.inputs.first().and_then(|&input| self.read(input));
        if let (Some(Datum { bits: from, .. }), Some(to)) = (source, self.take_address(op, record)) {
            self.shadow.copy_alias(from, to);
            self.texts.extend(self.texts.get(&from).map(|text| (to, text.clone())));
        }
    }

    /// `None` if it is unknown, or the checks kept the access from happening.
    fn checked_address(&mut self, access: &Access) -> Option<u64> {
        let pointer = self.frame().whole(access.base)?;
        let address = pointer.bits.wrapping_add(access.offset_bytes);
        self.faults.allows(pointer, address, self.shadow.is_private(address)).then_some(address)
    }

    fn load(&mut self, op: &Op, record: Record, access: &Access) {
        let lane_bytes = u32::from(access.lane_bytes);
        let first = self.checked_address(access);
        for (lane, output) in (0..).zip(&op.outputs) {
            let address = first.map(|first| first.wrapping_add(lane * u64::from(lane_bytes)));
            let known = address.and_then(|address| self.shadow.read(address, lane_bytes));
            let source = known.filter(|&known| is_recorded(known, record, output, lane_bytes));
            let datum = self.accept(output, record, source, "load", &[]);
            if let (Some(address), Some(loaded)) = (address, datum)
                && known.map_or(!self.shadow.is_full(), |known| known.bits != loaded.bits)
            {
                self.shadow.write(address, lane_bytes, datum);
            }
            self.frame().set(output.register, datum);
        }
    }

    fn store(&mut self, op: &Op, access: &Access) {
        let Some(first) = self.checked_address(access) else { return };
        let is_private = self.shadow.is_private(first);
        if !is_private {
            self.escape(&op.inputs);
        }
        for (lane, &input) in (0..).zip(&op.inputs) {
            let datum = self.read(input).filter(|_| is_private || !self.shadow.is_full());
            self.shadow.write(
                first.wrapping_add(lane * u64::from(access.lane_bytes)),
                access.lane_bytes.into(),
                datum,
            );
        }
    }

    fn resume(&mut self, op: &Op, record: Record) {
        if let Some(trace) = self.frame().pending_trace() {
            self.ray_returned(trace);
        }
        self.frame().waiting = None;
        self.take_from_optix(op, record, "result");
    }

    /// Takes the results of a call, which keep their origin if the callee or OptiX passed them on.
    fn take_from_optix(&mut self, op: &Op, record: Record, operation: &str) {
        for output in &op.outputs {
            let returned = output.register.and_then(|register| self.frame().register(register));
            let returned = returned.filter(|_| matches!(op.action, Action::Resume));
            let mut known = self.handed_over.into_iter().chain(returned);
            let source = known.find(|&known| is_recorded(known, record, output, output.ty.size_bytes()));
            let datum = self.accept(output, record, source, operation, &[]);
            self.frame().set(output.register, datum);
        }
    }

    /// Payloads are integers, so any bits that would be a NaN or an Inf count, but for -1.
    pub fn hand_over(&mut self, inputs: &[Input]) {
        let words = inputs.iter().filter(|input| input.ty.size_bytes() == 4).filter_map(|&it| self.read(it));
        let mut flawed =
            words.filter(|word| word.bits != u64::from(u32::MAX) && flaw_in(word.bits, Type::F32).is_some());
        self.handed_over = flawed.next().or(self.handed_over);
    }

    pub fn escape(&mut self, inputs: &[Input]) {
        for &input in inputs {
            let as_float = if input.ty.size_bytes() == 4 { Type::F32 } else { input.ty };
            let flawed = |datum: Datum| Some((flaw_in(datum.bits, as_float)?, datum.made_at));
            let escaped: Option<(Kind, u32)> = self.read(input).and_then(flawed);
            escaped.into_iter().for_each(|(kind, made_at)| self.faults.see(Event::Escaped { kind, made_at }));
        }
    }

    fn mark(&mut self, op: &Op) {
        self.escape(&op.inputs);
        let first = op.inputs.first().and_then(|&input| self.read(input)).map(|datum| datum.bits);
        match &op.action {
            Action::Sample => self.timeline.trace.sample = first.unwrap_or(0) as u32,
            Action::Radiance => {
                self.timeline.trace.radiance = op.inputs.get(..3).map(|rgb| self.describe(rgb))
            }
            Action::Watch(name) if self.timeline.is_keeping() => {
                let (operation, result) = (format!("watch {name}"), self.describe(&op.inputs));
                self.timeline.add_computed(Computed { operation, result, ..Computed::default() }, true);
            }
            Action::Assert if first.unwrap_or(0) == 0 => self.faults.see(Event::FailedAssertion),
            _ => {}
        }
    }
}

/// Whether the record has this value for the output.
fn is_recorded(known: Datum, record: Record, output: &Output, size_bytes: u32) -> bool {
    record.value(output).is_some_and(|bits| is_same_value(known.bits, bits, size_bytes))
}

/// Whether it may be how the compiler adds an offset to an address.
fn may_move_pointer(operation: &str, result: Type) -> bool {
    result.size_bytes() == 8 && !result.is_float() && matches!(operation, "add" | "mad" | "or")
}
