//! What the window does to the world. Whatever can wait on a disk or a user runs on a thread of its own.

use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::thread::{self, JoinHandle};

use egui::{Context, Theme, ViewportCommand};
use hotpixel_overlays::{Capture, View, printable, save_crops, save_screenshot, text_report};

use crate::Request;
use crate::state::{Command, Effect, State};

const OPENED_EXTENSIONS: [&str; 6] = ["gltf", "glb", "obj", "ply", "exr", "hdr"];

/// Brings a thread's result to the window.
#[derive(Clone)]
pub struct Courier {
    ctx: Context,
    results: Sender<Command>,
}

impl Courier {
    pub fn send(&self, command: Command) {
        if self.results.send(command).is_ok() {
            self.ctx.request_repaint();
        }
    }
}

pub struct Effects {
    courier: Courier,
    requests: Sender<Request>,
    output_folder: PathBuf,
    exports: Vec<JoinHandle<()>>,
    file_dialog: Option<JoinHandle<()>>,
}

impl Effects {
    pub fn new(
        ctx: Context,
        requests: Sender<Request>,
        results: Sender<Command>,
        output_folder: PathBuf,
    ) -> Self {
        Self {
            courier: Courier { ctx, results },
            requests,
            output_folder,
            exports: Vec::new(),
            file_dialog: None,
        }
    }

    pub fn courier(&self) -> Courier {
        self.courier.clone()
    }

    pub fn is_idle(&self) -> bool {
        self.exports.iter().all(JoinHandle::is_finished)
    }

    pub fn carry_out(&mut self, effect: Effect, state: &State) {
        let ctx = &self.courier.ctx;
        match effect {
            Effect::Request(request) => {
                if self.requests.send(request).is_err() {
                    self.courier
                        .send(Command::Tell(Err("The renderer has stopped; the capture is kept".into())));
                }
            }
            Effect::Quit => ctx.send_viewport_cmd(ViewportCommand::Close),
            Effect::ChooseFile => self.choose_file(),
            Effect::SaveScreenshot => {
                self.export(state, |capture, view, folder| saved(save_screenshot(capture, view, folder)))
            }
            Effect::SaveCrops => {
                self.export(state, |capture, view, folder| saved(save_crops(capture, view, folder)))
            }
            Effect::CopyReport => {
                self.export(state, |capture, _, _| Effect::Copy(text_report(capture)).into())
            }
            Effect::Copy(text) => {
                ctx.copy_text(text);
                self.courier.send(Command::Tell(Ok("Copied".into())));
            }
            Effect::SwitchTheme => {
                ctx.set_theme(Theme::from_dark_mode(ctx.theme() == Theme::Light));
                ctx.request_repaint();
            }
        }
    }

    fn export(&mut self, state: &State, export: fn(&Capture, &View, &Path) -> Command) {
        let Some(shown) = &state.shown else { return };
        let (capture, view, folder) = (shown.order.capture.clone(), state.view(), self.output_folder.clone());
        let courier = self.courier();
        self.exports.retain(|export| !export.is_finished());
        self.exports.push(thread::spawn(move || courier.send(export(&capture, &view, &folder))));
    }

    fn choose_file(&mut self) {
        if self.file_dialog.as_ref().is_some_and(|dialog| !dialog.is_finished()) {
            return;
        }
        let extensions = OPENED_EXTENSIONS.map(|extension| [extension.to_owned(), extension.to_uppercase()]);
        let dialog = rfd::AsyncFileDialog::new()
            .add_filter("Scenes, captures and images", extensions.as_flattened())
            .add_filter("All files", &["*"])
            .pick_file();
        let courier = self.courier();
        self.file_dialog = Some(thread::spawn(move || {
            courier.send(match pollster::block_on(dialog) {
                Some(file) => Request::Open(file.into()).into(),
                // A desktop with no file dialog looks just like a cancelled one.
                None => {
                    Command::Tell(Ok("Nothing was opened. You can also drop a file on the window".into()))
                }
            });
        }));
    }
}

/// A screenshot taken just before the window closes is still written.
impl Drop for Effects {
    fn drop(&mut self) {
        for export in self.exports.drain(..) {
            // A thread that panicked has said so already.
            let _ = export.join();
        }
    }
}

fn saved(outcome: Result<PathBuf, hotpixel_overlays::Error>) -> Command {
    Command::Tell(match outcome {
        Ok(path) => Ok(printable(&format!("Saved {}", path.display()))),
        Err(error) => Err(printable(&error.to_string())),
    })
}
