//! The values after the header, read one record at a time in any encoding.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use super::header::{Element, Encoding, Header, Scalar};
use crate::error::malformed;
use crate::{Cause, text};

/// One element's values. Every coordinate and every index that can be in range fits an `f64` exactly.
#[derive(Default)]
pub struct Record {
    values: Vec<f64>,
    /// For each property, its part of `values`.
    ranges: Vec<Range<usize>>,
}

impl Record {
    pub fn list(&self, property: usize) -> &[f64] {
        &self.values[self.ranges[property].clone()]
    }

    /// Of properties that are not lists.
    pub fn scalars<const N: usize>(&self, properties: [usize; N]) -> [f64; N] {
        properties.map(|property| self.values[self.ranges[property].start])
    }
}

pub struct Body<'a> {
    /// A buffer of a known type, so that reading a few bytes is no dynamic call.
    reader: BufReader<&'a mut dyn BufRead>,
    encoding: Encoding,
    line_end: u8,
    /// In ASCII, the current line and how much of it has been read.
    line: String,
    line_position: usize,
}

impl<'a> Body<'a> {
    pub fn new(reader: &'a mut dyn BufRead, header: &Header) -> Self {
        Self {
            reader: BufReader::with_capacity(1 << 16, reader),
            encoding: header.encoding,
            line_end: header.line_end,
            line: String::new(),
            line_position: 0,
        }
    }

    /// Reads all the records of `element`. An error is given the record's number.
    pub fn for_each(
        &mut self,
        element: &Element,
        mut visit: impl FnMut(&Record) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        let mut record = Record::default();
        let count = if element.properties.is_empty() { 0 } else { element.count };
        for number in 0..count {
            self.read(element, &mut record).and_then(|()| visit(&record)).map_err(|cause| {
                let place = format!("{} {number} of {count}", element.name);
                match cause {
                    Cause::Io(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                        Cause::Truncated(format!("it ends at {place}"))
                    }
                    cause => cause.at(place),
                }
            })?;
        }
        Ok(())
    }

    fn read(&mut self, element: &Element, record: &mut Record) -> Result<(), Cause> {
        if self.encoding == Encoding::Ascii {
            self.next_line()?;
        }
        record.values.clear();
        record.ranges.clear();
        for property in &element.properties {
            let length = property.length.map_or(Ok(1.0), |length| self.value(length))?;
            if length != f64::from(length as u32) {
                return Err(malformed!("{length} is not the length of a list"));
            }
            let start = record.values.len();
            for _ in 0..length as u32 {
                record.values.push(self.value(property.scalar)?);
            }
            record.ranges.push(start..record.values.len());
        }
        Ok(())
    }

    #[inline]
    fn value(&mut self, scalar: Scalar) -> Result<f64, Cause> {
        if self.encoding == Encoding::Ascii {
            return self.word();
        }
        Ok(match scalar {
            Scalar::I8 => i8::from_le_bytes(self.little_endian()?).into(),
            Scalar::U8 => u8::from_le_bytes(self.little_endian()?).into(),
            Scalar::I16 => i16::from_le_bytes(self.little_endian()?).into(),
            Scalar::U16 => u16::from_le_bytes(self.little_endian()?).into(),
            Scalar::I32 => i32::from_le_bytes(self.little_endian()?).into(),
            Scalar::U32 => u32::from_le_bytes(self.little_endian()?).into(),
            Scalar::I64 => i64::from_le_bytes(self.little_endian()?) as f64,
            Scalar::U64 => u64::from_le_bytes(self.little_endian()?) as f64,
            Scalar::F32 => f32::from_le_bytes(self.little_endian()?).into(),
            Scalar::F64 => f64::from_le_bytes(self.little_endian()?),
        })
    }

    #[inline]
    fn little_endian<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.reader.read_exact(&mut bytes)?;
        if self.encoding == Encoding::BigEndian {
            bytes.reverse();
        }
        Ok(bytes)
    }

    /// Moves to the next line that is not blank. A record is one line, so that values which the header does not
    /// declare cannot shift all that follow.
    fn next_line(&mut self) -> Result<(), Cause> {
        let mut bytes = std::mem::take(&mut self.line).into_bytes();
        bytes.clear();
        while bytes.trim_ascii_start().is_empty() {
            if self.reader.read_until(self.line_end, &mut bytes)? == 0 {
                return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
            }
        }
        self.line =
            String::from_utf8(bytes).map_err(|_| malformed!("it is not text, though the format is ascii"))?;
        self.line_position = 0;
        Ok(())
    }

    fn word(&mut self) -> Result<f64, Cause> {
        let rest = self.line[self.line_position..].trim_ascii_start();
        match rest.split_ascii_whitespace().next() {
            Some(word) => {
                self.line_position = self.line.len() - rest.len() + word.len();
                text::number(word)
            }
            None if self.line.ends_with(char::from(self.line_end)) => {
                Err(malformed!("its line has fewer values than it declares"))
            }
            None => Err(io::Error::from(io::ErrorKind::UnexpectedEof).into()),
        }
    }
}
