//! The dock of the pixel debugger.

use egui::{Frame, Panel, Ui};

use super::MIN_PICTURE_HEIGHT;
use crate::debugger;
use crate::state::{Command, Replay};
use crate::theme::Colors;
use crate::widgets::{self, Icon, icon_button};

/// Of the window's height.
const OPEN_SHARE: f32 = 0.52;

pub fn panel(ui: &mut Ui, replay: &Replay, frame: Frame, commands: &mut Vec<Command>) {
    let (colors, height) = (Colors::of(ui), ui.available_height());
    let panel = match replay {
        Replay::Open(_) => {
            let panel = Panel::bottom("debugger").resizable(true);
            panel
                .default_size(OPEN_SHARE * height)
                .size_range(0.3 * height..=(height - MIN_PICTURE_HEIGHT).max(OPEN_SHARE * height))
        }
        _ => Panel::bottom("replay"),
    };
    let mut steps = Vec::new();
    panel.frame(frame).show(ui, |ui| {
        let close = |ui: &mut Ui| {
            let button = icon_button(ui, Icon::Close, "Close the debugger");
            commands.extend(button.clicked().then_some(Command::CloseDebugger));
        };
        widgets::row(ui, close, |ui| match replay {
            Replay::Waiting([x, y]) => _ = ui.label(format!("Replaying pixel {x},{y}…")),
            Replay::Failed(message) => _ = widgets::paragraph(ui, message, colors.bad, 4),
            Replay::Open(debugger) => debugger::controls_ui(ui, debugger, &mut steps),
        });
        if let Replay::Open(debugger) = replay {
            debugger::ui(ui, debugger, &mut steps);
        }
    });
    commands.extend(steps.into_iter().map(Command::Step));
}
