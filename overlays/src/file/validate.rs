//! Checks the invariants that queries rely on, in a capture that came from a file.

use crate::{Capture, Cause, Findings, Observed, Refusal};

pub fn run(capture: &Capture) -> Result<(), Refusal> {
    let Findings { faults, sightings, evidence, sites, allocations } = &capture.findings;
    let within = |index: Option<u32>, length: usize| index.is_none_or(|index| (index as usize) < length);

    let faults_hold = faults.iter().all(|fault| {
        fault.first_pixel.is_none_or(|at| capture.contains(at))
            && !matches!(fault.cause, Cause::Evidence(index) if index as usize >= evidence.len())
    });
    let sightings_hold = sightings.is_sorted_by_key(|sighting| sighting.pixel)
        && sightings.iter().all(|sighting| {
            (sighting.pixel as usize) < capture.pixel_count()
                && (sighting.fault as usize) < faults.len()
                && within(sighting.evidence, evidence.len())
        });
    let evidence_holds = evidence.iter().all(|evidence| {
        (evidence.site as usize) < sites.len()
            && match evidence.observed {
                Observed::Computed { inf_site, .. } => within(inf_site, sites.len()),
                Observed::Loaded { access, .. } | Observed::Access(access) => {
                    within(access.allocation, allocations.len())
                }
                Observed::Ray { .. } | Observed::Limit(_) | Observed::Nothing => true,
            }
    });
    let sites_hold = sites.iter().all(|site| !site.stack.is_empty());

    let tables = [
        ("faults", faults_hold),
        ("sightings", sightings_hold),
        ("evidence", evidence_holds),
        ("sites", sites_hold),
    ];
    if let Some((table, _)) = tables.iter().find(|(_, holds)| !holds) {
        return Err(Refusal::Damaged(format!("its table of {table} refers to something that is not there")));
    }
    capture.traces.iter().try_for_each(|trace| trace.validate().map_err(Refusal::damaged))
}
