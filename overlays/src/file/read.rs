//! From a file to the capture that it holds.

use exr::meta::attribute::{AttributeValue, SampleType};

use super::exr_io::Decoder;
use super::manifest::{COLOUR_COMPONENTS, Manifest, Shape, Stored, checksum};
use super::{CHECKSUM, EVIDENCE, FORMAT, FORMAT_VERSION, MANIFEST, SIGHTINGS, TRACES, records, validate};
use crate::{Capture, Channel, Findings, Refusal, Values};

/// What one attribute may inflate to.
const MAX_INFLATED_BYTES: usize = 1 << 31;

/// Any attribute will do, so that damage to some does not pass a capture off as a plain image.
pub fn is_capture(decoder: &Decoder) -> bool {
    [FORMAT, MANIFEST, SIGHTINGS, EVIDENCE, TRACES, CHECKSUM]
        .iter()
        .any(|name| decoder.attribute(name).is_some())
}

pub fn capture(decoder: Decoder) -> Result<Capture, Refusal> {
    match integer(&decoder, FORMAT)? {
        1..=FORMAT_VERSION => {}
        ..=0 => return Err(missing(FORMAT)),
        version => return Err(Refusal::Newer { version }),
    }
    let [json, sightings, evidence, traces] =
        [MANIFEST, SIGHTINGS, EVIDENCE, TRACES].map(|name| stored(&decoder, name));
    let (json, sightings, evidence, traces) = (json?, sightings?, evidence?, traces?);
    let expected_checksum = integer(&decoder, CHECKSUM)?;
    let manifest: Manifest = serde_json::from_slice(&json).map_err(|error| unreadable(MANIFEST, error))?;
    // The tables are unpacked beside the pixels. If both fail, the checksum is the better reason.
    let (pixels, (unpacked_sightings, unpacked_evidence)) = rayon::join(
        || pixels(decoder, &manifest),
        || {
            rayon::join(
                || {
                    records::unpack_sightings(&inflate(&sightings, SIGHTINGS)?)
                        .ok_or_else(|| missing(SIGHTINGS))
                },
                || records::unpack_evidence(&inflate(&evidence, EVIDENCE)?).ok_or_else(|| missing(EVIDENCE)),
            )
        },
    );
    let (beauty, channels) = pixels?;
    if checksum([&json, &sightings, &evidence, &traces], &beauty, &channels) != expected_checksum {
        return Err(Refusal::damaged("its checksum does not match"));
    }

    let (sightings, evidence) = (unpacked_sightings?, unpacked_evidence?);
    let traces =
        serde_json::from_slice(&inflate(&traces, TRACES)?).map_err(|error| unreadable(TRACES, error))?;
    let Manifest { width, height, run, faults, sites, allocations, objects, materials, .. } = manifest;
    let Manifest { scene_problems, unchecked, excerpts, .. } = manifest;
    let findings = Findings { faults, sightings, evidence, sites, allocations };
    let capture = Capture {
        width,
        height,
        beauty,
        channels,
        findings,
        run,
        objects,
        materials,
        scene_problems,
        unchecked,
        excerpts,
        traces,
    };
    validate::run(&capture)?;
    Ok(capture)
}

fn missing(name: &str) -> Refusal {
    Refusal::Damaged(format!("{name} is missing or malformed"))
}

fn unreadable(name: &str, cause: impl std::fmt::Display) -> Refusal {
    Refusal::Damaged(format!("{name}: {cause}"))
}

fn integer(decoder: &Decoder, name: &str) -> Result<i32, Refusal> {
    decoder.attribute(name).and_then(|value| value.to_i32().ok()).ok_or_else(|| missing(name))
}

fn stored(decoder: &Decoder, name: &str) -> Result<Vec<u8>, Refusal> {
    match decoder.attribute(name) {
        Some(AttributeValue::Text(text)) => Ok(text.as_slice().to_vec()),
        Some(AttributeValue::Custom { bytes, .. }) => Ok(bytes.to_vec()),
        _ => Err(missing(name)),
    }
}

fn inflate(bytes: &[u8], name: &str) -> Result<Vec<u8>, Refusal> {
    miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(bytes, MAX_INFLATED_BYTES)
        .map_err(|error| unreadable(name, error))
}

/// The picture, and the manifest's channels.
fn pixels(decoder: Decoder, manifest: &Manifest) -> Result<(Vec<[f32; 3]>, Vec<Channel>), Refusal> {
    let pixel_count = manifest.width as usize * manifest.height as usize;
    if ![decoder.size(), [0, 0]].contains(&[manifest.width, manifest.height]) {
        return Err(Refusal::damaged("its size is not the one in its manifest"));
    }
    let colour = Stored {
        name: String::new(),
        shape: Shape::Vectors,
        components: COLOUR_COMPONENTS.map(From::from).into(),
    };
    let wanted: Vec<&Stored> =
        manifest.channels.iter().chain(manifest.has_picture.then_some(&colour)).collect();
    let mut values =
        wanted.iter().map(|stored| stored.shape.zeroed(pixel_count)).collect::<Result<Vec<_>, _>>()?;
    if pixel_count > 0 {
        let destinations = destinations(&decoder.channels(), &wanted)?;
        decoder.read(|channel, first_pixel, words| {
            if let Some((index, component)) = destinations[channel] {
                let stride = wanted[index].components.len();
                let slots = &mut values[index].words_mut()[first_pixel * stride + component..];
                words.iter().enumerate().for_each(|(x, &word)| slots[x * stride] = word);
            }
        })?;
    }
    let beauty = match values.pop_if(|_| manifest.has_picture) {
        Some(Values::Vectors(colours)) => colours,
        _ => Vec::new(),
    };
    let channels =
        wanted.iter().zip(values).map(|(stored, values)| Channel { name: stored.name.clone(), values });
    Ok((beauty, channels.collect()))
}

/// For each of the file's channels, which of `wanted` it belongs to and as which component.
fn destinations(
    present: &[(String, SampleType)],
    wanted: &[&Stored],
) -> Result<Vec<Option<(usize, usize)>>, Refusal> {
    let mut destinations = vec![None; present.len()];
    for (index, stored) in wanted.iter().enumerate() {
        if stored.components.len() != stored.shape.suffixes().len() {
            return Err(missing(MANIFEST));
        }
        for (component, name) in stored.components.iter().enumerate() {
            let found = present
                .iter()
                .position(|channel| (&channel.0, channel.1) == (name, stored.shape.sample_type()));
            let free = found.filter(|&channel| destinations[channel].is_none());
            destinations[free.ok_or_else(|| missing(&format!("channel {name}")))?] = Some((index, component));
        }
    }
    Ok(destinations)
}
