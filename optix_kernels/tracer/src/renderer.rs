//! Renders one scene progressively, with the checks on.
//!
//! Explaining a fault costs more than noticing one. So a frame starts with a module that only screens for faults,
//! or explains just those that the scene's known problems can cause. Each suspicion restarts it with a module that
//! explains more: first what starts in the shader, and then that kind of fault anywhere.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hotpixel_devices::{Backend, Device};
use hotpixel_instrument::Checks;
use hotpixel_overlays::{Allocation, Capture, Object, Run, SceneProblem};
use hotpixel_ptx::Module;

use crate::film::Film;
use crate::kernel::Features;
use crate::pacing::{Batch, Pace, Pacer};
use crate::program::{Focus, Program, Variant};
use crate::scene::Scene;
use crate::upload::layout::Params;
use crate::upload::{DeviceScene, Plan, Space, Visible};
use crate::{Build, Error, Kernel, Region, Result, Settings};

/// A call to [`Renderer::render`] goes on for up to this long to finish a sample of every pixel.
const PATIENCE: Duration = Duration::from_millis(400);

pub struct Renderer {
    device: Arc<dyn Device>,
    scene: Arc<Scene>,
    settings: Settings,
    uploaded: DeviceScene,
    visible: Visible,
    kernel: Kernel,
    program: Program,
    film: Film,
    pacer: Pacer,
    tally: Tally,
}

#[derive(Default)]
struct Tally {
    launches: u32,
    faults: usize,
    time: Duration,
}

/// A build of the tracer that runs one sample at a time, apart from the frame.
pub struct Probe(Program);

impl Renderer {
    pub fn new(device: Arc<dyn Device>, scene: Arc<Scene>, settings: Settings) -> Result<Self> {
        settings.validate()?;
        let kernel = Kernel::build(settings.shader.as_deref(), Build::Optimized)?;
        let plan = Plan::new(&scene, device.backend());
        let variant = variant(&scene, plan.is_flat, &settings)?;
        let (program, uploaded) =
            rayon::join(|| compile(&*device, &kernel, variant), || DeviceScene::new(&*device, &scene, &plan));
        let (program, uploaded) = (program?, uploaded?);
        let visible = uploaded.show_all_but(&scene, &settings.hidden)?;
        let film = Film::new(device.memory(), settings.launched(), settings.data.as_deref())?;
        let (pacer, tally) = (first_pace(&*device), Tally::default());
        let mut renderer =
            Self { device, scene, settings, uploaded, visible, kernel, program, film, pacer, tally };
        renderer.begin_frame()?;
        Ok(renderer)
    }

