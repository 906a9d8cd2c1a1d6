//! `hotpixel render`.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;
use hotpixel_overlays::{Capture, printable};
use hotpixel_tracer::Renderer;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::interrupt;
use crate::options::{Output, Render};
use crate::outcome::{self, Stream};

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

pub fn render(RenderArguments { output, options }: RenderArguments) -> Result<ExitCode> {
    let Gathered { capture, error } =
        gather(&options, &output).map_err(|error| output.disown_earlier_outputs(error))?;
    let is_failure = outcome::conclude(&capture, &output, Stream::Stdout)?;
    match error {
        Some(error) => Err(error),
        None if is_failure => Ok(outcome::MATCHED.into()),
        None if interrupt::requested() => Ok(interrupt::STATUS.into()),
        None => Ok(ExitCode::SUCCESS),
    }
}

fn gather(options: &Render, output: &Output) -> Result<Gathered> {
    if let Some(path) = options.image() {
        let capture = Capture::open(path)?;
        if options.shader.is_some()
            || options.env.is_some()
            || options.size.is_some()
            || options.spp.is_some()
        {
            outcome::note(&format!(
                "{} is an image, so the options for rendering are ignored",
                path.display()
            ));
        }
        interrupt::defer()?;
        return Ok(Gathered { capture, error: None });
    }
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
        renderer.render(total)?;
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
            next_checkpoint = Instant::now() + CHECKPOINT_INTERVAL.max(start.elapsed() * 50);
        }
    }
}
