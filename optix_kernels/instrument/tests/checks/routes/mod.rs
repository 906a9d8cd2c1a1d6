//! Whatever way a value takes, its fault is reported at the right line, and a harmless value never is.
//!
//! The programs are seeded chains of the functions in this folder, so each answer is known in advance.

use fastrand::Rng;
use hotpixel_devices::Choice;
use hotpixel_instrument::{Checks, Options};
use hotpixel_overlays::Kind::{self, Inf, Misaligned, Nan, OutOfBounds};

use crate::compiled::{BUILDS, compile};
use crate::harness::{Case, OPTIONS, open};

const CARRIERS: &str = include_str!("carriers.cuh");
const FLOATS: &str = include_str!("floats.cuh");
const POINTERS: &str = include_str!("pointers.cuh");

#[test]
#[ignore = "needs NVRTC"]
fn a_float_keeps_its_line_on_every_route() {
    let (routes, sinks, mut random) =
        (functions(FLOATS, "ROUTE "), functions(FLOATS, "SINK "), Rng::with_seed(1));
    let sources = [
        ("sqrtf(x - 2.0f)", Some((Nan, 2))),
        ("1.0f / (x - 4.0f)", Some((Inf, 1))),
        ("i == 3 ? __int_as_float(0x7f800000) : x", None),
    ];
    for (first, (source, fault)) in routes.iter().flat_map(|route| sources.map(|source| (route, source))) {
        let [second, sink] = [&routes, &sinks].map(|names| random.choice(names).unwrap());
        let body = format!("float v = {source};  // here\n {sink}({second}({first}(v, i), i), i);");
        assert_finds(FLOATS, &body, fault, &mut random);
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn a_pointer_keeps_its_bounds_on_every_route() {
    let (routes, mut random) = (functions(POINTERS, "ROUTE "), Rng::with_seed(1));
    let arrays = ["params.neighbour", "table", "constants", "on_stack"];
    let uses = [
        ("p[i] + p[120 + i]", &arrays[..], None),
        ("*Pointer(Bytes(p) + i)", &arrays, Some((Misaligned, 6))),
        // A stack array's bounds are lost on most routes.
        ("p[125 + i]", &arrays[..3], Some((OutOfBounds, 5))),
    ];
    for (first, (read, arrays, fault)) in routes.iter().flat_map(|route| uses.map(|it| (route, it))) {
        let (array, second) = (random.choice(arrays).unwrap(), random.choice(&routes).unwrap());
        let body = format!(
            "float on_stack[128]; for (int k = 0; k < 128 * ONE; k++) on_stack[k] = k;
             Pointer p = {second}({first}({array}, i), i);
             params.output[i] = {read};  // here"
        );
        assert_finds(POINTERS, &body, fault, &mut random);
    }
}

fn functions(source: &'static str, prefix: &str) -> Vec<&'static str> {
    let names = source.lines().filter_map(|line| Some(line.strip_prefix(prefix)?.split_once('(')?.0));
    Some(names.collect::<Vec<_>>()).filter(|names| !names.is_empty()).expect("the file has such functions")
}

/// In any one build, each form of the checks finds the fault, with its pixels, on the line marked `here`.
fn assert_finds(routes: &str, body: &str, fault: Option<(Kind, u64)>, random: &mut Rng) {
    let source = format!("{CARRIERS}{routes}#line 1 \"chain.cu\"\nCASE(chain) {{\n{body}\n}}\n");
    let line = body.lines().position(|line| line.ends_with("// here")).unwrap() as u32 + 2;
    let (build, device) = (random.choice(BUILDS).unwrap(), open(Choice::Cpu));
    let ptx = compile(&source, build);
    let run = |whole_pipeline, screened, focus| {
        let options = Options { whole_pipeline, screened, focus, ..OPTIONS };
        let outcome = Case { raygen: "__raygen__chain", options, ..Case::new(&ptx) }.run(&device);
        let faults = outcome.capture.findings.faults.iter();
        (faults.map(|it| (it.kind, it.place.line, it.pixels)).collect::<Vec<_>>(), outcome.suspected)
    };

    let expected = Vec::from_iter(fault.map(|(kind, pixels)| (kind, line, pixels)));
    for whole_pipeline in [false, true] {
        let (found, _) = run(whole_pipeline, Checks::NONE, None);
        assert_eq!(found, expected, "{body}\nwith {build:?}; whole pipeline: {whole_pipeline}");
    }
    if let Some((kind, _)) = fault {
        assert!(run(true, Checks::ALL, None).1.has(kind), "screening misses\n{body}\nwith {build:?}");
    }
    let focuses: [fn(&str) -> bool; 2] =
        [|path| path.ends_with("chain.cu"), |path| path.ends_with("case.cu")];
    for focus in focuses {
        let (found, suspected) = run(true, Checks::ALL, Some(focus));
        assert!(
            found == expected || suspected != Checks::NONE,
            "a focus finds {found:?} in\n{body}\nwith {build:?}"
        );
    }
}
