//! Outlines over the picture: rings round small clusters, the region, the pinned and the hovered pixel.
//! Each is drawn light on dark, to stand out from any picture in either theme.

use egui::{Color32, Painter, Pos2, Rect, StrokeKind, Vec2, vec2};
use hotpixel_overlays::Cluster;

use crate::prepare::Prepared;
use crate::state::State;
use crate::viewport::{rect_of, rect_of_cluster, rect_of_pixel};
use crate::widgets::legend::color32;

pub const RING_RADIUS: f32 = 10.0;
/// A cluster that is larger on screen needs no ring.
const RINGED_POINTS: f32 = 9.0;
const HALO: Color32 = Color32::from_black_alpha(170);

pub fn paint(painter: &Painter, state: &State, shown: &Prepared) {
    let screen_from_image = state.viewport.screen_from_image();
    for (_, center, color) in rings(state, shown) {
        painter.circle_stroke(center, RING_RADIUS - 1.0, (3.5, HALO));
        painter.circle_stroke(center, RING_RADIUS, (1.5, color));
    }
    let dragged = state.dragged_region.and_then(|on_screen| state.viewport.pixels_in(on_screen));
    if let Some(region) = dragged.or(state.region) {
        outline(painter, screen_from_image * rect_of(region), Color32::WHITE);
    }
    if let Some(pixel) = state.hovered.filter(|_| screen_from_image.scaling >= 6.0) {
        outline(painter, screen_from_image * rect_of_pixel(pixel), Color32::from_gray(190));
    }
    if let Some(pixel) = state.pinned {
        paint_pin(painter, screen_from_image * rect_of_pixel(pixel));
    }
}

/// The clusters that have a ring, each with its centre on screen and its colour.
pub fn rings<'a>(
    state: &'a State,
    shown: &'a Prepared,
) -> impl Iterator<Item = (&'a Cluster, Pos2, Color32)> {
    let (drawn, screen_from_image) = (state.view().overlays, state.viewport.screen_from_image());
    shown.places.beacons.iter().filter_map(move |cluster| {
        let rect = screen_from_image * rect_of_cluster(cluster);
        let overlay = shown.order.capture.overlay_of(cluster);
        let (colour, _) = overlay.mark()?;
        let is_ringed = rect.size().max_elem() < RINGED_POINTS && drawn.contains(&overlay);
        is_ringed.then_some((cluster, rect.center(), color32(colour)))
    })
}

fn paint_pin(painter: &Painter, pixel: Rect) {
    let rect = Rect::from_center_size(pixel.center(), pixel.size().max(Vec2::splat(5.0)));
    outline(painter, rect, Color32::WHITE);
    for (width, color) in [(3.5, HALO), (1.5, Color32::WHITE)] {
        for direction in [vec2(1.0, 0.0), vec2(-1.0, 0.0), vec2(0.0, 1.0), vec2(0.0, -1.0)] {
            let edge = rect.center() + direction * rect.width() / 2.0;
            painter.line_segment([edge + direction * 4.0, edge + direction * 11.0], (width, color));
        }
    }
}

fn outline(painter: &Painter, rect: Rect, color: Color32) {
    painter.rect_stroke(rect, 0.0, (2.5, HALO), StrokeKind::Outside);
    painter.rect_stroke(rect, 0.0, (1.5, color), StrokeKind::Outside);
}
