//! Keeps the mistakes of an application apart from its valid memory.
//!
//! The driver packs small allocations end to end, and gives a freed address to the very next request. A
//! pointer one past the end, or one used after a free, would then be a good pointer to something else. So
//! allocations are padded, and once OptiX is in use, the last ones freed are held back. Both give way when
//! memory runs out.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;

use crate::driver::{INVALID_VALUE, OUT_OF_MEMORY, cuCtxSynchronize, cuMemFree_v2};
use crate::{SUCCESS, Status, lock, optix_hooks};

const ALIGNMENT_BYTES: u64 = 256;
const MAX_HELD_BYTES: u64 = 256 << 20;
const MAX_HELD_COUNT: usize = 1024;

/// The sizes of the plain allocations, by start.
static LIVE: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());
/// Start and size, oldest first.
static HELD: Mutex<VecDeque<(u64, u64)>> = Mutex::new(VecDeque::new());

/// Calls an allocator with a size at whose end nothing else can start.
pub fn allocate_padded(size_bytes: u64, allocate: impl Fn(u64) -> Status) -> Status {
    let abuts = size_bytes != 0 && size_bytes.is_multiple_of(ALIGNMENT_BYTES);
    retry_if_full(allocate(size_bytes + if abuts { 16 } else { 0 }), || allocate(size_bytes))
}

/// Calls an allocator whose size cannot be padded.
pub fn allocate(allocate: impl Fn() -> Status) -> Status {
    retry_if_full(allocate(), allocate)
}

fn retry_if_full(status: Status, retry: impl FnOnce() -> Status) -> Status {
    if status != OUT_OF_MEMORY {
        return status;
    }
    release_all();
    retry()
}

pub fn admit(start: u64, size_bytes: u64) {
    lock(&LIVE).insert(start, size_bytes);
}

/// The driver is to free this one.
pub fn dismiss(start: u64) {
    lock(&LIVE).remove(&start);
}

pub fn holds(start: u64) -> bool {
    lock(&HELD).iter().any(|&(held, _)| held == start)
}

/// Stands in for a free, or returns `None` if the driver should do it.
pub fn hold(start: u64) -> Option<Status> {
    if holds(start) {
        return Some(INVALID_VALUE);
    }
    let size_bytes = lock(&LIVE).remove(&start)?;
    if size_bytes > MAX_HELD_BYTES || !optix_hooks::in_use() {
        return None;
    }
    // Applications count on a free to wait for the device.
    cuCtxSynchronize().ok()?;
    lock(&HELD).push_back((start, size_bytes));
    release_down_to(MAX_HELD_COUNT);
    Some(SUCCESS)
}

pub fn release_all() {
    release_down_to(0);
}

/// A context is about to take its memory with it, and its addresses may come back as memory of any other
/// kind.
pub fn forget() {
    release_all();
    lock(&LIVE).clear();
}

fn release_down_to(count: usize) {
    let oldest_too_many = || {
        let mut held = lock(&HELD);
        let too_many = held.len() > count || held.iter().map(|(_, size)| size).sum::<u64>() > MAX_HELD_BYTES;
        if too_many { held.pop_front() } else { None }
    };
    while let Some((start, _)) = oldest_too_many() {
        _ = cuMemFree_v2(start);
    }
}
