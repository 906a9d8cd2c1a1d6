use std::fs;
use std::path::Path;

use hotpixel_overlays::*;
use tempfile::tempdir;

use crate::sample::{self, LONE_PIXEL};

fn listing(folder: &Path) -> String {
    let mut names: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names.join(" ")
}

fn healthy() -> Capture {
    Capture { findings: Findings::default(), ..sample::capture() }
}

#[test]
fn the_summary_reads_like_a_compilers() {
    insta::assert_snapshot!(summary(&sample::capture(), false));
}

#[test]
fn the_text_report_leaves_nothing_out_and_is_never_empty() {
    let mut capture = healthy();
    capture.scene_problems = (0..30).map(|index| SceneProblem { message: format!("mesh {index}") }).collect();
    assert!(!summary(&capture, false).contains("mesh 29") && text_report(&capture).contains("mesh 29"));

    let run = Run { notices: Vec::new(), ..capture.run };
    assert_eq!(
        text_report(&Capture { run, ..Capture::default() }),
        "car.glb, 16 samples, cpu: no faults found\n$ hotpixel render 'my car.glb' --spp 16\n\n"
    );
}

#[test]
fn users_text_cannot_drive_the_terminal() {
    let mut capture = sample::capture();
    let hostile = "é\x1b[2J\x07\r";
    capture.objects[0].name = hostile.into();
    capture.findings.allocations[0].label = hostile.into();
    capture.findings.faults[2].place.file = hostile.into();
    capture.scene_problems[0].message = hostile.into();
    capture.add_excerpts(|_| Some(format!("{}\n", hostile.repeat(9)).repeat(5)));
    assert!(summary(&capture, false).chars().all(|character| character == '\n' || !character.is_control()));
}

#[test]
fn commands_are_quoted_for_the_shell() {
    let arguments = ["a.glb", "3,3", "my car", "it's", "$HOME", ""].map(String::from);
    assert_eq!(shell_line(&arguments), r"a.glb 3,3 'my car' 'it'\''s' '$HOME' ''");
    assert_eq!(shell_line(&["it's\u{1b}[2J\n".into()]), r"$'it\'s\x1b[2J\n'");
}

#[test]
fn the_folder_gets_a_picture_for_each_kind_found_with_its_pixels_in_place() {
    let folder = tempdir().unwrap();
    write_outputs(&sample::capture(), folder.path()).unwrap();
    assert_eq!(
        listing(folder.path()),
        "beauty.png capture.exr crops.png depth.png inf.png nan.png out_of_bounds.png overlay.png report.json"
    );
    let picture = |name| image::open(folder.path().join(name)).unwrap().into_rgb8();
    assert_eq!(picture("beauty.png").dimensions(), (240, 120));
    assert_eq!(picture("inf.png").get_pixel(LONE_PIXEL[0], LONE_PIXEL[1]).0, Kind::Inf.colour());
    assert_eq!(picture("overlay.png").get_pixel(30, 40).0, Kind::Nan.colour());
    assert_ne!(picture("inf.png").get_pixel(30, 40).0, Kind::Nan.colour());
    let report = fs::read_to_string(folder.path().join("report.json")).unwrap();
    insta::assert_snapshot!(report.replace(env!("CARGO_PKG_VERSION"), "VERSION"));
}

#[test]
fn a_capture_without_pixels_still_has_its_report() {
    let folder = tempdir().unwrap();
    let mut capture = Capture::default();
    let cause = Cause::Message("the vertex buffer was freed".into());
    let place = Frame { function: "optixAccelBuild".into(), ..Frame::default() };
    capture.findings.faults.push(Fault {
        kind: Kind::OutOfBounds,
        place,
        pixels: 0,
        events: 1,
        first_pixel: None,
        cause,
    });
    write_outputs(&capture, folder.path()).unwrap();
    assert_eq!(listing(folder.path()), "capture.exr out_of_bounds.png overlay.png report.json");
    assert!(summary(&capture, false).contains("in optixAccelBuild"));
}

#[test]
fn frames_of_any_shape_are_written_and_reopened() {
    for [width, height] in [[1, 1], [1, 900], [3000, 1], [100_000, 2], [2, 40_000]] {
        let mut capture =
            Capture { width, height, beauty: Vec::new(), channels: Vec::new(), ..sample::capture() };
        capture.findings.sightings =
            vec![Sighting { pixel: width * height - 1, fault: 2, events: 1, evidence: None }];
        capture.findings.faults.iter_mut().for_each(|fault| fault.first_pixel = None);
        let folder = tempdir().unwrap();
        write_outputs(&capture, folder.path()).unwrap();
        let reopened = Capture::open(&folder.path().join(CAPTURE_NAME)).unwrap();
        assert_eq!(reopened.telling_pixel(), Some([width - 1, height - 1]));
    }
}

#[test]
fn an_earlier_runs_outputs_go_and_the_users_files_stay() {
    let folder = tempdir().unwrap();
    let path = |name| folder.path().join(name);
    for name in ["depth.png", "assert.png", "notes.txt"] {
        fs::write(path(name), "mine").unwrap();
    }
    let written = write_outputs(&sample::capture(), folder.path()).unwrap();
    assert_eq!(written.moved_aside, [(path("depth.png"), path("depth.kept-1.png"))]);
    save_screenshot(&sample::capture(), &View::default(), folder.path()).unwrap();

    assert_eq!(write_outputs(&healthy(), folder.path()).unwrap().moved_aside, []);
    assert_eq!(
        listing(folder.path()),
        "assert.png beauty.png capture.exr depth.kept-1.png depth.png notes.txt overlay.png report.json screenshot-1.png"
    );
    assert_eq!(fs::read(path("depth.kept-1.png")).unwrap(), b"mine");
}

#[cfg(unix)]
#[test]
fn runs_that_share_a_folder_never_mix_and_sweep_up_after_a_killed_one() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join(".hotpixel-unfinished-a1b2c3"), "half a picture").unwrap();
    std::thread::scope(|scope| {
        for capture in [sample::capture(), healthy(), sample::capture(), healthy()] {
            let folder = folder.path();
            scope.spawn(move || write_outputs(&capture, folder).unwrap());
        }
    });
    let report: serde_json::Value =
        serde_json::from_slice(&fs::read(folder.path().join("report.json")).unwrap()).unwrap();
    let mut names: Vec<String> = serde_json::from_value(report["outputs"].clone()).unwrap();
    names.sort();
    assert_eq!(listing(folder.path()), names.join(" "));
}

#[test]
fn screenshots_never_overwrite() {
    let (folder, capture) = (tempdir().unwrap(), sample::capture());
    fs::write(folder.path().join("screenshot-2.png"), "mine").unwrap();
    for _ in 0..2 {
        save_screenshot(&capture, &View::failures(&capture), folder.path()).unwrap();
        save_crops(&capture, &View::default(), folder.path()).unwrap();
    }
    assert_eq!(
        listing(folder.path()),
        "crops-1.png crops-2.png screenshot-1.png screenshot-2.png screenshot-3.png"
    );
    assert_eq!(fs::read(folder.path().join("screenshot-2.png")).unwrap(), b"mine");
    assert!(matches!(save_crops(&healthy(), &View::default(), folder.path()), Err(Error::NothingToCrop)));
}
