//! The panels round the picture.
//!
//! ```text
//! ┌──────────────────── toolbar ─────────────────────┐
//! │ overlays   │                       │ faults      │
//! │ or objects │        canvas         │             │
//! │            ├───────────────────────┼─────────────┤
//! │ display    │ source of a fault     │ pinned pixel│
//! ├────────────┴── debugger, if open ──┴─────────────┤
//! └─────────────────── status bar ───────────────────┘
//! ```

mod bars;
pub mod dialogs;
mod display;
mod faults;
mod objects;
mod overlays;
pub mod pixel;
mod replay;
mod source;

use egui::{Frame, Margin, Panel, Ui};

use crate::prepare::Prepared;
use crate::state::{Command, State, Tab};
use crate::theme::Colors;
use crate::widgets;

const PADDING: i8 = 12;
/// What the source panel and the debugger leave of the picture, however the window shrinks.
const MIN_PICTURE_HEIGHT: f32 = 170.0;

pub fn ui(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let plain = Frame::new().fill(Colors::of(ui).panel);
    let padded = |vertical| plain.inner_margin(Margin::symmetric(PADDING, vertical));
    Panel::top("toolbar").frame(padded(8)).show(ui, |ui| bars::toolbar_ui(ui, state, commands));
    Panel::bottom("status").frame(padded(3)).show(ui, |ui| bars::status_ui(ui, state, commands));
    let Some(shown) = &state.shown else { return };

    if let Some(replay) = &state.replay {
        replay::panel(ui, replay, padded(6), commands);
    }
    if state.panels_off {
        return;
    }
    // In a narrow window the side panels give way to the picture.
    let window_width = ui.available_width();
    let side = |panel: Panel, min_width: f32, width: f32| {
        let max_width = egui::remap_clamp(window_width, 860.0..=1600.0, min_width..=2.5 * width);
        panel.frame(plain).default_size(width).size_range(min_width..=max_width)
    };
    side(Panel::left("overlays"), 236.0, 250.0).show(ui, |ui| {
        if state.tab == Tab::Overlays && state.replay.is_none() {
            Panel::bottom("display").frame(padded(10)).show(ui, |ui| display::ui(ui, state, commands));
        }
        padded(10).show(ui, |ui| tabs_ui(ui, state, shown, commands));
    });
    side(Panel::right("faults"), 278.0, 316.0).show(ui, |ui| {
        let pinned = state.pinned.filter(|_| state.replay.is_none());
        if let Some(info) = pinned.and_then(|pixel| shown.order.capture.pixel(pixel)) {
            let height = 0.5 * ui.available_height();
            let panel = Panel::bottom("pixel").frame(padded(8));
            panel.show(ui, |ui| pixel::pinned_ui(ui, state, &info, height, commands));
        }
        padded(10).show(ui, |ui| faults::ui(ui, state, shown, commands));
    });
    if state.has_had_source && state.replay.is_none() {
        source::panel(ui, state, shown, commands);
    }
}

fn tabs_ui(ui: &mut Ui, state: &State, shown: &Prepared, commands: &mut Vec<Command>) {
    ui.take_available_space();
    let has_tabs = state.abilities.edit_scene && !shown.order.capture.objects.is_empty();
    if has_tabs {
        let tabs = [(Tab::Overlays, "Overlays"), (Tab::Objects, "Objects"), (Tab::Materials, "Materials")];
        commands.extend(widgets::segments(ui, state.tab, &tabs).map(Command::Tab));
        ui.add_space(4.0);
    }
    match state.tab {
        Tab::Objects if has_tabs => objects::objects_ui(ui, state, shown, commands),
        Tab::Materials if has_tabs => objects::materials_ui(ui, state, shown, commands),
        _ => overlays::ui(ui, state, shown, commands),
    }
}
