//! The acceleration structures that a process has built, and which of them hold which.

use std::collections::{HashMap, HashSet};

use crate::allocations::Allocations;

#[derive(Debug, Clone, Default)]
pub struct Contents {
    /// Handles, each once.
    pub children: Vec<u64>,
    /// As drawn: an instanced mesh counts once for each instance.
    pub triangles: u64,
}

/// A handle that is not listed here is trusted: transforms and clusters get theirs elsewhere.
#[derive(Debug, Default)]
pub struct Traversables {
    /// The start of each one's buffer, and its contents.
    by_handle: HashMap<u64, (u64, Contents)>,
    /// What the call in progress is building.
    pub next: Contents,
}

impl Traversables {
    pub fn add(&mut self, handle: u64, start: u64) {
        let contents = std::mem::take(&mut self.next);
        if handle != 0 {
            self.by_handle.insert(handle, (start, contents));
        }
    }

    pub fn contents(&self, handle: u64) -> Option<&Contents> {
        self.by_handle.get(&handle).map(|(_, contents)| contents)
    }

    /// If a structure's own buffer is gone, says which it was.
    pub fn loss(&self, handle: u64, allocations: &Allocations) -> Option<String> {
        let &(start, _) = self.by_handle.get(&handle)?;
        match allocations.at(start) {
            Some(entry) if entry.freed => Some(format!("whose buffer, {}, was freed", entry.label())),
            _ => None,
        }
    }

    /// As `loss`, for anything that a structure instances.
    pub fn loss_below(&self, root: u64, allocations: &Allocations) -> Option<String> {
        let (mut waiting, mut seen) = (vec![root], HashSet::new());
        while let Some(handle) = waiting.pop() {
            if let Some(loss) = self.loss(handle, allocations) {
                return Some(loss);
            }
            let children = self.contents(handle).into_iter().flat_map(|contents| &contents.children);
            waiting.extend(children.filter(|&&child| seen.insert(child)));
        }
        None
    }
}
