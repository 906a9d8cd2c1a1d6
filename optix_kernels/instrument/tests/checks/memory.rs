use std::sync::Arc;

use hotpixel_devices::Device;
use hotpixel_overlays::{Access, Kind, Kind::*, Observed};

use crate::harness::{Case, LENGTH, Outcome, program, run};

crate::on_both_devices!(
    an_overrun_into_the_neighbour_reads_zero_and_writes_nothing,
    only_the_fields_past_the_end_are_lost,
    an_index_can_lead_before_the_root_or_off_its_alignment,
    a_stepped_or_chosen_pointer_keeps_its_allocation,
    null_and_freed_memory_are_out_of_bounds,
    a_constant_that_optix_never_fills_holds_null,
    misaligned_accesses_are_done_bytewise,
    a_predicated_store_is_recorded_only_when_taken,
    stack_arrays_and_variables_have_their_own_bounds,
    pointers_of_unclear_origin_raise_no_false_alarm,
    a_load_stays_behind_a_store_that_it_might_see,
);

fn access(outcome: &Outcome, kind: Kind) -> (Access, &str) {
    let Observed::Access(access) = outcome.observed(kind) else { panic!() };
    (
        access,
        access.allocation.map_or("", |index| &outcome.capture.findings.allocations[index as usize].label),
    )
}

fn an_overrun_into_the_neighbour_reads_zero_and_writes_nothing(device: &Arc<dyn Device>) {
    let outcome = run(
        device,
        "add.u32 %r1, %i, 123; mul.wide.u32 %rd1, %r1, 4; add.s64 %rd2, %in, %rd1; ld.global.nc.f32 %f1, [%rd2];
         st.global.f32 [%mine], %f1; st.global.f32 [%rd2], %x;
         atom.global.add.f32 %f2, [%rd2+4], %x;",
    );
    assert_eq!(outcome.faults(), [(OutOfBounds, 1, 3), (OutOfBounds, 2, 3), (OutOfBounds, 3, 4)]);
    assert_eq!(outcome.pixels()[5..], [0.0; 3]);
    assert!(outcome.neighbour.iter().zip(LENGTH..).all(|(&value, index)| value == index as f32));
    let (access, label) = access(&outcome, OutOfBounds);
    assert_eq!((access.address - access.start, access.extent_bytes, label), (512, 512, "input"));
    assert!(outcome.capture.findings.sites.iter().all(|site| site.stride_bytes == Some(4)));
}

fn only_the_fields_past_the_end_are_lost(device: &Arc<dyn Device>) {
    let outcome = run(
        device,
        "mad.wide.u32 %rd1, %i, 4, %in; ld.global.f32 %f1, [%rd1+480];
         ld.global.f32 %f2, [%rd1+484];
         ld.global.f32 %f3, [%rd1+-8];
         add.f32 %f4, %f1, %f2; add.f32 %f4, %f4, %f3; st.global.f32 [%mine], %f4;",
    );
    assert_eq!(outcome.faults(), [(OutOfBounds, 2, 1), (OutOfBounds, 3, 2)]);
    assert_eq!(outcome.pixels(), [241., 243., 245., 248., 251., 254., 257., 132.]);
}

