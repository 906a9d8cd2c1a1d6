//! How an address follows from its root, where the code shows that.
//!
//! Most addresses are a root plus an index times a stride. If the index is unsigned, the access cannot lie before
//! the root; if the stride is a multiple of the access's size, it is aligned just as the root is. Both tests then
//! concern only the root, and the compiler does them once for all of its accesses.

use hotpixel_ptx::{Instruction, Operand, RegId};

use crate::analysis::Definitions;

const MAX_STEPS: usize = 8;
/// With offsets and strides below this, no sum of steps overflows.
const MAX_STEP_BYTES: i64 = 1 << 24;

/// An address is its root, plus `offset_bytes`, plus products of an index and a stride.
#[derive(Debug, Clone, Copy)]
pub struct Steps {
    pub offset_bytes: i64,
    /// The bits of all strides together.
    strides: i64,
    has_signed_index: bool,
}

impl Steps {
    pub fn from_root(root: RegId, address: &Operand, definitions: &Definitions) -> Option<Self> {
        let mut steps = Self { offset_bytes: 0, strides: 0, has_signed_index: false };
        let mut pointer = address.register().filter(|_| !definitions.varies(root))?;
        for _ in 0..MAX_STEPS {
            if pointer == root {
                return Some(steps);
            }
            let step = definitions.only(pointer)?;
            let parent = match (step.mnemonic.as_str(), step.sources()) {
                ("mov.b64" | "mov.u64" | "cvta.to.global.u64", [parent]) => parent,
                ("add.s64" | "add.u64", [a, b]) => match steps.add(b, definitions) {
                    Some(()) => a,
                    None => steps.add(a, definitions).map(|()| b)?,
                },
                ("mad.wide.u32" | "mad.wide.s32", [_, _, parent]) => {
                    steps.add_product(step, definitions).map(|()| parent)?
                }
                _ => return None,
            };
            pointer = parent.register()?;
        }
        None
    }

    /// Whether the byte at this offset from the address never lies before the root.
    pub fn only_advance(self, offset_bytes: i64) -> bool {
        !self.has_signed_index && (0..MAX_STEP_BYTES).contains(&self.offset_bytes.wrapping_add(offset_bytes))
    }

    /// Whether the indices leave the address's remainder by this power of two alone.
    pub fn keep_alignment(self, size_bytes: i64) -> bool {
        self.strides % size_bytes == 0
    }

    fn add(&mut self, term: &Operand, definitions: &Definitions) -> Option<()> {
        if let Some(offset) = definitions.integer(term) {
            return (-MAX_STEP_BYTES..MAX_STEP_BYTES).contains(&offset).then(|| self.offset_bytes += offset);
        }
        let is_product = |it: &&Instruction| matches!(it.mnemonic.as_str(), "mul.wide.u32" | "mul.wide.s32");
        self.add_product(definitions.source(term).filter(is_product)?, definitions)
    }

    fn add_product(&mut self, product: &Instruction, definitions: &Definitions) -> Option<()> {
        let stride = definitions.integer(product.sources().get(1)?)?;
        (0..MAX_STEP_BYTES).contains(&stride).then(|| {
            self.strides |= stride;
            self.has_signed_index |= product.has("s32");
        })
    }
}
