//! The memory of one process: what is live, and what was freed lately. No two entries overlap.

use std::collections::{BTreeMap, HashMap, VecDeque};

use hotpixel_overlays::Allocation;

/// Freed allocations only improve messages, so the oldest are forgotten.
const MAX_FREED: usize = 2048;
const MAPPED: &str = "cuMemMap";
const LOCATED: &str = "memory known to the driver";

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub start: u64,
    pub size_bytes: u64,
    /// 0 unless the allocator chose one.
    pub pitch_bytes: u64,
    /// Counts the process's allocations from 1, so it is the same in every run.
    pub number: u32,
    pub allocator: String,
    pub freed: bool,
}

impl Entry {
    pub fn end(&self) -> u64 {
        self.start + self.size_bytes
    }

    pub fn label(&self) -> String {
        if self.allocator == LOCATED {
            LOCATED.to_owned()
        } else {
            format!("{} #{}", self.allocator, self.number)
        }
    }

    /// A pool keeps what is freed, so the driver goes on calling it valid.
    fn is_pooled(&self) -> bool {
        self.allocator.ends_with("Async")
    }
}

#[derive(Debug, Default)]
pub struct Allocations {
    by_start: BTreeMap<u64, Entry>,
    /// The starts of the allocations that are freed by something else than their start.
    handles: HashMap<u64, u64>,
    /// Start and number, oldest first.
    freed: VecDeque<(u64, u32)>,
    count: u32,
    revision: u64,
}

