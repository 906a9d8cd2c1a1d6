//! Device memory that is host memory.

use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard};

use crate::{Error, Memory, Result};

/// Also the least gap after an allocation.
const ALIGNMENT: usize = 512;

#[derive(Default)]
pub struct HostMemory {
    allocations: Mutex<BTreeMap<u64, Allocation>>,
}

/// Zeroed bytes; a large block takes up pages only once they are touched. Kernels write to it through
/// addresses, so no reference to it is kept.
struct Allocation {
    block: NonNull<[u8]>,
    size_bytes: usize,
}

// SAFETY: it owns its block, as the `Box` did.
unsafe impl Send for Allocation {}

impl Allocation {
    fn zeroed(bytes: u64) -> Result<Self> {
        let padded_bytes = usize::try_from(bytes).ok().and_then(|bytes| bytes.checked_add(2 * ALIGNMENT));
        let block = padded_bytes.and_then(|bytes| bytemuck::try_zeroed_slice_box(bytes).ok());
        Ok(Self {
            block: Box::leak(block.ok_or(Error::OutOfMemory { bytes })?).into(),
            size_bytes: bytes as usize,
        })
    }

    fn start(&self) -> *mut u8 {
        self.block.cast::<u8>().as_ptr().map_addr(|address| address.next_multiple_of(ALIGNMENT))
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the block came from `Box::leak`, and is freed only here.
        drop(unsafe { Box::from_raw(self.block.as_ptr()) });
    }
}

impl HostMemory {
    fn allocations(&self) -> MutexGuard<'_, BTreeMap<u64, Allocation>> {
        self.allocations.lock().expect("no copy panicked")
    }

    /// Runs `access` on the range if it lies in one allocation, which cannot be freed meanwhile.
    fn within(&self, address: u64, bytes: usize, access: impl FnOnce(*mut u8)) -> Result<()> {
        let allocations = self.allocations();
        let start = allocations.range(..=address).next_back().and_then(|(start, allocation)| {
            let offset = (address - start) as usize;
            (offset.checked_add(bytes)? <= allocation.size_bytes)
                .then(|| allocation.start().wrapping_add(offset))
        });
        start.map(access).ok_or_else(|| Error::Call {
            call: "a copy",
            cause: format!("the {bytes} bytes at {address:#x} are not in one allocation"),
        })
    }
}

impl Memory for HostMemory {
    fn allocate(&self, bytes: u64) -> Result<u64> {
        let allocation = Allocation::zeroed(bytes)?;
        let address = allocation.start() as u64;
        self.allocations().insert(address, allocation);
        Ok(address)
    }

    fn free(&self, address: u64) {
        self.allocations().remove(&address);
    }

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        self.within(address, bytes.len(), |start| {
            // SAFETY: `within` vouches for the range, and no slice of the caller's can lie in it.
            unsafe { start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
        })
    }

    fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: as in `write`.
        self.within(address, bytes.len(), |start| unsafe {
            start.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len())
        })
    }

    fn zero(&self, address: u64, bytes: u64) -> Result<()> {
        self.within(address, bytes as usize, |start| {
            // SAFETY: `within` vouches for the range, and holds the lock that every other copy takes.
            let all = unsafe { std::slice::from_raw_parts_mut(start, bytes as usize) };
            // Large tables are mostly untouched, and writing to a page would make the system provide it.
            static ZEROS: [u8; 4096] = [0; 4096];
            all.chunks_mut(ZEROS.len())
                .filter(|page| **page != ZEROS[..page.len()])
                .for_each(|page| page.fill(0));
        })
    }
}
