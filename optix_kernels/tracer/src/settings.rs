//! Everything about a frame but the scene.

use std::collections::BTreeSet;
use std::sync::Arc;

use hotpixel_instrument::Checks;
use hotpixel_overlays::Kind;

use crate::scene::{Camera, Scene};
use crate::{Error, Result, Shader};

pub const MAX_SIDE: u32 = 16_384;
/// A little more than 8K.
pub const MAX_PIXELS: u64 = 1 << 26;
pub const MAX_DEPTH: u32 = 1024;

#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    pub size: [u32; 2],
    /// The most segments in a path: 1 shows only directly visible emission.
    pub max_depth: u32,
    pub seed: u32,
    /// The pixels outside it stay black.
    pub region: Option<Region>,
    /// With a shader, the checks that keep a launch alive are added to these.
    pub checks: Checks,
    pub camera: Camera,
    /// Ids of objects that rays pass through and that light nothing.
    pub hidden: BTreeSet<u32>,
    pub shader: Option<Arc<Shader>>,
    pub data: Option<Arc<Data>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Region {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

/// The bytes that a shader finds at `hit.data`. Each frame starts from a fresh copy.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Data {
    /// For people: the file's name.
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Settings {
    pub fn new(size: [u32; 2], camera: Camera) -> Self {
        Self {
            size,
            max_depth: 8,
            seed: 0,
            region: None,
            checks: Checks::ALL,
            camera,
            hidden: BTreeSet::new(),
            shader: None,
            data: None,
        }
    }

    pub fn validate(&self) -> Result<()> {
        let [width, height] = self.size;
        let Region { x, y, width: columns, height: rows } = self.launched();
        let fits = |start: u32, length: u32, side| length > 0 && start.saturating_add(length) <= side;
        let problem = if width == 0 || height == 0 {
            format!("a picture of {width}x{height} has no pixels")
        } else if width.max(height) > MAX_SIDE || u64::from(width) * u64::from(height) > MAX_PIXELS {
            format!("{width}x{height} is too large: the limits are {MAX_SIDE} a side and {MAX_PIXELS} pixels")
        } else if !(fits(x, columns, width) && fits(y, rows, height)) {
            format!("the region {x},{y},{columns},{rows} is empty or leaves the {width}x{height} picture")
        } else if !(1..=MAX_DEPTH).contains(&self.max_depth) {
            format!("the depth must be from 1 to {MAX_DEPTH}, not {}", self.max_depth)
        } else {
            return Ok(());
        };
        Err(Error::Settings(problem))
    }

    /// The region, or else the whole picture.
    pub(crate) fn launched(&self) -> Region {
        self.region.unwrap_or(Region { x: 0, y: 0, width: self.size[0], height: self.size[1] })
    }

    /// The checks that run. A failed `assert` would end the launch as surely as a wild pointer.
    pub(crate) fn checks_for(&self, scene: &Scene) -> Result<Checks> {
        let mut checks = self.checks;
        if self.shader.is_some() {
            let guards = [Kind::OutOfBounds, Kind::Misaligned, Kind::Runaway, Kind::Assert];
            checks = guards.into_iter().fold(checks, Checks::with);
        }
        let guards_memory = checks.has(Kind::OutOfBounds) && checks.has(Kind::Misaligned);
        match scene.problems.iter().find(|problem| problem.needs_memory_checks && !guards_memory) {
            Some(problem) => Err(Error::NeedsMemoryChecks { problem: problem.message.clone() }),
            None => Ok(checks),
        }
    }
}
