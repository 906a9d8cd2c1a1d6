//! Environments.

use std::io::Cursor;

use exr::prelude::{AnyChannel, AnyChannels, FlatSamples, Image, WritableImage};
use hotpixel_scenes::load_environment;
use tempfile::NamedTempFile;

/// Two pixels wide.
pub fn exr(channels: &[(&str, &[f32])]) -> Vec<u8> {
    let list =
        channels.iter().map(|&(name, values)| AnyChannel::new(name, FlatSamples::F32(values.to_vec())));
    let image = Image::from_channels((2, channels[0].1.len() / 2), AnyChannels::sort(list.collect()));
    let mut bytes = Cursor::new(Vec::new());
    image.write().to_buffered(&mut bytes).unwrap();
    bytes.into_inner()
}

pub const RADIANCE: &[u8] =
    b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 2\n\x80\x40\x20\x81\x80\x80\x80\x83";

pub fn file(bytes: &[u8]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

#[test]
fn environment_keeps_and_lists_texels_that_are_not_finite_and_zeroes_negative_ones() {
    let file =
        file(&exr(&[("R", &[1.0, -0.01, f32::NEG_INFINITY, f32::NAN]), ("G", &[2.0; 4]), ("B", &[3.0; 4])]));
    let environment = load_environment(file.path()).unwrap();
    assert_eq!(environment.texels[..3], [[1.0, 2.0, 3.0], [0.0, 2.0, 3.0], [f32::NEG_INFINITY, 2.0, 3.0]]);
    let messages: Vec<_> = environment.problems.iter().map(|problem| &problem.message).collect();
    assert_eq!(messages, ["environment texel 1,1 is NaN", "environment texel 0,1 is infinite"]);
}

#[test]
fn radiance_image_is_an_environment_too() {
    assert_eq!(load_environment(file(RADIANCE).path()).unwrap().texels, [[1.0, 0.5, 0.25], [4.0; 3]]);
}

#[test]
fn damaged_or_vast_image_is_refused() {
    let whole = exr(&[("Y", &[0.5; 4])]);
    for (bytes, cause) in [
        (&whole[..whole.len() - 5], "damaged"),
        (b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 99999 +X 99999\n", "the limit is"),
        (b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 8000 +X 16000\n", "cannot hold"),
        (b"text", "neither"),
        (b"", "empty"),
    ] {
        let message = load_environment(file(bytes).path()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
