//! What is at one pixel.

use std::fmt;

use crate::text::{counted, grouped, rounded};
use crate::{Capture, Channel, Evidence, Frame, Kind, NO_ID, Sighting, Values, number};

#[derive(Debug, Clone, PartialEq)]
pub struct PixelInfo {
    pub at: [u32; 2],
    pub colour: Option<[f32; 3]>,
    /// In the order that they first struck.
    pub faults: Vec<PixelFault>,
    /// Names and values, of the channels that have one here.
    pub channels: Vec<(String, String)>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct PixelFault {
    /// An index into [`Findings::faults`](crate::Findings::faults).
    pub fault: u32,
    pub kind: Kind,
    pub place: Frame,
    pub events: u32,
    pub message: String,
    /// "Wheel, primitive 12, sample 3".
    pub whereabouts: Option<String>,
    /// The first sample that failed here.
    pub sample: Option<u32>,
}

impl Capture {
    /// `None` outside the frame.
    pub fn pixel(&self, at: [u32; 2]) -> Option<PixelInfo> {
        let index = self.contains(at).then(|| self.index(at))?;
        let value = |channel: &Channel| Some((channel.name.clone(), self.channel_text(channel, index)?));
        Some(PixelInfo {
            at,
            colour: self.beauty.get(index).copied(),
            faults: self.sightings_at(at).iter().map(|sighting| self.pixel_fault(sighting)).collect(),
            channels: self.channels.iter().filter_map(value).collect(),
        })
    }

    pub fn contains(&self, [x, y]: [u32; 2]) -> bool {
        x < self.width && y < self.height
    }

    pub fn sightings_at(&self, at: [u32; 2]) -> &[Sighting] {
        if !self.contains(at) {
            return &[];
        }
        let (sightings, pixel) = (&self.findings.sightings, self.index(at) as u32);
        let rest = &sightings[sightings.partition_point(|sighting| sighting.pixel < pixel)..];
        &rest[..rest.iter().take_while(|sighting| sighting.pixel == pixel).count()]
    }

    /// `None` where the channel has no value.
    pub fn channel_text(&self, channel: &Channel, index: usize) -> Option<String> {
        let list = |values: &[f32]| values.iter().map(|&value| rounded(value)).collect::<Vec<_>>().join(", ");
        match &channel.values {
            Values::Counts(counts) => Some(grouped((*counts.get(index)?).into())),
            Values::Ids(ids) => {
                let id = *ids.get(index).filter(|&&id| id != NO_ID)?;
                let name = match channel.name.as_str() {
                    Channel::OBJECT => self.objects.get(id as usize).map(|object| &object.name),
                    Channel::MATERIAL => self.materials.get(id as usize),
                    _ => None,
                };
                Some(
                    name.filter(|name| !name.is_empty())
                        .map_or(id.to_string(), |name| format!("{id} ({name})")),
                )
            }
            Values::Scalars(values) => {
                values.get(index).filter(|value| !value.is_nan()).map(|&value| number(value.into()))
            }
            _ if self.first_object(index) == Some(NO_ID) => None,
            Values::Pairs(pairs) => Some(list(pairs.get(index)?)),
            Values::Vectors(vectors) => Some(list(vectors.get(index)?)),
        }
    }

    /// The object that a pixel shows, which may be [`NO_ID`]; `None` if objects were not recorded.
    pub fn first_object(&self, index: usize) -> Option<u32> {
        match &self.channel(Channel::OBJECT)?.values {
            Values::Ids(ids) => ids.get(index).copied(),
            _ => None,
        }
    }

    /// What was being shaded, and in which sample; `None` if no marker said.
    pub fn whereabouts(&self, evidence: &Evidence) -> Option<String> {
        let known = |id: u32| (id != NO_ID).then_some(id);
        let parts = [
            known(evidence.object).map(|id| self.object_name(id)),
            known(evidence.primitive).map(|id| format!("primitive {id}")),
            known(evidence.sample).map(|index| format!("sample {index}")),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }

    pub(crate) fn pixel_fault(&self, sighting: &Sighting) -> PixelFault {
        let fault = &self.findings.faults[sighting.fault as usize];
        let evidence = self.evidence_of(sighting);
        let message = match (evidence, self.first_evidence(fault)) {
            (Some(evidence), _) => self.sentence(evidence),
            (None, Some(other)) => {
                format!("values were not kept here; at another pixel, {}", self.sentence(other))
            }
            (None, None) => self.message(fault),
        };
        PixelFault {
            fault: sighting.fault,
            kind: fault.kind,
            place: fault.place.clone(),
            events: sighting.events,
            message,
            whereabouts: evidence.and_then(|evidence| self.whereabouts(evidence)),
            sample: evidence.map(|evidence| evidence.sample).filter(|&sample| sample != NO_ID),
        }
    }
}

impl fmt::Display for PixelInfo {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "pixel {},{}", self.at[0], self.at[1])?;
        if let Some(colour) = self.colour {
            write!(out, "\ncolour {}", colour.map(rounded).join(", "))?;
        }
        for fault in &self.faults {
            let events = counted(fault.events.into(), "event");
            write!(out, "\n{} at {}, {events}\n  {}", fault.kind.name(), fault.place.short(), fault.message)?;
            if let Some(whereabouts) = &fault.whereabouts {
                write!(out, "\n  {whereabouts}")?;
            }
        }
        self.channels.iter().try_for_each(|(name, value)| write!(out, "\n{name} {value}"))
    }
}
