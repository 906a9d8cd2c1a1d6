//! The CUDA C++ in `cases/`, as a real compiler builds it: optimised, with fast maths, and for debugging.

use hotpixel_devices::Choice;
use hotpixel_overlays::Capture;

use crate::assembler::assert_assembles;
use crate::harness::{Case, Outcome, open};

const FILES: [&str; 3] =
    [include_str!("cases/maths.cu"), include_str!("cases/payloads.cu"), include_str!("cases/pointers.cu")];
pub const BUILDS: [&[&str]; 3] = [&["-lineinfo"], &["-lineinfo", "--use_fast_math"], &["-G"]];

/// Kind, line and pixels.
type Faults = Vec<(String, u32, u64)>;

/// The prelude is named like a library header, so that its lines stand for their callers'.
pub fn compile(source: &str, options: &[&str]) -> String {
    let prelude = format!(
        "#line 1 \"hotpixel_prelude.cuh\"\n{}#line 1 \"case.cu\"\n",
        include_str!("cases/prelude.cuh")
    );
    hotpixel_tracer::compile_cuda(&(prelude + &source.replace("#include \"prelude.cuh\"", "")), options)
        .unwrap()
}

/// Each case with its faults. A comment `// KIND PIXELS` belongs to the case that it is in, or that comes next
/// if it is in none; `// KIND PIXELS in CASE...` names its cases.
fn expectations(source: &str) -> Vec<(&str, Faults)> {
    let mut cases: Vec<(&str, Faults)> = Vec::new();
    let (mut gathered, mut named, mut inside) = (Faults::new(), Vec::new(), false);
    for (line, text) in (1..).zip(source.lines()) {
        if let Some((name, _)) = text.strip_prefix("CASE(").and_then(|rest| rest.split_once(')')) {
            cases.push((name, Faults::new()));
            inside = true;
        }
        match text.split_once("  // ").map(|(_, comment)| comment.split(' ').collect::<Vec<_>>()).as_deref() {
            Some([kind, pixels]) => gathered.push((kind.to_string(), line, pixels.parse().unwrap())),
            Some([kind, pixels, "in", names @ ..]) => {
                named.extend(
                    names.iter().map(|&name| (name, (kind.to_string(), line, pixels.parse().unwrap()))),
                );
            }
            _ => {}
        }
        if text == "}" && std::mem::take(&mut inside) {
            let (name, faults) = cases.last_mut().unwrap();
            faults.extend(named.iter().filter(|(case, _)| case == name).map(|(_, fault)| fault.clone()));
            faults.append(&mut gathered);
            faults.sort();
        }
    }
    cases
}

fn every_case_gives_its_faults(choice: Choice) {
    let device = open(choice);
    let mut wrong = Vec::new();
    for (source, options) in FILES.into_iter().flat_map(|file| BUILDS.map(|options| (file, options))) {
        let ptx = compile(source, options);
        // Fast maths has its own ideas of what `powf(-1, 3)` is, for example.
        let applies =
            |name: &str| !(name.ends_with("library_functions") && options.contains(&"--use_fast_math"));
        for (name, expected) in expectations(source).into_iter().filter(|(name, _)| applies(name)) {
            let Outcome { capture: Capture { findings, .. }, output, .. } =
                Case { raygen: &format!("__raygen__{name}"), ..Case::new(&ptx) }.run(&device);
            let mut found: Faults =
                findings.faults.iter().map(|f| (f.kind.name().into(), f.place.line, f.pixels)).collect();
            found.sort();
            if found != expected || !findings.faults.iter().all(|fault| fault.place.file.ends_with("case.cu"))
            {
                wrong.push(format!(
                    "{name} with {options:?}: found {found:?}, expected {expected:?}; output {output:?}"
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs NVRTC"]
fn every_case_gives_its_faults_on_the_cpu() {
    every_case_gives_its_faults(Choice::Cpu);
}

#[test]
#[ignore = "needs a GPU and NVRTC"]
fn every_case_gives_its_faults_on_the_gpu() {
    every_case_gives_its_faults(Choice::Optix);
}

#[test]
#[ignore = "needs NVRTC and ptxas"]
fn every_case_assembles() {
    for (source, options) in FILES.into_iter().flat_map(|file| BUILDS.map(|options| (file, options))) {
        assert_assembles(&format!("a case with {options:?}"), &compile(source, options));
    }
}
