//! A user's shader: its files as they were when it was compiled, and its PTX.
//!
//! hotpixel reads the files and gives them to NVRTC in memory. That way excerpts, and a later `-G` build for the
//! debugger, see the text that made the picture, whatever has been saved since.

use std::fs;
use std::path::{Path, PathBuf};

use hotpixel_ptx::Module;

use super::nvrtc::{Compiled, Nvrtc, Source};
use super::{Build, Kernel, calls, compile_tracer, compile_with_headers};
use crate::{Error, Result};

const MAX_FILE_BYTES: u64 = 16 << 20;
const ABOUT_HEADERS: &str = "note: NVRTC has no standard library, and CUDA's own headers need a toolkit or \
    `pip install nvidia-cuda-runtime-cu12`; name a file beside the shader in quotes";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Shader {
    /// The shader's own file first.
    sources: Vec<ShaderFile>,
    /// Included files that do not exist yet.
    missing: Vec<PathBuf>,
    ptx: String,
    warnings: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct ShaderFile {
    path: PathBuf,
    real_path: PathBuf,
    /// Its name for NVRTC. Paths may hold anything, and two folders may each have a `common.h`.
    pub alias: String,
    pub text: String,
    /// The text with the files that it includes named by their aliases.
    aliased_text: String,
}

impl ShaderFile {
    pub fn shown_path(&self) -> String {
        self.path.display().to_string()
    }
}

impl Shader {
    /// Reads the file and what it includes, and compiles them with the tracer.
    pub fn compile(path: &Path) -> Result<Self> {
        let mut shader = Self::default();
        if let Err(log) = shader.read(path) {
            return Err(Error::Shader { log, files: [vec![path.to_owned()], shader.files()].concat() });
        }
        shader.check_alone()?;
        let Compiled { ptx, log } = shader.compile_with_tracer(Build::Optimized)?;
        (shader.ptx, shader.warnings) = (ptx, log);
        shader.check_calls(calls::refuse_undefined)?;
        Ok(shader)
    }

    /// The files whose change calls for compiling again.
    pub fn files(&self) -> Vec<PathBuf> {
        self.sources.iter().map(|file| &file.path).chain(&self.missing).cloned().collect()
    }

    pub fn warnings(&self) -> &str {
        &self.warnings
    }

    pub(super) fn sources(&self) -> &[ShaderFile] {
        &self.sources
    }

    pub(super) fn ptx(&self, build: Build) -> Result<String> {
        Ok(match build {
            Build::Optimized => self.ptx.clone(),
            Build::Debug => self.compile_with_tracer(build)?.ptx,
        })
    }

    /// The end of `tracer.cu` comes after the shader, whose macros must not reach it: `#define H 32` would.
    fn compile_with_tracer(&self, build: Build) -> Result<Compiled> {
        let lines = self.sources.iter().flat_map(|file| file.text.lines());
        // Headers that are shared with the host define `__device__` where the compiler does not.
        let is_shaders_own = |name: &&str| !name.starts_with("__") && !name.starts_with("HOTPIXEL");
        let mut text = format!("#include \"{}\"\n", self.sources[0].alias);
        text.extend(
            lines.filter_map(defined_name).filter(is_shaders_own).flat_map(|name| ["#undef ", name, "\n"]),
        );
        let files = [vec![Source { name: "shader.cu", text: &text }], self.aliased()].concat();
        self.explain(compile_tracer(Nvrtc::shared()?, &files, build))
    }

    /// A quick unoptimised build without the tracer. It finds most errors sooner, and sees recursion that the
    /// optimiser would turn into a loop today and leave in after the next edit.
    fn check_alone(&mut self) -> Result<()> {
        let text = format!("#include \"hotpixel.cuh\"\n#include \"{}\"\n", self.sources[0].alias);
        let options = vec!["-G".to_owned(), "-rdc=true".to_owned()];
        let main = Source { name: "shader.cu", text: &text };
        self.ptx = self.explain(compile_with_headers(Nvrtc::shared()?, main, &self.aliased(), options))?.ptx;
        self.check_calls(|_| Ok(()))
    }

    /// Refuses recursion in the PTX so far, and whatever `check` does.
    fn check_calls(&self, check: fn(&Module) -> Result<()>) -> Result<()> {
        let module = Kernel::build(Some(self), Build::Optimized)?.module();
        module.and_then(|module| check(&module)).map_err(|error| self.refusal(error.to_string()))
    }

    fn refusal(&self, log: String) -> Error {
        Error::Shader { log, files: self.files() }
    }

    fn aliased(&self) -> Vec<Source<'_>> {
        self.sources.iter().map(|file| Source { name: &file.alias, text: &file.aliased_text }).collect()
    }

    /// Puts the user's paths back into NVRTC's log.
    fn explain(&self, outcome: std::result::Result<Compiled, String>) -> Result<Compiled> {
        let restore = |log: String| {
            self.sources.iter().fold(log, |log, file| log.replace(&file.alias, &file.shown_path()))
        };
        match outcome {
            Ok(Compiled { ptx, log }) => Ok(Compiled { ptx, log: restore(log) }),
            Err(log) => Err(self.refusal(tidy_errors(restore(log)))),
        }
    }

    /// Adds a file and those that it includes, each once, and returns its alias.
    fn read(&mut self, path: &Path) -> std::result::Result<String, String> {
        let refuse = |cause: String| format!("cannot read the shader {}: {cause}", path.display());
        let real_path = path.canonicalize().map_err(|error| refuse(error.to_string()))?;
        if let Some(known) = self.sources.iter().find(|file| file.real_path == real_path) {
            return Ok(known.alias.clone());
        }
        let text = read_text(path).map_err(refuse)?;
        let index = self.sources.len();
        let alias = format!("shader-file-{index}.cu");
        let aliased_text = String::new();
        self.sources.push(ShaderFile {
            path: path.to_owned(),
            real_path,
            alias: alias.clone(),
            text: text.clone(),
            aliased_text,
        });

        for line in text.lines() {
            let line = self.follow_include(line, path)?;
            self.sources[index].aliased_text.extend([&line, "\n"]);
        }
        Ok(alias)
    }

    /// If a line of `includer` includes a file of the user's, reads that, and names it by its alias.
    fn follow_include(&mut self, line: &str, includer: &Path) -> std::result::Result<String, String> {
        let Some(name) = included_name(line).filter(|&name| name != "hotpixel.cuh") else {
            return Ok(line.to_owned());
        };
        let places = [includer, &self.sources[0].path].map(|file| file.with_file_name(name));
        let Some(included) = places.iter().find(|place| place.exists()) else {
            self.missing.push(places[0].clone());
            return Ok(line.to_owned());
        };
        Ok(line.replacen(&format!("\"{name}\""), &format!("\"{}\"", self.read(included)?), 1))
    }
}

