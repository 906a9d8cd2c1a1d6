//! Rewriting modules through every version of the function table, and saying so when one runs as it is.

use std::sync::atomic::Ordering::Relaxed;

use crate::application::*;
use crate::{application, optix};

#[test]
fn every_abi_is_checked_with_and_without_tasks() {
    let application = application(|case| {
        let (abi, create_module) = case.split_once(' ').unwrap();
        let renderer = Renderer::with(abi.parse().unwrap(), create_module, format!("{ROOTS}\0").as_bytes());
        renderer.optix("PipelineSetStackSize", &[renderer.pipeline, 0, 0, 100, 1]);
        assert_eq!(optix::CONTINUATION_STACK_BYTES.load(Relaxed), 300 + 2 * 200);
        assert!(renderer.build(0x2143, &[0, 1]).is_err());
        assert!(
            output(|handle| renderer.optix("AccelCompact", &[renderer.context, 0, 0, 0, 128, handle]))
                .is_err()
        );
        renderer.render(input_with_negatives(&[5, 6]));
    });
    for abi in optix::ABIS {
        let create_module = if abi >= 55 && abi != 87 { "ModuleCreateWithTasks" } else { "ModuleCreate" };
        let outcome = application.run(&format!("{abi} {create_module}"), &[]);
        assert_eq!(
            (outcome.status, outcome.faults()[0], outcome.faults().len()),
            (0, ("nan", 4, 2), 3),
            "{abi}"
        );
    }
}

#[test]
fn what_cannot_be_checked_runs_as_it_is_and_trips_fail_on() {
    let application = application(|case| {
        optix::REJECTS_REWRITES.store(case.starts_with("rejected"), Relaxed);
        let renderer = match case {
            "OptiX-IR" => Renderer::with(87, "ModuleCreate", b"\xed\x43\x4e\x7f..."),
            "newer" => Renderer::with(999, "ModuleCreate", ROOTS.as_bytes()),
            "rejected" => Renderer::new(),
            _ => Renderer::with(87, "ModuleCreateWithTasks", ROOTS.as_bytes()),
        };
        let picture = renderer.render(input_with_negatives(&[]));
        println!("the first pixel is {}", read(picture));
    });
    for (case, remark, pixel) in [
        ("OptiX-IR", "-ptx", "0"),
        ("newer", "ABI 999", "0.5"),
        ("rejected", "too odd", "0.5"),
        ("rejected with tasks", "too odd", "0.5"),
    ] {
        let outcome = application.run(case, &["--fail-on", "any"]);
        assert_eq!((outcome.status, outcome.capture.unchecked.len()), (1, 1), "{case}");
        assert!(outcome.stdout.ends_with(&format!("the first pixel is {pixel}\n")), "{case}");
        outcome.assert_says(remark);
        assert!(!outcome.stderr.contains("no faults"));
    }
}

#[test]
fn text_that_is_not_ptx_is_left_for_optix_to_judge() {
    let application = application(|_| _ = Renderer::with(87, "ModuleCreate", b".version \xff("));
    let outcome = application.run("", &[]);
    assert_eq!((outcome.status, outcome.capture.unchecked.len()), (0, 1));
    outcome.assert_says("PTX line 1");
}

#[test]
fn with_no_line_table_faults_name_the_ptx() {
    let application = application(|_| {
        let bare = ROOTS.replace(".loc ", "// ").replace(".file ", "// ");
        Renderer::with(87, "ModuleCreate", bare.as_bytes()).render(input_with_negatives(&[5]));
    });
    let outcome = application.run("", &[]);
    assert_eq!(outcome.capture.findings.faults[0].place.file, "module-1.ptx");
    outcome.assert_says("sqrt.rn.f32");
    outcome.assert_says("-lineinfo");
}

#[test]
fn a_module_that_will_compile_for_long_is_announced() {
    let application = application(|case| {
        let copies = "mov.b32 %r, 0;\n".repeat(case.parse().unwrap());
        let module = format!("{ROOTS}\n.visible .entry __miss__long() {{ .reg .b32 %r;\n{copies} ret; }}");
        drop(Renderer::with(87, "ModuleCreate", module.as_bytes()));
    });
    application.run("50000", &[]).assert_says("fewer --checks compile sooner");
    assert!(!application.run("50", &[]).stderr.contains("compile sooner"));
}

#[test]
fn plain_kernels_are_named_and_trip_nothing() {
    let application = application(|_| {
        Renderer::new().render(input_with_negatives(&[]));
        for _ in 0..3 {
            cuda("cuLaunchKernel", &[at(c"_Z5shadePf")]);
        }
    });
    let outcome = application.run("", &["--fail-on", "any"]);
    outcome.assert_clean();
    outcome.assert_says("shade (3)");
}

#[test]
fn rewritten_modules_are_the_same_in_every_run() {
    let application = application(|_| drop(Renderer::new()));
    let [first, second] = [(); 2].map(|()| {
        let folder = tempfile::tempdir().unwrap();
        application.run("", &["--keep-ptx", folder.path().to_str().unwrap()]);
        assert_eq!(std::fs::read_to_string(folder.path().join("module-1.ptx")).unwrap(), ROOTS);
        std::fs::read_to_string(folder.path().join("module-1.checked.ptx")).unwrap()
    });
    assert!(first == second && first != ROOTS, "OptiX's disk cache would miss");
}
