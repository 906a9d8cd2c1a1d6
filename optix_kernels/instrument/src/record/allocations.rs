//! The device's two tables of valid memory: a sorted list, which is exact, and a hash table, which is quick.

use std::sync::Arc;

use hotpixel_devices::{Buffer, Memory};
use hotpixel_overlays::Allocation;

use super::layout::{Bounds, GRANULE_BYTES, HASH_MULTIPLIER, LOOKUP_OFFSET_BYTES, LOOKUP_SLOT_BITS, Range};
use super::table::Table;
use crate::Result;

const SLOTS: usize = 1 << LOOKUP_SLOT_BITS;

#[derive(Default)]
pub struct Allocations {
    /// As they were given.
    all: Vec<Allocation>,
    /// Indices into `all` by start address, the live ones and the freed ones.
    sorted: [Vec<usize>; 2],
    ranges: Vec<Range>,
    on_device: Table,
}

impl Allocations {
    pub fn replace(
        &mut self,
        allocations: &[Allocation],
        memory: &Arc<dyn Memory>,
        control: &Buffer,
    ) -> Result<()> {
        if self.all == allocations {
            return Ok(());
        }
        self.all = allocations.to_vec();
        self.sorted = [false, true].map(|freed| {
            let mut indices: Vec<usize> =
                (0..allocations.len()).filter(|&i| allocations[i].freed == freed).collect();
            indices.sort_by_key(|&index| allocations[index].start);
            indices
        });
        let live = self.sorted[0].iter().map(|&index| &allocations[index]);
        let ranges = merge_overlaps(
            live.map(|allocation| Range { start: allocation.start, size_bytes: allocation.size_bytes }),
        );
        if ranges != self.ranges {
            self.on_device.replace(memory, &ranges)?;
            control.write(LOOKUP_OFFSET_BYTES, &hash_table(&ranges))?;
            self.ranges = ranges;
        }
        Ok(())
    }

    pub fn range_count(&self) -> u32 {
        self.ranges.len() as u32
    }

    /// Empty bounds if the pointer is in no live allocation.
    pub fn bounds_around(&self, pointer: u64) -> Bounds {
        let before = self.ranges[..self.ranges.partition_point(|range| range.start <= pointer)].last();
        before.map(|&range| Bounds::from(range)).filter(|bounds| pointer <= bounds.end).unwrap_or_default()
    }

    pub fn ranges_address(&self) -> u64 {
        self.on_device.address()
    }

    /// The allocation that a pointer points into or just past: a live one, or else a freed one.
    pub fn around(&self, pointer: u64) -> Option<&Allocation> {
        self.sorted.iter().find_map(|sorted| {
            let before = sorted.partition_point(|&index| self.all[index].start <= pointer);
            Some(&self.all[sorted[before.checked_sub(1)?]])
                .filter(|found| pointer - found.start <= found.size_bytes)
        })
    }
}

/// The same memory can be known twice, as when it is both allocated and mapped.
fn merge_overlaps(sorted: impl Iterator<Item = Range>) -> Vec<Range> {
    let mut merged: Vec<Range> = Vec::new();
    for range in sorted {
        match merged.last_mut().filter(|last| range.start - last.start < last.size_bytes) {
            Some(last) => last.size_bytes = last.size_bytes.max(range.start - last.start + range.size_bytes),
            None => merged.push(range),
        }
    }
    merged
}

/// `guard_memory::bounds::table_entry` computes the same on the device.
fn slot(granule: u64) -> usize {
    (((granule * GRANULE_BYTES) as u32).wrapping_mul(HASH_MULTIPLIER) >> (32 - LOOKUP_SLOT_BITS)) as usize
}

/// Nearly all roots point at the start of an allocation, so starts get their slots first. The insides follow,
/// those of small allocations first, until the table is full.
fn hash_table(ranges: &[Range]) -> Vec<Bounds> {
    let mut table = vec![Bounds::default(); SLOTS];
    let mut by_size = ranges.to_vec();
    by_size.sort_by_key(|range| range.size_bytes);
    let starts = by_size.iter().map(|&range| (range.start / GRANULE_BYTES, range));
    let insides = by_size.iter().flat_map(|&range| {
        (range.start / GRANULE_BYTES + 1..(range.start + range.size_bytes).div_ceil(GRANULE_BYTES))
            .map(move |granule| (granule, range))
    });
    for (granule, range) in starts.chain(insides.take(2 * SLOTS)) {
        let entry = &mut table[slot(granule)];
        if entry.end == 0 {
            *entry = range.into();
        }
    }
    table
}
