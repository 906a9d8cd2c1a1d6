//! The owner of the device's buffer, and of what is known about the probed modules.

use std::io::Read;
use std::sync::Arc;

use hotpixel_devices::Memory;
use hotpixel_instrument::Launch;
use hotpixel_overlays::trace::{Source, Trace};
use hotpixel_ptx::Module;

use crate::buffer::{RecordBuffer, Threads};
use crate::program::Program;
use crate::{Context, Recording, Result, decode, insert_probes};

/// About a million source lines of a `-G` build.
const CAPACITY_BYTES: u64 = 64 << 20;
const MAX_SOURCE_BYTES: u64 = 4 << 20;

/// Records one pixel of a pipeline's launches. Probes hold its buffer's address, so it must outlive them.
pub struct Replay {
    buffer: RecordBuffer,
    program: Program,
    /// Empty, but it knows the threads of the launch under way.
    under_way: Recording,
}

impl Replay {
    pub fn new(memory: Arc<dyn Memory>) -> Result<Self> {
        Self::with_capacity(memory, CAPACITY_BYTES)
    }

    pub fn with_capacity(memory: Arc<dyn Memory>, capacity_bytes: u64) -> Result<Self> {
        let buffer = RecordBuffer::new(memory, capacity_bytes)?;
        Ok(Self { buffer, program: Program::default(), under_way: Recording::default() })
    }

    /// Call it on each module of the pipeline, before the checks are inserted. From then on the module's
    /// `printf` prints only for the recorded pixel, into its trace.
    pub fn insert_probes(&mut self, module: &mut Module, module_name: &str) {
        insert_probes::run(module, module_name, self.buffer.addresses(), &mut self.program);
    }

    /// Records the threads of a pixel in the next launch. Where the launch is no image, the pixel is the
    /// launch index.
    pub fn begin_launch(&mut self, launch: &Launch, pixel: [u32; 2], image_width: u32) -> Result<()> {
        let threads = Threads::of_pixel(launch, pixel, image_width);
        self.under_way = Recording { threads, launch_size: launch.size, ..Recording::default() };
        Ok(self.buffer.rewind(threads)?)
    }

    /// Call it once the launch has finished. Nothing more is recorded until [`Self::begin_launch`].
    pub fn end_launch(&mut self) -> Result<Recording> {
        let (bytes, lost_bytes) = self.buffer.read()?;
        self.buffer.rewind(Threads::default())?;
        Ok(Recording { bytes, lost_bytes, ..std::mem::take(&mut self.under_way) })
    }

    /// The trace of the pixel's first failing thread, or else of its first. It does not use the device.
    pub fn decode(&self, recording: &Recording, context: &Context) -> Result<Trace> {
        decode::run(&self.program, recording, context)
    }
}

/// Reads a user's source file. The path comes from a line table, so anything but a regular file is refused.
pub fn read_text(path: &str) -> Option<String> {
    let mut bytes = Vec::new();
    std::fs::metadata(path).ok().filter(std::fs::Metadata::is_file)?;
    std::fs::File::open(path).ok()?.take(MAX_SOURCE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn read_source(path: &str) -> Option<Source> {
    Some(Source::new(path, &read_text(path)?))
}
