//! One overlay, reduced to a palette index for each pixel.

use rayon::prelude::*;

use super::Overlay;
use super::scale::Range;
use crate::{Capture, Channel, Kind, NO_ID, Selection, Values};

#[derive(Debug, Clone, PartialEq)]
pub struct Plane {
    pub overlay: Overlay,
    /// 0 where there is nothing to show, and empty if that is everywhere. For amounts a higher level is a
    /// higher value, so the maximum of a block of pixels keeps its worst one.
    pub levels: Vec<u16>,
    /// How many levels are not 0.
    pub pixels: u64,
    pub(super) encoding: Encoding,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Amounts {
        range: Range,
        /// Whether some values lie above the range.
        is_clipped: bool,
    },
    Ids,
    /// Two coordinates of 8 bits: see [`pack`].
    Pairs,
    /// Directions, folded onto an octahedron and packed as pairs.
    Directions,
}

pub(super) const ID_LEVELS: u16 = 255;

impl Plane {
    /// `selection` narrows the fault overlays only.
    pub fn new(capture: &Capture, overlay: &Overlay, selection: &Selection) -> Self {
        let (levels, encoding) = match overlay {
            Overlay::Fault(kind) => counts(&capture.events_by_pixel(*kind, selection), 0),
            Overlay::Channel(name) => capture.channel(name).map_or_else(|| counts(&[], 0), of_channel),
        };
        let pixels = levels.iter().filter(|&&level| level != 0).count() as u64;
        let levels = if pixels == 0 { Vec::new() } else { levels };
        Self { overlay: overlay.clone(), levels, pixels, encoding }
    }
}

impl Capture {
    /// The heat of each pixel; empty if the kind never struck.
    pub(crate) fn events_by_pixel(&self, kind: Kind, selection: &Selection) -> Vec<u32> {
        if !self.found(kind) {
            return Vec::new();
        }
        let mut events = vec![0_u32; self.pixel_count()];
        for sighting in self.selected(selection) {
            if self.findings.faults[sighting.fault as usize].kind == kind {
                let total = &mut events[sighting.pixel as usize];
                *total = total.saturating_add(sighting.events);
            }
        }
        events
    }
}

fn of_channel(channel: &Channel) -> (Vec<u16>, Encoding) {
    match &channel.values {
        // A thread that was descheduled once takes a thousand times the usual cycles, and would flatten the rest.
        Values::Counts(values) if channel.name == Channel::COST => {
            let launched = values.iter().filter(|&&cycles| cycles > 0).count();
            counts(values, launched / 200)
        }
        Values::Counts(values) => counts(values, 0),
        Values::Scalars(values) => scalars(values),
        Values::Ids(ids) => (ids.par_iter().map(|&id| id_level(id)).collect(), Encoding::Ids),
        Values::Pairs(pairs) => {
            let wrapped = |coordinate: f32| if coordinate == 1.0 { 1.0 } else { coordinate.rem_euclid(1.0) };
            (pairs.par_iter().map(|pair| pack(pair.map(wrapped))).collect(), Encoding::Pairs)
        }
        Values::Vectors(vectors) => {
            (vectors.par_iter().map(|&vector| pack(fold(vector))).collect(), Encoding::Directions)
        }
    }
}

/// The range leaves out the `outliers` highest values.
fn counts(values: &[u32], outliers: usize) -> (Vec<u16>, Encoding) {
    let highest = values.iter().copied().max().unwrap_or(0);
    // The least that is not 0, which wraps to the greatest.
    let low = values.iter().map(|count| count.wrapping_sub(1)).min().map_or(0, |low| low.wrapping_add(1));
    let high = match outliers {
        0 => highest,
        _ => low.max(*values.to_vec().select_nth_unstable(values.len() - 1 - outliers).1),
    };
    let range = Range { low: low.into(), high: high.into(), is_whole: true };
    // Looking a level up is several times quicker than its logarithm.
    let common: Vec<u16> =
        (0..=high.min(4096)).map(|count| if count == 0 { 0 } else { range.level(count.into()) }).collect();
    let level =
        |&count: &u32| common.get(count as usize).copied().unwrap_or_else(|| range.level(count.into()));
    (values.par_iter().map(level).collect(), Encoding::Amounts { range, is_clipped: high < highest })
}

