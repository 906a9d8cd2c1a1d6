//! What both devices can do: build a scene, compile a pipeline and launch it.

use std::sync::Arc;

use crate::{Memory, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Backend {
    Optix,
    Cpu,
}

impl Backend {
    pub fn name(self) -> &'static str {
        match self {
            Self::Optix => "optix",
            Self::Cpu => "cpu",
        }
    }
}

pub trait Device: Send + Sync {
    fn backend(&self) -> Backend;

    /// The card or processor, for people: "NVIDIA H100", "CPU, 2 threads".
    fn description(&self) -> String;

    fn memory(&self) -> Arc<dyn Memory>;

    /// Builds a two-level acceleration structure. It keeps no reference to its inputs.
    fn build(&self, meshes: &[TriangleMesh], instances: &[Instance]) -> Result<Box<dyn Traversable>>;

    fn compile(&self, programs: &Programs) -> Result<Box<dyn Pipeline>>;

    /// Builds one mesh that is in world space, as instance 0. Only a pipeline from [`Self::compile_flat`] may
    /// trace it, and such a pipeline nothing else. With no level of instances, OptiX is up to half again as fast.
    fn build_flat(&self, mesh: TriangleMesh) -> Result<Box<dyn Traversable>> {
        let world_from_object = [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0];
        self.build(&[mesh], &[Instance { mesh: 0, world_from_object, visibility_mask: u8::MAX }])
    }

    fn compile_flat(&self, programs: &Programs) -> Result<Box<dyn Pipeline>> {
        self.compile(programs)
    }
}

pub trait Traversable: Send + Sync {
    /// The `OptixTraversableHandle` that kernels pass to a trace; 0 if there is nothing to hit.
    fn handle(&self) -> u64;
}

pub trait Pipeline: Send + Sync {
    /// Runs the ray generation program once for each index, and waits for it. `parameters` fill the
    /// module's launch parameter variable.
    fn launch(&self, parameters: &[u8], size: [u32; 2]) -> Result<()>;
}

/// Indices are in range. A triangle with a non-finite vertex is never hit, and keeps its number.
#[derive(Debug, Clone, Copy)]
pub struct TriangleMesh<'a> {
    pub positions: &'a [[f32; 3]],
    pub triangles: &'a [[u32; 3]],
    /// Whether the any-hit program is skipped for this mesh.
    pub opaque: bool,
}

/// Its position in the slice is its instance index, and its instance id.
#[derive(Debug, Clone, Copy)]
pub struct Instance {
    pub mesh: u32,
    /// Three rows of four.
    pub world_from_object: [f32; 12],
    pub visibility_mask: u8,
}

/// One module and its entry points. Every instance has SBT offset 0, so the hit group is the trace's own
/// SBT offset.
#[derive(Debug, Clone, Copy)]
pub struct Programs<'a> {
    pub ptx: &'a str,
    /// The name of the `.const` variable that holds the launch parameters.
    pub parameters: &'a str,
    pub raygen: &'a str,
    pub miss: &'a [&'a str],
    pub hit_groups: &'a [HitGroup<'a>],
    pub payload_words: u32,
    pub max_trace_depth: u32,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct HitGroup<'a> {
    pub closest_hit: Option<&'a str>,
    pub any_hit: Option<&'a str>,
}
