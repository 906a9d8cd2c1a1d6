//! Reading files and building a renderer, on a thread of their own.

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use anyhow::Result;
use hotpixel_devices::Device;
use hotpixel_overlays::Capture;
use hotpixel_tracer::Renderer;
use hotpixel_tracer::scene::Scene;
use hotpixel_viewer::{Abilities, Update};

use super::{Engine, Event, problem};
use crate::options::{Framing, Render};
use crate::setup::{Inputs, file_name};
use crate::trace::PixelTracer;

/// The load that is wanted. Dropping it abandons the load.
pub struct Loading {
    /// Its thread holds this weakly, and so learns when to give up.
    ticket: Arc<u64>,
    /// The options for another file, which take effect only if it opens.
    next_options: Option<Render>,
    pub stage: String,
}

impl Loading {
    pub fn new_file(&self) -> Option<PathBuf> {
        self.next_options.as_ref()?.scene.clone()
    }
}

pub enum Loaded {
    Capture(Box<Capture>),
    Renderer(Box<Renderer>),
    /// The same scene, with its shader and data read again.
    Shading(Inputs),
}

struct Job {
    options: Render,
    device: Option<Arc<dyn Device>>,
    unchanged_scene: Option<Arc<Scene>>,
    is_reload: bool,
    ticket: Weak<u64>,
}

impl Job {
    fn run(mut self, on_building: impl FnOnce()) -> Result<Loaded> {
        if let Some(path) = self.options.image() {
            return Ok(Loaded::Capture(Box::new(Capture::open(path)?)));
        }
        if self.unchanged_scene.is_some() {
            return Ok(Loaded::Shading(self.options.load(self.unchanged_scene)?));
        }
        let (device, inputs) = self.options.load_with_device(self.device)?;
        if self.is_reload {
            self.options.framing.forget_missing(&inputs.scene);
        }
        let settings = self.options.settings(&inputs)?;
        anyhow::ensure!(self.ticket.strong_count() > 0, "the load was abandoned");
        on_building();
        Ok(Loaded::Renderer(Box::new(Renderer::new(device, inputs.scene, settings)?)))
    }
}

impl Engine {
    /// Opens `new_file`, or else reads again what has changed.
    pub(super) fn start_loading(&mut self, new_file: Option<PathBuf>) {
        let next_options = new_file.map(|path| Render {
            scene: Some(path),
            region: None,
            framing: Framing::default(),
            ..self.options.clone()
        });
        let options = next_options.clone().unwrap_or_else(|| self.options.clone());
        let keeps_scene = next_options.is_none() && !self.is_scene_stale;
        let unchanged_scene =
            self.renderer.as_ref().filter(|_| keeps_scene).map(|renderer| renderer.scene().clone());
        let stage = match (&unchanged_scene, &options.shader) {
            (Some(_), Some(shader)) => format!("Compiling {}", file_name(shader)),
            _ => format!("Loading {}", options.subject()),
        };

        self.tickets += 1;
        let (number, ticket, events) = (self.tickets, Arc::new(self.tickets), self.sender.clone());
        let device = self.renderer.as_ref().map(|renderer| renderer.device().clone());
        let is_reload = next_options.is_none() && self.shown.is_some();
        let job = Job { options, device, unchanged_scene, is_reload, ticket: Arc::downgrade(&ticket) };
        std::thread::spawn(move || {
            let result = job.run(|| drop(events.send(Event::Building(number))));
            let _ = events.send(Event::Loaded(number, result));
        });
        (self.loading, self.halt) = (Some(Loading { ticket, next_options, stage }), None);
    }

    pub(super) fn note_building(&mut self, ticket: u64) {
        if let Some(loading) = self.loading.as_mut().filter(|loading| *loading.ticket == ticket) {
            loading.stage = "Building the scene and compiling its kernels".to_owned();
        }
    }

    pub(super) fn finish_loading(&mut self, ticket: u64, result: Result<Loaded>) {
        let Some(Loading { next_options, .. }) = self.loading.take_if(|loading| *loading.ticket == ticket)
        else {
            return;
        };
        let subject = next_options.as_ref().unwrap_or(&self.options).subject();
        match result.and_then(|loaded| self.install(loaded, next_options)) {
            Ok(()) => {
                self.withdraw_complaint();
                self.watch_files(Vec::new());
            }
            Err(error) if problem::is_device_lost(&error) => self.fail(error),
            Err(error) => {
                let title = match (problem::shader_files(&error), &self.options.shader) {
                    (Some(files), Some(shader)) => {
                        let title = format!("{} does not compile", file_name(shader));
                        self.watch_files(files.to_vec());
                        title
                    }
                    _ => format!("Cannot render {subject}"),
                };
                self.complain(&title, error);
            }
        }
    }

    fn install(&mut self, loaded: Loaded, next_options: Option<Render>) -> Result<()> {
        let is_first_of_its_file = next_options.is_some() || self.shown.is_none();
        if let Some(options) = next_options {
            self.options = options;
            self.wanted_trace = None;
            (self.send)(Update::Opened);
        }
        let capture;
        (self.renderer, capture) = match loaded {
            Loaded::Shading(inputs) => return self.restart(&inputs),
            Loaded::Renderer(renderer) => {
                self.options.framing.forget_missing(renderer.scene());
                (Some(*renderer), None)
            }
            Loaded::Capture(capture) => (None, Some(*capture)),
        };
        self.tracer = PixelTracer::default();
        self.is_scene_stale = self.watch.is_settling();
        // The camera may have been moved while the old scene was still on show.
        self.are_settings_stale = !is_first_of_its_file;
        self.begin_frame();
        (self.send)(Update::Abilities(self.abilities()));
        if let Some(capture) = capture {
            self.show(capture);
        }
        Ok(())
    }

    fn abilities(&self) -> Abilities {
        let opening = Abilities { open: true, ..Abilities::default() };
        let Some(renderer) = &self.renderer else { return opening };
        let name = |(id, name): (usize, &str)| {
            if name.is_empty() { format!("camera {id}") } else { name.to_owned() }
        };
        let cameras = renderer.scene().cameras.iter().map(|camera| camera.name.as_str());
        let cameras: Vec<_> = cameras.enumerate().map(name).collect();
        let cameras = if cameras.is_empty() { vec!["default".to_owned()] } else { cameras };
        let camera = self.options.framing.camera_index(renderer.scene()).unwrap_or_default();
        let (region, hidden) = (self.options.region, renderer.settings().hidden.clone());
        Abilities { edit_scene: true, pause: true, trace: true, cameras, camera, region, hidden, ..opening }
    }

    /// `included` are files that a shader which did not compile has read.
    pub(super) fn watch_files(&mut self, included: Vec<PathBuf>) {
        let Render { scene, env, shader, data, .. } = self.options.clone();
        let inputs = self.renderer.as_ref().map(Inputs::of);
        let of_scene = inputs.iter().flat_map(|inputs| inputs.scene.files.clone()).chain(scene).chain(env);
        let of_shader = inputs.iter().flat_map(|inputs| &inputs.shader).flat_map(|shader| shader.files());
        self.watch.set(of_scene, of_shader.chain(shader).chain(data).chain(included));
    }
}
