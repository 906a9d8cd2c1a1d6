pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The device does not exist on this machine; the text gives the reason and the remedy.
    #[error("{0}")]
    Unavailable(String),
    #[error("out of device memory: {bytes} bytes could not be allocated")]
    OutOfMemory { bytes: u64 },
    #[error(transparent)]
    Parse(#[from] hotpixel_ptx::ParseError),
    /// The PTX is well formed, but this device cannot run it.
    #[error("{0}")]
    Compile(String),
    #[error("{call} failed: {cause}")]
    Call { call: &'static str, cause: String },
    /// The device and all its memory are gone.
    #[error("the device was lost: {0}")]
    Lost(String),
}
