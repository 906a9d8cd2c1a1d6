//! What the window asks of its source, and what it makes of the answers.

use std::sync::Arc;

use egui::{Key, Modifiers, PointerButton, Role, vec2};
use egui_kittest::kittest::Queryable;
use hotpixel_overlays::trace::Trace;
use hotpixel_viewer::{Abilities, CameraMove, Excerpt, Problem, Request, Status, Update};

use crate::captures::garage;
use crate::session::Session;

#[test]
fn a_right_drag_orbits_and_the_scenes_cameras_can_be_chosen() {
    let mut session = Session::of(garage());
    let start = session.at([40, 30]);
    session.drag(PointerButton::Secondary, Modifiers::NONE, [start, start + vec2(100.0, 60.0)]);
    let turns_with_pointer = |request: &Request| {
        matches!(request, Request::Camera(CameraMove::Orbit { yaw_radians: ..0.0, pitch_radians: 0.0.. }))
    };
    let requests = session.requests();
    assert!(!requests.is_empty() && requests.iter().all(turns_with_pointer), "{requests:?}");
    assert_eq!(session.at([40, 30]), start);

    session.harness.get_by_role(Role::ComboBox).click();
    session.settle();
    session.click("Top");
    assert_eq!(session.requests(), [Request::Camera(CameraMove::Choose(1))]);
}

#[test]
fn a_dragged_box_limits_the_launch_to_pixels_of_the_frame() {
    let mut session = Session::of(garage());
    session.drag(PointerButton::Primary, Modifiers::SHIFT, [session.at([30, 25]), session.at([11, 6])]);
    assert!(session.says("Region 11,6,20,20") && session.says("Only the region is rendered"));
    session.click("Region");
    session.drag(PointerButton::Primary, Modifiers::NONE, [session.at([90, 60]), session.at([140, 90])]);
    session.click("Render the whole frame");
    assert_eq!(session.requests(), [Some([11, 6, 20, 20]), Some([90, 60, 6, 4]), None].map(Request::Region));
}

#[test]
fn objects_and_materials_are_hidden_or_shown_alone() {
    let mut session = Session::of(garage());
    session.click("Objects");
    session.click("Spare wheel");
    session.click("Show Wheel alone");
    session.click("Show all objects");
    session.click("Materials");
    session.click("Rubber");
    session.click("Rubber");
    session.click_pixel([2, 2]);
    session.click("Hide");
    let hidden: [&[u32]; 6] = [&[2], &[0, 2], &[], &[1, 2], &[], &[0]];
    assert_eq!(session.requests(), hidden.map(|ids| Request::Hide(ids.iter().copied().collect())));
}

#[test]
fn work_shows_its_progress_and_can_be_paused_and_cancelled() {
    let mut session = Session::of(garage());
    let rendering = Status::Busy { stage: "Rendering".into(), progress: Some([12, 64]) };
    session.send(Update::Status(rendering.clone()));
    assert!(session.says("Rendering") && session.says("12 / 64"));
    session.click("Pause");
    session.send(Update::Status(Status::Paused));
    session.press(Key::Space);
    session.send(Update::Status(rendering));
    session.click("Cancel");
    assert_eq!(session.requests(), [Request::Pause, Request::Resume, Request::Cancel]);
}

#[test]
fn a_compile_error_shows_its_line_over_the_last_good_picture() {
    let mut session = Session::of(garage());
    let excerpt =
        Excerpt { file: "wood.cu".into(), line: 4, lines: [(4, "float ring = sine(x);".into())].into() };
    let (title, detail) = ("wood.cu does not compile".into(), "identifier \"sine\" is undefined".into());
    session.send(Update::Problem(Some(Problem { title, detail, excerpt: Some(excerpt) })));
    for text in
        ["does not compile", "wood.cu:4", "float ring = sine(x);", "is undefined", "nan at shade.cu:6"]
    {
        assert!(session.says(text), "{text}");
    }
    assert_eq!(session.drawn().len(), 3);
    session.send(Update::Problem(None));
    assert!(!session.says("does not compile"));
}

#[test]
fn what_was_captured_outlives_its_source() {
    let mut session = Session::of(garage());
    session.send(Update::Problem(Some(Problem {
        title: "The CUDA context was lost".into(),
        ..Default::default()
    })));
    session.source = hotpixel_viewer::connect().1;
    assert!(session.says("The CUDA context was lost"));
    session.click("Dismiss");
    session.hover([10, 10]);
    assert!(session.says("Pixel 10,10") && session.says("Wall, primitive 12"));
}

#[test]
fn an_application_is_asked_only_what_it_can_answer() {
    let mut session = Session::of(garage());
    let pictures = vec!["cudaMalloc #2".into(), "cudaMalloc #5".into()];
    session.send(Update::Abilities(Abilities { pictures, ..Default::default() }));
    let start = session.at([40, 30]);
    session.drag(PointerButton::Secondary, Modifiers::NONE, [start, start + vec2(100.0, 0.0)]);
    session.click_pixel([10, 10]);
    session.press(Key::Enter);
    assert!(!session.says("Open…") && !session.says("Debug this pixel"));
    session.harness.get_by_role(Role::ComboBox).click();
    session.settle();
    session.click("cudaMalloc #5");
    assert_eq!(session.requests(), [Request::Picture(1)]);
}

#[test]
fn debugging_a_pixel_asks_for_the_sample_of_the_selected_fault() {
    let mut session = Session::of(garage());
    session.click_pixel([10, 10]);
    session.click("Debug this pixel");
    assert!(session.says("Replaying pixel 10,10"));
    session.send(Update::Trace(Err("NVRTC was not found".into())));
    assert!(session.says("NVRTC was not found"));
    session.click("Close the debugger");
    session.click("nan at shade.cu:6");
    session.press(Key::Enter);
    assert_eq!(session.requests(), [None, Some(2)].map(|sample| Request::Trace { pixel: [10, 10], sample }));
}

#[test]
fn a_saved_trace_opens_with_no_renderer() {
    let mut capture = garage();
    capture.traces.push(Arc::new(Trace { pixel: [10, 11], sample: 2, ..Default::default() }));
    let mut session = Session::empty(None);
    session.show(capture);
    session.click("Pixel 10,11, sample 2");
    assert!(session.says("Close the debugger"));
    assert_eq!(session.requests(), []);
}
