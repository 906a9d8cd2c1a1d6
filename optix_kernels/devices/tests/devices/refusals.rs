//! What would kill a GPU's context, or has no meaning off one, is an error on the CPU.

use hotpixel_devices::cpu::CpuDevice;

use crate::fixture::Fixture;
use crate::tracing::trace;

fn run(items: &str, raygen: &str) -> hotpixel_devices::Result<Vec<u32>> {
    Fixture { items, raygen, ..Fixture::default() }.run(&CpuDevice::new(), 4, 1)
}

#[track_caller]
fn assert_refused(items: &str, raygen: &str, cause: &str) {
    let message = run(items, raygen).unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn an_unknown_instruction_is_named_with_its_source_line() {
    let raygen =
        "\n.loc 1 12 3\ntex.2d.v4.f32.f32 {%f0, %f1, %f2, %f3}, [%in, {%f4, %f5}]; st.f32 [%out], %f0;";
    assert_refused(
        ".file 1 \"shade.cu\"\n",
        raygen,
        "shade.cu:12: `tex.2d.v4.f32.f32` cannot run on the CPU",
    );
    assert_refused("", "add.rn.f32x2 %rd0, %rd1, %rd2; st.b64 [%out], %rd0;", "`add.rn.f32x2` cannot run");
    assert_refused(".extern .func free(.reg .b64 %p);", "call free, (%in);", "`free` cannot run");
}

#[test]
fn shared_memory_is_refused_without_the_advice_to_use_a_gpu() {
    for raygen in ["mov.u64 %rd0, tile; st.u64 [%out], %rd0;", "st.shared.u32 [tile], 1;"] {
        assert_refused(".shared .b8 tile[16];", raygen, "an OptiX program cannot use __shared__ memory");
    }
}

#[test]
fn unreachable_code_is_not_compiled() {
    assert_eq!(run(".func unused() { call missing; ret; }", "st.u32 [%out], 1;").unwrap(), [1]);
}

#[test]
fn recursion_and_huge_frames_are_refused_by_name() {
    assert_refused(
        ".func b(); .func a() { call b; ret; } .func b() { call a; ret; }",
        "call a;",
        "`a` is recursive",
    );
    assert_refused(
        ".func big() { .local .b8 all[4000000000]; ret; }",
        "call big;",
        "`big` needs 4000000016 bytes of stack",
    );
}

#[test]
fn a_trap_in_a_callee_ends_the_launch() {
    let items =
        ".file 1 \"shade.cu\"\n.func inner() {\n.loc 1 7 1\ntrap; } .func outer() { call inner; ret; }";
    assert_refused(
        items,
        "setp.eq.u32 %p0, %x, 2; @%p0 call outer;",
        "shade.cu:7: a trap was executed, at launch index 2,0",
    );
}

#[test]
fn exit_in_a_callee_ends_only_its_thread() {
    let raygen = "setp.eq.u32 %p0, %x, 1; @%p0 call leave; red.add.u32 [%out], 1;";
    assert_eq!(run(".func leave() { exit; }", raygen).unwrap(), [3]);
}

#[test]
fn calls_through_pointers_are_checked() {
    let call = "shape: .callprototype _ (.reg .b64 _); call %rd0, (%out), shape;";
    let items = ".func count(.reg .b64 %at) { red.add.u32 [%at], 1; ret; } .global .u64 table[1] = {count};";
    assert_eq!(run(items, &format!("ld.global.u64 %rd0, [table]; {call}")).unwrap(), [4]);
    assert_refused(
        ".file 1 \"shade.cu\"\n",
        &format!("mov.u64 %rd0, 0;\n.loc 1 9 1\n{call}"),
        "shade.cu:9: a call went through a pointer that is no function",
    );
    let endless =
        format!(".func again(.reg .b64 %out) {{ .reg .b64 %rd0; mov.u64 %rd0, again; {call} ret; }}");
    assert_refused(&endless, "call again, (%out);", "probably recursive");
}

#[test]
fn traces_are_checked() {
    assert_refused(
        "",
        &format!("mov.u64 %scene, 77; {}", trace("trace_typed_32", 255, 0)),
        "no live acceleration structure",
    );
    let items = format!(
        ".entry __miss__again() {{ {} .reg .b64 %scene; {} ret; }}",
        crate::fixture::REGISTERS,
        trace("trace_typed_32", 255, 0)
    );
    let fixture = Fixture {
        items: &items,
        raygen: &trace("trace_typed_32", 255, 0),
        miss: &["__miss__again"],
        ..Fixture::default()
    };
    assert!(fixture.run::<u32>(&CpuDevice::new(), 1, 1).unwrap_err().to_string().contains("nests deeper"));
}

#[test]
fn misaligned_accesses_go_through() {
    let raygen = ".local .align 16 .b8 bytes[32]; st.local.v4.f32 [bytes+3], {%f0, 0f3F800000, %f0, %f0};
        ld.local.f32 %f1, [bytes+7]; abs.f32 %f1, %f1; st.f32 [%out], %f1;";
    assert_eq!(run("", raygen).unwrap(), [1f32.to_bits()]);
}
