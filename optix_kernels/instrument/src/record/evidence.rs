//! Decodes the details that the device wrote.

use hotpixel_overlays::{Access, Allocation, Evidence, Observed};
use rustc_hash::FxHashMap;

use super::allocations::Allocations;
use super::layout::{Detail, form};
use crate::sites::{MAX_SITES, Sites};

/// The frame's evidence, in the order of the device's table. Its sites are those of the recorder.
#[derive(Default)]
pub struct EvidenceLog {
    pub evidence: Vec<Evidence>,
    /// The allocations that the evidence mentions, as they were at the time.
    pub allocations: Vec<Allocation>,
    latest_at: FxHashMap<u64, u32>,
}

impl EvidenceLog {
    pub fn extend(&mut self, details: &[Detail], sites: &Sites, allocations: &Allocations) {
        self.evidence.reserve(details.len());
        for detail in details {
            let &Detail { site, launch, thread, sample, object, primitive, .. } = detail;
            let site = if (site as usize) < sites.all.len() { site } else { 0 };
            let observed = self.observed(detail, &sites.all[site as usize].operation, allocations);
            self.evidence.push(Evidence { site, launch, thread, sample, object, primitive, observed });
        }
    }

    fn observed(&mut self, detail: &Detail, operation: &str, allocations: &Allocations) -> Observed {
        let [first, second, third, fourth, fifth] = detail.words;
        match (detail.form, operation) {
            (form::FLOAT, "load" | "texture") => {
                let value = f32::from_bits(second as u32).into();
                Observed::Loaded { value, access: self.access([third, 4, third, 0, 0], allocations) }
            }
            // A constant leaves no note, and needs none.
            (form::FLOAT, _) | (_, "constant") => {
                let first = if detail.form == form::FLOAT { first } else { 0 };
                let magnitude = if detail.is_nan == 0 { f64::INFINITY } else { f64::NAN };
                let inf_site = (first >> 20) as u32 % MAX_SITES as u32;
                Observed::Computed {
                    result: if first >> 40 & 1 == 0 { magnitude } else { -magnitude },
                    operands: [second, third, fourth].map(f64::from_bits),
                    inf_site: (inf_site != 0).then_some(inf_site),
                }
            }
            (form::ACCESS, _) => {
                Observed::Access(self.access([first, second, third, fourth, fifth], allocations))
            }
            (form::RAY, _) => {
                let [ox, oy, oz, dx, dy, dz, tmin, tmax] = bytemuck::cast([first, second, third, fourth]);
                Observed::Ray { origin: [ox, oy, oz], direction: [dx, dy, dz], tmin, tmax }
            }
            (form::LIMIT, _) => Observed::Limit(first),
            _ => Observed::Nothing,
        }
    }

    fn access(
        &mut self,
        [address, size, pointer, start, extent_bytes]: [u64; 5],
        allocations: &Allocations,
    ) -> Access {
        let mut access =
            Access { address, size_bytes: size as u32, pointer, start, extent_bytes, allocation: None };
        // The device's bounds are those of a stack array or a variable if no allocation starts there.
        let found = allocations
            .around(if start == 0 { pointer } else { start })
            .filter(|found| start == 0 || found.start == start);
        if let Some(found) = found {
            (access.start, access.extent_bytes) = (found.start, found.size_bytes);
            let known = self
                .latest_at
                .get(&found.start)
                .copied()
                .filter(|&index| self.allocations[index as usize] == *found);
            access.allocation = Some(known.unwrap_or_else(|| {
                self.latest_at.insert(found.start, self.allocations.len() as u32);
                self.allocations.push(found.clone());
                self.allocations.len() as u32 - 1
            }));
        }
        access
    }
}
