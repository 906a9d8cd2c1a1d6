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
        let Compiled { ptx, log } =
            shader.explain(compile_tracer(Nvrtc::shared()?, &shader.aliased(), Build::Optimized))?;
        (shader.ptx, shader.warnings) = (ptx, log);
        shader.check_calls(|module| calls::refuse_undefined(&module))?;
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
            Build::Debug => self.explain(compile_tracer(Nvrtc::shared()?, &self.aliased(), build))?.ptx,
        })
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
    fn check_calls(&self, check: fn(Module) -> Result<()>) -> Result<()> {
        let module = Kernel::build(Some(self), Build::Optimized)?.module();
        module.and_then(check).map_err(|error| Error::Shader { log: error.to_string(), files: self.files() })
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
            Err(log) => {
                let log = restore(log);
                let summary =
                    log.rfind("\n\n").filter(|&at| log[at..].contains("detected in the compilation"));
                Err(Error::Shader {
                    log: log[..summary.unwrap_or(log.len())].to_owned(),
                    files: self.files(),
                })
            }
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
            let mut line = line.to_owned();
            if let Some(name) = included_name(&line).filter(|&name| name != "hotpixel.cuh") {
                let beside = |file: &Path| file.with_file_name(name);
                match [beside(path), beside(&self.sources[0].path)]
                    .into_iter()
                    .find(|included| included.exists())
                {
                    Some(included) => {
                        line = line.replacen(
                            &format!("\"{name}\""),
                            &format!("\"{}\"", self.read(&included)?),
                            1,
                        )
                    }
                    None => self.missing.push(beside(path)),
                }
            }
            self.sources[index].aliased_text.extend([&line, "\n"]);
        }
        Ok(alias)
    }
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
    let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?;
    Some(rest.trim_start().strip_prefix('"')?.split_once('"')?.0)
}
