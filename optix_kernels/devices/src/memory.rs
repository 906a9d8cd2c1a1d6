//! Memory that kernels can address.

use std::sync::Arc;

use bytemuck::Pod;

use crate::Result;

/// An allocator with copies in and out. Every call has finished when it returns.
///
/// Use it through [`Buffer`], which checks ranges and frees.
pub trait Memory: Send + Sync {
    /// Zeroed memory at a multiple of 256. No other allocation starts at its end, so that a pointer one
    /// past the end is not mistaken for a pointer to a neighbour.
    fn allocate(&self, bytes: u64) -> Result<u64>;

    /// As `allocate`, but where possible at the same address in every process: PTX that holds the address
    /// as a constant then hits OptiX's disk cache.
    fn allocate_stable(&self, bytes: u64) -> Result<u64> {
        self.allocate(bytes)
    }

    fn free(&self, address: u64);
    fn write(&self, address: u64, bytes: &[u8]) -> Result<()>;
    fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()>;
    fn zero(&self, address: u64, bytes: u64) -> Result<()>;
}

/// One allocation, freed when dropped.
pub struct Buffer {
    memory: Arc<dyn Memory>,
    address: u64,
    bytes: u64,
}

impl Buffer {
    pub fn zeroed(memory: Arc<dyn Memory>, bytes: u64) -> Result<Self> {
        Ok(Self { address: memory.allocate(bytes)?, memory, bytes })
    }

    /// See [`Memory::allocate_stable`].
    pub fn stable(memory: Arc<dyn Memory>, bytes: u64) -> Result<Self> {
        Ok(Self { address: memory.allocate_stable(bytes)?, memory, bytes })
    }

    pub fn holding<T: Pod>(memory: Arc<dyn Memory>, items: &[T]) -> Result<Self> {
        let buffer = Self::zeroed(memory, size_of_val(items) as u64)?;
        buffer.write(0, items)?;
        Ok(buffer)
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn size_bytes(&self) -> u64 {
        self.bytes
    }

    pub fn write<T: Pod>(&self, offset_bytes: u64, items: &[T]) -> Result<()> {
        if items.is_empty() {
            return Ok(());
        }
        self.memory.write(self.inside(offset_bytes, size_of_val(items)), bytemuck::cast_slice(items))
    }

    pub fn read<T: Pod>(&self, offset_bytes: u64, count: usize) -> Result<Vec<T>> {
        let mut items = bytemuck::zeroed_vec(count);
        if count > 0 {
            let address = self.inside(offset_bytes, count * size_of::<T>());
            self.memory.read(address, bytemuck::cast_slice_mut(&mut items))?;
        }
        Ok(items)
    }

    pub fn zero(&self) -> Result<()> {
        if self.bytes == 0 { Ok(()) } else { self.memory.zero(self.address, self.bytes) }
    }

    fn inside(&self, offset_bytes: u64, bytes: usize) -> u64 {
        assert!(offset_bytes + bytes as u64 <= self.bytes, "a copy leaves its buffer");
        self.address + offset_bytes
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.memory.free(self.address);
    }
}
