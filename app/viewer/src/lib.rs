//! The hotpixel window.
//!
//! ```text
//! source ─Update─► state ─Order─► prepare (a thread) ─► gpu (textures)
//!    ▲             │ ▲ ▲                │
//!    │             │ │ └───Prepared─────┘
//!    │             ▼ │ Command
//!    │       panels, canvas, keys
//!    └─Request── effects ◄─Effect── state
//! ```
//!
//! What a capture says and how it is coloured is defined in hotpixel-overlays, for the window and for
//! exports alike. The UI thread never makes a pass over a frame, and draws only when something has changed.
#![forbid(unsafe_code)]

mod adapter;
mod canvas;
mod debugger;
mod effects;
mod gpu;
mod keys;
mod link;
mod panels;
mod prepare;
mod state;
mod theme;
mod viewer;
mod viewport;
mod widgets;
mod window;

pub use adapter::describe_adapter;
pub use link::*;
pub use viewer::Viewer;
pub use window::{NoWindow, show};
