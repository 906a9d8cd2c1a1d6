//! The state of one activation of a probed function.

use hotpixel_ptx::{RegId, Type};

use super::datum::{Datum, truncate};
use super::rays::OpenRay;
use super::shadow::Shadow;
use crate::program::{Action, Carrier, Home, Input, Op, Position, Routine, Source};

pub struct Frame<'a> {
    pub routine: &'a Routine,
    registers: Vec<Option<Datum>>,
    /// Where each of the routine's variables now lives.
    pub homes: Vec<Option<Home>>,
    pub stack_address: u64,
    /// The call or trace that has not come back yet.
    pub waiting: Option<&'a Op>,
    /// Whether the frame below is waiting for this one's results.
    pub is_awaited: bool,
    /// The last one that this frame traced.
    pub ray: Option<OpenRay>,
    pub last_segment: usize,
    pub position: Option<Position>,
}

impl<'a> Frame<'a> {
    pub fn new(routine: &'a Routine) -> Self {
        Self {
            routine,
            registers: vec![None; routine.register_count],
            homes: routine.variables.iter().map(|variable| variable.home).collect(),
            stack_address: 0,
            waiting: None,
            is_awaited: false,
            ray: None,
            last_segment: 0,
            position: None,
        }
    }

    /// The op whose ray is being traced, if that is what the frame waits for.
    pub fn pending_trace(&self) -> Option<&'a Op> {
        self.waiting.filter(|op| matches!(op.action, Action::TraceRay))
    }

    pub fn register(&self, register: RegId) -> Option<Datum> {
        *self.registers.get(register.index())?
    }

    pub fn set(&mut self, register: Option<RegId>, datum: Option<Datum>) {
        if let Some(held) = register.and_then(|register| self.registers.get_mut(register.index())) {
            *held = datum;
        }
    }

    /// A constant counts as made by the step `now`.
    pub fn read(&self, input: Input, now: u32) -> Option<Datum> {
        match input.source {
            Source::Register(register) => self.register(register),
            Source::Constant(bits) => Some(Datum::new(truncate(bits, input.ty.size_bytes()), now)),
            Source::Stack(offset) => Some(Datum::new(self.stack_address.wrapping_add(offset), now)),
            Source::Unknown => None,
        }
    }

    /// All 64 bits; a constant has no origin.
    pub fn whole(&self, source: Source) -> Option<Datum> {
        self.read(Input { source, ty: Type::B64 }, u32::MAX)
    }

    /// A scalar argument or result.
    pub fn carried(&self, carrier: Carrier, shadow: &Shadow, now: u32) -> Option<Datum> {
        match carrier {
            Carrier::Value(input) => self.read(input, now),
            Carrier::Parameter { address, size_bytes } => shadow.read(address, size_bytes as u32),
        }
    }

    /// Takes arguments or results from another frame.
    pub fn receive(
        &mut self,
        to: &[Carrier],
        sender: &Frame,
        from: &[Carrier],
        shadow: &mut Shadow,
        now: u32,
    ) {
        for (&to, &from) in to.iter().zip(from) {
            match (to, from) {
                (Carrier::Parameter { address, size_bytes }, Carrier::Parameter { address: from, .. }) => {
                    shadow.copy(from, address, size_bytes);
                }
                (Carrier::Parameter { address, size_bytes }, _) => {
                    shadow.write(address, size_bytes as u32, sender.carried(from, shadow, now));
                }
                (Carrier::Value(Input { source: Source::Register(register), .. }), _) => {
                    self.set(Some(register), sender.carried(from, shadow, now));
                }
                (Carrier::Value(_), _) => {}
            }
        }
    }
}
