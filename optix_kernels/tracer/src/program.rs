//! The tracer compiled for one device, with the recorder that its checks write to.

use hotpixel_devices::{Device, HitGroup, Pipeline, Programs};
use hotpixel_instrument::{Checks, Launch, Mapping, Options, Progress, Recorder};
use hotpixel_ptx::Module;

use crate::kernel::{Features, specialize};
use crate::upload::layout::Params;
use crate::{Kernel, Result};

/// Every ray starts in the ray generation program.
const MAX_TRACE_DEPTH: u32 = 1;

/// What a module is compiled with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Variant {
    pub features: Features,
    /// See [`Device::build_flat`].
    pub is_flat: bool,
    pub checks: Checks,
    /// See [`Options::screened`].
    pub screened: Checks,
    /// Whether the shader's own faults are explained all the same; see [`Options::focus`].
    pub explains_shader: bool,
}

impl Variant {
    /// What to try once this has raised a suspicion. The shader is the likeliest cause, and by far the cheapest to
    /// explain.
    pub fn explaining(self, suspected: Checks, has_shader: bool) -> Self {
        match has_shader && !self.explains_shader {
            true => Self { explains_shader: true, ..self },
            false => Self { screened: self.screened.without(suspected), ..self },
        }
    }
}

pub struct Program {
    pipeline: Box<dyn Pipeline>,
    pub recorder: Recorder,
    pub variant: Variant,
}

impl Program {
    pub fn compile(device: &dyn Device, mut module: Module, variant: Variant) -> Result<Self> {
        let Variant { features, is_flat, checks, screened, explains_shader } = variant;
        specialize(&mut module, features);
        let mut recorder = Recorder::new(device.memory())?;
        let is_shaders: fn(&str) -> bool = |path| !Kernel::is_built_in(path);
        let focus = explains_shader.then_some(is_shaders);
        let options = Options { module_name: "tracer.ptx", checks, whole_pipeline: true, screened, focus };
        let programs = Programs {
            ptx: &recorder.instrument(module, &options)?.ptx,
            parameters: "hotpixel_params",
            raygen: "__raygen__path",
            miss: &["__miss__nothing"],
            hit_groups: &[HitGroup {
                closest_hit: Some("__closesthit__record"),
                any_hit: Some("__anyhit__cutout"),
            }],
            payload_words: 5,
            max_trace_depth: MAX_TRACE_DEPTH,
        };
        let pipeline = if is_flat { device.compile_flat(&programs) } else { device.compile(&programs) }?;
        Ok(Self { pipeline, recorder, variant })
    }

    /// `origin` is the recorder's pixel for launch index 0,0.
    pub fn launch(&mut self, params: &Params, origin: [u32; 2], size: [u32; 2]) -> Result<Progress> {
        let mapping = Mapping::Grid { origin };
        let launch = Launch { size: [size[0], size[1], 1], mapping, max_trace_depth: MAX_TRACE_DEPTH };
        self.recorder.begin_launch(&launch, bytemuck::cast_slice(std::slice::from_ref(params)))?;
        self.pipeline.launch(bytemuck::bytes_of(params), size)?;
        Ok(self.recorder.end_launch()?)
    }
}
