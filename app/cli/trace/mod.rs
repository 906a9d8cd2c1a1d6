//! `hotpixel trace`, and the replays that the viewer asks for.

mod json;
mod kernel;
mod replayer;
mod text;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueHint};
use hotpixel_overlays::Capture;
use hotpixel_overlays::trace::Trace;
pub use replayer::PixelTracer;
pub use text::describe;

use crate::exit;
use crate::options::{FailOn, Output, Render, parse_fail_on, parse_pixel};
use crate::outcome::{self, Stream};

pub const EXAMPLES: &str = "\
Examples:
  hotpixel trace car.glb --shader paint.cu --pixel 412,230       Its first failing sample
  hotpixel trace car.glb --pixel 412,230 --sample 3 --all        Every step of one sample
  hotpixel trace car.glb --pixel 412,230 -o bug                  Also save a capture that holds the trace
  hotpixel trace bug/capture.exr --pixel 412,230                 Print a saved trace

Give the options of the render, since they decide what each sample does.";

#[derive(Debug, Clone, Args)]
pub struct TraceArguments {
    /// The pixel to replay; 0,0 is top left
    #[arg(long, value_name = "X,Y", value_parser = parse_pixel)]
    pixel: [u32; 2],
    /// The sample to replay, from 0 [default: the first that fails, else 0]
    #[arg(long, value_name = "N")]
    sample: Option<u32>,
    /// Replay the optimised code on the frame's own device; values then have no variable names
    #[arg(long)]
    optimized: bool,
    /// Print every step, not only those around the fault
    #[arg(long)]
    all: bool,
    /// Print the whole trace as JSON
    #[arg(long)]
    json: bool,
    /// Also render the frame, and write its outputs here with the trace in the capture
    #[arg(short = 'o', long = "output", value_name = "DIR", value_hint = ValueHint::DirPath)]
    folder: Option<PathBuf>,
    /// Exit with status 1 if the pixel has any fault, or one of these kinds
    #[arg(long, value_name = "any|LIST", value_parser = parse_fail_on)]
    fail_on: Option<FailOn>,
    #[command(flatten)]
    options: Render,
}

pub fn trace(arguments: TraceArguments) -> Result<exit::Status> {
    let output = arguments.folder.clone().map(|folder| Output { folder, fail_on: None });
    let find = || match arguments.options.image() {
        Some(path) => arguments.saved_trace(path),
        None => arguments.replay(),
    };
    let (capture, trace) = match &output {
        Some(output) => {
            output.prepare().and_then(|()| find()).map_err(|error| output.disown_earlier_outputs(error))?
        }
        None => find()?,
    };
    let printed = outcome::answer(match (arguments.json, arguments.all) {
        (true, _) => json::describe(&trace)?,
        (false, true) => text::describe_every_step(&trace, Stream::Stdout.has_colour()),
        (false, false) => describe(&trace, Stream::Stdout.has_colour()),
    });
    if let Some(output) = &output {
        outcome::conclude(&capture, output, Stream::Stderr)?;
    }
    printed?;
    let kinds = trace.faults.iter().chain(&trace.not_reproduced).map(|fault| fault.kind);
    let is_failure = arguments.fail_on.is_some_and(|fail_on| fail_on.judge(&capture, kinds));
    Ok(if is_failure { exit::MATCHED } else { exit::SUCCESS })
}

impl TraceArguments {
    fn replay(&self) -> Result<(Capture, Arc<Trace>)> {
        let (device, inputs) = self.options.load_with_device(None)?;
        let mut settings = self.options.settings(&inputs)?;
        let ([x, y], [width, height]) = (self.pixel, settings.size);
        ensure!(x < width && y < height, "pixel {x},{y} is outside the {width}x{height} picture");
        if self.folder.is_none() {
            settings.region = Some(hotpixel_tracer::Region { x, y, width: 1, height: 1 });
        }
        let mut renderer = hotpixel_tracer::Renderer::new(device, inputs.scene, settings)?;
        let total = self.options.samples(&renderer);
        while renderer.samples() < total {
            renderer.render(total, hotpixel_tracer::Pace::Unattended)?;
        }
        let mut capture = self.options.capture(&mut renderer)?;
        let mut tracer = if self.optimized { PixelTracer::optimized_only() } else { PixelTracer::default() };
        let trace = Arc::new(tracer.trace(&renderer, &capture, self.pixel, self.sample)?);
        capture.traces.push(trace.clone());
        Ok((capture, trace))
    }

    fn saved_trace(&self, path: &Path) -> Result<(Capture, Arc<Trace>)> {
        let capture = Capture::open(path)?;
        let is_wanted = |trace: &&Arc<Trace>| {
            trace.pixel == self.pixel && self.sample.is_none_or(|sample| sample == trace.sample)
        };
        let Some(trace) = capture.traces.iter().find(is_wanted).cloned() else {
            let held: Vec<_> = capture.traces.iter().map(|trace| trace.title()).collect();
            ensure!(held.is_empty(), "{} holds no such trace, only: {}", path.display(), held.join("; "));
            bail!("{} holds no trace; name the scene instead, to replay a pixel", path.display());
        };
        Ok((capture, trace))
    }
}