fn an_index_can_lead_before_the_root_or_off_its_alignment(device: &Arc<dyn Device>) {
    let faults = |address: &str| {
        let read = "ld.global.f32 %f1, [%rd2]; st.global.f32 [%mine], %f1;";
        run(device, &format!("mov.u64 %rd0, %in; sub.s32 %r1, %i, 3; {address} {read}")).faults()
    };
    assert_eq!(faults("mad.wide.s32 %rd2, %r1, 4, %rd0;"), [(OutOfBounds, 1, 3)]);
    assert_eq!(faults("mul.wide.u32 %rd1, %r1, 4; add.s64 %rd2, %rd1, %rd0;"), [(OutOfBounds, 1, 3)]);
    assert_eq!(faults("mad.wide.u32 %rd1, %i, 4, %rd0; add.s64 %rd2, %rd1, -8;"), [(OutOfBounds, 1, 2)]);
    assert_eq!(faults("mad.wide.u32 %rd2, %i, 6, %rd0;"), [(Misaligned, 1, 4)]);
    assert_eq!(faults("add.s64 %rd1, %rd0, 2; mad.wide.u32 %rd2, %i, 4, %rd1;"), [(Misaligned, 1, 8)]);
    assert_eq!(faults("add.s64 %rd1, %rd0, 2; mad.wide.u32 %rd3, %i, 4, %rd1; add.s64 %rd2, %rd3, 2;"), []);
    let from_garbage =
        "mov.u64 %rd3, -64; st.global.u64 [%out+256], %rd3; ld.volatile.global.u64 %rd1, [%out+256];";
    assert_eq!(faults(&format!("{from_garbage} mad.wide.u32 %rd2, %i, 4, %rd1;")), [(OutOfBounds, 1, 8)]);
}

fn a_stepped_or_chosen_pointer_keeps_its_allocation(device: &Arc<dyn Device>) {
    let outcome = run(
        device,
        "ld.const.u64 %rd1, [params+8]; setp.lt.u32 %p1, %i, 6; selp.b64 %rd2, %in, %rd1, %p1; mov.u32 %r1, 0;
         again: ld.global.f32 %f1, [%rd2];
         add.s64 %rd2, %rd2, 128; add.u32 %r1, %r1, 1; setp.le.u32 %p2, %r1, %i; @%p2 bra again;
         st.global.f32 [%mine], %f1;",
    );
    assert_eq!(outcome.faults(), [(OutOfBounds, 2, 4)]);
    assert_eq!(outcome.pixels(), [0., 32., 64., 96., 0., 0., 0., 0.]);
}

fn null_and_freed_memory_are_out_of_bounds(device: &Arc<dyn Device>) {
    let through = |pointer: &str| {
        let ptx = format!(
            "{pointer} st.global.u64 [%out+256], %rd1;\n ld.volatile.global.u64 %rd2, [%out+256]; ld.f32 %f1, [%rd2+8]; st.global.f32 [%mine], %f1;"
        );
        let outcome = run(device, &ptx);
        assert_eq!((outcome.faults(), outcome.pixels()), (vec![(OutOfBounds, 2, 8)], &[0.0; 8][..]));
        outcome
    };
    assert_eq!(access(&through("mov.u64 %rd1, 0;"), OutOfBounds).0.pointer, 0);
    assert_eq!(access(&through("add.s64 %rd1, %in, 1280;"), OutOfBounds).1, "freed");
}

/// The host has looked up the launch parameter at the same offset, which says nothing about this pointer.
fn a_constant_that_optix_never_fills_holds_null(device: &Arc<dyn Device>) {
    let body = "ld.const.u64 %rd1, [unfilled]; ld.global.f32 %f1, [%rd1]; st.global.f32 [%mine], %f1;";
    let outcome = Case::new(&program(".visible .const .align 8 .b8 unfilled[8];", body)).run(device);
    assert_eq!(outcome.faults(), [(OutOfBounds, 1, 8)]);
}

fn misaligned_accesses_are_done_bytewise(device: &Arc<dyn Device>) {
    let outcome = run(
        device,
        "mad.wide.u32 %rd1, %i, 20, %in; ld.global.v4.f32 {%f1, %f2, %f3, %f4}, [%rd1];
         st.global.f32 [%mine], %f4; mad.wide.u32 %rd2, %i, 9, %out; st.global.u32 [%rd2+256], 0x3F800000;
         atom.global.add.u32 %r1, [%rd2+256], 0x00800000;
         ld.global.f32 %f5, [%rd2+256];
         st.global.f32 [%mine+32], %f5;",
    );
    assert_eq!(outcome.faults(), [1, 2, 3, 4].map(|line| (Misaligned, line, 6)));
    assert_eq!(outcome.pixels(), [3., 8., 13., 18., 23., 28., 33., 38.]);
    assert_eq!(outcome.output[8..16], [2.0; 8]);
}

