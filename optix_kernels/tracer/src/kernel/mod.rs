//! From CUDA C++ to a parsed module: the embedded sources, a user's shader, and NVRTC.

mod calls;
mod locate;
mod nvrtc;
mod shader;
mod specialize;

use std::collections::BTreeMap;

use hotpixel_ptx::Module;
pub use locate::{NvrtcInstall, find_nvrtc};
use nvrtc::{Compiled, Nvrtc, Source};
pub use shader::Shader;
pub use specialize::{Features, specialize};

use crate::{Error, Result};

macro_rules! embed {
    ($($name:literal),*) => {
        [$(Source { name: $name, text: include_str!(concat!("../../cuda/", $name)) }),*]
    };
}

/// The tracer's main file, and then its headers.
const SOURCES: [Source; 12] = embed![
    "tracer.cu",
    "bsdf.cuh",
    "hotpixel.cuh",
    "hotpixel_math.cuh",
    "hotpixel_optix.cuh",
    "hotpixel_std.cuh",
    "lights.cuh",
    "path.cuh",
    "random.cuh",
    "scene.cuh",
    "surface.cuh",
    "texture.cuh"
];

/// The folder that line tables and reports put the embedded sources in.
const FOLDER: &str = "hotpixel";

/// The standard headers that `hotpixel_std.cuh` stands in for, as `<NAME.h>` and `<cNAME>`.
const STANDARD_HEADERS: [&str; 9] =
    ["assert", "float", "limits", "math", "stddef", "stdint", "stdio", "stdlib", "string"];

/// [`SOURCES`] as NVRTC 12.2 compiles them. The test below keeps it fresh, and says how to regenerate it.
const COMMITTED_PTX: &str = include_str!("../../cuda/tracer.ptx");

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Build {
    /// With a line table. It needs NVRTC only for a shader.
    Optimized,
    /// With `-G`: unoptimised, and with DWARF for the variables.
    Debug,
}

/// The tracer's PTX, with or without a shader.
#[derive(Debug, Clone)]
pub struct Kernel {
    pub ptx: String,
    /// The text of each file, by its path in [`Self::module`]'s line table.
    pub sources: BTreeMap<String, String>,
    /// The user's path for each name that a shader's file was compiled under.
    paths: BTreeMap<String, String>,
}

impl Kernel {
    pub fn build(shader: Option<&Shader>, build: Build) -> Result<Self> {
        let ptx = match (shader, build) {
            (None, Build::Optimized) => COMMITTED_PTX.to_owned(),
            (None, Build::Debug) => compile_tracer(Nvrtc::shared()?, &[], build).map_err(without_files)?.ptx,
            (Some(shader), _) => shader.ptx(build)?,
        };
        let embedded =
            SOURCES.iter().map(|source| (format!("{FOLDER}/{}", source.name), source.text.to_owned()));
        let files = shader.map_or(&[][..], Shader::sources);
        Ok(Self {
            ptx,
            sources: embedded
                .chain(files.iter().map(|file| (file.shown_path(), file.text.clone())))
                .collect(),
            paths: files.iter().map(|file| (format!("{FOLDER}/{}", file.alias), file.shown_path())).collect(),
        })
    }

    /// Whether a path of [`Self::sources`] is the tracer's own, and not a shader's.
    pub fn is_built_in(path: &str) -> bool {
        SOURCES.iter().any(|source| path == format!("{FOLDER}/{}", source.name))
    }

    /// Refuses recursion, which has no bound on its stack.
    pub fn module(&self) -> Result<Module> {
        let mut module = hotpixel_ptx::parse(&self.ptx)?;
        for file in module.locations.files.values_mut() {
            if let Some(path) = self.paths.get(file) {
                file.clone_from(path);
            }
        }
        calls::refuse_recursion(&module)?;
        Ok(module)
    }
}

/// Compiles any CUDA C++ to PTX, with the headers that a shader has in reach.
pub fn compile_cuda(text: &str, options: &[&str]) -> Result<String> {
    let options = options.iter().map(ToString::to_string).collect();
    let compiled = compile_with_headers(Nvrtc::shared()?, Source { name: "source.cu", text }, &[], options);
    Ok(compiled.map_err(without_files)?.ptx)
}

fn without_files(log: String) -> Error {
    Error::Shader { log, files: Vec::new() }
}

/// `shader` is a shader's main file and then those that it includes, or nothing.
fn compile_tracer(nvrtc: &Nvrtc, shader: &[Source], build: Build) -> std::result::Result<Compiled, String> {
    let mut options = vec![if build == Build::Debug { "-G" } else { "-lineinfo" }.to_owned()];
    options.extend(shader.first().map(|main| format!("-DHOTPIXEL_SHADER=\"{}\"", main.name)));
    compile_with_headers(nvrtc, SOURCES[0], shader, options)
}

