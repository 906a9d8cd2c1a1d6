//! Whatever way a NaN or an Inf takes, it is reported at the line that made it, and a harmless value never is.
//!
//! The programs are seeded chains of the functions in `cases/routes.cuh`, so each answer is known in advance.

use hotpixel_devices::Choice;
use hotpixel_instrument::{Checks, Options};
use hotpixel_overlays::Kind;

use crate::compiled::{BUILDS, compile};
use crate::harness::{Case, OPTIONS, open};

const ROUTES: &str = include_str!("cases/routes.cuh");

/// Where a chain's value comes from; and the fault that it is, with its pixels.
const SOURCES: [(&str, Option<(Kind, u64)>); 3] = [
    ("sqrtf(x - 2.0f)", Some((Kind::Nan, 2))),
    ("1.0f / (x - 4.0f)", Some((Kind::Inf, 1))),
    ("i == 3 ? __int_as_float(0x7f800000) : x", None),
];

fn functions(prefix: &str) -> Vec<&'static str> {
    ROUTES.lines().filter_map(|line| Some(line.strip_prefix(prefix)?.split_once('(')?.0)).collect()
}

#[test]
#[ignore = "needs NVRTC"]
fn a_value_keeps_its_line_on_every_route() {
    let (device, mut random) = (open(Choice::Cpu), fastrand::Rng::with_seed(1));
    let (routes, sinks) = (functions("ROUTE "), functions("SINK "));
    let source_line = ROUTES.lines().count() as u32 + 2;
    assert!(routes.len() > 30 && sinks.len() > 5);
    for (first, (source, fault)) in routes.iter().flat_map(|route| SOURCES.map(|source| (route, source))) {
        let [second, sink] = [&routes, &sinks].map(|names| random.choice(names).unwrap());
        let chain =
            format!("CASE(chain) {{\n float v = {source};\n {sink}({second}({first}(v, i), i), i);\n}}\n");
        let build = random.choice(BUILDS).unwrap();
        let ptx = compile(&[ROUTES, &chain].concat(), build);
        let run = |whole_pipeline, screened| {
            let options = Options { whole_pipeline, screened, ..OPTIONS };
            Case { raygen: "__raygen__chain", options, ..Case::new(&ptx) }.run(&device)
        };

        let expected = Vec::from_iter(fault.map(|(kind, pixels)| (kind, source_line, pixels)));
        for whole_pipeline in [false, true] {
            let faults = run(whole_pipeline, Checks::NONE).capture.findings.faults;
            let found: Vec<_> = faults.iter().map(|it| (it.kind, it.place.line, it.pixels)).collect();
            assert_eq!(found, expected, "{chain} with {build:?}; whole pipeline: {whole_pipeline}");
        }
        let is_suspected = run(true, Checks::ALL).suspected.has_any(Checks::FLOATS);
        assert!(is_suspected || fault.is_none(), "screening misses {chain} with {build:?}");
    }
}
