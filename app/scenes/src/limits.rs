//! The largest inputs that are accepted. Each is checked before the memory for it is taken.

use crate::Cause;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limit {
    pub most: u64,
    /// What is counted, worded to follow a number.
    pub measure: &'static str,
}

pub const FILE_BYTES: Limit = Limit { most: 16 << 30, measure: "bytes in a file" };
pub const IMAGE_SIDE: Limit = Limit { most: 1 << 15, measure: "pixels along an image's side" };
pub const IMAGE_PIXELS: Limit = Limit { most: 1 << 28, measure: "pixels in an image" };
pub const TEXTURE_PIXELS: Limit = Limit { most: 1 << 32, measure: "pixels in all textures" };
/// A mesh counts once, however many instances it has.
pub const TRIANGLES: Limit = Limit { most: 250_000_000, measure: "triangles" };
pub const VERTICES: Limit = Limit { most: 750_000_000, measure: "vertices" };
pub const POLYGON_CORNERS: Limit = Limit { most: 1 << 16, measure: "corners in a polygon" };
pub const INSTANCES: Limit = Limit { most: 4_000_000, measure: "instances" };
pub const NODE_DEPTH: Limit = Limit { most: 10_000, measure: "levels of nodes" };

/// What a file of this size may decode to, so that a small file cannot claim a vast image.
pub(crate) fn image_pixels_in(file_bytes: usize) -> Limit {
    Limit {
        most: (1 << 24) + 1024 * file_bytes as u64,
        measure: "pixels claimed by an image file this small",
    }
}

/// What glTF accessors may add up to. They can overlap, be zero-filled, and be posed once for each node.
pub(crate) fn accessor_bytes_in(buffer_bytes: u64) -> Limit {
    Limit {
        most: (256 << 20) + 32 * buffer_bytes,
        measure: "bytes of accessors claimed by buffers this small",
    }
}

impl Limit {
    pub(crate) fn check(self, found: u64) -> Result<(), Cause> {
        if found <= self.most { Ok(()) } else { Err(Cause::OverLimit { found, limit: self }) }
    }
}
