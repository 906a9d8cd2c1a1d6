//! The list of overlays, each with its checkbox, its key and, while it is on, its legend.

use egui::{RichText, ScrollArea, Ui};
use hotpixel_overlays::{Overlay, grouped, printable};

use crate::keys;
use crate::prepare::Prepared;
use crate::state::{Command, State};
use crate::theme::Colors;
use crate::widgets::{self, caption, legend};

pub fn ui(ui: &mut Ui, state: &State, shown: &Prepared, commands: &mut Vec<Command>) {
    ScrollArea::vertical().id_salt("overlays").auto_shrink(false).min_scrolled_height(0.0).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        let mut section = None;
        for (index, overlay) in state.overlays().iter().enumerate() {
            let title = if overlay.marks_failures() { "Failing pixels" } else { "Channels" };
            if section.replace(title) != Some(title) {
                ui.add_space(if index == 0 { 2.0 } else { 12.0 });
                widgets::heading(ui, title);
                ui.add_space(4.0);
            }
            overlay_ui(ui, state, shown, (index, overlay), commands);
        }
    });
}

fn overlay_ui(
    ui: &mut Ui,
    state: &State,
    shown: &Prepared,
    (index, overlay): (usize, &Overlay),
    commands: &mut Vec<Command>,
) {
    let colors = Colors::of(ui);
    let legend = shown.layers.get(overlay).map(|layer| layer.legend(state.look.scale));
    let is_empty = legend.is_some_and(|legend| legend.pixels == 0);
    let mut is_on = state.is_on(overlay) && !state.overlays_off;
    let marked = legend.filter(|_| overlay.marks_failures());
    let was_checked =
        !matches!(overlay, Overlay::Fault(kind) if !shown.order.capture.run.checked.contains(kind));
    widgets::row(
        ui,
        |ui| {
            if let Some(key) = keys::overlay_key(index) {
                widgets::keycap(ui, &key, colors.muted);
            }
            match marked {
                Some(_) if is_empty && !was_checked => _ = ui.label(caption("not checked")),
                Some(_) if is_empty => _ = ui.label(caption("none")),
                Some(legend) => _ = ui.label(RichText::new(format!("{} px", grouped(legend.pixels))).small()),
                None => {}
            }
        },
        |ui| {
            let name = RichText::new(printable(overlay.name())).color(if is_empty {
                colors.muted
            } else {
                colors.text
            });
            let checkbox = ui.checkbox(&mut is_on, name).on_hover_ui(|ui| {
                ui.label(overlay.description());
                ui.label(caption("Shift+click or right-click shows it alone"));
            });
            if checkbox.secondary_clicked() || checkbox.clicked() && ui.input(|input| input.modifiers.shift) {
                commands.push(Command::Solo(overlay.clone()));
            } else if checkbox.clicked() {
                commands.push(Command::Toggle(overlay.clone()));
            }
        },
    );
    if let Some(legend) = legend.filter(|_| is_on && !is_empty) {
        ui.add_space(2.0);
        ui.horizontal_top(|ui| {
            ui.spacing_mut().item_spacing.x = 8.0;
            ui.add_space(1.0);
            match overlay.mark() {
                Some((colour, hatch)) => legend::swatch(ui, colour, hatch),
                None => ui.add_space(20.0),
            }
            legend::ramp(ui, legend);
        });
    }
}
