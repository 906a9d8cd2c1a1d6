//! Control flow, calls, variables and threads.

use hotpixel_devices::Device;
use hotpixel_devices::cpu::CpuDevice;

use crate::fixture::Fixture;

on_both_devices!(
    loops_keep_swapped_registers_apart,
    a_branch_table_picks_its_target,
    structs_pass_by_value,
    a_cold_call_leaves_registers_alone,
    variables_start_with_their_initialisers,
    every_thread_runs_once_and_atomics_lose_nothing,
);

fn words(device: &dyn Device, items: &str, raygen: &str, threads: u32, count: usize) -> Vec<u32> {
    let raygen = format!("mad.wide.u32 %rd7, %x, 4, %out; {raygen}");
    Fixture { items, raygen: &raygen, ..Fixture::default() }.run(device, threads, count).unwrap()
}

fn loops_keep_swapped_registers_apart(device: &dyn Device) {
    let fibonacci = "mov.u32 %r0, 0; mov.u32 %r1, 1;
        again: setp.eq.u32 %p0, %x, 0; @%p0 bra done;
        add.u32 %r2, %r0, %r1; mov.u32 %r0, %r1; mov.u32 %r1, %r2; sub.u32 %x, %x, 1; bra.uni again;
        done: st.global.u32 [%rd7], %r0;";
    assert_eq!(words(device, "", fibonacci, 8, 8), [0, 1, 1, 2, 3, 5, 8, 13]);
}

fn a_branch_table_picks_its_target(device: &dyn Device) {
    let raygen = "mov.u32 %r0, 1;
        table: .branchtargets twice, done, once, twice;
        brx.idx %x, table;
        twice: mul.lo.u32 %r0, %r0, 10;
        once: mul.lo.u32 %r0, %r0, 10;
        done: st.global.u32 [%rd7], %r0;";
    assert_eq!(words(device, "", raygen, 4, 4), [100, 1, 10, 100]);
}

fn structs_pass_by_value(device: &dyn Device) {
    let items = ".func (.param .align 4 .b8 pair[8]) pick(.param .align 4 .b8 three[12], .param .b32 index, .param .b64 place) {
            .local .align 64 .b8 copy[12]; .reg .b32 %r<4>; .reg .b64 %rd<3>;
            ld.param.u32 %r0, [three]; ld.param.u32 %r1, [three+4]; ld.param.u32 %r2, [three+8];
            st.local.v2.u32 [copy], {%r0, %r1}; st.local.u32 [copy+8], %r2;
            mov.u64 %rd0, copy; ld.param.u32 %r3, [index]; mad.wide.u32 %rd1, %r3, 4, %rd0;
            ld.local.u32 %r0, [%rd1]; cvt.u32.u64 %r1, %rd0; and.b32 %r1, %r1, 63;
            st.param.u32 [pair], %r0; st.param.u32 [pair+4], %r1;
            ld.param.u64 %rd2, [place]; st.u32 [%rd2], 1000;
            ret;
        }";
    let raygen = ".local .align 4 .b8 depot[4]; mov.u64 %rd0, depot; cvta.local.u64 %rd1, %rd0;
        { .param .align 4 .b8 a[12]; .param .b32 b; .param .b64 c; .param .align 4 .b8 result[8];
          st.param.u32 [a], 10; st.param.u32 [a+4], 20; st.param.u32 [a+8], 30; st.param.u32 [b], %x; st.param.u64 [c], %rd1;
          call.uni (result), pick, (a, b, c);
          ld.param.u32 %r0, [result]; ld.param.u32 %r1, [result+4]; }
        ld.local.u32 %r2, [depot]; add.u32 %r0, %r0, %r1; add.u32 %r0, %r0, %r2; st.global.u32 [%rd7], %r0;";
    assert_eq!(words(device, items, raygen, 3, 3), [1010, 1020, 1030]);
}

fn a_cold_call_leaves_registers_alone(device: &dyn Device) {
    let items = ".func (.reg .f32 %y) hotpixel_scale(.reg .f32 %a, .reg .f32 %b) {
            lg2.approx.f32 %y, %b; cvt.rni.f32.f32 %y, %y; mul.f32 %y, %y, %a; ret;
        }";
    let raygen = "cvt.rn.f32.u32 %f0, %x; add.f32 %f1, %f0, 0f41200000; mov.f32 %f2, 0f00000000;
        setp.eq.u32 %p0, %x, 2; @%p0 bra $hp_cold0;
        back: add.f32 %f0, %f1, %f2; cvt.rzi.u32.f32 %r0, %f0; st.global.u32 [%rd7], %r0; ret;
        $hp_cold0: mov.f32 %f3, 0f41000000; call (%f2), hotpixel_scale, (%f0, %f3); bra back;";
    assert_eq!(words(device, items, raygen, 4, 4), [10, 11, 18, 13]);
}

#[test]
fn a_predicate_named_rare_selects_and_guards_as_any_other() {
    let raygen = ".reg .pred %hp_rare0; setp.eq.u32 %hp_rare0, %x, 2;
        selp.b32 %r0, 100, %x, %hp_rare0; add.u32 %r0, %r0, 1; @!%hp_rare0 mul.lo.u32 %r0, %r0, 10;
        @%hp_rare0 st.global.u32 [%out+16], %r0;
        setp.eq.u32 %hp_rare0, %x, 0; selp.b32 %r0, 7, %r0, %hp_rare0; st.global.u32 [%rd7], %r0;";
    assert_eq!(words(&CpuDevice::new(), "", raygen, 4, 5), [7, 20, 101, 40, 101]);
}

fn variables_start_with_their_initialisers(device: &dyn Device) {
    let items = ".global .align 4 .u32 grid[4] = {1, 2, 3, 4};
        .const .align 4 .f32 half = 0f3F000000;
        .global .align 4 .b8 bytes[8] = {1, 1};
        .global .align 8 .u64 pointers[2] = {generic(grid), generic(bytes)};";
    let raygen = "ld.global.u64 %rd0, [pointers]; ld.u32 %r0, [%rd0+8]; ld.const.u32 %r1, [half];
        ld.global.u64 %rd0, [pointers+8]; ld.u32 %r2, [%rd0]; ld.u32 %r3, [%rd0+4];
        st.global.v4.u32 [%out], {%r0, %r1, %r2, %r3};";
    assert_eq!(words(device, items, raygen, 1, 4), [3, 0.5f32.to_bits(), 257, 0]);
}

/// OptiX refuses both.
#[test]
fn initialisers_may_nest_and_add_offsets() {
    let items =
        ".global .u32 grid[3][2] = {{1, 2}, {3}, {5, 6}}; .global .u64 second_row[1] = {generic(grid)+8};";
    let raygen = "ld.global.u64 %rd0, [second_row]; ld.v4.u32 {%r0, %r1, %r2, %r3}, [%rd0];
        st.global.v4.u32 [%out], {%r0, %r1, %r2, %r3};";
    assert_eq!(words(&CpuDevice::new(), items, raygen, 1, 4), [3, 0, 5, 6]);
}

fn every_thread_runs_once_and_atomics_lose_nothing(device: &dyn Device) {
    let raygen = "red.global.add.u32 [%out], %x; red.global.add.f32 [%out+4], 0f3F800000;
        call (%r0), _optix_get_launch_dimension_x, (); red.global.max.u32 [%out+8], %r0;";
    assert_eq!(words(device, "", raygen, 50_001, 3), [50_001 * 25_000, 50_001f32.to_bits(), 50_001]);
}
