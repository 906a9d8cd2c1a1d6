//! The tag of each instruction's result.

use hotpixel_ptx::{Instruction, Operand, RegId, Space, Type};

use super::Tracker;
use super::rules::{Effect, Place, Rule};
use super::tag::{CLEAN, GENERIC, IS_FLOAT, PRIVATE};
use super::tags::{Set, Word, union};
use super::values::{as_singles, is_non_finite, magnitudes};
use crate::passes::Rewriter;

/// So many sums and products in a row may go untested. With no line table, a fault's site is the last of them.
const MAX_UNTESTED_RUN: u32 = 6;

impl<'b> Tracker<'_, '_, '_, 'b> {
    /// Emits `rewritten`, which stands for `instruction`, with what gives its results their tags.
    pub(super) fn emit_with_tags(
        &mut self,
        instruction: &'b Instruction,
        rewritten: Instruction,
        rule: Rule<'b>,
    ) {
        let results = instruction.destination().map_or(&[][..], Operand::elements);
        let is_constant = results.first().is_some_and(|result| self.definitions.constant(result).is_some());
        let inputs = rule.inputs().iter().filter(|_| !is_constant);
        let mut inputs: Vec<Set> = inputs.map(|input| self.inherited_tag(input, instruction, rule)).collect();
        let is_clean = inputs.iter().all(Vec::is_empty);
        let operands: Vec<Operand> = match rule {
            Rule::Arithmetic { .. } | Rule::MinMax(_) => {
                rule.inputs().iter().map(|input| self.lasting(input)).collect()
            }
            Rule::Arrive { from: Place::Memory(access), .. } => vec![self.lasting(access.base)],
            _ => Vec::new(),
        };
        self.rewriter.push(rewritten);
        if let Rule::Arrive { results: arriving, from } = rule {
            results.iter().filter_map(Operand::register).for_each(|result| self.set(result, Set::new()));
            return self.arrive(instruction, arriving, from, operands.first());
        }

        for result in
            results.iter().filter_map(Operand::register).filter(|result| self.plan.tracked[result.index()])
        {
            let set = match rule {
                Rule::Arithmetic { effect, .. } => {
                    self.arithmetic(instruction, result, &operands, effect, union(inputs.drain(..)))
                }
                Rule::Bits(_) => self.after_bit_operation(instruction, result, union(inputs.iter().cloned())),
                _ if is_clean => Set::new(),
                Rule::Select { predicate, .. } => self.choose(&inputs, predicate.clone()),
                Rule::MinMax(_) => {
                    let comparison = if instruction.ty() == Some(Type::F64) { "eq.f64" } else { "eq.f32" };
                    let took_first = self.rewriter.test(comparison, result, &operands[0], None);
                    let chosen = self.choose(&inputs, took_first.into());
                    // Flushing a denormal to zero makes the result equal to neither operand.
                    if instruction.has("ftz") { self.cleared_if_finite(result, chosen) } else { chosen }
                }
                Rule::Shuffle(_) => self.shuffle(instruction, &inputs[0]),
                _ => union(inputs.iter().cloned()),
            };
            self.set(result, set);
        }
    }

    /// `logf(x)` hands on an Inf as `x * inf + inf`, whose constants must not take the blame from `x`.
    fn inherited_tag(&mut self, input: &Operand, instruction: &Instruction, rule: Rule) -> Set {
        let is_maths_constant = matches!(rule, Rule::Arithmetic { .. })
            && self.definitions.constant(input).is_some()
            && self.maths.around(instruction, &self.rewriter.outside.lines).is_some();
        if is_maths_constant { Set::new() } else { self.tag(input, instruction) }
    }

    fn set(&mut self, result: RegId, set: Set) {
        if self.plan.tracked[result.index()] {
            self.tags.set(self.rewriter, result, set);
        }
    }

    fn singles(&mut self, register: RegId) -> Vec<RegId> {
        as_singles(self.rewriter, &register.into(), self.plan.float_type[register.index()])
    }

    fn choose(&mut self, choices: &[Set], predicate: Operand) -> Set {
        if choices[0] == choices[1] {
            return choices[0].clone();
        }
        let [a, b] = [0, 1].map(|index| self.tags.reduce(self.rewriter, &choices[index]));
        vec![Word::Register(self.rewriter.compute(Type::B32, "selp.b32", [a.into(), b.into(), predicate]))]
    }

    fn shuffle(&mut self, instruction: &Instruction, input: &Set) -> Set {
        let tag = self.tags.reduce(self.rewriter, input);
        let [own, other] =
            [self.rewriter.copy_of(Type::B32, tag), self.rewriter.function.new_register(Type::B32)];
        let operands =
            [other.into(), own.into()].into_iter().chain(instruction.operands[2..].iter().cloned());
        self.rewriter.push(Instruction::new(instruction.mnemonic, operands.collect()));
        vec![Word::Register(other)]
    }

    fn cleared_if_finite(&mut self, result: RegId, inherited: Set) -> Set {
        if inherited.is_empty() {
            return inherited;
        }
        let large = is_non_finite(self.rewriter, &result.into(), self.plan.float_type[result.index()]);
        large.map(|large| self.choose(&[inherited, Set::new()], large.into())).unwrap_or_default()
    }

    fn after_bit_operation(&mut self, instruction: &Instruction, result: RegId, inherited: Set) -> Set {
        // The upper word of a double has the exponent, so it keeps the tag while code works on its sign.
        let is_double = |register: RegId| self.plan.float_type[register.index()] == Some(Type::F64);
        if let (Some(Operand::Vector(words)), Some(true)) =
            (instruction.destination(), instruction.operands[1].register().map(is_double))
        {
            return if words.last() == Some(&result.into()) { inherited } else { Set::new() };
        }
        let is_float = self.plan.float_type[result.index()].is_some();
        if instruction.opcode() == "xor"
            && self.maths.around(instruction, &self.rewriter.outside.lines).is_some()
            && is_float
            && self.explains(instruction)
        {
            // `powf(0, -1)` makes its Inf by flipping the exponent of a zero.
            let inherited = self.cleared_if_finite(result, inherited);
            let site = self.float_site(instruction, "constant", 0);
            return self.test_result(site, result, Vec::new(), None, &inherited);
        }
        self.cleared_if_finite(result, inherited)
    }

    fn arithmetic(
        &mut self,
        instruction: &Instruction,
        result: RegId,
        operands: &[Operand],
        effect: Effect,
        inherited: Set,
    ) -> Set {
        let earlier =
            instruction.sources().iter().filter_map(|source| self.untested_run.get(&source.register()?));
        let run = earlier.max().map_or(1, |run| run + 1);
        if effect == Effect::Plain && self.plan.intermediate[result.index()] && run <= MAX_UNTESTED_RUN {
            self.untested_run.insert(result, run);
            return inherited;
        }
        let inherited =
            if effect == Effect::Hiding { self.cleared_if_finite(result, inherited) } else { inherited };
        if !self.explains(instruction) {
            return inherited;
        }
        let operands = &operands[..operands.len().min(3)];
        let site = self.float_site(instruction, instruction.opcode(), operands.len());
        self.test_result(site, result, operands.to_vec(), instruction.ty(), &inherited)
    }

    fn test_result(
        &mut self,
        site: u32,
        result: RegId,
        operands: Vec<Operand>,
        operand_type: Option<Type>,
        inherited: &[Word],
    ) -> Set {
        let inherited = self.tags.reduce(self.rewriter, inherited);
        let singles = self.singles(result);
        let magnitudes = magnitudes(self.rewriter, &singles);
        self.tags.test(self.rewriter, &magnitudes, inherited, move |rewriter, tag| {
            for (part, bits) in singles.into_iter().enumerate() {
                let mut shown = operands.iter().map(|operand| match operand_type {
                    Some(Type::F32 | Type::F64) => operand.clone(),
                    _ => as_singles(rewriter, operand, operand_type)
                        .into_iter()
                        .cycle()
                        .nth(part)
                        .map_or(0.into(), Operand::from),
                });
                let [a, b, c] = [(); 3].map(|()| shown.next().unwrap_or(0.into()));
                let name = if operand_type == Some(Type::F64) { "originate_double" } else { "originate" };
                rewriter.call_runtime(Some(tag), name, [site.into(), bits.into(), tag.into(), a, b, c]);
            }
        })
    }

    /// `base` holds, until the test has branched, the base address of a load.
    pub(super) fn arrive(
        &mut self,
        instruction: &Instruction,
        results: &[Operand],
        from: Place<'b>,
        base: Option<&Operand>,
    ) {
        if !self.explains(instruction) {
            return;
        }
        let mut site = None;
        for (lane, result) in results.iter().enumerate() {
            let Some(result) = result.register().filter(|result| self.plan.tracked[result.index()]) else {
                continue;
            };
            let size_bytes = self.rewriter.function[result].ty.size_bytes();
            let address = match from {
                Place::Memory(access) if access.ty.size_bytes() != size_bytes => continue,
                Place::Memory(access) if access.space != Some(Space::Param) => base.map(|base| {
                    (access.space, base.clone(), access.offset_bytes + lane as i64 * i64::from(size_bytes))
                }),
                _ => None,
            };
            let operation = if matches!(from, Place::Image) { "texture" } else { "load" };
            let site = *site.get_or_insert_with(|| self.rewriter.plain_site(instruction, operation));
            let is_float = self.plan.float_type[result.index()].is_some();
            let flags = place_flags(from) | if is_float { IS_FLOAT } else { 0 };
            let singles = self.singles(result);
            let magnitudes = magnitudes(self.rewriter, &singles);
            let set =
                self.tags.test(self.rewriter, &magnitudes, Word::Constant(CLEAN), move |rewriter, tag| {
                    for (part, bits) in singles.into_iter().enumerate() {
                        let address = address.as_ref().map(|(space, base, offset)| {
                            rewriter.generic_address(*space, base, offset + 4 * part as i64)
                        });
                        let [address, anchor] =
                            [address.map_or(0.into(), Operand::from), stack_anchor(rewriter, flags)];
                        let found = rewriter.function.new_register(Type::B32);
                        rewriter.call_runtime(
                            Some(found),
                            "arrive",
                            [site.into(), bits.into(), address, flags.into(), anchor],
                        );
                        rewriter.push(hotpixel_ptx::op!("max.u32", tag, tag, found));
                    }
                });
            self.set(result, set);
        }
    }
}

pub(super) fn place_flags(place: Place) -> u32 {
    match (place.is_private(), place.is_generic()) {
        (true, _) => PRIVATE,
        (_, true) => GENERIC,
        _ => 0,
    }
}

/// The runtime tells a generic address on the stack by a local's address.
pub(super) fn stack_anchor(rewriter: &mut Rewriter, flags: u32) -> Operand {
    if flags & GENERIC == 0 { 0.into() } else { rewriter.scratch().into() }
}
