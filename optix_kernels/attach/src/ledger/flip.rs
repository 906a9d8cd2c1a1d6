//! Turns a capture upside down, for applications whose first row is the bottom one.

use hotpixel_overlays::{Capture, Values};

use super::merge::recount;

pub fn flip(capture: &mut Capture) {
    let (width, height) = (capture.width, capture.height);
    if width == 0 {
        return;
    }
    flip_rows(&mut capture.beauty, width);
    for channel in &mut capture.channels {
        match &mut channel.values {
            Values::Counts(values) | Values::Ids(values) => flip_rows(values, width),
            Values::Scalars(values) => flip_rows(values, width),
            Values::Pairs(values) => flip_rows(values, width),
            Values::Vectors(values) => flip_rows(values, width),
        }
    }
    for sighting in &mut capture.findings.sightings {
        sighting.pixel = (height - 1 - sighting.pixel / width) * width + sighting.pixel % width;
    }
    capture.findings.sightings.sort_by_key(|sighting| sighting.pixel);
    recount(&mut capture.findings, width);
}

fn flip_rows<T>(pixels: &mut [T], width: u32) {
    pixels.reverse();
    pixels.chunks_mut(width as usize).for_each(<[T]>::reverse);
}
