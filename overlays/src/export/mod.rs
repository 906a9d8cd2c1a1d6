//! What a capture is handed on as: pictures, a report, a terminal summary, and the folder that holds them.

mod canvas;
mod crops;
mod folder;
mod frame;
mod outputs;
mod report;
mod summary;

pub use outputs::{
    CAPTURE_NAME, Written, holds_outputs, prepare_folder, save_crops, save_screenshot, write_outputs,
};
pub use summary::{summary, text_report};

use crate::{Capture, counted, printable};

impl Capture {
    /// "ToyCar.gltf, 1280x720, 64 samples, optix".
    pub fn title(&self) -> String {
        let run = &self.run;
        let parts = [
            Some(run.subject.clone()),
            (self.pixel_count() > 0).then(|| format!("{}x{}", self.width, self.height)),
            (run.samples > 0).then(|| counted(run.samples.into(), "sample")),
            (!self.is_image()).then(|| run.backend.clone()),
        ];
        parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
    }
}

/// Arguments as a line to paste into a POSIX shell.
pub fn shell_line(arguments: &[String]) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./,:+".contains(c);
    let quote = |argument: &String| match argument {
        plain if !plain.is_empty() && plain.chars().all(is_plain) => plain.clone(),
        shown if printable(shown) == *shown => format!("'{}'", shown.replace('\'', r"'\''")),
        other => format!("$'{}'", other.as_bytes().escape_ascii()),
    };
    arguments.iter().map(quote).collect::<Vec<_>>().join(" ")
}
