//! Follows a NaN that a clamp or a conversion has made into an ordinary number, on its way to being stored as an
//! integer: a pixel of an 8-bit frame buffer.
//!
//! Such a value is finite, so it cannot have a tag. The registers between a clamp and such a store get a second
//! shadow instead, the *memory*: 0, or the tag of the NaN that they came from.

use hotpixel_ptx::{AccessKind, Function, Instruction, Operand, RegId, Statement, Type, op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::Edges;
use super::maths::MathsFunctions;
use super::rules::{Place, Rule, departures};
use crate::analysis::Definitions;
use crate::passes::Rewriter;
use crate::passes::rewriter::original;

#[derive(Default)]
pub struct Clamps {
    /// The `min` and `max` instructions that are one side of a clamp, by their result.
    sides: FxHashSet<RegId>,
    memories: FxHashMap<RegId, RegId>,
    /// The registers that hold an integer made from a float.
    integers: Vec<bool>,
    /// The one memory of all the registers of a maths function, whose result may depend on its operand only
    /// through a branch; and whether it has been written yet.
    shared: FxHashMap<RegId, bool>,
}

fn makes_integer(instruction: &Instruction) -> bool {
    instruction.opcode() == "cvt" && instruction.types().map(Type::is_float).eq([false, true])
}

/// Whether the result is computed from the operands' values, rather than fetched with them or compared.
fn carries_value(instruction: &Instruction) -> bool {
    let makes_float =
        instruction.opcode() == "cvt" && instruction.types().map(Type::is_float).eq([true, false]);
    !makes_float
        && !matches!(
            instruction.opcode(),
            "ld" | "ldu" | "atom" | "tex" | "tld4" | "suld" | "call" | "setp" | "set" | "testp" | "shfl"
        )
}

impl Clamps {
    pub fn new(
        rewriter: &mut Rewriter,
        body: &[Statement],
        definitions: &Definitions,
        maths: &MathsFunctions,
    ) -> Self {
        let count = rewriter.function.registers.len();
        let mut clamps = Self { integers: vec![false; count], ..Self::default() };
        let instructions = || body.iter().filter_map(original);
        instructions().rev().for_each(|instruction| clamps.note_sides(instruction, definitions));

        let (mut flows, mut integer_flows) = (Edges::default(), Edges::default());
        let [mut from_clamp, mut stored] = [(); 2].map(|()| vec![false; count]);
        for instruction in instructions().filter(|instruction| carries_value(instruction)) {
            let is_float = instruction.types().next().is_some_and(Type::is_float);
            instruction.for_each_written(|result| {
                from_clamp[result.index()] |= clamps.hides_nan(instruction);
                clamps.integers[result.index()] |= makes_integer(instruction);
                instruction.for_each_read(|input| {
                    flows.add(input, result);
                    if !is_float {
                        integer_flows.add(input, result);
                    }
                });
            });
        }
        integer_flows.spread(&mut clamps.integers);
        for instruction in instructions() {
            clamps
                .stored_integers(instruction, definitions)
                .for_each(|register| stored[register.index()] = true);
        }
        flows.spread(&mut from_clamp);
        flows.reversed().spread(&mut stored);

        let mut of_function: FxHashMap<u64, RegId> = FxHashMap::default();
        for instruction in instructions() {
            instruction.for_each_written(|result| {
                let is_float = !clamps.integers[result.index()];
                if from_clamp[result.index()] && stored[result.index()] {
                    match maths.around(instruction, &rewriter.outside.lines).filter(|_| is_float) {
                        Some(call) => {
                            let memory = *of_function
                                .entry(call)
                                .or_insert_with(|| rewriter.initialised(Type::B32, 0));
                            clamps.memories.insert(result, memory);
                            clamps.shared.insert(memory, false);
                        }
                        None => {
                            _ = clamps
                                .memories
                                .entry(result)
                                .or_insert_with(|| rewriter.initialised(Type::B32, 0))
                        }
                    }
                }
            });
        }
        clamps
    }

    /// Sides pair up from the last, so that a lone `fmaxf` before a clamp still discards a NaN.
    fn note_sides(&mut self, outer: &Instruction, definitions: &Definitions) {
        let Rule::MinMax(operands) = Rule::of(outer, definitions) else { return };
        if self.hides_nan(outer) {
            return;
        }
        for inner in operands.iter().filter_map(|operand| definitions.source(operand)) {
            if matches!(Rule::of(inner, definitions), Rule::MinMax(_)) && inner.opcode() != outer.opcode() {
                self.sides.extend([inner, outer].iter().filter_map(|side| side.destination()?.register()));
            }
        }
    }

    fn hides_nan(&self, instruction: &Instruction) -> bool {
        let is_side = instruction
            .destination()
            .and_then(Operand::register)
            .is_some_and(|result| self.sides.contains(&result));
        is_side
            || makes_integer(instruction)
            || (instruction.has("sat") && instruction.ty() == Some(Type::F32))
    }

    fn stored_integers<'i>(
        &self,
        instruction: &'i Instruction,
        definitions: &Definitions,
    ) -> impl Iterator<Item = RegId> {
        let [departure, _] = departures(instruction, definitions);
        let is_output = |place: Place| match place {
            Place::Memory(access) => access.kind == AccessKind::Store && !place.is_private(),
            _ => matches!(place, Place::Image),
        };
        let values: &'i [Operand] =
            departure.filter(|departure| is_output(departure.to)).map_or(&[], |departure| departure.values);
        values.iter().filter_map(Operand::register).filter(|register| self.integers[register.index()])
    }

    /// The floats whose NaN the instruction would hide, if that is followed.
    pub fn hidden_operands(&self, instruction: &Instruction, function: &Function) -> Vec<RegId> {
        let followed = instruction
            .destination()
            .and_then(Operand::register)
            .is_some_and(|r| self.memories.contains_key(&r));
        let operands = instruction.sources().iter().filter(|_| followed && self.hides_nan(instruction));
        operands
            .filter_map(Operand::register)
            .filter(|&r| matches!(function[r].ty.size_bytes(), 4 | 8))
            .collect()
    }

    /// The memories of the integers that the instruction stores.
    pub fn stored_memories(&self, instruction: &Instruction, definitions: &Definitions) -> Vec<RegId> {
        if self.memories.is_empty() {
            return Vec::new();
        }
        self.stored_integers(instruction, definitions)
            .filter_map(|register| self.memories.get(&register).copied())
            .collect()
    }

    /// Emits what updates the memories of the instruction's results. It belongs before the instruction.
    /// `hidden` has, for each of [`Self::hidden_operands`], its tag if it is NaN and else 0.
    pub fn follow(
        &mut self,
        rewriter: &mut Rewriter,
        instruction: &Instruction,
        definitions: &Definitions,
        hidden: Vec<RegId>,
    ) {
        let mut results = Vec::new();
        instruction.for_each_written(|result| results.extend(self.memories.get(&result).copied()));
        if results.is_empty() {
            return;
        }
        let memory_of =
            |operand: &Operand| operand.register().and_then(|register| self.memories.get(&register).copied());
        let or_zero = |operand: &Operand| memory_of(operand).map_or(Operand::Int(0), Operand::from);
        let mut inputs = hidden;
        match Rule::of(instruction, definitions) {
            _ if !carries_value(instruction) => {}
            Rule::Select { choices: [a, b], predicate } if !self.shared.contains_key(&results[0]) => {
                inputs.push(rewriter.compute(
                    Type::B32,
                    "selp.b32",
                    [or_zero(a), or_zero(b), predicate.clone()],
                ));
            }
            _ => instruction.for_each_read(|input| inputs.extend(memory_of(&input.into()))),
        }
        for memory in results {
            let mut inputs = inputs.clone();
            if let Some(started) = self.shared.get_mut(&memory) {
                inputs.retain(|&input| input != memory);
                if inputs.is_empty() {
                    continue;
                }
                inputs.extend(std::mem::replace(started, true).then_some(memory));
            }
            let greatest = inputs
                .into_iter()
                .reduce(|a, b| rewriter.compute(Type::B32, "max.u32", [a.into(), b.into()]));
            rewriter.push(op!("mov.b32", memory, greatest.map_or(Operand::Int(0), Operand::from)));
        }
    }
}
