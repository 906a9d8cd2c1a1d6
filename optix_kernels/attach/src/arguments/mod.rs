//! Checks what builds and launches are given. A bad buffer would fail inside OptiX's own kernels, where no
//! source line can be had and the CUDA context dies with it, so the call is refused beforehand.

mod builds;
mod launches;
mod layout;
mod traversables;

use std::collections::HashSet;

use hotpixel_overlays::Kind;
pub use launches::LaunchArguments;
use traversables::Traversables;

use crate::allocations::{Allocations, Entry};
use crate::remote::Remote;

/// Arrays are read in pieces of about this size.
const PIECE_BYTES: u64 = 8 << 20;

pub enum Stop {
    /// The message names the argument.
    Fault(Kind, String),
    /// The check could not be made, which is no reason to refuse the call.
    Device,
}

impl From<hotpixel_devices::Error> for Stop {
    fn from(_: hotpixel_devices::Error) -> Self {
        Self::Device
    }
}

type Checked<T = ()> = Result<T, Stop>;

/// What is known of one process, from its earlier calls.
#[derive(Default)]
pub struct Knowledge {
    pub allocations: Allocations,
    pub traversables: Traversables,
    pub packed_headers: HashSet<Vec<u8>>,
    /// Words that looked like pointers, but that the driver did not know.
    strays: HashSet<u64>,
    /// The record arrays last searched for pointers, and the revision of the allocations then.
    searched: Option<(layout::ShaderBindingTable, u64)>,
}

/// The checks of one call.
pub struct Inspector<'a> {
    pub known: &'a mut Knowledge,
    pub remote: &'a Remote,
}

/// Device memory that an argument names.
#[derive(Debug, Clone)]
struct Array {
    name: String,
    start: u64,
    count: u64,
    element_bytes: u64,
    stride_bytes: u64,
    alignment_bytes: u64,
}

impl Array {
    /// A stride of 0 means packed, as everywhere in OptiX.
    fn new(name: impl Into<String>, start: u64, count: u32, element_bytes: u32, stride_bytes: u32) -> Self {
        let stride_bytes = if stride_bytes == 0 { element_bytes } else { stride_bytes }.into();
        let (count, element_bytes) = (count.into(), element_bytes.into());
        Self { name: name.into(), start, count, element_bytes, stride_bytes, alignment_bytes: 1 }
    }

    fn of_bytes(name: impl Into<String>, start: u64, size_bytes: u64) -> Self {
        Self { count: size_bytes, ..Self::new(name, start, 0, 1, 1) }
    }

    fn of_floats(name: &str, start: u64, count: u32, floats_each: u32, stride_bytes: u32) -> Self {
        Self::new(name, start, count, 4 * floats_each, stride_bytes).aligned(4)
    }

    fn aligned(self, alignment_bytes: u32) -> Self {
        Self { alignment_bytes: alignment_bytes.into(), ..self }
    }

    fn span_bytes(&self, count: u64) -> u64 {
        (count - 1).saturating_mul(self.stride_bytes).saturating_add(self.element_bytes)
    }
}

impl Inspector<'_> {
    /// The entry that holds an address, after asking the driver if the hooks leave a doubt.
    fn entry_at(&mut self, address: u64) -> Checked<Option<&Entry>> {
        if self.known.allocations.is_in_doubt(address)
            && let Some((start, size_bytes)) = self.remote.locate(address)?
        {
            self.known.allocations.adopt(address, start, size_bytes);
        }
        Ok(self.known.allocations.at(address))
    }

    /// Checks that an array is live, long enough and aligned.
    fn check(&mut self, array: &Array) -> Checked {
        let Array { name, start, count, alignment_bytes, .. } = array;
        let outside = |problem: String| Err(Stop::Fault(Kind::OutOfBounds, format!("{name} {problem}")));
        if *count == 0 {
            return Ok(());
        } else if *start == 0 {
            return outside("is null".to_owned());
        }
        let needed = array.span_bytes(*count);
        match self.entry_at(*start)? {
            None => outside(format!("is {start:#x}, which is in no allocation that the device can read")),
            Some(entry) if entry.freed => outside(format!("points into {}, which was freed", entry.label())),
            Some(entry) if needed > entry.end() - start => {
                let (label, left) = (entry.label(), entry.end() - start);
                outside(format!("needs {needed} bytes, but {label} has only {left} from there"))
            }
            Some(_) if !start.is_multiple_of(*alignment_bytes) => Err(Stop::Fault(
                Kind::Misaligned,
                format!("{name} is {start:#x}, which is not a multiple of {alignment_bytes}"),
            )),
            Some(_) => Ok(()),
        }
    }

    /// Checks an array, and then shows `visit` each element with its index.
    fn check_elements(&mut self, array: &Array, mut visit: impl FnMut(u64, &[u8]) -> Checked) -> Checked {
        self.check(array)?;
        let per_piece = (PIECE_BYTES / array.stride_bytes).max(1);
        for first in (0..array.count).step_by(per_piece as usize) {
            let count = per_piece.min(array.count - first);
            let bytes =
                self.remote.read_bytes(array.start + first * array.stride_bytes, array.span_bytes(count))?;
            let elements = bytes.windows(array.element_bytes as usize).step_by(array.stride_bytes as usize);
            (first..).zip(elements).try_for_each(|(index, element)| visit(index, element))?;
        }
        Ok(())
    }
}

/// A little-endian number of up to eight bytes.
fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
