//! The capture of a hotpixel render, and everything that can be made from one without a GPU or a window.
//!
//! ```text
//!                ┌─► query    tooltips, sentences, groups, clusters
//! file ◄─► capture ─► paint    overlays as planes and palettes, for the viewer's shader and for `composite`
//!                └─► export   PNGs, report.json, the terminal summary, the output folder
//! ```
#![forbid(unsafe_code)]

mod capture;
mod error;
mod export;
mod file;
mod paint;
mod query;
mod text;
pub mod trace;

pub use capture::*;
pub use error::{Error, Refusal, Result};
pub use export::*;
pub use file::FORMAT_VERSION;
pub use paint::*;
pub use query::*;
pub use text::{counted, file_name, grouped, number, printable, rounded};
