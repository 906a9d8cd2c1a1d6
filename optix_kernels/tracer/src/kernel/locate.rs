//! Where NVRTC may be installed: in a pip wheel, a conda environment, a toolkit or the system.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::nvrtc::Nvrtc;

const FILE_NAMES: [&str; 2] = if cfg!(windows) {
    ["nvrtc64_120_0.dll", "nvrtc64_130_0.dll"]
} else {
    ["libnvrtc.so.12", "libnvrtc.so.13"]
};

/// Where the library lies below an installation prefix. A `*` ends a part of a name.
const BELOW_PREFIX: [&str; 7] = [
    "lib/python*/site-packages/nvidia/cu*/lib",
    "lib/python*/dist-packages/nvidia/cu*/lib",
    "Lib/site-packages/nvidia/cu*/bin",
    "lib64",
    "lib",
    "lib/x86_64-linux-gnu",
    "bin",
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NvrtcInstall {
    pub path: PathBuf,
    pub version: (u32, u32),
}

impl NvrtcInstall {
    /// Where headers such as `cuda_fp16.h` are: beside a toolkit's libraries, or in the runtime's wheel.
    pub(super) fn include_folders(&self) -> impl Iterator<Item = PathBuf> {
        let above = |levels| self.path.ancestors().nth(levels).unwrap_or(&self.path);
        let folders =
            [above(2).join("include"), above(3).join("cuda_runtime/include"), above(3).join("include")];
        folders.into_iter().filter(|folder| folder.join("cuda_fp16.h").is_file())
    }
}

/// Every NVRTC 12 or 13 that loads. The first is the one used.
pub fn find_nvrtc() -> Vec<NvrtcInstall> {
    candidates().filter_map(|path| Some(Nvrtc::load(&path)?.install)).collect()
}

/// Files that exist, best first: what the user activated comes before what the system has. `HOTPIXEL_NVRTC`
/// rules out all others.
pub fn candidates() -> Box<dyn Iterator<Item = PathBuf>> {
    if let Some(chosen) = env::var_os("HOTPIXEL_NVRTC").filter(|chosen| !chosen.is_empty()) {
        return Box::new(std::path::absolute(chosen).into_iter());
    }
    let activated =
        ["VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"].into_iter().flat_map(folders_in);
    let on_path = folders_in("PATH").into_iter().filter_map(|bin| Some(bin.parent()?.to_owned()));
    let system =
        ["usr/local/cuda*", "opt/cuda*", "usr/local", "usr"].map(|pattern| expand(Path::new("/"), pattern));
    let prefixes = on_path
        .chain(env::home_dir().map(|home| home.join(".local")))
        .chain(system.into_iter().flatten())
        .chain(std::iter::once_with(python_prefix).flatten());
    let below = |prefix: PathBuf| BELOW_PREFIX.into_iter().flat_map(move |pattern| expand(&prefix, pattern));
    let folders = (activated.flat_map(below))
        .chain(folders_in("LD_LIBRARY_PATH"))
        .chain(folders_in("PYTHONPATH").into_iter().flat_map(|site| expand(&site, "nvidia/cu*/lib")))
        .chain(prefixes.flat_map(below));
    let mut seen = HashSet::new();
    let files = folders.flat_map(|folder| FILE_NAMES.map(|name| folder.join(name)));
    Box::new(files.filter(move |file| file.canonicalize().is_ok_and(|real| seen.insert(real))))
}

/// Relative entries are left out: a library is never loaded from wherever hotpixel happens to run.
fn folders_in(variable: &str) -> Vec<PathBuf> {
    env::split_paths(&env::var_os(variable).unwrap_or_default()).filter(|path| path.is_absolute()).collect()
}

/// Where `pip install` puts things when `python3` is a shim, as under pyenv.
fn python_prefix() -> Option<PathBuf> {
    let output = Command::new("python3").args(["-I", "-c", "import sys; print(sys.prefix)"]).output().ok()?;
    Some(PathBuf::from(String::from_utf8(output.stdout).ok()?.trim())).filter(|path| path.is_absolute())
}

fn expand(root: &Path, pattern: &str) -> Vec<PathBuf> {
    pattern.split('/').fold(vec![root.to_owned()], |folders, part| {
        let Some(start) = part.strip_suffix('*') else {
            return folders.iter().map(|folder| folder.join(part)).collect();
        };
        let entries = folders.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
        let matching = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(start));
        let mut paths: Vec<_> = matching.map(|entry| entry.path()).collect();
        paths.sort();
        paths
    })
}
