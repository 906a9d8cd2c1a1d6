use crate::common::{Scratch, bug};
use crate::render_case;

#[test]
fn help_has_examples_and_the_version_and_completions_exist() {
    let scratch = Scratch::new();
    let printed = |arguments: &[&str]| scratch.hotpixel(arguments).expect(0).stdout;
    assert!(printed(&["--help"]).contains("hotpixel run -- ./my_optix_app"));
    assert!(printed(&["render", "-h"]).contains("Examples:"));
    assert_eq!(printed(&["--version"]), format!("hotpixel {}\n", env!("CARGO_PKG_VERSION")));
    for shell in ["bash", "zsh", "fish"] {
        assert!(printed(&["completions", shell]).contains("max-depth"));
    }
}

#[test]
fn a_bad_value_is_refused_with_what_was_expected() {
    let scratch = Scratch::new();
    for (option, value, phrase) in [
        ("--size", "100000x100000", "the limit is"),
        ("--size", "0x64", "at least one pixel"),
        ("--size", "big", "1280x720"),
        ("--spp", "0", "--spp"),
        ("--max-depth", "0", "depth"),
        ("--region", "1,2,3", "400,220,32,32"),
        ("--region", "4294967295,0,8,8", "region"),
        ("--checks", "nans", "out_of_bounds"),
        ("--fail-on", "all", "expected any"),
        ("--eye", "0,nan,0", "finite"),
        ("--backend", "cuda", "optix"),
        ("--data", "absent.bin", "absent.bin"),
        ("--env", "absent.hdr", "absent.hdr"),
        ("--shader", "absent.cu", "absent.cu"),
    ] {
        scratch.hotpixel(&["render", &bug("quad.gltf"), option, value]).expect_error(&[phrase]);
    }
    assert!(!scratch.path("hotpixel-out").exists());
}

#[test]
fn a_missing_empty_or_truncated_file_is_named() {
    let scratch = Scratch::new();
    scratch.write("empty.glb", "");
    scratch.write("empty.exr", "");
    scratch.write("cut.gltf", &std::fs::read(bug("quad.gltf")).unwrap()[..200]);
    for name in ["absent.gltf", "absent.exr", "empty.glb", "empty.exr", "cut.gltf"] {
        scratch.hotpixel(&["render", name]).expect_error(&[name]);
        scratch.hotpixel(&[name]).expect_error(&[name]);
    }
}

#[test]
fn a_mistyped_command_is_not_just_a_missing_file() {
    Scratch::new().hotpixel(&["rendr"]).expect_error(&["rendr", "command"]);
}

#[test]
fn a_shader_in_place_of_the_scene_is_pointed_to_its_option() {
    Scratch::new().hotpixel(&["render", &bug("pole_pdf.cu")]).expect_error(&["pole_pdf.cu", "--shader"]);
}

#[test]
fn fail_on_means_the_same_to_trace() {
    let case = ["trace", &bug("zero_normals.gltf"), "--pixel", "0,0", "--optimized", "--backend", "cpu"];
    let options = ["--checks", "none", "--fail-on", "nan,scene_problem"];
    let notes = Scratch::new().hotpixel(&[&case[..], &options].concat()).expect(1).stderr;
    assert!(notes.contains("--fail-on nan cannot match"), "{notes}");
}

#[test]
fn fail_on_gives_status_1_only_for_what_it_names() {
    let scratch = Scratch::new();
    for (case, fail_on, status) in [
        ("zero_normals.gltf", "any", 1),
        ("zero_normals.gltf", "inf,nan", 1),
        ("zero_normals.gltf", "misaligned", 0),
        ("zero_normals.gltf", "scene_problem", 1),
        ("quad.gltf", "any", 0),
    ] {
        render_case(&scratch, case, &["--fail-on", fail_on]).expect(status);
    }
}

#[test]
fn what_was_not_checked_is_never_called_free_of_faults() {
    let scratch = Scratch::new();
    assert!(render_case(&scratch, "quad.gltf", &[]).expect(0).stdout.contains("no faults found"));
    assert!(
        render_case(&scratch, "quad.gltf", &["--checks", "nan"])
            .expect(0)
            .stdout
            .contains("checked only for nan")
    );

    let blind = render_case(&scratch, "quad.gltf", &["--checks", "none", "--fail-on", "nan"]).expect(0);
    assert!(blind.stdout.contains("nothing was checked") && !blind.stdout.contains("no faults"));
    assert!(blind.stderr.contains("--fail-on nan cannot match"));
}

#[test]
fn a_scene_that_would_crash_needs_the_memory_checks() {
    render_case(&Scratch::new(), "index_past_the_end.gltf", &["--checks", "nan"])
        .expect_error(&["out_of_bounds"]);
}

#[test]
fn with_no_display_the_overlays_are_written_instead() {
    for display in ["", ":a display that is not there"] {
        let scratch = Scratch::new();
        let mut command = scratch.command(&["--size", "64x36", "--spp", "1", "--backend", "cpu"]);
        let finished = crate::Finished::from(command.env("DISPLAY", display).output().unwrap()).expect(0);
        assert!(
            finished.stderr.contains("no display") && finished.stderr.lines().count() == 1,
            "{}",
            finished.stderr
        );
        assert!(scratch.outputs().contains("overlay.png"));
    }
}

#[test]
fn asking_for_optix_never_gives_the_cpu() {
    let scratch = Scratch::new();
    let mut command = scratch.command(&["render", &bug("quad.gltf"), "--backend", "optix"]);
    let output = command.env("CUDA_VISIBLE_DEVICES", "").output().unwrap();
    crate::Finished::from(output).expect_error(&["cannot use OptiX"]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_file_refused_while_the_gpu_starts_gives_status_2() {
    for _ in 0..10 {
        Scratch::new()
            .hotpixel(&["render", "absent.gltf", "--backend", "optix"])
            .expect_error(&["absent.gltf"]);
    }
}
