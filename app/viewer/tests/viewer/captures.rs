//! Captures with faults in known places.

use hotpixel_overlays::*;

pub const FILE: &str = "/project/shade.cu";
const SOURCE: &str = "#include \"hotpixel.cuh\"

__device__ void shade(const Hit& hit, Surface& surface) {
    const float* table = static_cast<const float*>(hit.data);
    float cosine = dot(hit.normal, hit.view);
    float angle = acosf(cosine);
    float gain = table[hit.primitive];
    surface.emission = make_float3(gain / angle, 0.0f, 0.0f);
}";

/// A fault and the box of pixels that it struck, as x, y, width and height.
pub type Patch = (Kind, [u32; 4]);

/// A colour gradient, with object "Wall" on the left half and "Wheel" on the right. Each patch is a fault of
/// its own, at lines 6, 7 and so on; its events grow from 1 to 4 towards the right. Give the largest first.
pub fn with_patches([width, height]: [u32; 2], patches: &[Patch]) -> Capture {
    let pixels = || (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
    let object_at = |x: u32| u32::from(x >= width / 2);
    let channel = |name: &str, values| Channel { name: name.into(), values };
    let object = |name: &str, material| Object { name: name.into(), material };
    let mut capture = Capture {
        width,
        height,
        beauty: pixels().map(|(x, y)| [x as f32 / width as f32, y as f32 / height as f32, 0.25]).collect(),
        channels: vec![
            channel(Channel::DEPTH, Values::Counts(pixels().map(|(_, y)| 1 + 8 * y / height).collect())),
            channel(Channel::OBJECT, Values::Ids(pixels().map(|(x, _)| object_at(x)).collect())),
            channel(Channel::PRIMITIVE, Values::Ids(pixels().map(|(x, y)| 1_000_000 + x + y).collect())),
        ],
        objects: vec![object("Wall", 0), object("Wheel", 1), object("Spare wheel", 1)],
        materials: vec!["Plaster".into(), "Rubber".into()],
        run: Run {
            subject: "garage.gltf".into(),
            command: ["hotpixel", "render", "garage.gltf"].map(String::from).into(),
            backend: "cpu".into(),
            checked: Kind::ALL.into(),
            samples: 4,
            launches: 1,
            ..Default::default()
        },
        ..Default::default()
    };
    for &patch in patches {
        add_fault(&mut capture, patch, object_at(patch.1[0]));
    }
    capture.findings.sightings.sort_by_key(|sighting| sighting.pixel);
    capture.add_excerpts(|_| Some(SOURCE.into()));
    capture
}

fn add_fault(capture: &mut Capture, (kind, [left, top, width, height]): Patch, object: u32) {
    let findings = &mut capture.findings;
    let index = findings.faults.len() as u32;
    let place = Frame { file: FILE.into(), line: 6 + index, column: 0, function: "shade".into() };
    let caller = Frame {
        file: "tracer.cu".into(),
        line: 90,
        column: 0,
        function: "tracer::Path<a::B>::trace_path<c::D>".into(),
    };
    let table = Access {
        address: 0x1000 + 4 * 1032,
        size_bytes: 4,
        pointer: 0x1000,
        start: 0x1000,
        extent_bytes: 4096,
        allocation: None,
    };
    let computed = |result, operand: f32| Observed::Computed {
        result,
        operands: [operand.into(), 0.0, 0.0],
        inf_site: None,
    };
    let (operation, observed) = match kind {
        Kind::Nan => ("acosf", computed(f64::NAN, 1.000_000_1)),
        Kind::Inf => ("rcp", computed(f64::INFINITY, 0.0)),
        _ => ("load", Observed::Access(table)),
    };
    let stack = vec![place.clone(), caller];
    findings.sites.push(Site {
        operation: operation.into(),
        operands: 1,
        stride_bytes: Some(4),
        stack,
        ..Default::default()
    });
    findings.evidence.push(Evidence {
        site: index,
        launch: 0,
        thread: 0,
        sample: 2,
        object,
        primitive: 12,
        observed,
    });

    let mut all_events = 0;
    for (x, y) in (top..top + height).flat_map(|y| (left..left + width).map(move |x| (x, y))) {
        let events = 1 + 4 * (x - left) / width;
        all_events += u64::from(events);
        findings.sightings.push(Sighting {
            pixel: y * capture.width + x,
            fault: index,
            events,
            evidence: Some(index),
        });
    }
    let (pixels, first_pixel) = (u64::from(width * height), Some([left, top]));
    findings.faults.push(Fault {
        kind,
        place,
        pixels,
        events: all_events,
        first_pixel,
        cause: Cause::Evidence(index),
    });
}

/// 96×64, with a large `nan` on the wall, a smaller `out_of_bounds` on the wheel and one `inf` pixel.
pub fn garage() -> Capture {
    with_patches(
        [96, 64],
        &[(Kind::Nan, [8, 8, 20, 16]), (Kind::OutOfBounds, [60, 36, 12, 10]), (Kind::Inf, [85, 10, 1, 1])],
    )
}

/// 600 faults of a few pixels each, and 5,000 scene problems.
pub fn crowded([width, height]: [u32; 2]) -> Capture {
    let patch = |index: u32| (Kind::Nan, [index % 30 * (width / 30), index / 30 * (height / 20), 2, 2]);
    let mut capture = with_patches([width, height], &(0..600).map(patch).collect::<Vec<_>>());
    let problem = |index| SceneProblem { message: format!("mesh {index}, NORMAL: element 7 has length 0") };
    capture.scene_problems = (0..5000).map(problem).collect();
    capture
}
