//! Environments, and HDR images in general.

use std::io::Cursor;

use exr::prelude::{AnyChannel, AnyChannels, FlatSamples, Image, WritableImage};
use hotpixel_scenes::{load_environment, read_hdr_image};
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
    assert_eq!(read_hdr_image(file.path()).unwrap().pixels[1][0], -0.01);
}

#[test]
fn colour_is_found_in_radiance_grey_and_layered_images() {
    let first_pixel = |bytes: &[u8]| read_hdr_image(file(bytes).path()).unwrap().pixels[0];
    assert_eq!(first_pixel(RADIANCE), [1.0, 0.5, 0.25]);
    assert_eq!(first_pixel(&exr(&[("A", &[1.0; 2]), ("Y", &[0.5; 2])])), [0.5; 3]);
    let layers =
        [("View.Albedo.R", &[9.0; 2][..]), ("View.Combined.R", &[1.0; 2]), ("View.Combined.B", &[3.0; 2])];
    assert_eq!(first_pixel(&exr(&layers)), [1.0, 0.0, 3.0]);
}

#[test]
fn damaged_or_vast_image_is_refused() {
    let whole = exr(&[("Y", &[0.5; 4])]);
    for (bytes, cause) in [
        (&whole[..whole.len() - 5], "cannot be read"),
        (b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 99999 +X 99999\n", "over the limit"),
        (b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 16000 +X 16000\n", "an image file this small"),
        (b"text", "neither"),
        (b"", "empty"),
    ] {
        let message = load_environment(file(bytes).path()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
