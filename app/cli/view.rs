//! `hotpixel [SCENE | CAPTURE]`: the window, with the engine on a thread behind it.

use std::time::Duration;

use anyhow::{Result, bail};
use hotpixel_viewer::NoWindow;

use crate::engine::Engine;
use crate::render::{RenderArguments, render};
use crate::{exit, outcome};

/// A file that is refused this soon is an error on the terminal; a window that only said so would be in the way.
const PATIENCE: Duration = Duration::from_millis(800);

pub fn view(arguments: RenderArguments) -> Result<exit::Status> {
    if let Some(word) =
        arguments.options.scene.as_ref().filter(|path| path.extension().is_none() && !path.exists())
    {
        bail!("there is no file \"{}\"; if you meant a command, it comes first: see --help", word.display());
    }
    // Known before the engine starts, so that a large scene is not loaded twice.
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if cfg!(target_os = "linux") && !["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"].into_iter().any(is_set)
    {
        return render_instead(&NoWindow::Display, arguments);
    }
    let (window, source) = hotpixel_viewer::connect();
    let updates = source.updates;
    let mut engine =
        Engine::new(arguments.options.clone(), source.requests, move |update| updates.send(update));
    engine.await_first_files(PATIENCE)?;
    let engine = std::thread::spawn(move || engine.run());

    let shown = hotpixel_viewer::show(window, arguments.output.folder.clone());
    let last_capture = engine.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    match shown {
        Err(cause) => render_instead(&cause, arguments),
        Ok(()) if last_capture?.is_some_and(|capture| arguments.output.is_failure(&capture)) => {
            Ok(exit::MATCHED)
        }
        Ok(()) => Ok(exit::SUCCESS),
    }
}

fn render_instead(cause: &NoWindow, arguments: RenderArguments) -> Result<exit::Status> {
    outcome::note(&format!("{cause}; writing the overlays to files instead, as `hotpixel render` does"));
    render(arguments)
}
