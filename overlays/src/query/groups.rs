//! Faults by line, object or material, and the sightings that each such choice keeps.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::{Capture, NO_ID, Overlay, Sighting, View};

/// Which sightings count. An object is the one that was being shaded, not the one that the pixel shows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub enum Selection {
    #[default]
    All,
    Fault(u32),
    Object(u32),
    Material(u32),
    Line {
        file: String,
        line: u32,
    },
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum GroupBy {
    #[default]
    Line,
    Object,
    Material,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Group {
    pub label: String,
    pub selection: Selection,
    /// Indices into [`Findings::faults`](crate::Findings::faults), in their rank.
    pub faults: Vec<u32>,
    pub pixels: u64,
    pub events: u64,
}

#[derive(Default)]
struct Tally {
    faults: Vec<u32>,
    pixels: u64,
    events: u64,
    last_pixel: Option<u32>,
}

impl Tally {
    fn include(&mut self, fault: u32) {
        if let Err(position) = self.faults.binary_search(&fault) {
            self.faults.insert(position, fault);
        }
    }

    fn add(&mut self, sighting: &Sighting) {
        self.include(sighting.fault);
        self.pixels += u64::from(self.last_pixel.replace(sighting.pixel) != Some(sighting.pixel));
        self.events += u64::from(sighting.events);
    }
}

impl Capture {
    pub fn selected<'a>(&'a self, selection: &'a Selection) -> impl Iterator<Item = &'a Sighting> {
        self.findings.sightings.iter().filter(move |sighting| self.is_selected(sighting, selection))
    }

    /// The pixel's sightings that the view paints.
    pub fn painted_at<'a>(&'a self, at: [u32; 2], view: &'a View) -> impl Iterator<Item = &'a Sighting> {
        self.sightings_at(at).iter().filter(move |sighting| {
            let overlay = Overlay::Fault(self.findings.faults[sighting.fault as usize].kind);
            view.overlays.contains(&overlay) && self.is_selected(sighting, &view.selection)
        })
    }

    #[inline]
    fn is_selected(&self, sighting: &Sighting, selection: &Selection) -> bool {
        match selection {
            Selection::All => true,
            Selection::Fault(fault) => sighting.fault == *fault,
            Selection::Object(object) => self.shaded_object(sighting) == *object,
            Selection::Material(material) => self.shaded_material(sighting) == *material,
            Selection::Line { file, line } => {
                let place = &self.findings.faults[sighting.fault as usize].place;
                place.line == *line && place.file == *file
            }
        }
    }

    /// Most pixels first. Every fault is in at least one group.
    pub fn groups(&self, by: GroupBy) -> Vec<Group> {
        let faults = &self.findings.faults;
        // A line is known by the first fault on it.
        let mut first_on_line = FxHashMap::default();
        let lines = (0..).zip(faults).map(|(index, fault)| {
            *first_on_line.entry((&fault.place.file, fault.place.line)).or_insert(index)
        });
        let lines: Vec<u32> = lines.collect();

        let mut tallies = FxHashMap::<u32, Tally>::default();
        for sighting in &self.findings.sightings {
            let key = match by {
                GroupBy::Line => lines[sighting.fault as usize],
                GroupBy::Object => self.shaded_object(sighting),
                GroupBy::Material => self.shaded_material(sighting),
            };
            tallies.entry(key).or_default().add(sighting);
        }
        for (index, fault) in (0..).zip(faults).filter(|(_, fault)| fault.pixels == 0) {
            let tally =
                tallies.entry(if by == GroupBy::Line { lines[index as usize] } else { NO_ID }).or_default();
            tally.include(index);
            tally.events = tally.events.saturating_add(fault.events);
        }

        let mut tallies: Vec<_> = tallies.into_iter().collect();
        tallies.sort_by_key(|(key, tally)| (Reverse(tally.pixels), *key));
        tallies.into_iter().map(|(key, tally)| self.group(by, key, tally)).collect()
    }

    fn group(&self, by: GroupBy, key: u32, Tally { faults, pixels, events, .. }: Tally) -> Group {
        let (label, selection) = match by {
            GroupBy::Line => {
                let place = &self.findings.faults[key as usize].place;
                (place.short(), Selection::Line { file: place.file.clone(), line: place.line })
            }
            GroupBy::Object => (self.object_name(key), Selection::Object(key)),
            GroupBy::Material => (self.material_name(key), Selection::Material(key)),
        };
        Group { label, selection, faults, pixels, events }
    }

    /// For each fault, the objects that were being shaded when it struck, most pixels first.
    pub fn fault_objects(&self) -> Vec<Vec<u32>> {
        let mut pixels = FxHashMap::<(u32, u32), u64>::default();
        for sighting in &self.findings.sightings {
            *pixels.entry((sighting.fault, self.shaded_object(sighting))).or_default() += 1;
        }
        let mut pixels: Vec<_> = pixels.into_iter().filter(|((_, object), _)| *object != NO_ID).collect();
        pixels.sort_by_key(|&(key, pixels)| (Reverse(pixels), key));
        let mut objects = vec![Vec::new(); self.findings.faults.len()];
        for ((fault, object), _) in pixels {
            objects[fault as usize].push(object);
        }
        objects
    }

    /// For each fault, the earliest launch that it is known to have struck in.
    pub fn first_launches(&self) -> Vec<Option<u32>> {
        let faults = self.findings.faults.iter();
        let mut launches: Vec<_> =
            faults.map(|fault| self.first_evidence(fault).map(|evidence| evidence.launch)).collect();
        for sighting in &self.findings.sightings {
            if let Some(earliest @ 1..) = &mut launches[sighting.fault as usize] {
                *earliest =
                    self.evidence_of(sighting).map_or(*earliest, |evidence| evidence.launch.min(*earliest));
            }
        }
        launches
    }

    fn shaded_object(&self, sighting: &Sighting) -> u32 {
        self.evidence_of(sighting).map_or(NO_ID, |evidence| evidence.object)
    }

    fn shaded_material(&self, sighting: &Sighting) -> u32 {
        self.objects.get(self.shaded_object(sighting) as usize).map_or(NO_ID, |object| object.material)
    }
}
