//! The header: which elements follow, and the properties of each.

use std::io::{BufRead, Read};

use crate::error::malformed;
use crate::{Cause, text};

const MOST_HEADER_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Ascii,
    LittleEndian,
    BigEndian,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

pub struct Property {
    pub name: String,
    /// For a list, the type of its length.
    pub length: Option<Scalar>,
    pub scalar: Scalar,
}

pub struct Element {
    pub name: String,
    pub count: u64,
    pub properties: Vec<Property>,
}

pub struct Header {
    pub encoding: Encoding,
    pub elements: Vec<Element>,
    /// The last byte of every line: LF, or CR where that stands alone, as Rhino writes it.
    pub line_end: u8,
    /// From MeshLab's `comment TextureFile NAME`.
    pub textures: Vec<String>,
}

impl Header {
    /// Leaves `reader` at the first element. Fails if a file of `size_bytes` cannot hold what the header claims.
    pub fn read(reader: &mut dyn BufRead, size_bytes: u64) -> Result<Self, Cause> {
        text::skip_bom(reader)?;
        let start = reader.fill_buf()?;
        let line_end = if matches!(start, [b'p', b'l', b'y', b'\r', next, ..] if !b"\r\n".contains(next)) {
            b'\r'
        } else {
            b'\n'
        };
        let mut header =
            Self { encoding: Encoding::Ascii, elements: Vec::new(), line_end, textures: Vec::new() };
        let mut reader = reader.take(MOST_HEADER_BYTES);
        for number in 1.. {
            let mut line = Vec::new();
            reader.read_until(line_end, &mut line)?;
            match String::from_utf8_lossy(&line).trim_ascii() {
                "ply" => {}
                _ if number == 1 => return Err(malformed!("it does not start with \"ply\"")),
                "end_header" => return header.check_claims(size_bytes).map(|()| header),
                _ if !line.ends_with(&[line_end]) => break,
                line => header.add_line(line).map_err(|cause| cause.at(format!("line {number}")))?,
            }
        }
        Err(Cause::Truncated("its header has no end_header".to_owned()))
    }

    fn add_line(&mut self, line: &str) -> Result<(), Cause> {
        let (length, scalar, name) = match line.split_ascii_whitespace().collect::<Vec<_>>()[..] {
            ["property", "list", length, scalar, name] => (Some(length), scalar, name),
            ["property", scalar, name] => (None, scalar, name),
            ref words => return self.add_declaration(line, words),
        };
        let element =
            self.elements.last_mut().ok_or_else(|| malformed!("a property comes before any element"))?;
        let (length, scalar) = (length.map(Scalar::named).transpose()?, Scalar::named(scalar)?);
        element.properties.push(Property { name: name.to_owned(), length, scalar });
        Ok(())
    }

    fn add_declaration(&mut self, line: &str, words: &[&str]) -> Result<(), Cause> {
        match *words {
            ["format", "ascii", _] => self.encoding = Encoding::Ascii,
            ["format", "binary_little_endian", _] => self.encoding = Encoding::LittleEndian,
            ["format", "binary_big_endian", _] => self.encoding = Encoding::BigEndian,
            ["element", name, count] => {
                let count = count.parse().map_err(|_| malformed!("\"{count:.40}\" is not a count"))?;
                self.elements.push(Element { name: name.to_owned(), count, properties: Vec::new() });
            }
            ["comment", "TextureFile", ref name @ ..] => self.textures.push(name.join(" ")),
            ["format" | "element" | "property", ..] => {
                return Err(malformed!("\"{line:.80}\" is not valid PLY"));
            }
            // Comments, which some exporters write without the keyword.
            _ => {}
        }
        Ok(())
    }

    fn check_claims(&self, size_bytes: u64) -> Result<(), Cause> {
        let least_bytes_of = |property: &Property| match self.encoding {
            Encoding::Ascii => 2,
            _ => property.length.unwrap_or(property.scalar).size_bytes() as u64,
        };
        let mut least_bytes = 0_u64;
        for Element { name, count, properties } in &self.elements {
            least_bytes =
                least_bytes.saturating_add(count.saturating_mul(properties.iter().map(least_bytes_of).sum()));
            if least_bytes > size_bytes {
                return Err(Cause::Truncated(format!(
                    "its header claims {count} of element {name}, more than its {size_bytes} bytes can hold"
                )));
            }
        }
        Ok(())
    }
}

impl Scalar {
    fn named(name: &str) -> Result<Self, Cause> {
        match name {
            "char" | "int8" => Ok(Self::I8),
            "uchar" | "uint8" => Ok(Self::U8),
            "short" | "int16" => Ok(Self::I16),
            "ushort" | "uint16" => Ok(Self::U16),
            "int" | "int32" => Ok(Self::I32),
            "uint" | "uint32" => Ok(Self::U32),
            // Not in the specification, but trimesh writes them for NumPy's integers.
            "int64" => Ok(Self::I64),
            "uint64" => Ok(Self::U64),
            "float" | "float32" => Ok(Self::F32),
            "double" | "float64" => Ok(Self::F64),
            _ => Err(malformed!("\"{name:.40}\" is not a PLY type")),
        }
    }

    pub fn size_bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// The value of a colour at full intensity.
    pub fn white(self) -> f64 {
        match self {
            Self::F32 | Self::F64 => 1.0,
            Self::U16 => u16::MAX.into(),
            _ => u8::MAX.into(),
        }
    }
}
