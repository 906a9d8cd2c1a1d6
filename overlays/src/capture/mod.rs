//! Everything that is known about one frame, as plain data. Pixels are numbered row by row from the top left.

mod fault;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use fault::*;
use serde::{Deserialize, Serialize};

use crate::trace::Trace;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Capture {
    pub width: u32,
    pub height: u32,
    /// Linear RGB for each pixel; empty if the picture is unknown.
    pub beauty: Vec<[f32; 3]>,
    /// Everything but the faults that has a value for each pixel.
    pub channels: Vec<Channel>,
    pub findings: Findings,
    pub run: Run,
    /// Indexed by the ids in the `object` channel and in [`Evidence`].
    pub objects: Vec<Object>,
    /// Names, indexed by material id.
    pub materials: Vec<String>,
    pub scene_problems: Vec<SceneProblem>,
    pub unchecked: Vec<Unchecked>,
    /// Source text by path, as in [`Frame::file`], and then by line number.
    pub excerpts: BTreeMap<String, BTreeMap<u32, String>>,
    /// The pixels that were replayed.
    pub traces: Vec<Arc<Trace>>,
}

/// The id that stands for no object, primitive or material.
pub const NO_ID: u32 = u32::MAX;

#[derive(Debug, Clone, PartialEq)]
pub struct Channel {
    /// One of the constants below, or `watch.NAME`.
    pub name: String,
    pub values: Values,
}

impl Channel {
    pub const DEPTH: &str = "depth";
    pub const RAYS: &str = "rays";
    /// Clock cycles.
    pub const COST: &str = "cost";
    pub const OBJECT: &str = "object";
    pub const PRIMITIVE: &str = "primitive";
    pub const MATERIAL: &str = "material";
    pub const NORMAL: &str = "normal";
    pub const UV: &str = "uv";
    /// Of an opened image: how far its lowest component is below zero.
    pub const NEGATIVE: &str = "negative";
    pub const WATCH_PREFIX: &str = "watch.";
}

#[derive(Debug, Clone, PartialEq)]
pub enum Values {
    Counts(Vec<u32>),
    /// [`NO_ID`] where there is none.
    Ids(Vec<u32>),
    /// NaN where a watch never ran.
    Scalars(Vec<f32>),
    Pairs(Vec<[f32; 2]>),
    Vectors(Vec<[f32; 3]>),
}

/// How the capture was made.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The scene or application, for titles.
    pub subject: String,
    /// The arguments, from `hotpixel` on, that make this capture again.
    pub command: Vec<String>,
    /// `optix` or `cpu`.
    pub backend: String,
    /// Nothing is known about the other kinds.
    pub checked: Vec<Kind>,
    pub samples: u32,
    pub launches: u32,
    pub triangles: u64,
    pub render_seconds: f64,
    /// Remarks that are not faults: ignored features, a missing line table, a full buffer.
    pub notices: Vec<String>,
}

impl Run {
    /// The backend of a picture that hotpixel only opened.
    pub const IMAGE_BACKEND: &str = "image";
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub name: String,
    pub material: u32,
}

/// A defect that a loader saw in the scene's data, whether or not it reaches a pixel.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SceneProblem {
    pub message: String,
}

/// A module that ran without checks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Unchecked {
    pub module: String,
    pub reason: String,
    pub remedy: String,
}
