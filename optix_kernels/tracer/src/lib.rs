//! The hotpixel path tracer and the scene that it renders.
//!
//! ```text
//! Scene ──► upload ─────────────────────────────────────────┐
//! cuda/ + Shader ──► kernel ──► specialize ──► instrument ──► Renderer ──► Capture
//! ```
//!
//! The tracer itself is the CUDA C++ in `cuda/`; start at `path.cuh`. Its PTX is committed, so only a user's
//! shader needs NVRTC.
#![deny(unsafe_code)]

mod error;
mod film;
mod kernel;
mod pacing;
mod program;
mod renderer;
pub mod scene;
mod settings;
mod upload;

pub use error::{Error, Result};
pub use hotpixel_instrument::Checks;
pub use kernel::{Build, Kernel, NvrtcInstall, Shader, compile_cuda, find_nvrtc};
pub use pacing::Pace;
pub use renderer::{Probe, Renderer};
pub use settings::{Data, MAX_DEPTH, MAX_PIXELS, MAX_SIDE, Region, Settings};
pub use upload::Space;
