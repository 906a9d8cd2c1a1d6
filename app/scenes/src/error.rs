//! Why a file was refused.

use std::io;
use std::path::{Path, PathBuf};

use crate::limits::Limit;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    pub path: PathBuf,
    pub cause: Cause,
}

impl Error {
    pub(crate) fn new(path: &Path, cause: Cause) -> Self {
        Self { path: path.to_owned(), cause }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Image(hotpixel_overlays::Refusal),
    #[error("it is not a regular file")]
    NotRegular,
    #[error(
        "it is not a local file, and hotpixel fetches nothing; save it beside the scene, and refer to it by name"
    )]
    NotLocal,
    #[error("the file is empty")]
    Empty,
    #[error("its name does not end in .gltf, .glb, .obj or .ply, the scene formats that hotpixel reads")]
    UnknownFormat,
    #[error("it is not a PNG, JPEG, WebP, BMP or TGA image")]
    UnknownImageFormat,
    #[error("the text is UTF-16; save it as UTF-8")]
    Utf16,
    #[error("the file is truncated: {0}")]
    Truncated(String),
    #[error("{0}")]
    Malformed(String),
    #[error("it requires {0}, which hotpixel does not support; export the scene without it")]
    Unsupported(String),
    #[error("{found} {} is over the limit of {}", limit.measure, limit.most)]
    OverLimit { found: u64, limit: Limit },
    /// A cause that lies in a part of the file, or in another file.
    #[error("{place}: {cause}")]
    At { place: String, cause: Box<Cause> },
}

impl Cause {
    pub(crate) fn at(self, place: impl Into<String>) -> Self {
        Self::At { place: place.into(), cause: Box::new(self) }
    }

    /// Whether this refuses the scene even where the part that it concerns could be done without.
    pub(crate) fn is_over_limit(&self) -> bool {
        match self {
            Self::At { cause, .. } => cause.is_over_limit(),
            other => matches!(other, Self::OverLimit { .. }),
        }
    }
}

/// Formats a [`Cause::Malformed`].
macro_rules! malformed {
    ($($message:tt)*) => { $crate::Cause::Malformed(format!($($message)*)) };
}
pub(crate) use malformed;
