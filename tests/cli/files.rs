use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::common::{Finished, Scratch, bug};
use crate::{kinds, render_case};

fn contents(scratch: &Scratch) -> Vec<(String, Vec<u8>)> {
    let read = |name: &str| (name.to_owned(), fs::read(scratch.path("hotpixel-out").join(name)).unwrap());
    scratch.outputs().split(' ').map(read).collect()
}

#[test]
fn a_capture_alone_gives_the_same_summary_and_outputs() {
    let (scratch, elsewhere) = (Scratch::new(), Scratch::new());
    let summary = render_case(&scratch, "zero_normals.gltf", &[]).expect(0).stdout;
    fs::copy(scratch.path("hotpixel-out/capture.exr"), elsewhere.path("from a colleague.EXR")).unwrap();

    assert_eq!(elsewhere.hotpixel(&["from a colleague.EXR", "--fail-on", "nan"]).expect(1).stdout, summary);
    for (ours, theirs) in contents(&scratch).iter().zip(contents(&elsewhere)) {
        // The order of a capture's attributes is not fixed.
        assert!(*ours == theirs || ours.0 == "capture.exr", "{} differs", ours.0);
    }
}

#[test]
fn an_output_folder_stands_for_its_capture() {
    let scratch = Scratch::new();
    render_case(&scratch, "zero_normals.gltf", &["-o", "first"]).expect(0);
    let notes = scratch.hotpixel(&["render", "first", "--checks", "inf", "--hide", "id:0"]).expect(0).stderr;
    assert_eq!(kinds(&scratch.report()), ["nan"]);
    assert!(notes.contains("ignored: --checks, --hide"), "{notes}");
}

#[test]
fn a_damaged_capture_is_refused() {
    let scratch = Scratch::new();
    render_case(&scratch, "zero_normals.gltf", &[]).expect(0);
    let bytes = fs::read(scratch.path("hotpixel-out/capture.exr")).unwrap();
    scratch.write("cut.exr", &bytes[..bytes.len() - 100]);
    scratch.hotpixel(&["cut.exr"]).expect_error(&["cut.exr", "damaged", "from an earlier run"]);
}

#[test]
fn another_renderers_image_opens() {
    let report =
        Scratch::new().render(&[&crate::common::repository_file("tests/data/reference/cornell_mitsuba.exr")]);
    assert!(report["backend"] == "image" && report["width"] == 64 && kinds(&report).is_empty(), "{report:#}");
}

#[test]
fn a_folder_that_cannot_be_made_is_an_error() {
    let scratch = Scratch::new();
    scratch.write("taken", "mine");
    render_case(&scratch, "quad.gltf", &["-o", "taken"])
        .expect_error(&["cannot write taken", "not a folder"]);
    render_case(&scratch, "quad.gltf", &["-o", "taken/inside"]).expect_error(&["cannot write taken"]);
    assert_eq!(fs::read(scratch.path("taken")).unwrap(), b"mine");
}

#[cfg(unix)]
#[test]
fn a_full_disk_leaves_earlier_outputs_whole_and_says_whose_they_are() {
    let scratch = Scratch::new();
    render_case(&scratch, "zero_normals.gltf", &[]).expect(0);
    let before = contents(&scratch);

    // A limit on the size of files fails a write midway, as a full disk does.
    let arguments = ["render", "--size", "128x72", "--spp", "1", "--backend", "cpu"];
    let output = scratch.command_after("trap '' XFSZ; ulimit -f 64", &arguments).output().unwrap();
    Finished::from(output).expect_error(&["cannot write", "from an earlier run"]);
    assert!(contents(&scratch) == before);
}

/// A render that would never end, once it is catching interrupts. `preamble` is a line of shell.
#[cfg(unix)]
fn endless_render(scratch: &Scratch, preamble: &str) -> std::process::Child {
    let arguments =
        ["render", &bug("zero_normals.gltf"), "--size", "64x64", "--spp", "1000000000", "--backend", "cpu"];
    let mut child = scratch.command_after(preamble, &arguments).stdout(Stdio::null()).spawn().unwrap();
    // The folder is made once interrupts are being caught.
    while !scratch.path("hotpixel-out").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    child
}

#[cfg(target_os = "linux")]
#[test]
fn a_render_under_nohup_goes_on_ignoring_hangups() {
    let scratch = Scratch::new();
    let mut child = endless_render(&scratch, "trap '' HUP");
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:")).unwrap();
    assert_ne!(u64::from_str_radix(ignored.trim(), 16).unwrap() & 1 << (libc::SIGHUP - 1), 0);
}

#[cfg(unix)]
#[test]
fn an_interrupt_saves_the_samples_so_far() {
    let scratch = Scratch::new();
    let mut child = endless_render(&scratch, "true");
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    assert_eq!(child.wait().unwrap().code(), Some(130));

    let report = scratch.report();
    assert_eq!(kinds(&report), ["nan"]);
    assert_eq!(
        report["notices"][0],
        format!("interrupted after {} of 1000000000 samples", report["samples"])
    );
}

#[test]
fn a_reader_that_leaves_does_not_cost_the_outputs() {
    let scratch = Scratch::new();
    let arguments = ["render", "--size", "64x36", "--spp", "1", "--backend", "cpu"];
    let mut child = scratch.command(&arguments).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    assert!(child.wait().unwrap().success() && scratch.outputs().contains("report.json"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_trace_that_cannot_be_printed_is_an_error() {
    let arguments =
        ["trace", &bug("quad.gltf"), "--pixel", "0,0", "--json", "--optimized", "--backend", "cpu"];
    let output = Scratch::new().command_after("exec >/dev/full", &arguments).output().unwrap();
    Finished::from(output).expect_error(&["cannot write to standard output"]);
}

#[test]
fn a_trace_that_fails_says_whose_the_outputs_are() {
    let scratch = Scratch::new();
    render_case(&scratch, "quad.gltf", &[]).expect(0);
    scratch
        .hotpixel(&["trace", "absent.glb", "--pixel", "0,0", "-o", "hotpixel-out"])
        .expect_error(&["from an earlier run"]);
}

#[test]
fn a_suggested_path_is_never_taken_for_an_option() {
    let summary = render_case(&Scratch::new(), "zero_normals.gltf", &["-o=-out"]).expect(0).stdout;
    assert!(summary.contains("hotpixel ./-out/capture.exr"), "{summary}");
}
