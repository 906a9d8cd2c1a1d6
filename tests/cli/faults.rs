use serde_json::json;

use crate::common::{Scratch, expectations, repository_file};
use crate::{kinds, render_case};

#[test]
fn the_known_scenes_give_their_kinds_and_pixel_counts() {
    for row in expectations("expect_scenes.tsv") {
        let scratch = Scratch::new();
        render_case(&scratch, &row[0], &[]).expect(0);
        let (report, expected) = (scratch.report(), row[2].parse::<f64>().unwrap());
        assert!(
            report["faults"].as_array().unwrap().iter().all(|fault| fault["kind"] == row[1]),
            "{report:#}"
        );
        // Samples are jittered, so pixels on the edge of a faulty triangle go either way.
        assert!(
            (report["failing_pixels"].as_f64().unwrap() - expected).abs() <= 0.04 * expected,
            "{report:#}"
        );
        assert!(scratch.outputs().contains(&format!("{}.png", row[1])));
    }
}

#[test]
fn the_report_and_the_summary_name_the_same_line_of_source() {
    let scratch = Scratch::new();
    let summary = render_case(&scratch, "index_past_the_end.gltf", &[]).expect(0).stdout;
    let report = scratch.report();
    let header = ["format", "backend", "width", "height", "samples", "unchecked"].map(|key| &report[key]);
    assert_eq!(json!(header), json!([1, "cpu", 64, 64, 1, []]));
    assert!(report["triangles"].as_u64() > Some(0) && report["render_seconds"].as_f64() > Some(0.0));
    assert!(report["scene_problems"][0]["message"].is_string());

    let capture = scratch.capture();
    let (fault, place) = (&report["faults"][0], &capture.findings.faults[0].place);
    assert_eq!(
        json!([fault["file"], fault["line"], fault["function"]]),
        json!([place.file, place.line, place.function])
    );
    let source = capture.excerpt(place, 0)[0].1.trim();
    for phrase in ["error[out_of_bounds]", &place.short(), source, fault["message"].as_str().unwrap()] {
        assert!(summary.contains(phrase), "no {phrase:?} in:\n{summary}");
    }
}

#[test]
fn the_demo_shows_three_kinds_and_its_twin_none() {
    let scratch = Scratch::new();
    let options = ["--size", "160x90", "--spp", "2", "--backend", "cpu"];
    let demo = scratch.render(&options);
    assert_eq!(kinds(&demo), ["misaligned", "nan", "out_of_bounds"]);
    for name in ["crops.png", "invalid_ray.png", "misaligned.png", "nan.png", "out_of_bounds.png"] {
        assert!(scratch.outputs().contains(name), "no {name}");
    }

    let report =
        scratch.render(&[&[repository_file("assets/demo-healthy.glb").as_str()], &options[..]].concat());
    assert_eq!(json!([report["faults"], report["scene_problems"]]), json!([[], []]));
    assert_eq!(report["triangles"], demo["triangles"]);
    assert_eq!(scratch.outputs(), "beauty.png capture.exr depth.png overlay.png report.json");
}
