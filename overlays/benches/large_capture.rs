//! Times what is done with a 4K capture that has millions of sightings: `cargo bench -p hotpixel-overlays`.

use std::hint::black_box;
use std::time::Instant;

use hotpixel_overlays::*;

const SIZE: [u32; 2] = [3840, 2160];
const KINDS: [Kind; 3] = [Kind::Nan, Kind::OutOfBounds, Kind::Misaligned];
/// As many as a detail buffer might hold.
const EVIDENCE: u32 = 1 << 20;

fn main() -> Result<()> {
    let capture = capture();
    let folder = std::env::temp_dir().join(format!("hotpixel-bench-{}", std::process::id()));
    println!("{}, {}", capture.title(), counted(capture.findings.sightings.len() as u64, "sighting"));

    let view = View::failures(&capture);
    time("plane of one kind", || Plane::new(&capture, &Overlay::Fault(Kind::Nan), &Selection::All));
    time("plane of normals", || Plane::new(&capture, &Overlay::Channel("normal".into()), &Selection::All));
    time("1,000 tooltips", || (0..1000).map(|x| capture.pixel([x, 1000])).collect::<Vec<_>>());
    time("clusters", || capture.clusters(&Selection::All));
    time("groups by object", || capture.groups(GroupBy::Object));
    time("summary", || summary(&capture, false));
    time("composite", || composite(&capture, &view));
    time("screenshot", || save_screenshot(&capture, &view, &folder))?;
    time("all outputs", || write_outputs(&capture, &folder))?;
    time("reopening", || Capture::open(&folder.join("capture.exr")))?;
    std::fs::remove_dir_all(&folder).map_err(|cause| Error::Write { path: folder, cause })
}

fn time<T>(what: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = black_box(work());
    println!("{what:<20}{:>9.1} ms", start.elapsed().as_secs_f64() * 1e3);
    result
}

/// As noisy as a render with few samples.
fn capture() -> Capture {
    let mut random = fastrand::Rng::with_seed(1);
    let pixels = || 0..SIZE[0] * SIZE[1];
    let channel = |name: &str, values| Channel { name: name.into(), values };
    let ids = |pixels_each: u32| Values::Ids(pixels().map(|pixel| pixel % SIZE[0] / pixels_each).collect());
    let mut noise = |pixel: u32| (pixel % SIZE[0]) as f32 / 4000.0 + random.f32() * 0.05;
    Capture {
        width: SIZE[0],
        height: SIZE[1],
        beauty: pixels().map(|pixel| [pixel; 3].map(&mut noise)).collect(),
        channels: vec![
            channel("depth", Values::Counts(pixels().map(|pixel| (noise(pixel) * 8.0) as u32).collect())),
            channel("cost", Values::Counts(pixels().map(|pixel| (noise(pixel) * 1e5) as u32).collect())),
            channel("object", ids(400)),
            channel("primitive", ids(5)),
            channel("material", ids(800)),
            channel("normal", Values::Vectors(pixels().map(|pixel| [pixel; 3].map(&mut noise)).collect())),
            channel("uv", Values::Pairs(pixels().map(|pixel| [pixel; 2].map(&mut noise)).collect())),
        ],
        findings: findings(),
        run: Run { subject: "noise".into(), checked: Kind::ALL.into(), launches: 1, ..Run::default() },
        ..Capture::default()
    }
}

/// Each kind fills a band of the frame, and is sprinkled over a tenth of the rest.
fn findings() -> Findings {
    let mut random = fastrand::Rng::with_seed(2);
    let mut sightings = Vec::new();
    for (pixel, fault) in (0..SIZE[0] * SIZE[1]).flat_map(|pixel| (0..3).map(move |fault| (pixel, fault))) {
        let events = if pixel % SIZE[0] / 300 == fault * 4 { 16 } else { u32::from(random.u32(..10) == 0) };
        if events > 0 {
            sightings.push(Sighting { pixel, fault, events, evidence: Some(random.u32(..EVIDENCE)) });
        }
    }
    let evidence = |thread| {
        let observed = Observed::Computed {
            result: f64::NAN,
            operands: [random.f32().into(), 0.0, 0.0],
            inf_site: None,
        };
        Evidence {
            site: 0,
            launch: 0,
            thread,
            sample: 0,
            object: thread % 9,
            primitive: thread / 9,
            observed,
        }
    };
    let fault = |kind| Fault {
        kind,
        place: Frame::default(),
        pixels: 1,
        events: 1,
        first_pixel: None,
        cause: Cause::Evidence(0),
    };
    Findings {
        faults: KINDS.map(fault).into(),
        sightings,
        evidence: (0..EVIDENCE).map(evidence).collect(),
        sites: vec![Site {
            operation: "acosf".into(),
            operands: 1,
            stack: vec![Frame::default()],
            ..Site::default()
        }],
        allocations: Vec::new(),
    }
}
