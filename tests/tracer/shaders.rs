//! Users' shaders: their faults, their files and their BSDFs. These need NVRTC.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use glam::Vec3;
use hotpixel_overlays::{Capture, Kind, Values, file_name};
use hotpixel_tracer::{Build, Checks, Data, Error, Kernel, Renderer, Settings, Shader};

use crate::stage::*;

on_both_devices!(
    #[ignore = "needs NVRTC"]
    [
        the_known_faults_give_their_kind_line_and_pixels,
        faults_are_found_in_calls_stacks_pointers_and_maths_functions,
        each_edit_is_judged_alone_wherever_its_fault_starts,
        an_endless_loop_is_reported_even_with_no_checks,
        ordinary_cuda_runs_and_can_be_watched,
        a_shader_that_changes_nothing_changes_nothing,
        a_shader_can_replace_the_bsdf,
        a_shader_can_dim_a_light,
        a_debug_build_finds_the_same_fault,
    ]
);

/// Compiles the first of these files. They are gone when it returns: a shader keeps its text.
fn compile_files(files: &[(&str, &[u8])]) -> Result<Shader, Error> {
    let folder = tempfile::tempdir().unwrap();
    for (name, contents) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }
    Shader::compile(&folder.path().join(files[0].0))
}

fn compile(text: &str) -> Result<Shader, Error> {
    compile_files(&[("test.cu", format!("#include \"hotpixel.cuh\"\n{text}").as_bytes())])
}

/// `helpers` is on line 2 and `body` on line 4. The body sets `v`, which is emitted, and `left` is true in a
/// quarter of the picture.
fn shade(helpers: &str, body: &str) -> Shader {
    let start = "__device__ void shade(const Hit& hit, Surface& surface) { float v = 0; bool left = hit.uv.x < 0.25f;";
    compile(&format!("{helpers}\n{start}\n{body}\nsurface.emission = make_float3(v, v, v); }}")).unwrap()
}

fn start_on_quad(device: &Device, shader: Shader, checks: Checks) -> Renderer {
    let (scene, settings) = bug_scene("quad.gltf");
    let data = Data { name: "table.bin".into(), bytes: fs::read("tests/data/bugs/table.bin").unwrap() };
    let settings =
        Settings { shader: Some(Arc::new(shader)), data: Some(Arc::new(data)), checks, ..settings };
    Renderer::new(device.clone(), Arc::new(scene), settings).unwrap()
}

fn on_quad(device: &Device, shader: Shader) -> Capture {
    finish(&mut start_on_quad(device, shader, Checks::ALL), 1)
}

/// Nearly all of a case's time is compiling, which takes one core.
fn side_by_side<T: Send>(cases: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    std::thread::scope(|scope| cases.into_iter().for_each(|case| _ = scope.spawn(|| test(case))));
}

#[track_caller]
fn assert_only_fault(capture: &Capture, kind: &str, line: u32, pixels: u64, case: &str) {
    let faults = &capture.findings.faults;
    assert_eq!(
        faults.iter().map(|fault| (fault.kind.name(), fault.place.line)).collect::<Vec<_>>(),
        [(kind, line)],
        "{case}"
    );
    assert_about(faults[0].pixels, pixels);
    assert!(capture.excerpts[&faults[0].place.file].contains_key(&line));
}

fn the_known_faults_give_their_kind_line_and_pixels(device: &Device) {
    side_by_side(expectations("expect_shaders.tsv"), |row| {
        let capture = on_quad(device, Shader::compile(&Path::new("tests/data/bugs").join(&row[0])).unwrap());
        if row[1] == "none" {
            return assert_eq!(capture.findings.faults, []);
        }
        assert_only_fault(&capture, &row[1], row[2].parse().unwrap(), row[3].parse().unwrap(), &row[0]);
        let place = &capture.findings.faults[0].place;
        assert!(place.file.ends_with(&row[0]) && place.function == "shade", "{place:?}");
    });
}

