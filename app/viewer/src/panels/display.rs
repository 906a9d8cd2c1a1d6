//! Scale, opacity and exposure.

use egui::{Align, DragValue, Layout, Slider, Ui, vec2};
use hotpixel_overlays::Scale;

use crate::state::{Command, MAX_EXPOSURE_STOPS, State};
use crate::widgets;

const NAME_WIDTH: f32 = 58.0;
const NUMBER_WIDTH: f32 = 50.0;

pub fn ui(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) {
    let look = &state.look;
    setting(ui, "Scale", |ui| {
        let scales = [(Scale::Linear, "Linear"), (Scale::Log, "Log")];
        commands.extend(widgets::segments(ui, look.scale, &scales).map(Command::SetScale));
    });

    let mut percent = 100.0 * look.opacity;
    setting(ui, "Opacity", |ui| {
        ui.add(Slider::new(&mut percent, 0.0..=100.0).show_value(false).trailing_fill(true));
        number(ui, DragValue::new(&mut percent).range(0..=100).fixed_decimals(0).suffix("%"));
    });
    commands.extend((percent != 100.0 * look.opacity).then_some(Command::SetOpacity(percent / 100.0)));

    let mut stops = look.exposure_stops;
    setting(ui, "Exposure", |ui| {
        ui.add(Slider::new(&mut stops, -8.0..=8.0).show_value(false).clamping(egui::SliderClamping::Edits));
        let value = DragValue::new(&mut stops).range(-MAX_EXPOSURE_STOPS..=MAX_EXPOSURE_STOPS).speed(0.05);
        number(ui, value.custom_formatter(|stops, _| format!("{stops:+.1}")));
    });
    commands.extend((stops != look.exposure_stops).then_some(Command::SetExposure(stops)));
}

fn setting(ui: &mut Ui, name: &str, controls: impl FnOnce(&mut Ui)) {
    ui.horizontal(|ui| {
        let name =
            ui.allocate_ui_with_layout(vec2(NAME_WIDTH, 22.0), Layout::left_to_right(Align::Center), |ui| {
                ui.take_available_width();
                ui.weak(name).id
            });
        ui.spacing_mut().slider_width = ui.available_width() - NUMBER_WIDTH - ui.spacing().item_spacing.x;
        ui.spacing_mut().interact_size.y = 14.0;
        ui.label_inputs_by(name.inner, controls);
    });
}

fn number(ui: &mut Ui, value: DragValue) {
    ui.spacing_mut().button_padding.x = 2.0;
    ui.add_sized([NUMBER_WIDTH, 22.0], value);
}
