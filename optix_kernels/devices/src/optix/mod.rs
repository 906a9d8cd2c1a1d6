//! The OptiX device, loaded from the NVIDIA driver at run time: building needs no SDK or toolkit.
//!
//! `abi` declares what is called, `cuda` and `context` load it, and `accel` and `pipeline` use it.

mod abi;
mod accel;
mod context;
mod cuda;
mod driver;
mod pipeline;

use std::path::PathBuf;
use std::sync::Arc;

use self::context::Context;
pub use self::driver::DriverInfo;
use crate::{Backend, Device, Instance, Memory, Pipeline, Programs, Result, Traversable, TriangleMesh};

pub struct OptixDevice {
    context: Arc<Context>,
    info: OptixInfo,
}

/// What was found on this machine.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OptixInfo {
    pub driver: DriverInfo,
    pub library_path: Option<PathBuf>,
    pub abi: u32,
}

impl OptixDevice {
    /// Opens the first visible GPU. [`Error::Unavailable`](crate::Error::Unavailable) gives the reason and
    /// the remedy in one line.
    pub fn new() -> Result<Self> {
        let context = Context::new()?;
        let driver = DriverInfo::of(&context.cuda)?;
        let info =
            OptixInfo { driver, library_path: driver::loaded_library("libnvoptix"), abi: abi::VERSION };
        Ok(Self { context: Arc::new(context), info })
    }

    pub fn info(&self) -> &OptixInfo {
        &self.info
    }
}

impl Device for OptixDevice {
    fn backend(&self) -> Backend {
        Backend::Optix
    }

    fn description(&self) -> String {
        self.info.driver.gpu.clone()
    }

    fn memory(&self) -> Arc<dyn Memory> {
        self.context.cuda.clone()
    }

    fn build(&self, meshes: &[TriangleMesh], instances: &[Instance]) -> Result<Box<dyn Traversable>> {
        Ok(Box::new(accel::build(&self.context, meshes, instances)?))
    }

    fn compile(&self, programs: &Programs) -> Result<Box<dyn Pipeline>> {
        Ok(Box::new(pipeline::compile(&self.context, programs, abi::GRAPH_SINGLE_LEVEL_INSTANCING)?))
    }

    fn build_flat(&self, mesh: TriangleMesh) -> Result<Box<dyn Traversable>> {
        Ok(Box::new(accel::build_flat(&self.context, mesh)?))
    }

    fn compile_flat(&self, programs: &Programs) -> Result<Box<dyn Pipeline>> {
        Ok(Box::new(pipeline::compile(&self.context, programs, abi::GRAPH_SINGLE_GAS)?))
    }
}