fn faults_are_found_in_calls_stacks_pointers_and_maths_functions(device: &Device) {
    let in_helpers = [
        (
            "nan",
            "__noinline__ __device__ float f(float x) { return sqrtf(x); }",
            "v = 2 * f(hit.uv.x - 0.25f);",
        ),
        (
            "nan",
            "__noinline__ __device__ void f(float x, float3& out) { out.y = logf(x); }",
            "float3 o; f(hit.uv.x - 0.25f, o); v = o.y;",
        ),
        (
            "out_of_bounds",
            "__noinline__ __device__ float f(const float* p, int i) { return p[i]; }",
            "v = f((const float*)hit.data, left ? 250 : 249);",
        ),
    ];
    let in_body = [
        (
            "out_of_bounds",
            "float a[4]; for (int i = 0; i < 4; i++) a[i] = hit.uv.y + i; v = a[4 - int(hit.uv.x * 4)];",
        ),
        (
            "out_of_bounds",
            "const float* p = left ? nullptr : (const float*)hit.data; v = p[int(hit.uv.y * 4)];",
        ),
        (
            "out_of_bounds",
            "struct Big { float a[40]; } b = ((const Big*)hit.data)[left ? 6 : 5]; v = b.a[int(hit.uv.y * 39)];",
        ),
        ("out_of_bounds", "if (left) *(volatile float*)(0x7e0000001000ull + 4 * hit.primitive) = 1;"),
        ("out_of_bounds", "((float*)hit.data)[left ? 1 << 24 : 0] = 1;"),
        ("out_of_bounds", "atomicAdd((int*)hit.data + (left ? -1 : 0), 1);"),
        ("misaligned", "*(float*)((char*)hit.data + (left ? 2 : 4)) = 1;"),
        ("nan", "v = powf(hit.uv.x - 0.25f, 0.3f);"),
        ("nan", "v = fmodf(1.5f, floorf(hit.uv.x * 4));"),
        ("nan", "v = float(log(double(hit.uv.x) - 0.25));"),
        ("inf", "v = -logf(floorf(hit.uv.x * 4));"),
        ("inf", "v = expf(left ? 100 + hit.uv.y : hit.uv.y);"),
        ("assert", "HOTPIXEL_ASSERT(!left && hit.primitive % 4 < 2);"),
        ("assert", "assert(!left);"),
    ];
    let cases = in_helpers.map(|(kind, helpers, body)| (kind, 2, helpers, body));
    let cases = cases.into_iter().chain(in_body.map(|(kind, body)| (kind, 4, "", body)));
    side_by_side(cases, |(kind, line, helpers, body)| {
        assert_only_fault(&on_quad(device, shade(helpers, body)), kind, line, 1024, body);
    });
}

fn each_edit_is_judged_alone_wherever_its_fault_starts(device: &Device) {
    let in_shader = "if (left) v = sqrtf(-1 - hit.uv.x);";
    // It is the tracer that normalises this, and so makes the NaN.
    let in_tracer = "if (!left) surface.normal = make_float3(0, 0, 0);";
    let mut renderer = start_on_quad(device, shade("", ""), Checks::ALL);
    for (body, files) in [
        (in_shader.to_owned(), &["test.cu"][..]),
        (format!("{in_shader} {in_tracer}"), &["path.cuh", "test.cu"]),
        (String::new(), &[]),
    ] {
        let shader = Some(Arc::new(shade("", &body)));
        renderer.update(Settings { shader, max_depth: 2, ..renderer.settings().clone() }).unwrap();
        let faults = finish(&mut renderer, 1).findings.faults;
        let nans = faults.iter().filter(|fault| fault.kind == Kind::Nan);
        assert_eq!(nans.map(|fault| file_name(&fault.place.file)).collect::<Vec<_>>(), files, "{body}");
    }
}

