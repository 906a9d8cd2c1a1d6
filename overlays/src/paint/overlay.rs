//! Which overlays a capture has, and which of them are shown.

use super::{Backdrop, Scale};
use crate::{Capture, Channel, Kind, Selection};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Overlay {
    Fault(Kind),
    /// By [`Channel::name`].
    Channel(String),
}

/// The channels that hotpixel itself records, in key order. Watches follow them.
const KNOWN_CHANNELS: [(&str, &str); 9] = [
    (Channel::NEGATIVE, "how far the colour is below zero"),
    (Channel::DEPTH, "the length of the longest path, or the deepest nesting of traces"),
    (Channel::RAYS, "rays traced"),
    (Channel::COST, "clock cycles spent"),
    (Channel::OBJECT, "the object that was hit first"),
    (Channel::PRIMITIVE, "the triangle that was hit first"),
    (Channel::MATERIAL, "the material that was hit first"),
    (Channel::NORMAL, "the normal at the first hit"),
    (Channel::UV, "the texture coordinates at the first hit"),
];

impl Overlay {
    pub fn name(&self) -> &str {
        match self {
            Self::Fault(kind) => kind.name(),
            Self::Channel(name) => name,
        }
    }

    pub fn description(&self) -> &'static str {
        match self {
            Self::Fault(kind) => kind.description(),
            Self::Channel(name) => KNOWN_CHANNELS
                .iter()
                .find(|(known, _)| known == name)
                .map_or("the mean of a watched value", |(_, description)| description),
        }
    }

    /// Whether a value here means that the pixel is bad. Such overlays are on at first.
    pub fn marks_failures(&self) -> bool {
        matches!(self, Self::Fault(_)) || self.name() == Channel::NEGATIVE
    }

    /// Sorting by this is stable, so watches stay in the order that they were declared.
    fn key_order(&self) -> usize {
        match self {
            Self::Fault(kind) => *kind as usize,
            Self::Channel(name) => {
                let known = KNOWN_CHANNELS.iter().position(|(known, _)| known == name);
                Kind::ALL.len() + known.unwrap_or(KNOWN_CHANNELS.len())
            }
        }
    }
}

impl Kind {
    pub fn description(self) -> &'static str {
        match self {
            Self::Nan => "a NaN reached memory, a ray or the picture",
            Self::Inf => "an infinity reached memory, a ray or the picture",
            Self::OutOfBounds => "an access left the allocation that its pointer came from",
            Self::Misaligned => "an address was not a multiple of the access size",
            Self::InvalidRay => "a ray had a bad origin, direction or tmin",
            Self::DepthExceeded => "traces nested deeper than the pipeline declared",
            Self::Runaway => "a thread spent its loop budget",
            Self::Assert => "an assertion or a trap fired",
        }
    }
}

impl Capture {
    /// In key order. `nan` is always first, and a kind that was checked is listed even if it never struck,
    /// so that no key changes its meaning while a render refines.
    pub fn overlays(&self) -> Vec<Overlay> {
        let is_listed =
            |kind: &Kind| *kind == Kind::Nan || self.run.checked.contains(kind) || self.found(*kind);
        let faults = Kind::ALL.into_iter().filter(is_listed).map(Overlay::Fault);
        let channels = self.channels.iter().map(|channel| Overlay::Channel(channel.name.clone()));
        let mut overlays: Vec<_> = faults.chain(channels).collect();
        overlays.sort_by_key(Overlay::key_order);
        overlays
    }
}

/// Everything that decides the colours of a capture.
#[derive(Debug, Clone, PartialEq)]
pub struct View {
    pub overlays: Vec<Overlay>,
    pub selection: Selection,
    pub scale: Scale,
    /// Of all overlays, from 0 to 1.
    pub opacity: f32,
    pub exposure_stops: f32,
}

/// The plain picture.
impl Default for View {
    fn default() -> Self {
        Self::of(Vec::new())
    }
}

impl View {
    pub fn of(overlays: Vec<Overlay>) -> Self {
        Self { overlays, selection: Selection::All, scale: Scale::Linear, opacity: 1.0, exposure_stops: 0.0 }
    }

    /// Every overlay that marks bad pixels.
    pub fn failures(capture: &Capture) -> Self {
        Self::of(capture.overlays().into_iter().filter(Overlay::marks_failures).collect())
    }

    /// Bottom first: channels cover whole frames, so faults go over them, and `nan` over all.
    pub fn paint_order(&self) -> Vec<Overlay> {
        let mut overlays = self.overlays.clone();
        overlays.sort_by_key(Overlay::key_order);
        overlays.reverse();
        overlays
    }

    pub fn backdrop(&self) -> Backdrop {
        let gain = self.exposure_stops.exp2();
        if self.overlays.is_empty() { Backdrop::plain(gain) } else { Backdrop::dimmed(gain) }
    }
}
