//! Shares a launch out among the cores, tile by tile.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use rayon::prelude::*;

use super::THREADS;
use super::bvh::Scene;
use super::compile::Code;
use super::runtime::Launch;
use super::worker::Worker;
use crate::{Error, Pipeline, Result, Traversable};

/// Wide enough that two cores seldom write to one cache line, small enough that they finish together.
const TILE_SIZE: [u32; 2] = [16, 4];

/// The acceleration structures of a device. A handle is a number, never reused, so a stale one is caught.
#[derive(Default)]
pub struct Scenes {
    last_handle: AtomicU64,
    live: Mutex<Vec<(u64, Weak<Scene>)>>,
}

pub struct CpuTraversable {
    handle: u64,
    _scene: Arc<Scene>,
}

impl Scenes {
    pub fn add(&self, scene: Scene) -> CpuTraversable {
        let handle = if scene.is_empty() { 0 } else { self.last_handle.fetch_add(1, Relaxed) + 1 };
        let scene = Arc::new(scene);
        let mut live = self.live.lock().expect("nothing panics under this lock");
        live.retain(|(_, scene)| scene.strong_count() > 0);
        live.push((handle, Arc::downgrade(&scene)));
        CpuTraversable { handle, _scene: scene }
    }

    fn hold_all(&self) -> Vec<(u64, Arc<Scene>)> {
        let live = self.live.lock().expect("nothing panics under this lock");
        live.iter().filter_map(|(handle, scene)| Some((*handle, scene.upgrade()?))).collect()
    }
}

impl Traversable for CpuTraversable {
    fn handle(&self) -> u64 {
        self.handle
    }
}

pub struct CpuPipeline {
    code: Code,
    max_trace_depth: u32,
    scenes: Arc<Scenes>,
    /// Made by the first launch. Each launch holds the lock, since there is one copy of the parameters.
    workers: Mutex<Vec<Worker>>,
}

impl CpuPipeline {
    pub fn new(code: Code, max_trace_depth: u32, scenes: Arc<Scenes>) -> Self {
        Self { code, max_trace_depth, scenes, workers: Mutex::default() }
    }
}

impl Pipeline for CpuPipeline {
    fn launch(&self, parameters: &[u8], size: [u32; 2]) -> Result<()> {
        let mut workers = self.workers.lock().expect("no launch panicked");
        while workers.len() < THREADS.current_num_threads() {
            workers.push(Worker::new(self.max_trace_depth)?);
        }
        if let Some(variable) = &self.code.parameters {
            variable.write(0, &parameters[..parameters.len().min(variable.size_bytes() as usize)])?;
        }
        let launch = Launch { code: &self.code, scenes: self.scenes.hold_all() };
        let tiles = Tiles { size, next: AtomicU64::new(0) };
        let run = |worker: &mut Worker| {
            let indices = std::iter::from_fn(|| tiles.take()).flatten();
            worker.run(&launch, size, indices).inspect(|_| tiles.drop_the_rest())
        };
        let workers = workers.as_mut_slice();
        let failure = THREADS.install(|| {
            workers.par_iter_mut().with_max_len(1).filter_map(run).min_by_key(|&(_, [x, y])| (y, x))
        });
        failure.map_or(Ok(()), |(stop, [x, y])| {
            Err(Error::Call {
                call: "the launch",
                cause: format!("{}, at launch index {x},{y}", stop.describe(&self.code.failures)),
            })
        })
    }
}

struct Tiles {
    size: [u32; 2],
    next: AtomicU64,
}

impl Tiles {
    fn counts(&self) -> [u64; 2] {
        [0, 1].map(|axis| u64::from(self.size[axis].div_ceil(TILE_SIZE[axis])))
    }

    /// The launch indices of a tile that no other core gets.
    fn take(&self) -> Option<impl Iterator<Item = [u32; 2]> + use<>> {
        let ([across, down], number) = (self.counts(), self.next.fetch_add(1, Relaxed));
        if number >= across * down {
            return None;
        }
        let [columns, rows] = [(0, number % across), (1, number / across)].map(|(axis, tile)| {
            let start = tile as u32 * TILE_SIZE[axis];
            start..start.saturating_add(TILE_SIZE[axis]).min(self.size[axis])
        });
        Some(rows.flat_map(move |y| columns.clone().map(move |x| [x, y])))
    }

    fn drop_the_rest(&self) {
        self.next.store(self.counts().iter().product(), Relaxed);
    }
}