fn scalars(values: &[f32]) -> (Vec<u16>, Encoding) {
    let finite = || values.iter().copied().filter(|value| value.is_finite());
    let [low, high] = [f32::min, f32::max].map(|pick| f64::from(finite().reduce(pick).unwrap_or(0.0)));
    let range = Range { low, high, is_whole: false };
    let levels = values.par_iter().map(|&value| if value.is_nan() { 0 } else { range.level(value.into()) });
    (levels.collect(), Encoding::Amounts { range, is_clipped: values.contains(&f32::INFINITY) })
}

fn id_level(id: u32) -> u16 {
    if id == NO_ID { 0 } else { 1 + (id % u32::from(ID_LEVELS)) as u16 }
}

/// Two coordinates from 0 to 1 as one level; 0 unless both are finite.
fn pack([x, y]: [f32; 2]) -> u16 {
    let byte = |coordinate: f32| (coordinate * 255.0 + 0.5) as u8;
    if x.is_finite() && y.is_finite() { u16::from_le_bytes([byte(x), byte(y)]).max(1) } else { 0 }
}

pub(super) fn unpack(level: u16) -> [f32; 2] {
    level.to_le_bytes().map(|byte| f32::from(byte) / 255.0)
}

/// The octahedral map of a direction to the unit square; NaN for a zero vector.
fn fold(vector: [f32; 3]) -> [f32; 2] {
    let size: f32 = vector.iter().map(|component| component.abs()).sum();
    let [x, y, z] = vector.map(|component| component / size);
    if z < 0.0 { mirror([x, y]) } else { [x, y] }.map(|coordinate| 0.5 + 0.5 * coordinate)
}

pub(super) fn unfold(square: [f32; 2]) -> [f32; 3] {
    let [x, y] = square.map(|coordinate| 2.0 * coordinate - 1.0);
    let z = 1.0 - x.abs() - y.abs();
    let [x, y] = if z < 0.0 { mirror([x, y]) } else { [x, y] };
    let length = (x * x + y * y + z * z).sqrt();
    [x, y, z].map(|component| component / length)
}

/// Swaps the octahedron's lower faces with the corners of the square.
fn mirror([x, y]: [f32; 2]) -> [f32; 2] {
    [(1.0 - y.abs()).copysign(x), (1.0 - x.abs()).copysign(y)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directions_survive_packing() {
        for direction in [[0.0, 0.0, 1.0], [0.0, 0.0, -1.0], [0.6, -0.8, 0.0], [-0.48, 0.6, -0.64]] {
            let shown = unfold(unpack(pack(fold(direction))));
            assert!(shown.iter().zip(direction).all(|(a, b)| (a - b).abs() < 0.02), "{shown:?}");
        }
        assert_eq!(pack(fold([0.0; 3])), 0);
    }

    #[test]
    fn one_slow_pixel_does_not_flatten_the_cost() {
        let mut cycles: Vec<u32> = (1000..2000).collect();
        cycles[0] = 50_000_000;
        let (levels, encoding) = of_channel(&Channel { name: "cost".into(), values: Values::Counts(cycles) });
        assert!(matches!(encoding, Encoding::Amounts { range, is_clipped: true } if range.high < 2000.0));
        assert!(levels[500] > 2000);
    }

    #[test]
    fn the_cost_of_a_small_region_keeps_its_range() {
        let cycles = (1000..1100).chain([0; 100_000]).collect();
        let (_, encoding) = of_channel(&Channel { name: "cost".into(), values: Values::Counts(cycles) });
        let range = Range { low: 1000.0, high: 1099.0, is_whole: true };
        assert_eq!(encoding, Encoding::Amounts { range, is_clipped: false });
    }
}
