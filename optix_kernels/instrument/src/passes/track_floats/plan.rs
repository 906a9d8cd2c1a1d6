//! Decides which registers get a tag, and which results are tested.

use hotpixel_ptx::{Function, Instruction, Operand, Parameter, RegId, Statement, Type};

use super::graph::Edges;
use super::rules::{Effect, Place, Rule, departures, moves_floats};
use crate::analysis::Definitions;
use crate::passes::rewriter::{ends_block, original, starts_block};
use crate::sites::Lines;

/// All indexed by register.
pub struct Plan {
    /// Register types don't tell floats, so this comes from the instructions that touch a register or a copy.
    pub float_type: Vec<Option<Type>>,
    /// It can be non-finite, and can get to where that matters.
    pub tracked: Vec<bool>,
    /// It is read in a block before that block writes it.
    pub crosses_blocks: Vec<bool>,
    /// Only sums and products of the same line and block read it, so testing their results will do.
    pub intermediate: Vec<bool>,
}

impl Plan {
    /// `also_wanted` are the operands whose tags something other than a departure reads. Only values that an
    /// instruction which `is_origin` makes or brings in are tracked.
    pub fn new(
        function: &Function,
        body: &[Statement],
        definitions: &Definitions,
        lines: &Lines,
        also_wanted: &[RegId],
        is_origin: impl Fn(&Instruction) -> bool,
    ) -> Self {
        let count = function.registers.len();
        let mut float_type: Vec<_> =
            function.registers.iter().map(|register| Some(register.ty).filter(|ty| ty.is_float())).collect();
        // Copies are among the moves, and moves among the flows.
        let [mut flows, mut moves, mut copies, mut same_type] = [(); 4].map(|()| Edges::default());
        let [mut suspect, mut wanted, mut matters] = [(); 3].map(|()| vec![false; count]);
        let mut arrivals: Vec<(RegId, Place)> =
            registers(&function.parameters).map(|r| (r, Place::Passed)).collect();
        also_wanted
            .iter()
            .copied()
            .chain(registers(&function.returns))
            .for_each(|r| wanted[r.index()] = true);

        for instruction in body.iter().filter_map(original) {
            let rule = Rule::of(instruction, definitions);
            let is_move = rule.copies() || moves_floats(instruction, definitions);
            let is_copy = rule.copies() || instruction.opcode() == "mov";
            // A float with a new sign is still a float.
            let sets_sign =
                is_move && matches!(instruction.mnemonic.as_str(), "and.b32" | "or.b32" | "xor.b32");
            note_float_types(instruction, function, &mut float_type);
            instruction.for_each_written(|result| {
                let size = function[result].ty.size_bytes();
                for input in rule.inputs().iter().filter(|_| size > 1) {
                    suspect[result.index()] |=
                        definitions.constant(input).is_some_and(|c| non_finite(c, size).is_some());
                    let Some(input) = input.register() else { continue };
                    flows.add(input, result);
                    if is_move {
                        moves.add(input, result);
                    }
                    if is_copy {
                        copies.add(input, result);
                    }
                    if sets_sign {
                        same_type.add(input, result);
                    }
                    if rule.copies() && function[input].ty.size_bytes() == size {
                        same_type.add(input, result);
                        same_type.add(result, input);
                    }
                }
                suspect[result.index()] |= matches!(rule, Rule::Arithmetic { .. }) && is_origin(instruction);
            });
            if let Rule::Arrive { results, from } = rule
                && is_origin(instruction)
            {
                arrivals.extend(results.iter().filter_map(Operand::register).map(|result| (result, from)));
            }
            let departures = departures(instruction, definitions).into_iter().flatten();
            for departure in departures.filter(|departure| !matches!(departure.to, Place::Handover)) {
                for register in departure.values.iter().filter_map(Operand::register) {
                    wanted[register.index()] = true;
                    matters[register.index()] |= !departure.to.is_private();
                    if matches!(departure.to, Place::Marker | Place::Ray) {
                        float_type[register.index()] = Some(Type::F32);
                    }
                }
            }
        }

        same_type.spread(&mut float_type);
        let mut used_as_float: Vec<bool> = float_type.iter().map(Option::is_some).collect();
        copies.reversed().spread(&mut used_as_float);
        matters.iter_mut().zip(&used_as_float).for_each(|(matters, is_float)| *matters |= is_float);
        moves.reversed().spread(&mut matters);
        for (register, from) in arrivals {
            // Bits that are only copied can still be a NaN that this thread made and put on its stack.
            let may_carry_tag =
                (from.is_private() || from.is_generic()) && function[register].ty.size_bytes() >= 4;
            suspect[register.index()] |=
                used_as_float[register.index()] || (may_carry_tag && matters[register.index()]);
        }
        flows.spread(&mut suspect);
        flows.reversed().spread(&mut wanted);
        let tracked = suspect.into_iter().zip(wanted).map(|(suspect, wanted)| suspect && wanted).collect();
        let mut plan =
            Self { float_type, tracked, crosses_blocks: vec![false; count], intermediate: vec![true; count] };
        plan.find_local_uses(function, body, definitions, lines);
        plan
    }

