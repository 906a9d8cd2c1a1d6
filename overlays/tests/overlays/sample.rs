//! A small capture with something in every field.
//!
//! Its left object gives NaN in a box at all 16 samples, and once here and there elsewhere, as bounces do.
//! Its right object reads out of bounds in a smaller box. One pixel is infinite.

use std::sync::Arc;

use hotpixel_overlays::trace::Trace;
use hotpixel_overlays::*;

pub const SIZE: [u32; 2] = [240, 120];
pub const NAN_BOX: [[u32; 2]; 2] = [[20, 30], [59, 69]];
pub const BOUNDS_BOX: [[u32; 2]; 2] = [[150, 40], [169, 59]];
pub const LONE_PIXEL: [u32; 2] = [201, 103];
pub const BOUNCED_PIXEL: [u32; 2] = [105, 7];

const SOURCE: &str = "\u{feff}__device__ void shade(const Hit& hit, Surface& surface) {\r
\tfloat angle = acosf(hit.uv.x);\r
\tfloat3 normal = normals[index];\r
\tfloat density = 0.05f / sine;\r
}\r
";

pub fn frame(line: u32) -> Frame {
    Frame { file: "shaders/wood.cu".into(), line, column: 16, function: "shade".into() }
}

pub fn site(operation: &str, operands: u8, line: u32) -> Site {
    Site { operation: operation.into(), operands, stack: vec![frame(line)], ..Site::default() }
}

pub fn evidence(site: u32, object: u32, observed: Observed) -> Evidence {
    Evidence { site, launch: 0, thread: 7, sample: 3, object, primitive: 12, observed }
}

pub fn inside([min, max]: [[u32; 2]; 2], [x, y]: [u32; 2]) -> bool {
    (min[0]..=max[0]).contains(&x) && (min[1]..=max[1]).contains(&y)
}

pub fn pixels() -> impl Iterator<Item = [u32; 2]> {
    (0..SIZE[1]).flat_map(|y| (0..SIZE[0]).map(move |x| [x, y]))
}

pub fn capture() -> Capture {
    let object = |[x, y]: [u32; 2]| if y < 4 { NO_ID } else { x / 120 };
    let channel = |name: &str, values| Channel { name: name.into(), values };
    let mut capture = Capture {
        width: SIZE[0],
        height: SIZE[1],
        beauty: pixels().map(|[x, y]| [x as f32 / 240.0, y as f32 / 120.0, 0.25]).collect(),
        channels: vec![
            channel(
                "watch.größe",
                Values::Scalars(pixels().map(|[x, _]| (x as f32 - 100.0).sqrt()).collect()),
            ),
            channel("object", Values::Ids(pixels().map(object).collect())),
            channel("depth", Values::Counts(pixels().map(|[x, _]| 1 + x / 30).collect())),
            channel("normal", Values::Vectors(pixels().map(|_| [0.0, 0.6, 0.8]).collect())),
            channel(
                "uv",
                Values::Pairs(pixels().map(|[x, y]| [x as f32 / 240.0, y as f32 / 120.0]).collect()),
            ),
        ],
        findings: findings(),
        run: Run {
            subject: "car.glb".into(),
            command: ["hotpixel", "render", "my car.glb", "--spp", "16"].map(String::from).into(),
            backend: "cpu".into(),
            checked: Kind::ALL.into(),
            samples: 16,
            launches: 2,
            triangles: 1200,
            render_seconds: 0.1,
            notices: vec!["points are not rendered".into()],
        },
        objects: vec![
            Object { name: "Door".into(), material: 0 },
            Object { name: "Wheel".into(), material: 0 },
        ],
        materials: vec!["Paint".into()],
        scene_problems: vec![SceneProblem {
            message: "mesh Wheel: index 1032 is past its 1024 vertices".into(),
        }],
        unchecked: vec![Unchecked {
            module: "module 2".into(),
            reason: "it is OptiX-IR".into(),
            remedy: "compile with -ptx".into(),
        }],
        excerpts: Default::default(),
        traces: vec![Arc::new(Trace { pixel: LONE_PIXEL, sample: 3, ..Trace::default() })],
    };
    capture.add_excerpts(|_| Some(SOURCE.to_owned()));
    capture
}

fn findings() -> Findings {
    let mut sightings = Vec::new();
    for (pixel, at) in (0..).zip(pixels()) {
        let nan_events = if inside(NAN_BOX, at) { 16 } else { u32::from(at[0] % 7 == 0 && at[1] % 7 == 0) };
        let events = [nan_events, 16 * u32::from(inside(BOUNDS_BOX, at)), u32::from(at == LONE_PIXEL)];
        let struck = (0..).zip(events).filter(|&(_, events)| events > 0);
        sightings.extend(struck.map(|(fault, events)| Sighting {
            pixel,
            fault,
            events,
            evidence: Some(fault),
        }));
    }
    let fault = |(index, kind): (u32, Kind)| {
        let own = || sightings.iter().filter(move |sighting| sighting.fault == index);
        Fault {
            kind,
            place: frame(index + 2),
            pixels: own().count() as u64,
            events: own().map(|sighting| u64::from(sighting.events)).sum(),
            first_pixel: own().next().map(|first| [first.pixel % SIZE[0], first.pixel / SIZE[0]]),
            cause: Cause::Evidence(index),
        }
    };
    let computed =
        |result, a: f32, b| Observed::Computed { result, operands: [a.into(), b, 0.0], inf_site: None };
    let start = 0x7f00_0000_0000;
    let access = Access {
        address: start + 1032 * 12,
        size_bytes: 4,
        pointer: start,
        start,
        extent_bytes: 12288,
        allocation: Some(0),
    };
    Findings {
        faults: (0..).zip([Kind::Nan, Kind::OutOfBounds, Kind::Inf]).map(fault).collect(),
        sightings,
        evidence: vec![
            evidence(0, 0, computed(f64::NAN, 1.000_003, 0.0)),
            evidence(1, 1, Observed::Access(access)),
            evidence(2, 1, computed(f64::INFINITY, 0.05, 0.0)),
            evidence(1, NO_ID, Observed::Loaded { value: f64::NEG_INFINITY, access }),
            evidence(
                2,
                1,
                Observed::Ray {
                    origin: [1.0; 3],
                    direction: [f32::NAN, 0.0, -0.0],
                    tmin: 0.0,
                    tmax: f32::INFINITY,
                },
            ),
            evidence(2, 1, Observed::Limit(u64::MAX)),
            evidence(2, 1, Observed::Nothing),
        ],
        sites: vec![site("acosf", 1, 2), site("load", 0, 3), site("div", 2, 4)],
        allocations: vec![Allocation {
            start,
            size_bytes: 12288,
            label: "mesh Wheel, NORMAL".into(),
            stride_bytes: Some(12),
            ..Allocation::default()
        }],
    }
}
