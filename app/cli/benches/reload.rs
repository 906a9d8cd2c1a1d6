//! Times the way from saving a file to the new picture, through the engine behind the viewer, and watches memory
//! while it does so. It needs NVRTC, and Linux for the memory.
//!
//! ```sh
//! cargo bench --bench reload                       # 5 saves of the shader and 5 of the scene
//! cargo bench --bench reload -- --seconds 600      # a soak for leaks
//! ```

use std::fs;
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::Parser;
use hotpixel::{Engine, Render};
use hotpixel_viewer::{Status, Update};

const MIN_ROUNDS: usize = 5;

#[derive(Parser)]
struct Arguments {
    /// Go on for this long
    #[arg(long, default_value_t = 0)]
    seconds: u64,
    /// Give the shader a NaN
    #[arg(long)]
    faulty: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
    #[command(flatten)]
    options: Render,
}

fn main() -> Result<()> {
    let Arguments { seconds, faulty, mut options, .. } = Arguments::parse();
    let folder = tempfile::tempdir()?;
    let scene = fs::read(
        options.scene.take().unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/demo.glb").into()),
    )?;
    let (scene_path, shader_path) = (folder.path().join("scene.glb"), folder.path().join("shader.cu"));
    fs::write(&scene_path, &scene)?;
    fs::write(&shader_path, shader(0, faulty))?;
    (options.scene, options.shader) = (Some(scene_path.clone()), Some(shader_path.clone()));
    options.spp.get_or_insert(1);

    let ((requests, requested), (send, updates)) = (channel(), channel());
    let engine = Engine::new(options, requested, move |update| drop(send.send(update)));
    let engine = std::thread::spawn(|| engine.run());
    println!("start to first picture   {:.2?}", next_picture(&updates)?);

    let start = Instant::now();
    let (mut shader_times, mut scene_times) = (Vec::new(), Vec::new());
    while shader_times.len() < MIN_ROUNDS || start.elapsed().as_secs() < seconds {
        let round = shader_times.len() + 1;
        fs::write(&shader_path, shader(round, faulty))?;
        shader_times.push(next_picture(&updates)?);
        fs::write(&scene_path, &scene)?;
        scene_times.push(next_picture(&updates)?);
        if round.is_power_of_two() || round.is_multiple_of(32) {
            let times = (shader_times[round - 1], scene_times[round - 1]);
            println!("round {round:<4} {} {times:.2?}", resources()?);
        }
    }
    println!("round {:<4} {}", shader_times.len(), resources()?);
    for (what, mut times) in [("shader", shader_times), ("scene", scene_times)] {
        times.sort();
        println!(
            "{what:<6} saved to picture   median {:.2?}, worst {:.2?}",
            times[times.len() / 2],
            times[times.len() - 1]
        );
    }
    drop(requests);
    engine.join().expect("the engine does not panic").map(drop)
}

/// Different in every round and every run, so that no cache has seen it.
fn shader(round: usize, faulty: bool) -> String {
    let process = std::process::id();
    let fault = if faulty { "surface.emission.x += sqrtf(hit.position.x);" } else { "" };
    format!(
        "#include \"hotpixel.cuh\"
        __device__ void shade(const Hit& hit, Surface& surface) {{
            surface.roughness = 0.5f + 0.4f * sinf(hit.position.x * {round}.{process}f);
            {fault}
        }}"
    )
}

/// The time until a picture comes. Returns once the engine is idle again.
fn next_picture(updates: &Receiver<Update>) -> Result<Duration> {
    let start = Instant::now();
    let mut took = None;
    loop {
        match (updates.recv()?, took) {
            (Update::Capture(_), None) => took = Some(start.elapsed()),
            (Update::Status(Status::Idle), Some(took)) => return Ok(took),
            (Update::Problem(Some(problem)), _) => bail!("{}: {}", problem.title, problem.detail),
            _ => {}
        }
    }
}

fn resources() -> Result<String> {
    let status = fs::read_to_string("/proc/self/status")?;
    let wanted =
        status.lines().filter(|line| ["VmRSS", "VmSize", "Threads"].iter().any(|key| line.starts_with(key)));
    let host = wanted.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ");
    let card = Command::new("nvidia-smi").args(["--query-gpu=memory.used", "--format=csv,noheader"]).output();
    let card = card.map_or("none".into(), |output| String::from_utf8_lossy(&output.stdout).trim().to_owned());
    Ok(format!("{host} Files: {} GPU: {card}", fs::read_dir("/proc/self/fd")?.count()))
}
