//! The `hotpixel` command.
//!
//! ```text
//! options ──► setup ──► render ──────────────┐
//!               │       run (an application) ┴─► outcome: files, summary, exit status
//!               ├─────► trace
//!               └─────► engine ◄──► the viewer's window          (started by `view`)
//! ```
#![deny(unsafe_code)]

mod doctor;
mod engine;
mod exit;
mod interrupt;
mod options;
mod outcome;
mod picks;
mod pose;
mod render;
#[cfg(unix)]
mod run;
mod setup;
mod trace;
mod view;

use clap::{CommandFactory, Parser, Subcommand};

pub use crate::engine::Engine;
pub use crate::options::Render;
use crate::render::RenderArguments;

const EXAMPLES: &str = "\
Examples:
  hotpixel                                      Open the demo scene
  hotpixel car.glb --shader paint.cu            Open a scene; saving either file renders it again
  hotpixel hotpixel-out/capture.exr             Reopen a capture, or any EXR or HDR image
  hotpixel render car.glb --fail-on any         Write the overlays and report.json, with no window
  hotpixel trace car.glb --pixel 412,230        Replay one pixel, line by line
  hotpixel run -- ./my_optix_app --frames 4     Check your own OptiX application

Exit status: 0; 1 when --fail-on matches; 2 for an error.";

/// Shows which pixels of an OptiX render went wrong, and the line of code that did it
///
/// With no command, opens SCENE in the viewer; where there is no display, does what `render` does.
#[derive(Parser)]
#[command(name = "hotpixel", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    view: RenderArguments,
}

#[derive(Subcommand)]
enum Command {
    /// Render a scene with no window, and write its overlays, capture and report
    #[command(after_help = render::EXAMPLES)]
    Render(RenderArguments),
    /// Replay one sample of a pixel, and print its lines, variables, rays and printf output
    #[command(after_help = trace::EXAMPLES)]
    Trace(trace::TraceArguments),
    /// Check an unmodified OptiX application as it runs (x86-64 Linux)
    #[cfg(unix)]
    #[command(after_help = run::EXAMPLES)]
    Run(run::RunArguments),
    /// Say what this machine has for hotpixel, and how to get what it lacks
    Doctor,
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(hotpixel completions bash)")]
    Completions { shell: clap_complete::Shell },
}

/// Runs the command in the process's arguments.
pub fn main() -> ! {
    let arguments = Arguments::parse();
    let result = match arguments.command {
        None => view::view(arguments.view),
        Some(Command::Render(arguments)) => render::render(arguments),
        Some(Command::Trace(arguments)) => trace::trace(arguments),
        #[cfg(unix)]
        Some(Command::Run(arguments)) => run::run(arguments),
        Some(Command::Doctor) => doctor::doctor(),
        Some(Command::Completions { shell }) => completions(shell),
    };
    exit::now(result.unwrap_or_else(|error| outcome::fail(&error)))
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<exit::Status> {
    // Into memory first: the generator panics when its reader has gone.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "hotpixel", &mut script);
    outcome::answer(script)?;
    Ok(exit::SUCCESS)
}

#[test]
fn the_arguments_are_well_formed() {
    Arguments::command().debug_assert();
}
