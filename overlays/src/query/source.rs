//! The source lines that a capture carries, so that it explains itself on any machine.

use std::collections::{BTreeMap, BTreeSet};

use crate::text::{file_name, numbered_lines};
use crate::{Capture, Fault, Frame};

/// How many lines are kept on each side of one that a fault names.
const KEPT_CONTEXT_LINES: u32 = 12;

impl Frame {
    pub fn file_name(&self) -> &str {
        file_name(&self.file)
    }

    /// "shade.cu:6"; the name alone where there is no line.
    pub fn short(&self) -> String {
        match self.line {
            0 => self.file_name().to_owned(),
            line => format!("{}:{line}", self.file_name()),
        }
    }

    fn lines_around(&self, context_lines: u32) -> std::ops::RangeInclusive<u32> {
        self.line.saturating_sub(context_lines)..=self.line.saturating_add(context_lines)
    }
}

impl Capture {
    /// The lines that were kept, with their numbers, up to `context_lines` on each side of the frame's.
    pub fn excerpt(&self, frame: &Frame, context_lines: u32) -> Vec<(u32, &str)> {
        let lines = self.excerpts.get(&frame.file).into_iter();
        let lines = lines.flat_map(|lines| lines.range(frame.lines_around(context_lines)));
        lines.map(|(&number, text)| (number, text.as_str())).collect()
    }

    /// The calls that the fault's place is inlined at, innermost first.
    pub fn callers(&self, fault: &Fault) -> &[Frame] {
        self.first_evidence(fault)
            .and_then(|evidence| self.site_of(evidence).stack.get(1..))
            .unwrap_or_default()
    }

    /// Keeps the lines around every frame that the findings name. `read` is asked once for each file.
    pub fn add_excerpts(&mut self, mut read: impl FnMut(&str) -> Option<String>) {
        let places = self.findings.faults.iter().map(|fault| &fault.place);
        let mut wanted = BTreeMap::<&str, BTreeSet<u32>>::new();
        for frame in places.chain(self.findings.sites.iter().flat_map(|site| &site.stack)) {
            if frame.line > 0 {
                wanted.entry(&frame.file).or_default().extend(frame.lines_around(KEPT_CONTEXT_LINES));
            }
        }
        for (file, numbers) in wanted {
            let Some(source) = read(file) else { continue };
            let kept = numbered_lines(&source).filter(|(number, _)| numbers.contains(number));
            let excerpt = self.excerpts.entry(file.to_owned()).or_default();
            excerpt.extend(kept.map(|(number, text)| (number, text.to_owned())));
        }
    }
}
