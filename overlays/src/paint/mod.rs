//! How a capture becomes colours, defined once for the screen and for exports.
//!
//! ```text
//! overlay ──► Plane (a level for each pixel) ──► palette[level] ──► paint, over the backdrop
//! ```
//!
//! A plane costs a pass over the capture; a palette costs microseconds. Scale, opacity and exposure touch
//! only palettes and constants, so the viewer changes them without uploading a frame. The alternative,
//! float planes with scales evaluated in the shader, would have had every scale written twice.

mod blend;
mod overlay;
mod palette;
mod plane;
mod scale;

pub(crate) use blend::Layers;
pub use blend::{BLEND_WGSL, Backdrop, composite, linear_from_srgb};
pub use overlay::{Overlay, View};
pub use palette::{Hatch, Legend};
pub use plane::Plane;
pub use scale::Scale;
