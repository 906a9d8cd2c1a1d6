//! Buffers and their views, all read and decompressed before anything else.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use bytes::Bytes;
use meshoptimizer_rs::{Limits, Workspace, codec};
use percent_encoding::percent_decode_str;

use super::lookup;
use super::schema::{Buffer, BufferView, Document, Meshopt};
use crate::Cause;
use crate::builder::Builder;
use crate::error::malformed;

pub struct Views {
    /// `None` for a view of a buffer that has no data, which is no fault until it is read.
    views: Vec<Option<Bytes>>,
    /// The size of the buffers, and of what was decompressed from them.
    pub held_bytes: u64,
}

impl Views {
    pub fn read(
        document: &Document,
        mut binary: Option<Bytes>,
        builder: &mut Builder,
    ) -> Result<Self, Cause> {
        let mut buffers = Vec::new();
        for (index, buffer) in document.buffers.iter().enumerate() {
            let bytes = read_buffer(buffer, binary.take(), builder);
            buffers.push(bytes.map_err(|cause| cause.at(format!("buffer {index}")))?);
        }
        let mut held_bytes = buffers.iter().flatten().map(|bytes| bytes.len() as u64).sum();
        let mut views = Vec::new();
        let mut compressed_left = held_bytes;
        for (index, view) in document.buffer_views.iter().enumerate() {
            let bytes = match &view.extensions.meshopt {
                None => slice(&buffers, view.buffer, view.byte_offset, view.byte_length),
                Some(meshopt) => decompress(&buffers, view, meshopt, &mut compressed_left).inspect(|_| {
                    held_bytes += view.byte_length as u64;
                }),
            };
            views.push(bytes.map_err(|cause| cause.at(format!("buffer view {index}")))?);
        }
        Ok(Self { views, held_bytes })
    }

    pub fn has_data(&self, index: usize) -> bool {
        self.views.get(index).is_some_and(Option::is_some)
    }

    pub fn get(&self, index: usize) -> Result<Bytes, Cause> {
        let view = lookup(&self.views, "buffer view", index)?.clone();
        view.ok_or_else(|| malformed!("the buffer of buffer view {index} has no data: it has no URI"))
    }
}

/// The bytes of a data URI or of a relative reference.
pub fn read_uri(uri: &str, builder: &mut Builder) -> Result<Bytes, Cause> {
    let Some(data) = uri.strip_prefix("data:") else {
        let name = percent_decode_str(uri).decode_utf8_lossy();
        return builder.read_reference(&name).map_err(|cause| cause.at(name));
    };
    match data.split_once(',') {
        Some((kind, text)) if kind.ends_with(";base64") => {
            let bytes = STANDARD_NO_PAD.decode(text.trim_end_matches('='));
            Ok(bytes.map_err(|error| malformed!("its data URI is not valid base64: {error}"))?.into())
        }
        Some((_, text)) => Ok(percent_decode_str(text).collect()),
        None => Err(malformed!("its data URI has no comma")),
    }
}

fn read_buffer(
    buffer: &Buffer,
    binary: Option<Bytes>,
    builder: &mut Builder,
) -> Result<Option<Bytes>, Cause> {
    let bytes = match (&buffer.uri, binary) {
        _ if buffer.extensions.meshopt.fallback => return Ok(None),
        (Some(uri), _) => read_uri(uri, builder)?,
        (None, Some(binary)) => binary,
        (None, None) => return Ok(None),
    };
    let (claimed, held) = (buffer.byte_length, bytes.len());
    if claimed > held {
        let name = buffer.uri.as_deref().filter(|uri| !uri.starts_with("data:")).unwrap_or("its data");
        return Err(malformed!("its byteLength is {claimed}, but {name} is truncated at {held} bytes"));
    }
    Ok(Some(bytes.slice(..claimed)))
}

fn slice(
    buffers: &[Option<Bytes>],
    buffer: usize,
    start: usize,
    length: usize,
) -> Result<Option<Bytes>, Cause> {
    let Some(bytes) = lookup(buffers, "buffer", buffer)? else { return Ok(None) };
    match start.checked_add(length) {
        Some(end) if end <= bytes.len() => Ok(Some(bytes.slice(start..end))),
        _ => Err(malformed!(
            "its length of {length} bytes at offset {start} is too long for buffer {buffer}, which has {}",
            bytes.len()
        )),
    }
}

/// `compressed_left` counts down the buffers' bytes, so that no stream is expanded many times over.
fn decompress(
    buffers: &[Option<Bytes>],
    view: &BufferView,
    meshopt: &Meshopt,
    compressed_left: &mut u64,
) -> Result<Option<Bytes>, Cause> {
    /// A run of equal vertices takes two bits for each 16 bytes, and nothing takes less.
    const BEST_RATIO: usize = 64;

    let Some(source) = slice(buffers, meshopt.buffer, meshopt.byte_offset, meshopt.byte_length)? else {
        return Ok(None);
    };
    let left = compressed_left.checked_sub(source.len() as u64);
    *compressed_left = left.ok_or_else(|| malformed!("its meshopt data overlaps that of other views"))?;
    if view.byte_length > BEST_RATIO * source.len() {
        return Err(malformed!("it claims {} bytes, more than its meshopt data can hold", view.byte_length));
    }
    let decode = || {
        let (mode, filter) = (codec::Mode::parse(&meshopt.mode)?, codec::Filter::parse(&meshopt.filter)?);
        let layout =
            codec::BufferView::new(mode, filter, meshopt.count as usize, meshopt.byte_stride as usize)?;
        layout.validate_parent(view.byte_length, None)?;
        layout.decode(&source, &mut Workspace::new(Limits { max_bytes: usize::MAX, max_work: u64::MAX }))
    };
    Ok(Some(decode().map_err(|error| malformed!("its meshopt data is damaged: {error}"))?.into()))
}