fn an_endless_loop_is_reported_even_with_no_checks(device: &Device) {
    let body =
        "for (float x = hit.uv.x < 0.0625f && hit.uv.y < 0.125f ? 1e9f : 0; x > 1; x -= 1) v += 1e-9f;";
    let capture = finish(&mut start_on_quad(device, shade("", body), Checks::NONE), 1);
    assert_only_fault(&capture, "runaway", 4, 32, body);
    assert_eq!(capture.run.checked, [Kind::OutOfBounds, Kind::Misaligned, Kind::Runaway, Kind::Assert]);
}

fn ordinary_cuda_runs_and_can_be_watched(device: &Device) {
    let helpers = "#include <cstdint>\n#include <cstring>\n#include <math.h>\n#include <stdio.h>\n#include <cuda_fp16.h>\n\
        struct Params { int n; }; __constant__ Params params = {3};\n\
        __device__ float3 operator*(float3 a, float s) { return {a.x * s, a.y * s, a.z * s}; }\n\
        #define PI M_PI\n#define H 32\n# define Shader 1\n#ifndef __CUDACC__\n#define __device__\n#endif";
    let body = r#"uint32_t* count = (uint32_t*)hit.data; atomicAdd(count, 1);
        printf("%f\n", hit.uv.x);
        v = __half2float(__float2half(hit.normal.z) * __float2half(std::sin(PI / 6))) * (hit.normal * float(params.n)).z;
        if (left) HOTPIXEL_WATCH("bytes", hit.data_bytes + hit.depth + hit.position.z);"#;
    let capture = on_quad(device, shade(helpers, body));
    assert_eq!(capture.findings.faults, []);
    assert_near(mean(&capture.beauty), Vec3::splat(1.5), 1e-3);
    let Values::Scalars(watched) = channel(&capture, "watch.bytes") else { panic!("a watch is a scalar") };
    assert_eq!(watched[32 * 64 + 3], 1000.0);
    assert!(watched[32 * 64 + 40].is_nan());
}

fn cornell_with(device: &Device, text: Option<&str>) -> Vec3 {
    let (scene, settings) = cornell();
    let shader = text.map(|text| Arc::new(compile(text).unwrap()));
    mean(&render_healthy(device, &scene, &Settings { shader, ..settings }, 16).beauty)
}

/// With a shader the glossy and glass code is kept, so this also shows that dropping it changes nothing.
fn a_shader_that_changes_nothing_changes_nothing(device: &Device) {
    assert_near(
        cornell_with(device, Some("__device__ void shade(const Hit&, Surface&) {}")),
        cornell_with(device, None),
        1e-3,
    );
}

/// Both are Lambertian at half the albedo; the second samples the whole sphere evenly.
fn a_shader_can_replace_the_bsdf(device: &Device) {
    let evaluate = "__device__ BsdfValue evaluate_bsdf(const Hit&, const Surface& s, float3 w) {
        return {s.base_color * (0.5f * fmaxf(dot(w, s.normal), 0) / 3.14159265f), 0.25f / 3.14159265f}; }";
    let sample = "__device__ BsdfSample sample_bsdf(const Hit& hit, const Surface& s, float3 u) {
        float z = 2 * u.x - 1, r = sqrtf(1 - z * z);
        float3 w = make_float3(r * cospif(2 * u.y), r * sinpif(2 * u.y), z);
        BsdfValue f = evaluate_bsdf(hit, s, w);
        return {w, f.value / f.pdf, f.pdf}; }";
    let expected =
        cornell_with(device, Some("__device__ void shade(const Hit&, Surface& s) { s.base_color *= 0.5f; }"));
    assert_near(cornell_with(device, Some(evaluate)), expected, 0.015);
    assert_near(cornell_with(device, Some(&format!("{evaluate}\n{sample}"))), expected, 0.015);
}

/// Light sampling does not know of the change, so the BSDF's rays correct for it, with more noise.
fn a_shader_can_dim_a_light(device: &Device) {
    let dimmed =
        cornell_with(device, Some("__device__ void shade(const Hit&, Surface& s) { s.emission *= 0.5f; }"));
    assert_near(dimmed, cornell_with(device, None) / 2.0, 0.04);
}