    /// The floats that the instruction packs into a wider integer, whose other half may be anything.
    pub fn packed_floats(
        &self,
        instruction: &Instruction,
        function: &Function,
        definitions: &Definitions,
    ) -> Vec<Operand> {
        let is_float = |register: RegId| self.float_type[register.index()].is_some();
        let packs = instruction.destination().and_then(Operand::register).is_some_and(|result| {
            self.tracked[result.index()] && !is_float(result) && function[result].ty.size_bytes() == 8
        });
        if !packs || !moves_floats(instruction, definitions) {
            return Vec::new();
        }
        let parts = instruction.sources().iter().flat_map(Operand::elements).filter_map(Operand::register);
        parts.filter(|&part| self.tracked[part.index()] && is_float(part)).map(Operand::from).collect()
    }

    fn find_local_uses(
        &mut self,
        function: &Function,
        body: &[Statement],
        definitions: &Definitions,
        lines: &Lines,
    ) {
        let mut written = vec![(0, None); self.tracked.len()];
        let mut block = 1;
        for register in registers(&function.returns) {
            (self.crosses_blocks[register.index()], self.intermediate[register.index()]) = (true, false);
        }
        for statement in body {
            block += usize::from(starts_block(statement));
            if let Some(instruction) = original(statement) {
                let line = lines.user_location(instruction.location).map(|at| (at.file, at.line));
                let is_plain = matches!(
                    Rule::of(instruction, definitions),
                    Rule::Arithmetic { effect: Effect::Plain, .. }
                );
                // A comparison reads the value but not its tag.
                let reads_tags = !matches!(instruction.opcode(), "setp" | "set" | "testp");
                instruction.for_each_read(|register| {
                    self.crosses_blocks[register.index()] |=
                        reads_tags && written[register.index()].0 != block;
                    self.intermediate[register.index()] &=
                        !reads_tags || (is_plain && written[register.index()] == (block, line));
                });
                instruction.for_each_written(|register| written[register.index()] = (block, line));
            }
            block += usize::from(ends_block(statement));
        }
    }
}

pub fn registers(parameters: &[Parameter]) -> impl Iterator<Item = RegId> {
    parameters
        .iter()
        .filter_map(|parameter| if let Parameter::Register(id) = parameter { Some(*id) } else { None })
}

fn note_float_types(instruction: &Instruction, function: &Function, float_type: &mut [Option<Type>]) {
    let mut note = |operands: &[Operand], ty: Option<Type>| {
        let Some(ty) = ty.filter(|ty| ty.is_float()) else { return };
        for register in operands.iter().flat_map(Operand::elements).filter_map(Operand::register) {
            if function[register].ty.size_bytes() == ty.size_bytes() {
                float_type[register.index()] = Some(ty);
            }
        }
    };
    note(instruction.destination().map_or(&[], std::slice::from_ref), instruction.types().next());
    note(instruction.sources(), instruction.ty());
}

#[derive(Clone, Copy, PartialEq)]
pub enum NonFinite {
    Inf,
    /// One of the NaNs that compilers and libraries write.
    Nan,
    /// Any other NaN, which is more likely an integer in a float's place.
    OddNan,
}

/// What a literal is in a register of so many bytes. An integer literal is never taken for a NaN.
pub fn non_finite(literal: &Operand, size_bytes: u32) -> Option<NonFinite> {
    match (literal, size_bytes) {
        (&Operand::F32(0x7fff_ffff | 0x7fc0_0000 | 0xffc0_0000), _) => Some(NonFinite::Nan),
        (&Operand::F32(bits), _) if f32::from_bits(bits).is_nan() => Some(NonFinite::OddNan),
        (&Operand::F32(bits), _) => f32::from_bits(bits).is_infinite().then_some(NonFinite::Inf),
        (&Operand::F64(bits), _) if f64::from_bits(bits).is_nan() => Some(NonFinite::Nan),
        (&Operand::F64(bits), _) => f64::from_bits(bits).is_infinite().then_some(NonFinite::Inf),
        (&Operand::Int(bits), 4) => f32::from_bits(bits as u32).is_infinite().then_some(NonFinite::Inf),
        (&Operand::Int(bits), 8) => f64::from_bits(bits as u64).is_infinite().then_some(NonFinite::Inf),
        _ => None,
    }
}
