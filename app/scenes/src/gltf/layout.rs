//! How an accessor's elements lie in their buffer view, and what can be wrong with that.

use super::lookup;
use super::schema::{self, Document};
use crate::Cause;
use crate::builder::Builder;
use crate::error::malformed;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    pub fn from_code(code: u32) -> Result<Self, Cause> {
        match code {
            5120 => Ok(Self::I8),
            5121 => Ok(Self::U8),
            5122 => Ok(Self::I16),
            5123 => Ok(Self::U16),
            5125 => Ok(Self::U32),
            5126 => Ok(Self::F32),
            _ => Err(malformed!("{code} is not a component type")),
        }
    }

    pub fn size_bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    /// The value that stands for 1 when normalised. In indices it is the primitive restart value.
    pub fn largest(self) -> u32 {
        match self {
            Self::I8 => i8::MAX as u32,
            Self::U8 => u8::MAX.into(),
            Self::I16 => i16::MAX as u32,
            Self::U16 => u16::MAX.into(),
            Self::U32 => u32::MAX,
            Self::F32 => 1,
        }
    }

    /// Reads the start of `bytes`. Every component type fits an `f64` exactly.
    #[inline]
    pub fn read(self, bytes: &[u8]) -> f64 {
        match self {
            Self::I8 => (bytes[0] as i8).into(),
            Self::U8 => bytes[0].into(),
            Self::I16 => i16::from_le_bytes([bytes[0], bytes[1]]).into(),
            Self::U16 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            Self::U32 => u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into(),
            Self::F32 => f32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]).into(),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Layout {
    pub component: Component,
    pub components: usize,
    pub normalized: bool,
    /// As the file claims.
    pub count: usize,
    pub stride_bytes: usize,
    /// From the start of the buffer.
    pub offset_bytes: usize,
}

impl Layout {
    pub fn of(document: &Document, accessor: &schema::Accessor) -> Result<Self, Cause> {
        let component = Component::from_code(accessor.component_type)?;
        let components = match accessor.shape.as_str() {
            "SCALAR" => 1,
            "VEC2" => 2,
            "VEC3" => 3,
            "VEC4" | "MAT2" => 4,
            "MAT3" => 9,
            "MAT4" => 16,
            other => return Err(malformed!("\"{other}\" is not an accessor type")),
        };
        crate::limits::VERTICES.check(accessor.count).map_err(|cause| cause.at("its count"))?;
        let view = accessor
            .buffer_view
            .map(|view| lookup(&document.buffer_views, "buffer view", view))
            .transpose()?;
        let stride_bytes = view.and_then(|view| view.byte_stride).filter(|&stride| stride != 0);
        Ok(Self {
            component,
            components,
            normalized: accessor.normalized,
            count: accessor.count as usize,
            stride_bytes: stride_bytes.map_or(components * component.size_bytes(), |stride| stride as usize),
            offset_bytes: view
                .map_or(0, |view| view.byte_offset.saturating_add(accessor.byte_offset as usize)),
        })
    }

    pub fn element_bytes(&self) -> usize {
        self.components * self.component.size_bytes()
    }

    /// From the start of the first element to the end of the last.
    pub fn span_bytes(&self) -> usize {
        self.count.checked_sub(1).map_or(0, |last| last * self.stride_bytes + self.element_bytes())
    }

    pub fn is_aligned_to(&self, bytes: usize) -> bool {
        self.offset_bytes.is_multiple_of(bytes) && self.stride_bytes.is_multiple_of(bytes)
    }

    /// A stored number as the value that it stands for.
    #[inline]
    pub fn value(&self, stored: f64) -> f32 {
        if self.normalized && self.component != Component::F32 {
            (stored / f64::from(self.component.largest())).max(-1.0) as f32
        } else {
            stored as f32
        }
    }

    /// Lists what is wrong with the place of `accessor`, whose layout this is, in its `view`.
    pub fn audit(
        &self,
        label: &str,
        accessor: &schema::Accessor,
        view: &schema::BufferView,
        builder: &mut Builder,
    ) {
        let (size, offset, stride) =
            (self.component.size_bytes(), accessor.byte_offset as usize, self.stride_bytes);
        let misaligned = |what: &str, bytes| {
            format!(
                "{label}: misaligned: its {what}, {bytes}, is not a multiple of its component size, {size}"
            )
        };
        if !self.offset_bytes.is_multiple_of(size) {
            let message = misaligned("byte offset in the buffer", self.offset_bytes);
            builder.memory_problem(format!(
                "{message} (the buffer view's offset is {}, and its own {offset})",
                view.byte_offset
            ));
        } else if !offset.is_multiple_of(size) {
            builder.problem(misaligned("byte offset in the buffer view", offset));
        }
        if !stride.is_multiple_of(size) {
            builder.memory_problem(misaligned("byte stride", stride));
        }
        if stride < self.element_bytes() {
            let element = self.element_bytes();
            builder.problem(format!(
                "{label}: its byte stride, {stride}, is less than an element's length, {element}"
            ));
        }
        if offset + self.span_bytes() > view.byte_length {
            builder.memory_problem(format!(
                "{label}: too long: its length is {} bytes at offset {offset}, but its buffer view holds {}",
                self.span_bytes(),
                view.byte_length
            ));
        }
    }
}
