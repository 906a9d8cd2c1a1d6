//! Device memory that is allocated when it is first needed.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;
use hotpixel_devices::{Buffer, Memory, Result};

#[derive(Default)]
pub struct Table(Option<(Buffer, Arc<dyn Memory>)>);

impl Table {
    /// Makes sure of so many bytes, and returns the address. A table that has to grow starts again from zeros.
    pub fn reserve(&mut self, memory: &Arc<dyn Memory>, bytes: u64) -> Result<u64> {
        if bytes > self.size_bytes() {
            self.0 = None;
            self.0 = Some((Buffer::zeroed(memory.clone(), bytes)?, memory.clone()));
        }
        Ok(self.address())
    }

    pub fn replace<T: Pod>(&mut self, memory: &Arc<dyn Memory>, items: &[T]) -> Result<()> {
        self.reserve(memory, size_of_val(items).next_power_of_two() as u64)?;
        self.0.iter().try_for_each(|(buffer, _)| buffer.write(0, items))
    }

    /// 0 until there is something in it.
    pub fn address(&self) -> u64 {
        self.0.as_ref().map_or(0, |(buffer, _)| buffer.address())
    }

    fn size_bytes(&self) -> u64 {
        self.0.as_ref().map_or(0, |(buffer, _)| buffer.size_bytes())
    }

    /// Zeroes up to so many bytes from the start.
    pub fn clear(&self, bytes: u64) -> Result<()> {
        match &self.0 {
            Some((buffer, memory)) if bytes > 0 => {
                memory.zero(buffer.address(), bytes.min(buffer.size_bytes()))
            }
            _ => Ok(()),
        }
    }

    /// Nothing, if the table was never needed.
    pub fn read<T: Pod>(&self, elements: Range<usize>) -> Result<Vec<T>> {
        let Some((buffer, _)) = &self.0 else { return Ok(Vec::new()) };
        buffer.read((elements.start * size_of::<T>()) as u64, elements.len())
    }
}
