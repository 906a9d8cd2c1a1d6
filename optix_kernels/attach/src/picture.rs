//! Finds the application's own picture: an allocation of the image's size that a launch writes.
//!
//! After each launch the picture is copied on the device, which takes microseconds, and the copy is read back
//! with the other results. By then the application may have freed the original, or used it for something
//! else.

use std::collections::HashMap;
use std::sync::Arc;

use half::f16;
use hotpixel_devices::{Buffer, Result};

use crate::Options;
use crate::allocations::{Allocations, Entry};
use crate::remote::Remote;

const MAX_CANDIDATES: usize = 8;
/// How many launches an allocation is watched through before it is taken for an input.
const MAX_WATCHES: u32 = 3;
const SAMPLED_ROWS: u64 = 16;

/// In the order of preference.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Format {
    Rgba8,
    Rgba32,
    Rgb32,
    Rgba16,
    Rgb16,
    Rgb8,
}

impl Format {
    const ALL: [Self; 6] = [Self::Rgba8, Self::Rgba32, Self::Rgb32, Self::Rgba16, Self::Rgb16, Self::Rgb8];

    /// The size of a component, and how many a pixel has.
    fn shape(self) -> (usize, usize) {
        match self {
            Self::Rgba8 => (1, 4),
            Self::Rgba32 => (4, 4),
            Self::Rgb32 => (4, 3),
            Self::Rgba16 => (2, 4),
            Self::Rgb16 => (2, 3),
            Self::Rgb8 => (1, 3),
        }
    }

    fn pixel_bytes(self) -> usize {
        self.shape().0 * self.shape().1
    }

    fn name(self) -> String {
        let (bytes, count) = self.shape();
        format!("{} {}", ["8-bit", "half", "float"][bytes / 2], &"RGBA"[..count])
    }

    fn components(self, pixel: &[u8]) -> [f32; 4] {
        let mut components = [1.0; 4];
        for (component, bytes) in components.iter_mut().zip(pixel.chunks_exact(self.shape().0)) {
            *component = match *bytes {
                [a, b, c, d] => f32::from_le_bytes([a, b, c, d]),
                [a, b] => f16::from_le_bytes([a, b]).to_f32(),
                _ => f32::from(bytes[0]) / 255.0,
            };
        }
        components
    }

    /// Bytes are taken to be sRGB. An alpha above 1 is taken for the count that an accumulated sum is divided
    /// by.
    fn linear(self, pixel: &[u8]) -> [f32; 3] {
        let [red, green, blue, alpha] = self.components(pixel);
        [red, green, blue].map(|value| match self.shape().0 {
            1 => hotpixel_overlays::linear_from_srgb(value),
            _ => value / alpha.max(1.0),
        })
    }

    /// Tells colours from the normals, ids and random number states that fill buffers of the same size.
    fn looks_like_colours(self, pixels: &[u8]) -> bool {
        let is_colour = |pixel: &&[u8]| match self.components(pixel) {
            [.., alpha] if self == Self::Rgba8 => alpha == 1.0,
            [colour @ .., _] => colour.iter().all(|&value| value == 0.0 || (1e-12..1e9).contains(&value)),
        };
        let pixels = pixels.chunks_exact(self.pixel_bytes());
        4 * pixels.clone().filter(is_colour).count() >= 3 * pixels.len()
    }
}

#[derive(Debug, Clone)]
struct Candidate {
    entry: Entry,
    format: Format,
    row_bytes: u64,
    /// Whether the launch's arguments point to it.
    named: bool,
}

