//! However the application ends, what was gathered is written.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::application::*;
use crate::{Hotpixel, application, optix};

#[test]
fn a_program_that_never_touches_cuda_runs_as_ever() {
    let outcome = Hotpixel::new(&[], &["sh", "-c", "echo a b | tr a c; exit 7"]).run();
    assert_eq!((outcome.status, outcome.stdout.as_str()), (7, "c b\n"));
    outcome.assert_says("no OptiX launch was checked");
    assert!(!outcome.stderr.contains("no faults"));
}

#[test]
fn a_missing_program_is_an_error() {
    let output = Hotpixel::new(&[], &["./no such program"]).command.output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot start ./no such program"));
}

#[test]
fn a_new_fault_outlives_every_kind_of_end() {
    let application = application(|case| {
        let renderer = Renderer::new();
        for negatives in [&[][..], &[], &[18], &[18, 40]] {
            renderer.render(input_with_negatives(negatives));
        }
        match case {
            "abort" => std::process::abort(),
            "reset" => _ = cuda("cuDevicePrimaryCtxReset_v2", &[0]),
            "destroy" => _ = renderer.optix("DeviceContextDestroy", &[renderer.context]),
            _ => std::process::exit(3),
        }
    });
    for (case, status) in [("reset", 0), ("destroy", 0), ("exit", 3)] {
        let outcome = application.run(case, &[]);
        assert_eq!((outcome.status, outcome.faults()), (status, vec![("nan", 4, 2)]), "{case}");
    }
    let aborted = application.run("abort", &[]);
    assert_eq!((aborted.status, aborted.capture.findings.faults[0].first_pixel), (134, Some([2, 1])));
    aborted.assert_says("SIGABRT; the last call seen was optixLaunch");
}

#[test]
fn a_death_inside_optix_is_laid_at_the_call() {
    let application = application(|case| {
        let renderer = Renderer::new();
        optix::IN_PLACE_OF_LAUNCH.get_or_init(|| match case {
            "signal" => || std::process::abort(),
            _ => || _ = cuda("failDevice", &[716]),
        });
        renderer.render(input_with_negatives(&[]));
        std::process::exit(cuda("cuCtxSynchronize", &[]).signum());
    });
    let killed = application.run("signal", &[]);
    killed.assert_says("optixLaunch, which had not returned");
    killed.assert_says("nothing was checked");
    let outcome = application.run("device", &[]);
    assert_eq!((outcome.status, outcome.faults()), (1, vec![("misaligned", 0, 0)]));
    outcome.assert_says("optixLaunch failed with CUDA error 716");
}

#[test]
fn checking_goes_on_when_the_application_recovers_from_an_error() {
    let application = application(|_| {
        assert_eq!(
            [cuda("failDevice", &[700]), cuda("cuCtxSynchronize", &[]), cuda("failDevice", &[0])],
            [0, 700, 0]
        );
        Renderer::new().render(input_with_negatives(&[18]));
    });
    let outcome = application.run("", &[]);
    assert_eq!(outcome.faults(), [("nan", 4, 1)]);
    outcome.assert_says("the device failed with CUDA error 700");
}

#[test]
fn the_faults_of_child_processes_are_gathered() {
    let application = application(|case| {
        if case == "parent" {
            for pixel in ["18", "40"] {
                let mut child = Command::new(std::env::current_exe().unwrap());
                assert!(
                    child
                        .args(std::env::args().skip(1))
                        .env(crate::CASE_VARIABLE, pixel)
                        .status()
                        .unwrap()
                        .success()
                );
            }
        } else {
            Renderer::new().render(input_with_negatives(&[case.parse().unwrap()]));
        }
    });
    assert_eq!(application.run("parent", &[]).faults(), [("nan", 4, 2)]);
}

#[test]
fn an_interrupt_ends_the_application_and_saves_its_faults() {
    let application = application(|_| {
        Renderer::new().render(input_with_negatives(&[18]));
        println!("\nrendered");
        std::thread::sleep(std::time::Duration::from_secs(60));
    });
    let mut hotpixel = application.command("", &[]);
    let mut child = hotpixel.command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert!(BufReader::new(child.stdout.take().unwrap()).lines().any(|line| line.unwrap() == "rendered"));
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    let outcome = hotpixel.outcome(child.wait_with_output().unwrap());
    assert_eq!((outcome.status, outcome.faults()), (128 + 15, vec![("nan", 4, 1)]));
}
