//! OpenEXR a line at a time, on all cores, without a second copy of the frame.

use std::collections::{HashMap, HashSet};
use std::io::{Cursor, Seek, Write};

use exr::block::chunk::{Chunk, CompressedBlock, CompressedScanLineBlock};
use exr::block::reader::Reader;
use exr::block::writer::ChunksWriter;
use exr::block::{BlockIndex, UncompressedBlock};
use exr::meta::BlockDescription;
use exr::meta::attribute::{AttributeValue, ChannelDescription, LineOrder, SampleType, Text};
use exr::meta::header::Header;
use exr::prelude::{Compression, LayerAttributes, Vec2, f16};
use rayon::prelude::*;

use super::{SIGNATURE, check_size};
use crate::Refusal;

/// What ZIP compression puts in a block.
const BLOCK_ROWS: usize = 16;
/// Far above what real files have; a header that asks for more is damaged.
const MAX_BLOCK_BYTES: usize = 1 << 30;

/// Enough to keep every core busy, and few enough that their memory is used again instead of being mapped anew.
fn blocks_at_once() -> usize {
    4 * rayon::current_num_threads()
}

/// One channel to write: every `stride`th of `words`, which hold floats or integers.
pub struct Samples<'a> {
    pub name: String,
    pub sample_type: SampleType,
    pub words: &'a [u32],
    pub stride: usize,
}

pub fn write(
    out: impl Write + Seek,
    [width, height]: [usize; 2],
    mut channels: Vec<Samples>,
    attributes: Vec<(&str, AttributeValue)>,
) -> exr::error::UnitResult {
    channels.sort_by(|a, b| a.name.cmp(&b.name));
    let describe = |channel: &Samples| ChannelDescription::named(text(&channel.name), channel.sample_type);
    let attributes = LayerAttributes {
        software_name: Some(text(&format!("{SIGNATURE} {}", env!("CARGO_PKG_VERSION")))),
        other: attributes.into_iter().map(|(name, value)| (text(name), value)).collect(),
        ..LayerAttributes::default()
    };
    let header = Header::new(Text::default(), (width, height), channels.iter().map(describe).collect())
        .with_encoding(Compression::ZIP16, BlockDescription::ScanLines, LineOrder::Increasing)
        .with_attributes(attributes);

    let compress = |&block: &usize| {
        let rows = block * BLOCK_ROWS..height.min((block + 1) * BLOCK_ROWS);
        let mut words = vec![0; rows.len() * channels.len() * width];
        let lines = rows.clone().flat_map(|y| channels.iter().map(move |channel| (y, channel)));
        for ((y, channel), line) in lines.zip(words.chunks_exact_mut(width)) {
            let samples = &channel.words[y * width * channel.stride..];
            line.iter_mut().enumerate().for_each(|(x, word)| *word = samples[x * channel.stride].to_le());
        }
        let bytes = bytemuck::cast_slice(&words);
        let lines =
            CompressedScanLineBlock { y_coordinate: rows.start as i32, compressed_pixels_le: zip(bytes) };
        (block, Chunk { layer_index: 0, compressed_block: CompressedBlock::ScanLine(lines) })
    };
    exr::block::write(out, [header].into_iter().collect(), true, |_, writer| {
        let blocks: Vec<usize> = (0..height.div_ceil(BLOCK_ROWS)).collect();
        blocks.chunks(blocks_at_once()).try_for_each(|blocks| {
            let chunks: Vec<_> = blocks.par_iter().map(compress).collect();
            chunks.into_iter().try_for_each(|(block, chunk)| writer.write_chunk(block, chunk))
        })
    })
}

/// OpenEXR's ZIP: even bytes, then odd bytes, as differences, deflated. The `exr` crate has it only at a
/// deflate level that takes several times as long on the noise of a render, for little gain.
fn zip(bytes: &[u8]) -> Vec<u8> {
    let pairs = bytes.as_chunks::<2>().0;
    let difference = |byte: u8, previous: u8| byte.wrapping_sub(previous).wrapping_add(128);
    let mut differences = vec![0; bytes.len()];
    let (even, odd) = differences.split_at_mut(pairs.len());
    // The first byte stands as it is, and the odd bytes go on from the last even one.
    (even[0], odd[0]) = (pairs[0][0], difference(pairs[0][1], pairs[pairs.len() - 1][0]));
    for index in 1..pairs.len() {
        even[index] = difference(pairs[index][0], pairs[index - 1][0]);
        odd[index] = difference(pairs[index][1], pairs[index - 1][1]);
    }
    let deflated = deflate(&differences);
    // A reader knows a block that was left as it is by its length.
    if deflated.len() < bytes.len() { deflated } else { bytes.to_vec() }
}

pub fn deflate(bytes: &[u8]) -> Vec<u8> {
    miniz_oxide::deflate::compress_to_vec_zlib(bytes, 1)
}

/// UTF-8, where the crate's own conversion is Latin-1.
pub fn text(text: &str) -> Text {
    Text::from_slice_unchecked(text.as_bytes())
}

