//! The dock of the pixel debugger.

use egui::{Frame, Panel, Ui};
use hotpixel_overlays::printable;

use crate::state::{Command, Replay, State};
use crate::theme::Colors;
use crate::widgets::{self, Icon, icon_button};

pub fn panel(ui: &mut Ui, _state: &State, replay: &Replay, frame: Frame, commands: &mut Vec<Command>) {
    let colors = Colors::of(ui);
    let (text, color) = match replay {
        Replay::Waiting([x, y]) => (format!("Replaying pixel {x},{y}…"), colors.text),
        Replay::Failed(message) => (printable(message), colors.bad),
        Replay::Open(trace) => (format!("Pixel {},{}", trace.pixel[0], trace.pixel[1]), colors.text),
    };
    Panel::bottom("replay").frame(frame).show(ui, |ui| {
        widgets::row(
            ui,
            |ui| {
                commands.extend(
                    icon_button(ui, Icon::Close, "Close the debugger")
                        .clicked()
                        .then_some(Command::CloseDebugger),
                )
            },
            |ui| _ = widgets::paragraph(ui, &text, color, 4),
        );
    });
}
