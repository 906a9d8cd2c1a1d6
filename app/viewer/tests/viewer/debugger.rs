//! The pixel debugger, on a short trace in which `root` makes a NaN for `shade`.

use std::sync::Arc;

use egui::{Key, Modifiers, Shape};
use hotpixel_overlays::Kind;
use hotpixel_overlays::trace::{
    Call, Caller, Change, Line, Printed, Ray, RayOutcome, Source, Step, Trace, TracedFault, Value, Variable,
};
use hotpixel_viewer::Update;

use crate::captures::garage;
use crate::session::Session;

const SHADER: &str = "float root(float x) {\n  float y = sqrtf(x);\n}\n\
                      void shade() {\n  float a = -1;\n  float b = root(a);\n  printf(\"done\");\n}";

fn trace() -> Trace {
    let value = |text: &str, made_at| Value {
        text: text.into(),
        flaw: (text == "NaN").then_some(Kind::Nan),
        made_at: Some(made_at),
    };
    // Line 0 is the tracer's, and the others are the shader's by their number.
    let line =
        |index: u32| Line { source: index.min(1), number: index.max(1), ptx: format!("ptx.of.line{index};") };
    let step = |call, line, change: Option<(u32, Value)>| {
        let changes =
            change.map(|(variable, value)| Change { variable, value: Some(value) }).into_iter().collect();
        Step { call, line, changes, ..Step::default() }
    };
    let call = |function: &str, caller: Option<_>| Call {
        function: function.into(),
        caller: caller.map(|(call, line)| Caller { call, line }),
    };
    let variable = |call, name: &str| Variable { call, name: name.into(), type_name: "float".into() };
    let fault = |line, step| TracedFault {
        kind: Kind::Nan,
        file: "paint.cu".into(),
        line,
        message: "it is NaN".into(),
        step,
    };
    Trace {
        pixel: [10, 10],
        sources: vec![
            Source { built_in: true, ..Source::new("path.cuh", "extend();") },
            Source::new("paint.cu", SHADER),
        ],
        lines: (0..=8).map(line).collect(),
        calls: vec![call("raygen", None), call("shade", Some((0, 0))), call("root", Some((1, 6)))],
        variables: vec![variable(1, "a"), variable(2, "y"), variable(1, "b")],
        steps: vec![
            step(0, 0, None),
            step(1, 5, Some((0, value("-1", 1)))),
            step(1, 6, None),
            step(2, 1, None),
            step(2, 2, Some((1, value("NaN", 4)))),
            step(1, 6, Some((2, value("NaN", 4)))),
            step(1, 7, None),
        ],
        rays: vec![Ray {
            step: 0,
            origin: Value::default(),
            direction: Value::default(),
            is_shadow: false,
            outcome: RayOutcome::Hit { object: "Hubcap".into(), primitive: 3, distance: Value::default() },
            segment: Some([[0.0, 0.0, -1.0], [40.0, 20.0, 2.0]]),
        }],
        output: vec![Printed { step: 6, text: "all done\n".into() }],
        faults: vec![fault(2, Some(4))],
        not_reproduced: vec![fault(7, None)],
        pixel_from_world: Some([[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]]),
        ..Trace::default()
    }
}

fn debugging() -> Session {
    let mut session = Session::of(garage());
    session.click_pixel([10, 10]);
    session.press(Key::Enter);
    session.send(Update::Trace(Ok(Arc::new(trace()))));
    session
}

/// From 0.
fn step_of(session: &Session) -> usize {
    (0..7).find(|step| session.says(&format!("step {} of 7", step + 1))).unwrap()
}

#[test]
fn it_opens_at_the_fault_with_its_stack_variables_and_ptx() {
    let session = debugging();
    assert_eq!(step_of(&session), 4);
    for text in [
        "y NaN",
        "root paint.cu:2",
        "shade paint.cu:6",
        "ptx.of.line2;",
        "Hubcap",
        "all done",
        "not reproduced nan at paint.cu:7",
    ] {
        assert!(session.says(text), "{text}");
    }
}

#[test]
fn the_pixel_stays_in_view_when_the_debugger_takes_room_from_the_picture() {
    let mut session = Session::of(garage());
    session.pinch([10, 20], 1.45);
    session.click_pixel([10, 10]);
    let above_centre = session.canvas().center().y - session.at([10, 10]).y;
    session.press(Key::Enter);
    session.send(Update::Trace(Ok(Arc::new(trace()))));
    assert!(above_centre > session.canvas().height() / 2.0, "the pixel would have stayed in view anyway");
    assert!(session.canvas().contains(session.at([10, 10])));
}

#[test]
fn keys_and_buttons_make_the_same_moves() {
    let (plain, ctrl, shift) = (Modifiers::NONE, Modifiers::COMMAND, Modifiers::SHIFT);
    let moves = [
        ("Out →", shift, Key::F11, 5),
        ("Origin", plain, Key::F9, 4),
        ("← Out", ctrl | shift, Key::F11, 2),
        ("Over →", plain, Key::F10, 5),
        ("← Into", ctrl, Key::F11, 4),
        ("Into →", plain, Key::F11, 5),
        ("← Over", ctrl, Key::F10, 2),
        ("← Over", plain, Key::Comma, 1),
        ("← Out", ctrl | shift, Key::F11, 0),
        ("My code", plain, Key::F6, 1),
        ("Over →", plain, Key::Period, 2),
        ("Fault", plain, Key::F5, 4),
    ];
    let (mut by_button, mut by_key) = (debugging(), debugging());
    for (button, modifiers, key, step) in moves {
        by_button.click(button);
        by_key.press_with(modifiers, key);
        assert_eq!([&by_button, &by_key].map(step_of), [step; 2], "{button}");
    }
}

#[test]
fn stepping_back_undoes_an_assignment() {
    let mut session = debugging();
    session.click("Out →");
    assert!(session.says("b NaN") && !session.says("y NaN"));
    session.click("← Over");
    assert!(session.says("a -1") && !session.says("b NaN"));
}

#[test]
fn a_click_on_a_line_a_value_a_ray_or_output_goes_there() {
    let mut session = debugging();
    for (label, step) in
        [("all done", 6), ("b NaN", 4), ("float a = -1;", 1), ("float b = root(a);", 2), ("1 Hubcap", 1)]
    {
        session.click(label);
        assert_eq!(step_of(&session), step, "{label}");
    }
}

#[test]
fn an_outer_frame_shows_its_own_variables_without_moving() {
    let mut session = debugging();
    session.click("shade paint.cu:6");
    assert!(session.says("a -1") && session.says("ptx.of.line6;") && !session.says("y NaN"));
    assert_eq!(step_of(&session), 4);
}

#[test]
fn the_hit_is_marked_where_it_projects() {
    let session = debugging();
    let hit = session.at([20, 10]) - egui::Vec2::splat(0.5 * session.zoom());
    let mut shapes = session.harness.output().shapes.iter();
    assert!(shapes.any(|it| matches!(it.shape, Shape::Circle(circle) if circle.center.distance(hit) < 0.1)));
}
