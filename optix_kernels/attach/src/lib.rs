//! Checks the launches of an unmodified OptiX application, on x86-64 Linux.
//!
//! [`Application`] starts the program with the library in `preload/`, which reports its CUDA and OptiX calls.
//! Everything else happens in this process, so results outlive a crash of the other.
//!
//! ```text
//! protocol ──► session, one for each process ──► ledger, one for the run ──► Snapshot
//!                 ├── allocations    the application's memory
//!                 ├── arguments      what builds and launches are given
//!                 └── checker        one for each OptiX context: rewrites modules and records launches,
//!                        │           finds the `picture`,
//!                        └── remote  and reaches the device from inside the hooked call
//! ```

#![cfg(unix)]
#![deny(unsafe_code)]

mod allocations;
mod application;
mod arguments;
mod checker;
mod ledger;
mod modules;
mod picture;
mod process;
mod protocol;
mod remote;
mod session;

use std::io;
use std::path::PathBuf;

pub use application::Application;
use hotpixel_instrument::Checks;
use hotpixel_overlays::Capture;

#[derive(Debug, Clone)]
pub struct Options {
    pub checks: Checks,
    /// The image's size. Without it, every two-dimensional launch is taken for an image.
    pub image: Option<[u32; 2]>,
    /// Launch index 0 is the bottom row of the image.
    pub flip: bool,
    /// The pixel whose execution is recorded step by step.
    pub pixel: Option<[u32; 2]>,
    /// The number of the allocation that holds the picture.
    pub picture: Option<u32>,
    /// Someone is watching: results are read back often, with every buffer that could be the picture.
    pub live: bool,
    /// A folder for each module's PTX, before and after rewriting.
    pub keep_ptx: Option<PathBuf>,
}

/// What a run has gathered so far.
#[derive(Debug, Clone)]
pub struct Snapshot {
    /// Complete but for `run.subject`, `run.command` and the excerpts of source files.
    pub capture: Capture,
    /// The names of the buffers that could be the picture, likeliest first.
    pub pictures: Vec<String>,
    /// The index of the one in the capture.
    pub picture: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("hotpixel run needs x86-64 Linux with glibc")]
    Unsupported,
    #[error("cannot start {program}: {cause}")]
    Start { program: String, cause: io::Error },
    #[error("cannot make a socket in {folder}: {cause}; set TMPDIR to a writable folder with a short path")]
    Socket { folder: PathBuf, cause: io::Error },
    #[error("cannot attach to the application: {0}")]
    Io(#[from] io::Error),
}
