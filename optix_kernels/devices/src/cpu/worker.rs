//! What one core needs to run threads of a launch, one after another.

use memmap2::MmapMut;

use super::level::{Level, Outcome, Stop};
use super::runtime::{self, Launch};
use crate::{Error, Result};

/// The most that a program and its callees may declare; a GPU allows as much.
pub const PROGRAM_STACK_BYTES: usize = 512 << 10;
const STACK_BYTES: usize = 8 * PROGRAM_STACK_BYTES;
/// Instrumented code takes any address this near a local variable to be on the stack, and lets it through.
/// The margins make that safe.
const MARGIN_BYTES: usize = 8 << 20;

pub struct Worker {
    levels: Vec<Level>,
    /// Mapped, so that only the few pages in use take up memory.
    stack: MmapMut,
}

impl Worker {
    pub fn new(max_trace_depth: u32) -> Result<Self> {
        // The deepest program describes its ray before the trace is refused, so it too needs a next level.
        let levels = (0..max_trace_depth + 2)
            .map(|depth| Level { traces_left: max_trace_depth.saturating_sub(depth), ..Level::default() });
        let bytes = STACK_BYTES + 2 * MARGIN_BYTES;
        let stack = MmapMut::map_anon(bytes).map_err(|_| Error::OutOfMemory { bytes: bytes as u64 })?;
        Ok(Self { levels: levels.collect(), stack })
    }

    /// Runs the ray generation program for each index, up to the first that fails.
    pub fn run(
        &mut self,
        launch: &Launch,
        size: [u32; 2],
        indices: impl Iterator<Item = [u32; 2]>,
    ) -> Option<(Stop, [u32; 2])> {
        let frame = self.stack.as_mut_ptr().wrapping_add(MARGIN_BYTES);
        for level in &mut self.levels {
            level.launch = std::ptr::from_ref(launch) as usize;
            level.launch_size = size;
            level.stack_limit = frame as usize + STACK_BYTES - PROGRAM_STACK_BYTES;
        }
        let mut outcomes = indices.map(|index| {
            for level in &mut self.levels {
                (level.launch_index, level.outcome) = (index, Outcome::Nothing);
            }
            // SAFETY: these are this worker's levels and stack, and `launch` is borrowed throughout.
            (unsafe { runtime::run(launch.code.raygen, self.levels.as_mut_ptr(), frame) }, index)
        });
        outcomes.find(|(stop, _)| stop.is_fatal())
    }
}
