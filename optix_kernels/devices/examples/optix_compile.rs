//! Compiles PTX files with OptiX, without launching them, and prints how long each took or why it failed.
//!
//! ```sh
//! HOTPIXEL_OPTIX_LOG=1 OPTIX_CACHE_MAXSIZE=0 cargo run -p hotpixel-devices --example optix_compile -- *.ptx
//! ```
//!
//! The first variable adds OptiX's log, with register counts and spills; the second turns its cache off.

use std::error::Error;
use std::time::Instant;

use hotpixel_devices::{Device, HitGroup, OptixDevice, Programs};

fn main() -> Result<(), Box<dyn Error>> {
    let device = OptixDevice::new()?;
    println!("{:#?}", device.info());
    for path in std::env::args().skip(1) {
        let ptx = std::fs::read_to_string(&path)?;
        let entry = |prefix: &str| {
            let names = ptx.split(".entry").skip(1).filter_map(|rest| rest.split('(').next());
            names.map(str::trim).find(|name| name.starts_with(prefix))
        };
        let programs = Programs {
            ptx: &ptx,
            parameters: if ptx.contains("hotpixel_params") { "hotpixel_params" } else { "params" },
            raygen: entry("__raygen__").ok_or("the module has no ray generation program")?,
            miss: &Vec::from_iter(entry("__miss__")),
            hit_groups: &[HitGroup { closest_hit: entry("__closesthit__"), any_hit: entry("__anyhit__") }],
            payload_words: 32,
            max_trace_depth: 1,
        };
        let start = Instant::now();
        match device.compile(&programs) {
            Ok(_) => println!("{path}: compiled in {:.3?}", start.elapsed()),
            Err(error) => println!("{path}: {error}"),
        }
    }
    Ok(())
}