/// Drops NVRTC's closing count of errors, and says what to do about a header that it lacks.
fn tidy_errors(mut log: String) -> String {
    if let Some(summary) = log.rfind("\n\n").filter(|&at| log[at..].contains("detected in the compilation")) {
        log.truncate(summary);
    }
    if log.split_once("cannot open source file").is_some_and(|(_, excerpt)| excerpt.contains('<')) {
        log.extend(["\n", ABOUT_HEADERS]);
    }
    log
}

fn read_text(path: &Path) -> std::result::Result<String, String> {
    if !fs::metadata(path).is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_FILE_BYTES) {
        return Err(format!("it is not a regular file of at most {} MiB", MAX_FILE_BYTES >> 20));
    }
    let bytes = fs::read(path).map_err(|error| error.to_string())?;
    if bytes.contains(&0) {
        return Err("it is binary or UTF-16; save it as UTF-8".to_owned());
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// The name in `#include "name"`.
fn included_name(line: &str) -> Option<&str> {
    Some(after_directive(line, "include")?.strip_prefix('"')?.split_once('"')?.0)
}

/// The name in `#define name`.
fn defined_name(line: &str) -> Option<&str> {
    let mut words = after_directive(line, "define")?.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.next().filter(|name| !name.is_empty())
}

fn after_directive<'a>(line: &'a str, directive: &str) -> Option<&'a str> {
    Some(line.trim_start().strip_prefix('#')?.trim_start().strip_prefix(directive)?.trim_start())
}
