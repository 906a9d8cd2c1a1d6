//! The inlined calls of a `-G` build, which its `.loc` directives leave out.

use rustc_hash::FxHashMap;

use super::{DebugInfo, Scope};
use crate::{Location, LocationId, Locations, Module};

/// Gives each location the chain that `-lineinfo` would have. DWARF that cannot be read changes nothing.
pub fn fill_inlining_chains(module: &mut Module, info: &DebugInfo) {
    let mut locations = std::mem::take(&mut module.locations);
    for function in module.functions_mut() {
        let (Some(scopes), Some(body)) = (info.functions.get(&function.name), &mut function.body) else {
            continue;
        };
        let mut filled = FxHashMap::default();
        for (scope, statement) in innermost_scopes(scopes, body.len()).into_iter().zip(body) {
            let location = statement.instruction_mut().and_then(|instruction| instruction.location.as_mut());
            if let (Some(scope), Some(id)) = (scope, location) {
                *id = *filled.entry((*id, scope)).or_insert_with(|| fill(&mut locations, *id, scopes, scope));
            }
        }
    }
    module.locations = locations;
}

fn fill(locations: &mut Locations, id: LocationId, scopes: &[Scope], scope: usize) -> LocationId {
    let own = locations[id].clone();
    if own.inlined_at.is_some() {
        return id;
    }
    let add = |inlined_at, Level { function, file, line, .. }| {
        let column = if (file, line) == (own.file, own.line) { own.column } else { 0 };
        Some(locations.add(Location { file, line, column, function: function.map(Into::into), inlined_at }))
    };
    levels(scopes, scope, &own).into_iter().rev().fold(None, add).unwrap_or(id)
}

/// For each statement of a function, the index of its innermost scope.
pub fn innermost_scopes(scopes: &[Scope], statement_count: usize) -> Vec<Option<usize>> {
    let mut innermost = vec![None; statement_count];
    for (index, scope) in scopes.iter().enumerate() {
        innermost.get_mut(scope.statements.clone()).unwrap_or_default().fill(Some(index));
    }
    innermost
}

/// A line of one function in a chain of inlined calls.
#[derive(Debug, Clone, Copy)]
pub struct Level<'a> {
    /// `None` for the function that the others are inlined into.
    pub function: Option<&'a str>,
    pub file: u32,
    pub line: u32,
    /// The scope of this copy of the function, and the innermost one in it at this line.
    pub outer_scope: usize,
    pub scope: usize,
}

/// The chain of a statement with this location and innermost scope, innermost first.
///
/// A function that a macro defined has no `.loc` of its own, and so no level: it is part of the calling line.
pub fn levels<'a>(scopes: &'a [Scope], innermost: usize, location: &Location) -> Vec<Level<'a>> {
    let mut levels = Vec::new();
    let (mut file, mut line, mut scope) = (location.file, location.line, innermost);
    for index in std::iter::successors(Some(innermost), |&index| scopes[index].parent) {
        let (Some(call), Some(parent)) = (&scopes[index].inlined, scopes[index].parent) else { continue };
        if call.defined_in.is_none_or(|own| own == file) && (file, line) != (call.file, call.line) {
            levels.push(Level { function: Some(&call.function), file, line, outer_scope: index, scope });
        }
        (file, line, scope) = (call.file, call.line, parent);
    }
    levels.push(Level { function: None, file, line, outer_scope: 0, scope });
    levels
}
