//! The small parts of a capture, as JSON, and how its channels map to the file's.

use std::collections::BTreeMap;

use bytemuck::{cast_slice, cast_slice_mut};
use exr::meta::attribute::SampleType;
use serde::{Deserialize, Serialize};

use super::zeroed;
use crate::{
    Allocation, Capture, Channel, Fault, Kind, Object, Refusal, Run, SceneProblem, Site, Unchecked, Values,
};

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// The file's own size is at least 1 by 1, and a capture's may be 0 by 0.
    pub width: u32,
    pub height: u32,
    pub has_picture: bool,
    pub channels: Vec<Stored>,
    pub run: Run,
    pub faults: Vec<Fault>,
    pub sites: Vec<Site>,
    pub allocations: Vec<Allocation>,
    pub objects: Vec<Object>,
    pub materials: Vec<String>,
    pub scene_problems: Vec<SceneProblem>,
    pub unchecked: Vec<Unchecked>,
    pub excerpts: BTreeMap<String, BTreeMap<u32, String>>,
}

#[derive(Serialize, Deserialize)]
pub struct Stored {
    pub name: String,
    pub shape: Shape,
    /// The file's channel for each component.
    pub components: Vec<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Counts,
    Ids,
    Scalars,
    Pairs,
    Vectors,
}

pub const COLOUR_COMPONENTS: [&str; 3] = ["R", "G", "B"];

impl Manifest {
    pub fn of(capture: &Capture) -> Self {
        let mut taken: Vec<String> =
            Kind::ALL.map(Kind::name).into_iter().chain(COLOUR_COMPONENTS).map(From::from).collect();
        let channels = capture.channels.iter().enumerate();
        Self {
            width: capture.width,
            height: capture.height,
            has_picture: !capture.beauty.is_empty(),
            channels: channels.map(|(index, channel)| Stored::of(channel, index, &mut taken)).collect(),
            run: capture.run.clone(),
            faults: capture.findings.faults.clone(),
            sites: capture.findings.sites.clone(),
            allocations: capture.findings.allocations.clone(),
            objects: capture.objects.clone(),
            materials: capture.materials.clone(),
            scene_problems: capture.scene_problems.clone(),
            unchecked: capture.unchecked.clone(),
            excerpts: capture.excerpts.clone(),
        }
    }
}

impl Stored {
    /// A watch's name is the user's text. Where OpenEXR cannot have it, the channel goes by its number.
    fn of(channel: &Channel, index: usize, taken: &mut Vec<String>) -> Self {
        let shape = Shape::of(&channel.values);
        let named =
            |name: &str| shape.suffixes().iter().map(|suffix| format!("{name}{suffix}")).collect::<Vec<_>>();
        let is_legal =
            |name: &String| (1..256).contains(&name.len()) && !name.contains('\0') && !taken.contains(name);
        let components = Some(named(&channel.name)).filter(|names| names.iter().all(is_legal));
        let components = components.unwrap_or_else(|| named(&format!("channel{index}")));
        taken.extend(components.clone());
        Self { name: channel.name.clone(), shape, components }
    }
}

impl Shape {
    fn of(values: &Values) -> Self {
        match values {
            Values::Counts(_) => Self::Counts,
            Values::Ids(_) => Self::Ids,
            Values::Scalars(_) => Self::Scalars,
            Values::Pairs(_) => Self::Pairs,
            Values::Vectors(_) => Self::Vectors,
        }
    }

    pub fn suffixes(self) -> &'static [&'static str] {
        match self {
            Self::Counts | Self::Ids | Self::Scalars => &[""],
            Self::Pairs => &[".U", ".V"],
            Self::Vectors => &[".X", ".Y", ".Z"],
        }
    }

    pub fn sample_type(self) -> SampleType {
        if matches!(self, Self::Counts | Self::Ids) { SampleType::U32 } else { SampleType::F32 }
    }

    pub fn zeroed(self, pixels: usize) -> Result<Values, Refusal> {
        match self {
            Self::Counts => zeroed(pixels).map(Values::Counts),
            Self::Ids => zeroed(pixels).map(Values::Ids),
            Self::Scalars => zeroed(pixels).map(Values::Scalars),
            Self::Pairs => zeroed(pixels).map(Values::Pairs),
            Self::Vectors => zeroed(pixels).map(Values::Vectors),
        }
    }
}

impl Values {
    /// The bits of every component of every pixel.
    pub(super) fn words(&self) -> &[u32] {
        match self {
            Self::Counts(words) | Self::Ids(words) => words,
            Self::Scalars(values) => cast_slice(values),
            Self::Pairs(values) => cast_slice(values),
            Self::Vectors(values) => cast_slice(values),
        }
    }

    pub(super) fn words_mut(&mut self) -> &mut [u32] {
        match self {
            Self::Counts(words) | Self::Ids(words) => words,
            Self::Scalars(values) => cast_slice_mut(values),
            Self::Pairs(values) => cast_slice_mut(values),
            Self::Vectors(values) => cast_slice_mut(values),
        }
    }
}

/// zlib's own checksums are weak on short streams, and miss blocks of pixels that would not compress.
pub fn checksum(tables: [&[u8]; 4], beauty: &[[f32; 3]], channels: &[Channel]) -> i32 {
    let mut hasher = crc32fast::Hasher::new();
    tables.iter().for_each(|table| hasher.update(table));
    hasher.update(cast_slice(beauty));
    channels.iter().for_each(|channel| hasher.update(cast_slice(channel.values.words())));
    hasher.finalize() as i32
}
