//! Rewrites PTX so that faults are recorded against their pixel and source line, and decodes the records.
//!
//! ```text
//! Module ─► prepare ─► passes ─► link ─► PTX ─► (a device) ─► tables ─► record ─► Capture
//! ```
//!
//! [`Recorder`] is the way in. `rewrite` lists the steps, `prepare` brings any compiler's PTX into one form,
//! and each of `passes` adds one kind of check. A check is a short inline test. When it fails, the code
//! takes a detour to a function of `runtime/`, which gives the exact verdict and records it.
#![forbid(unsafe_code)]

mod analysis;
mod intrinsics;
mod link;
mod options;
mod passes;
mod prepare;
mod record;
mod rewrite;
mod sites;

pub use options::{Checks, Options};
pub use record::{Instrumented, Launch, Mapping, Progress, Recorder};
pub use sites::is_library;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Device(#[from] hotpixel_devices::Error),
    #[error("PTX line {line}: `{mnemonic}` has operands that hotpixel does not understand")]
    Malformed { line: u32, mnemonic: String },
    #[error("there are more than {limit} {what}")]
    Limit { what: &'static str, limit: u64 },
}

impl Error {
    fn malformed(instruction: &hotpixel_ptx::Instruction) -> Self {
        Self::Malformed { line: instruction.line, mnemonic: instruction.mnemonic.to_string() }
    }
}
