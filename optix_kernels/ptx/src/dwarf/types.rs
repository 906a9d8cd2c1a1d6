//! Flattens a type into the rows that a debugger shows: one for each scalar, vector or run of an array.

use std::sync::Arc;

use gimli::AttributeValue;

use super::entries::{Entries, Entry, MAX_CHAIN};
use super::scopes::added_offset;
use crate::demangle;

const MAX_ROWS: usize = 96;
const MAX_ELEMENTS: u64 = 64;
const ELEMENTS_PER_ROW: u64 = 8;

#[derive(Debug, Default)]
pub struct Shape {
    /// Of the variable itself; 0 if the compiler does not tell.
    pub size_bytes: u64,
    pub rows: Vec<Row>,
    /// For a reference, or a pointer to a struct, the rows of what it points to.
    pub pointee_rows: Vec<Row>,
}

#[derive(Debug, Clone)]
pub struct Row {
    /// What follows the variable's name: `.uv`, `[2].power`, `->depth`.
    pub suffix: String,
    pub type_name: String,
    pub offset_bytes: u64,
    pub scalar: Scalar,
    pub scalar_bytes: u8,
    /// How many scalars follow one another.
    pub lanes: u8,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Scalar {
    Float,
    Signed,
    Unsigned,
    Bool,
    Pointer,
    /// The enumerators; a negative one is extended to 64 bits.
    Enum(Arc<[(u64, String)]>),
}

impl Shape {
    pub(super) fn of<'a>(entries: &Entries<'a>, ty: &Entry<'a>) -> Self {
        let rows_of = |ty| {
            let mut flattener = Flattener { entries, rows: Vec::new(), visits_left: 16 * MAX_ROWS };
            flattener.add(ty, String::new(), 0);
            flattener.rows
        };
        let plain = unqualified(entries, ty);
        let (rows, pointee_rows) = match (plain.tag, entries.type_of(plain)) {
            (gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type, Some(pointee)) => {
                (Vec::new(), rows_of(pointee))
            }
            (gimli::DW_TAG_pointer_type, Some(pointee)) => {
                let through_arrow =
                    |row: Row| Some(Row { suffix: format!("->{}", row.suffix.strip_prefix('.')?), ..row });
                (rows_of(ty), rows_of(pointee).into_iter().filter_map(through_arrow).collect())
            }
            _ => (rows_of(ty), Vec::new()),
        };
        Self { size_bytes: size_bytes(entries, ty, MAX_CHAIN), rows, pointee_rows }
    }
}

struct Flattener<'e, 'a> {
    entries: &'e Entries<'a>,
    rows: Vec<Row>,
    /// Bounds the work on a huge type, or on one that holds itself.
    visits_left: usize,
}

impl<'a> Flattener<'_, 'a> {
    fn add(&mut self, ty: &Entry<'a>, suffix: String, offset_bytes: u64) {
        if self.rows.len() >= MAX_ROWS || self.visits_left == 0 {
            return;
        }
        self.visits_left -= 1;
        let entries = self.entries;
        let plain = unqualified(entries, ty);
        if let Some((scalar, scalar_bytes, lanes)) = self.scalar_or_vector(plain) {
            let type_name = type_name(entries, ty, MAX_CHAIN);
            self.rows.push(Row { suffix, type_name, offset_bytes, scalar, scalar_bytes, lanes });
        } else if plain.tag == gimli::DW_TAG_array_type {
            if let Some(element) = entries.type_of(plain) {
                self.add_array(element, &lengths(entries, plain), &suffix, offset_bytes);
            }
        } else {
            for (name, offset, member) in members(entries, plain) {
                let suffix = name.map_or_else(|| suffix.clone(), |name| format!("{suffix}.{name}"));
                self.add(member, suffix, offset_bytes.wrapping_add(offset));
            }
        }
    }

    fn add_array(&mut self, element: &Entry<'a>, lengths: &[u64], suffix: &str, offset_bytes: u64) {
        let Some((&length, inner)) = lengths.split_first() else {
            return self.add(element, suffix.to_owned(), offset_bytes);
        };
        let element_bytes = size_bytes(self.entries, element, MAX_CHAIN);
        let stride_bytes = inner.iter().copied().fold(element_bytes, u64::wrapping_mul);
        let offset_of = |index: u64| offset_bytes.wrapping_add(index.wrapping_mul(stride_bytes));
        let shown = length.min(MAX_ELEMENTS);
        let scalar = self.scalar(unqualified(self.entries, element)).filter(|_| inner.is_empty());
        let Some((scalar, scalar_bytes)) = scalar else {
            for index in 0..shown {
                if self.rows.len() < MAX_ROWS && self.visits_left > 0 {
                    self.add_array(element, inner, &format!("{suffix}[{index}]"), offset_of(index));
                }
            }
            return;
        };
        for first in (0..shown).step_by(ELEMENTS_PER_ROW as usize) {
            let end = shown.min(first + ELEMENTS_PER_ROW);
            let range = if length <= ELEMENTS_PER_ROW { String::new() } else { format!("[{first}..{end}]") };
            self.rows.push(Row {
                suffix: format!("{suffix}{range}"),
                type_name: format!("{}[{length}]", type_name(self.entries, element, MAX_CHAIN)),
                offset_bytes: offset_of(first),
                scalar: scalar.clone(),
                scalar_bytes,
                lanes: (end - first) as u8,
            });
        }
    }

    /// A vector is a struct of scalars named x, y, z and w, as CUDA's are.
    fn scalar_or_vector(&self, ty: &Entry<'a>) -> Option<(Scalar, u8, u8)> {
        if let Some((scalar, bytes)) = self.scalar(ty) {
            return Some((scalar, bytes, 1));
        }
        let members = members(self.entries, ty);
        let lane_of = |member| self.scalar(unqualified(self.entries, member));
        let (scalar, bytes) = lane_of(members.first()?.2)?;
        let is_lane = |(lane, (name, offset, member)): (usize, &(Option<String>, u64, _))| {
            name.as_deref() == ["x", "y", "z", "w"].get(lane).copied()
                && *offset == lane as u64 * u64::from(bytes)
                && lane_of(*member) == Some((scalar.clone(), bytes))
        };
        let is_vector = members.len() <= 4 && members.iter().enumerate().all(is_lane);
        is_vector.then_some((scalar, bytes, members.len() as u8))
    }

    fn scalar(&self, ty: &Entry<'a>) -> Option<(Scalar, u8)> {
        let entries = self.entries;
        let scalar = match (ty.tag, ty.attr_value(gimli::DW_AT_encoding)) {
            (gimli::DW_TAG_base_type, Some(AttributeValue::Encoding(encoding))) => match encoding {
                gimli::DW_ATE_float => Scalar::Float,
                gimli::DW_ATE_signed | gimli::DW_ATE_signed_char => Scalar::Signed,
                gimli::DW_ATE_boolean => Scalar::Bool,
                _ => Scalar::Unsigned,
            },
            (gimli::DW_TAG_enumeration_type, _) => {
                let enumerator =
                    |it| entries.number(it, gimli::DW_AT_const_value).zip(source_name(entries, it));
                Scalar::Enum(entries.children(ty).filter_map(enumerator).collect())
            }
            _ if is_pointer(ty) => Scalar::Pointer,
            _ if entries.name(ty).as_deref() == Some("__half") => Scalar::Float,
            _ => return None,
        };
        let bytes = size_bytes(entries, ty, MAX_CHAIN);
        matches!(bytes, 1 | 2 | 4 | 8).then_some((scalar, bytes as u8))
    }
}

