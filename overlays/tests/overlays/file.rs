use std::io::Cursor;
use std::path::Path;

use hotpixel_overlays::*;

use crate::sample;

pub fn encoded(capture: &Capture) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    capture.write_exr(&mut bytes).unwrap();
    bytes.into_inner()
}

pub fn decoded(bytes: &[u8]) -> std::result::Result<Capture, Refusal> {
    Capture::decode(bytes, Path::new("frames/test.exr"))
}

/// By their text, since a NaN does not equal itself.
fn is_same(a: &Capture, b: &Capture) -> bool {
    format!("{a:?}") == format!("{b:?}")
}

/// Noise, which is stored as it is, beside flat channels, which are deflated.
fn tiny() -> Capture {
    let mut random = fastrand::Rng::with_seed(1);
    let beauty = (0..8 * 20).map(|_| [(); 3].map(|()| random.f32())).collect();
    let mut capture = Capture { width: 8, height: 20, beauty, channels: Vec::new(), ..sample::capture() };
    capture.findings.sightings.retain(|sighting| sighting.pixel < 160);
    capture.findings.faults.iter_mut().for_each(|fault| fault.first_pixel = None);
    capture
}

#[test]
fn a_capture_reopens_whole() {
    let no_picture = Capture { beauty: Vec::new(), ..sample::capture() };
    let no_pixels = Capture { run: sample::capture().run, ..Capture::default() };
    for capture in [sample::capture(), tiny(), no_picture, no_pixels] {
        assert!(is_same(&decoded(&encoded(&capture)).unwrap(), &capture));
    }
}

/// The file is what hotpixel 0.1 wrote for a shader with four faults. It is never to be made again: a change
/// that fails this test would also fail users' captures.
#[test]
fn a_capture_of_format_1_opens_whole() {
    let capture = decoded(include_bytes!("../data/format-1.exr")).unwrap();
    let faults: Vec<_> =
        capture.findings.faults.iter().map(|fault| (fault.kind, fault.place.line, fault.pixels)).collect();
    assert_eq!(
        faults,
        [(Kind::OutOfBounds, 5, 16), (Kind::Nan, 6, 16), (Kind::Inf, 7, 16), (Kind::Assert, 8, 16)]
    );
    assert_eq!(capture.title(), "quad.gltf, 8x8, 2 samples, cpu");
    assert_eq!(
        capture.excerpt(&capture.findings.faults[1].place, 0),
        [(6, "    float root = sqrtf(hit.uv.y - 0.25f);")]
    );

    let pixel = capture.pixel([0, 0]).unwrap();
    let messages: Vec<_> = pixel.faults.iter().map(|fault| fault.message.as_str()).collect();
    assert_eq!(messages, ["table.bin: index -1 of 250", "sqrt(-0.1685394) is NaN"]);
    assert_eq!(pixel.faults[0].whereabouts.as_deref(), Some("screen, primitive 1, sample 0"));
    let channels: Vec<_> = pixel.channels.iter().map(|(name, _)| name.as_str()).collect();
    assert_eq!(channels.join(" "), "depth cost object primitive material normal uv watch.u");
    assert_eq!(capture.beauty[capture.index([3, 4])][0], 0.04);

    let trace = &capture.traces[0];
    assert_eq!((trace.pixel, trace.steps.len(), trace.rays.len()), ([3, 0], 180, 1));
    assert_eq!((trace.faults[0].line, trace.output[0].text.trim()), (6, "root -nan"));
    assert!(trace.variables.iter().any(|variable| variable.name == "root"));
}

#[test]
fn a_capture_of_many_batches_of_blocks_reopens_whole() {
    let (width, height) = (3, 40_001);
    let beauty = (0..width * height).map(|pixel| [pixel as f32, 0.5, -1.0]).collect();
    let capture = Capture { width, height, beauty, ..Capture::default() };
    assert!(decoded(&encoded(&capture)) == Ok(capture));
}

#[test]
fn a_watch_may_have_any_name() {
    let names = ["watch.n.X", "watch.n.X", "watch.\0", "R", &"watch.long".repeat(40)];
    let channel = |(value, name): (u8, &str)| Channel {
        name: name.into(),
        values: Values::Scalars(vec![value.into()]),
    };
    let capture = Capture {
        width: 1,
        height: 1,
        channels: (0..).zip(names).map(channel).collect(),
        ..Capture::default()
    };
    assert_eq!(decoded(&encoded(&capture)), Ok(capture));
}

#[test]
fn another_reader_sees_an_ordinary_image_with_a_channel_for_each_overlay() {
    use exr::prelude::{ReadChannels, ReadLayers};
    let reader =
        exr::prelude::read().no_deep_data().largest_resolution_level().all_channels().first_valid_layer();
    let image =
        reader.all_attributes().pedantic().from_buffered(Cursor::new(encoded(&sample::capture()))).unwrap();
    let channels = image.layer_data.channel_data.list;
    let names: Vec<_> =
        channels.iter().map(|channel| String::from_utf8_lossy(channel.name.as_slice())).collect();
    assert_eq!(
        names.join(" "),
        "B G R depth inf nan normal.X normal.Y normal.Z object out_of_bounds uv.U uv.V watch.größe"
    );
    assert_eq!(channels[5].sample_data.value_by_flat_index(40 * 240 + 30).to_u32(), 16);
    assert_eq!(channels[2].sample_data.value_by_flat_index(120).to_f32(), 0.5);
}

#[test]
fn a_newer_format_is_refused_by_its_number() {
    let mut bytes = encoded(&tiny());
    let attribute = b"hotpixelFormat\0int\0\x04\0\0\0";
    let start = bytes.windows(attribute.len()).position(|window| window == attribute).unwrap();
    bytes[start + attribute.len()] = 2;
    assert_eq!(decoded(&bytes), Err(Refusal::Newer { version: 2 }));
}

#[test]
fn a_capture_cut_short_anywhere_is_refused() {
    let bytes = encoded(&tiny());
    for length in (0..bytes.len()).step_by(7).chain([bytes.len() - 1]) {
        assert!(decoded(&bytes[..length]).is_err(), "{length} of {} bytes", bytes.len());
    }
}

#[test]
fn a_mutated_capture_is_refused_or_unharmed() {
    let (capture, mut random) = (tiny(), fastrand::Rng::with_seed(2));
    let bytes = encoded(&capture);
    for round in 0..4000 {
        let mut mutant = bytes.clone();
        // Half of the rounds aim at the channel list, the windows and the other fields that give sizes.
        let position = random.usize(..if round % 2 == 0 { 500 } else { bytes.len() });
        let any = random.u8(..);
        mutant[position] = random.choice([0, 0x7f, 0xff, any]).unwrap();
        if let Ok(opened) = decoded(&mutant) {
            assert!(is_same(&opened, &capture), "byte {position} became {}", mutant[position]);
        }
    }
}

#[test]
fn tables_that_point_nowhere_are_refused() {
    let damages: [fn(&mut Findings); 5] = [
        |findings| findings.sites.truncate(1),
        |findings| findings.allocations.clear(),
        |findings| findings.evidence.clear(),
        |findings| findings.sightings.reverse(),
        |findings| findings.sites[0].stack.clear(),
    ];
    for damage in damages {
        let mut capture = tiny();
        damage(&mut capture.findings);
        assert!(matches!(decoded(&encoded(&capture)), Err(Refusal::Damaged(_))));
    }
}