fn a_predicated_store_is_recorded_only_when_taken(device: &Arc<dyn Device>) {
    let outcome = run(
        device,
        "setp.lt.u32 %p1, %i, 3; @%p1 st.global.f32 [%mine+4096], %x; @!%p1 st.global.f32 [%mine], %x;",
    );
    assert_eq!(outcome.faults(), [(OutOfBounds, 1, 3)]);
    assert_eq!(outcome.pixels(), [0., 0., 0., 3., 4., 5., 6., 7.]);
}

fn stack_arrays_and_variables_have_their_own_bounds(device: &Arc<dyn Device>) {
    let ptx = program(
        ".const .align 4 .f32 weights[5] = {1.0, 2.0, 3.0, 4.0, 5.0};",
        ".local .align 4 .b8 __local_depot0[48]; mov.u64 %rd1, __local_depot0; mul.wide.u32 %rd9, %i, 4;
         add.u64 %rd2, %rd1, 0; add.u64 %rd3, %rd1, 16; add.s64 %rd4, %rd3, %rd9; st.local.f32 [%rd4], %x;
         add.s64 %rd5, %rd2, %rd9; st.local.f32 [%rd5], 0f42C80000;
         mov.u64 %rd6, weights; add.s64 %rd7, %rd6, %rd9; ld.const.f32 %f1, [%rd7];
         ld.local.f32 %f2, [%rd4]; add.f32 %f3, %f1, %f2; st.global.f32 [%mine], %f3;",
    );
    let outcome = Case::new(&ptx).run(device);
    assert_eq!(outcome.faults(), [(OutOfBounds, 3, 4), (OutOfBounds, 4, 3)]);
    assert_eq!(outcome.pixels(), [1., 3., 5., 7., 9., 5., 6., 7.]);
    assert_eq!(access(&outcome, OutOfBounds).0.extent_bytes, 16);
}

fn pointers_of_unclear_origin_raise_no_false_alarm(device: &Arc<dyn Device>) {
    let ptx = program(
        ".global .align 4 .f32 ten = 10.0;",
        "ld.const.u64 %rd1, [params+8]; ld.global.f32 %f1, [%rd1+-4];
         sub.s64 %rd2, %out, %in; add.s64 %rd3, %in, %rd2; ld.global.f32 %f2, [%rd3+400];
         add.s64 %rd4, %in, -4096; st.global.u64 [%out+256], %rd4; mov.u64 %rd5, ten; cvta.global.u64 %rd5, %rd5;
         st.global.u64 [%out+264], %rd5; ld.volatile.global.v2.u64 {%rd6, %rd7}, [%out+256];
         ld.global.f32 %f3, [%rd6+4100]; ld.f32 %f4, [%rd7];
         add.f32 %f5, %f1, %f2; add.f32 %f5, %f5, %f3; add.f32 %f5, %f5, %f4; st.global.f32 [%mine], %f5;",
    );
    let outcome = Case::new(&ptx).run(device);
    assert_eq!((outcome.faults(), outcome.pixels()), (vec![], &[138.0; 8][..]));
}

fn a_load_stays_behind_a_store_that_it_might_see(device: &Arc<dyn Device>) {
    let outcome = run(
        device,
        "ld.global.f32 %f1, [%mine]; st.global.f32 [%mine+32], %x; ld.global.f32 %f2, [%mine+32];
         add.f32 %f1, %f1, %f2; st.global.f32 [%mine+64], %f1; add.f32 %f1, %f1, %f1; st.global.f32 [%mine], %f1;",
    );
    assert_eq!((outcome.output[3], outcome.output[11], outcome.output[19]), (6.0, 3.0, 3.0));
}
