//! The entries of one compilation unit, as a tree that can be walked in any order.
//!
//! `gimli::Dwarf::unit` is no use here: it reads the line program, which only ptxas writes.

use gimli::{AttributeValue, DebugAbbrev, DebugInfo, DebugStr, DwAt, Encoding, UnitOffset};
use rustc_hash::FxHashMap;

use super::assemble::{Image, Reader};

pub type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;

/// Chains of references are followed no further than this, so that a cycle ends.
pub const MAX_CHAIN: usize = 32;

pub struct Entries<'a> {
    pub encoding: Encoding,
    /// In the order of the section: each entry is followed by its descendants.
    pub all: Vec<Entry<'a>>,
    index_of: FxHashMap<UnitOffset, usize>,
    start: usize,
    strings: DebugStr<Reader<'a>>,
}

impl<'a> Entries<'a> {
    pub fn of_units(image: &'a Image) -> gimli::Result<Vec<Self>> {
        let mut units = Vec::new();
        let mut headers = DebugInfo::from(image.section(".debug_info")).units();
        while let Some(header) = headers.next()? {
            let abbreviations = header.abbreviations(&DebugAbbrev::from(image.section(".debug_abbrev")))?;
            let mut cursor = header.entries(&abbreviations);
            let mut all = Vec::new();
            while let Some(entry) = cursor.next_dfs()? {
                all.push(entry.clone());
            }
            units.push(Self {
                encoding: header.encoding(),
                index_of: all.iter().enumerate().map(|(index, entry)| (entry.offset, index)).collect(),
                all,
                start: header.offset().0,
                strings: image.section(".debug_str").into(),
            });
        }
        Ok(units)
    }

    pub fn descendants(&self, parent: &Entry) -> impl Iterator<Item = &Entry<'a>> + use<'_, 'a> {
        let depth = parent.depth;
        self.all[self.index_of[&parent.offset] + 1..].iter().take_while(move |entry| entry.depth > depth)
    }

    pub fn children(&self, parent: &Entry) -> impl Iterator<Item = &Entry<'a>> + use<'_, 'a> {
        let depth = parent.depth + 1;
        self.descendants(parent).filter(move |entry| entry.depth == depth)
    }

    /// An attribute of the entry, or of the declaration that it is an instance of.
    pub fn attribute(&self, entry: &Entry<'a>, name: DwAt) -> Option<AttributeValue<Reader<'a>>> {
        let declaration = |entry: &&Entry<'a>| {
            let origin = entry.attr_value(gimli::DW_AT_abstract_origin);
            self.target(origin.or_else(|| entry.attr_value(gimli::DW_AT_specification))?)
        };
        std::iter::successors(Some(entry), declaration).take(MAX_CHAIN).find_map(|it| it.attr_value(name))
    }

    pub fn number(&self, entry: &Entry<'a>, name: DwAt) -> Option<u64> {
        match self.attribute(entry, name)? {
            AttributeValue::FileIndex(index) => Some(index),
            AttributeValue::Sdata(signed) => Some(signed as u64),
            AttributeValue::Block(bytes) if bytes.len() <= 8 => {
                Some(bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
            }
            other => other.udata_value(),
        }
    }

    pub fn name(&self, entry: &Entry<'a>) -> Option<String> {
        let name = self.attribute(entry, gimli::DW_AT_name)?.string_value(&self.strings)?;
        Some(name.to_string_lossy().into_owned())
    }

    pub fn type_of(&self, entry: &Entry<'a>) -> Option<&Entry<'a>> {
        self.target(self.attribute(entry, gimli::DW_AT_type)?)
    }

    fn target(&self, reference: AttributeValue<Reader<'a>>) -> Option<&Entry<'a>> {
        let offset = match reference {
            AttributeValue::UnitRef(offset) => offset,
            AttributeValue::DebugInfoRef(offset) => UnitOffset(offset.0.checked_sub(self.start)?),
            _ => return None,
        };
        Some(&self.all[*self.index_of.get(&offset)?])
    }
}
