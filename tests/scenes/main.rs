//! Scene files from other people's tools, rendered by the binary.
//!
//! The samples lie in `../shared/scenes`, whose README gives each one's triangle count and marks the faulty ones.

#[path = "../common/mod.rs"]
mod common;

use common::{Scratch, repository_file};
use serde_json::Value;

struct Sample {
    /// From the samples' folder.
    name: String,
    triangles: Option<u64>,
    is_faulty: bool,
}

fn sample_path(name: &str) -> String {
    repository_file(&format!("../shared/scenes/{name}"))
}

fn samples() -> Vec<Sample> {
    let readme = std::fs::read_to_string(sample_path("README.md")).unwrap();
    let (mut samples, mut folder) = (Vec::new(), "");
    for line in readme.lines() {
        folder = line.strip_prefix("## ").unwrap_or(folder);
        if let ["", name, purpose, triangles, ..] = line.split('|').map(str::trim).collect::<Vec<_>>()[..]
            && name.starts_with('`')
        {
            samples.push(Sample {
                name: format!("{folder}{}", name.trim_matches('`')),
                triangles: triangles.replace(',', "").parse().ok(),
                is_faulty: folder == "broken/" || purpose.contains("**Fault:**"),
            });
        }
    }
    assert!(samples.len() >= 80, "the README's tables were not understood");
    samples
}

/// An environment lights a box.
fn arguments(name: &str, backend: &str) -> Vec<String> {
    let subject = if name.starts_with("env/") {
        vec![sample_path("gltf/BoxInterleaved.glb"), "--env".to_owned(), sample_path(name)]
    } else {
        vec![sample_path(name)]
    };
    let options = ["--size", "96x64", "--spp", "4", "--backend", backend];
    ["render".to_owned()].into_iter().chain(subject).chain(options.map(String::from)).collect()
}

/// The report, or the refusal.
fn render(scratch: &Scratch, name: &str, backend: &str) -> Result<Value, String> {
    let arguments = arguments(name, backend);
    let finished = scratch.hotpixel(&arguments.iter().map(String::as_str).collect::<Vec<_>>());
    match finished.status {
        Some(0) => Ok(scratch.report()),
        Some(2) => Err(finished.stderr),
        _ => panic!("{name}: {finished:?}"),
    }
}

fn assert_valid_samples_are_clean(backend: &str) {
    let flaw_of = |sample: &Sample| {
        let scratch = Scratch::new();
        let report = render(&scratch, &sample.name, backend)?;
        let capture = scratch.capture();
        if !capture.findings.faults.is_empty() || !capture.scene_problems.is_empty() {
            Err(format!("{} {}", report["faults"], report["scene_problems"]))
        } else if sample.triangles.is_some_and(|triangles| report["triangles"] != triangles) {
            Err(format!("{} triangles", report["triangles"]))
        } else if capture.beauty.iter().all(|&pixel| pixel == capture.beauty[0]) {
            Err("the picture is blank".to_owned())
        } else {
            Ok(())
        }
    };
    let valid: Vec<_> = samples().into_iter().filter(|sample| !sample.is_faulty).collect();
    let flaws: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = valid
            .chunks(valid.len().div_ceil(std::thread::available_parallelism().unwrap().get().min(6)))
            .map(|chunk| {
                scope.spawn(|| {
                    chunk
                        .iter()
                        .filter_map(|sample| Some((&sample.name, flaw_of(sample).err()?)))
                        .collect::<Vec<_>>()
                })
            })
            .collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(flaws.is_empty(), "{flaws:#?}");
}

#[test]
#[ignore = "needs the sample scenes in ../shared"]
fn valid_samples_render_with_their_triangle_count_and_no_faults() {
    assert_valid_samples_are_clean("cpu");
}

#[test]
#[ignore = "needs a GPU, and the sample scenes in ../shared"]
fn valid_samples_render_with_their_triangle_count_and_no_faults_on_the_gpu() {
    assert_valid_samples_are_clean("optix");
}

