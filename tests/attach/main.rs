//! `hotpixel run`, on applications that call stand-in driver libraries and run their PTX on the CPU.
//!
//! Each test is its own application: [`application`] starts the test again under `hotpixel run`, and there
//! runs the closure in place of the rest of the test.
#![cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]

mod application;
mod arguments;
mod endings;
mod images;
mod memory;
mod modules;
mod optix;

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use hotpixel_overlays::Capture;
use tempfile::TempDir;

const CASE_VARIABLE: &str = "STAND_IN_CASE";

static STAND_INS: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("stand-ins");
    std::fs::create_dir_all(&folder).unwrap();
    for (source, library) in
        [("cuda", "libcuda.so.1"), ("optix", "libnvoptix.so.1"), ("plugin", "libplugin.so")]
    {
        let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
        rustc.args(["--edition=2024", "--crate-type=cdylib", "-Dwarnings", "-Clink-arg=-Wl,-Bsymbolic"]);
        rustc
            .arg(format!("-Clink-arg=-Wl,-soname,{library}"))
            .arg(format!("tests/attach/stand_ins/{source}.rs"));
        assert!(rustc.arg("-L").arg(&folder).arg("-o").arg(folder.join(library)).status().unwrap().success());
    }
    folder
});

/// The closure is given the case, as [`Application::run`] was.
fn application(program: impl FnOnce(&str)) -> Application {
    if let Ok(case) = env::var(CASE_VARIABLE) {
        program(&case);
        std::process::exit(0);
    }
    Application { test: std::thread::current().name().unwrap().to_owned() }
}

struct Application {
    test: String,
}

impl Application {
    fn command(&self, case: &str, options: &[&str]) -> Hotpixel {
        let program = env::current_exe().unwrap();
        let mut hotpixel =
            Hotpixel::new(options, &[program.to_str().unwrap(), "--exact", &self.test, "--nocapture"]);
        hotpixel.command.env(CASE_VARIABLE, case).env("LD_LIBRARY_PATH", &*STAND_INS);
        hotpixel
    }

    fn run(&self, case: &str, options: &[&str]) -> Outcome {
        self.command(case, options).run()
    }
}

struct Hotpixel {
    command: Command,
    folder: TempDir,
}

impl Hotpixel {
    fn new(options: &[&str], program: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_hotpixel"));
        command.arg("run").arg("-o").arg(folder.path()).args(options).arg("--").args(program);
        Self { command, folder }
    }

    fn run(mut self) -> Outcome {
        let output = self.command.output().unwrap();
        self.outcome(output)
    }

    fn outcome(self, output: Output) -> Outcome {
        let (stdout, stderr) =
            (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
        println!("{stderr}");
        let capture = Capture::open(&self.folder.path().join("capture.exr")).unwrap();
        Outcome { status: output.status.code().unwrap(), stdout, stderr, capture }
    }
}

struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
    capture: Capture,
}

impl Outcome {
    /// The kind, line and pixels of each.
    fn faults(&self) -> Vec<(&'static str, u32, u64)> {
        self.capture
            .findings
            .faults
            .iter()
            .map(|fault| (fault.kind.name(), fault.place.line, fault.pixels))
            .collect()
    }

    #[track_caller]
    fn assert_clean(&self) {
        assert_eq!((self.status, self.faults(), &self.capture.unchecked), (0, vec![], &vec![]));
        self.assert_says("no faults found");
    }

    #[track_caller]
    fn assert_says(&self, text: &str) {
        let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(words(&self.stderr).contains(&words(text)), "{text:?} is not in:\n{}", self.stderr);
    }
}
