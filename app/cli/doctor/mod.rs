//! `hotpixel doctor`: what this machine has, and what to do about what it lacks.

mod report;

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use hotpixel_devices::cpu::CpuDevice;
use hotpixel_devices::{Device, DriverInfo, OptixDevice, OptixInfo};

use crate::exit;
use crate::outcome::{self, Stream};

/// A major and a minor CUDA release.
type Version = (u32, u32);

#[derive(Debug, Clone, PartialEq)]
struct Compiler {
    path: PathBuf,
    version: Version,
}

/// Each error is one line with the reason and its remedy.
struct Survey {
    driver: Result<DriverInfo, String>,
    optix: Result<OptixInfo, String>,
    cpu: String,
    /// The first is the one used.
    nvrtc: Vec<Compiler>,
    /// The first is the one that a shell finds.
    nvcc: Vec<Compiler>,
    adapter: Option<String>,
    display: Option<String>,
}

/// The status is 0 whatever is missing, since hotpixel renders on the CPU with none of it.
pub fn doctor() -> Result<exit::Status> {
    let nvrtc = hotpixel_tracer::find_nvrtc().into_iter();
    let display = |name| Some(format!("{name}={}", env::var(name).ok().filter(|value| !value.is_empty())?));
    let survey = Survey {
        driver: DriverInfo::find().map_err(|error| error.to_string()),
        optix: OptixDevice::new().map(|device| device.info().clone()).map_err(|error| error.to_string()),
        cpu: CpuDevice::new().description(),
        nvrtc: nvrtc.map(|install| Compiler { path: install.path, version: install.version }).collect(),
        nvcc: find_nvcc(),
        adapter: hotpixel_viewer::describe_adapter(),
        display: match cfg!(target_os = "linux") {
            true => display("WAYLAND_DISPLAY").or_else(|| display("DISPLAY")),
            false => Some("the desktop".to_owned()),
        },
    };
    outcome::answer(survey.report(Stream::Stdout.has_colour()))?;
    Ok(exit::SUCCESS)
}

/// hotpixel never runs nvcc, but it builds the applications that `hotpixel run` checks.
fn find_nvcc() -> Vec<Compiler> {
    let on_path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let toolkits =
        ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os).chain(["/usr/local/cuda".into()]);
    let folders = on_path.into_iter().chain(toolkits.map(|toolkit| Path::new(&toolkit).join("bin")));
    let files = folders
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(format!("nvcc{}", env::consts::EXE_SUFFIX)));
    let mut seen = HashSet::new();
    let distinct = files.filter(|file| file.canonicalize().is_ok_and(|real| seen.insert(real)));
    distinct.filter_map(|path| Some(Compiler { version: nvcc_version(&path)?, path })).collect()
}

/// From "Cuda compilation tools, release 12.2, V12.2.140".
fn nvcc_version(nvcc: &Path) -> Option<Version> {
    let output = String::from_utf8(Command::new(nvcc).arg("--version").output().ok()?.stdout).ok()?;
    let (major, minor) = output.split_once("release ")?.1.split(',').next()?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}