/// For each faulty sample, by the end of its name: what its report or its refusal must say.
const DIAGNOSES: [(&str, &[&str]); 25] = [
    ("test-nan.obj", &["line 12", "not finite", "triangles were dropped"]),
    ("zero-face-idx.obj", &["index 0 is out of bounds", "\"out_of_bounds\""]),
    ("float_inf_point_cloud.ply", &["not finite"]),
    ("BrightRingsNanInf.exr", &["environment texel", "is NaN", "is infinite"]),
    ("Primitive_VertexColor_01.gltf", &["COLOR_0", "not aligned to 4 bytes"]),
    ("Mesh_PrimitiveRestart_10.gltf", &["index 255", "restart"]),
    ("cube.glb", &["JSON chunk", "not aligned"]),
    ("index_buffer_oob.gltf", &["element 5 is index 5, out of bounds"]),
    (
        "invalid_sign.gltf",
        &["NORMAL: element 2 is not of unit", "TANGENT: element 2 is not of unit", "the sign 0"],
    ),
    ("colors_non_clamped.gltf", &["holds 1.5"]),
    ("degenerate_triangle.gltf", &["degenerate"]),
    ("joints_weights_complex.gltf", &["joint index 9", "duplicate", "negative weight", "sum to"]),
    ("invalid_elements_float.gltf", &["[-inf, NaN, inf]"]),
    ("out_of_range_elements_float.gltf", &["outside the declared bounds"]),
    ("alignment.gltf", &["accessor 0: misaligned", "accessor 1: misaligned", "2: too long", "3: too long"]),
    ("small_stride.gltf", &["stride, 4, is less than"]),
    ("invalid_stride_multiple.gltf", &["stride, 5, is not a multiple of 4"]),
    ("accessor_unaligned.gltf", &["COLOR_0", "not aligned to 4 bytes"]),
    ("accessor_unequal_count.gltf", &["unequal lengths"]),
    ("infinite_transform.gltf", &["translation", "not finite"]),
    ("node_loop_scene.gltf", &["cycle"]),
    ("truncated_chunk_data.glb", &["the file is truncated"]),
    ("invalid_magic.glb", &["magic number"]),
    ("invalid_syntax.gltf", &["invalid JSON", "line 1"]),
    ("not_found.gltf", &["not_found.bin"]),
];

#[test]
#[ignore = "needs the sample scenes in ../shared"]
fn faulty_samples_give_their_fault_or_a_refusal() {
    for Sample { name, triangles, .. } in samples().into_iter().filter(|sample| sample.is_faulty) {
        let outcome = render(&Scratch::new(), &name, "cpu");
        if let Some(triangles) = triangles {
            assert_eq!(outcome.as_ref().unwrap()["triangles"], triangles, "{name}");
        }
        let said = outcome.map_or_else(|refusal| refusal, |report| report.to_string());
        let (_, phrases) = DIAGNOSES.iter().find(|(end, _)| name.ends_with(end)).expect(&name);
        assert!(phrases.iter().all(|phrase| said.contains(phrase)), "{name}: expected {phrases:?} in {said}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn vast_claims_are_refused_under_a_memory_cap() {
    let gltf = |count: u64| {
        format!(
            r#"{{"asset": {{"version": "2.0"}}, "scenes": [{{"nodes": [0]}}], "nodes": [{{"mesh": 0}}],
                "meshes": [{{"primitives": [{{"attributes": {{"POSITION": 0}}}}]}}],
                "accessors": [{{"componentType": 5126, "type": "VEC3", "count": {count}}}]}}"#
        )
    };
    let ply =
        "ply\nformat binary_little_endian 1.0\nelement vertex 700000000\nproperty float x\nend_header\n";
    for (name, contents, cause) in [
        ("zeros.gltf", gltf(300_000_000), "over the limit"),
        ("count.gltf", gltf(1 << 40), "over the limit"),
        ("claim.ply", ply.to_owned(), "more than its"),
    ] {
        let scratch = Scratch::new();
        scratch.write(name, contents);
        let output =
            scratch.command_after("ulimit -v 2097152", &["render", name, "--backend", "cpu"]).output();
        common::Finished::from(output.unwrap()).expect_error(&[name, cause]);
    }
}
