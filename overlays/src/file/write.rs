//! From a capture to its file.

use std::io::{self, Seek, Write};

use exr::meta::attribute::{AttributeValue, SampleType};

use super::exr_io::{self, Samples, deflate, text};
use super::manifest::{COLOUR_COMPONENTS, Manifest, checksum};
use super::{CHECKSUM, EVIDENCE, FORMAT, FORMAT_VERSION, MANIFEST, SIGHTINGS, TRACES, records};
use crate::{Capture, Kind, Selection};

impl Capture {
    pub fn write_exr(&self, out: impl Write + Seek) -> io::Result<()> {
        let manifest = Manifest::of(self);
        let size =
            [self.width, self.height].map(|side| if self.pixel_count() == 0 { 1 } else { side as usize });
        let black = vec![0; if self.beauty.is_empty() { size[0] * size[1] * 3 } else { 0 }];
        let colour = if self.beauty.is_empty() { &black } else { bytemuck::cast_slice(&self.beauty) };
        // These are for other viewers; hotpixel itself reads the sightings.
        let heat = Kind::ALL.map(|kind| (kind, self.events_by_pixel(kind, &Selection::All)));

        let mut channels = interleaved(&COLOUR_COMPONENTS, SampleType::F32, colour);
        for (kind, events) in &heat {
            channels.extend(interleaved(&[kind.name()], SampleType::U32, events));
        }
        for (stored, channel) in manifest.channels.iter().zip(&self.channels) {
            channels.extend(interleaved(
                &stored.components,
                stored.shape.sample_type(),
                channel.values.words(),
            ));
        }
        exr_io::write(out, size, channels, self.attributes(&manifest)?).map_err(|error| match error {
            exr::error::Error::Io(error) => error,
            other => io::Error::other(other),
        })
    }

    fn attributes(&self, manifest: &Manifest) -> io::Result<Vec<(&'static str, AttributeValue)>> {
        let manifest = serde_json::to_string(manifest)?;
        let traces = deflate(&serde_json::to_vec(&self.traces)?);
        let (sightings, evidence) = rayon::join(
            || deflate(&records::pack_sightings(&self.findings.sightings)),
            || deflate(&records::pack_evidence(&self.findings.evidence)),
        );
        let checksum =
            checksum([manifest.as_bytes(), &sightings, &evidence, &traces], &self.beauty, &self.channels);
        let opaque =
            |bytes: Vec<u8>| AttributeValue::Custom { kind: text("hotpixelZlib"), bytes: bytes.into() };
        Ok(vec![
            (FORMAT, AttributeValue::I32(FORMAT_VERSION)),
            (CHECKSUM, AttributeValue::I32(checksum)),
            (MANIFEST, AttributeValue::Text(text(&manifest))),
            (SIGHTINGS, opaque(sightings)),
            (EVIDENCE, opaque(evidence)),
            (TRACES, opaque(traces)),
        ])
    }
}

/// A channel for each component; none if there are no pixels.
fn interleaved<'a>(names: &[impl AsRef<str>], sample_type: SampleType, words: &'a [u32]) -> Vec<Samples<'a>> {
    let stride = names.len();
    let components = names.iter().enumerate().filter(|_| !words.is_empty());
    components
        .map(|(index, name)| Samples {
            name: name.as_ref().to_owned(),
            sample_type,
            words: &words[index..],
            stride,
        })
        .collect()
}
