//! The built-in tracer, compiled with the probes that record it.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use hotpixel_instrument::{Checks, Launch, Mapping};
use hotpixel_overlays::trace::{Source, Trace};
use hotpixel_replay::{Context, Replay};
use hotpixel_tracer::{Build, Kernel, Probe, Renderer, Settings, Shader};

pub struct RecordingKernel {
    shader: Option<Arc<Shader>>,
    checks: Checks,
    probe: Probe,
    replay: Replay,
    sources: BTreeMap<String, String>,
}

impl RecordingKernel {
    /// The one that is kept, compiled anew if the renderer's shader or checks have changed.
    pub fn current<'a>(
        kept: &'a mut Option<Self>,
        renderer: &Renderer,
        build: Build,
    ) -> Result<&'a mut Self> {
        let Settings { shader, checks, .. } = renderer.settings();
        // The old one goes first, so that the new one gets its addresses and OptiX's cache can hit.
        kept.take_if(|kernel| (&kernel.shader, &kernel.checks) != (shader, checks));
        Ok(match kept {
            Some(kernel) => kernel,
            None => kept.insert(Self::compile(renderer, build)?),
        })
    }

    fn compile(renderer: &Renderer, build: Build) -> Result<Self> {
        let Settings { shader, checks, .. } = renderer.settings().clone();
        let kernel = Kernel::build(shader.as_deref(), build)?;
        let mut module = kernel.module()?;
        ensure!(
            !module.locations.files.is_empty(),
            "NVRTC left out the debug information, as 12.2 does when a function that a macro defines calls another"
        );
        let mut replay = Replay::new(renderer.device().memory())?;
        replay.insert_probes(&mut module, "tracer.ptx");
        Ok(Self { shader, checks, probe: renderer.compile_probe(module)?, replay, sources: kernel.sources })
    }

    /// Runs a sample without recording it.
    pub fn fails(&mut self, renderer: &Renderer, pixel: [u32; 2], sample: u32) -> Result<bool> {
        Ok(!renderer.launch_probe(&mut self.probe, pixel, sample)?.findings.faults.is_empty())
    }

    pub fn replay(&mut self, renderer: &Renderer, pixel: [u32; 2], sample: u32) -> Result<Trace> {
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
