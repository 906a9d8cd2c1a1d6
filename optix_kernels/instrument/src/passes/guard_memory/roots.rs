//! Keeps the root of each pointer at hand while the code runs.
//!
//! Most roots cost nothing: a register with one definition stays valid wherever something derived from it is
//! used. A pointer with several definitions, such as one that a loop steps, gets a register for its root.

use hotpixel_ptx::{Instruction, Operand, Parameter, RegId, Statement, Type, op};
use rustc_hash::FxHashMap;

use super::origins::{Origin, Origins, Parents};
use crate::passes::Rewriter;

pub struct Roots {
    /// For each pointer that leads to a guarded access, the register that holds its root.
    holders: FxHashMap<RegId, RegId>,
    /// The holders that have to be written whenever their pointer is.
    shadows: FxHashMap<RegId, RegId>,
}

impl Roots {
    pub fn new(
        rewriter: &mut Rewriter,
        body: &[Statement],
        origins: &Origins,
        mut wanted: Vec<RegId>,
    ) -> Self {
        let mut writers: FxHashMap<RegId, Vec<&Instruction>> = FxHashMap::default();
        for instruction in body.iter().filter_map(Statement::instruction) {
            instruction.for_each_written(|register| {
                if origins.of(&register.into()) == Origin::Rooted {
                    writers.entry(register).or_default().push(instruction);
                }
            });
        }
        let rooted = |operand: &Operand| operand.register().filter(|_| origins.of(operand) == Origin::Rooted);
        let mut roots = Self { holders: FxHashMap::default(), shadows: FxHashMap::default() };
        while let Some(pointer) = wanted.pop() {
            // Follow the pointers that merely share their parent's root.
            let mut chain = Vec::new();
            let mut top = pointer;
            while !roots.holders.contains_key(&top)
                && let Some(Parents::One(parent)) =
                    origins.definitions.only(top).map(|only| origins.parents(only))
                && let Some(parent) = rooted(parent).filter(|&parent| !origins.definitions.varies(parent))
                && chain.len() <= writers.len()
            {
                chain.push(std::mem::replace(&mut top, parent));
            }
            let holder = *roots.holders.entry(top).or_insert_with(|| {
                let writers = writers.get(&top).map_or(&[][..], Vec::as_slice);
                let parents = writers.iter().flat_map(|writer| match origins.parents(writer) {
                    Parents::None => [None, None],
                    Parents::One(a) => [Some(a), None],
                    Parents::Either(a, b) | Parents::Chosen(a, b, _) => [Some(a), Some(b)],
                });
                let before = wanted.len();
                wanted.extend(parents.flatten().filter_map(rooted));
                if wanted.len() == before && !origins.definitions.varies(top) {
                    return top;
                }
                let is_parameter = rewriter.function.parameters.contains(&Parameter::Register(top));
                let shadow = match rewriter.root_shadows.get(&top) {
                    Some(&shared) => shared,
                    None if is_parameter => rewriter.initialised(Type::B64, top),
                    None => rewriter.function.new_register(Type::B64),
                };
                rewriter.root_shadows.insert(top, shadow);
                *roots.shadows.entry(top).or_insert(shadow)
            });
            roots.holders.extend(chain.into_iter().map(|pointer| (pointer, holder)));
        }
        roots
    }

    /// Anything that is not known to have a root is its own.
    pub fn of(&self, pointer: &Operand) -> Operand {
        pointer
            .register()
            .and_then(|register| self.holders.get(&register))
            .map_or_else(|| pointer.clone(), |&root| root.into())
    }

    /// Emits what keeps the roots of the instruction's results right. It belongs after the instruction.
    pub fn follow(&self, rewriter: &mut Rewriter, instruction: &Instruction, origins: &Origins) {
        instruction.for_each_written(|result| {
            let Some(&shadow) = self.shadows.get(&result) else { return };
            // A parent that is not a root's descendant, such as a variable's address, leaves the result as root.
            let root = |parent: &Operand| {
                if origins.of(parent) == Origin::Rooted { self.of(parent) } else { result.into() }
            };
            rewriter.push(match origins.parents(instruction) {
                Parents::None => op!("mov.b64", shadow, result),
                Parents::One(parent) => op!("mov.b64", shadow, root(parent)),
                // Addresses are greater than offsets.
                Parents::Either(a, b) => op!("max.s64", shadow, root(a), root(b)),
                Parents::Chosen(a, b, predicate) => op!("selp.b64", shadow, root(a), root(b), predicate),
            });
        });
    }
}
