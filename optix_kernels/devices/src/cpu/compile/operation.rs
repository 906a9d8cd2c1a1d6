//! An instruction as the translation asks about it: what is missing from it is [`Unsupported`].

use hotpixel_ptx::{Instruction, Operand, Type};

use crate::cpu::rounding::Rounding;

/// The instruction, or this form of it, has no translation. Whoever knows its place words the error.
#[derive(Debug)]
pub struct Unsupported;

pub type Lowered<T = ()> = Result<T, Unsupported>;

/// Modifiers that the translation obeys, or that mean nothing on a CPU. An instruction with any other is
/// refused, since ignoring one could give a wrong result.
const KNOWN_MODIFIERS: &str = "rn rz rm rp rni rzi rmi rpi ftz sat satfinite relu approx full NaN lo hi wide cc \
    eq ne lt le gt ge ls hs equ neu ltu leu gtu geu num nan and or xor finite infinite number notanumber normal \
    subnormal v2 v4 v8 global local const param func entry to nc volatile weak relaxed acquire release acq_rel sc \
    cta gpu sys gl ca cg cs lu cv wb wt L1 L2 add inc dec min max exch cas noftz uni idx l r clamp wrap shiftamt \
    f4e b4e rc8 ecl ecr rc16 sync warp all any ballot up down bfly";

pub struct Operation<'a> {
    pub opcode: &'a str,
    pub operands: &'a [Operand],
    instruction: &'a Instruction,
}

impl<'a> Operation<'a> {
    pub fn new(instruction: &'a Instruction) -> Self {
        Self { opcode: instruction.opcode(), operands: &instruction.operands, instruction }
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.instruction.has(modifier)
    }

    /// What the table gives for the first modifier that it lists.
    pub fn choose<T: Copy>(&self, table: &[(&str, T)]) -> Option<T> {
        self.instruction.modifiers().find_map(|word| table.iter().find(|row| row.0 == word)).map(|row| row.1)
    }

    pub fn is_understood(&self) -> bool {
        static KNOWN: std::sync::LazyLock<rustc_hash::FxHashSet<&str>> =
            std::sync::LazyLock::new(|| KNOWN_MODIFIERS.split_whitespace().collect());
        // What follows `::` is a cache hint or names a kind of parameter.
        let is_known = |word: &str| KNOWN.contains(word.split_once("::").map_or(word, |(first, _)| first));
        self.instruction.modifiers().all(|word| Type::from_name(word).is_some() || is_known(word))
    }

    /// The first type: that of the result.
    pub fn ty(&self) -> Lowered<Type> {
        self.instruction.types().next().ok_or(Unsupported)
    }

    /// The last type: that of the sources, where they differ from the result.
    pub fn source_type(&self) -> Lowered<Type> {
        self.instruction.ty().ok_or(Unsupported)
    }

    pub fn operand(&self, index: usize) -> Lowered<&'a Operand> {
        self.operands.get(index).ok_or(Unsupported)
    }

    pub fn rounding(&self) -> Rounding {
        use Rounding::{Down, Nearest, Up, Zero};
        self.choose(&[("rz", Zero), ("rm", Down), ("rp", Up)]).or(self.integer_rounding()).unwrap_or(Nearest)
    }

    /// Set where the result is a whole number.
    pub fn integer_rounding(&self) -> Option<Rounding> {
        use Rounding::{Down, Nearest, Up, Zero};
        self.choose(&[("rni", Nearest), ("rzi", Zero), ("rmi", Down), ("rpi", Up)])
    }
}
