//! The state of one activation of a probed function.

use hotpixel_ptx::{RegId, Space};

use super::rays::OpenRay;
use super::shadow::{Datum, Shadow, truncate};
use crate::program::{Access, Carrier, Home, Input, Op, Position, Routine, Source};

pub struct Frame<'a> {
    pub routine: &'a Routine,
    registers: Vec<Option<Datum>>,
    /// Where each of the routine's variables now lives.
    pub homes: Vec<Option<Home>>,
    pub stack_variables: Vec<StackVariable>,
    /// What turns a local address into a generic one. The shadow is indexed by generic addresses.
    pub generic_from_local: u64,
    pub has_written_stack: bool,
    /// The call or trace that has not come back yet.
    pub waiting: Option<&'a Op>,
    /// Whether the frame below is waiting for this one's results.
    pub is_awaited: bool,
    /// The last one that this frame traced.
    pub ray: Option<OpenRay>,
    pub last_segment: usize,
    pub position: Option<Position>,
}

pub struct StackVariable {
    pub symbol: u64,
    pub local_address: u64,
    pub size_bytes: u64,
}

impl<'a> Frame<'a> {
    pub fn new(routine: &'a Routine, generic_from_local: u64) -> Self {
        Self {
            routine,
            registers: vec![None; routine.register_count],
            homes: routine.variables.iter().map(|variable| variable.home).collect(),
            stack_variables: Vec::new(),
            generic_from_local,
            has_written_stack: false,
            waiting: None,
            is_awaited: false,
            ray: None,
            last_segment: 0,
            position: None,
        }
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
            Source::Constant(bits) => {
                Some(Datum { bits: truncate(bits, input.ty.size_bytes()), made_at: now })
            }
            Source::Unknown => None,
        }
    }

    /// The address as the instruction has it, and as a generic one.
    pub fn address(&self, access: &Access) -> Option<[u64; 2]> {
        let address = self.read(access.base, 0)?.bits.wrapping_add(access.offset_bytes);
        let is_local =
            access.space == Some(Space::Local) && matches!(access.base.source, Source::Register(_));
        Some([address, address.wrapping_add(if is_local { self.generic_from_local } else { 0 })])
    }

    /// The generic address of a symbol, or its made-up one if the code never took its address.
    pub fn address_of(&self, symbol: u64) -> u64 {
        let variable = self.stack_variables.iter().find(|variable| variable.symbol == symbol);
        variable.map_or(symbol, |variable| variable.local_address.wrapping_add(self.generic_from_local))
    }

    pub fn holds(&self, address: u64) -> bool {
        self.stack_variables.iter().any(|it| address.wrapping_sub(self.address_of(it.symbol)) < it.size_bytes)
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
