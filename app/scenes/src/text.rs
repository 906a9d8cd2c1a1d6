//! Lines and numbers, as the text formats write them.

use std::io::BufRead;

use crate::Cause;
use crate::error::malformed;

/// A name from a file, cut short: it is copied into every label and instance that it names.
pub fn name(text: &str) -> String {
    format!("{text:.200}")
}

pub fn without_bom(bytes: &[u8]) -> Result<&[u8], Cause> {
    match bytes {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Err(Cause::Utf16),
        [0xef, 0xbb, 0xbf, rest @ ..] => Ok(rest),
        _ => Ok(bytes),
    }
}

pub fn skip_bom(reader: &mut dyn BufRead) -> Result<(), Cause> {
    let start = reader.fill_buf()?;
    let bom_bytes = start.len() - without_bom(start)?.len();
    reader.consume(bom_bytes);
    Ok(())
}

/// Calls `visit` with the line number, keyword and remainder of each statement of an OBJ or MTL file.
///
/// Lines end in LF, CRLF or CR, and a backslash continues one. An error is given the line's number.
pub fn for_each_statement(
    reader: &mut dyn BufRead,
    mut visit: impl FnMut(u64, &str, &str) -> Result<(), Cause>,
) -> Result<(), Cause> {
    let mut visit = |number, statement: &str| {
        let statement = statement.trim_ascii();
        let (keyword, rest) = statement.split_at(statement.bytes().take_while(|byte| *byte > b' ').count());
        visit(number, keyword, rest.trim_ascii_start()).map_err(|cause| cause.at(format!("line {number}")))
    };
    skip_bom(reader)?;
    let (mut bytes, mut continued, mut number) = (Vec::new(), String::new(), 0);
    while reader.read_until(b'\n', &mut bytes)? > 0 {
        let text = str::from_utf8(&bytes).map_or_else(|_| String::from_utf8_lossy(&bytes), Into::into);
        for line in text.trim_ascii_end().split('\r') {
            number += 1;
            let line = without_comment(line).trim_ascii_end();
            if let Some(start) = line.strip_suffix('\\') {
                continued.extend([start, " "]);
            } else if continued.is_empty() {
                visit(number, line)?;
            } else {
                visit(number, &(std::mem::take(&mut continued) + line))?;
            }
        }
        bytes.clear();
    }
    visit(number, &continued)
}

/// A `#` starts a comment only where it starts a word, which leaves `1.#INF` and `map#2.png` whole. 3ds Max
/// names materials `Material #25`, so a digit after it keeps it too, unless it starts the line.
fn without_comment(line: &str) -> &str {
    let starts_comment = |&(at, _): &(usize, &str)| {
        let (before, after) = (&line[..at], &line[at + 1..]);
        before.trim_ascii().is_empty()
            || (before.ends_with([' ', '\t'])
                && !(after.starts_with(|c: char| c.is_ascii_digit()) && is_naming(line)))
    };
    line.match_indices('#').find(starts_comment).map_or(line, |(at, _)| &line[..at])
}

fn is_naming(line: &str) -> bool {
    !matches!(line.split_ascii_whitespace().next(), Some("v" | "vt" | "vn" | "f"))
}

/// Also reads what C runtimes print for values that are not finite: `-nan(ind)`, `1.#QNAN`, `1.#INF`.
pub fn number(word: &str) -> Result<f64, Cause> {
    word.parse().or_else(|_| match word.to_ascii_lowercase() {
        lower if lower.contains("#inf") => {
            Ok(if word.starts_with('-') { f64::NEG_INFINITY } else { f64::INFINITY })
        }
        lower if ["#ind", "#qnan", "#snan", "nan("].iter().any(|mark| lower.contains(mark)) => Ok(f64::NAN),
        _ if word.replace(',', ".").parse::<f64>().is_ok() => {
            Err(malformed!("\"{word:.40}\" has a decimal comma; numbers need a decimal point"))
        }
        _ => Err(malformed!("\"{word:.40}\" is not a number")),
    })
}

/// Up to `N` numbers, and how many there were. Those not given are 0.
pub fn numbers<const N: usize>(text: &str, least: usize) -> Result<([f64; N], usize), Cause> {
    let (mut values, mut count) = ([0.0; N], 0);
    for (value, word) in values.iter_mut().zip(text.split_ascii_whitespace()) {
        *value = number(word)?;
        count += 1;
    }
    if count < least {
        return Err(malformed!("it has {count} numbers but needs {least}; is the file truncated?"));
    }
    Ok((values, count))
}