impl Allocations {
    /// Changes whenever the entries do.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn allocate(
        &mut self,
        handle: u64,
        start: u64,
        size_bytes: u64,
        pitch_bytes: u64,
        allocator: String,
    ) {
        if size_bytes == 0 {
            return;
        }
        if handle != start {
            self.handles.insert(handle, start);
        }
        // A variable is looked up again and again, and a graphics buffer is mapped for every frame.
        if let Some(same) = self.by_start.get_mut(&start)
            && (same.size_bytes, &same.allocator) == (size_bytes, &allocator)
            && (!same.freed || handle != start)
        {
            self.revision += u64::from(std::mem::take(&mut same.freed));
            return;
        }
        self.count += 1;
        let entry = Entry { start, size_bytes, pitch_bytes, number: self.count, allocator, freed: false };
        self.insert(if entry.allocator == MAPPED { self.joined_with_neighbours(entry) } else { entry });
    }

    /// An array in virtual memory is often mapped piece by piece as it grows.
    fn joined_with_neighbours(&self, piece: Entry) -> Entry {
        let mapped = |address| self.live_at(address).filter(|entry| entry.allocator == MAPPED);
        let first = mapped(piece.start.wrapping_sub(1)).unwrap_or(&piece);
        let end = mapped(piece.end()).unwrap_or(&piece).end();
        Entry { size_bytes: end - first.start, ..first.clone() }
    }

    pub fn free(&mut self, handle: u64) {
        let start = self.handles.remove(&handle).unwrap_or(handle);
        let Some(entry) = self.by_start.get_mut(&start).filter(|entry| !entry.freed) else { return };
        entry.freed = true;
        self.revision += 1;
        self.freed.push_back((start, entry.number));
        if self.freed.len() > MAX_FREED
            && let Some((start, number)) = self.freed.pop_front()
            && self.by_start.get(&start).is_some_and(|entry| entry.freed && entry.number == number)
        {
            self.by_start.remove(&start);
        }
    }

    pub fn unmap(&mut self, start: u64, size_bytes: u64) {
        let end = start.saturating_add(size_bytes);
        for whole in self.remove_overlapping(start, end) {
            let (cut, cut_end) = (start.max(whole.start), end.min(whole.end()));
            for (start, end) in [(whole.start, cut), (cut, cut_end), (cut_end, whole.end())] {
                if start < end {
                    self.insert(Entry { start, size_bytes: end - start, ..whole.clone() });
                }
            }
            self.free(cut);
        }
    }

    /// Whether the driver could know better than the hooks what is at an address.
    pub fn is_in_doubt(&self, address: u64) -> bool {
        let past_the_end =
            self.live_at(address.wrapping_sub(1)).is_some_and(|entry| entry.allocator != LOCATED);
        !past_the_end && self.at(address).is_none_or(|entry| entry.freed && !entry.is_pooled())
    }

    /// Adds the range that the driver gave for an address, but for the parts that the hooks know exactly.
    pub fn adopt(&mut self, address: u64, start: u64, size_bytes: u64) {
        let exact = |entry: &&Entry| !entry.freed && entry.allocator != LOCATED;
        let end = start.saturating_add(size_bytes);
        let before =
            self.by_start.range(start.min(address)..=address).rev().map(|(_, entry)| entry).find(exact);
        if before.is_some_and(|entry| entry.start == start) {
            return; // The address is in that allocation's padding.
        }
        let start = before.map_or(start, Entry::end);
        let after = self.by_start.range(address..end.max(address)).map(|(_, entry)| entry).find(exact);
        let size_bytes = after.map_or(end, |entry| entry.start).saturating_sub(start);
        if size_bytes > 0 {
            let allocator = LOCATED.to_owned();
            self.insert(Entry { start, size_bytes, pitch_bytes: 0, number: 0, allocator, freed: false });
        }
    }

    /// The entry that holds an address, live or freed.
    pub fn at(&self, address: u64) -> Option<&Entry> {
        self.by_start
            .range(..=address)
            .next_back()
            .map(|(_, entry)| entry)
            .filter(|entry| address < entry.end())
    }

    pub fn live_at(&self, address: u64) -> Option<&Entry> {
        self.at(address).filter(|entry| !entry.freed)
    }

    pub fn live(&self) -> impl Iterator<Item = &Entry> {
        self.by_start.values().filter(|entry| !entry.freed)
    }

    pub fn for_recorder(&self) -> Vec<Allocation> {
        let describe = |entry: &Entry| Allocation {
            start: entry.start,
            size_bytes: entry.size_bytes,
            label: entry.label(),
            freed: entry.freed,
            ..Allocation::default()
        };
        self.by_start.values().map(describe).collect()
    }

    fn insert(&mut self, entry: Entry) {
        self.remove_overlapping(entry.start, entry.end());
        self.by_start.insert(entry.start, entry);
        self.revision += 1;
    }

    fn remove_overlapping(&mut self, start: u64, end: u64) -> Vec<Entry> {
        let first = self.at(start).map_or(start, |entry| entry.start);
        self.by_start.extract_if(first..end, |_, _| true).map(|(_, entry)| entry).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranges(allocations: &Allocations) -> Vec<(u64, u64, bool)> {
        allocations.by_start.values().map(|entry| (entry.start, entry.end(), entry.freed)).collect()
    }

    fn allocate(allocations: &mut Allocations, start: u64, size_bytes: u64, allocator: &str) {
        allocations.allocate(start, start, size_bytes, 0, allocator.to_owned());
    }

    #[test]
    fn a_new_allocation_replaces_the_freed_ones_under_it() {
        let mut allocations = Allocations::default();
        for start in [100, 200, 300] {
            allocate(&mut allocations, start, 50, "cudaMalloc");
            allocations.free(start);
        }
        allocate(&mut allocations, 120, 100, "cudaMalloc");
        assert_eq!(ranges(&allocations), [(120, 220, false), (300, 350, true)]);
        assert_eq!(allocations.at(219).unwrap().label(), "cudaMalloc #4");
    }

    #[test]
    fn mapped_pieces_join_in_any_order_and_part_where_unmapped() {
        let mut allocations = Allocations::default();
        for start in [300, 100, 200] {
            allocate(&mut allocations, start, 100, MAPPED);
        }
        assert_eq!(ranges(&allocations), [(100, 400, false)]);
        allocations.unmap(200, 100);
        assert_eq!(ranges(&allocations), [(100, 200, false), (200, 300, true), (300, 400, false)]);
    }

    #[test]
    fn a_graphics_buffer_keeps_its_number_from_frame_to_frame() {
        let mut allocations = Allocations::default();
        for _ in 0..3 {
            allocations.allocate(7, 100, 50, 0, "graphics buffer".to_owned());
            assert_eq!(allocations.live_at(100).unwrap().number, 1);
            allocations.free(7);
            assert_eq!(allocations.live_at(100), None);
        }
    }

    #[test]
    fn the_drivers_word_never_widens_a_known_allocation() {
        let mut allocations = Allocations::default();
        allocate(&mut allocations, 200, 50, "cudaMalloc");
        allocate(&mut allocations, 600, 50, "cudaHostRegister");
        allocations.adopt(255, 200, 66);
        allocations.adopt(700, 500, 400);
        assert_eq!(ranges(&allocations), [(200, 250, false), (600, 650, false), (650, 900, false)]);
    }

    #[test]
    fn freed_allocations_are_forgotten_past_the_limit() {
        let mut allocations = Allocations::default();
        for index in 1..=3 * MAX_FREED as u64 {
            allocate(&mut allocations, 16 * index, 8, "cudaMalloc");
            allocations.free(16 * index);
        }
        assert_eq!(allocations.by_start.len(), MAX_FREED);
    }
}
