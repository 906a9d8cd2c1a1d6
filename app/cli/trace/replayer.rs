//! Chooses the sample and the build of the built-in tracer to replay.
//!
//! The `-G` build is tried first, since only it names variables. It always runs on the CPU: OptiX (driver 580)
//! had not compiled it with probes and checks after 35 s. It is another program than the frame's, and rounds
//! differently. Where it lacks a fault of the frame, has one more, or cannot be built, the optimised build is
//! replayed instead, on the frame's own device.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use hotpixel_devices::Backend;
use hotpixel_devices::cpu::CpuDevice;
use hotpixel_overlays::trace::{Trace, TracedFault};
use hotpixel_overlays::{Capture, Kind, PixelFault, number};
use hotpixel_tracer::{Build, Region, Renderer, Settings};

use super::kernel::RecordingKernel;

/// Keeps what it has compiled for as long as the shader and the checks stay. Make a new one for a new scene.
#[derive(Default)]
pub struct PixelTracer {
    is_optimized_only: bool,
    debug: Option<RecordingKernel>,
    optimized: Option<RecordingKernel>,
    /// The scene on the CPU, for a frame that OptiX renders.
    stand_in: Option<Renderer>,
}

impl PixelTracer {
    /// One that never tries the `-G` build.
    pub fn optimized_only() -> Self {
        Self { is_optimized_only: true, ..Self::default() }
    }

    /// `frame` is the renderer's latest capture. With no `sample`, it takes the first that failed there.
    pub fn trace(
        &mut self,
        renderer: &Renderer,
        frame: &Capture,
        pixel: [u32; 2],
        sample: Option<u32>,
    ) -> Result<Trace> {
        let faults = frame.pixel(pixel).map_or_else(Vec::new, |info| info.faults);
        let chosen = match (sample, faults.first()) {
            (Some(sample), _) | (None, Some(&PixelFault { sample: Some(sample), .. })) => sample,
            (None, Some(_)) => self.first_failing_sample(renderer, pixel, frame.run.samples)?,
            (None, None) => 0,
        };
        let of_pixel = (chosen < frame.run.samples).then(|| faults.iter().map(|fault| fault.kind).collect());
        let mut trace = self.replay_best_build(renderer, pixel, chosen, of_pixel)?;

        let was_searched_in_vain = sample.is_none() && trace.faults.is_empty();
        for PixelFault { kind, place, message, sample, .. } in faults {
            let expected = TracedFault { kind, file: place.file, line: place.line, message, step: None };
            // Builds differ in which of a loop's lines they take for its head.
            let is_it = |fault: &TracedFault| {
                fault.kind == kind
                    && fault.file == expected.file
                    && (fault.line == place.line || kind == Kind::Runaway)
            };
            if sample.map_or(was_searched_in_vain, |sample| sample == chosen)
                && !trace.faults.iter().any(is_it)
            {
                trace.not_reproduced.push(expected);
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

    /// `of_pixel` holds the kinds that the frame had in any of its samples, if this is one of them.
    fn replay_best_build(
        &mut self,
        renderer: &Renderer,
        pixel: [u32; 2],
        sample: u32,
        of_pixel: Option<BTreeSet<Kind>>,
    ) -> Result<Trace> {
        let debug = (!self.is_optimized_only).then(|| self.replay_debug_build(renderer, pixel, sample));
        let debug = match debug {
            Some(Ok(debug)) if Some(kinds(&debug)) == of_pixel => return Ok(debug),
            other => other,
        };
        let kernel = RecordingKernel::current(&mut self.optimized, renderer, Build::Optimized)?;
        let mut optimized = kernel.replay(renderer, pixel, sample)?;
        let reason = match debug {
            None => return Ok(optimized),
            Some(Ok(debug)) if kinds(&debug) == kinds(&optimized) => return Ok(debug),
            Some(Ok(debug)) if debug.faults.is_empty() => "the unoptimised build has no fault".to_owned(),
            Some(Ok(debug)) => {
                let faults =
                    debug.faults.iter().map(|fault| format!("{} at {}", fault.kind.name(), fault.place()));
                format!("the unoptimised build has {} instead", faults.collect::<Vec<_>>().join(", "))
            }
            Some(Err(error)) => format!("{error:#}"),
        };
        optimized.notices.push(format!("values are shown without variable names: {reason}"));
        Ok(optimized)
    }

    fn replay_debug_build(&mut self, renderer: &Renderer, pixel: [u32; 2], sample: u32) -> Result<Trace> {
        if renderer.device().backend() == Backend::Cpu {
            return RecordingKernel::current(&mut self.debug, renderer, Build::Debug)?
                .replay(renderer, pixel, sample);
        }
        let region = Some(Region { x: 0, y: 0, width: 1, height: 1 });
        let settings = Settings { region, ..renderer.settings().clone() };
        let stand_in = match &mut self.stand_in {
            Some(stand_in) => stand_in,
            none => {
                // With no NVRTC, fail before the scene is built a second time.
                hotpixel_tracer::find_nvrtc().first().ok_or(hotpixel_tracer::Error::NoNvrtc)?;
                none.insert(Renderer::new(
                    Arc::new(CpuDevice::new()),
                    renderer.scene().clone(),
                    settings.clone(),
                )?)
            }
        };
        if *stand_in.settings() != settings {
            stand_in.update(settings)?;
        }
        let kernel = RecordingKernel::current(&mut self.debug, stand_in, Build::Debug)?;
        let mut trace = kernel.replay(stand_in, pixel, sample)?;
        trace.notices.push("replayed on the CPU, for variable names; `hotpixel trace --optimized` gives the GPU's own values".into());
        Ok(trace)
    }

    /// For a pixel whose details did not fit the frame's buffer.
    fn first_failing_sample(&mut self, renderer: &Renderer, pixel: [u32; 2], samples: u32) -> Result<u32> {
        let kernel = RecordingKernel::current(&mut self.optimized, renderer, Build::Optimized)?;
        for sample in 0..samples {
            if kernel.fails(renderer, pixel, sample)? {
                return Ok(sample);
            }
        }
        Ok(0)
    }
}

fn kinds(trace: &Trace) -> BTreeSet<Kind> {
    trace.faults.iter().map(|fault| fault.kind).collect()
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
