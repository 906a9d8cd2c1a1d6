//! Zooming, panning, pinning and flying.

use egui::{Event, Key, Modifiers, PointerButton, Shape, vec2};
use hotpixel_overlays::Kind;

use crate::captures::{garage, with_patches};
use crate::session::Session;

#[test]
fn the_wheel_zooms_about_the_cursor() {
    let mut session = Session::of(garage());
    let (cursor, zoom) = (session.at([70, 20]), session.zoom());
    session.turn_wheel(cursor, 3.0);
    assert!(session.zoom() > 1.5 * zoom);
    assert!(session.at([70, 20]).distance(cursor) < 2.0);
}

#[test]
fn a_drag_pans_ctrl_0_is_actual_size_and_f_fits() {
    let mut session = Session::of(garage());
    let (start, fitted_zoom) = (session.at([40, 30]), session.zoom());
    session.drag(PointerButton::Primary, Modifiers::NONE, [start, start + vec2(80.0, -40.0)]);
    assert!(session.at([40, 30]).distance(start + vec2(80.0, -40.0)) < 1.5);
    session.press_with(Modifiers::COMMAND, Key::Num0);
    assert_eq!(session.zoom(), 1.0);
    session.press(Key::F);
    assert_eq!((session.at([40, 30]), session.zoom()), (start, fitted_zoom));
    assert!(session.canvas().contains(session.at([0, 0])) && session.canvas().contains(session.at([95, 63])));
    assert_eq!(session.requests(), []);
}

#[test]
fn a_click_pins_a_pixel_and_arrows_nudge_it_as_far_as_the_edge() {
    let mut session = Session::of(garage());
    session.click_pixel([94, 1]);
    assert!(session.says("Pixel 94,1"));
    for key in [Key::ArrowRight, Key::ArrowRight, Key::ArrowUp, Key::ArrowUp] {
        session.press(key);
    }
    assert!(session.says("Pixel 95,0"));
    session.press(Key::ArrowDown);
    session.press(Key::ArrowLeft);
    assert!(session.says("Pixel 94,1"));
    session.press(Key::Escape);
    assert!(!session.says("Pixel 94,1"));
}

#[test]
fn ctrl_g_goes_to_a_pixel_and_refuses_one_outside_the_frame() {
    let mut session = Session::of(garage());
    for (typed, is_inside) in [("96, 0", false), ("-3, 4", false), ("(31, 12)", true)] {
        session.press_with(Modifiers::COMMAND, Key::G);
        session.harness.event(Event::Text(typed.into()));
        session.press(Key::Enter);
        assert_eq!(session.says("Go to pixel"), !is_inside, "{typed}");
        if !is_inside {
            session.press(Key::Escape);
            assert!(!session.says("Go to pixel"));
        }
    }
    assert!(session.says("Pixel 31,12"));
    assert!(session.at([31, 12]).distance(session.canvas().center()) < 2.0);
}

#[test]
fn n_and_shift_n_fly_from_cluster_to_cluster() {
    let pixels = [[40, 30], [600, 20], [300, 340]];
    let mut session = Session::of(with_patches([640, 360], &pixels.map(|[x, y]| (Kind::Nan, [x, y, 1, 1]))));
    let steps = [
        (Modifiers::NONE, 0),
        (Modifiers::NONE, 1),
        (Modifiers::SHIFT, 0),
        (Modifiers::SHIFT, 2),
        (Modifiers::NONE, 0),
    ];
    for (modifiers, index) in steps {
        session.press_with(modifiers, Key::N);
        assert!(session.at(pixels[index]).distance(session.canvas().center()) < 2.0);
        assert!(session.zoom() >= 16.0 && session.says(&format!("cluster {} of 3", index + 1)));
    }
}

#[test]
fn a_lone_bad_pixel_has_a_ring_until_it_is_large_on_screen() {
    let mut session = Session::of(with_patches([640, 360], &[(Kind::Nan, [77, 55, 1, 1])]));
    let is_ringed = |session: &Session| {
        let mut shapes = session.harness.output().shapes.iter();
        shapes.any(|clipped| matches!(clipped.shape, Shape::Circle(ring) if ring.center.distance(session.at([77, 55])) < 1.0))
    };
    assert!(is_ringed(&session));
    session.pinch([77, 55], 20.0);
    assert!(!is_ringed(&session));
}

#[test]
fn values_are_printed_inside_large_pixels_and_ids_as_integers() {
    let mut session = Session::of(garage());
    assert!(!session.says("0.5\n0.25\n0.25"));
    session.pinch([48, 16], 20.0);
    assert!(session.says("0.5\n0.25\n0.25"));
    session.click("primitive");
    assert!(session.says("1000064"));
}

#[test]
fn a_question_mark_lists_the_keys() {
    let mut session = Session::of(garage());
    session.press_with(Modifiers::SHIFT, Key::Questionmark);
    assert!(session.says("Next and previous cluster"));
    session.press(Key::Escape);
    assert!(!session.says("Next and previous cluster"));
}

#[test]
fn the_picture_holds_still_when_its_faults_go_and_grows_when_the_panels_do() {
    let mut session = Session::of(garage());
    let zoom = session.zoom();
    session.show(with_patches([96, 64], &[]));
    assert_eq!(session.zoom(), zoom);
    session.press(Key::P);
    assert!(session.zoom() > 1.3 * zoom);
    session.click("Show the panels");
    assert_eq!(session.zoom(), zoom);
}

#[test]
fn n_passes_over_overlays_that_are_off() {
    let mut session = Session::of(garage());
    session.press_with(Modifiers::SHIFT, Key::Num2);
    session.press(Key::N);
    assert!(session.says("Pixel 85,10"));
    session.press(Key::Num2);
    session.press(Key::N);
    assert!(session.says("No failing pixels are shown"));
}

#[test]
fn zoomed_out_the_pointer_snaps_to_a_bad_pixel_that_is_shown() {
    let mut session = Session::of(with_patches(
        [1920, 400],
        &[(Kind::Inf, [300, 100, 1, 200]), (Kind::Nan, [1001, 201, 1, 1])],
    ));
    session.hover([303, 150]);
    assert!(session.says("Pixel 300,150"));
    session.click_pixel([1015, 190]);
    assert!(session.says("Pixel 1001,201"));
    session.press(Key::Num1);
    session.click_pixel([1015, 190]);
    assert!(session.says("Pixel 1015,190"));
}

#[test]
fn the_pointer_does_not_snap_to_a_pixel_that_the_selection_hides() {
    let patches = [(Kind::Nan, [300, 100, 1, 200]), (Kind::Nan, [1001, 201, 1, 1])];
    let mut session = Session::of(with_patches([1920, 400], &patches));
    session.click("nan at shade.cu:7");
    session.hover([303, 150]);
    assert!(session.says("Pixel 303,150"));
}
