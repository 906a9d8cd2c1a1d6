//! Adds up captures. A recorder knows one image size in one context, but a run may have several of both.

use std::collections::HashMap;

use hotpixel_overlays::{Capture, Cause, Channel, Fault, Findings, Observed, Sighting, Values};

/// Adds `part` to `total`. If their sizes differ, its faults are kept without their pixels.
pub fn merge(total: &mut Capture, part: &Capture) {
    let same_size = (total.width, total.height) == (part.width, part.height);
    let (sites, allocations) = Default::default();
    let mut importer = Importer { into: &mut total.findings, from: &part.findings, sites, allocations };
    let faults: Vec<u32> = part.findings.faults.iter().map(|fault| importer.fault(fault)).collect();
    if same_size {
        importer.sightings(&faults);
        part.channels.iter().for_each(|channel| add_channel(&mut total.channels, channel));
        total.run.samples = total.run.samples.saturating_add(part.run.samples);
    }
    recount(&mut total.findings, total.width);
    for (file, lines) in &part.excerpts {
        total.excerpts.entry(file.clone()).or_default().extend(lines.clone());
    }
    for notice in &part.run.notices {
        position_or_push(&mut total.run.notices, notice);
    }
}

pub fn position_or_push<T: PartialEq + Clone>(list: &mut Vec<T>, item: &T) -> u32 {
    let position = list.iter().position(|other| other == item).unwrap_or_else(|| {
        list.push(item.clone());
        list.len() - 1
    });
    position as u32
}

/// Copies only what is referred to, so that merging launch after launch does not grow the tables.
struct Importer<'a> {
    into: &'a mut Findings,
    from: &'a Findings,
    /// New indices by old.
    sites: HashMap<u32, u32>,
    allocations: HashMap<u32, u32>,
}

impl Importer<'_> {
    fn fault(&mut self, fault: &Fault) -> u32 {
        let same = |other: &Fault| {
            (other.kind, &other.place.file, other.place.line)
                == (fault.kind, &fault.place.file, fault.place.line)
        };
        if let Some(index) = self.into.faults.iter().position(same) {
            self.into.faults[index].events += fault.events;
            return index as u32;
        }
        let cause = match fault.cause {
            Cause::Evidence(index) => Cause::Evidence(self.evidence(index)),
            ref message => message.clone(),
        };
        self.into.faults.push(Fault { cause, ..fault.clone() });
        self.into.faults.len() as u32 - 1
    }

    fn sightings(&mut self, faults: &[u32]) {
        let earlier = self.into.sightings.len();
        for sighting in &self.from.sightings {
            let (pixel, fault) = (sighting.pixel, faults[sighting.fault as usize]);
            let known = &mut self.into.sightings[..earlier];
            let first = known.partition_point(|other| other.pixel < pixel);
            match known[first..]
                .iter_mut()
                .take_while(|other| other.pixel == pixel)
                .find(|other| other.fault == fault)
            {
                Some(same) => same.events = same.events.saturating_add(sighting.events),
                None => {
                    let evidence = sighting.evidence.map(|index| self.evidence(index));
                    self.into.sightings.push(Sighting { fault, evidence, ..*sighting });
                }
            }
        }
        self.into.sightings.sort_by_key(|sighting| sighting.pixel);
    }

    fn evidence(&mut self, index: u32) -> u32 {
        let mut evidence = self.from.evidence[index as usize];
        evidence.site = self.site(evidence.site);
        match &mut evidence.observed {
            Observed::Computed { inf_site, .. } => *inf_site = inf_site.map(|site| self.site(site)),
            Observed::Loaded { access, .. } | Observed::Access(access) => {
                access.allocation = access.allocation.map(|index| self.allocation(index));
            }
            Observed::Ray { .. } | Observed::Limit(_) | Observed::Nothing => {}
        }
        self.into.evidence.push(evidence);
        self.into.evidence.len() as u32 - 1
    }

    fn site(&mut self, index: u32) -> u32 {
        let import = || position_or_push(&mut self.into.sites, &self.from.sites[index as usize]);
        *self.sites.entry(index).or_insert_with(import)
    }

    fn allocation(&mut self, index: u32) -> u32 {
        let import = || position_or_push(&mut self.into.allocations, &self.from.allocations[index as usize]);
        *self.allocations.entry(index).or_insert_with(import)
    }
}

/// Brings each fault's pixels, first pixel and rank in line with the sightings.
pub fn recount(findings: &mut Findings, width: u32) {
    for fault in &mut findings.faults {
        (fault.pixels, fault.first_pixel) = (0, None);
    }
    for sighting in findings.sightings.iter().rev() {
        let fault = &mut findings.faults[sighting.fault as usize];
        fault.pixels += 1;
        fault.first_pixel = Some([sighting.pixel % width, sighting.pixel / width]);
        if let Some(evidence) = sighting.evidence {
            fault.cause = Cause::Evidence(evidence);
        }
    }
    let mut ranked: Vec<_> = findings.faults.drain(..).enumerate().collect();
    ranked.sort_by_key(|(_, fault)| std::cmp::Reverse(fault.pixels));
    let mut ranks = vec![0; ranked.len()];
    for (rank, (index, fault)) in (0..).zip(ranked) {
        ranks[index] = rank;
        findings.faults.push(fault);
    }
    for sighting in &mut findings.sightings {
        sighting.fault = ranks[sighting.fault as usize];
    }
}

fn add_channel(channels: &mut Vec<Channel>, channel: &Channel) {
    let Some(total) = channels.iter_mut().find(|other| other.name == channel.name) else {
        return channels.push(channel.clone());
    };
    let combine = if channel.name == Channel::DEPTH { u32::max } else { u32::saturating_add };
    match (&mut total.values, &channel.values) {
        (Values::Counts(totals), Values::Counts(counts)) => {
            totals.iter_mut().zip(counts).for_each(|(total, &count)| *total = combine(*total, count));
        }
        (earlier, later) => earlier.clone_from(later),
    }
}
