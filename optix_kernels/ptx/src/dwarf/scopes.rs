//! Reads each function's scopes, and where their variables are kept.

use std::ops::Range;
use std::sync::Arc;

use gimli::{AttributeValue, DwAt, Expression, LocationLists, RawLocListEntry, Reader as _, UnitOffset};
use rustc_hash::FxHashMap;

use super::assemble::{Image, Reader};
use super::entries::{Entries, Entry};
use super::{InlinedCall, Scope, Shape, Storage, Variable};
use crate::{Function, Module, Name, RegId, Statement};

pub fn of_functions<'a>(
    module: &'a Module,
    image: &'a Image,
    entries: &Entries<'a>,
) -> Vec<(Name, Vec<Scope>)> {
    let mut labels = FxHashMap::default();
    for function in module.functions() {
        for (index, statement) in function.statements().iter().enumerate() {
            if let Statement::Label(name) = statement {
                labels.insert(name.as_str(), (function, index));
            }
        }
    }
    let mut reader =
        ScopeReader { image, entries, labels, registers: FxHashMap::default(), shapes: FxHashMap::default() };
    let subprograms = entries.all.iter().filter(|entry| entry.tag == gimli::DW_TAG_subprogram);
    subprograms.filter_map(|entry| reader.function(entry)).collect()
}

struct ScopeReader<'e, 'a> {
    image: &'a Image<'a>,
    entries: &'e Entries<'a>,
    labels: FxHashMap<&'a str, (&'a Function, usize)>,
    /// Of the function being read.
    registers: FxHashMap<&'a [u8], RegId>,
    shapes: FxHashMap<UnitOffset, Arc<Shape>>,
}

impl<'a> ScopeReader<'_, 'a> {
    fn function(&mut self, subprogram: &Entry<'a>) -> Option<(Name, Vec<Scope>)> {
        let (function, _) = self.label_in(subprogram, gimli::DW_AT_low_pc)?;
        let names = function.registers.iter().map(|register| register.name.as_bytes());
        self.registers = names.zip((0..).map(RegId)).collect();

        let statements = 0..function.statements().len();
        let mut scopes = vec![Scope { parent: None, statements, inlined: None, variables: Vec::new() }];
        // The scope of each open entry, by depth; `None` inside types and nested functions.
        let mut open = vec![Some(0)];
        let entries = self.entries;
        for entry in entries.descendants(subprogram) {
            open.truncate((entry.depth - subprogram.depth) as usize);
            let parent = open.last().copied().flatten();
            open.push(parent.and_then(|parent| self.add(entry, parent, &mut scopes)));
        }
        Some((function.name.clone(), scopes))
    }

    /// Returns the scope that the entry opens, if it opens one.
    fn add(&mut self, entry: &Entry<'a>, parent: usize, scopes: &mut Vec<Scope>) -> Option<usize> {
        let inlined = match entry.tag {
            gimli::DW_TAG_formal_parameter | gimli::DW_TAG_variable => {
                scopes[parent].variables.extend(self.variable(entry));
                return None;
            }
            gimli::DW_TAG_lexical_block => None,
            gimli::DW_TAG_inlined_subroutine => Some(InlinedCall {
                function: self.entries.name(entry)?,
                defined_in: self.entries.number(entry, gimli::DW_AT_decl_file).map(|file| file as u32),
                file: self.entries.number(entry, gimli::DW_AT_call_file)? as u32,
                line: self.entries.number(entry, gimli::DW_AT_call_line)? as u32,
            }),
            _ => return None,
        };
        let statements = self.statements(entry).unwrap_or_else(|| scopes[parent].statements.clone());
        scopes.push(Scope { parent: Some(parent), statements, inlined, variables: Vec::new() });
        Some(scopes.len() - 1)
    }

    fn statements(&self, entry: &Entry<'a>) -> Option<Range<usize>> {
        Some(self.label_in(entry, gimli::DW_AT_low_pc)?.1..self.label_in(entry, gimli::DW_AT_high_pc)?.1)
    }

    fn label_in(&self, entry: &Entry<'a>, attribute: DwAt) -> Option<(&'a Function, usize)> {
        let AttributeValue::Addr(address) = entry.attr_value(attribute)? else { return None };
        self.label_at(address)
    }

    fn label_at(&self, address: u64) -> Option<(&'a Function, usize)> {
        self.labels.get(self.image.symbol(address)?.0).copied()
    }

    fn variable(&mut self, entry: &Entry<'a>) -> Option<Variable> {
        let entries = self.entries;
        let (home, moves) = match entry.attr_value(gimli::DW_AT_location) {
            Some(AttributeValue::Exprloc(expression)) => (Some(self.storage(expression)?), Vec::new()),
            Some(AttributeValue::LocationListsRef(offset)) => (None, self.moves(offset).ok()?),
            _ => (Some(Storage::Constant(entries.number(entry, gimli::DW_AT_const_value)?)), Vec::new()),
        };
        let ty = entries.type_of(entry)?;
        let shape = self.shapes.entry(ty.offset).or_insert_with(|| Arc::new(Shape::of(entries, ty))).clone();
        let declared = entries.number(entry, gimli::DW_AT_decl_line);
        let first_line = declared.filter(|_| entry.tag == gimli::DW_TAG_variable).unwrap_or(0) as u32;
        Some(Variable { name: entries.name(entry)?, first_line, shape, home, moves })
    }

    /// Only the start of each range is kept. The compiler ends a range where the next one in the text
    /// starts, whatever branches lie between, while a replay knows which start it really passed last.
    fn moves(&self, offset: gimli::LocationListsOffset) -> gimli::Result<Vec<(usize, Storage)>> {
        let section = self.image.section(".debug_loc");
        let mut list = LocationLists::new(section.into(), section.into())
            .raw_locations(offset, self.entries.encoding)?;
        let mut moves = Vec::new();
        while let Some(RawLocListEntry::AddressOrOffsetPair { begin, data, .. }) = list.next()? {
            moves.extend(self.label_at(begin).map(|(_, statement)| statement).zip(self.storage(data)));
        }
        Ok(moves)
    }

    /// gimli's evaluator refuses register numbers above 16 bits, which is all of them here.
    fn storage(&self, Expression(mut bytes): Expression<Reader<'a>>) -> Option<Storage> {
        match gimli::DwOp(bytes.read_u8().ok()?) {
            gimli::DW_OP_regx => {
                let number = bytes.read_uleb128().ok().filter(|_| bytes.is_empty())?;
                let name = &number.to_be_bytes()[number.leading_zeros() as usize / 8..];
                self.registers.get(name).copied().map(Storage::Register)
            }
            gimli::DW_OP_addr => {
                let (symbol, offset_bytes) = self.image.symbol(bytes.read_u64().ok()?)?;
                let offset_bytes = offset_bytes.wrapping_add(added_offset(bytes)?);
                Some(Storage::Memory { symbol: symbol.into(), offset_bytes })
            }
            gimli::DW_OP_constu => bytes.read_uleb128().ok().map(Storage::Constant),
            gimli::DW_OP_consts => bytes.read_sleb128().ok().map(|value| Storage::Constant(value as u64)),
            _ => None,
        }
    }
}

/// The sum of an expression that is nothing but `DW_OP_plus_uconst`s.
pub fn added_offset(mut bytes: Reader) -> Option<u64> {
    let mut sum = 0_u64;
    while let Ok(operation) = bytes.read_u8() {
        let addend = bytes.read_uleb128().ok().filter(|_| operation == gimli::DW_OP_plus_uconst.0)?;
        sum = sum.wrapping_add(addend);
    }
    Some(sum)
}
