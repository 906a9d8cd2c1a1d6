//! Turns the `.b8` and `.b64` lines of debug sections into bytes, giving each symbol a made-up address.

use gimli::{EndianSlice, LittleEndian};
use rustc_hash::FxHashMap;

use crate::Module;

pub type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// An address is a symbol's number, from 1, above this many bits of offset.
const OFFSET_BITS: u32 = 32;

#[derive(Default)]
pub struct Image<'a> {
    sections: FxHashMap<&'a str, Vec<u8>>,
    /// The labels inside sections, each with its offset there.
    labels: FxHashMap<&'a str, u64>,
    symbols: Vec<&'a str>,
}

impl<'a> Image<'a> {
    pub fn new(module: &'a Module) -> Self {
        let mut image = Self::default();
        // `.debug_info` comes last, since it refers to the labels of the others.
        for name in [".debug_str", ".debug_abbrev", ".debug_loc", ".debug_info"] {
            let mut bytes = Vec::new();
            for section in module.sections.iter().filter(|section| section.name == name) {
                section.text.lines().for_each(|line| image.assemble(line, &mut bytes));
            }
            image.sections.insert(name, bytes);
        }
        image
    }

    pub fn section(&self, name: &str) -> Reader<'_> {
        Reader::new(&self.sections[name], LittleEndian)
    }

    /// The symbol at an address, and the offset from it.
    pub fn symbol(&self, address: u64) -> Option<(&'a str, u64)> {
        let number = (address >> OFFSET_BITS) as usize;
        Some((self.symbols.get(number.checked_sub(1)?)?, address % (1 << OFFSET_BITS)))
    }

    fn assemble(&mut self, line: &'a str, bytes: &mut Vec<u8>) {
        let line = line.split("//").next().unwrap_or_default().trim();
        if let Some(label) = line.strip_suffix(':') {
            self.labels.insert(label, bytes.len() as u64);
        }
        let (size_bytes, values) = match line.split_once(char::is_whitespace) {
            Some((".b8", values)) => (1, values),
            Some((".b16", values)) => (2, values),
            Some((".b32", values)) => (4, values),
            Some((".b64", values)) => (8, values),
            _ => return,
        };
        for value in values.split(',') {
            let sum = value.split('+').map(|term| self.evaluate(term.trim())).fold(0, u64::wrapping_add);
            bytes.extend_from_slice(&sum.to_le_bytes()[..size_bytes]);
        }
    }

    fn evaluate(&mut self, term: &'a str) -> u64 {
        if let Ok(number) = term.parse::<i128>() {
            number as u64
        } else if let Some(Ok(number)) = term.strip_prefix("0x").map(|hex| u64::from_str_radix(hex, 16)) {
            number
        } else if let Some(&offset) = self.labels.get(term) {
            offset
        } else if term.starts_with(".debug_") {
            0
        } else {
            self.symbols.push(term);
            (self.symbols.len() as u64) << OFFSET_BITS
        }
    }
}
