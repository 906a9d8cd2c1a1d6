//! The hotpixel window.
#![forbid(unsafe_code)]

mod link;

pub use link::*;

/// Why there is no window. Its text is one line that names the cause.
#[derive(Debug, thiserror::Error)]
pub enum NoWindow {
    #[error("there is no display")]
    Display,
}

/// Runs the window until it is closed. Call it on the main thread. Screenshots go to `output_folder`.
pub fn show(_link: WindowEnd, _output_folder: std::path::PathBuf) -> Result<(), NoWindow> {
    Err(NoWindow::Display)
}
