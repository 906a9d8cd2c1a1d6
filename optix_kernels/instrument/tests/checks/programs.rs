//! Rays, nesting, loops and traps.

use std::sync::Arc;

use hotpixel_devices::Device;
use hotpixel_overlays::{Channel, Kind::*, Observed, Values};

use crate::harness::{Case, program, run};

crate::on_both_devices!(
    an_invalid_ray_runs_the_miss_program,
    a_trace_past_the_declared_depth_is_skipped,
    depth_is_counted_through_calls_and_given_back,
    the_loop_that_never_ends_is_named_and_its_thread_stops,
    a_long_loop_is_no_runaway,
    a_trap_returns_from_every_frame,
    a_restarted_thread_does_nothing_twice,
    a_nan_from_before_the_first_store_keeps_its_site,
);

/// Traces from the origin along (0, 0, `z`), with `%r0` as the payload.
pub fn trace(z: &str, tmin: &str) -> String {
    let words: Vec<String> = (0..32).map(|index| format!("%t{index}")).collect();
    format!(
        "{{ .reg .b32 %t<32>, %zero, %one; .reg .f32 %o, %near, %far; .reg .b64 %scene; mov.u32 %zero, 0; \
         mov.u32 %one, 1; mov.f32 %o, 0f00000000; mov.f32 %near, {tmin}; mov.f32 %far, 0f7F800000; \
         ld.const.u64 %scene, [params+24]; call ({}), _optix_trace_typed_32, (%zero, %scene, %o, %o, %o, %o, %o, \
         {z}, %near, %far, %o, %one, %zero, %zero, %zero, %zero, %one, %r0{}); mov.b32 %r0, %t0; }}",
        words.join(", "),
        ", %zero".repeat(31)
    )
}

/// A closest-hit program that adds 1 to the payload and then does `more`; the miss program adds 100.
pub fn hit_and_miss(more: &str) -> String {
    let entry = |name: &str, step: u32, more: &str| {
        format!(
            ".visible .entry {name}() {{ .reg .b32 %r<3>; .reg .f32 %z; .reg .pred %p; mov.u32 %r1, 0; \
             call (%r0), _optix_get_payload, (%r1); add.u32 %r0, %r0, {step}; {more} \
             call _optix_set_payload, (%r1, %r0); ret; }}"
        )
    };
    entry("__closesthit__main", 1, more) + &entry("__miss__main", 100, "")
}

const STORE_PAYLOAD: &str = "cvt.rn.f32.u32 %f9, %r0; st.global.f32 [%mine], %f9;";

fn an_invalid_ray_runs_the_miss_program(device: &Arc<dyn Device>) {
    let body = format!(
        "mad.wide.u32 %rd1, %i, 4, %in; ld.global.f32 %f1, [%rd1];
         setp.eq.u32 %p1, %i, 7; selp.f32 %f2, 0fBF800000, 0f00000000, %p1; mov.u32 %r0, 0; {}\n {STORE_PAYLOAD}",
        trace("%f1", "%f2")
    );
    let ptx = program(&hit_and_miss(""), &body);
    let outcome = Case { input: &[0.0, f32::NAN, f32::INFINITY], ..Case::new(&ptx) }.run(device);
    assert_eq!(outcome.faults(), [(Nan, 1, 1), (Inf, 1, 1), (InvalidRay, 2, 4)]);
    assert_eq!(outcome.pixels(), [100., 100., 100., 1., 1., 1., 1., 100.]);
    let expected = Observed::Ray { origin: [0.0; 3], direction: [0.0; 3], tmin: 0.0, tmax: f32::INFINITY };
    assert_eq!(outcome.observed(InvalidRay), expected);
}

fn a_trace_past_the_declared_depth_is_skipped(device: &Arc<dyn Device>) {
    // Pixel n wants n + 1 nested traces.
    let again = format!(
        "call (%r2), _optix_get_launch_index_x, (); setp.gt.u32 %p, %r0, %r2; @%p bra done; mov.f32 %z, 0f3F800000; {} done:",
        trace("%z", "0f00000000")
    );
    let body =
        format!("mov.u32 %r0, 0; mov.f32 %f1, 0f3F800000; {} {STORE_PAYLOAD}", trace("%f1", "0f00000000"));
    let outcome = Case::new(&program(&hit_and_miss(&again), &body)).run(device);
    assert_eq!(outcome.faults(), [(DepthExceeded, -3, 6)]);
    assert_eq!(outcome.observed(DepthExceeded), Observed::Limit(2));
    assert_eq!(outcome.pixels(), [1., 2., 2., 2., 2., 2., 2., 2.]);
    for name in [Channel::DEPTH, Channel::RAYS] {
        let channel = outcome.capture.channels.iter().find(|channel| channel.name == name).unwrap();
        assert_eq!(channel.values, Values::Counts(vec![1, 2, 2, 2, 2, 2, 2, 2]));
    }
}

