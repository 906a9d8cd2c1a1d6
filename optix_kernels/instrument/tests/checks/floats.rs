use std::sync::Arc;

use hotpixel_devices::Device;

use hotpixel_overlays::{Kind::*, Observed};

use crate::harness::{Case, FIRST_LINE, program, run};

crate::on_both_devices!(
    only_the_nan_that_escapes_is_blamed,
    a_nan_made_from_an_inf_names_both,
    discarded_values_and_deliberate_infinities_are_no_faults,
    loaded_bits_are_a_fault_only_once_computed_with,
    a_nan_keeps_its_site_through_a_loop,
    lanes_of_one_store_keep_their_own_sites,
    doubles_and_halves_are_followed,
    an_accumulated_value_keeps_its_first_site,
    a_clamped_nan_counts_once_it_is_stored_as_an_integer,
);

pub const THREE_ROOTS: &str = "
    sub.f32 %f1, %x, 0f40800000; sqrt.rn.f32 %f1, %f1;
    sub.f32 %f2, %x, 0f40000000; sqrt.rn.f32 %f2, %f2;
    sub.f32 %f3, %x, 0f40C00000; sqrt.rn.f32 %f3, %f3;
    max.f32 %f1, %f1, 0f00000000; max.f32 %f3, 0f00000000, %f3;
    add.f32 %f4, %f1, %f2; add.f32 %f4, %f4, %f3; st.global.f32 [%mine], %f4;";

fn only_the_nan_that_escapes_is_blamed(device: &Arc<dyn Device>) {
    let outcome = run(device, THREE_ROOTS);
    assert_eq!(outcome.faults(), [(Nan, 2, 2)]);
    let Observed::Computed { result, operands, inf_site: None } = outcome.observed(Nan) else { panic!() };
    assert!(result.is_nan() && operands[0] == -2.0);
    assert!(outcome.pixels()[1].is_nan() && outcome.pixels()[3] == 1.0);
}

fn a_nan_made_from_an_inf_names_both(device: &Arc<dyn Device>) {
    let outcome = run(device, "rcp.rn.f32 %f1, %x;\n mul.f32 %f2, %f1, %x;\n st.global.f32 [%mine], %f2;");
    assert_eq!(outcome.faults(), [(Nan, 2, 1)]);
    let Observed::Computed { operands, inf_site: Some(inf_site), .. } = outcome.observed(Nan) else {
        panic!()
    };
    let inf_site = &outcome.capture.findings.sites[inf_site as usize];
    assert_eq!(
        (operands[0], &*inf_site.operation, inf_site.stack[0].line),
        (f64::INFINITY, "rcp", FIRST_LINE)
    );
}

fn discarded_values_and_deliberate_infinities_are_no_faults(device: &Arc<dyn Device>) {
    let outcome = run(
        device,
        "rcp.rn.f32 %f1, %x; min.f32 %f2, %f1, 0f3F800000; rcp.rn.f32 %f3, %f1;
         div.rn.f32 %f4, %x, %x; setp.eq.u32 %p1, %i, 0; selp.f32 %f5, 0f7F800000, %f4, %p1;
         add.f32 %f6, %f2, %f3; add.f32 %f6, %f6, %f5; st.global.f32 [%mine], %f6;
         mov.b32 %r1, -1; st.global.u32 [%mine+32], %r1; st.global.f32 [%mine+64], 0fFFFFFFFF;",
    );
    assert_eq!(outcome.faults(), []);
    assert_eq!(outcome.pixels()[..2], [f32::INFINITY, 3.0]);
    assert_eq!([outcome.output[8].to_bits(), outcome.output[16].to_bits()], [u32::MAX; 2]);
}

fn loaded_bits_are_a_fault_only_once_computed_with(device: &Arc<dyn Device>) {
    let load = "mad.wide.u32 %rd1, %i, 4, %in;\n ld.global.f32 %f1, [%rd1];\n";
    let input = &[f32::from_bits(u32::MAX), 1.0, f32::NEG_INFINITY];
    let copied =
        Case { input, ..Case::new(&program("", &format!("{load} st.global.f32 [%mine], %f1;"))) }.run(device);
    assert_eq!((copied.faults(), copied.output[0].to_bits()), (vec![], u32::MAX));

    for operation in ["add.f32 %f2, %f1, %x", "neg.f32 %f2, %f1"] {
        let ptx = program("", &format!("{load} {operation}; st.global.f32 [%mine], %f2;"));
        let computed = Case { input, ..Case::new(&ptx) }.run(device);
        assert_eq!(computed.faults(), [(Nan, 2, 1), (Inf, 2, 1)]);
        let Observed::Loaded { value, access } = computed.observed(Inf) else { panic!() };
        assert_eq!((value, access.address - access.start), (f64::NEG_INFINITY, 8));
    }
}

