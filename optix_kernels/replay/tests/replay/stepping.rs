//! Moving through a real trace.

use hotpixel_overlays::trace::Direction::{Backward, Forward};
use hotpixel_overlays::trace::{Motion, Trace};

use crate::harness::{DEBUG, Mode, Questions, replay};

#[test]
fn into_enters_a_call_over_passes_it_and_out_leaves_it() {
    let trace = replay(DEBUG, Mode::Healthy);
    let call = trace.steps_at("dim(light, amount);")[0];
    let inside = trace.step(call, Motion::Into, Forward).unwrap();
    let after = trace.step(call, Motion::Over, Forward).unwrap();
    assert_eq!([inside, after].map(|step| trace.function_of(step)), ["dim", "__raygen__main"]);
    assert!((inside..after).all(|step| trace.function_of(step) == "dim"));
    assert_eq!(trace.step(inside + 1, Motion::Out, Forward), Some(after));

    assert_eq!(trace.step(after, Motion::Over, Backward), Some(call));
    assert_eq!(trace.step(after, Motion::Into, Backward), Some(after - 1));
    assert_eq!(trace.step(after - 1, Motion::Out, Backward), Some(call));
    assert_eq!(trace.step(0, Motion::Into, Backward), None);
    assert_eq!(trace.step(call, Motion::Out, Forward), None);
}

#[test]
fn running_to_a_line_visits_each_turn_and_starts_again() {
    let trace = replay(DEBUG, Mode::Healthy);
    let turns = trace.steps_at("sum +=");
    let line = trace.line_of(turns[0]);
    let motion = Motion::ToLine { source: line.source, number: line.number };
    let visits = std::iter::successors(trace.seek(0, motion), |&step| trace.seek(step, motion));
    assert_eq!(visits.take(4).collect::<Vec<_>>(), [turns[0], turns[1], turns[2], turns[0]]);
}

#[test]
fn the_fault_is_found_from_either_side() {
    let trace = replay(DEBUG, Mode::BadRoot);
    let fault = Some(trace.only_fault());
    assert_eq!([0, trace.steps.len() - 1].map(|from| trace.seek(from, Motion::ToFault)), [fault; 2]);
}

#[test]
fn a_trace_with_nans_survives_json_and_a_damaged_one_is_refused() {
    let trace = replay(DEBUG, Mode::BadRoot);
    let mut read: Trace = serde_json::from_str(&serde_json::to_string(&trace).unwrap()).unwrap();
    assert_eq!(read, trace);
    read.calls.truncate(1);
    assert!(read.validate().is_err());
}
