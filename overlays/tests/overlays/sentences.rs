use hotpixel_overlays::*;

use crate::sample::{evidence, site};

const START: u64 = 0x7f00_0000_1000;

fn sentence(site: Site, allocation: Option<Allocation>, observed: Observed) -> String {
    let sites = vec![site, crate::sample::site("rsqrt", 1, 9)];
    let findings = Findings { sites, allocations: allocation.into_iter().collect(), ..Findings::default() };
    Capture { findings, ..Capture::default() }.sentence(&evidence(0, NO_ID, observed))
}

fn allocation(label: &str, stride_bytes: Option<u32>) -> Option<Allocation> {
    Some(Allocation { start: START, label: label.into(), stride_bytes, ..Allocation::default() })
}

fn access(offset_bytes: i64, size_bytes: u32, extent_bytes: u64) -> Access {
    let address = START.wrapping_add_signed(offset_bytes);
    Access { address, size_bytes, pointer: START, start: START, extent_bytes, allocation: Some(0) }
}

fn load(stride_bytes: Option<u32>, allocation: Option<Allocation>, access: Access) -> String {
    sentence(Site { stride_bytes, ..site("load", 0, 1) }, allocation, Observed::Access(access))
}

#[test]
fn a_computed_value_comes_with_its_operands() {
    let nan =
        |a: f32, b, inf_site| Observed::Computed { result: f64::NAN, operands: [a.into(), b, 0.0], inf_site };
    assert_eq!(sentence(site("acosf", 1, 1), None, nan(1.000_003, 0.0, None)), "acosf(1.000003) is NaN");
    assert_eq!(
        sentence(site("mul", 2, 1), None, nan(0.0, f64::INFINITY, Some(1))),
        "0 × inf is NaN; the inf came from rsqrt at wood.cu:9"
    );
}

#[test]
fn values_from_inside_a_maths_function_do_not_pass_for_the_users() {
    let made = |result| Observed::Computed { result, operands: [-0.5, 0.0, 0.0], inf_site: None };
    assert_eq!(
        sentence(Site { subject: "a maths function".into(), ..site("rsqrt", 1, 1) }, None, made(f64::NAN)),
        "a maths function got an argument outside its domain (inside it, rsqrt(-0.5) is NaN)"
    );
    assert_eq!(
        sentence(
            Site { subject: "a maths function".into(), ..site("constant", 0, 1) },
            None,
            made(f64::NEG_INFINITY)
        ),
        "a maths function overflowed or hit a pole, and gave -inf"
    );
}

#[test]
fn an_inf_on_the_way_is_not_taken_for_a_cause() {
    let made =
        |result, inf_site| Observed::Computed { result, operands: [f64::INFINITY, 0.0, 0.0], inf_site };
    assert_eq!(
        sentence(
            Site { subject: "a maths function".into(), ..site("mul", 2, 9) },
            None,
            made(f64::NAN, Some(1))
        ),
        "a maths function got an argument outside its domain, and gave NaN"
    );
    assert_eq!(
        sentence(site("add", 2, 1), None, made(f64::INFINITY, None)),
        "a run of sums and products overflowed to inf; its last step was inf + 0"
    );
}

#[test]
fn an_overrun_gives_index_and_length() {
    let normals = || allocation("mesh Wheel, NORMAL", Some(12));
    assert_eq!(
        load(None, normals(), access(1032 * 12 + 4, 4, 1024 * 12)),
        "mesh Wheel, NORMAL: element 1032 of 1024"
    );
    assert_eq!(
        load(Some(4), allocation("table.bin", None), access(-4, 4, 1000)),
        "table.bin: index -1 of 250"
    );
}

#[test]
fn the_short_last_element_of_an_interleaved_accessor_counts() {
    assert_eq!(load(None, allocation("uv", Some(32)), access(96, 4, 2 * 32 + 8)), "uv: element 3 of 3");
}

#[test]
fn an_overrun_that_no_index_explains_gives_bytes() {
    assert_eq!(
        load(None, allocation("a", None), access(992, 16, 1000)),
        "a: a 16-byte load at byte 992 of 1000"
    );
    assert_eq!(
        load(Some(4), allocation("a", None), access(992, 16, 1000)),
        "a: a 16-byte load at byte 992 of 1000"
    );
}

#[test]
fn a_misaligned_access_gives_the_end_of_its_address() {
    assert_eq!(
        load(None, allocation("a", None), access(0x7e, 4, 1000)),
        "a: address ends in 0x7e; a 4-byte load needs a multiple of 4"
    );
}

#[test]
fn null_wild_freed_and_stack_memory_are_told_apart() {
    let unowned = |address| Access {
        address,
        size_bytes: 8,
        pointer: address & !0xff,
        start: 0,
        extent_bytes: 0,
        allocation: None,
    };
    assert_eq!(load(None, None, unowned(0x10)), "an 8-byte load through a null pointer, at address 0x10");
    assert_eq!(
        load(None, None, unowned(0xdead_0000)),
        "an 8-byte load at 0xdead0000, which is in no allocation"
    );

    let freed = allocation("cudaMalloc #3", None).map(|live| Allocation { freed: true, ..live });
    assert_eq!(
        load(None, freed, access(16, 4, 64)),
        "cudaMalloc #3 was freed before a 4-byte load at its byte 16"
    );

    let store = Site { subject: "a stack array".into(), stride_bytes: Some(4), ..site("store", 0, 1) };
    let overrun = Observed::Access(Access { allocation: None, ..access(32, 4, 32) });
    assert_eq!(sentence(store, None, overrun), "a stack array: index 8 of 8");
}

#[test]
fn a_loaded_nan_is_traced_to_its_texel() {
    let image =
        allocation("environment", Some(16)).map(|flat| Allocation { row_elements: Some(800), ..flat });
    let loaded =
        Observed::Loaded { value: f64::NAN, access: access((398 * 800 + 400) * 16, 16, 800 * 800 * 16) };
    assert_eq!(sentence(site("load", 0, 1), image, loaded), "environment texel 400,398 is NaN");
}

#[test]
fn an_invalid_ray_names_the_part_that_is_wrong() {
    let ray = |origin, direction, tmin| {
        sentence(site("trace", 0, 1), None, Observed::Ray { origin, direction, tmin, tmax: 1.0 })
    };
    assert_eq!(ray([0.0; 3], [0.0; 3], 0.0), "the ray's direction is (0, 0, 0)");
    assert_eq!(ray([0.0, f32::NAN, 2.0], [1.0; 3], 0.0), "the ray's origin is (0, NaN, 2)");
    assert_eq!(ray([0.0; 3], [1.0; 3], -0.5), "the ray's tmin is -0.5; it must be 0 or more");
}
