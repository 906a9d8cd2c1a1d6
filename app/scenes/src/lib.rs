//! Loads glTF, OBJ and PLY scenes, and the panoramas that light them, keeping their data faults.
//!
//! ```text
//! gltf ───────────────────────────┐
//! obj, ply ──► vertices, polygons ┴──► builder ──► Scene
//!                                      (audit, images, placement)
//! ```
//!
//! A flaw in a file has one of three outcomes. If it leaves no scene to speak of, or passes one of the
//! [`limits`], loading fails with an [`Error`]. Bad data in a sound structure is kept, so that it reaches the
//! pixels, and is listed in [`Scene::problems`]. Valid data that is not rendered gets a line in
//! [`Scene::notices`].

#![forbid(unsafe_code)]

mod audit;
mod builder;
mod environment;
mod error;
mod files;
mod gltf;
mod images;
pub mod limits;
mod obj;
mod placement;
mod ply;
mod polygons;
mod text;
mod vertices;

use std::io::{BufRead, BufReader};
use std::path::Path;

use builder::Builder;
use bytes::Bytes;
pub use environment::load_environment;
pub use error::{Cause, Error, Result};
use hotpixel_tracer::scene::Scene;

/// Loads a scene file and the files that it refers to. Its extension, in either case, tells its format.
pub fn load(path: &Path) -> Result<Scene> {
    let read = || {
        let file = files::open(path)?;
        let size_bytes = file.limit();
        let mut builder = Builder::for_file(path);
        match Format::of(path, size_bytes)? {
            Format::Gltf => gltf::read(files::read_rest(file)?, &mut builder)?,
            Format::Streamed(read) => {
                read(&mut BufReader::with_capacity(1 << 16, file), size_bytes, &mut builder)?
            }
        }
        builder.finish()
    };
    read().map_err(|cause| Error::new(path, cause))
}

/// Loads a scene that is embedded in the program, and so refers to no files. `name` stands for its path.
pub fn load_bytes(name: &str, bytes: &'static [u8]) -> Result<Scene> {
    let path = Path::new(name);
    let load = || {
        let mut builder = Builder::for_embedded(path);
        match Format::of(path, bytes.len() as u64)? {
            Format::Gltf => gltf::read(Bytes::from_static(bytes), &mut builder)?,
            Format::Streamed(read) => read(&mut &*bytes, bytes.len() as u64, &mut builder)?,
        }
        builder.finish()
    };
    load().map_err(|cause| Error::new(path, cause))
}

enum Format {
    /// Read whole, as its accessors point into the file's bytes.
    Gltf,
    /// Never held whole, as the file can be several times the size of its scene.
    Streamed(fn(&mut dyn BufRead, u64, &mut Builder) -> Result<(), Cause>),
}

impl Format {
    fn of(path: &Path, size_bytes: u64) -> Result<Self, Cause> {
        let format = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("gltf" | "glb") => Self::Gltf,
            Some("obj") => Self::Streamed(obj::read),
            Some("ply") => Self::Streamed(ply::read),
            _ => return Err(Cause::UnknownFormat),
        };
        if size_bytes == 0 { Err(Cause::Empty) } else { Ok(format) }
    }
}
