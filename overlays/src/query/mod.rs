//! The questions that the viewer and the command line both ask of a capture.

mod clusters;
mod groups;
mod pixel;
mod sentence;
mod source;
mod verdict;

pub use clusters::Cluster;
pub use groups::{Group, GroupBy, Selection};
pub use pixel::{PixelFault, PixelInfo};

use crate::{Capture, Channel, Evidence, Kind, NO_ID, Sighting};

impl Capture {
    pub fn pixel_count(&self) -> usize {
        self.width as usize * self.height as usize
    }

    pub fn index(&self, [x, y]: [u32; 2]) -> usize {
        y as usize * self.width as usize + x as usize
    }

    pub fn coordinates(&self, pixel: u32) -> [u32; 2] {
        [pixel % self.width, pixel / self.width]
    }

    pub fn channel(&self, name: &str) -> Option<&Channel> {
        self.channels.iter().find(|channel| channel.name == name)
    }

    pub fn found(&self, kind: Kind) -> bool {
        self.findings.faults.iter().any(|fault| fault.kind == kind)
    }

    pub fn evidence_of(&self, sighting: &Sighting) -> Option<&Evidence> {
        self.findings.evidence.get(sighting.evidence? as usize)
    }

    pub fn object_name(&self, id: u32) -> String {
        name_or_id(self.objects.get(id as usize).map(|object| &object.name), "object", id)
    }

    pub fn material_name(&self, id: u32) -> String {
        name_or_id(self.materials.get(id as usize), "material", id)
    }
}

fn name_or_id(name: Option<&String>, noun: &str, id: u32) -> String {
    match name {
        Some(name) if !name.is_empty() => name.clone(),
        _ if id == NO_ID => format!("no {noun}"),
        _ => format!("{noun} {id}"),
    }
}