impl Candidate {
    fn new(entry: &Entry, size: [u32; 2], words: &[u64]) -> Option<Self> {
        let [width, height] = size.map(u64::from);
        let packed = |format: Format| width * format.pixel_bytes() as u64;
        let (format, row_bytes) = if entry.pitch_bytes == 0 {
            let exact = Format::ALL.into_iter().find(|&format| entry.size_bytes == packed(format) * height);
            // Caching allocators round sizes up to a power of two.
            let rounded = entry.size_bytes == (packed(Format::Rgba32) * height).next_power_of_two();
            exact.or(rounded.then_some(Format::Rgba32)).map(|format| (format, packed(format)))?
        } else {
            let fits = |&format: &Format| packed(format).next_multiple_of(512) == entry.pitch_bytes;
            let format = Format::ALL.into_iter().find(fits)?;
            (entry.size_bytes == entry.pitch_bytes * height).then_some((format, entry.pitch_bytes))?
        };
        Some(Self { entry: entry.clone(), format, row_bytes, named: words.contains(&entry.start) })
    }

    fn sample(&self, remote: &Remote, size: [u32; 2]) -> Result<Vec<u8>> {
        let mut sample = Vec::new();
        for row in (0..SAMPLED_ROWS).map(|step| (2 * step + 1) * u64::from(size[1]) / (2 * SAMPLED_ROWS)) {
            let pixel_row_bytes = u64::from(size[0]) * self.format.pixel_bytes() as u64;
            sample.extend(remote.read_bytes(self.entry.start + row * self.row_bytes, pixel_row_bytes)?);
        }
        Ok(sample)
    }

    fn name(&self) -> String {
        format!("{} ({})", self.entry.label(), self.format.name())
    }
}

/// A picture as it was read back.
#[derive(Debug)]
pub struct Picture {
    source: Candidate,
    /// Empty for one that was only found.
    bytes: Vec<u8>,
}

impl Picture {
    pub fn name(&self) -> String {
        self.source.name()
    }

    pub fn linear(&self, width: u32) -> Vec<[f32; 3]> {
        let Candidate { format, row_bytes, .. } = self.source;
        let rows = self.bytes.chunks_exact(row_bytes as usize);
        let pixels = rows.flat_map(|row| row.chunks_exact(format.pixel_bytes()).take(width as usize));
        pixels.map(|pixel| format.linear(pixel)).collect()
    }
}

/// Follows the launches of one image size.
#[derive(Default)]
pub struct Finder {
    size: [u32; 2],
    /// By allocation number: whether what was written looked like colours.
    written: HashMap<u32, bool>,
    /// By allocation number, and whether the launch named it.
    watches: HashMap<(u32, bool), u32>,
    /// For the launch in progress, with samples from before it of those that are being watched.
    candidates: Vec<(Candidate, Option<Vec<u8>>)>,
    /// Likeliest first.
    found: Vec<Candidate>,
    /// Of the first of `found`.
    copies: Vec<Buffer>,
}

impl Finder {
    pub fn new(size: [u32; 2]) -> Self {
        Self { size, ..Self::default() }
    }

    pub fn before_launch(
        &mut self,
        remote: &Remote,
        allocations: &Allocations,
        words: &[u64],
        options: &Options,
    ) -> Result<()> {
        let wanted =
            allocations.live().filter(|entry| options.picture.is_none_or(|number| number == entry.number));
        let mut candidates: Vec<_> =
            wanted.filter_map(|entry| Candidate::new(entry, self.size, words)).collect();
        candidates.sort_by_key(|candidate| !candidate.named);
        let mut watched = 0;
        self.candidates.clear();
        for candidate in candidates {
            let number = candidate.entry.number;
            let watches = self.watches.entry((number, candidate.named)).or_default();
            if options.picture.is_some() || self.written.contains_key(&number) {
                self.candidates.push((candidate, None));
            } else if *watches < MAX_WATCHES && watched < MAX_CANDIDATES {
                (*watches, watched) = (*watches + 1, watched + 1);
                let before = candidate.sample(remote, self.size)?;
                self.candidates.push((candidate, Some(before)));
            }
        }
        Ok(())
    }