    /// Restarts the frame, and redoes only what the changed settings need. If they are refused, the old ones
    /// and their picture stay.
    pub fn update(&mut self, settings: Settings) -> Result<()> {
        settings.validate()?;
        let mut compiled = None;
        if settings.shader != self.settings.shader || settings.checks != self.settings.checks {
            let kernel = Kernel::build(settings.shader.as_deref(), Build::Optimized)?;
            let mut variant = variant(&self.scene, self.program.variant.is_flat, &settings)?;
            if settings.shader.is_some() && self.tally.faults > 0 {
                // An edit to a faulty shader mostly leaves it faulty.
                variant.focus.get_or_insert(Focus::Shader);
            }
            compiled = Some((compile(&*self.device, &kernel, variant)?, kernel));
        }
        let film = Film::new(self.device.memory(), settings.launched(), settings.data.as_deref())?;
        if settings.hidden != self.settings.hidden {
            self.visible = self.uploaded.show_all_but(&self.scene, &settings.hidden)?;
        }
        if let Some(compiled) = compiled {
            (self.program, self.kernel) = compiled;
            self.pacer = first_pace(&*self.device);
        }
        (self.film, self.settings) = (film, settings);
        self.begin_frame()
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn scene(&self) -> &Arc<Scene> {
        &self.scene
    }

    pub fn device(&self) -> &Arc<dyn Device> {
        &self.device
    }

    /// The coordinates that rays are traced in.
    pub fn space(&self) -> Space {
        self.uploaded.space
    }

    /// The samples that every pixel has.
    pub fn samples(&self) -> u32 {
        self.pacer.samples
    }

    /// The number of faults found in this frame so far.
    pub fn faults(&self) -> usize {
        self.tally.faults
    }

    /// Works for a moment towards `total` samples in each pixel. Call it until [`Self::samples`] gets there.
    pub fn render(&mut self, total: u32, pace: Pace) -> Result<()> {
        let start = Instant::now();
        while self.samples() < total {
            self.launch(&self.pacer.next(self.film.size(), total), pace)?;
            let suspected = self.program.recorder.suspected();
            if suspected != Checks::NONE {
                self.restart_to_explain(suspected)?;
            } else if self.pacer.is_between_passes() || start.elapsed() > PATIENCE {
                break;
            }
        }
        Ok(())
    }

    /// The frame so far. The caller knows `run.subject` and `run.command`, and fills them.
    pub fn capture(&mut self) -> Result<Capture> {
        let start = Instant::now();
        let (Region { x, y, .. }, pacer) = (self.settings.launched(), self.pacer);
        let mut capture = self.describe(self.settings.size, pacer.samples, self.tally.launches);
        let (beauty, recorded) = rayon::join(
            || self.film.develop(self.settings.size, [x, y], |row| pacer.samples_of_row(row)),
            || self.program.recorder.read_into(&mut capture),
        );
        recorded?;
        capture.beauty = beauty?;
        capture.add_excerpts(|file| self.kernel.sources.get(file).cloned());
        capture.run.render_seconds = (self.tally.time + start.elapsed()).as_secs_f64();
        Ok(capture)
    }

    /// Compiles a module from [`Kernel::module`], perhaps changed by another pass, with the frame's checks. It
    /// serves until the shader or the checks change.
    pub fn compile_probe(&self, module: Module) -> Result<Probe> {
        let variant = Variant { screened: Checks::NONE, ..self.program.variant };
        Ok(Probe(Program::compile(&*self.device, module, variant)?))
    }

    /// Runs one sample of one pixel in a 1×1 launch, and returns it as a 1×1 capture with no excerpts.
    pub fn launch_probe(&self, Probe(program): &mut Probe, [x, y]: [u32; 2], sample: u32) -> Result<Capture> {
        let [width, height] = self.settings.size;
        if x >= width || y >= height {
            return Err(Error::Settings(format!("pixel {x},{y} is outside the {width}x{height} picture")));
        }
        let Some(end) = sample.checked_add(1) else {
            return Err(Error::Settings(format!("there is no sample {sample}")));
        };
        let region = Region { x, y, width: 1, height: 1 };
        let film = Film::new(self.device.memory(), region, self.settings.data.as_deref())?;
        program.recorder.set_allocations(&self.allocations(&film))?;
        program.recorder.begin_frame(1, 1)?;
        program.launch(&self.params(&film, &Batch { rows: 0..1, samples: sample..end }), [0, 0], [1, 1])?;

        let mut capture = self.describe([1, 1], 1, 1);
        capture.beauty = film.develop([1, 1], [0, 0], |_| 1)?;
        program.recorder.read_into(&mut capture)?;
        Ok(capture)
    }

    fn begin_frame(&mut self) -> Result<()> {
        let allocations = self.allocations(&self.film);
        self.program.recorder.set_allocations(&allocations)?;
        self.program.recorder.begin_frame(self.settings.size[0], self.settings.size[1])?;
        self.pacer.restart();
        self.tally = Tally::default();
        Ok(())
    }

    fn restart_to_explain(&mut self, suspected: Checks) -> Result<()> {
        let variant = self.program.variant.explaining(suspected, self.settings.shader.is_some());
        self.program = compile(&*self.device, &self.kernel, variant)?;
        self.update(self.settings.clone())
    }

    fn launch(&mut self, batch: &Batch, pace: Pace) -> Result<()> {
        let params = self.params(&self.film, batch);
        let start = Instant::now();
        let progress =
            self.program.launch(&params, params.first_pixel, [params.film_width, batch.rows.len() as u32])?;
        let took = start.elapsed();
        self.pacer.finish(batch, self.film.size(), took, pace);
        self.tally = Tally {
            launches: self.tally.launches + 1,
            faults: progress.faults,
            time: self.tally.time + took,
        };
        Ok(())
    }

    fn params(&self, film: &Film, batch: &Batch) -> Params {
        let Settings { size, seed, max_depth, ref camera, .. } = self.settings;
        let mut params =
            Params { camera: self.space().camera(camera, size), seed, max_depth, ..self.visible.params };
        film.aim(&mut params, batch);
        params
    }

    fn allocations(&self, film: &Film) -> Vec<Allocation> {
        [&self.uploaded.store, &self.visible.store, &film.store].map(|store| store.allocations()).concat()
    }

    /// A capture with no pixels yet.
    fn describe(&self, [width, height]: [u32; 2], samples: u32, launches: u32) -> Capture {
        let scene = &*self.scene;
        let objects = scene.instances.iter().map(|instance| Object {
            name: instance.name.clone(),
            material: scene[instance.mesh].material.0,
        });
        let problems = scene.problems.iter().map(|problem| SceneProblem { message: problem.message.clone() });
        Capture {
            width,
            height,
            objects: objects.collect(),
            materials: scene.materials.iter().map(|material| material.name.clone()).collect(),
            scene_problems: problems.collect(),
            run: Run {
                backend: self.device.backend().name().to_owned(),
                checked: self.program.variant.checks.kinds(),
                samples,
                launches,
                triangles: scene.triangle_count(),
                notices: scene.notices.clone(),
                ..Run::default()
            },
            ..Capture::default()
        }
    }
}

fn variant(scene: &Scene, is_flat: bool, settings: &Settings) -> Result<Variant> {
    let has_shader = settings.shader.is_some();
    Ok(Variant {
        features: Features::of(scene, has_shader),
        is_flat,
        checks: settings.checks_for(scene)?,
        screened: Checks::ALL,
        focus: (!scene.problems.is_empty()).then_some(Focus::SceneData),
    })
}

fn compile(device: &dyn Device, kernel: &Kernel, variant: Variant) -> Result<Program> {
    let mut module = kernel.module()?;
    hotpixel_replay::silence_printf(&mut module);
    Program::compile(device, module, variant)
}

/// The first launch is small enough to end soon even if every path spends its whole loop budget.
fn first_pace(device: &dyn Device) -> Pacer {
    Pacer::new(match device.backend() {
        Backend::Optix => 1 << 20,
        Backend::Cpu => 1 << 9,
    })
}
