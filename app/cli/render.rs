//! `hotpixel render`.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;
use hotpixel_overlays::{Capture, printable};
use hotpixel_tracer::{Pace, Renderer};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::options::{Output, Render};
use crate::outcome::{self, Stream};
use crate::{exit, interrupt};

pub const EXAMPLES: &str = "\
Examples:
  hotpixel render                                        The demo scene, into hotpixel-out/
  hotpixel render car.glb --size 1920x1080 --spp 256 --env studio.hdr -o car
  hotpixel render car.glb --shader paint.cu --fail-on nan,inf
  hotpixel render car.glb --solo Wheel --region 400,220,64,64
  hotpixel render frame.exr                              The NaN, Inf and negative pixels of any EXR

Ctrl+C stops early and saves the samples so far.";

/// A device that is lost takes its memory with it, so a long render is read back now and then.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(10);
const RENDER_TIME_PER_CHECKPOINT: u32 = 50;

#[derive(Debug, Clone, Args)]
pub struct RenderArguments {
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub options: Render,
}

/// A capture, and what cut it short if anything did.
struct Gathered {
    capture: Capture,
    error: Option<anyhow::Error>,
}

pub fn render(RenderArguments { output, options }: RenderArguments) -> Result<exit::Status> {
    let gathered = match options.image() {
        Some(path) => open(path, &options),
        None => gather(&options, &output),
    };
    let Gathered { capture, error } = gathered.map_err(|error| output.disown_earlier_outputs(error))?;
    let is_failure = outcome::conclude(&capture, &output, Stream::Stdout)?;
    match error {
        Some(error) => Err(error),
        None if is_failure => Ok(exit::MATCHED),
        None if interrupt::requested() => Ok(exit::INTERRUPTED),
        None => Ok(exit::SUCCESS),
    }
}

/// A capture or an image, which needs no rendering.
fn open(path: &Path, options: &Render) -> Result<Gathered> {
    let capture = Capture::open(path)?;
    let mut ignored: Vec<_> = options.given().map(|(option, _)| option).collect();
    ignored.dedup();
    if !ignored.is_empty() {
        outcome::note(&format!("{} is an image, so this is ignored: {}", path.display(), ignored.join(", ")));
    }
    interrupt::defer()?;
    Ok(Gathered { capture, error: None })
}

fn gather(options: &Render, output: &Output) -> Result<Gathered> {
    let mut renderer = options.renderer()?;
    let total = options.samples(&renderer);
    if options.data.is_some() && options.shader.is_none() {
        outcome::note("nothing reads --data, since there is no --shader");
    }
    if let Some(shader) = &renderer.settings().shader {
        shader.warnings().lines().for_each(|line| Stream::Stderr.print(&(printable(line) + "\n")));
    }
    // Until here there was nothing to save, and Ctrl+C ended the process at once.
    interrupt::defer()?;
    output.prepare()?;

    let mut checkpoint = None;
    let result =
        refine(&mut renderer, options, total, &mut checkpoint).and_then(|()| options.capture(&mut renderer));
    let mut gathered = match (result, checkpoint) {
        (Ok(capture), _) => Gathered { capture, error: None },
        (Err(error), Some(capture)) => Gathered { capture, error: Some(error) },
        (Err(error), None) => return Err(error),
    };
    let run = &mut gathered.capture.run;
    if run.samples < total {
        let cause = if gathered.error.is_some() { "stopped by an error" } else { "interrupted" };
        run.notices.insert(0, format!("{cause} after {} of {total} samples", run.samples));
    }
    Ok(gathered)
}

/// Takes at least one sample, and stops early if interrupted.
fn refine(
    renderer: &mut Renderer,
    options: &Render,
    total: u32,
    checkpoint: &mut Option<Capture>,
) -> Result<()> {
    let style = ProgressStyle::with_template(
        "{prefix} {bar:32.cyan/dim} {pos}/{len} samples, {eta} left  {msg:.red}",
    )?;
    let bar = ProgressBar::new(total.into())
        .with_style(style.progress_chars("━╸─"))
        .with_finish(ProgressFinish::AndClear);
    bar.set_prefix(printable(&renderer.device().description()));
    let mut next_checkpoint = Instant::now() + CHECKPOINT_INTERVAL;
    loop {
        renderer.render(total, Pace::Unattended)?;
        if renderer.samples() >= total || interrupt::requested() {
            return Ok(());
        }
        bar.set_position(renderer.samples().into());
        if renderer.faults() > 0 {
            bar.set_message("faults found");
        }
        if Instant::now() > next_checkpoint {
            let start = Instant::now();
            *checkpoint = Some(options.capture(renderer)?);
            next_checkpoint =
                Instant::now() + CHECKPOINT_INTERVAL.max(start.elapsed() * RENDER_TIME_PER_CHECKPOINT);
        }
    }
}
