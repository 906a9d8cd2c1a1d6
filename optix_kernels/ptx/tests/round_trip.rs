//! Printed PTX parses back to the same program, and malformed PTX gets an error with its line.

use hotpixel_ptx::{AccessKind, Flow, Module, Operand, Space, Statement, demangle, parse};

const SAMPLE: &str = r#"
.version 8.2
.target sm_52, debug
.address_size 64
.extern .func (.param .b32 status) vprintf(.param .b64 format, .param .b64 arguments);
.const .align 8 .b8 params[32];
.global .align 1 .b8 $str[3] = {104, 105};
.global .attribute(.managed) .align 8 .u64 message[2] = {generic($str)+1, 0xFF($str)};
.visible .entry __raygen__main(.param .u64 .ptr .global .align 16 unused)
{
    .reg.b32 %r <9>; .reg .pred %p<2>;
    .reg .f32 %f<4>;
    .reg .b64 %rd<2>;
    .loc 1 7 32
    .loc 2 5 3, function_name $L__info_string0, inlined_at 1 7 32
    .loc 2 9 1, function_name $L__info_string1, inlined_at 2 5 3
    ld.global.nc.L1::evict_last.v2.f32 {%f1, %f2}, [%rd1+-8]; /* a
    comment */
    .loc 1 8 2
    frobnicate.fast.b32 %r1|%p1, 0x10, -0f3F800000, 1.5e-3, 010;
    tex.2d.v4.f32.f32 {%f1, _, _, _}, [%rd1, {%f1, %f2}];
    { .reg .pred %p1; again: setp.ne.and.u32 %p1, %r1, 0, !%p0; @%p1 bra again; }
    { .reg .pred %p1; again: @!%p1 bra again; }
    {
        .param .b32 param0;
        st.param.b32 [param0+0], %r1;
        shape: .callprototype (.param .b32 _) _ (.param .b32 _);
        call (%r2), %rd1, (param0), shape;
    }
    //hotpixel marker.watch "a \"b\"", %f1;
    table: .branchtargets done, done;
    brx.idx %r1, table;
done:
    ret;
}
.file 1 "caf\303\251 dir/main.cu", 1700000000, 512
.file 2 "C:\\vectors.h"
.section .debug_str
{
$L__info_string0:
.b8 111,117,116,101,114,0
$L__info_string1:
.b8 95,90,53,105,110,110,101,114,102,0
}
"#;

fn assert_round_trip(module: &Module) {
    let printed = module.to_string();
    let again = parse(&printed).unwrap_or_else(|error| panic!("{error}\n{printed}"));
    assert_eq!(again.to_string(), printed);
}

fn sample() -> Module {
    parse(SAMPLE).unwrap()
}

#[test]
fn printed_text_parses_back_unchanged() {
    assert_round_trip(&sample());
}

#[test]
fn a_byte_order_mark_crlf_and_a_final_nul_change_nothing() {
    let saved = parse(&format!("\u{feff}{}\0", SAMPLE.replace('\n', "\r\n"))).unwrap();
    assert_eq!(saved.items, sample().items);
}

#[test]
fn an_unknown_instruction_passes_through() {
    let expected = "frobnicate.fast.b32 %r1|%p1, 16, 0fBF800000, 0d3F589374BC6A7EFA, 8;";
    assert!(sample().to_string().contains(expected));
}

#[test]
fn an_access_knows_its_address_size_and_inlining_chain() {
    let module = sample();
    let load = module.definition("__raygen__main").unwrap().instructions().next().unwrap();
    let access = load.access().unwrap();
    assert_eq!((access.kind, access.space), (AccessKind::Load, Some(Space::Global)));
    assert_eq!((access.offset_bytes, access.size_bytes, load.line), (-8, 8, 17));
    let chain: Vec<_> = module
        .locations
        .chain(load.location.unwrap())
        .map(|at| (module.locations.path(at).unwrap(), at.line, at.function.as_deref().map(demangle)))
        .collect();
    let (header, main) = (r"C:\vectors.h", "café dir/main.cu");
    assert_eq!(
        chain,
        [(header, 9, Some("inner".into())), (header, 5, Some("outer".into())), (main, 7, None)]
    );
}

#[test]
fn names_in_sibling_blocks_stay_apart() {
    let module = sample();
    let function = module.definition("__raygen__main").unwrap();
    let branches: Vec<_> = function.instructions().filter(|i| i.opcode() == "bra").collect();
    assert_ne!(branches[0].guard.unwrap().predicate, branches[1].guard.unwrap().predicate);
    let flow = Flow::new(function.statements());
    let loops = flow.blocks.iter().enumerate().filter(|(index, block)| block.successors.contains(index));
    assert_eq!(loops.count(), 2);
    assert_eq!(function.statements().iter().filter(|s| **s == Statement::Open).count(), 1);
}

#[test]
fn a_marker_is_an_instruction_here_and_a_comment_elsewhere() {
    let module = sample();
    let marker = module.functions().flat_map(|f| f.instructions()).find(|i| i.opcode() == "marker").unwrap();
    assert_eq!(marker.sources()[0], Operand::Text("a \"b\"".into()));
    assert!(module.to_string().contains("\t//hotpixel marker.watch "));
}

#[test]
fn malformed_text_names_its_line() {
    let error = |from: &str, to: &str| parse(&SAMPLE.replace(from, to)).unwrap_err().to_string();
    assert_eq!(error("[%rd1+-8]", "[%rd1+-8"), "PTX line 17: expected `]`, found `;`");
    assert_eq!(error("@%p1 bra", "@%p7 bra"), "PTX line 22: `%p7` is not a declared register");
    assert_eq!(error("%r1, table", &"{".repeat(1000)), "PTX line 32: operands nest more than 64 deep");
    assert_eq!(parse("").unwrap_err().to_string(), "PTX line 1: expected `.version`, but the text ends");
}

#[test]
fn mutated_text_never_panics() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..3000 {
        let mut bytes = SAMPLE.as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            match random.u8(..8) {
                0 => bytes.truncate(at + 1),
                1 => bytes[at] = random.u8(..),
                _ => bytes[at] = SAMPLE.as_bytes()[random.usize(..SAMPLE.len())],
            }
        }
        match parse(&String::from_utf8_lossy(&bytes)) {
            Ok(module) => assert!(module.to_string().starts_with(".version")),
            Err(error) => assert!(error.line >= 1),
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn mitsubas_module_parses_back_unchanged() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/ptx/mitsuba_cornell.ptx");
    let module = parse(&std::fs::read_to_string(path).unwrap()).unwrap();
    assert!(module.functions().map(|function| function.instructions().count()).sum::<usize>() > 1300);
    assert_round_trip(&module);
}
