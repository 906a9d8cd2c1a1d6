//! The results of a run's launches, in parts of one image size each, and the one image that they come to.

use std::collections::BTreeMap;
use std::sync::Arc;

use hotpixel_overlays::Capture;

use super::merge::merge;
use crate::picture::Picture;

/// Dragging a window's corner makes hundreds of sizes, of which only a few need to keep their pixels.
const MAX_SIZES: usize = 4;
const NO_IMAGE: [u32; 2] = [0, 0];

#[derive(Clone, Default)]
pub struct Part {
    pub capture: Arc<Capture>,
    /// Likeliest first.
    pub pictures: Vec<Arc<Picture>>,
}

impl Part {
    fn size(&self) -> [u32; 2] {
        [self.capture.width, self.capture.height]
    }

    /// The image to show is the one with the most to show.
    fn interest(&self) -> (usize, bool, u64) {
        let [width, height] = self.size().map(u64::from);
        (self.capture.findings.sightings.len(), !self.pictures.is_empty(), width * height)
    }

    fn add(&mut self, later: Self) {
        merge(Arc::make_mut(&mut self.capture), &later.capture);
        if later.size() == self.size() && !later.pictures.is_empty() {
            self.pictures = later.pictures;
        }
    }
}

#[derive(Clone, Default)]
pub struct Parts {
    /// Those that are still being recorded, by number.
    open: BTreeMap<usize, Part>,
    /// The sum of the others, for each size.
    closed: BTreeMap<[u32; 2], Part>,
    count: usize,
}

impl Parts {
    pub fn open(&mut self) -> usize {
        self.count += 1;
        self.count
    }

    pub fn update(&mut self, number: usize, part: Part) {
        self.open.insert(number, part);
    }

    pub fn close(&mut self, number: usize) {
        let Some(part) = self.open.remove(&number) else { return };
        match self.closed.get_mut(&part.size()) {
            Some(total) => total.add(part),
            None => _ = self.closed.insert(part.size(), part),
        }
        let images = || self.closed.values().filter(|part| part.size() != NO_IMAGE);
        if images().count() > MAX_SIZES
            && let Some(size) = images().min_by_key(|part| part.interest()).map(Part::size)
            && let Some(least) = self.closed.remove(&size)
        {
            self.closed.entry(NO_IMAGE).or_default().add(least);
        }
    }

    /// The image, with the faults of all the others, and the sizes of those.
    pub fn into_one(mut self) -> (Part, Vec<[u32; 2]>) {
        while let Some(&number) = self.open.keys().next() {
            self.close(number);
        }
        let size = self.closed.values().max_by_key(|part| part.interest()).map(Part::size);
        let mut shown = size.and_then(|size| self.closed.remove(&size)).unwrap_or_default();
        let other_sizes = self.closed.keys().copied().filter(|&size| size != NO_IMAGE).collect();
        self.closed.into_values().for_each(|other| shown.add(other));
        (shown, other_sizes)
    }
}