/// Reads the first part of a file, and the others that cover the same pixels, at full resolution.
pub struct Decoder<'a>(Reader<Cursor<&'a [u8]>>);

impl<'a> Decoder<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self, Refusal> {
        let decoder = Self(Reader::read_from_buffered(Cursor::new(bytes), false)?);
        let header = decoder.header();
        check_size(header.layer_size.0 as u64, header.layer_size.1 as u64)?;
        // Each block has an 8-byte entry in the offset table, so a header cannot claim many without bytes.
        let blocks: usize = decoder.0.headers().iter().map(|header| header.chunk_count).sum();
        let block_bytes = |(_, part): (usize, &Header)| {
            part.max_block_pixel_size().min(part.layer_size).area() * part.channels.bytes_per_pixel
        };
        if blocks > bytes.len() / 8 || decoder.parts().any(|part| block_bytes(part) > MAX_BLOCK_BYTES) {
            return Err(Refusal::damaged("its header claims more pixels than the file holds"));
        }
        Ok(decoder)
    }

    fn header(&self) -> &Header {
        &self.0.headers()[0]
    }

    /// The parts that are read, with their numbers.
    fn parts(&self) -> impl Iterator<Item = (usize, &Header)> {
        let window = self.header().data_window();
        self.0.headers().iter().enumerate().filter(move |(_, part)| part.data_window() == window)
    }

    pub fn unread_parts(&self) -> usize {
        self.0.headers().len() - self.parts().count()
    }

    pub fn size(&self) -> [u32; 2] {
        [self.header().layer_size.0 as u32, self.header().layer_size.1 as u32]
    }

    /// Names and types, in the order that numbers them. After the first part, a bare name gets its part's as a layer.
    pub fn channels(&self) -> Vec<(String, SampleType)> {
        let string = |text: &Text| String::from_utf8_lossy(text.as_slice()).into_owned();
        let mut channels = Vec::new();
        for (number, part) in self.parts() {
            let layer = part.own_attributes.layer_name.as_ref().filter(|_| number > 0).map(string);
            channels.extend(part.channels.list.iter().map(|channel| match (&layer, string(&channel.name)) {
                (Some(layer), name) if !name.contains('.') => {
                    (format!("{layer}.{name}"), channel.sample_type)
                }
                (_, name) => (name, channel.sample_type),
            }));
        }
        channels
    }

    pub fn attribute(&self, name: &str) -> Option<&AttributeValue> {
        self.header().own_attributes.other.get(&text(name))
    }

    /// Calls `visit` with a channel's number, the index of a pixel, and the samples from there to the right;
    /// halves are widened to floats.
    pub fn read(self, mut visit: impl FnMut(usize, usize, &[u32]) + Send) -> Result<(), Refusal> {
        let meta_data = self.0.meta_data().clone();
        // For each part that is read, the number of its first channel.
        let (mut first_channels, mut count) = (HashMap::new(), 0);
        for (number, part) in self.parts() {
            first_channels.insert(number, count);
            count += part.channels.list.len();
        }
        let is_wanted =
            |block: BlockIndex| first_channels.contains_key(&block.layer) && block.level == Vec2(0, 0);
        let mut chunks = self.0.filter_chunks(false, |_, _, block| is_wanted(block))?;

        let mut corners = HashSet::new();
        let mut words = Vec::new();
        let mut visit_block = |block: UncompressedBlock| {
            let header = &meta_data.headers[block.index.layer];
            let bytes = block.index.pixel_size.area() * header.channels.bytes_per_pixel;
            // A block that comes twice stands in the place of a missing one.
            if block.data.len() != bytes
                || !is_wanted(block.index)
                || !corners.insert((block.index.layer, block.index.pixel_position))
            {
                return Err(Refusal::damaged("a block of pixels is not the one that it should be"));
            }
            for line in block.lines(&header.channels) {
                let (channel, Vec2(x, y)) = (line.location.channel, line.location.position);
                widen(line.value, header.channels.list[channel].sample_type, &mut words);
                visit(first_channels[&block.index.layer] + channel, y * header.layer_size.0 + x, &words);
            }
            Ok(())
        };

        // One core visits a batch while the others decompress the next.
        let decompress = |chunk| UncompressedBlock::decompress_chunk(chunk, &meta_data, false);
        let mut ready = Vec::new();
        loop {
            let batch = chunks.by_ref().take(blocks_at_once()).collect::<Result<Vec<_>, _>>()?;
            let (visited, next) = rayon::join(
                || ready.into_iter().try_for_each(&mut visit_block),
                || batch.into_par_iter().map(decompress).collect::<Result<Vec<_>, _>>(),
            );
            visited?;
            ready = next?;
            if ready.is_empty() {
                return Ok(());
            }
        }
    }
}

fn widen(bytes: &[u8], sample_type: SampleType, words: &mut Vec<u32>) {
    words.clear();
    if sample_type == SampleType::F16 {
        words.extend(bytes.as_chunks().0.iter().map(|&half| f16::from_ne_bytes(half).to_f32().to_bits()));
    } else {
        words.extend(bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)));
    }
}
