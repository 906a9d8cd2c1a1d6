//! The tracer compiled for one device, with the recorder that its checks write to.

use hotpixel_devices::{Device, HitGroup, Pipeline, Programs};
use hotpixel_instrument::{Checks, Launch, Mapping, Options, Progress, Recorder};
use hotpixel_overlays::file_name;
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
    pub focus: Option<Focus>,
}

/// The code that faults most likely start in, which is far cheaper to explain than the whole tracer; see
/// [`Options::focus`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Focus {
    Shader,
    /// The code that reads the scene's data, and the shader.
    SceneData,
}

impl Focus {
    fn files(self) -> fn(&str) -> bool {
        const READ_THE_SCENE: [&str; 3] = ["lights.cuh", "surface.cuh", "texture.cuh"];
        match self {
            Self::Shader => |path| !Kernel::is_built_in(path),
            Self::SceneData => |path| !Kernel::is_built_in(path) || READ_THE_SCENE.contains(&file_name(path)),
        }
    }
}

impl Variant {
    /// What to try once this has raised a suspicion.
    pub fn explaining(self, suspected: Checks, has_shader: bool) -> Self {
        match self.focus {
            None if has_shader => Self { focus: Some(Focus::Shader), ..self },
            _ => Self { screened: self.screened.without(suspected), ..self },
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
        let Variant { features, is_flat, checks, screened, focus } = variant;
        specialize(&mut module, features);
        let mut recorder = Recorder::new(device.memory())?;
        let focus = focus.map(Focus::files);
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
