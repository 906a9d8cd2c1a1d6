//! An error, as the window shows it.

use std::path::PathBuf;

use hotpixel_tracer::Error;
use hotpixel_viewer::{Excerpt, Problem};

const CONTEXT_LINES: u32 = 3;

pub fn describe(title: &str, error: &anyhow::Error) -> Problem {
    match error.downcast_ref() {
        Some(Error::Shader { log, .. }) => {
            Problem { title: title.to_owned(), detail: log.clone(), excerpt: first_error(log) }
        }
        _ => Problem { title: title.to_owned(), detail: format!("{error:#}"), excerpt: None },
    }
}

/// If the error is a shader's compile error, the files that the compiler read.
pub fn shader_files(error: &anyhow::Error) -> Option<&[PathBuf]> {
    match error.downcast_ref()? {
        Error::Shader { files, .. } => Some(files),
        _ => None,
    }
}

pub fn is_device_lost(error: &anyhow::Error) -> bool {
    use hotpixel_devices::Error::Lost;
    matches!(
        error.downcast_ref(),
        Some(Error::Device(Lost(_)) | Error::Instrument(hotpixel_instrument::Error::Device(Lost(_))))
    )
}

/// NVRTC writes "wood.cu(12): error: expected a ';'".
fn first_error(log: &str) -> Option<Excerpt> {
    let (file, line) = log.lines().find_map(|text| {
        let (place, _) = text
            .split_once("): ")
            .filter(|(_, rest)| rest.split(':').next().is_some_and(|level| level.contains("error")))?;
        let (file, line) = place.rsplit_once('(')?;
        Some((file, line.parse::<u32>().ok()?))
    })?;
    let source = std::fs::read_to_string(file).ok()?;
    let lines = (1_u32..).zip(source.trim_start_matches('\u{feff}').lines());
    let lines = lines.filter(|(number, _)| number.abs_diff(line) <= CONTEXT_LINES);
    Some(Excerpt {
        file: file.to_owned(),
        line,
        lines: lines.map(|(number, text)| (number, text.to_owned())).collect(),
    })
}