/// Compiles `main` with the embedded and the standard headers in reach. The error is NVRTC's log.
fn compile_with_headers(
    nvrtc: &Nvrtc,
    main: Source,
    headers: &[Source],
    mut options: Vec<String>,
) -> std::result::Result<Compiled, String> {
    let standard_names = STANDARD_HEADERS.map(|name| [format!("{name}.h"), format!("c{name}")]);
    let standard =
        standard_names.iter().flatten().map(|name| Source { name, text: "#include \"hotpixel_std.cuh\"" });
    let headers: Vec<Source> = SOURCES[1..].iter().chain(headers).copied().chain(standard).collect();
    // The oldest architecture that this NVRTC knows and that has halves and double atomics.
    let architecture = if nvrtc.install.version.0 < 13 { 60 } else { 75 };
    options.extend([
        "-std=c++17".to_owned(),
        format!("-arch=compute_{architecture}"),
        "-default-device".to_owned(),
    ]);
    options.extend(nvrtc.install.include_folders().map(|folder| format!("-I{}", folder.display())));
    let mut compiled = nvrtc.compile(main, &headers, &options)?;
    let is_ours = |name: &str| name == main.name || headers.iter().any(|header| header.name == name);
    compiled.ptx = compiled.ptx.lines().map(|line| relocate(line, is_ours) + "\n").collect();
    Ok(compiled)
}

/// NVRTC says that sources given in memory lie in the working directory. This moves a `.file` to [`FOLDER`].
fn relocate(line: &str, is_ours: impl Fn(&str) -> bool) -> String {
    let directive = line.split_once('"').filter(|(start, _)| start.trim_start().starts_with(".file"));
    let named = directive
        .and_then(|(start, rest)| Some((start, hotpixel_overlays::file_name(rest.rsplit_once('"')?.0))));
    match named {
        Some((start, name)) if is_ours(name) => format!("{start}\"{FOLDER}/{name}\""),
        _ => line.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    const REGENERATE: &str =
        "HOTPIXEL_UPDATE_PTX=1 cargo test -p hotpixel-tracer --lib is_fresh -- --ignored";

    fn pinned_nvrtc() -> Nvrtc {
        let install = find_nvrtc().into_iter().find(|install| install.version == (12, 2));
        Nvrtc::load(&install.expect("pip install nvidia-cuda-nvrtc-cu12==12.2.140").path).unwrap()
    }

    fn assert_fresh(path: &Path, compiled: std::result::Result<Compiled, String>) {
        let Compiled { ptx, log } = compiled.unwrap_or_else(|log| panic!("{log}"));
        assert!(log.is_empty(), "{log}");
        if fs::read_to_string(path).unwrap() != ptx {
            assert!(std::env::var_os("HOTPIXEL_UPDATE_PTX").is_some(), "{path:?} is stale; run {REGENERATE}");
            fs::write(path, ptx).unwrap();
        }
    }

    #[test]
    #[ignore = "needs NVRTC 12.2"]
    fn tracer_ptx_is_fresh() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("cuda/tracer.ptx");
        assert_fresh(&path, compile_tracer(&pinned_nvrtc(), &[], Build::Optimized));
    }

    /// The instrumenting crate has no NVRTC binding of its own.
    #[test]
    #[ignore = "needs NVRTC 12.2"]
    fn instrument_runtime_ptx_is_fresh() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../instrument/runtime");
        let read = |name: &str| fs::read_to_string(folder.join(name)).unwrap();
        let names =
            fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let files: Vec<_> =
            names.filter(|name| name.ends_with(".cuh")).map(|name| (read(&name), name)).collect();
        let headers: Vec<_> = files.iter().map(|(text, name)| Source { name, text }).collect();
        let main = Source { name: "runtime.cu", text: &read("runtime.cu") };
        let options = ["-rdc=true", "-std=c++17"].map(String::from);
        assert_fresh(&folder.join("runtime.ptx"), pinned_nvrtc().compile(main, &headers, &options));
    }

    #[test]
    fn every_file_in_the_committed_line_table_is_embedded() {
        let kernel = Kernel::build(None, Build::Optimized).unwrap();
        let files = kernel.module().unwrap().locations.files;
        assert!(files.len() > 5);
        assert_eq!(files.values().find(|file| !kernel.sources.contains_key(*file)), None);
    }
}
