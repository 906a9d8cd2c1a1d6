//! How a command ends: its files, its summary and its exit status.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result};
use hotpixel_overlays::{CAPTURE_NAME, Capture, Kind, printable, shell_line};

use crate::exit;
use crate::options::{FailOn, Output, path_word};

#[derive(Debug, Clone, Copy)]
pub enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    pub fn has_colour(self) -> bool {
        let is_terminal = match self {
            Self::Stdout => io::stdout().is_terminal(),
            Self::Stderr => io::stderr().is_terminal(),
        };
        let is_declined = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        is_terminal && !is_declined && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
    }

    /// For text that must not stand in the way of the outputs, which say the same. See also [`answer`].
    pub fn print(self, text: &str) {
        let _ = match self {
            Self::Stdout => io::stdout().write_all(text.as_bytes()),
            Self::Stderr => io::stderr().write_all(text.as_bytes()),
        };
    }
}

/// Prints a command's whole result, so a full disk is an error. A reader that has left, as `head` does, is not.
pub fn answer(text: impl AsRef<[u8]>) -> Result<()> {
    match io::stdout().write_all(text.as_ref()).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// One line on standard error.
pub fn note(text: &str) {
    Stream::Stderr.print(&format!("note: {}\n", printable(text)));
}

/// Says the error on standard error. It may hold a compiler's log, so its lines and tabs are kept.
pub fn fail(error: &anyhow::Error) -> exit::Status {
    let label = if Stream::Stderr.has_colour() { "\x1b[1;91merror\x1b[0m" } else { "error" };
    let lines: Vec<_> =
        format!("{error:#}").lines().map(|line| printable(&line.replace('\t', " "))).collect();
    Stream::Stderr.print(&format!("{label}: {}\n", lines.join("\n").trim_end()));
    exit::ERROR
}

impl FailOn {
    /// As [`matches`](Self::matches), with a note if something that was asked for could not have been found.
    pub fn judge(&self, capture: &Capture, found: impl Iterator<Item = Kind>) -> bool {
        let blind_spots = self.blind_spots(&capture.run.checked);
        if !blind_spots.is_empty() {
            note(&format!("--fail-on {} cannot match, since that was not checked", blind_spots.join(",")));
        }
        self.matches(capture, found)
    }
}

impl Output {
    /// Call before any long work.
    pub fn prepare(&self) -> Result<()> {
        Ok(hotpixel_overlays::prepare_folder(&self.folder)?)
    }

    /// Whether `--fail-on` matches.
    pub fn is_failure(&self, capture: &Capture) -> bool {
        let found = capture.findings.faults.iter().map(|fault| fault.kind);
        self.fail_on.as_ref().is_some_and(|fail_on| fail_on.judge(capture, found))
    }

    /// Adds to an error that the files in the folder are not this run's.
    pub fn disown_earlier_outputs(&self, error: anyhow::Error) -> anyhow::Error {
        if !hotpixel_overlays::holds_outputs(&self.folder) {
            return error;
        }
        let cause = format!("{error:#}");
        anyhow::anyhow!(
            "{}\nnote: the files in {} are from an earlier run",
            cause.trim_end(),
            self.folder.display()
        )
    }
}

/// Prints the summary and writes the outputs, in that order, so that a full disk does not cost the diagnosis.
/// Returns whether `--fail-on` matches.
pub fn conclude(capture: &Capture, output: &Output, stream: Stream) -> Result<bool> {
    stream.print(&hotpixel_overlays::summary(capture, stream.has_colour()));
    stream.print(&format!("{}: {}\n", printable(&capture.title()), capture.verdict()));

    let written = hotpixel_overlays::write_outputs(capture, &output.folder);
    let written = written.map_err(|error| output.disown_earlier_outputs(error.into()))?;
    for (from, to) in &written.moved_aside {
        note(&format!("{} was not hotpixel's, so it was renamed to {}", from.display(), to.display()));
    }
    let folder = printable(&output.folder.to_string_lossy());
    stream.print(&format!("wrote to {folder}: {}\n", written.names.join(", ")));
    for (purpose, command) in next_steps(capture, output) {
        stream.print(&format!("{purpose}: {}\n", shell_line(&command)));
    }
    Ok(output.is_failure(capture))
}

/// Commands to paste, for a capture with failing pixels.
fn next_steps(capture: &Capture, output: &Output) -> Vec<(&'static str, Vec<String>)> {
    let Some([x, y]) = capture.telling_pixel() else { return Vec::new() };
    let file = path_word(&output.folder.join(CAPTURE_NAME));
    let mut steps = vec![("to look closer", vec!["hotpixel".to_owned(), file])];
    let pixel = ["--pixel".to_owned(), format!("{x},{y}")];
    let replay = match capture.run.command.as_slice() {
        _ if !capture.traces.is_empty() => None,
        [_, verb, rest @ ..] if verb == "render" => {
            Some([&["hotpixel".to_owned(), "trace".to_owned()], rest, &pixel].concat())
        }
        [_, verb, rest @ ..] if verb == "run" => {
            Some([&["hotpixel".to_owned(), verb.clone()], &pixel, rest].concat())
        }
        _ => None,
    };
    steps.extend(replay.map(|command| ("to replay a pixel", command)));
    steps
}
