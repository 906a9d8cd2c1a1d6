//! Memory, as far as the thread's own loads and stores reveal it.
//!
//! Stack frames have made-up addresses here, since the checks move and split them. The device's addresses of
//! stack objects, local or generic, are aliases for those.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::datum::Datum;

/// Stacks start here, and made-up addresses of other kinds lie above them.
const STACKS: u64 = 0xe << 60;
const PAGE_BYTES: u64 = 64;
/// A loop over a large array must not fill the host's memory.
const MAX_PAGES: usize = 1 << 17;

#[derive(Clone, Copy)]
struct Byte {
    value: u8,
    made_at: u32,
    is_stray: bool,
}

#[derive(Default)]
pub struct Shadow {
    pages: FxHashMap<u64, Box<[Option<Byte>; PAGE_BYTES as usize]>>,
    /// By the device's address of an object: its made-up address, and the most bytes that it can have.
    aliases: BTreeMap<u64, (u64, u64)>,
}

/// Of the frame with so many below it.
pub fn stack_address(depth: usize) -> u64 {
    STACKS + ((depth as u64) << 32)
}

impl Shadow {
    pub fn add_alias(&mut self, on_device: u64, made_up: u64, max_bytes: u64) {
        self.aliases.insert(on_device, (made_up, max_bytes));
    }

    /// Makes `new` another address for whatever stack object `known` points into.
    pub fn copy_alias(&mut self, known: u64, new: u64) {
        if let Some((start, alias)) = self.alias_of(known) {
            self.aliases.insert(new.wrapping_sub(known - start), alias);
        }
    }

    /// Forgets the aliases of this frame and of those above it.
    pub fn drop_aliases(&mut self, depth: usize) {
        self.aliases.retain(|_, &mut (made_up, _)| made_up < stack_address(depth));
    }

    /// Whether only this thread can see the address.
    pub fn is_private(&self, address: u64) -> bool {
        self.resolve(address) >= STACKS
    }

    fn alias_of(&self, address: u64) -> Option<(u64, (u64, u64))> {
        let (&start, &alias) = self.aliases.range(..=address).next_back()?;
        (address - start < alias.1).then_some((start, alias))
    }

    fn resolve(&self, address: u64) -> u64 {
        let alias = if address < STACKS { self.alias_of(address) } else { None };
        alias.map_or(address, |(start, (made_up, _))| made_up + (address - start))
    }

    /// `None` unless every byte is known.
    pub fn read(&self, address: u64, size_bytes: u32) -> Option<Datum> {
        let mut datum = Datum::new(0, 0);
        let mut shift = 0;
        for (page, range) in pieces(self.resolve(address), size_bytes.min(8).into()) {
            for byte in &self.pages.get(&page)?[range] {
                let byte = (*byte)?;
                datum.bits |= u64::from(byte.value) << shift;
                datum.made_at = datum.made_at.max(byte.made_at);
                datum.is_stray |= byte.is_stray;
                shift += 8;
            }
        }
        Some(datum)
    }

    pub fn write(&mut self, address: u64, size_bytes: u32, datum: Option<Datum>) {
        let Some(Datum { bits, made_at, is_stray }) = datum.filter(|_| size_bytes <= 8) else {
            return self.forget(address, size_bytes.into());
        };
        let mut values = bits.to_le_bytes().into_iter();
        for (page, range) in pieces(self.resolve(address), size_bytes.into()) {
            let page = self.pages.entry(page).or_insert_with(|| Box::new([None; _]));
            page[range].fill_with(|| values.next().map(|value| Byte { value, made_at, is_stray }));
        }
    }

    pub fn forget(&mut self, address: u64, size_bytes: u64) {
        for (page, range) in pieces(self.resolve(address), size_bytes) {
            self.pages.get_mut(&page).into_iter().for_each(|page| page[range.clone()].fill(None));
        }
    }

    pub fn copy(&mut self, from: u64, to: u64, size_bytes: u64) {
        let word_bytes = if size_bytes.is_multiple_of(4) { 4 } else { 1 };
        for offset in (0..size_bytes).step_by(word_bytes as usize) {
            // A struct's padding is never written, so a word may be known only in part.
            match self.read(from + offset, word_bytes) {
                None => (offset..offset + u64::from(word_bytes))
                    .for_each(|byte| self.write(to + byte, 1, self.read(from + byte, 1))),
                word => self.write(to + offset, word_bytes, word),
            }
        }
    }

    pub fn is_full(&self) -> bool {
        self.pages.len() >= MAX_PAGES
    }
}

/// The pages that a range touches, each with its part of the range.
fn pieces(address: u64, size_bytes: u64) -> impl Iterator<Item = (u64, std::ops::Range<usize>)> {
    let end = address.saturating_add(size_bytes);
    (address / PAGE_BYTES..end.div_ceil(PAGE_BYTES)).map(move |page| {
        let start = page * PAGE_BYTES;
        (page, address.saturating_sub(start) as usize..(end - start).min(PAGE_BYTES) as usize)
    })
}
