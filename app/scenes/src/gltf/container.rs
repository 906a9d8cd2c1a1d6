//! From a file's bytes to its JSON document and its binary chunk.
//!
//! ```text
//! GLB:  "glTF" version length │ length "JSON" text │ length "BIN\0" bytes │ other chunks
//! ```

use bytes::{Buf, Bytes};
use serde_json::Value;

use super::schema::Document;
use crate::builder::Builder;
use crate::error::malformed;
use crate::{Cause, text};

pub fn read(file: Bytes, builder: &mut Builder) -> Result<(Document, Option<Bytes>), Cause> {
    if file.starts_with(b"glTF") {
        let (json, binary) = split_glb(file, builder)?;
        // Some exporters pad the text with zeros, not spaces.
        let end = json.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        return Ok((parse(&json[..end])?, binary));
    }
    if !text::without_bom(&file)?.trim_ascii_start().starts_with(b"{") {
        return Err(malformed!("it starts with neither GLB's magic number (\"glTF\") nor a JSON object"));
    }
    Ok((parse(&file)?, None))
}

fn split_glb(mut rest: Bytes, builder: &mut Builder) -> Result<(Bytes, Option<Bytes>), Cause> {
    let file_bytes = rest.len();
    if file_bytes < 12 {
        return Err(Cause::Truncated("it ends inside the GLB header".to_owned()));
    }
    let [_magic, version, length] = [(); 3].map(|()| rest.get_u32_le() as usize);
    if version != 2 {
        return Err(Cause::Unsupported(format!("version {version} of GLB")));
    }
    if length < file_bytes {
        builder.problem(format!(
            "the GLB header gives a length of {length} bytes, but the file has {file_bytes}"
        ));
        rest.truncate(length.saturating_sub(12));
    }

    let (mut json, mut binary) = (None, None);
    while !rest.is_empty() {
        if rest.len() < 8 {
            return Err(Cause::Truncated("it ends inside the header of a GLB chunk".to_owned()));
        }
        let (chunk_bytes, kind) = (rest.get_u32_le() as usize, rest.get_u32_le().to_le_bytes());
        let name = kind.escape_ascii().to_string().replace("\\x00", "");
        if chunk_bytes > rest.len() {
            let left = rest.len();
            return Err(Cause::Truncated(format!(
                "the {name} chunk's length is {chunk_bytes} bytes, but {left} are left"
            )));
        }
        if !chunk_bytes.is_multiple_of(4) {
            builder.problem(format!("the {name} chunk's length, {chunk_bytes}, is not aligned to 4 bytes"));
        }
        let chunk = rest.split_to(chunk_bytes);
        match &kind {
            b"JSON" => json = json.or(Some(chunk)),
            b"BIN\0" => binary = binary.or(Some(chunk)),
            _ => {}
        }
    }
    if length > file_bytes {
        return Err(Cause::Truncated(format!(
            "its header gives a length of {length} bytes, but it has {file_bytes}"
        )));
    }
    Ok((json.ok_or_else(|| malformed!("the GLB file has no JSON chunk"))?, binary))
}

fn parse(json: &[u8]) -> Result<Document, Cause> {
    let json = text::without_bom(json)?;
    let document: Document = serde_json::from_slice(json).or_else(|_| parse_leniently(json))?;
    check_version(&document.asset.version)?;
    Ok(document)
}

/// The slower way, for JSON that is written oddly but leaves no doubt about the scene.
fn parse_leniently(json: &[u8]) -> Result<Document, Cause> {
    let json = &without_non_finite_bounds(json);
    let mut value: Value = serde_json::from_slice(json).map_err(|error| explain(json, &error))?;
    // glTF 1.0 has objects where 2.0 has arrays, so its version explains more than an error would.
    check_version(value["asset"]["version"].as_str().unwrap_or_default())?;
    normalize(&mut value);
    serde_json::from_value(value).map_err(|unlocated| {
        // Only an error in the text has a line.
        explain(json, &serde_json::from_slice::<Document>(json).err().unwrap_or(unlocated))
    })
}

/// Empties each `"min": [...]` and `"max": [...]` that holds `NaN`, `Infinity` or `null`, keeping lines and columns.
///
/// Exporters compute these bounds from the data. One bad vertex makes Python write `NaN` there, and JavaScript
/// `null`, and that vertex is what the user came to find.
fn without_non_finite_bounds(json: &[u8]) -> Vec<u8> {
    let list_at = |at: usize| {
        let rest = json[at..].strip_prefix(b"\"min\"").or_else(|| json[at..].strip_prefix(b"\"max\""))?;
        let list = rest.trim_ascii_start().strip_prefix(b":")?.trim_ascii_start().strip_prefix(b"[")?;
        let (start, length) = (json.len() - list.len(), list.iter().position(|byte| b"]\"".contains(byte))?);
        // Each of the three words has an N, and no number has.
        list[..length].iter().any(|byte| b"Nn".contains(byte)).then_some(start..start + length)
    };
    let mut cleaned = json.to_vec();
    for at in (0..json.len()).filter_map(list_at).flatten().filter(|&at| json[at] != b'\n') {
        cleaned[at] = b' ';
    }
    cleaned
}

/// Takes a field that is `null` as absent, and `3.0` or `3e0` as the integer that glTF lets it stand for.
fn normalize(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(normalize),
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(normalize);
        }
        _ => {
            if let Some(number) = value.as_f64().filter(|&number| number == f64::from(number as u32)) {
                *value = (number as u32).into();
            }
        }
    }
}

fn check_version(version: &str) -> Result<(), Cause> {
    match version.split('.').next() {
        Some("2") => Ok(()),
        Some("") => Err(malformed!("the JSON is not glTF: it has no asset.version")),
        _ => Err(Cause::Unsupported(format!("version {version} of glTF"))),
    }
}

/// Words a parser's error, with the key before it and, if it is a number that is not finite, the word at it.
fn explain(json: &[u8], error: &serde_json::Error) -> Cause {
    if error.is_eof() {
        return Cause::Truncated(format!("the JSON breaks off at line {}", error.line()));
    }
    let lines_before = json.split_inclusive(|&byte| byte == b'\n').take(error.line().saturating_sub(1));
    let offset = lines_before.map(<[u8]>::len).sum::<usize>() + error.column().saturating_sub(1);
    let (before, after) = json.split_at(offset.min(json.len()));
    let is_delimiter = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"+-.".contains(byte);
    let word =
        [before.rsplit(is_delimiter).next(), after.split(is_delimiter).next()].map(Option::unwrap_or_default);
    let word = String::from_utf8_lossy(&word.concat()).into_owned();
    let through_key = &before[..before.iter().rposition(|&byte| byte == b':').unwrap_or(0)];
    let key = String::from_utf8_lossy(through_key.rsplit(|&byte| byte == b'"').nth(1).unwrap_or_default());
    match word.parse::<f64>() {
        Ok(number) if !number.is_finite() => {
            malformed!(
                "line {}: {word} in \"{key:.40}\" is not finite ({number}), so it is out of range",
                error.line()
            )
        }
        _ if error.is_syntax() => malformed!("invalid JSON: {error}"),
        _ => malformed!("invalid glTF near \"{key:.40}\": {error}"),
    }
}
