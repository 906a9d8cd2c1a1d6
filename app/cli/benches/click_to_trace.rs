//! Times the way from a click on a pixel to its trace, through the engine behind the viewer.
//!
//! ```sh
//! cargo bench --bench click_to_trace
//! cargo bench --bench click_to_trace -- "$PWD/assets/demo-healthy.glb" --shader "$PWD/assets/shaders/thin_film.cu"
//! ```

use std::sync::mpsc::channel;
use std::time::Instant;

use anyhow::{Result, anyhow, bail};
use clap::Parser;
use hotpixel::{Engine, Render};
use hotpixel_viewer::{Request, Update};

/// Pixels are taken from a grid of this many to a side, and as many again from those that failed.
const GRID: u32 = 8;

#[derive(Parser)]
struct Arguments {
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
    #[command(flatten)]
    options: Render,
}

fn main() -> Result<()> {
    let mut options = Arguments::parse().options;
    options.spp.get_or_insert(1);
    let ((requests, requested), (send, updates)) = (channel(), channel());
    let engine = Engine::new(options, requested, move |update| drop(send.send(update)));
    let engine = std::thread::spawn(|| engine.run());
    let frame = loop {
        match updates.recv()? {
            Update::Capture(capture) => break capture,
            Update::Problem(Some(problem)) => bail!("{}: {}", problem.title, problem.detail),
            _ => {}
        }
    };

    let along = |cell: u32, side: u32| (2 * cell + 1) * side / (2 * GRID);
    let grid =
        (0..GRID * GRID).map(|cell| [along(cell % GRID, frame.width), along(cell / GRID, frame.height)]);
    let sightings = &frame.findings.sightings;
    let failing = sightings.iter().step_by(1 + sightings.len() / (GRID * GRID) as usize);
    let mut clicks = Vec::new();
    for pixel in grid.chain(failing.map(|sighting| frame.coordinates(sighting.pixel))) {
        let start = Instant::now();
        requests.send(Request::Trace { pixel, sample: None })?;
        let trace = loop {
            if let Update::Trace(trace) = updates.recv()? {
                break trace.map_err(|message| anyhow!(message))?;
            }
        };
        clicks.push((start.elapsed(), trace.steps.len(), trace.not_reproduced.len()));
    }

    println!("first click, which compiles   {:.2?}", clicks.remove(0).0);
    clicks.sort();
    for (name, (took, steps, _)) in
        [("median", clicks[clicks.len() / 2]), ("worst", clicks[clicks.len() - 1])]
    {
        println!("{name:6} of {:3} later clicks    {took:.2?} for {steps} steps", clicks.len());
    }
    println!("faults not reproduced         {}", clicks.iter().map(|click| click.2).sum::<usize>());
    // The driver must not be unloaded under the engine.
    drop(requests);
    engine.join().map(drop).map_err(|_| anyhow!("the engine panicked"))
}
