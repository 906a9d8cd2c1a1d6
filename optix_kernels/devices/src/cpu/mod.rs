//! The CPU device: it compiles the PTX that a GPU would run, and stands in for OptiX around it.
//!
//! Like a GPU, it trusts its kernels. One that was not instrumented can read and write any address.

mod bvh;
mod compile;
mod float_mode;
mod level;
mod memory;
mod pipeline;
mod rounding;
mod runtime;
mod worker;

use std::sync::{Arc, LazyLock};

use self::bvh::Scene;
use self::memory::HostMemory;
use self::pipeline::{CpuPipeline, Scenes};
use crate::{Backend, Device, Instance, Memory, Pipeline, Programs, Result, Traversable, TriangleMesh};

/// Launches keep every thread busy until they end, so they stay out of the pool that the viewer's queries use.
static THREADS: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
    let builder = rayon::ThreadPoolBuilder::new()
        .stack_size(32 << 20)
        .thread_name(|index| format!("cpu-device-{index}"));
    builder.build().expect("the system can start threads")
});

#[derive(Default)]
pub struct CpuDevice {
    memory: Arc<HostMemory>,
    scenes: Arc<Scenes>,
}

impl CpuDevice {
    pub fn new() -> Self {
        Self::default()
    }
}

impl Device for CpuDevice {
    fn backend(&self) -> Backend {
        Backend::Cpu
    }

    fn description(&self) -> String {
        match THREADS.current_num_threads() {
            1 => "CPU, 1 thread".to_owned(),
            count => format!("CPU, {count} threads"),
        }
    }

    fn memory(&self) -> Arc<dyn Memory> {
        self.memory.clone()
    }

    fn build(&self, meshes: &[TriangleMesh], instances: &[Instance]) -> Result<Box<dyn Traversable>> {
        Ok(Box::new(self.scenes.add(THREADS.install(|| Scene::build(meshes, instances)))))
    }

    fn compile(&self, programs: &Programs) -> Result<Box<dyn Pipeline>> {
        let code = THREADS.install(|| compile::run(programs, &self.memory()))?;
        Ok(Box::new(CpuPipeline::new(code, programs.max_trace_depth, self.scenes.clone())))
    }
}