fn depth_is_counted_through_calls_and_given_back(device: &Arc<dyn Device>) {
    let ray = format!("mov.f32 %z, 0f3F800000; {}", trace("%z", "0f00000000"));
    // The hit program traces once more through a function, for the first hit of each of three rays.
    let function =
        format!(".visible .func again() {{ .reg .b32 %r0; .reg .f32 %z; mov.u32 %r0, 1; {ray} ret; }}");
    let hit = hit_and_miss("setp.eq.u32 %p, %r0, 1; @%p call again;");
    let ptx =
        program(&(function + &hit), &format!(".reg .f32 %z; {}", format!("mov.u32 %r0, 0; {ray}").repeat(3)));
    for (max_trace_depth, events, depth) in [(2, 0, 2), (1, 3, 1), (0, 3, 0)] {
        let mut case = Case::new(&ptx);
        case.launch.max_trace_depth = max_trace_depth;
        let capture = case.run(device).capture;
        let too_deep = capture.findings.faults.iter().filter(|fault| fault.kind == DepthExceeded);
        assert_eq!(too_deep.map(|fault| fault.events).sum::<u64>(), 8 * events);
        assert_eq!(capture.channels[0].values, Values::Counts(vec![depth; 8]));
    }
}

fn the_loop_that_never_ends_is_named_and_its_thread_stops(device: &Arc<dyn Device>) {
    // Pixels 0 and 1 would take 2³⁰ iterations, which is not for ever even if the guard fails.
    let outcome = run(
        device,
        "setp.lt.u32 %p3, %i, 2; selp.u32 %r3, 0x4000000, 3, %p3; mov.u32 %r1, 0; outer: mov.u32 %r2, 0;
         inner: add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 16; @%p1 bra inner;
         add.u32 %r1, %r1, 1; setp.lt.u32 %p2, %r1, %r3; @%p2 bra outer;
         st.global.f32 [%mine], 0f3F800000;",
    );
    assert_eq!(outcome.faults(), [(Runaway, 3, 2)]);
    assert_eq!(outcome.pixels(), [0., 0., 1., 1., 1., 1., 1., 1.]);
}

fn a_long_loop_is_no_runaway(device: &Arc<dyn Device>) {
    let body = format!(
        "mov.u32 %r0, 0; again: add.u32 %r0, %r0, 1; setp.lt.u32 %p1, %r0, 4000000; @%p1 bra again; {STORE_PAYLOAD}"
    );
    let outcome = run(device, &body);
    assert_eq!((outcome.faults(), outcome.pixels()), (vec![], &[4e6; 8][..]));
}

fn a_trap_returns_from_every_frame(device: &Arc<dyn Device>) {
    let trap = "call (%r2), _optix_get_launch_index_x, (); setp.eq.u32 %p, %r2, 5; @%p trap;";
    let body =
        format!("mov.u32 %r0, 0; mov.f32 %f1, 0f3F800000; {} {STORE_PAYLOAD}", trace("%f1", "0f00000000"));
    let outcome = Case::new(&program(&hit_and_miss(trap), &body)).run(device);
    assert_eq!(outcome.faults(), [(Assert, -3, 1)]);
    assert_eq!(outcome.pixels(), [1., 1., 1., 1., 1., 0., 1., 1.]);
}

fn a_restarted_thread_does_nothing_twice(device: &Arc<dyn Device>) {
    // The hit program counts its runs for odd pixels; pixels 4 to 7 fault between two traces, and 0 after them.
    let count = "call (%r2), _optix_get_launch_index_x, (); { .reg .b64 %a; .reg .b32 %odd; ld.const.u64 %a, [params+16]; \
                 mad.wide.u32 %a, %r2, 4, %a; and.b32 %odd, %r2, 1; setp.ne.u32 %p, %odd, 0; \
                 @%p red.global.add.f32 [%a+32], 0f3F800000; }";
    let ray = trace("%f1", "0f00000000");
    let body = format!(
        "mov.u32 %r0, 0; mov.f32 %f1, 0f3F800000; {ray}
         mad.wide.u32 %rd1, %i, 128, %in; ld.global.f32 %f2, [%rd1]; {ray}
         red.global.add.f32 [%mine+64], 0f3F800000; {ray}
         div.rn.f32 %f3, %f2, %x; st.global.f32 [%mine+96], %f3; {STORE_PAYLOAD}"
    );
    let outcome = Case::new(&program(&hit_and_miss(count), &body)).run(device);
    assert_eq!(outcome.faults(), [(OutOfBounds, 2, 4), (Nan, 4, 1)]);
    assert!(outcome.capture.findings.sightings.iter().all(|sighting| sighting.events == 1));
    assert_eq!(outcome.output[..24], [[3.0; 8], [0., 3., 0., 3., 0., 3., 0., 3.], [1.0; 8]].concat());
    let rays = outcome.capture.channels.iter().find(|channel| channel.name == Channel::RAYS).unwrap();
    assert_eq!(rays.values, Values::Counts(vec![3; 8]));
}

fn a_nan_from_before_the_first_store_keeps_its_site(device: &Arc<dyn Device>) {
    let body = format!(
        "sub.f32 %f2, %x, 0f40000000; sqrt.rn.f32 %f3, %f2; mov.u32 %r0, 0; mov.f32 %f1, 0f3F800000;
         {} {STORE_PAYLOAD}
         add.f32 %f4, %f3, %f1; st.global.f32 [%mine+32], %f4;",
        trace("%f1", "0f00000000")
    );
    let outcome = Case::new(&program(&hit_and_miss(""), &body)).run(device);
    assert_eq!((outcome.faults(), outcome.pixels()), (vec![(Nan, 1, 2)], &[1.0; 8][..]));
}
