//! Opens the native window, or says why there can be none.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::Arc;

use egui_wgpu::{WgpuConfiguration, WgpuSetupCreateNew, wgpu};

use crate::{Viewer, WindowEnd};

/// Why there is no window. Its text is one line.
#[derive(Debug, thiserror::Error)]
pub enum NoWindow {
    #[error("there is no display")]
    Display,
    #[error(
        "there is no graphics adapter to draw the window (a Vulkan driver such as mesa-vulkan-drivers gives one)"
    )]
    Adapter,
    #[error("the window system failed: {0}")]
    System(String),
}

thread_local! {
    /// Whether this thread is between asking for a window and getting one.
    static OPENING: Cell<bool> = const { Cell::new(false) };
}

/// Runs the window until it is closed. Call it once, on the main thread. Screenshots go to `output_folder`.
pub fn show(link: WindowEnd, output_folder: PathBuf) -> Result<(), NoWindow> {
    // winit 0.30 panics when a library that it loads at run time, such as libxkbcommon-x11, is missing.
    let report_panic = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !OPENING.get() {
            report_panic(panic);
        }
    }));
    OPENING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| run(link, output_folder)));
    let never_opened = OPENING.replace(false);
    match outcome {
        Ok(Ok(())) => Ok(()),
        Ok(Err(eframe::Error::WinitEventLoop(_))) if never_opened => Err(NoWindow::Display),
        Ok(Err(eframe::Error::Wgpu(_))) => Err(NoWindow::Adapter),
        Ok(Err(error)) => Err(NoWindow::System(error.to_string())),
        Err(payload) if never_opened => {
            let message = payload.downcast_ref::<String>().map(String::as_str);
            let message = message.or(payload.downcast_ref::<&str>().copied()).unwrap_or_default();
            Err(NoWindow::System(message.lines().next().unwrap_or_default().to_owned()))
        }
        Err(payload) => panic::resume_unwind(payload),
    }
}

fn run(link: WindowEnd, output_folder: PathBuf) -> eframe::Result {
    let options = eframe::NativeOptions {
        viewport: egui::ViewportBuilder::default()
            .with_app_id("hotpixel")
            .with_icon(crate::widgets::logo::icon())
            .with_inner_size([1280.0, 720.0])
            .with_min_inner_size([860.0, 480.0]),
        wgpu_options: WgpuConfiguration { wgpu_setup: wgpu_setup().into(), ..Default::default() },
        ..Default::default()
    };
    eframe::run_native(
        "hotpixel",
        options,
        Box::new(|creation| {
            OPENING.set(false);
            let graphics = creation.wgpu_render_state.as_ref();
            Ok(Box::new(Viewer::new(&creation.egui_ctx, graphics, link, output_folder)))
        }),
    )
}

/// Asks for all that the adapter can do, so that large frames fit in one texture.
fn wgpu_setup() -> WgpuSetupCreateNew {
    WgpuSetupCreateNew {
        device_descriptor: Arc::new(|adapter| wgpu::DeviceDescriptor {
            required_limits: adapter.limits(),
            ..Default::default()
        }),
        ..WgpuSetupCreateNew::without_display_handle()
    }
}

impl eframe::App for Viewer {
    fn logic(&mut self, ctx: &egui::Context, _: &mut eframe::Frame) {
        // A hidden window draws nothing, and captures would pile up in the link.
        self.receive(ctx);
    }

    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        Viewer::ui(self, ui);
    }
}
