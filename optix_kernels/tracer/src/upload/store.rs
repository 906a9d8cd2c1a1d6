//! Buffers that live and die together, with the labels that fault messages give them.

use std::sync::Arc;

use bytemuck::Pod;
use hotpixel_devices::{Buffer, Memory};
use hotpixel_overlays::Allocation;

use crate::Result;

/// Each method that adds an allocation returns its address.
pub struct Store {
    memory: Arc<dyn Memory>,
    buffers: Vec<Buffer>,
    allocations: Vec<Allocation>,
}

impl Store {
    pub fn new(memory: Arc<dyn Memory>) -> Self {
        Self { memory, buffers: Vec::new(), allocations: Vec::new() }
    }

    /// An empty store on the same device.
    pub fn sibling(&self) -> Self {
        Self::new(self.memory.clone())
    }

    pub fn allocations(&self) -> &[Allocation] {
        &self.allocations
    }

    /// An empty table is a null pointer.
    pub fn add<T: Pod>(&mut self, label: &str, items: &[T]) -> Result<u64> {
        if items.is_empty() {
            return Ok(0);
        }
        self.add_bytes(label, bytemuck::cast_slice(items), 0, Some(size_of::<T>() as u32))
    }

    pub fn add_image<T: Pod>(&mut self, label: &str, texels: &[T], width: u32) -> Result<u64> {
        let address = self.add_bytes(label, bytemuck::cast_slice(texels), 0, Some(size_of::<T>() as u32))?;
        self.allocations.last_mut().expect("one was just added").row_elements = Some(width);
        Ok(address)
    }

    /// The allocation starts `offset_bytes` past an aligned address.
    pub fn add_bytes(
        &mut self,
        label: &str,
        bytes: &[u8],
        offset_bytes: u32,
        stride_bytes: Option<u32>,
    ) -> Result<u64> {
        let buffer = Buffer::zeroed(self.memory.clone(), u64::from(offset_bytes) + bytes.len() as u64)?;
        buffer.write(offset_bytes.into(), bytes)?;
        Ok(self.keep(label, buffer, offset_bytes.into(), stride_bytes))
    }

    pub fn add_zeroed<T>(&mut self, label: &str, count: usize) -> Result<u64> {
        let buffer = Buffer::zeroed(self.memory.clone(), (count * size_of::<T>()) as u64)?;
        Ok(self.keep(label, buffer, 0, Some(size_of::<T>() as u32)))
    }

    /// Reads from the buffer that was added first.
    pub fn read_first<T: Pod>(&self, count: usize) -> Result<Vec<T>> {
        Ok(self.buffers[0].read(0, count)?)
    }

    fn keep(&mut self, label: &str, buffer: Buffer, offset_bytes: u64, stride_bytes: Option<u32>) -> u64 {
        let (start, size_bytes) = (buffer.address() + offset_bytes, buffer.size_bytes() - offset_bytes);
        let label = label.to_owned();
        self.allocations.push(Allocation { start, size_bytes, label, stride_bytes, ..Allocation::default() });
        self.buffers.push(buffer);
        start
    }
}
