//! Choosing overlays, and reading them.

use egui::{Event, Key, Modifiers};
use egui_kittest::kittest::Queryable;
use hotpixel_overlays::{Backdrop, Kind, Scale};

use crate::captures::{garage, with_patches};
use crate::session::Session;

const FAULTS: [&str; 3] = ["nan", "inf", "out_of_bounds"];

#[test]
fn faults_are_shown_at_first_and_key_1_toggles_nan() {
    let mut session = Session::of(garage());
    assert_eq!(session.drawn(), FAULTS);
    session.press(Key::Num1);
    assert_eq!(session.drawn(), ["inf", "out_of_bounds"]);
    session.press(Key::Num1);
    assert_eq!(session.drawn(), FAULTS);
}

#[test]
fn checkboxes_and_keys_mix_channels_with_faults() {
    let mut session = Session::of(garage());
    session.click("depth");
    session.press(Key::Num2);
    session.press_with(Modifiers::ALT, Key::Num1);
    assert_eq!(session.drawn(), ["nan", "out_of_bounds", "depth", "primitive"]);
}

#[test]
fn shift_and_a_digit_shows_one_overlay_alone_and_again_goes_back() {
    let mut session = Session::of(garage());
    // As a keyboard sends it: Shift turns the 1 into another character.
    let (key, physical_key, modifiers) = (Key::Exclamationmark, Some(Key::Num1), Modifiers::SHIFT);
    session.harness.event(Event::Key { key, physical_key, modifiers, pressed: true, repeat: false });
    session.settle();
    assert_eq!(session.drawn(), ["nan"]);
    session.press_with(Modifiers::SHIFT, Key::Num9);
    assert_eq!(session.drawn(), ["depth"]);
    session.press_with(Modifiers::SHIFT, Key::Num9);
    assert_eq!(session.drawn(), FAULTS);
}

#[test]
fn the_picture_is_dimmed_only_under_an_overlay_that_has_pixels() {
    let mut session = Session::of(garage());
    assert_eq!(session.view().backdrop(), Backdrop::dimmed(1.0));
    session.press(Key::O);
    assert_eq!(session.view().backdrop(), Backdrop::plain(1.0));
    session.press(Key::O);
    assert_eq!(session.drawn(), FAULTS);
    session.show(with_patches([96, 64], &[]));
    assert_eq!(session.view().backdrop(), Backdrop::plain(1.0));
    assert!(session.says("No faults found"));
}

#[test]
fn the_legend_gives_real_values_on_either_scale() {
    let mut session = Session::of(garage());
    session.click("depth");
    assert!(session.says("depth: 1 to 5 to 8"));
    session.click("Log");
    assert_eq!(session.view().scale, Scale::Log);
    assert!(session.says("depth: 1 to 3 to 8"));
    session.press(Key::L);
    assert_eq!(session.view().scale, Scale::Linear);
}

#[test]
fn opacity_and_exposure_change_the_view() {
    let mut session = Session::of(garage());
    session.set_opacity_to_half();
    assert!((session.view().opacity - 0.5).abs() < 0.05);
    session.press(Key::E);
    session.press(Key::E);
    session.press_with(Modifiers::SHIFT, Key::E);
    assert_eq!(session.view().exposure_stops, 0.5);
}

#[test]
fn a_kind_that_was_not_checked_is_not_called_clean() {
    let mut capture = with_patches([8, 8], &[]);
    capture.run.checked = vec![Kind::Misaligned];
    let session = Session::of(capture);
    assert!(session.says("not checked") && session.says("Checked only for misaligned"));
    assert!(!session.says("No faults"));
}

#[test]
fn the_tooltip_gives_pixel_kind_line_values_object_and_primitive() {
    let mut session = Session::of(garage());
    session.hover([62, 40]);
    let tooltip = session.harness.get_by_role(egui::Role::Tooltip);
    for text in [
        "Pixel 62,40",
        "out_of_bounds",
        "shade.cu:7",
        "1032 of 1024",
        "Wheel, primitive 12",
        "table[hit.primitive]",
    ] {
        assert!(tooltip.query_by_label_contains(text).is_some(), "{text}");
    }
}

#[test]
fn choices_outlast_a_refined_capture() {
    let mut session = Session::of(garage());
    session.press(Key::Num1);
    session.click("depth");
    session.pinch([20, 20], 3.0);
    let (view, zoom) = (session.view(), session.zoom());
    session.show(garage());
    assert_eq!((session.view(), session.zoom()), (view, zoom));
}
