//! Values printed inside pixels, once they are large enough to hold them.

use egui::text::{LayoutJob, TextFormat};
use egui::{Align, Color32, FontId, Painter, Rect, Role, Sense, Ui, WidgetInfo, vec2};
use hotpixel_overlays::{Capture, View, counted, rounded};

use crate::state::State;
use crate::viewport::{rect_of, rect_of_pixel};

/// The least sizes of a pixel, in points, for a grid and for values.
const GRID_POINTS: f32 = 20.0;
const VALUES_POINTS: f32 = 56.0;
const COMPONENT_COLORS: [Color32; 3] =
    [Color32::from_rgb(255, 176, 170), Color32::from_rgb(170, 240, 176), Color32::from_rgb(176, 206, 255)];

pub fn paint(ui: &Ui, painter: &Painter, state: &State, capture: &Capture) {
    let screen_from_image = state.viewport.screen_from_image();
    let zoom = screen_from_image.scaling;
    let Some(visible @ [left, top, width, height]) = state.viewport.pixels_in(state.viewport.canvas) else {
        return;
    };
    if zoom >= GRID_POINTS {
        paint_grid(painter, screen_from_image * rect_of(visible), [width, height]);
    }
    if zoom < VALUES_POINTS {
        return;
    }
    let view = state.view();
    // Few sizes, since each fills the font atlas anew.
    let font = FontId::monospace(((zoom / 16.0).floor() * 2.0 + 3.0).min(19.0));
    for pixel in (top..top + height).flat_map(|y| (left..left + width).map(move |x| [x, y])) {
        let mut job = LayoutJob { halign: Align::Center, ..Default::default() };
        for (text, color) in lines(capture, &view, pixel) {
            let text = if job.is_empty() { text } else { format!("\n{text}") };
            job.append(&text, 0.0, TextFormat::simple(font.clone(), color));
        }
        if !job.is_empty() {
            let galley = painter.layout_job(job);
            let cell = screen_from_image * rect_of_pixel(pixel);
            let text = Rect::from_center_size(cell.center(), galley.size());
            ui.interact(text, ui.auto_id_with(pixel), Sense::empty())
                .widget_info(|| WidgetInfo::labeled(Role::Cell, true, galley.text()));
            let painter = painter.with_clip_rect(cell);
            painter.rect_filled(text.expand2(vec2(3.0, 1.0)), 3.0, Color32::from_black_alpha(150));
            painter.galley(text.center_top(), galley, Color32::WHITE);
        }
    }
}

fn paint_grid(painter: &Painter, rect: Rect, [columns, rows]: [u32; 2]) {
    let stroke = (1.0 / painter.pixels_per_point(), Color32::from_black_alpha(60));
    for column in 1..columns {
        painter.vline(rect.left() + rect.width() * column as f32 / columns as f32, rect.y_range(), stroke);
    }
    for row in 1..rows {
        painter.hline(rect.x_range(), rect.top() + rect.height() * row as f32 / rows as f32, stroke);
    }
}

/// The pixel's worst fault among those shown; then the uppermost channel that is on, or else the colour.
fn lines(capture: &Capture, view: &View, pixel: [u32; 2]) -> Vec<(String, Color32)> {
    let index = capture.index(pixel);
    let events = capture.painted_at(pixel, view).map(|sighting| sighting.events).max();
    let fault = events.map(|events| (counted(events.into(), "event"), Color32::WHITE));

    let channel = view.overlays.iter().find(|overlay| !overlay.marks_failures());
    let values: Vec<String> = match channel.and_then(|overlay| capture.channel(overlay.name())) {
        Some(channel) => {
            // An id's name, which follows it in brackets, would not fit.
            let text = capture.channel_text(channel, index).unwrap_or_default();
            text.split(" (").take(1).flat_map(|text| text.split_terminator(", ")).map(str::to_owned).collect()
        }
        None => capture.beauty.get(index).into_iter().flatten().map(|&value| rounded(value)).collect(),
    };
    let colors = if values.len() == 1 { [Color32::WHITE; 3] } else { COMPONENT_COLORS };
    fault.into_iter().chain(values.into_iter().zip(colors)).collect()
}