    pub fn after_launch(&mut self, remote: &Arc<Remote>, options: &Options) -> Result<()> {
        let mut found = Vec::new();
        for (candidate, before) in std::mem::take(&mut self.candidates) {
            if let Some(before) = before {
                let after = candidate.sample(remote, self.size)?;
                if after == before {
                    continue;
                }
                self.written.insert(candidate.entry.number, candidate.format.looks_like_colours(&after));
            }
            found.push(candidate);
        }
        let is_data = |candidate: &Candidate| self.written.get(&candidate.entry.number) == Some(&false);
        found.sort_by_key(|candidate| {
            (is_data(candidate), !candidate.named, candidate.format, candidate.entry.number)
        });
        found.truncate(MAX_CANDIDATES);
        if found.is_empty() {
            return Ok(());
        }
        self.found.clear();
        let mut spare = std::mem::take(&mut self.copies);
        for candidate in found.iter().take(if options.live { MAX_CANDIDATES } else { 1 }) {
            let size_bytes = candidate.row_bytes * u64::from(self.size[1]);
            let reused = spare.extract_if(.., |copy| copy.size_bytes() == size_bytes).next();
            let copy = reused.map_or_else(|| Buffer::zeroed(remote.clone(), size_bytes), Ok)?;
            remote.copy(copy.address(), candidate.entry.start, size_bytes)?;
            self.copies.push(copy);
        }
        self.found = found;
        Ok(())
    }

    pub fn read(&self) -> Result<Vec<Arc<Picture>>> {
        let mut copies = self.copies.iter();
        let mut read = |source: &Candidate| {
            let bytes =
                copies.next().map_or(Ok(Vec::new()), |copy| copy.read(0, copy.size_bytes() as usize))?;
            Ok(Arc::new(Picture { source: source.clone(), bytes }))
        };
        self.found.iter().map(&mut read).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn candidate(size_bytes: u64, pitch_bytes: u64) -> Option<Candidate> {
        let allocator = "cudaMalloc".to_owned();
        Candidate::new(
            &Entry { start: 512, size_bytes, pitch_bytes, number: 1, allocator, freed: false },
            [100, 10],
            &[],
        )
    }

    #[test]
    fn the_size_of_an_allocation_tells_its_format() {
        let format = |size_bytes, pitch_bytes| candidate(size_bytes, pitch_bytes).map(|found| found.format);
        assert_eq!(format(4000, 0), Some(Format::Rgba8));
        assert_eq!(format(8000, 0), Some(Format::Rgba16));
        assert_eq!(format(12000, 0), Some(Format::Rgb32));
        assert_eq!(format(16384, 0), Some(Format::Rgba32));
        assert_eq!(format(20480, 2048), Some(Format::Rgba32));
        assert_eq!(format(4001, 0), None);
        assert_eq!(format(4096, 2048), None);
    }

    #[test]
    fn every_format_gives_linear_colours() {
        let halves = [0.25, 0.5, 2.0, 1.0].map(f16::from_f32);
        assert_eq!(Format::Rgba16.linear(bytemuck::bytes_of(&halves)), [0.25, 0.5, 2.0]);
        assert_eq!(Format::Rgba32.linear(bytemuck::bytes_of(&[2.0_f32, 4.0, 16.0, 8.0])), [0.25, 0.5, 2.0]);
        let [black, middle, white] = Format::Rgb8.linear(&[0, 188, 255]);
        assert!(black == 0.0 && (middle - 0.5).abs() < 0.005 && white == 1.0);
    }

    #[test]
    fn normals_and_depths_are_not_taken_for_colours() {
        assert!(Format::Rgb32.looks_like_colours(bytemuck::bytes_of(&[0.0_f32, 0.5, 30.0])));
        assert!(!Format::Rgb32.looks_like_colours(bytemuck::bytes_of(&[0.0_f32, -0.6, 0.8])));
        assert!(!Format::Rgba8.looks_like_colours(&12.5_f32.to_le_bytes()));
    }
}
