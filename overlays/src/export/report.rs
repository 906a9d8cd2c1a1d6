//! `report.json`, for scripts. Fields may be added to a format; none is renamed or removed.

use std::io::{self, Write};

use serde::Serialize;

use crate::file::SIGNATURE;
use crate::{Capture, FORMAT_VERSION, Fault, Frame, Kind, SceneProblem, Unchecked};

const MAX_OBJECTS_PER_FAULT: usize = 16;

#[derive(Serialize)]
struct Report<'a> {
    format: i32,
    generator: String,
    subject: &'a str,
    command: &'a [String],
    backend: &'a str,
    width: u32,
    height: u32,
    samples: u32,
    launches: u32,
    triangles: u64,
    render_seconds: f64,
    checked: &'a [Kind],
    failing_pixels: u64,
    faults: Vec<ReportedFault<'a>>,
    scene_problems: &'a [SceneProblem],
    unchecked: &'a [Unchecked],
    notices: &'a [String],
    outputs: &'a [String],
}

#[derive(Serialize)]
struct ReportedFault<'a> {
    kind: Kind,
    #[serde(flatten)]
    place: &'a Frame,
    pixels: u64,
    events: u64,
    first_pixel: Option<[u32; 2]>,
    message: String,
    objects: Vec<String>,
    first_launch: Option<u32>,
    launch_index: Option<u32>,
    inlined_at: &'a [Frame],
}

/// `outputs` names the files that belong to this run.
pub fn write(capture: &Capture, outputs: &[String], mut out: impl Write) -> io::Result<()> {
    let run = &capture.run;
    let faults = capture.findings.faults.iter().zip(capture.fault_objects()).zip(capture.first_launches());
    let report = Report {
        format: FORMAT_VERSION,
        generator: format!("{SIGNATURE} {}", env!("CARGO_PKG_VERSION")),
        subject: &run.subject,
        command: &run.command,
        backend: &run.backend,
        width: capture.width,
        height: capture.height,
        samples: run.samples,
        launches: run.launches,
        triangles: run.triangles,
        render_seconds: run.render_seconds,
        checked: &run.checked,
        failing_pixels: capture.failing_pixels(),
        faults: faults.map(|((fault, objects), launch)| reported(capture, fault, &objects, launch)).collect(),
        scene_problems: &capture.scene_problems,
        unchecked: &capture.unchecked,
        notices: &run.notices,
        outputs,
    };
    serde_json::to_writer_pretty(&mut out, &report)?;
    writeln!(out)
}

fn reported<'a>(
    capture: &'a Capture,
    fault: &'a Fault,
    objects: &[u32],
    first_launch: Option<u32>,
) -> ReportedFault<'a> {
    ReportedFault {
        kind: fault.kind,
        place: &fault.place,
        pixels: fault.pixels,
        events: fault.events,
        first_pixel: fault.first_pixel,
        message: capture.message(fault),
        objects: objects.iter().take(MAX_OBJECTS_PER_FAULT).map(|&id| capture.object_name(id)).collect(),
        first_launch,
        launch_index: capture.first_evidence(fault).map(|evidence| evidence.thread),
        inlined_at: capture.callers(fault),
    }
}
