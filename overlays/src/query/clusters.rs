//! Patches of failing pixels, to fly to and to crop.
//!
//! A faulty object fails at every sample where it is seen directly, and now and then wherever a path bounces
//! into it. That sprinkle would join everything into one patch, so each fault's pixels are first split into
//! hot and faint ones. Pixels then fall into square cells, and touching cells make a cluster: the work after
//! the first pass grows with the cells, not with the sightings.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::{Capture, Channel, Overlay, Selection, Values};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cluster {
    /// An index into [`Findings::faults`](crate::Findings::faults); `None` for negative pixels of an image.
    pub fault: Option<u32>,
    /// The corners of its bounding box, both inside it.
    pub min: [u32; 2],
    pub max: [u32; 2],
    /// A failing pixel with the most events.
    pub hottest: [u32; 2],
    pub pixels: u64,
    pub events: u64,
    /// Whether its pixels failed far less often than the fault's worst one, as those reached by a bounce do.
    pub is_faint: bool,
}

impl Cluster {
    /// The longer side of the bounding box.
    pub fn extent(&self) -> u32 {
        (self.max[0] - self.min[0]).max(self.max[1] - self.min[1]) + 1
    }
}

/// A cluster that is still growing.
#[derive(Clone, Copy)]
struct Patch {
    cluster: Cluster,
    peak_events: u32,
}

impl Patch {
    fn of_pixel(fault: Option<u32>, at: [u32; 2], events: u32, is_faint: bool) -> Self {
        let cluster =
            Cluster { fault, min: at, max: at, hottest: at, pixels: 1, events: events.into(), is_faint };
        Self { cluster, peak_events: events }
    }

    fn absorb(&mut self, other: &Self) {
        let (ours, theirs) = (&mut self.cluster, &other.cluster);
        ours.min = [0, 1].map(|axis| ours.min[axis].min(theirs.min[axis]));
        ours.max = [0, 1].map(|axis| ours.max[axis].max(theirs.max[axis]));
        ours.pixels += theirs.pixels;
        ours.events += theirs.events;
        if other.peak_events > self.peak_events {
            (self.peak_events, ours.hottest) = (other.peak_events, theirs.hottest);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Cell {
    is_faint: bool,
    fault: Option<u32>,
    row: u32,
    column: u32,
}

impl Capture {
    /// The most telling first: the hottest cluster of each fault in turn, then the second of each, and so on.
    pub fn clusters(&self, selection: &Selection) -> Vec<Cluster> {
        let mut found = join(self.cells(selection));
        found.sort_by_key(|cluster| (cluster.fault, cluster.is_faint, Reverse(cluster.events)));
        let by_fault = found.chunk_by(|a, b| a.fault == b.fault);
        let mut ranked: Vec<_> = by_fault.flat_map(|clusters| clusters.iter().enumerate()).collect();
        ranked.sort_by_key(|(rank, cluster)| (cluster.is_faint, *rank, cluster.fault.is_none()));
        ranked.into_iter().map(|(_, cluster)| *cluster).collect()
    }

    /// The best pixel to replay.
    pub fn telling_pixel(&self) -> Option<[u32; 2]> {
        self.clusters(&Selection::All).first().map(|cluster| cluster.hottest)
    }

    pub fn overlay_of(&self, cluster: &Cluster) -> Overlay {
        match cluster.fault {
            Some(fault) => Overlay::Fault(self.findings.faults[fault as usize].kind),
            None => Overlay::Channel(Channel::NEGATIVE.to_owned()),
        }
    }

    fn cells(&self, selection: &Selection) -> FxHashMap<Cell, Patch> {
        let mut peak_events = vec![0; self.findings.faults.len()];
        for sighting in self.selected(selection) {
            let peak = &mut peak_events[sighting.fault as usize];
            *peak = sighting.events.max(*peak);
        }
        let side_log2 = (self.width.max(self.height) / 200).max(2).ilog2();
        let mut cells = FxHashMap::<Cell, Patch>::default();
        let mut add = |fault: Option<u32>, pixel: u32, events: u32| {
            let is_faint = fault.is_some_and(|fault| events <= peak_events[fault as usize] / 3);
            let [x, y] = self.coordinates(pixel);
            let patch = Patch::of_pixel(fault, [x, y], events, is_faint);
            let cell = Cell { is_faint, fault, row: y >> side_log2, column: x >> side_log2 };
            cells.entry(cell).and_modify(|known| known.absorb(&patch)).or_insert(patch);
        };
        self.selected(selection)
            .for_each(|sighting| add(Some(sighting.fault), sighting.pixel, sighting.events));
        if let (Selection::All, Some(Channel { values: Values::Scalars(amounts), .. })) =
            (selection, self.channel(Channel::NEGATIVE))
        {
            (0..)
                .zip(amounts)
                .filter(|(_, amount)| !amount.is_nan())
                .for_each(|(pixel, _)| add(None, pixel, 1));
        }
        cells
    }
}

/// Floods from each cell into the eight around it.
fn join(mut cells: FxHashMap<Cell, Patch>) -> Vec<Cluster> {
    let mut seeds: Vec<Cell> = cells.keys().copied().collect();
    seeds.sort_unstable();
    let mut clusters = Vec::new();
    for seed in seeds {
        let Some(mut patch) = cells.remove(&seed) else { continue };
        let mut frontier = vec![seed];
        while let Some(cell) = frontier.pop() {
            for row in cell.row.saturating_sub(1)..=cell.row + 1 {
                for column in cell.column.saturating_sub(1)..=cell.column + 1 {
                    let neighbour = Cell { row, column, ..cell };
                    if let Some(other) = cells.remove(&neighbour) {
                        patch.absorb(&other);
                        frontier.push(neighbour);
                    }
                }
            }
        }
        clusters.push(patch.cluster);
    }
    clusters
}
