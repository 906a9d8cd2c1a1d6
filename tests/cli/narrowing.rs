use crate::common::{Scratch, bug};
use crate::{kinds, render_case};

const SMALL: [&str; 6] = ["--size", "96x54", "--spp", "2", "--backend", "cpu"];

#[test]
fn a_region_limits_the_launch() {
    let scratch = Scratch::new();
    render_case(&scratch, "misaligned_normals.gltf", &["--region", "16,20,32,24"]).expect(0);
    let capture = scratch.capture();
    let mut struck =
        capture.findings.sightings.iter().map(|sighting| capture.coordinates(sighting.pixel)).peekable();
    assert!(struck.peek().is_some());
    assert!(struck.all(|[x, y]| (16..48).contains(&x) && (20..44).contains(&y)));
}

#[test]
fn hiding_the_culprit_removes_its_fault_and_showing_it_alone_removes_the_others() {
    let scratch = Scratch::new();
    let report = scratch.render(&SMALL);
    let fault =
        report["faults"].as_array().unwrap().iter().find(|fault| fault["kind"] == "misaligned").unwrap();
    let culprit = fault["objects"][0].as_str().unwrap();
    let capture = scratch.capture();
    let material =
        format!("id:{}", capture.objects.iter().find(|object| object.name == culprit).unwrap().material);

    let with = |option, value| scratch.render(&[&SMALL[..], &[option, value]].concat());
    assert_eq!(kinds(&with("--solo", culprit)), ["misaligned"]);
    assert_eq!(kinds(&with("--hide", culprit)), ["nan", "out_of_bounds"]);
    assert!(kinds(&with("--solo-material", &material)).contains(&"misaligned"));
    assert!(!kinds(&with("--hide-material", &material)).contains(&"misaligned"));
}

#[test]
fn an_unknown_name_is_answered_with_the_known_ones() {
    let scratch = Scratch::new();
    for option in ["--camera", "--hide", "--solo-material"] {
        scratch.hotpixel(&["render", &bug("quad.gltf"), option, "Teapot"]).expect_error(&["Teapot", "id:0"]);
    }
}

#[test]
fn the_reported_command_gives_the_same_picture() {
    let scratch = Scratch::new();
    let moved =
        ["--seed", "7", "--max-depth", "3", "--eye", "-3,2.5,4", "--hide", "id:1", "--region", "8,4,80,40"];
    let report = scratch.render(&[&SMALL[..], &moved].concat());
    let first = scratch.capture();

    let command: Vec<_> =
        report["command"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
    scratch.hotpixel(&command[1..]).expect(0);
    assert!(scratch.capture().beauty == first.beauty);
    scratch.render(&SMALL);
    assert!(scratch.capture().beauty != first.beauty);
}
