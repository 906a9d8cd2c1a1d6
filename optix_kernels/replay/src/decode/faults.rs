//! Finds the step of each fault that the checks reported for the recorded thread.
//!
//! The checks decide what is a fault. They give its line and its values, but a line runs many times, so
//! each run is rated against that evidence and the first of the best wins.

use hotpixel_overlays::trace::TracedFault;
use hotpixel_overlays::{Access, Kind, Observed};
use rustc_hash::FxHashSet;

use super::datum::Datum;
use crate::plan::Places;

#[derive(Debug, Clone, Copy)]
pub enum Event {
    MadeFlaw(Kind),
    Escaped { kind: Kind, made_at: u32 },
    TracedRay { is_valid: bool, nesting: u64 },
    FailedAssertion,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    /// The fault's line ran.
    Line,
    /// Something like the fault happened.
    Likely,
    Certain,
}

#[derive(Clone)]
pub struct Sought {
    pub fault: TracedFault,
    observed: Observed,
    best: Option<(Match, u32)>,
    /// The steps at the fault's line that made a flaw of its kind.
    origins: FxHashSet<u32>,
}

impl Sought {
    pub fn new(fault: TracedFault, observed: Observed) -> Self {
        Self { fault, observed, best: None, origins: FxHashSet::default() }
    }

    /// Counting dropped steps too. In a recording that was cut short, that the line ran says little.
    pub fn step(&self, is_complete: bool) -> Option<u32> {
        self.best.filter(|&(rating, _)| is_complete || rating > Match::Line).map(|(_, step)| step)
    }

    /// The access, if the fault is one out of bounds.
    fn overrun(&self) -> Option<Access> {
        match (self.fault.kind, self.observed) {
            (Kind::OutOfBounds, Observed::Access(access)) => Some(access),
            _ => None,
        }
    }

    fn rate(&mut self, rating: Match, step: u32) {
        if self.best.is_none_or(|(best, _)| rating > best) {
            self.best = Some((rating, step));
        }
    }
}

pub struct FaultSearch<'a> {
    places: &'a Places,
    pub sought: Vec<Sought>,
    /// For each fault, whether the current step is at its line.
    is_here: Vec<bool>,
    now: u32,
}

impl<'a> FaultSearch<'a> {
    pub fn new(places: &'a Places, sought: Vec<Sought>) -> Self {
        Self { places, is_here: vec![false; sought.len()], sought, now: 0 }
    }

    pub fn arrive(&mut self, place: usize, step: u32) {
        let place = &self.places.places[place];
        self.now = step;
        for (sought, is_here) in self.sought.iter_mut().zip(&mut self.is_here) {
            *is_here =
                place.line == sought.fault.line && self.places.files[place.file].path == sought.fault.file;
            match sought.fault.kind {
                // The budget runs out in the loop's last turn.
                Kind::Runaway if *is_here => sought.best = Some((Match::Likely, step)),
                _ if *is_here => sought.rate(Match::Line, step),
                _ => {}
            }
        }
    }

    pub fn see(&mut self, event: Event) {
        for (sought, &is_here) in self.sought.iter_mut().zip(&self.is_here) {
            let is_it = match (event, sought.fault.kind, sought.observed) {
                (Event::MadeFlaw(made), kind, _) if made == kind && is_here => {
                    sought.origins.insert(self.now);
                    sought.rate(Match::Likely, self.now);
                    false
                }
                (Event::Escaped { kind: escaped, made_at }, kind, _) => {
                    if escaped == kind && sought.origins.contains(&made_at) {
                        sought.rate(Match::Certain, made_at);
                    }
                    false
                }
                (Event::TracedRay { is_valid, .. }, Kind::InvalidRay, _) => !is_valid,
                (Event::TracedRay { nesting, .. }, Kind::DepthExceeded, Observed::Limit(depth)) => {
                    nesting >= depth
                }
                (Event::FailedAssertion, Kind::Assert, _) => true,
                _ => false,
            };
            if is_it {
                sought.rate(if is_here { Match::Certain } else { Match::Likely }, self.now);
            }
        }
    }

    /// Whether adding to `operand`, and getting `sum`, gave a [stray](Datum::is_stray) pointer.
    pub fn strays(&self, operand: Datum, sum: u64) -> bool {
        let is_inside =
            |address| self.sought.iter().filter_map(Sought::overrun).any(|array| holds(array, address, 1));
        (operand.is_stray || is_inside(operand.bits)) && !is_inside(sum)
    }

    /// Notes an access at `address` through `pointer`, and tells whether it reached memory: one out of bounds
    /// reads zero and writes nothing.
    pub fn allows(&mut self, pointer: Datum, address: u64, is_on_stack: bool) -> bool {
        let mut is_allowed = true;
        for (sought, &is_here) in self.sought.iter_mut().zip(&self.is_here) {
            let Observed::Access(access) = sought.observed else { continue };
            let is_same_address = address == access.address;
            let mut is_culprit = is_here && is_same_address;
            if sought.overrun().is_some() {
                // Stack arrays lie end to end, so the address of an overrun is also used rightly.
                is_culprit &= !is_on_stack;
                is_culprit |= is_here
                    && (pointer.is_stray || holds(access, pointer.bits, 1))
                    && !holds(access, address, access.size_bytes);
                is_allowed &= !is_culprit;
            }
            if is_same_address {
                sought.rate(if is_culprit { Match::Certain } else { Match::Likely }, self.now);
            }
        }
        is_allowed
    }
}

/// Whether these bytes lie in the array that the access was judged against.
fn holds(access: Access, address: u64, size_bytes: u32) -> bool {
    address.wrapping_sub(access.start).saturating_add(size_bytes.into()) <= access.extent_bytes
}
