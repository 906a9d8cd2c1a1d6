//! The checks, one to a file. Each assumes a prepared function, and leaves alone what has line 0: the code
//! that other passes added.

pub mod contain_doubts;
pub mod guard_loops;
pub mod guard_memory;
pub mod guard_rays;
pub mod lower_markers;
pub mod optimistic;
pub mod record_asserts;
mod rewriter;
pub mod track_floats;

pub use rewriter::{Needs, Rewriter, Surroundings};
