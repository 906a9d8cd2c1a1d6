//! Faults, the pixels that they struck, and the values seen there.
//!
//! ```text
//! Sighting ──► Fault (one kind at one source line) ──► Evidence of its first pixel
//!     └──────► Evidence ──► Site (one instruction), Allocation
//! ```

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Nan,
    Inf,
    OutOfBounds,
    Misaligned,
    InvalidRay,
    DepthExceeded,
    Runaway,
    Assert,
}

impl Kind {
    pub const ALL: [Self; 8] = [
        Self::Nan,
        Self::Inf,
        Self::OutOfBounds,
        Self::Misaligned,
        Self::InvalidRay,
        Self::DepthExceeded,
        Self::Runaway,
        Self::Assert,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Nan => "nan",
            Self::Inf => "inf",
            Self::OutOfBounds => "out_of_bounds",
            Self::Misaligned => "misaligned",
            Self::InvalidRay => "invalid_ray",
            Self::DepthExceeded => "depth_exceeded",
            Self::Runaway => "runaway",
            Self::Assert => "assert",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Findings {
    /// Ranked: most pixels first.
    pub faults: Vec<Fault>,
    /// Sorted by pixel; those of one pixel in the order that they first struck.
    pub sightings: Vec<Sighting>,
    pub evidence: Vec<Evidence>,
    pub sites: Vec<Site>,
    pub allocations: Vec<Allocation>,
}

/// One kind at one place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: Kind,
    /// The innermost frame outside library headers.
    pub place: Frame,
    pub pixels: u64,
    pub events: u64,
    /// The first in reading order; `None` for a fault that belongs to no pixel.
    pub first_pixel: Option<[u32; 2]>,
    pub cause: Cause,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Cause {
    /// An index into [`Findings::evidence`], of the first pixel that kept any.
    Evidence(u32),
    /// A finished sentence, for a fault that no instruction made: a bad argument of an OptiX call, or a
    /// non-finite pixel of an opened image.
    Message(String),
}

/// One fault at one pixel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sighting {
    pub pixel: u32,
    /// An index into [`Findings::faults`].
    pub fault: u32,
    pub events: u32,
    /// An index into [`Findings::evidence`], for the first event; `None` once the detail buffer was full.
    pub evidence: Option<u32>,
}

/// One event, whole.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Evidence {
    /// An index into [`Findings::sites`].
    pub site: u32,
    /// Counted from 0.
    pub launch: u32,
    /// The launch index, flattened with x running fastest.
    pub thread: u32,
    /// These three are [`NO_ID`](crate::NO_ID) unless markers declared them. The object is the one being
    /// shaded, which past the first bounce is not the one that the pixel shows.
    pub sample: u32,
    pub object: u32,
    pub primitive: u32,
    pub observed: Observed,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Observed {
    /// An operation made a non-finite value. The first [`Site::operands`] of `operands` count.
    Computed {
        result: f64,
        operands: [f64; 3],
        /// For a NaN made from an Inf, the site that made the Inf.
        inf_site: Option<u32>,
    },
    /// A load brought in a non-finite value.
    Loaded {
        value: f64,
        access: Access,
    },
    /// An access was out of bounds or misaligned.
    Access(Access),
    Ray {
        origin: [f32; 3],
        direction: [f32; 3],
        tmin: f32,
        tmax: f32,
    },
    /// The declared trace depth, or the loop budget, that was exceeded.
    Limit(u64),
    /// An assertion or a trap; or values that were not kept.
    Nothing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Access {
    pub address: u64,
    pub size_bytes: u32,
    /// The pointer that the address was derived from: 0 for a null pointer.
    pub pointer: u64,
    /// Where the pointer's allocation, stack array or module variable starts, and its size; both 0 if the
    /// pointer belongs to none.
    pub start: u64,
    pub extent_bytes: u64,
    /// An index into [`Findings::allocations`]; `None` for stack arrays, module variables and wild pointers.
    pub allocation: Option<u32>,
}

/// One instruction that a check watches.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// `load`, `store`, `atomic`, `trace`, `loop`, `assert`, `trap`, `constant`, a PTX opcode such as `div`
    /// or `rsqrt`, or the name of a library function such as `acosf`.
    pub operation: String,
    /// How many operands an [`Observed::Computed`] has here.
    pub operands: u8,
    /// The asserted condition, the stack array or module variable accessed, or the maths function that an
    /// operation is inlined from; may be empty.
    pub subject: String,
    /// The array stride that the address computation shows.
    pub stride_bytes: Option<u32>,
    /// The innermost frame outside library headers, then the calls that it is inlined at. Never empty.
    pub stack: Vec<Frame>,
    /// The instruction's text.
    pub ptx: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Frame {
    /// As the compiler wrote it; with no line table, the name of the PTX module.
    pub file: String,
    pub line: u32,
    /// From 1; 0 if unknown.
    pub column: u32,
    pub function: String,
}

/// A range of device memory that kernels may use.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Allocation {
    pub start: u64,
    pub size_bytes: u64,
    /// For people: "mesh Wheel, NORMAL", "cudaMalloc #3".
    pub label: String,
    /// The distance between elements, where the owner knows it.
    pub stride_bytes: Option<u32>,
    /// For an image, the elements in a row, so that an element can be named as a texel.
    pub row_elements: Option<u32>,
    pub freed: bool,
}
