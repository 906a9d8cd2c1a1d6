//! Replays one sample of the built-in tracer with recording on.
//!
//! The `-G` build is tried first, since only it names variables. It is another program than the frame's: it
//! rounds differently, and splits a vector load into scalar ones. Where it lacks a fault of the frame, or
//! cannot be built, the optimised build is replayed instead.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use hotpixel_instrument::{Checks, Launch, Mapping};
use hotpixel_overlays::trace::{Source, Trace, TracedFault};
use hotpixel_overlays::{Capture, PixelFault, number};
use hotpixel_replay::{Context, Replay};
use hotpixel_tracer::{Build, Kernel, Probe, Renderer, Shader};

/// Keeps what it has compiled for as long as the shader and the checks stay. Make a new one for a new scene.
#[derive(Default)]
pub struct PixelTracer {
    compiled_for: Option<(Option<Arc<Shader>>, Checks)>,
    debug: Option<RecordingKernel>,
    optimized: Option<RecordingKernel>,
}

impl PixelTracer {
    /// `frame` is the renderer's latest capture. With no `sample`, it takes the first that failed there.
    pub fn trace(
        &mut self,
        renderer: &Renderer,
        frame: &Capture,
        pixel: [u32; 2],
        sample: Option<u32>,
    ) -> Result<Trace> {
        let wanted = Some((renderer.settings().shader.clone(), renderer.settings().checks));
        if self.compiled_for != wanted {
            *self = Self { compiled_for: wanted, ..Self::default() };
        }
        let faults = frame.pixel(pixel).map_or_else(Vec::new, |info| info.faults);
        let sample = match (sample, faults.first()) {
            (Some(sample), _) | (None, Some(&PixelFault { sample: Some(sample), .. })) => sample,
            (None, Some(_)) => self.first_failing_sample(renderer, pixel, frame.run.samples)?,
            (None, None) => 0,
        };

        let is_known = sample < frame.run.samples;
        let lacks_nothing =
            |trace: &Trace| is_known && faults.iter().all(|fault| has_kind(trace, fault.kind));
        let mut trace = self.replay_best_build(renderer, pixel, sample, lacks_nothing)?;
        for PixelFault { kind, place, message, .. } in
            faults.into_iter().filter(|fault| fault.sample == Some(sample))
        {
            if !trace.faults.iter().any(|it| (it.kind, &it.file, it.line) == (kind, &place.file, place.line))
            {
                trace.not_reproduced.push(TracedFault {
                    kind,
                    file: place.file,
                    line: place.line,
                    message,
                    step: None,
                });
            }
        }
        if !trace.not_reproduced.is_empty() && renderer.settings().data.is_some() {
            trace
                .notices
                .push("a replay starts from the --data file, without what other samples wrote to it".into());
        }
        place_in_scene(&mut trace, renderer);
        Ok(trace)
    }

    fn replay_best_build(
        &mut self,
        renderer: &Renderer,
        pixel: [u32; 2],
        sample: u32,
        lacks_nothing: impl Fn(&Trace) -> bool,
    ) -> Result<Trace> {
        let debug = match self.kernel(renderer, Build::Debug) {
            Ok(kernel) => Ok(kernel.replay(renderer, pixel, sample)?),
            Err(error) => Err(error),
        };
        if debug.as_ref().is_ok_and(lacks_nothing) {
            return debug;
        }
        let mut optimized = self.kernel(renderer, Build::Optimized)?.replay(renderer, pixel, sample)?;
        let reason = match debug {
            Ok(debug) if optimized.faults.iter().all(|fault| has_kind(&debug, fault.kind)) => {
                return Ok(debug);
            }
            Ok(_) => "only the optimised build has this fault".to_owned(),
            Err(error) => format!("{error:#}"),
        };
        optimized.notices.push(format!("values are shown without variable names: {reason}"));
        Ok(optimized)
    }

    /// For a pixel whose details did not fit the frame's buffer.
    fn first_failing_sample(&mut self, renderer: &Renderer, pixel: [u32; 2], samples: u32) -> Result<u32> {
        let kernel = self.kernel(renderer, Build::Optimized)?;
        for sample in 0..samples {
            if !renderer.launch_probe(&mut kernel.probe, pixel, sample)?.findings.faults.is_empty() {
                return Ok(sample);
            }
        }
        Ok(0)
    }

    fn kernel(&mut self, renderer: &Renderer, build: Build) -> Result<&mut RecordingKernel> {
        let kept = if build == Build::Debug { &mut self.debug } else { &mut self.optimized };
        Ok(match kept {
            Some(kernel) => kernel,
            None => kept.insert(RecordingKernel::compile(renderer, build)?),
        })
    }
}

fn has_kind(trace: &Trace, kind: hotpixel_overlays::Kind) -> bool {
    trace.faults.iter().any(|fault| fault.kind == kind)
}

struct RecordingKernel {
    probe: Probe,
    replay: Replay,
    sources: BTreeMap<String, String>,
}

impl RecordingKernel {
    fn compile(renderer: &Renderer, build: Build) -> Result<Self> {
        let kernel = Kernel::build(renderer.settings().shader.as_deref(), build)?;
        let mut module = kernel.module()?;
        ensure!(
            !module.locations.files.is_empty(),
            "NVRTC left out the debug information, as 12.2 does when a function that a macro defines calls another"
        );
        let mut replay = Replay::new(renderer.device().memory())?;
        replay.insert_probes(&mut module, "tracer.ptx");
        Ok(Self { probe: renderer.compile_probe(module)?, replay, sources: kernel.sources })
    }

    fn replay(&mut self, renderer: &Renderer, pixel: [u32; 2], sample: u32) -> Result<Trace> {
        let launch = Launch { size: [1; 3], mapping: Mapping::Grid { origin: [0, 0] }, max_trace_depth: 1 };
        self.replay.begin_launch(&launch, [0, 0], 1)?;
        let capture = renderer.launch_probe(&mut self.probe, pixel, sample)?;
        let recording = self.replay.end_launch()?;
        let sources = |path: &str| {
            let source = Source::new(path, self.sources.get(path)?);
            Some(Source { built_in: Kernel::is_built_in(path), ..source })
        };
        let context = Context { capture: &capture, pixel: [0, 0], launch: 0, sources: &sources };
        Ok(Trace { pixel, ..self.replay.decode(&recording, &context)? })
    }
}

fn place_in_scene(trace: &mut Trace, renderer: &Renderer) {
    let (space, settings) = (renderer.space(), renderer.settings());
    trace.pixel_from_world = Some(space.pixel_from_tracer(&settings.camera, settings.size));
    if space.origin != glam::Vec3::ZERO || space.scale != 1.0 {
        let origin = space.origin.to_array().map(|coordinate| number(coordinate.into())).join(", ");
        let scale = number(space.scale.into());
        trace
            .notices
            .push(format!("for precision, rays see a point p of this scene at (p - ({origin})) * {scale}"));
    }
}
