//! The mouse on the picture.

use std::f32::consts::PI;

use egui::{CursorIcon, Modifiers, PointerButton, Rect, Response, Role, Sense, Ui, Vec2, WidgetInfo};

use crate::state::{Command, State};
use crate::{CameraMove, Request};

/// The scrolling that doubles the zoom: three notches of a wheel.
const DOUBLING_SCROLL_POINTS: f32 = 120.0;

pub fn interact(ui: &mut Ui, state: &State, commands: &mut Vec<Command>) -> Response {
    let canvas = ui.max_rect();
    let response = ui.interact(canvas, ui.auto_id_with("picture"), Sense::CLICK | Sense::DRAG);
    response.widget_info(|| WidgetInfo::labeled(Role::Canvas, true, "Picture"));
    commands.push(Command::Layout { canvas, pixels_per_point: ui.pixels_per_point() });

    if let Some(anchor) = response.hover_pos() {
        let factor = ui.input(|input| {
            input.zoom_delta() * (input.smooth_scroll_delta().y / DOUBLING_SCROLL_POINTS).exp2()
        });
        if factor != 1.0 {
            commands.push(Command::Zoom { anchor, factor });
        }
        ui.set_cursor_icon(CursorIcon::Crosshair);
    }
    if response.clicked() {
        let pixel = response.interact_pointer_pos().and_then(|pointer| super::pixel_under(state, pointer));
        commands.push(match pixel {
            Some(pixel) if response.double_clicked() && state.can_debug(pixel) => Command::Debug(pixel),
            pixel => Command::Pin(pixel),
        });
    }
    commands.extend(drag(ui, state, &response));
    if response.clicked() || response.drag_stopped() {
        // The panels were drawn before this.
        ui.request_repaint();
    }
    response
}

fn drag(ui: &Ui, state: &State, response: &Response) -> Option<Command> {
    let (modifiers, origin) = ui.input(|input| (input.modifiers, input.pointer.press_origin()));
    let starts_region = response.drag_started_by(PointerButton::Primary)
        && state.abilities.edit_scene
        && (state.region_tool || modifiers.shift);
    if response.drag_stopped() {
        state.dragged_region.map(|_| Command::DropRegion)
    } else if starts_region || state.dragged_region.is_some() {
        Some(Command::DragRegion(Rect::from_two_pos(origin?, response.interact_pointer_pos()?)))
    } else if response.drag_delta() == Vec2::ZERO {
        None
    } else if response.dragged_by(PointerButton::Secondary) {
        let frame_height = state.viewport.screen_from_image().scaling * state.viewport.image_size.y;
        Some(Request::Camera(camera_move(response.drag_delta(), modifiers, frame_height)).into())
    } else {
        ui.set_cursor_icon(CursorIcon::Grabbing);
        Some(Command::Pan(response.drag_delta()))
    }
}

/// The scene follows the pointer, so the camera goes the other way.
fn camera_move(drag: Vec2, modifiers: Modifiers, frame_height: f32) -> CameraMove {
    const HALF_TURN_POINTS: f32 = 500.0;
    const DOUBLING_POINTS: f32 = 150.0;
    if modifiers.shift {
        CameraMove::Slide { right: -drag.x / frame_height, up: drag.y / frame_height }
    } else if modifiers.command {
        CameraMove::Dolly { factor: (drag.y / DOUBLING_POINTS).exp2() }
    } else {
        let turn = drag * PI / HALF_TURN_POINTS;
        CameraMove::Orbit { yaw_radians: -turn.x, pitch_radians: turn.y }
    }
}
