//! From options to a renderer: the files that they name, the device, and the settings.

use std::panic::resume_unwind;
use std::path::Path;
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use hotpixel_devices::{Backend, Choice, Device};
use hotpixel_overlays::Capture;
use hotpixel_tracer::scene::{Camera, Scene};
use hotpixel_tracer::{Data, Region, Renderer, Settings, Shader};

use crate::options::{BackendChoice, Render};
use crate::{outcome, pose};

const DEMO: &[u8] = include_bytes!("../../assets/demo.glb");
const DEFAULT_SIZE: [u32; 2] = [960, 540];
const MAX_DATA_BYTES: u64 = 4 << 30;

/// The contents of the files that the options name.
#[derive(Clone)]
pub struct Inputs {
    pub scene: Arc<Scene>,
    pub shader: Option<Arc<Shader>>,
    pub data: Option<Arc<Data>>,
}

impl Inputs {
    pub fn of(renderer: &Renderer) -> Self {
        let Settings { shader, data, .. } = renderer.settings();
        Self { scene: renderer.scene().clone(), shader: shader.clone(), data: data.clone() }
    }
}

impl Render {
    /// The scene's name, for titles.
    pub fn subject(&self) -> String {
        self.scene.as_deref().map_or("demo".to_owned(), file_name)
    }

    /// The file named, if it is a capture or an image rather than a scene.
    pub fn image(&self) -> Option<&Path> {
        self.scene.as_deref().filter(|path| Capture::opens(path))
    }

    /// Reads the files and builds everything that the first sample needs.
    pub fn renderer(&self) -> Result<Renderer> {
        let (device, inputs) = self.load_with_device(None)?;
        Ok(Renderer::new(device, inputs.scene.clone(), self.settings(&inputs)?)?)
    }

    /// Opens a device, unless one is given, while the files are read: starting CUDA can take a second.
    pub fn load_with_device(&self, device: Option<Arc<dyn Device>>) -> Result<(Arc<dyn Device>, Inputs)> {
        let choice = match self.backend {
            BackendChoice::Auto => Choice::Auto,
            BackendChoice::Optix => Choice::Optix,
            BackendChoice::Cpu => Choice::Cpu,
        };
        let opening = thread::spawn(move || {
            device.map_or_else(|| hotpixel_devices::open(choice), |open| Ok((open, None)))
        });
        let inputs = self.load(None)?;
        let (device, why_cpu) =
            opening.join().unwrap_or_else(|panic| resume_unwind(panic)).context("cannot use OptiX")?;
        if let Some(why) = why_cpu {
            outcome::note(&why);
        }
        Ok((device, inputs))
    }

    /// `scene` is one that need not be read again.
    pub fn load(&self, scene: Option<Arc<Scene>>) -> Result<Inputs> {
        let data = self.data.as_deref().map(read_data).transpose()?.map(Arc::new);
        let scene = scene.map_or_else(|| self.load_scene().map(Arc::new), Ok)?;
        let shader = self.shader.as_deref().map(Shader::compile).transpose()?.map(Arc::new);
        Ok(Inputs { scene, shader, data })
    }

    fn load_scene(&self) -> Result<Scene> {
        let mut scene = match &self.scene {
            Some(path) if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cu")) => {
                bail!("{} is not a scene; a shader follows --shader", path.display())
            }
            Some(path) => hotpixel_scenes::load(path)?,
            None => hotpixel_scenes::load_bytes("demo.glb", DEMO)?,
        };
        if let Some(path) = &self.env {
            scene.set_environment(hotpixel_scenes::load_environment(path)?);
        }
        Ok(scene)
    }

    /// The size of the frame, and the chosen camera before `--eye` and `--target` move it.
    pub fn frame(&self, scene: &Scene) -> Result<([u32; 2], Camera)> {
        let camera = scene.cameras.get(self.framing.camera_index(scene)?);
        let size = self.size.unwrap_or_else(|| default_size(camera.and_then(|camera| camera.aspect_ratio)));
        Ok((size, camera.cloned().unwrap_or_else(|| scene.default_camera(size[0] as f32 / size[1] as f32))))
    }

    pub fn settings(&self, inputs: &Inputs) -> Result<Settings> {
        let (size, camera) = self.frame(&inputs.scene)?;
        let settings = Settings {
            max_depth: self.max_depth,
            seed: self.seed,
            region: self.region.map(|[x, y, width, height]| Region { x, y, width, height }),
            checks: self.checks,
            hidden: self.framing.hidden(&inputs.scene)?,
            shader: inputs.shader.clone(),
            data: inputs.data.clone(),
            ..Settings::new(size, pose::moved(camera, &self.framing)?)
        };
        settings.validate()?;
        Ok(settings)
    }

    /// `--spp`, or as many as the device gives in a few seconds.
    pub fn samples(&self, renderer: &Renderer) -> u32 {
        self.spp.unwrap_or(match renderer.device().backend() {
            Backend::Optix => 128,
            Backend::Cpu => 8,
        })
    }

    /// The frame so far, with the command that makes it again.
    pub fn capture(&self, renderer: &mut Renderer) -> Result<Capture> {
        let mut capture = renderer.capture()?;
        capture.run.subject = self.subject();
        capture.run.command = self.command(renderer.settings().size, renderer.samples());
        Ok(capture)
    }
}

/// As many pixels as [`DEFAULT_SIZE`], so that a render takes as long in any shape.
fn default_size(aspect_ratio: Option<f32>) -> [u32; 2] {
    let Some(aspect_ratio) = aspect_ratio.filter(|ratio| (0.1..=10.0).contains(ratio)) else {
        return DEFAULT_SIZE;
    };
    let height = ((DEFAULT_SIZE[0] * DEFAULT_SIZE[1]) as f32 / aspect_ratio).sqrt();
    [height * aspect_ratio, height].map(|side| side.round() as u32)
}

fn read_data(path: &Path) -> Result<Data> {
    let read = || {
        let metadata = path.metadata()?;
        ensure!(metadata.is_file(), "it is not a regular file");
        ensure!(metadata.len() <= MAX_DATA_BYTES, "it is larger than {} GiB", MAX_DATA_BYTES >> 30);
        Ok(std::fs::read(path)?)
    };
    Ok(Data {
        name: file_name(path),
        bytes: read().with_context(|| format!("cannot read {}", path.display()))?,
    })
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
