//! The host's view of the tables that `runtime/layout.cuh` declares and explains.
//!
//! Instrumented code knows one address, that of the control block. Two tables of [`Bounds`] follow it:
//!
//! ```text
//! +0       Counters
//!          Settings: sizes, and the addresses of all other tables
//! +512     the allocation that each 64-bit word of the launch parameters points into
//! +66,048  a hash table of all allocations
//! ```

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};

pub const MAX_WATCHES: usize = 32;
pub const THREAD_BYTES: u64 = 16;
pub const CONTEXT_BYTES: u64 = 16;
pub const SCRATCH_BYTES: u64 = 416;
pub const STACK_REACH_BYTES: i64 = 256 << 10;

pub const PARAMETER_OFFSET_BYTES: u64 = 512;
pub const PARAMETER_SLOTS: usize = 4096;
pub const LOOKUP_OFFSET_BYTES: u64 = PARAMETER_OFFSET_BYTES + (PARAMETER_SLOTS * size_of::<Bounds>()) as u64;
pub const LOOKUP_SLOT_BITS: u32 = 16;
/// Addresses in one granule share a slot. CUDA's allocations start at multiples of it.
pub const GRANULE_BYTES: u64 = 512;
/// 2²³ over the golden ratio, which spreads neighbouring granules evenly over the slots.
pub const HASH_MULTIPLIER: u32 = 5_184_445;

/// What the device counts up.
#[repr(C)]
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
pub struct Counters {
    pub sightings: u32,
    pub details: u32,
    pub lost_events: u32,
    pub runaways: u32,
    /// The kinds that screening suspects, a bit each.
    pub suspected: u32,
    pub unused: u32,
}

/// What the host sets before each launch.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Settings {
    pub sighting_capacity: u32,
    pub detail_capacity: u32,
    pub range_count: u32,
    pub site_count: u32,
    pub variable_count: u32,
    pub may_restart: u32,
    pub launch: u32,
    pub kinds: u32,
    pub max_trace_depth: u32,
    pub scratch_mask: u32,
    pub launch_size: [u32; 2],
    pub frame_size: [u32; 2],
    pub origin: [u32; 2],
    pub threads_per_pixel: u32,
    pub is_grid: u32,
    pub threads: u64,
    pub contexts: u64,
    pub scratch: u64,
    pub pixels: u64,
    pub first_hits: u64,
    pub sightings: u64,
    pub details: u64,
    pub ranges: u64,
    pub variables: u64,
    pub place_of_site: u64,
    pub watches: [u64; MAX_WATCHES],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Sighting {
    pub next: u32,
    pub pixel: u32,
    pub place_and_kind: u32,
    pub events: u32,
    pub detail: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Detail {
    pub site: u32,
    pub form: u32,
    pub launch: u32,
    pub thread: u32,
    pub sample: u32,
    pub object: u32,
    pub primitive: u32,
    pub is_nan: u32,
    pub words: [u64; 5],
}

/// The values of [`Detail::form`].
pub mod form {
    pub const FLOAT: u32 = 1;
    pub const ACCESS: u32 = 2;
    pub const RAY: u32 = 3;
    pub const LIMIT: u32 = 4;
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Pixel {
    pub first_sighting: u32,
    pub depth: u32,
    pub rays: u32,
    pub cycles: f32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct FirstHit {
    pub written: u32,
    pub object: u32,
    pub primitive: u32,
    pub material: u32,
    pub normal: [f32; 3],
    pub uv: [f32; 2],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Watch {
    pub sum: f32,
    pub count: u32,
}

#[repr(C)]
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
pub struct Range {
    pub start: u64,
    pub size_bytes: u64,
}

#[repr(C)]
#[derive(Debug, Clone, Copy, Default, PartialEq, Pod, Zeroable)]
pub struct Bounds {
    pub start: u64,
    pub end: u64,
}

impl From<Range> for Bounds {
    fn from(range: Range) -> Self {
        Self { start: range.start, end: range.start.saturating_add(range.size_bytes) }
    }
}

const _: () = assert!(size_of::<Counters>() + size_of::<Settings>() == 432);
const _: () =
    assert!(size_of::<Sighting>() == 20 && size_of::<Detail>() == 72 && size_of::<FirstHit>() == 36);

/// The fields that inline code uses, as offsets.
pub mod control {
    use super::{Counters, Settings, offset_of};

    pub const SUSPECTED: usize = offset_of!(Counters, suspected);
    pub const SETTINGS: usize = size_of::<Counters>();
    pub const MAX_TRACE_DEPTH: usize = SETTINGS + offset_of!(Settings, max_trace_depth);
    pub const VARIABLES: usize = SETTINGS + offset_of!(Settings, variables);
    pub const MAY_RESTART: usize = SETTINGS + offset_of!(Settings, may_restart);
    pub const THREADS: usize = SETTINGS + offset_of!(Settings, threads);
    pub const CONTEXTS: usize = SETTINGS + offset_of!(Settings, contexts);
}

pub mod thread {
    pub const TRACE_DEPTH: i64 = 0;
    pub const STOPPED: i64 = 1;
    pub const OPTIMISTIC: i64 = 3;
    pub const LOOP_TICKS: i64 = 4;
    pub const NESTED_DEPTH: i64 = 8;
    pub const NESTED_RAYS: i64 = 12;
}

pub mod context {
    pub const OBJECT: i64 = 0;
    pub const SAMPLE: i64 = 8;
}
