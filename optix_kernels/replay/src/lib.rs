//! Records one pixel's execution, and decodes it into a trace with variables, rays and `printf` output.
//!
//! ```text
//!            plan               insert_probes               the checks, a launch
//! Module ──► Program ─────────► Module with probes ───────► Recording ──► decode ──► Trace
//!               └──────────────────────────────────────────────────────────┘
//! ```
//!
//! The device records only the results of instructions. Which line, call and variable each belongs to is
//! worked out on the host, which keeps the code to compile small.
#![forbid(unsafe_code)]

mod buffer;
mod decode;
mod error;
mod insert_probes;
mod plan;
mod probe;
mod program;
mod recording;
mod replay;
mod silence_printf;

pub use decode::Context;
pub use error::{Error, Result};
pub use recording::Recording;
pub use replay::{Replay, read_source, read_text};
pub use silence_printf::silence_printf;