fn a_nan_keeps_its_site_through_a_loop(device: &Arc<dyn Device>) {
    let outcome = run(
        device,
        "mov.f32 %f1, 0f00000000; mov.f32 %f2, %x; mov.u32 %r1, 0; again: mul.f32 %f1, %f1, 0f3F000000;
         sqrt.rn.f32 %f3, %f2;
         add.f32 %f1, %f1, %f3; sub.f32 %f2, %f2, 0f3F800000; abs.f32 %f4, %f2; setp.eq.u32 %p2, %r1, 2;
         @%p2 mov.f32 %f2, 0f41200000; add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 5; @%p1 bra again;
         st.global.f32 [%mine], %f1;",
    );
    assert_eq!(outcome.faults(), [(Nan, 2, 2)]);
}

fn lanes_of_one_store_keep_their_own_sites(device: &Arc<dyn Device>) {
    let outcome = run(
        device,
        "div.rn.f32 %f1, %x, %x;
         lg2.approx.f32 %f2, %x;
         mov.b32 %r1, %f1; mov.b32 %r2, %f2; mad.wide.u32 %rd1, %i, 16, %out;
         st.global.v4.u32 [%rd1], {%r1, %r1, %r2, %i};",
    );
    assert_eq!(outcome.faults(), [(Nan, 1, 1), (Inf, 2, 1)]);
    assert!(outcome.capture.findings.faults.iter().all(|fault| fault.events == 1));
}

fn doubles_and_halves_are_followed(device: &Arc<dyn Device>) {
    let outcome = run(
        device,
        "cvt.f64.f32 %d1, %x; mul.f64 %d2, %d1, 1e300; sub.f64 %d3, %d1, 1.0000000001;
         sqrt.rn.f64 %d4, %d3;
         mad.wide.u32 %rd1, %i, 16, %out; st.global.v2.f64 [%rd1], {%d2, %d4}; mul.f32 %f1, %x, 0f46800000;
         cvt.rn.f16.f32 %h1, %f1;
         st.global.b16 [%mine+256], %h1;",
    );
    assert_eq!(outcome.faults(), [(Nan, 2, 2), (Inf, 4, 4)]);
    let Observed::Computed { operands, .. } = outcome.observed(Nan) else { panic!() };
    assert_eq!(operands[0], -1.0000000001);
}

fn an_accumulated_value_keeps_its_first_site(device: &Arc<dyn Device>) {
    let ptx = program(
        "",
        "sub.f32 %f1, %x, 0f3F800000; rsqrt.approx.f32 %f2, %f1;
         ld.global.f32 %f3, [%mine];
         add.f32 %f4, %f3, %f2; st.global.f32 [%mine], %f4;",
    );
    let outcome = Case { launches: 3, ..Case::new(&ptx) }.run(device);
    assert_eq!(outcome.faults(), [(Nan, 1, 1), (Inf, 1, 1)]);
    assert!(outcome.capture.findings.faults.iter().all(|fault| fault.events == 3));
}

fn a_clamped_nan_counts_once_it_is_stored_as_an_integer(device: &Arc<dyn Device>) {
    let clamp = "div.rn.f32 %f1, %x, %x;\n min.f32 %f2, %f1, 0f3F800000; max.f32 %f3, %f2, 0f00000000;
                 mul.f32 %f4, %f3, 0f437F0000; cvt.rzi.u32.f32 %r1, %f4;";
    let faults = |rest: &str| run(device, &format!("{clamp} {rest}")).faults();
    assert_eq!(
        faults("shl.b32 %r2, %r1, 8; or.b32 %r3, %r2, 255; st.global.u32 [%mine], %r3;"),
        [(Nan, 1, 1)]
    );
    assert_eq!(faults("st.global.f32 [%mine], %f4;"), []);
    assert_eq!(faults("setp.eq.u32 %p1, %i, 0; selp.u32 %r2, 0, %r1, %p1; st.global.u32 [%mine], %r2;"), []);
    assert_eq!(faults("cvt.u64.u32 %rd1, %r1; add.s64 %rd2, %out, %rd1; st.global.u8 [%rd2], %i;"), []);
}
