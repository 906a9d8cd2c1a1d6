//! The colour of each level, and the legend that explains it.

use super::blend::HATCH_SHADE;
use super::plane::{Encoding, ID_LEVELS, unfold, unpack};
use super::scale::{LEVELS, Range};
use super::{Overlay, Plane, Scale};
use crate::text::{grouped, rounded};
use crate::{Channel, Kind};

/// An 8×8 tile, a row to a byte, whose set bits darken an overlay. It tells kinds apart without colour.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Hatch(pub [u8; 8]);

impl Hatch {
    pub(super) fn covers(self, x: u32, y: u32) -> bool {
        (self.0[y as usize % 8] >> (x % 8)) & 1 == 1
    }

    /// `colour` as it looks at that place of the tile.
    pub fn shade(self, colour: [u8; 3], x: u32, y: u32) -> [u8; 3] {
        if self.covers(x, y) { colour.map(|byte| (f32::from(byte) * HATCH_SHADE) as u8) } else { colour }
    }

    /// As `hatched` in [`BLEND_WGSL`](crate::BLEND_WGSL) takes it.
    pub fn words(self) -> [u32; 2] {
        let bits = u64::from_le_bytes(self.0);
        [bits as u32, (bits >> 32) as u32]
    }
}

impl Kind {
    /// In sRGB. Red for NaN and green for Inf are what other image viewers have taught.
    pub fn colour(self) -> [u8; 3] {
        match self {
            Self::Nan => [255, 40, 40],
            Self::Inf => [60, 255, 90],
            Self::OutOfBounds => [255, 200, 20],
            Self::Misaligned => [30, 190, 255],
            Self::InvalidRay => [255, 80, 230],
            Self::DepthExceeded => [150, 110, 255],
            Self::Runaway => [255, 130, 30],
            Self::Assert => [190, 255, 245],
        }
    }

    pub fn hatch(self) -> Hatch {
        Hatch(match self {
            // Not plain: without colour vision, red is the very grey of the dimmed picture.
            Self::Nan => [0, 0, 0x08, 0x08, 0x3e, 0x08, 0x08, 0],
            Self::Inf => [0, 0x06, 0x06, 0, 0, 0x60, 0x60, 0],
            Self::OutOfBounds => [0xc0, 0x60, 0x30, 0x18, 0x0c, 0x06, 0x03, 0x81],
            Self::Misaligned => [0x03, 0x06, 0x0c, 0x18, 0x30, 0x60, 0xc0, 0x81],
            Self::InvalidRay => [0, 0, 0, 0xff, 0, 0, 0, 0xff],
            Self::DepthExceeded => [0x88; 8],
            Self::Runaway => [0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0xff],
            Self::Assert => [0x81, 0x42, 0x24, 0x18, 0x18, 0x24, 0x42, 0x81],
        })
    }
}

impl Overlay {
    /// The colour and hatch of an overlay that marks bad pixels.
    pub fn mark(&self) -> Option<([u8; 3], Hatch)> {
        match self {
            Self::Fault(kind) => Some((kind.colour(), kind.hatch())),
            negative => {
                negative.marks_failures().then_some(([70, 120, 255], Hatch([0, 0, 0, 0x3c, 0x3c, 0, 0, 0])))
            }
        }
    }
}

/// The grey that a legend's ramp is shown over: a middling value of the dimmed picture.
const RAMP_BACKDROP: f64 = 56.0;

#[derive(Debug, Clone, PartialEq)]
pub struct Legend {
    pub title: String,
    /// What the ticks measure, or how to read an overlay that has none.
    pub unit: String,
    pub pixels: u64,
    /// Evenly spaced, left to right.
    pub ramp: Vec<[u8; 3]>,
    /// Positions from 0 to 1, with their values.
    pub ticks: Vec<(f32, String)>,
    /// One colour to stand for the overlay.
    pub colour: [u8; 3],
    pub hatch: Hatch,
}

impl Plane {
    /// Indexed by level: sRGB, with straight alpha.
    pub fn palette(&self, scale: Scale) -> Vec<[u8; 4]> {
        let last = match self.encoding {
            Encoding::Amounts { .. } => LEVELS,
            Encoding::Ids => ID_LEVELS,
            Encoding::Pairs | Encoding::Directions => u16::MAX,
        };
        let colour = |level| match self.encoding {
            Encoding::Amounts { range, .. } => self.heat(range.position_of_level(level, scale)),
            Encoding::Ids => id_colour(level),
            Encoding::Pairs => opaque([unpack(level)[0], unpack(level)[1], 0.25]),
            Encoding::Directions => opaque(unfold(unpack(level)).map(|component| 0.5 + 0.5 * component)),
        };
        std::iter::once([0; 4]).chain((1..=last).map(colour)).collect()
    }

