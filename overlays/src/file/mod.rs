//! The capture file: one ordinary OpenEXR image. `docs/capture-format.md` specifies it.
//!
//! ```text
//! channels     R G B, and one or more for each overlay         for any viewer
//! attributes   hotpixelFormat      int      the version        read first; nothing else is assumed of a newer file
//!              hotpixelManifest    string   JSON               everything small
//!              hotpixelSightings   opaque   packed integers    everything that grows with the pixels
//!              hotpixelEvidence    opaque   packed integers
//!              hotpixelTraces      opaque   deflated JSON
//!              hotpixelChecksum    int      CRC-32
//! ```
//!
//! A capture that leaves this module has every index in range, so queries may index without checking.

mod exr_io;
mod image;
mod manifest;
mod read;
mod records;
mod validate;
mod write;

use std::path::Path;
use std::{fs, io};

use crate::{Capture, Error, Refusal, Result};

/// Of the capture file and of `report.json`. A later hotpixel opens every earlier version.
pub const FORMAT_VERSION: i32 = 1;

/// The largest image that is opened: 16384 by 8192.
pub(crate) const MAX_PIXELS: u64 = 1 << 27;

/// Near the start of every file that hotpixel writes, so that it can tell its own from the user's.
pub(crate) const SIGNATURE: &str = "written by hotpixel";

const FORMAT: &str = "hotpixelFormat";
const MANIFEST: &str = "hotpixelManifest";
const SIGHTINGS: &str = "hotpixelSightings";
const EVIDENCE: &str = "hotpixelEvidence";
const TRACES: &str = "hotpixelTraces";
const CHECKSUM: &str = "hotpixelChecksum";

impl Capture {
    /// Whether the file's extension is one that [`open`](Self::open) is for.
    pub fn opens(path: &Path) -> bool {
        path.extension()
            .is_some_and(|extension| ["exr", "hdr"].iter().any(|known| extension.eq_ignore_ascii_case(known)))
    }

    /// Opens a capture, or any other EXR or HDR image with its bad pixels marked.
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = read_regular_file(path).map_err(|cause| Error::Read { path: path.into(), cause })?;
        Self::decode(&bytes, path).map_err(|refusal| Error::Refused { path: path.into(), refusal })
    }

    /// `path` only names an image that is not a capture.
    pub fn decode(bytes: &[u8], path: &Path) -> std::result::Result<Self, Refusal> {
        match bytes {
            [] => Err(Refusal::Empty),
            [b'#', b'?', ..] => image::from_hdr(bytes, path),
            [0x76, 0x2f, 0x31, 0x01, ..] => match exr_io::Decoder::new(bytes)? {
                decoder if read::is_capture(&decoder) => read::capture(decoder),
                decoder => image::from_exr(decoder, path),
            },
            _ => Err(Refusal::NotAnImage),
        }
    }
}

fn read_regular_file(path: &Path) -> io::Result<Vec<u8>> {
    if fs::metadata(path)?.is_file() {
        fs::read(path)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

/// A small file can inflate to a large frame, and one too large for this machine is no reason to abort.
fn zeroed<T: bytemuck::Zeroable>(pixels: usize) -> std::result::Result<Vec<T>, Refusal> {
    bytemuck::try_zeroed_vec(pixels).map_err(|()| Refusal::OutOfMemory)
}

fn check_size(width: u64, height: u64) -> std::result::Result<(), Refusal> {
    if width.saturating_mul(height) > MAX_PIXELS { Err(Refusal::TooLarge { width, height }) } else { Ok(()) }
}