fn is_pointer(ty: &Entry) -> bool {
    use gimli::{DW_TAG_pointer_type, DW_TAG_reference_type, DW_TAG_rvalue_reference_type};
    [DW_TAG_pointer_type, DW_TAG_reference_type, DW_TAG_rvalue_reference_type].contains(&ty.tag)
}

fn unqualified<'e, 'a>(entries: &'e Entries<'a>, ty: &'e Entry<'a>) -> &'e Entry<'a> {
    let inner = |ty: &&'e Entry<'a>| match ty.tag {
        gimli::DW_TAG_typedef
        | gimli::DW_TAG_const_type
        | gimli::DW_TAG_volatile_type
        | gimli::DW_TAG_restrict_type => entries.type_of(ty),
        _ => None,
    };
    std::iter::successors(Some(ty), inner).take(MAX_CHAIN).last().unwrap_or(ty)
}

/// The name, offset and type of each member and base class. Bit fields are left out.
fn members<'e, 'a>(entries: &'e Entries<'a>, ty: &Entry<'a>) -> Vec<(Option<String>, u64, &'e Entry<'a>)> {
    let member = |entry: &'e Entry<'a>| {
        let offset = match entry.attr_value(gimli::DW_AT_data_member_location) {
            Some(AttributeValue::Exprloc(expression)) => added_offset(expression.0)?,
            Some(constant) => constant.udata_value()?,
            None => (ty.tag == gimli::DW_TAG_union_type).then_some(0)?,
        };
        // The compiler calls a base class `__b_` and its mangled name.
        let name = entries.name(entry).filter(|name| !name.starts_with("__b_"));
        Some((name, offset, entries.type_of(entry)?))
    };
    let holds_data = |entry: &&Entry| {
        matches!(entry.tag, gimli::DW_TAG_member | gimli::DW_TAG_inheritance)
            && !entry.has_attr(gimli::DW_AT_bit_size)
    };
    entries.children(ty).filter(holds_data).filter_map(member).collect()
}

fn lengths<'a>(entries: &Entries<'a>, array: &Entry<'a>) -> Vec<u64> {
    let length = |range| {
        let from_bound = || Some(entries.number(range, gimli::DW_AT_upper_bound)?.wrapping_add(1));
        entries.number(range, gimli::DW_AT_count).or_else(from_bound).unwrap_or(0)
    };
    entries.children(array).map(length).collect()
}

fn size_bytes<'a>(entries: &Entries<'a>, ty: &Entry<'a>, depth_left: usize) -> u64 {
    let ty = unqualified(entries, ty);
    match entries.type_of(ty) {
        _ if is_pointer(ty) => 8,
        Some(element) if ty.tag == gimli::DW_TAG_array_type && depth_left > 0 => lengths(entries, ty)
            .into_iter()
            .fold(size_bytes(entries, element, depth_left - 1), u64::wrapping_mul),
        _ => entries.number(ty, gimli::DW_AT_byte_size).unwrap_or(0),
    }
}

fn type_name<'a>(entries: &Entries<'a>, ty: &Entry<'a>, depth_left: usize) -> String {
    let inner = || match entries.type_of(ty) {
        Some(inner) if depth_left > 0 => type_name(entries, inner, depth_left - 1),
        _ => "void".to_owned(),
    };
    if is_pointer(ty) { format!("{}*", inner()) } else { source_name(entries, ty).unwrap_or_else(inner) }
}

/// The compiler mangles the names of types and enumerators that are inside a namespace or a class.
fn source_name<'a>(entries: &Entries<'a>, entry: &Entry<'a>) -> Option<String> {
    entries.name(entry).map(|name| demangle(&name))
}
