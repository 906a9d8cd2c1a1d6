//! Which functions of a module mention which.

use hotpixel_ptx::{Function, Item, Module, Name, Operand};
use rustc_hash::{FxHashMap, FxHashSet};

/// Functions and variables are known by their position in [`Module::items`].
pub struct CallGraph {
    pub position: FxHashMap<Name, usize>,
    /// The defined functions and the variables that each item calls or takes the address of, once for each use.
    pub mentions: Vec<Vec<usize>>,
}

impl CallGraph {
    pub fn new(module: &Module) -> Self {
        let named = |(index, item): (usize, &Item)| match item {
            Item::Function(Function { name, body: Some(_), .. }) => Some((name.clone(), index)),
            Item::Variable(variable) => Some((variable.name.clone(), index)),
            _ => None,
        };
        let position: FxHashMap<Name, usize> = module.items.iter().enumerate().filter_map(named).collect();
        let mentions = module.items.iter().map(|item| {
            let mut found = Vec::new();
            let mut visit = |leaf: &Operand| found.extend(leaf.symbol().and_then(|name| position.get(name)));
            match item {
                Item::Function(function) => {
                    function
                        .instructions()
                        .flat_map(|i| &i.operands)
                        .for_each(|o| o.for_each_leaf(&mut visit));
                }
                Item::Variable(variable) => {
                    variable.initializer.iter().for_each(|o| o.for_each_leaf(&mut visit))
                }
                Item::Verbatim(text) => {
                    found.extend(text.split([' ', ',', ';']).filter_map(|word| position.get(word)));
                }
            }
            found
        });
        Self { mentions: mentions.collect(), position }
    }

    /// The items that the roots lead to, each after those that it mentions (unless they mention each other).
    pub fn postorder(&self, roots: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut seen = FxHashSet::default();
        let mut order = Vec::new();
        for root in roots {
            let mut stack = Vec::from_iter(seen.insert(root).then(|| (root, self.mentions[root].iter())));
            while let Some((item, rest)) = stack.last_mut() {
                if let Some(&next) = rest.find(|&&next| seen.insert(next)) {
                    stack.push((next, self.mentions[next].iter()));
                } else {
                    order.push(*item);
                    stack.pop();
                }
            }
        }
        order
    }
}