    pub fn hatch(&self) -> Hatch {
        self.overlay.mark().map_or_else(Hatch::default, |(_, hatch)| hatch)
    }

    pub fn legend(&self, scale: Scale) -> Legend {
        let (ramp, ticks): (Vec<[u8; 4]>, _) = match self.encoding {
            Encoding::Amounts { range, is_clipped } => {
                let position = |step: u8| if range.low == range.high { 1.0 } else { f64::from(step) / 63.0 };
                let ticks = if self.pixels == 0 { Vec::new() } else { ticks(range, is_clipped, scale) };
                ((0..64).map(|step| self.heat(position(step))).collect(), ticks)
            }
            Encoding::Ids => ((1..=8).map(id_colour).collect(), Vec::new()),
            Encoding::Pairs => ([[1.0, 0.0, 0.25], [0.0, 1.0, 0.25]].map(opaque).into(), Vec::new()),
            Encoding::Directions => {
                ([[1.0, 0.5, 0.5], [0.5, 1.0, 0.5], [0.5, 0.5, 1.0]].map(opaque).into(), Vec::new())
            }
        };
        let ramp: Vec<_> = ramp.into_iter().map(over_ramp_backdrop).collect();
        Legend {
            title: self.overlay.name().to_owned(),
            unit: self.unit().to_owned(),
            pixels: self.pixels,
            colour: self.overlay.mark().map_or(ramp[ramp.len() * 2 / 3], |(colour, _)| colour),
            hatch: self.hatch(),
            ramp,
            ticks,
        }
    }

    fn heat(&self, position: f64) -> [u8; 4] {
        let Some(([red, green, blue], _)) = self.overlay.mark() else {
            let map =
                if self.overlay.name() == Channel::COST { colorous::INFERNO } else { colorous::VIRIDIS };
            let colour = map.eval_continuous(position);
            return [colour.r, colour.g, colour.b, 255];
        };
        let faintest = self.faintest_alpha();
        // The top of the range is often one unlucky pixel, so full strength comes before it.
        let alpha = faintest + (1.0 - faintest) * (position / 0.7).min(1.0);
        [red, green, blue, (alpha * 255.0).round() as u8]
    }

    /// A few bad pixels must each be plain to see. A faulty object's bounced rays instead sprinkle much of
    /// the frame, and must not drown the object; so the more pixels are marked, the fainter the least of them.
    fn faintest_alpha(&self) -> f64 {
        let coverage = self.pixels as f64 / self.levels.len().max(1) as f64;
        0.16 + 0.7 / (1.0 + coverage / 0.01)
    }

    fn unit(&self) -> &'static str {
        match (&self.overlay, self.encoding) {
            (Overlay::Fault(_), _) => "events",
            (_, Encoding::Ids) => "a colour for each id",
            (_, Encoding::Pairs) => "u is red, v is green",
            (_, Encoding::Directions) => "x red, y green, z blue",
            (Overlay::Channel(name), _) => match name.as_str() {
                Channel::DEPTH => "rays deep",
                Channel::RAYS => "rays",
                Channel::COST => "cycles",
                Channel::NEGATIVE => "below zero",
                _ => "mean",
            },
        }
    }
}

fn ticks(range: Range, is_clipped: bool, scale: Scale) -> Vec<(f32, String)> {
    let tick = |value: f64| {
        let value = if range.is_whole { value.round() } else { value };
        let text = if range.is_whole { grouped(value as u64) } else { rounded(value as f32) };
        let more = if is_clipped && value == range.high { "+" } else { "" };
        (range.position(value, scale) as f32, text + more)
    };
    let mut ticks = [range.low, range.value_at(0.5, scale), range.high].map(tick).to_vec();
    ticks.dedup_by(|a, b| a.1 == b.1);
    ticks
}

/// Neighbouring ids are a golden angle apart in hue, and differ in lightness too.
fn id_colour(level: u16) -> [u8; 4] {
    let hue = colorous::SINEBOW.eval_continuous((f64::from(level) * 0.618_034).fract());
    let lightness = [0.95, 0.75, 0.55][usize::from(level % 3)];
    opaque(hue.as_array().map(|byte| (0.25 + 0.75 * f32::from(byte) / 255.0) * lightness))
}

fn opaque(colour: [f32; 3]) -> [u8; 4] {
    let [red, green, blue] = colour.map(|component| (component * 255.0 + 0.5) as u8);
    [red, green, blue, 255]
}

fn over_ramp_backdrop([red, green, blue, alpha]: [u8; 4]) -> [u8; 3] {
    let alpha = f64::from(alpha) / 255.0;
    [red, green, blue].map(|byte| (RAMP_BACKDROP + (f64::from(byte) - RAMP_BACKDROP) * alpha).round() as u8)
}
