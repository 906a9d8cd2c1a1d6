//! Faults are found at their step, with the values that the checked code had.

use hotpixel_devices::Choice;
use hotpixel_overlays::Kind;

use crate::harness::{Case, DEBUG, LINES, Mode, Questions, replay};

fn each_fault_is_at_its_line(device: Choice) {
    let cases = [
        (Mode::BadRoot, Kind::Nan, "float root ="),
        (Mode::ReadPastEnd, Kind::OutOfBounds, "float fetched ="),
        (Mode::StackOverrun, Kind::OutOfBounds, "weights[mode =="),
        (Mode::BadPayload, Kind::Nan, "float glow ="),
    ];
    for (ptx, (mode, kind, code)) in [DEBUG, LINES].into_iter().flat_map(|ptx| cases.map(|case| (ptx, case)))
    {
        let trace = Case { device, ..Case::new(ptx, mode) }.run().unwrap().0;
        let step = trace.only_fault();
        assert!(trace.code_at(step).starts_with(code), "{mode:?} is at `{}`", trace.code_at(step));
        assert_eq!((trace.faults[0].kind, trace.opening_step()), (kind, step));
        if ptx == DEBUG {
            assert_eq!(trace.text(trace.last_at("float kept"), "light.colour"), Some("(1, 3, 3)"));
        }
    }
}

#[test]
fn each_fault_is_at_its_line_on_the_cpu() {
    each_fault_is_at_its_line(Choice::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn each_fault_is_at_its_line_on_the_gpu() {
    each_fault_is_at_its_line(Choice::Optix);
}

#[test]
fn a_load_out_of_bounds_shows_the_zero_that_it_gave() {
    let trace = replay(DEBUG, Mode::ReadPastEnd);
    assert_eq!(trace.text(trace.only_fault(), "fetched"), Some("0"));
}

#[test]
fn a_dropped_write_leaves_the_neighbouring_variable_alone() {
    let trace = replay(DEBUG, Mode::StackOverrun);
    let shown = ["weights", "after"].map(|name| trace.text(trace.only_fault(), name));
    assert_eq!(shown, [Some("(10, 20)"), Some("(30, 40)")]);
}

#[test]
fn a_nan_leads_back_through_arithmetic_and_memory() {
    let trace = replay(DEBUG, Mode::BadRoot);
    let last = trace.last_at("params.image[x] =");
    let colour = trace.value(last, "light.colour").unwrap();
    assert_eq!((colour.text.as_str(), colour.flaw), ("(NaN, 3, 3)", Some(Kind::Nan)));
    assert_eq!(trace.origin_of_flaw(last), Some(trace.only_fault()));
    assert_eq!(trace.steps[trace.only_fault()].computed[0].expression(), "sqrtf(-2)");
}

#[test]
fn a_nan_leads_back_through_a_payload_into_the_hit_program() {
    let trace = replay(DEBUG, Mode::BadPayload);
    let seen = trace.value(trace.last_at("params.image[x] ="), "seen").unwrap();
    assert_eq!(seen.made_at, Some(trace.only_fault() as u32));
}

#[test]
fn an_ordinary_value_leads_back_through_copies() {
    let trace = replay(DEBUG, Mode::Healthy);
    let amount = trace.value(trace.last_at("light.is_on ="), "amount").unwrap();
    assert_eq!(trace.code_at(amount.made_at.unwrap() as usize), "float part = 0.5f * whole;");
}

#[test]
fn of_two_nans_from_one_line_the_one_that_escapes_is_the_fault() {
    let trace = replay(DEBUG, Mode::TwoRoots);
    assert_eq!(trace.text(trace.only_fault(), "round"), Some("2"));
}

#[test]
fn a_long_trace_keeps_what_led_up_to_the_fault_and_says_what_it_dropped() {
    let trace = replay(DEBUG, Mode::LateFault);
    let last_turn = trace.last_at("sum +=");
    assert!(trace.steps.len() <= 20_000 && last_turn < trace.only_fault());
    assert_eq!(
        ["turn", "sum", "x"].map(|name| trace.text(last_turn, name)),
        ["29999", "45000", "2"].map(Some)
    );
    let dropped: u64 = trace.steps.iter().map(|step| step.dropped_before).sum();
    assert!(
        dropped > 40_000 && trace.notices[0].starts_with(&hotpixel_overlays::grouped(dropped)),
        "{:?}",
        trace.notices
    );
}

#[test]
fn a_fault_beyond_a_full_buffer_is_reported_with_no_step() {
    let trace = Case { capacity_bytes: 4000, ..Case::new(DEBUG, Mode::LateFault) }.run().unwrap().0;
    assert_eq!((trace.faults[0].kind, trace.faults[0].step), (Kind::Nan, None));
    assert!(trace.notices[0].contains("the recording was full"));
    assert_eq!(trace.text(trace.last_at("Light light ="), "x"), Some("2"));
}

#[test]
fn an_endless_loop_ends_and_is_shown() {
    let trace = Case { capacity_bytes: 1 << 20, ..Case::new(DEBUG, Mode::Endless) }.run().unwrap().0;
    assert_eq!(trace.faults[0].kind, Kind::Runaway);
    assert_eq!(trace.line_of(trace.only_fault()).number, trace.faults[0].line);
}

#[test]
fn of_a_pixels_threads_the_failing_one_is_decoded() {
    let of_one_pixel =
        |mode| Case { threads_per_pixel: 4, pixel: 0, ..Case::new(DEBUG, mode) }.run().unwrap().0;
    let trace = of_one_pixel(Mode::BadRoot);
    assert_eq!((trace.sample, trace.text(trace.only_fault(), "x"), trace.output.len()), (2, Some("2"), 1));
    assert_eq!(of_one_pixel(Mode::Healthy).sample, 0);
}
