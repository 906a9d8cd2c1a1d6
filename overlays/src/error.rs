//! What can go wrong in reading a capture or writing its outputs.

use std::io;
use std::path::PathBuf;

use crate::file::MAX_PIXELS;
use crate::grouped;

pub type Result<T> = std::result::Result<T, Error>;

/// Each reads as one line that names the file and the cause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("cannot open {}: {refusal}", path.display())]
    Refused { path: PathBuf, refusal: Refusal },
    #[error("there are no failing pixels to crop")]
    NothingToCrop,
}

/// Why the bytes of a file are not taken.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it is empty")]
    Empty,
    #[error("it is neither an OpenEXR nor a Radiance HDR image")]
    NotAnImage,
    #[error(
        "it is a capture of format {version}, and this hotpixel reads up to format {}; update hotpixel",
        crate::FORMAT_VERSION
    )]
    Newer { version: i32 },
    #[error("it is {width}x{height}; the limit is {} pixels", grouped(MAX_PIXELS))]
    TooLarge { width: u64, height: u64 },
    #[error("there is not enough memory for its pixels")]
    OutOfMemory,
    #[error("it is damaged or cut short ({0})")]
    Damaged(String),
    #[error("it uses a feature that hotpixel cannot read ({0})")]
    Unsupported(String),
}

impl Refusal {
    pub(crate) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl From<exr::error::Error> for Refusal {
    fn from(error: exr::error::Error) -> Self {
        match error {
            exr::error::Error::NotSupported(what) => Self::Unsupported(what.into_owned()),
            other => Self::damaged(other),
        }
    }
}
