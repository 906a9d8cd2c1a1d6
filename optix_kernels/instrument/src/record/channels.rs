//! Reads the values that every pixel has.

use hotpixel_overlays::{Channel, NO_ID, Values};
use rayon::prelude::*;

use super::Frame;
use super::layout::{FirstHit, Pixel, Watch};
use crate::Result;
use crate::passes::Needs;

pub(super) fn read(frame: &Frame, needs: &Needs) -> Result<Vec<Channel>> {
    let mut channels = Vec::new();
    let mut add = |name: &str, values| channels.push(Channel { name: name.into(), values });

    let pixels: Vec<Pixel> = frame.pixels.read(0..frame.pixel_count())?;
    add(Channel::DEPTH, Values::Counts(pixels.par_iter().map(|pixel| pixel.depth).collect()));
    if needs.rays {
        add(Channel::RAYS, Values::Counts(pixels.par_iter().map(|pixel| pixel.rays).collect()));
    }
    add(Channel::COST, Values::Scalars(pixels.par_iter().map(|pixel| pixel.cycles).collect()));

    let hits: Vec<FirstHit> = frame.first_hits.read(0..frame.pixel_count())?;
    if !hits.is_empty() {
        let ids = |id: fn(&FirstHit) -> u32| {
            Values::Ids(hits.par_iter().map(|hit| if hit.written == 0 { NO_ID } else { id(hit) }).collect())
        };
        add(Channel::OBJECT, ids(|hit| hit.object));
        add(Channel::PRIMITIVE, ids(|hit| hit.primitive));
        add(Channel::MATERIAL, ids(|hit| hit.material));
        add(Channel::NORMAL, Values::Vectors(hits.par_iter().map(|hit| hit.normal).collect()));
        add(Channel::UV, Values::Pairs(hits.par_iter().map(|hit| hit.uv).collect()));
    }

    for (name, table) in needs.watches.iter().zip(&frame.watches) {
        let watches: Vec<Watch> = table.read(0..frame.pixel_count())?;
        let means = watches.par_iter().map(|watch| watch.sum / watch.count as f32);
        add(&format!("{}{name}", Channel::WATCH_PREFIX), Values::Scalars(means.collect()));
    }
    Ok(channels)
}
