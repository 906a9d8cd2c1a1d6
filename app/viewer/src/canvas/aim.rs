//! Which pixel the pointer means. Zoomed out, a bad pixel is drawn larger than it is and most image pixels
//! can't be pointed at at all, so the pointer snaps to a bad pixel that it is visibly on.

use egui::{Pos2, Rect, Vec2};

use super::SPARSE_DOT_POINTS;
use super::marks::{RING_RADIUS, rings};
use crate::prepare::Prepared;
use crate::state::State;
use crate::viewport::rect_of_pixel;

/// A pixel of this size on screen can be aimed at without help.
const AIMABLE_POINTS: f32 = 3.0;
/// Bounds the search round the pointer, however far out the view is.
const MAX_SEARCHED_SIDE: f32 = 32.0;

pub fn pixel_under(state: &State, pointer: Pos2) -> Option<[u32; 2]> {
    let shown = state.shown.as_ref()?;
    let exact = state.viewport.pixel_at(pointer);
    if state.viewport.screen_from_image().scaling >= AIMABLE_POINTS {
        return exact;
    }
    nearest_drawn_fault(state, shown, pointer).or_else(|| in_ring(state, shown, pointer)).or(exact)
}

fn nearest_drawn_fault(state: &State, shown: &Prepared, pointer: Pos2) -> Option<[u32; 2]> {
    let (viewport, capture) = (&state.viewport, &shown.order.capture);
    let screen_from_image = viewport.screen_from_image();
    let is_shrunk = viewport.magnification() < 1.0;
    let side = if is_shrunk {
        (2.0 * SPARSE_DOT_POINTS).min(MAX_SEARCHED_SIDE * screen_from_image.scaling)
    } else {
        0.01
    };
    let [left, top, width, height] =
        viewport.pixels_in(Rect::from_center_size(pointer, Vec2::splat(side)))?;

    let view = state.view();
    let is_drawn = |pixel: &[u32; 2]| capture.painted_at(*pixel, &view).next().is_some();
    let distance = |pixel: &[u32; 2]| pointer.distance(screen_from_image * rect_of_pixel(*pixel).center());
    let pixels = (top..top + height).flat_map(|y| (left..left + width).map(move |x| [x, y]));
    pixels.filter(is_drawn).min_by(|a, b| distance(a).total_cmp(&distance(b)))
}

fn in_ring(state: &State, shown: &Prepared, pointer: Pos2) -> Option<[u32; 2]> {
    let rings = rings(state, shown).map(|(cluster, center, _)| (pointer.distance(center), cluster.hottest));
    let (distance, pixel) = rings.min_by(|a, b| a.0.total_cmp(&b.0))?;
    (distance <= RING_RADIUS).then_some(pixel)
}
