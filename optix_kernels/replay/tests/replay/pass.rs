//! The passes, before and after.

use std::sync::Arc;

use hotpixel_devices::Memory;
use hotpixel_ptx::dwarf::{DebugInfo, fill_inlining_chains};
use hotpixel_ptx::{Module, parse};
use hotpixel_replay::{Replay, silence_printf};

use crate::harness::DEBUG;

/// Memory at a fixed address, so that the probes' constants are too.
struct Nowhere;

impl Memory for Nowhere {
    fn allocate(&self, _: u64) -> hotpixel_devices::Result<u64> {
        Ok(1_000_000)
    }
    fn free(&self, _: u64) {}
    fn write(&self, _: u64, _: &[u8]) -> hotpixel_devices::Result<()> {
        Ok(())
    }
    fn read(&self, _: u64, _: &mut [u8]) -> hotpixel_devices::Result<()> {
        Ok(())
    }
    fn zero(&self, _: u64, _: u64) -> hotpixel_devices::Result<()> {
        Ok(())
    }
}

fn probe(module: &mut Module) {
    Replay::with_capacity(Arc::new(Nowhere), 968).unwrap().insert_probes(module, "case.ptx");
}

fn before_and_after(functions: &str, pass: fn(&mut Module)) -> String {
    let mut module = parse(&format!(".version 8.2\n.target sm_60\n.address_size 64\n{functions}")).unwrap();
    let print = |module: &Module| module.functions().map(ToString::to_string).collect::<String>();
    let before = print(&module);
    pass(&mut module);
    parse(&module.to_string()).unwrap();
    format!("{before}\n// becomes\n{}", print(&module))
}

#[test]
fn a_probe_ends_each_block_and_precedes_an_overwrite() {
    let function = ".func (.reg .f32 %sum) total(.reg .u64 %from, .reg .u32 %count) {
        .reg .f32 %value; .reg .pred %more;
        mov.f32 %sum, 0f00000000;
    again:
        ld.f32 %value, [%from];
        @%more mul.f32 %value, %value, %value;
        add.f32 %sum, %sum, %value;
        add.u64 %from, %from, 4;
        sub.u32 %count, %count, 1;
        setp.ne.u32 %more, %count, 0;
        @%more bra again;
        ret;
    }";
    insta::assert_snapshot!(before_and_after(function, probe));
}

#[test]
fn a_probe_stays_out_of_a_call_and_a_pure_library_function_gets_none() {
    let functions = r#".file 1 "user.cu"
    .extern .func (.param .b32 result) elsewhere(.param .b32 argument);
    .func (.param .b32 root) sqrtf(.param .b32 square) {
        .reg .f32 %f; ld.param.f32 %f, [square]; sqrt.rn.f32 %f, %f; st.param.f32 [root], %f; ret;
    }
    .func user(.reg .f32 %x, .reg .u64 %to) {
        .reg .f32 %f<2>;
        .loc 1 2 1
        { .param .b32 a; st.param.f32 [a], %x; .param .b32 r; call (r), sqrtf, (a); ld.param.f32 %f0, [r]; }
        { .param .b32 b; st.param.f32 [b], %f0; .param .b32 s; call (s), elsewhere, (b); ld.param.f32 %f1, [s]; }
        st.f32 [%to], %f1;
        ret;
    }"#;
    insta::assert_snapshot!(before_and_after(functions, probe));
}

#[test]
fn the_address_of_a_callable_is_never_stored() {
    let function = ".func user(.reg .u32 %index) {
        .reg .u64 %callable;
        call (%callable), _optix_call_direct_callable, (%index);
        { prototype: .callprototype _ (); call %callable, (), prototype; }
        ret;
    }";
    let text = before_and_after(function, probe);
    assert!(text.contains("st.global") && !text.contains("], %callable"), "{text}");
}

#[test]
fn silencing_leaves_no_printf_and_a_result_of_zero() {
    let functions = ".extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 values);
    .func (.reg .b32 %count) say(.reg .u64 %format) {
        { .param .b64 a; st.param.b64 [a], %format; .param .b64 b; st.param.b64 [b], 0; .param .b32 r;
          call.uni (r), vprintf, (a, b); ld.param.b32 %count, [r]; }
        ret;
    }";
    insta::assert_snapshot!(before_and_after(functions, silence_printf));
}

#[test]
fn damaged_debug_information_never_panics() {
    let original = parse(DEBUG).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let mut module = original.clone();
        let section = random.choice(&mut module.sections).unwrap();
        let mut lines: Vec<_> = section.text.lines().map(str::to_owned).collect();
        for _ in 0..3 {
            let line = random.choice(&mut lines).unwrap();
            *line = format!("{} {}", line.split(' ').next().unwrap(), random.u8(..));
        }
        section.text = lines.join("\n");
        probe(&mut module);
        let info = DebugInfo::read(&module).unwrap_or_default();
        fill_inlining_chains(&mut module, &info);
        assert!(module.to_string().contains("$hotpixel_recorded"));
    }
}
