//! The records of one launch, and which threads they belong to.

use hotpixel_instrument::{Launch, Mapping};

use crate::buffer::{RECORD_HEADER_BYTES, Threads};
use crate::program::{Output, Program};

/// The threads of one pixel share the buffer, so only its first samples are recorded.
const MAX_THREADS: u32 = 256;

#[derive(Debug, Clone, Default)]
pub struct Recording {
    pub(crate) bytes: Vec<u8>,
    /// Of the records that did not fit.
    pub(crate) lost_bytes: u64,
    pub(crate) threads: Threads,
    pub(crate) launch_size: [u32; 3],
}

#[derive(Debug, Clone, Copy)]
pub struct Record<'a> {
    pub segment: usize,
    pub thread: u32,
    bytes: &'a [u8],
}

impl Record<'_> {
    /// `None` if the output is not recorded.
    pub fn value(&self, output: &Output) -> Option<u64> {
        let slot = output.slot?;
        let bytes = &self.bytes[slot.offset_bytes.into()..][..slot.size_bytes.into()];
        Some(bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)))
    }
}

impl Recording {
    /// Whether no thread of the pixel ran any probed code.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Ends early at a record that is cut short, or that a wild write has damaged.
    pub(crate) fn records<'a>(&'a self, program: &'a Program) -> impl Iterator<Item = Record<'a>> {
        let mut rest = self.bytes.as_slice();
        std::iter::from_fn(move || {
            let header = u64::from_le_bytes(*rest.first_chunk::<RECORD_HEADER_BYTES>()?);
            let (segment, thread) = (header as u32 as usize, (header >> 32) as u32);
            let bytes = rest.split_off(..program.segments.get(segment)?.record_bytes)?;
            Some(Record { segment, thread, bytes })
        })
    }

    /// The number in records of the thread with this flat launch index, if it was recorded.
    pub(crate) fn thread_of(&self, flat_index: u32) -> Option<u32> {
        let [x, y, z] = unflatten(flat_index.into(), self.launch_size)?;
        let Threads { x: first_x, x_count, z_count, .. } = self.threads;
        let along_x = x.checked_sub(first_x).filter(|&along_x| along_x < x_count)?;
        (y == self.threads.y && z < z_count).then_some(along_x + z)
    }
}

impl Threads {
    /// None of them, if the launch does not cover the pixel. `image_width` matters only to a folded launch.
    pub fn of_pixel(launch: &Launch, [x, y]: [u32; 2], image_width: u32) -> Self {
        let grid = |[x, y]: [u32; 2]| Self { x, y, x_count: 1, z_count: launch.size[2].min(MAX_THREADS) };
        let threads = match launch.mapping {
            Mapping::Unmapped => Some(grid([x, y])),
            Mapping::Grid { origin } => {
                x.checked_sub(origin[0]).zip(y.checked_sub(origin[1])).map(Into::into).map(grid)
            }
            Mapping::Folded { threads_per_pixel } => {
                let pixel = u64::from(y) * u64::from(image_width) + u64::from(x);
                let first = unflatten(pixel.saturating_mul(threads_per_pixel.into()), launch.size);
                let x_count = threads_per_pixel.min(MAX_THREADS);
                first.filter(|&[.., z]| z == 0 && x < image_width).map(|[x, y, _]| Self {
                    x,
                    y,
                    x_count,
                    z_count: 1,
                })
            }
        };
        threads.unwrap_or_default()
    }
}

fn unflatten(index: u64, size: [u32; 3]) -> Option<[u32; 3]> {
    let [width, height, depth] = size.map(u64::from);
    let row = index.checked_div(width)?;
    let layer = row.checked_div(height).filter(|&layer| layer < depth)?;
    Some([index % width, row % height, layer].map(|coordinate| coordinate as u32))
}
