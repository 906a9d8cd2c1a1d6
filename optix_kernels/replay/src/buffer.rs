//! The device's buffer of records.
//!
//! ```text
//! 0        8          16  20  24        28        32                        end
//! ┌────────┬──────────┬───┬───┬─────────┬─────────┬────────┬────────┬─────┬───────┐
//! │ cursor │ (unused) │ x │ y │ x count │ z count │ record │ record │ ... │ slack │
//! └────────┴──────────┴───┴───┴─────────┴─────────┴────────┴────────┴─────┴───────┘
//! record:  segment: u32 │ thread: u32 │ values, each aligned to its size │ padding to 8 bytes
//! ```
//!
//! A probe claims its record with one atomic add on the cursor, which is an address, and clamps that address
//! to `end`. Once the buffer is full every record lands in the slack, and the cursor still counts them.

use std::sync::Arc;

use hotpixel_devices::{Buffer, Memory, Result};

pub const CURSOR_OFFSET: i64 = 0;
pub const THREADS_OFFSET: i64 = 16;
const RECORDS_OFFSET: u64 = 32;
pub const RECORD_HEADER_BYTES: usize = 8;
pub const MAX_RECORD_BYTES: usize = 4096;

/// The launch indices to record: `x..x + x_count`, `y`, and `0..z_count`. One of the counts is 1, and a
/// record's thread is its place along the other.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Threads {
    pub x: u32,
    pub y: u32,
    pub x_count: u32,
    pub z_count: u32,
}

/// What probes hold as constants.
#[derive(Debug, Clone, Copy)]
pub struct Addresses {
    pub start: u64,
    pub end: u64,
}

pub struct RecordBuffer {
    buffer: Buffer,
    capacity_bytes: u64,
}

impl RecordBuffer {
    pub fn new(memory: Arc<dyn Memory>, capacity_bytes: u64) -> Result<Self> {
        let capacity_bytes = capacity_bytes.next_multiple_of(8);
        let buffer = Buffer::stable(memory, RECORDS_OFFSET + capacity_bytes + MAX_RECORD_BYTES as u64)?;
        let buffer = Self { buffer, capacity_bytes };
        buffer.rewind(Threads::default())?;
        Ok(buffer)
    }

    pub fn addresses(&self) -> Addresses {
        Addresses { start: self.buffer.address(), end: self.first_record() + self.capacity_bytes }
    }

    /// Forgets all records, and chooses the threads to record from now on.
    pub fn rewind(&self, Threads { x, y, x_count, z_count }: Threads) -> Result<()> {
        let cursor = self.first_record();
        self.buffer.write(0, &[cursor as u32, (cursor >> 32) as u32, 0, 0, x, y, x_count, z_count])
    }

    /// The records that fit, of which the last may be cut short, and the size of those that did not.
    pub fn read(&self) -> Result<(Vec<u8>, u64)> {
        let cursor = self.buffer.read::<u64>(CURSOR_OFFSET as u64, 1)?[0];
        let written_bytes = cursor.saturating_sub(self.first_record());
        let kept_bytes = written_bytes.min(self.capacity_bytes);
        Ok((self.buffer.read(RECORDS_OFFSET, kept_bytes as usize)?, written_bytes - kept_bytes))
    }

    fn first_record(&self) -> u64 {
        self.buffer.address() + RECORDS_OFFSET
    }
}
