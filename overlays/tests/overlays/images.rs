use std::io::Cursor;

use exr::prelude::{
    AnyChannel, AnyChannels, Encoding, FlatSamples, Image, ImageAttributes, Layer, LayerAttributes,
    WritableImage, f16,
};
use hotpixel_overlays::*;

use crate::file::decoded;

const SIZE: (usize, usize) = (70, 66);

/// Half-float channels that are 0.5 but for one value each, at a pixel's index.
fn halves(size: (usize, usize), channels: &[(&str, usize, f32)]) -> AnyChannels<FlatSamples> {
    let channel = |&(name, pixel, value): &(&str, usize, f32)| {
        let values =
            (0..size.0 * size.1).map(|index| f16::from_f32(if index == pixel { value } else { 0.5 }));
        AnyChannel::new(name, FlatSamples::F16(values.collect()))
    };
    AnyChannels::sort(channels.iter().map(channel).collect())
}

fn exr(encoding: Encoding, channels: &[(&str, usize, f32)]) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    let image = Image::from_encoded_channels(SIZE, encoding, halves(SIZE, channels));
    image.write().non_parallel().to_buffered(&mut bytes).unwrap();
    bytes.into_inner()
}

/// As compositors write them: a part for each pass, and a thumbnail.
fn exr_of_parts() -> Vec<u8> {
    let part = |name: &str, size, channels: &[_]| {
        Layer::new(size, LayerAttributes::named(name), Encoding::FAST_LOSSLESS, halves(size, channels))
    };
    let parts = vec![
        part("depth", SIZE, &[("Z", 1, f32::INFINITY)]),
        part("thumbnail", (4, 4), &[("Y", 0, f32::NAN)]),
        part("beauty", SIZE, &[("red", 0, 2.0), ("green", 71, f32::NAN), ("blue", 0, 3.0)]),
        part("N", SIZE, &[("X", 5, f32::NAN)]),
    ];
    let mut bytes = Cursor::new(Vec::new());
    let image = Image::from_layers(ImageAttributes::with_size(SIZE), parts);
    image.write().non_parallel().to_buffered(&mut bytes).unwrap();
    bytes.into_inner()
}

fn found(capture: &Capture) -> Vec<(String, [u32; 2])> {
    capture.findings.faults.iter().map(|fault| (capture.message(fault), fault.first_pixel.unwrap())).collect()
}

#[test]
fn nan_inf_and_negative_pixels_are_marked_in_any_encoding() {
    for encoding in [
        Encoding::UNCOMPRESSED,
        Encoding::FAST_LOSSLESS,
        Encoding::SMALL_LOSSLESS,
        Encoding::SMALL_FAST_LOSSLESS,
    ] {
        let channels = [("R", 65 * 70 + 69, f32::NAN), ("G", 3, f32::NEG_INFINITY), ("B", 70, -2.0)];
        let capture = decoded(&exr(encoding, &channels)).unwrap();
        assert_eq!(
            found(&capture),
            [("the colour is NaN".into(), [69, 65]), ("the colour is infinite".into(), [3, 0])]
        );
        assert_eq!(capture.pixel([0, 1]).unwrap().channels, [("negative".into(), "2".into())]);
        assert_eq!(
            capture.clusters(&Selection::All).last().map(|cluster| (cluster.fault, cluster.pixels)),
            Some((None, 1))
        );
    }
}

#[test]
fn an_infinite_depth_and_a_negative_normal_are_no_faults_but_any_nan_is() {
    let colour = ["View.Combined.R", "View.Combined.G", "View.Combined.B"].map(|name| (name, 0, 4.0));
    let albedo = ["Albedo.R", "Albedo.G", "Albedo.B"].map(|name| (name, 0, 1.0));
    let others = [("Z", 1, f32::INFINITY), ("N.X", 2, -1.0), ("N.Y", 5, f32::NAN)];
    let capture = decoded(&exr(Encoding::FAST_LOSSLESS, &[colour, albedo, others].concat())).unwrap();
    assert_eq!(capture.beauty[0], [4.0; 3]);
    assert_eq!(found(&capture), [("channel N.Y is NaN".into(), [5, 0])]);
    assert!(capture.channels.is_empty());
}

#[test]
fn every_part_that_covers_the_frame_is_searched() {
    let capture = decoded(&exr_of_parts()).unwrap();
    assert_eq!(capture.beauty[0], [2.0, 0.5, 3.0]);
    assert_eq!(
        found(&capture),
        [("channel N.X is NaN".into(), [5, 0]), ("the colour is NaN".into(), [1, 1])]
    );
    assert_eq!(capture.run.notices[1], "not read: 1 part of another size or position than the first");
}

#[test]
fn a_single_channel_is_grey() {
    let capture = decoded(&exr(Encoding::UNCOMPRESSED, &[("Y", 0, 2.0)])).unwrap();
    assert_eq!((capture.beauty[0], capture.verdict().as_str()), ([2.0; 3], "no NaN or infinite pixels"));
    assert_eq!(capture.run.notices, ["the picture is the channel Y, as grey"]);
}

#[test]
fn radiance_files_open_unless_they_claim_more_than_they_hold() {
    let hdr = |size: &str| {
        [format!("#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n{size}\n").as_bytes(), &[128, 64, 0, 129]].concat()
    };
    assert_eq!(decoded(&hdr("-Y 1 +X 1")).unwrap().beauty, [[1.0, 0.5, 0.0]]);
    assert!(matches!(decoded(&hdr("-Y 8000 +X 16000")), Err(Refusal::Damaged(_))));
    assert!(matches!(decoded(&hdr("-Y 90000 +X 90000")), Err(Refusal::TooLarge { .. })));
    assert_eq!(decoded(b"\x89PNG"), Err(Refusal::NotAnImage));
}

#[test]
fn a_mutated_image_is_refused_or_can_be_painted() {
    let mut random = fastrand::Rng::with_seed(3);
    let files = [Encoding::FAST_LOSSLESS, Encoding::SMALL_LOSSLESS, Encoding::SMALL_FAST_LOSSLESS]
        .map(|encoding| exr(encoding, &[("R", 0, f32::NAN), ("G", 1, -1.0), ("B", 2, 1.0)]));
    for bytes in files.into_iter().chain([exr_of_parts()]) {
        for _ in 0..500 {
            let mut mutant = bytes.clone();
            mutant[random.usize(..bytes.len())] = random.u8(..);
            if let Ok(capture) = decoded(&mutant) {
                assert_eq!(composite(&capture, &View::failures(&capture)).len(), capture.beauty.len() * 3);
            }
        }
    }
}
