//! Turns the device's sightings into ranked faults.

use std::cmp::Reverse;

use hotpixel_overlays::{Cause, Evidence, Fault, Findings, Kind, NO_ID, Observed, Sighting};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::evidence::EvidenceLog;
use super::layout;
use crate::sites::Sites;

fn kind_of(place_and_kind: u32) -> Kind {
    Kind::ALL[place_and_kind as usize & 7]
}

struct Tally {
    place_and_kind: u32,
    pixels: u64,
    events: u64,
    first_pixel: Option<u32>,
    evidence: Option<u32>,
}

pub fn decode(
    recorded: &[layout::Sighting],
    [width, height]: [u32; 2],
    log: &EvidenceLog,
    sites: &Sites,
) -> Findings {
    let (evidence, sorted) =
        rayon::join(|| log.evidence.par_iter().copied().collect(), || by_pixel(recorded, width * height));
    let sightings = Vec::with_capacity(sorted.len());
    let mut findings =
        Findings { evidence, sightings, allocations: log.allocations.clone(), ..Findings::default() };
    let mut tallies: Vec<Tally> = Vec::new();
    let mut tally_of: FxHashMap<u32, u32> = FxHashMap::default();
    for sighting in sorted {
        let &layout::Sighting { pixel, place_and_kind, events, detail, .. } = sighting;
        let fault = *tally_of.entry(place_and_kind).or_insert_with(|| {
            tallies.push(Tally { place_and_kind, pixels: 0, events: 0, first_pixel: None, evidence: None });
            tallies.len() as u32 - 1
        });
        let evidence = detail.checked_sub(1).filter(|&index| (index as usize) < log.evidence.len());
        let tally = &mut tallies[fault as usize];
        tally.events += u64::from(events);
        let lacks_values = |index: u32| log.evidence[index as usize].observed == Observed::Nothing;
        if tally
            .evidence
            .is_none_or(|kept| lacks_values(kept) && evidence.is_some_and(|new| !lacks_values(new)))
        {
            tally.evidence = evidence;
        }
        if pixel < width * height {
            tally.pixels += 1;
            tally.first_pixel.get_or_insert(pixel);
            findings.sightings.push(Sighting { pixel, fault, events, evidence });
        }
    }

    let mut ranking: Vec<usize> = (0..tallies.len()).collect();
    ranking.sort_by_key(|&index| {
        (Reverse((tallies[index].pixels, tallies[index].events)), tallies[index].place_and_kind)
    });
    let mut rank_of = vec![0; tallies.len()];
    for (rank, index) in ranking.into_iter().enumerate() {
        rank_of[index] = rank as u32;
        let fault = fault(&tallies[index], width, sites, &mut findings.evidence);
        findings.faults.push(fault);
    }
    findings.sightings.iter_mut().for_each(|sighting| sighting.fault = rank_of[sighting.fault as usize]);
    keep_mentioned_sites(&mut findings, sites);
    findings
}

/// The sightings that have events, sorted by counting. Those of one pixel stay in the order that they struck.
fn by_pixel(recorded: &[layout::Sighting], pixels: u32) -> Vec<&layout::Sighting> {
    let real = || recorded.iter().filter(|sighting| sighting.events > 0 && sighting.pixel <= pixels);
    let mut sorted: Vec<_> = real().collect();
    let mut next = vec![0u32; if sorted.is_empty() { 0 } else { pixels as usize + 1 }];
    real().for_each(|sighting| next[sighting.pixel as usize] += 1);
    next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    for sighting in real() {
        sorted[next[sighting.pixel as usize] as usize] = sighting;
        next[sighting.pixel as usize] += 1;
    }
    sorted
}

fn fault(tally: &Tally, width: u32, sites: &Sites, evidence: &mut Vec<Evidence>) -> Fault {
    let first = tally.evidence.unwrap_or_else(|| {
        let site =
            Some(tally.place_and_kind >> 3).filter(|&site| (site as usize) < sites.all.len()).unwrap_or(0);
        let [thread, sample, object, primitive] = [NO_ID; 4];
        evidence.push(Evidence {
            site,
            launch: 0,
            thread,
            sample,
            object,
            primitive,
            observed: Observed::Nothing,
        });
        evidence.len() as u32 - 1
    });
    Fault {
        kind: kind_of(tally.place_and_kind),
        place: sites.all[evidence[first as usize].site as usize].stack[0].clone(),
        pixels: tally.pixels,
        events: tally.events,
        first_pixel: tally.first_pixel.map(|pixel| [pixel % width, pixel / width]),
        cause: Cause::Evidence(first),
    }
}

/// Gives the findings a table of only their own sites.
fn keep_mentioned_sites(findings: &mut Findings, sites: &Sites) {
    let mut renumbered = vec![None; sites.all.len()];
    let mut keep = |site: &mut u32| {
        let old = if (*site as usize) < sites.all.len() { *site as usize } else { 0 };
        *site = *renumbered[old].get_or_insert_with(|| {
            findings.sites.push(sites.all[old].clone());
            findings.sites.len() as u32 - 1
        });
    };
    for evidence in &mut findings.evidence {
        keep(&mut evidence.site);
        if let Observed::Computed { inf_site: Some(site), .. } = &mut evidence.observed {
            keep(site);
        }
    }
}
