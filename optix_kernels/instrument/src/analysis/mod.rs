//! Facts about a function that more than one pass needs. None of them changes the function.

mod calls;
mod definitions;
mod frame;

pub use calls::CallGraph;
pub use definitions::Definitions;
pub use frame::{FrameObjects, object_start};
