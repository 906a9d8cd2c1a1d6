//! What each pass makes of a few lines. Review changes with `cargo insta review`.

use std::sync::Arc;

use hotpixel_devices::{Memory, Result};
use hotpixel_instrument::{Checks, Options, Recorder};
use hotpixel_overlays::Kind;

use crate::harness::OPTIONS;
use crate::programs::trace;

/// Gives the control block a fixed address. Instrumenting alone never touches memory.
struct Addresses;

impl Memory for Addresses {
    fn allocate(&self, _bytes: u64) -> Result<u64> {
        Ok(1_000_000_000_000)
    }

    fn free(&self, _address: u64) {}

    fn write(&self, _address: u64, _bytes: &[u8]) -> Result<()> {
        unreachable!()
    }

    fn read(&self, _address: u64, _bytes: &mut [u8]) -> Result<()> {
        unreachable!()
    }

    fn zero(&self, _address: u64, _bytes: u64) -> Result<()> {
        unreachable!()
    }
}

pub fn instrument(module: hotpixel_ptx::Module, options: &Options) -> hotpixel_instrument::Result<String> {
    Ok(Recorder::new(Arc::new(Addresses))?.instrument(module, options)?.ptx)
}

fn before_and_after(kinds: &[Kind], helpers: &str, body: &str) -> String {
    let source = format!(
        ".version 8.2\n.target sm_60\n.address_size 64\n.const .align 8 .b8 params[32];\n{helpers}\n\
         .visible .func (.reg .f32 %result) f(.reg .b64 %pointer, .reg .b32 %r0) {{\n\
         .reg .b32 %r<4>; .reg .f32 %f<5>; .reg .b64 %rd<5>; .reg .pred %p;\n{body}\nret; }}"
    );
    let before = hotpixel_ptx::parse(&source.replace("%r<4>", "%r1, %r2")).unwrap();
    let checks: Checks = kinds.iter().copied().collect();
    let after = instrument(before.clone(), &Options { checks, ..OPTIONS }).unwrap();
    let after = hotpixel_ptx::parse(&after).unwrap();
    let code = |module: &hotpixel_ptx::Module| {
        let text = module.definition("f").unwrap().to_string();
        let lines = text.lines().skip(3).filter(|line| !line.starts_with("\t.reg") && *line != "}");
        lines.map(|line| format!("{line}\n")).collect::<String>()
    };
    format!("BEFORE\n{}\nAFTER\n{}", code(&before), code(&after))
}

#[test]
fn neighbouring_loads_share_a_guard() {
    let body = "mad.wide.u32 %rd1, %r0, 8, %pointer; ld.global.f32 %f1, [%rd1]; ld.global.f32 %f2, [%rd1+4];
                ld.const.f32 %f3, [params+8]; fma.rn.f32 %result, %f1, %f2, %f3;";
    insta::assert_snapshot!(before_and_after(&[Kind::OutOfBounds], "", body));
}

#[test]
fn a_tag_follows_a_float_to_its_store() {
    let body = "cvt.rn.f32.s32 %f1, %r0; sqrt.rn.f32 %f2, %f1; mul.f32 %f3, %f2, %f1; add.f32 %f4, %f3, %f1;
                st.global.f32 [%pointer], %f4; mov.f32 %result, %f1;";
    insta::assert_snapshot!(before_and_after(&[Kind::Nan], "", body));
}

#[test]
fn a_loop_header_counts_down() {
    let body = "again: shr.u32 %r0, %r0, 1; setp.ne.u32 %p, %r0, 0; @%p bra again;";
    insta::assert_snapshot!(before_and_after(&[Kind::Runaway], "", body));
}

#[test]
fn a_trace_has_its_ray_and_its_depth_tested() {
    let body = format!("ld.const.f32 %f1, [params]; {}", trace("%f1", "0f00000000"));
    insta::assert_snapshot!(before_and_after(&[Kind::InvalidRay, Kind::DepthExceeded], "", &body));
}

#[test]
fn traps_and_markers_become_records() {
    let body = "//hotpixel marker.assert %r0, \"r0\";\n setp.eq.u32 %p, %r0, 7; @%p trap;\n//hotpixel marker.watch \"r0\", %r0;";
    insta::assert_snapshot!(before_and_after(&[Kind::Assert], "", body));
}

#[test]
fn a_helper_that_takes_a_reference_dissolves() {
    let helper =
        ".func (.param .b32 out) twice(.param .b64 in) { .reg .b64 %a; .reg .f32 %v; ld.param.u64 %a, [in];
                  ld.f32 %v, [%a]; add.f32 %v, %v, %v; st.param.f32 [out], %v; ret; }";
    let body = ".local .align 4 .b8 __local_depot0[4]; mov.u64 %rd1, __local_depot0; cvta.local.u64 %rd2, %rd1;
                add.u64 %rd3, %rd2, 0; st.u32 [%rd3], %r0;
                { .param .b64 a; st.param.b64 [a], %rd3; .param .b32 b; call (b), twice, (a); ld.param.f32 %result, [b]; }";
    insta::assert_snapshot!(before_and_after(&[], helper, body));
}

#[test]
fn a_thread_in_doubt_skips_a_callable_together_with_its_address() {
    let body =
        "ld.global.u32 %r1, [%pointer]; call (%rd1), _optix_call_direct_callable, (%r1); add.u32 %r2, %r1, 1;
                shape: .callprototype (.reg .f32 _) _ (.reg .b32 _); call (%result), %rd1, (%r2), shape;";
    insta::assert_snapshot!(before_and_after(&[Kind::OutOfBounds], "", body));
}

#[test]
fn a_focus_adds_nothing_where_nothing_is_checked() {
    let ptx = crate::harness::program("", crate::recording::MARKERS);
    let text = |focus| {
        let options = Options { checks: Checks::NONE, whole_pipeline: true, focus, ..OPTIONS };
        instrument(hotpixel_ptx::parse(&ptx).unwrap(), &options).unwrap()
    };
    assert_eq!(text(Some(|_| true)), text(None));
}