fn a_debug_build_finds_the_same_fault(device: &Device) {
    let shader = Shader::compile(Path::new("tests/data/bugs/zero_normal.cu")).unwrap();
    let module = Kernel::build(Some(&shader), Build::Debug).unwrap().module().unwrap();
    let renderer = start_on_quad(device, shader, Checks::ALL);
    let mut probe = renderer.compile_probe(module).unwrap();
    let mut faults_at = |pixel| {
        let faults = renderer.launch_probe(&mut probe, pixel, 0).unwrap().findings.faults;
        faults.into_iter().map(|fault| (fault.kind, fault.place.line)).collect::<Vec<_>>()
    };
    assert_eq!(faults_at([3, 3]), [(Kind::Nan, 7)]);
    assert_eq!(faults_at([60, 3]), []);
}

#[test]
#[ignore = "needs NVRTC"]
fn files_saved_in_any_way_give_the_same_fault() {
    let main = "\u{feff}#include \"hotpixel.cuh\"\r\n #  include \"lib/random.cuh\"\r\n#include \"lib/../lib/random.cuh\"\r\n\
        __device__ void shade(const Hit& hit, Surface& s) {\r\n\ts.emission.x = root(hit.uv.x - 0.25f);\r\n}";
    let files: [(&str, &[u8]); 3] = [
        ("my \"shäder\".CU", main.as_bytes()),
        ("lib/random.cuh", b"\xef\xbb\xbf#pragma once\r\n#include \"root.h\"\r\n"),
        ("lib/root.h", b"// caf\xe9\r\n__device__ float root(float x) { return sqrtf(x); }"),
    ];
    let shader = compile_files(&files).unwrap();
    assert_eq!(shader.files().len(), 3);
    let capture = on_quad(&cpu(), shader);
    assert_only_fault(&capture, "nan", 2, 1024, main);
    let fault = &capture.findings.faults[0];
    assert!(fault.place.file.ends_with("root.h") && capture.callers(fault)[0].file.ends_with(files[0].0));
}

#[test]
#[ignore = "needs NVRTC"]
fn mistakes_are_refused_with_their_line_or_name() {
    let uses = |function: &str| {
        format!("{function}\n__device__ void shade(const Hit& h, Surface& s) {{ s.ior = f(h.primitive); }}")
    };
    let cases = [
        ("\n__device__ void shade(const Hit&, Surface& s) { s.colour = 1; }".to_owned(), "test.cu(3): error"),
        ("__device__ void Shade(const Hit&, Surface&) {}".to_owned(), "define __device__ void shade"),
        ("#include \"absent.h\"".to_owned(), "absent.h"),
        ("#include <algorithm>".to_owned(), "NVRTC has no standard library"),
        (uses("__device__ int f(int);"), "test.cu(3): error: the function `f` is not defined"),
        (uses(r#"int f(int n) { HOTPIXEL_WATCH("50%", n); return n; }"#), "name cannot hold"),
        (
            uses("__device__ int f(int n) { return n < 2 ? 1 : n * f(n - 1); }"),
            "test.cu(2): error: the function `f` is recursive",
        ),
        (
            uses(
                "__device__ int f(int); __device__ int g(int n) { return f(n / 2); } int f(int n) { return n ? g(n) + g(n - 1) : 1; }",
            ),
            "is recursive",
        ),
    ];
    for (text, phrase) in cases {
        let Err(Error::Shader { log, files }) = compile(&text) else { panic!("{text} was accepted") };
        assert!(log.contains(phrase) && files[0].ends_with("test.cu"), "{log}");
    }
}

#[test]
fn unreadable_shaders_are_refused_before_nvrtc_is_needed() {
    let message = |outcome: Result<Shader, Error>| outcome.unwrap_err().to_string();
    assert!(message(Shader::compile(Path::new("absent.cu"))).contains("absent.cu"));
    assert!(message(Shader::compile(Path::new("tests"))).contains("not a regular file"));
    assert!(message(compile_files(&[("wide.cu", b"\xff\xfe#\0i\0")])).contains("UTF-16"));
}
