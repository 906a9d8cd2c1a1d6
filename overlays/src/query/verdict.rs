//! The outcome in one line, which never claims more than was checked.

use crate::{Capture, Kind, counted};

impl Capture {
    /// How many pixels have any fault.
    pub fn failing_pixels(&self) -> u64 {
        self.findings.sightings.chunk_by(|a, b| a.pixel == b.pixel).count() as u64
    }

    pub fn verdict(&self) -> String {
        let checked = &self.run.checked;
        let mut verdict = match self.findings.faults.len() as u64 {
            0 if checked.is_empty() || self.run.launches == 0 && !self.is_image() => {
                return "nothing was checked".to_owned();
            }
            0 if self.is_image() => "no NaN or infinite pixels".to_owned(),
            0 if !self.unchecked.is_empty() => "nothing found in the code that was checked".to_owned(),
            0 if checked.len() < Kind::ALL.len() => "nothing found".to_owned(),
            0 => "no faults found".to_owned(),
            faults if self.findings.sightings.is_empty() => counted(faults, "fault"),
            faults => format!("{} in {}", counted(faults, "fault"), counted(self.failing_pixels(), "pixel")),
        };
        if checked.is_empty() {
            verdict += "; no code was checked";
        } else if checked.len() < Kind::ALL.len() && !self.is_image() {
            let names: Vec<_> = checked.iter().map(|kind| kind.name()).collect();
            verdict += &format!("; checked only for {}", names.join(", "));
        }
        if !self.unchecked.is_empty() {
            verdict += &format!("; {} ran unchecked", counted(self.unchecked.len() as u64, "module"));
        }
        if !self.scene_problems.is_empty() {
            verdict +=
                &format!("; {} in the scene's data", counted(self.scene_problems.len() as u64, "problem"));
        }
        verdict
    }

    /// Whether this is someone else's picture, of which only the pixels are known.
    pub fn is_image(&self) -> bool {
        self.run.backend == crate::Run::IMAGE_BACKEND
    }
}
