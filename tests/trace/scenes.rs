//! Tracing the built-in tracer, with no NVRTC.

use serde_json::Value;

use crate::common::{BUG_OPTIONS, Finished, Scratch, bug, expectations};

fn trace(scratch: &Scratch, scene: &str, arguments: &[&str]) -> Finished {
    let arguments = [&["trace", scene, "--backend", "cpu"], &BUG_OPTIONS[..], arguments].concat();
    scratch.command(&arguments).env("HOTPIXEL_NVRTC", "absent").output().unwrap().into()
}

#[test]
fn each_scene_fault_is_replayed_at_its_line() {
    for row in expectations("expect_scenes.tsv") {
        let (scratch, scene) = (Scratch::new(), bug(&row[0]));
        let report = scratch.render(&[&[scene.as_str(), "--backend", "cpu"], &BUG_OPTIONS[..]].concat());
        let fault = &report["faults"][0];
        let pixel = format!("{},{}", fault["first_pixel"][0], fault["first_pixel"][1]);
        let json =
            trace(&scratch, &scene, &["--pixel", &pixel, "--json", "--fail-on", &row[1]]).expect(1).stdout;
        let trace: Value = serde_json::from_str(&json).unwrap();

        let replayed =
            trace["faults"].as_array().unwrap().iter().find(|it| it["line"] == fault["line"]).unwrap();
        let step = &trace["steps"][replayed["step"].as_u64().unwrap() as usize];
        assert_eq!(
            (&step["file"], &step["line"], &replayed["kind"]),
            (&fault["file"], &fault["line"], &fault["kind"])
        );
        assert_ne!(step["text"], "");
        assert_eq!(trace["not_reproduced"], Value::Array(vec![]));
    }
}

#[test]
fn a_saved_trace_prints_as_it_did_and_knows_where_its_ray_went() {
    let scratch = Scratch::new();
    let arguments = ["--pixel", "10,50", "--sample", "3", "-o", "hotpixel-out"];
    let printed = trace(&scratch, &bug("quad.gltf"), &arguments).expect(0).stdout;
    for phrase in
        ["pixel 10,50, sample 3: no fault", "hit screen", "radiance = (0.25, 0.25, 0.25)", "pip install"]
    {
        assert!(printed.contains(phrase), "{phrase} is not in:\n{printed}");
    }
    let saved = |pixel| scratch.hotpixel(&["trace", "hotpixel-out/capture.exr", "--pixel", pixel]);
    assert_eq!(saved("10,50").expect(0).stdout, printed);
    saved("1,1").expect_error(&["no such trace", "pixel 10,50, sample 3"]);

    let trace = &scratch.capture().traces[0];
    assert_eq!(
        trace.project_hit(&trace.rays[0], [64, 64]).map(|hit| hit.map(f32::floor)),
        Some([10.0, 50.0])
    );
}

#[test]
fn a_pixel_outside_the_picture_is_refused() {
    trace(&Scratch::new(), &bug("quad.gltf"), &["--pixel", "64,0"]).expect_error(&["64,0", "64x64"]);
}
