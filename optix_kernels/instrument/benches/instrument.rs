//! Times parsing, instrumenting and printing: `cargo bench -p hotpixel-instrument -- [FILE.ptx...]`.
//!
//! Each module is also timed with its functions repeated, to show how the time grows. With `HOTPIXEL_PRINT`
//! set, the instrumented module is printed instead.

use std::error::Error;
use std::time::Instant;

use hotpixel_devices::{Device, cpu::CpuDevice};
use hotpixel_instrument::{Checks, Options, Recorder};
use hotpixel_ptx::{Function, Item};

fn instrument(text: &str) -> Result<String, Box<dyn Error>> {
    let options = Options {
        module_name: "module",
        checks: Checks::ALL,
        whole_pipeline: false,
        screened: Checks::NONE,
        focus: None,
    };
    Ok(Recorder::new(CpuDevice::new().memory())?.instrument(hotpixel_ptx::parse(text)?, &options)?.ptx)
}

/// The module with its entry points copied until it has about so many lines.
fn enlarged(text: &str, lines: usize) -> Result<String, Box<dyn Error>> {
    let mut module = hotpixel_ptx::parse(text)?;
    let entries: Vec<Function> = module.functions().filter(|function| function.is_entry).cloned().collect();
    let once = module.to_string().lines().count();
    let copy = |number: usize| {
        entries
            .iter()
            .map(move |entry| Function { name: format!("{}{number}", entry.name).into(), ..entry.clone() })
    };
    module.items.extend(copy(0).map(Item::Function));
    let added = (module.to_string().lines().count() - once).max(1);
    module.items.extend((1..lines.saturating_sub(once) / added).flat_map(copy).map(Item::Function));
    Ok(module.to_string())
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut paths: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    if paths.is_empty() {
        paths.push(concat!(env!("CARGO_MANIFEST_DIR"), "/../tracer/cuda/tracer.ptx").into());
    }
    for path in paths {
        let text = std::fs::read_to_string(&path)?;
        if std::env::var_os("HOTPIXEL_PRINT").is_some() {
            print!("{}", instrument(&text)?);
            continue;
        }
        println!("{path}");
        for text in [enlarged(&text, 400_000)?, enlarged(&text, 100_000)?, text].iter().rev() {
            let start = Instant::now();
            let result = instrument(text)?;
            let seconds = start.elapsed().as_secs_f64();
            println!(
                "{:>9} lines in, {:>9} out, {seconds:.3} s",
                text.lines().count(),
                result.lines().count()
            );
        }
    }
    Ok(())
}
