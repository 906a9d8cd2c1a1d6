//! Anyone's EXR or HDR image as a capture, with its NaN, infinite and negative pixels marked.
//!
//! A NaN is marked in every channel. Infinite and negative values are marked only in the colour, since a
//! depth channel is rightly infinite and a normal rightly negative.

use std::cmp::Reverse;
use std::path::Path;

use exr::meta::attribute::SampleType;
use image::codecs::hdr::HdrDecoder;
use image::{DynamicImage, ImageDecoder};

use super::exr_io::Decoder;
use super::{check_size, zeroed};
use crate::{Capture, Cause, Channel, Fault, Findings, Frame, Kind, Refusal, Run, Sighting, Values, counted};

/// Run-length coding gives at most 127 pixels for 8 bytes.
const MAX_HDR_PIXELS_PER_BYTE: u64 = 16;

pub fn from_hdr(bytes: &[u8], path: &Path) -> Result<Capture, Refusal> {
    let decoder = HdrDecoder::new_nonstrict(bytes).map_err(Refusal::damaged)?;
    let (width, height) = decoder.dimensions();
    check_size(width.into(), height.into())?;
    if !(1..=bytes.len() as u64 * MAX_HDR_PIXELS_PER_BYTE).contains(&(u64::from(width) * u64::from(height))) {
        return Err(Refusal::Damaged(format!("it cannot hold the {width}x{height} pixels that it claims")));
    }
    let floats = DynamicImage::from_decoder(decoder).map_err(Refusal::damaged)?.into_rgb32f().into_raw();
    Ok(marked([width, height], bytemuck::cast_vec(floats), Vec::new(), path))
}

pub fn from_exr(decoder: Decoder, path: &Path) -> Result<Capture, Refusal> {
    let (size, channels, unread_parts) = (decoder.size(), decoder.channels(), decoder.unread_parts() as u64);
    let colour = colour_channels(&channels);
    let mut beauty = zeroed::<[f32; 3]>(size[0] as usize * size[1] as usize)?;
    let mut other_nans = vec![Vec::new(); channels.len()];
    decoder.read(|channel, first_pixel, words| {
        let is_integer = channels[channel].1 == SampleType::U32;
        let values = words.iter().map(|&word| if is_integer { word as f32 } else { f32::from_bits(word) });
        for component in (0..3).filter(|&component| colour[component] == channel) {
            beauty[first_pixel..]
                .iter_mut()
                .zip(values.clone())
                .for_each(|(rgb, value)| rgb[component] = value);
        }
        if !colour.contains(&channel) {
            let nans = (first_pixel as u32..).zip(values).filter(|(_, value)| value.is_nan());
            other_nans[channel].extend(nans.map(|(pixel, _)| pixel));
        }
    })?;

    let finding = |((name, _), pixels): (&(String, _), _)| Finding {
        kind: Kind::Nan,
        what: format!("channel {name}"),
        pixels,
    };
    let mut capture = marked(size, beauty, channels.iter().zip(other_nans).map(finding).collect(), path);
    let [red, green, blue] = colour.map(|channel| &channels[channel].0);
    if red == green {
        capture.run.notices.push(format!("the picture is the channel {red}, as grey"));
    } else if channels.len() > 4 || red != "R" {
        capture.run.notices.push(format!("the colour is from the channels {red}, {green} and {blue}"));
    }
    if unread_parts > 0 {
        let parts = counted(unread_parts, "part");
        capture.run.notices.push(format!("not read: {parts} of another size or position than the first"));
    }
    Ok(capture)
}

/// R, G and B, of the likeliest layer; failing that, one channel as grey.
fn colour_channels(channels: &[(String, SampleType)]) -> [usize; 3] {
    let find = |name: &str| channels.iter().position(|(known, _)| known.eq_ignore_ascii_case(name));
    let layers = channels.iter().map(|(name, _)| &name[..name.rfind('.').map_or(0, |dot| dot + 1)]);
    let triples = layers.filter_map(|layer| {
        // Nuke spells them out.
        let [red, green, blue] = [["R", "red"], ["G", "green"], ["B", "blue"]]
            .map(|spellings| spellings.iter().find_map(|component| find(&format!("{layer}{component}"))));
        Some((layer, [red?, green?, blue?]))
    });
    // "Combined" is what Blender calls the finished picture.
    let likeliest =
        triples.min_by_key(|(layer, _)| (!layer.is_empty(), !layer.contains("Combined"), layer.len()));
    likeliest.map_or([find("Y").or(find("R")).unwrap_or(0); 3], |(_, triple)| triple)
}

struct Finding {
    kind: Kind,
    what: String,
    pixels: Vec<u32>,
}

fn marked([width, height]: [u32; 2], beauty: Vec<[f32; 3]>, mut found: Vec<Finding>, path: &Path) -> Capture {
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    for (kind, is_bad) in [(Kind::Nan, f32::is_nan as fn(f32) -> bool), (Kind::Inf, f32::is_infinite)] {
        let pixels = (0..).zip(&beauty).filter(|(_, rgb)| rgb.iter().any(|&value| is_bad(value)));
        found.push(Finding {
            kind,
            what: "the colour".to_owned(),
            pixels: pixels.map(|(pixel, _)| pixel).collect(),
        });
    }
    let run = Run {
        subject: name.clone(),
        command: vec!["hotpixel".to_owned(), path.to_string_lossy().into_owned()],
        backend: Run::IMAGE_BACKEND.to_owned(),
        checked: vec![Kind::Nan, Kind::Inf],
        ..Run::default()
    };
    let mut capture = Capture { width, height, beauty, run, ..Capture::default() };
    capture.findings = findings(&capture, found, &name);
    mark_negatives(&mut capture);
    capture
}

fn findings(capture: &Capture, mut found: Vec<Finding>, file: &str) -> Findings {
    found.retain(|finding| !finding.pixels.is_empty());
    found.sort_by_key(|finding| Reverse(finding.pixels.len()));
    let mut findings = Findings::default();
    for (fault, Finding { kind, what, pixels }) in (0..).zip(found) {
        findings.faults.push(Fault {
            kind,
            place: Frame { file: file.to_owned(), ..Frame::default() },
            pixels: pixels.len() as u64,
            events: pixels.len() as u64,
            first_pixel: pixels.iter().min().map(|&pixel| capture.coordinates(pixel)),
            cause: Cause::Message(format!(
                "{what} is {}",
                if kind == Kind::Nan { "NaN" } else { "infinite" }
            )),
        });
        findings.sightings.extend(pixels.into_iter().map(|pixel| Sighting {
            pixel,
            fault,
            events: 1,
            evidence: None,
        }));
    }
    findings.sightings.sort_by_key(|sighting| sighting.pixel);
    findings
}

fn mark_negatives(capture: &mut Capture) {
    let below_zero = |rgb: &[f32; 3]| {
        rgb.iter()
            .filter(|value| value.is_finite() && **value < 0.0)
            .map(|value| -value)
            .fold(f32::NAN, f32::max)
    };
    let count = capture.beauty.iter().filter(|rgb| !below_zero(rgb).is_nan()).count();
    if count > 0 {
        let values = Values::Scalars(capture.beauty.iter().map(below_zero).collect());
        capture.channels.push(Channel { name: Channel::NEGATIVE.to_owned(), values });
        capture.run.notices.push(format!("the colour is negative in {}", counted(count as u64, "pixel")));
    }
}
