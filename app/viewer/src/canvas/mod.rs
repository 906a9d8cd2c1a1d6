//! The picture, and all that is drawn over it.

mod aim;
mod gestures;
mod marks;
mod notices;
mod values;

pub use aim::pixel_under;
use egui::{Painter, PopupAnchor, Response, Tooltip, Ui};
pub use gestures::interact;

use crate::debugger;
use crate::gpu::{Draws, overlay_level};
use crate::panels::pixel;
use crate::prepare::Prepared;
use crate::state::{Command, Replay, State};

/// Bad pixels that cover less of the frame than this are drawn as dots of [`SPARSE_DOT_POINTS`] when zoomed out.
const SPARSE_COVERAGE: f64 = 1e-3;
const SPARSE_DOT_POINTS: f32 = 2.5;

/// `response` is that of [`interact`].
pub fn ui(ui: &mut Ui, state: &State, response: &Response, commands: &mut Vec<Command>) {
    if let Some(shown) = state.shown.as_ref().filter(|shown| shown.order.capture.pixel_count() > 0) {
        let painter = ui.painter_at(state.viewport.canvas);
        paint_sheets(&painter, state, shown);
        values::paint(ui, &painter, state, &shown.order.capture);
        marks::paint(&painter, state, shown);
        if let Some(Replay::Open(debugger)) = &state.replay {
            let size = [shown.order.capture.width, shown.order.capture.height];
            debugger::paint_path(&painter, debugger, size, state.viewport.screen_from_image());
        }
        if let Some(info) = state.hovered.and_then(|pixel| shown.order.capture.pixel(pixel)) {
            Tooltip::always_open(ui.ctx().clone(), ui.layer_id(), response.id, PopupAnchor::Pointer)
                .gap(18.0)
                .show(|ui| pixel::tooltip_ui(ui, state, &info));
        }
    } else {
        notices::placeholder_ui(ui, state);
    }
    notices::ui(ui, state, commands);
}

fn paint_sheets(painter: &Painter, state: &State, shown: &Prepared) {
    let Some(picture) = &shown.digest.picture else { return };
    let (view, viewport) = (state.view(), &state.viewport);
    let mut draws = Draws::new(viewport);
    draws.picture(picture, view.backdrop());
    for overlay in view.paint_order() {
        let layer = &shown.layers[&overlay];
        let coverage = layer.pixels() as f64 / shown.order.capture.pixel_count() as f64;
        let dot_pixels = match overlay.marks_failures() {
            true if coverage < SPARSE_COVERAGE => SPARSE_DOT_POINTS * viewport.pixels_per_point,
            true => 1.0,
            false => 0.5,
        };
        if let Some(sheet) = &layer.sheet {
            let level = overlay_level(viewport.magnification(), dot_pixels);
            draws.overlay(sheet, level, layer.legend(view.scale).hatch, view.scale, view.opacity);
        }
    }
    draws.submit(painter, viewport);
}
