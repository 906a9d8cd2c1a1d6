use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Device(#[from] hotpixel_devices::Error),
    #[error(transparent)]
    Instrument(#[from] hotpixel_instrument::Error),
    #[error(transparent)]
    Parse(#[from] hotpixel_ptx::ParseError),
    /// A setting is out of range; the text names it.
    #[error("{0}")]
    Settings(String),
    #[error(
        "this scene would crash an unchecked kernel: {problem}; add out_of_bounds and misaligned to --checks"
    )]
    NeedsMemoryChecks { problem: String },
    #[error(
        "compiling CUDA C++ needs NVRTC 12 or 13, and none was found; run `pip install \
         nvidia-cuda-nvrtc-cu12` (it needs no GPU), or set HOTPIXEL_NVRTC to the library's path"
    )]
    NoNvrtc,
    /// The shader could not be read or compiled. A change to one of `files` may mend it.
    #[error("{log}")]
    Shader { log: String, files: Vec<PathBuf> },
    /// `place` is empty, or a line in the form of NVRTC's log.
    #[error("{place}the function `{function}` {reason}")]
    Call { place: String, function: String, reason: &'static str },
}
