//! The pixels that the shader draws.

use egui::epaint::Primitive;
use egui::{Key, Modifiers, Pos2};
use egui_wgpu::wgpu;
use hotpixel_overlays::{Capture, Channel, Kind, Values, composite};

use crate::captures::{garage, with_patches};
use crate::screen::Screen;
use crate::session::{Session, WINDOW_SIZE};

fn open(capture: Capture) -> (Screen, Session) {
    let screen = Screen::new(WINDOW_SIZE);
    let mut session = Session::empty(Some(screen.graphics.clone()));
    session.show(capture);
    (screen, session)
}

/// Draws the picture and its overlays alone, and returns a look-up of the result.
fn draw(screen: &Screen, session: &Session) -> impl Fn(Pos2) -> [u8; 3] + use<> {
    let mut primitives = session.harness.ctx.tessellate(session.harness.output().shapes.clone(), 1.0);
    primitives.retain(|clipped| matches!(clipped.primitive, Primitive::Callback(_)));
    screen.submit_and_wait(screen.record(&primitives, 1.0));

    let (device, row_bytes) = (&screen.graphics.device, 4 * WINDOW_SIZE[0]);
    let usage = wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ;
    let size = u64::from(row_bytes * WINDOW_SIZE[1]);
    let buffer =
        device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row_bytes), ..Default::default() };
    let mut encoder = device.create_command_encoder(&Default::default());
    let destination = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
    encoder.copy_texture_to_buffer(screen.target.as_image_copy(), destination, screen.target.size());
    encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., Result::unwrap);
    screen.submit_and_wait(encoder.finish());
    let bytes = buffer.get_mapped_range(..).unwrap().to_vec();
    move |point| *bytes[point.y as usize * row_bytes as usize + 4 * point.x as usize..].first_chunk().unwrap()
}

/// The screen keeps the picture as half floats and rounds to 8 bits after each overlay; the export does neither.
const TOLERANCE: u8 = 2;

#[test]
#[ignore = "needs a graphics adapter"]
fn screen_and_export_agree() {
    let mut capture = garage();
    capture.beauty[..4].copy_from_slice(&[
        [f32::NAN, 0.5, 0.5],
        [f32::INFINITY; 3],
        [-1.0, 0.2, 1e9],
        [1e-4; 3],
    ]);
    let normals = capture.beauty.iter().map(|[x, y, z]| [x - 0.5, y - 0.5, *z]).collect();
    capture.channels.push(Channel { name: Channel::NORMAL.into(), values: Values::Vectors(normals) });
    let (screen, mut session) = open(capture.clone());
    session.press_with(Modifiers::COMMAND, Key::Num0);

    let changes: [fn(&mut Session); 9] = [
        |_| {},
        |session| session.press(Key::E),
        |session| session.press(Key::O),
        |session| session.click("depth"),
        |session| session.press(Key::L),
        |session| session.click("out_of_bounds at shade.cu:7"),
        |session| session.press_with(Modifiers::SHIFT | Modifiers::ALT, Key::Num2),
        |session| session.click("object"),
        |session| session.set_opacity_to_half(),
    ];
    for change in changes {
        change(&mut session);
        let (on_screen, view) = (draw(&screen, &session), session.view());
        for (x, y, exported) in composite(&capture, &view).enumerate_pixels() {
            let shown = on_screen(session.at([x, y]));
            let agrees =
                shown.iter().zip(exported.0).all(|(shown, exported)| shown.abs_diff(exported) <= TOLERANCE);
            assert!(
                agrees,
                "pixel {x},{y} is {shown:?} on screen and {exported:?} in the export of {view:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs a graphics adapter"]
fn one_bad_pixel_of_a_4k_frame_is_visible_at_any_zoom() {
    let pixels = [[1, 1], [2001, 1077], [3839, 2159]];
    let mut capture = with_patches([3840, 2160], &pixels.map(|[x, y]| (Kind::Nan, [x, y, 1, 1])));
    capture.beauty.clear();
    let (screen, mut session) = open(capture);
    for pixel in pixels {
        session.press(Key::F);
        session.pinch(pixel, 0.05);
        while session.zoom() < 4.0 {
            let (on_screen, at) = (draw(&screen, &session), session.at(pixel));
            let mut near = (0..9)
                .map(|index| on_screen(at + egui::vec2((index % 3 - 1) as f32, (index / 3 - 1) as f32)));
            assert!(
                near.any(|[red, green, _]| red > 150 && green < 60),
                "{pixel:?} at zoom {}",
                session.zoom()
            );
            session.pinch(pixel, 1.9);
        }
    }
}

#[test]
#[ignore = "needs a graphics adapter"]
fn a_frame_too_wide_for_one_texture_is_still_drawn() {
    let (screen, mut session) = open(with_patches([20_000, 40], &[(Kind::Nan, [19_000, 20, 1, 1])]));
    session.press(Key::N);
    let [red, green, _] = draw(&screen, &session)(session.at([19_000, 20]));
    assert!(red > 150 && green < 80);
}
