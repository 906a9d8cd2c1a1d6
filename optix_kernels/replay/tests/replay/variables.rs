//! What a trace shows of a healthy thread.

use hotpixel_devices::Choice;
use hotpixel_overlays::trace::RayOutcome;
use hotpixel_replay::Error;

use crate::harness::{Case, DEBUG, LINES, Mode, Questions, replay};

#[test]
fn scalars_vectors_arrays_and_enums_have_their_names_and_values() {
    let trace = replay(DEBUG, Mode::Healthy);
    let step = trace.last_at("Light light =");
    let shown =
        ["x", "mode", "light.colour", "light.sides", "light.is_on"].map(|name| trace.text(step, name));
    assert_eq!(shown, ["2", "HEALTHY", "(1, 2, 3)", "(-4, 5)", "false"].map(Some));
    assert_eq!(trace.text(step, "amount"), None, "it is not declared yet");
}

#[test]
fn a_callee_sees_and_changes_its_callers_struct() {
    let trace = replay(DEBUG, Mode::Healthy);
    let inside = trace.last_at("light.colour.y *= amount");
    assert_eq!(trace.text(inside, "light.colour"), Some("(1, 3, 3)"));
    assert_eq!(trace.text(inside, "amount"), Some("1.5"));
    assert_eq!(trace.text(trace.last_at("printf("), "light.is_on"), Some("true"));
}

#[test]
fn an_inlined_function_has_its_own_frame_and_variables() {
    let trace = replay(DEBUG, Mode::Healthy);
    let step = trace.last_at("float part =");
    assert_eq!(
        trace.stack(step).iter().map(|frame| frame.function).collect::<Vec<_>>(),
        ["half_of", "__raygen__main"]
    );
    assert_eq!(["whole", "part", "x"].map(|name| trace.text(step, name)), [Some("3"), Some("1.5"), None]);
}

#[test]
fn a_loops_variables_change_with_each_turn_and_leave_with_it() {
    let trace = replay(DEBUG, Mode::Healthy);
    let turns = trace
        .steps_at("sum +=")
        .into_iter()
        .map(|step| ["turn", "sum"].map(|name| trace.text(step, name).unwrap()));
    assert_eq!(turns.collect::<Vec<_>>(), [["0", "0"], ["1", "1"], ["2", "3"]]);
    assert_eq!(trace.steps_at("for (int turn").len(), 4, "an increment and the test after it are one step");
    let after = trace.last_at("float weights");
    assert_eq!(["turn", "sum"].map(|name| trace.text(after, name)), [None, Some("3")]);
}

#[test]
fn with_only_a_line_table_each_line_shows_its_results_and_its_ptx() {
    let trace = replay(LINES, Mode::Healthy);
    let step = trace.last_at("float part =");
    assert!(trace.variables.is_empty());
    let [computed] = &trace.steps[step].computed[..] else { panic!("{:?}", trace.steps[step]) };
    assert_eq!((computed.expression().as_str(), computed.result.text.as_str()), ("mul(3, 0.5)", "1.5"));
    assert!(trace.line_of(step).ptx.starts_with(&format!("mul.f32 {}", computed.register)));
    assert_eq!(trace.function_of(step), "half_of");
}

fn printf_rays_and_image_are_right(device: Choice) {
    for ptx in [DEBUG, LINES] {
        let (trace, image) = Case { device, ..Case::new(ptx, Mode::Healthy) }.run().unwrap();
        assert_eq!(trace.output.iter().map(|it| it.text.as_str()).collect::<Vec<_>>(), ["x = 2, on, 3.00\n"]);
        assert!(trace.code_at(trace.output[0].step as usize).starts_with("printf("));

        let [forward, backward] = &trace.rays[..] else { panic!("{:?}", trace.rays) };
        assert_eq!(forward.describe_outcome(), "hit instance 0, primitive 0, at distance 1");
        assert_eq!(forward.segment, Some([[0., 0., 0.], [0., 0., 1.]]));
        assert_eq!((backward.direction.text.as_str(), &backward.outcome), ("(0, 0, -1)", &RayOutcome::Miss));
        let functions: Vec<_> =
            trace.stack(trace.last_at("float glow")).iter().map(|it| it.function).collect();
        assert_eq!(functions, ["__closesthit__main", "trace", "__raygen__main"]);

        // The root of x, a glow of 2, a tilt of -1, a sum of 3, a weight of 99, and 30 or 40.
        let expected = [0, 1, 2, 3].map(|x| (x as f32).sqrt() + 103.0 + [30.0, 40.0][x % 2]);
        assert!(image.iter().zip(expected).all(|(got, expected)| (got - expected).abs() < 1e-4), "{image:?}");
        assert!(trace.faults.is_empty() && trace.notices.is_empty());
    }
}

#[test]
fn printf_rays_and_image_are_right_on_the_cpu() {
    printf_rays_and_image_are_right(Choice::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn printf_rays_and_image_are_right_on_the_gpu() {
    printf_rays_and_image_are_right(Choice::Optix);
}

#[test]
fn a_pixel_outside_the_launch_is_an_error() {
    let outcome = Case { pixel: 4, ..Case::new(LINES, Mode::Healthy) }.run();
    assert!(matches!(outcome, Err(Error::NothingRecorded { pixel: [4, 0] })));
}
