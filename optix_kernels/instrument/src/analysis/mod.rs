//! Facts about a function that more than one pass needs. None of them changes the function.

mod calls;
mod definitions;
mod loops;

pub use calls::CallGraph;
pub use definitions::Definitions;
pub use loops::{Loop, find_loops};
