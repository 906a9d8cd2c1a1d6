//! The command line, end to end through the binary, on the CPU device.

#[path = "../common/mod.rs"]
mod common;

mod arguments;
mod faults;
mod files;
mod narrowing;

use common::{BUG_OPTIONS, Finished, Scratch, bug};

/// Runs `hotpixel render` on one of the known cases.
fn render_case(scratch: &Scratch, name: &str, more: &[&str]) -> Finished {
    scratch.hotpixel(&[&["render", &bug(name), "--backend", "cpu"], &BUG_OPTIONS[..], more].concat())
}

/// But for `invalid_ray`, which follows from a NaN normal wherever a path goes on.
fn kinds(report: &serde_json::Value) -> Vec<&str> {
    let faults = report["faults"].as_array().unwrap();
    let kinds: std::collections::BTreeSet<_> =
        faults.iter().map(|fault| fault["kind"].as_str().unwrap()).collect();
    kinds.into_iter().filter(|&kind| kind != "invalid_ray").collect()
}
