//! The inlined calls of a `-G` build, which its `.loc` directives leave out.

use rustc_hash::FxHashMap;

use super::{DebugInfo, InlinedCall, Scope};
use crate::{Location, LocationId, Locations, Module};

/// Gives each location the chain that `-lineinfo` would have. DWARF that cannot be read changes nothing.
pub fn fill_inlining_chains(module: &mut Module) {
    if !module.sections.iter().any(|section| section.name == ".debug_info") {
        return;
    }
    let info = DebugInfo::read(module).unwrap_or_default();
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
    let calls: Vec<_> = inlined_calls(scopes, scope).collect();
    if calls.is_empty() || locations[id].inlined_at.is_some() {
        return id;
    }
    let (mut function, mut inlined_at) = (None, None);
    for (_, call) in calls.into_iter().rev() {
        let site = Location { file: call.file, line: call.line, column: 0, function, inlined_at };
        (function, inlined_at) = (Some(call.function.as_str().into()), Some(locations.add(site)));
    }
    locations.add(Location { function, inlined_at, ..locations[id].clone() })
}

/// For each statement of a function, the index of its innermost scope.
pub fn innermost_scopes(scopes: &[Scope], statement_count: usize) -> Vec<Option<usize>> {
    let mut innermost = vec![None; statement_count];
    for (index, scope) in scopes.iter().enumerate() {
        innermost.get_mut(scope.statements.clone()).unwrap_or_default().fill(Some(index));
    }
    innermost
}

/// The inlined calls around a scope, innermost first, each with the index of its own scope.
pub fn inlined_calls(scopes: &[Scope], scope: usize) -> impl Iterator<Item = (usize, &InlinedCall)> {
    let enclosing = std::iter::successors(Some(scope), |&index| scopes[index].parent);
    enclosing.filter_map(|index| Some((index, scopes[index].inlined.as_ref()?)))
}
