//! Running the `hotpixel` binary in a scratch folder, for every end-to-end test.
#![allow(dead_code, reason = "each test binary uses its own part")]

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// The options under which the cases in `tests/data/bugs` have their known pixel counts.
pub const BUG_OPTIONS: [&str; 6] = ["--size", "64x64", "--spp", "1", "--max-depth", "1"];

/// A file of the repository, as an argument.
pub fn repository_file(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

pub fn bug(name: &str) -> String {
    repository_file(&format!("tests/data/bugs/{name}"))
}

/// The rows of a table in `tests/data/bugs`, without its heading.
pub fn expectations(name: &str) -> Vec<Vec<String>> {
    let table = std::fs::read_to_string(bug(name)).unwrap();
    table.lines().skip(1).map(|row| row.split('\t').map(String::from).collect()).collect()
}

/// A working directory that is removed afterwards.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// The binary, to be started here with no display.
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.inside(Command::new(env!("CARGO_BIN_EXE_hotpixel")), arguments)
    }

    /// As [`command`](Self::command), after a line of shell such as `ulimit -f 8`.
    pub fn command_after(&self, preamble: &str, arguments: &[&str]) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{preamble}; exec \"$0\" \"$@\""), env!("CARGO_BIN_EXE_hotpixel")]);
        self.inside(shell, arguments)
    }

    fn inside(&self, mut command: Command, arguments: &[&str]) -> Command {
        command
            .args(arguments)
            .current_dir(self.0.path())
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY");
        command
    }

    pub fn hotpixel(&self, arguments: &[&str]) -> Finished {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs `hotpixel render`, which must succeed, and gives its report.
    pub fn render(&self, arguments: &[&str]) -> Value {
        self.hotpixel(&[&["render"], arguments].concat()).expect(0);
        self.report()
    }

    /// Of the default output folder.
    pub fn report(&self) -> Value {
        serde_json::from_slice(&std::fs::read(self.path("hotpixel-out/report.json")).unwrap()).unwrap()
    }

    pub fn capture(&self) -> hotpixel_overlays::Capture {
        hotpixel_overlays::Capture::open(&self.path("hotpixel-out/capture.exr")).unwrap()
    }

    /// The names in the default output folder, sorted and joined by spaces.
    pub fn outputs(&self) -> String {
        let entries = std::fs::read_dir(self.path("hotpixel-out")).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names.join(" ")
    }
}

#[derive(Debug)]
pub struct Finished {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Finished {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl Finished {
    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Status 2, with each of `phrases` on standard error.
    #[track_caller]
    pub fn expect_error(self, phrases: &[&str]) {
        let stderr = self.expect(2).stderr;
        assert!(phrases.iter().all(|phrase| stderr.contains(phrase)), "expected {phrases:?} in:\n{stderr}");
    }
}
