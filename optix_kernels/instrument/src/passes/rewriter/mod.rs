//! Writing the new body of one function: what all passes share.
//!
//! The rare side of a check is a *detour*: a block at the end of the function that branches back. Later passes
//! never see those blocks, and take the branch and the label for straight-line code.

mod doubt;
mod frame;

use compact_str::format_compact;
use hotpixel_overlays::Site;
use hotpixel_ptx::hints::COLD_LABEL;
use hotpixel_ptx::{
    Function, Instruction, Name, Operand, Parameter, RegId, Space, Statement, Type, Variable, at, op,
};
use rustc_hash::{FxHashMap, FxHashSet};

use self::frame::Totals;

use crate::prepare::copy;
use crate::record::layout::{THREAD_BYTES, control};
use crate::sites::{Lines, Sites};
use crate::{Checks, Options, link};

/// The tables, beyond those that every module has, that the modules of a recorder use.
#[derive(Default)]
pub struct Needs {
    pub kinds: u32,
    pub thread_states: bool,
    pub contexts: bool,
    pub first_hits: bool,
    pub rays: bool,
    pub watches: Vec<Name>,
    /// The words of the launch parameters whose allocations the host is to look up.
    pub parameter_slots: usize,
    /// The slots of the table of published variables.
    pub variables: u32,
}

/// What lies outside the function.
pub struct Surroundings<'a> {
    pub options: Options<'a>,
    pub control_address: u64,
    pub lines: Lines,
    pub sites: &'a mut Sites,
    pub needs: &'a mut Needs,
    pub variables: FxHashMap<Name, Variable>,
    /// The functions that never come back.
    pub no_return: FxHashSet<Name>,
    /// The functions that come back with the thread still running.
    pub never_stop: FxHashSet<Name>,
    /// Whether a program that a trace or an indirect call runs can stop the thread.
    pub programs_stop: bool,
    /// Whether anything but the ray generation program itself traces.
    pub traces_nest: bool,
}

pub struct Rewriter<'a, 's> {
    pub function: &'a mut Function,
    pub outside: &'a mut Surroundings<'s>,
    out: Vec<Statement>,
    /// Positions in `out`, each with the position in the old body of the statement that is to go there.
    kept: Vec<(usize, usize)>,
    /// Runs before the body, after the thread's number is known.
    prologue: Vec<Statement>,
    detours: Vec<Statement>,
    detour_count: usize,
    thread: Option<RegId>,
    has_scratch: bool,
    /// Whether the body being written is the optimistic one.
    optimistic: bool,
    /// The register that holds the root of each pointer that needs one, in both bodies.
    pub root_shadows: FxHashMap<RegId, RegId>,
    totals: Totals,
    loop_counter: Option<RegId>,
    doubts: Option<RegId>,
}

/// A detour that is still to be given its way back.
#[must_use]
pub struct Bypass(Option<Name>);

const BACK: &str = "$hp_back";
const EXIT: &str = "$hp_exit";
const SCRATCH: &str = "hotpixel_scratch";

impl<'a, 's> Rewriter<'a, 's> {
    pub fn new(function: &'a mut Function, outside: &'a mut Surroundings<'s>) -> Self {
        let out = function.body.take().unwrap_or_default();
        let (prologue, detours, totals) = Default::default();
        Self {
            function,
            outside,
            out,
            kept: Vec::new(),
            prologue,
            detours,
            detour_count: 0,
            thread: None,
            has_scratch: false,
            optimistic: false,
            loop_counter: None,
            doubts: None,
            root_shadows: FxHashMap::default(),
            totals,
        }
    }

    /// Runs a pass, which is given the body and writes it again.
    pub fn pass(&mut self, write: impl FnOnce(&mut Self, &[Statement])) {
        let mut body = self.take_body();
        self.out.reserve(body.len() + body.len() / 4);
        write(self, &body);
        for (new, old) in self.kept.drain(..) {
            std::mem::swap(&mut self.out[new], &mut body[old]);
        }
    }

    /// Emits the statement that is at this position of the old body, outside any detour. It is moved when the pass
    /// ends: the analyses borrow it until then, and copying every statement in every pass would double the time.
    pub fn keep(&mut self, position: usize) {
        self.kept.push((self.out.len(), position));
        self.out.push(Statement::Open);
    }

    pub fn take_body(&mut self) -> Vec<Statement> {
        std::mem::take(&mut self.out)
    }

    pub fn set_body(&mut self, body: Vec<Statement>) {
        self.out = body;
    }

    /// Runs the passes on an optimistic body instead of the function's own, and returns the result.
    pub fn optimistically<E>(
        &mut self,
        body: Vec<Statement>,
        passes: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<Vec<Statement>, E> {
        let full = std::mem::replace(&mut self.out, body);
        (self.optimistic, self.loop_counter) = (true, None);
        let detours = std::mem::take(&mut self.detours);
        passes(self)?;
        self.optimistic = false;
        // Its detours go with it, so that those of unreachable code can be dropped.
        self.push(Self::exit());
        self.out.append(&mut std::mem::replace(&mut self.detours, detours));
        Ok(std::mem::replace(&mut self.out, full))
    }

    pub fn is_optimistic(&self) -> bool {
        self.optimistic
    }

    /// Whether a pass has anything to do.
    pub fn contains(&self, wanted: impl Fn(&Instruction) -> bool) -> bool {
        self.out.iter().filter_map(original).any(wanted)
    }

    pub fn is_raygen(&self) -> bool {
        self.function.is_entry && self.function.name.starts_with("__raygen__")
    }

    pub fn push(&mut self, statement: impl Into<Statement>) {
        self.out.push(statement.into());
    }

    /// Emits `mnemonic new, operands...` and returns the new register.
    pub fn compute<const N: usize>(&mut self, ty: Type, mnemonic: &str, operands: [Operand; N]) -> RegId {
        let result = self.function.new_register(ty);
        self.push(Instruction::new(mnemonic, std::iter::once(result.into()).chain(operands).collect()));
        result
    }

    pub fn copy_of(&mut self, ty: Type, value: impl Into<Operand>) -> RegId {
        let result = self.function.new_register(ty);
        self.push(copy(ty, result, value));
        result
    }

    /// Emits `setp.comparison`, or-ed with an earlier predicate if there is one.
    pub fn test(
        &mut self,
        comparison: &str,
        a: impl Into<Operand>,
        b: impl Into<Operand>,
        or: Option<RegId>,
    ) -> RegId {
        let (relation, ty) = comparison.split_once('.').unwrap_or_default();
        match or {
            None => self.compute(Type::Pred, &format_compact!("setp.{comparison}"), [a.into(), b.into()]),
            Some(or) => self.compute(
                Type::Pred,
                &format_compact!("setp.{relation}.or.{ty}"),
                [a.into(), b.into(), or.into()],
            ),
        }
    }

    /// A new register that holds `value` when the function starts.
    pub fn initialised(&mut self, ty: Type, value: impl Into<Operand>) -> RegId {
        let register = self.function.new_register(ty);
        self.prologue.push(copy(ty, register, value).into());
        register
    }

    pub fn site(&mut self, instruction: &Instruction, site: Site) -> u32 {
        self.outside.sites.add(site, instruction, self.function, &mut self.outside.lines)
    }

    pub fn plain_site(&mut self, instruction: &Instruction, operation: &str) -> u32 {
        self.site(instruction, Site { operation: operation.into(), ..Site::default() })
    }

    /// If `when` holds, runs what `write` emits, and goes on from here.
    pub fn detour(&mut self, when: RegId, write: impl FnOnce(&mut Self)) {
        let bypass = self.bypass(when, write);
        self.rejoin(bypass);
    }

    /// If `when` holds, runs what `write` emits instead of the code from here to [`Self::rejoin`].
    /// An optimistic body, or one that screens for every kind, only doubts instead.
    pub fn bypass(&mut self, when: RegId, write: impl FnOnce(&mut Self)) -> Bypass {
        if self.screens_everything() {
            self.suspect(Checks::ALL.without(Checks::FLOATS.and(Checks::MEMORY)), when);
            return Bypass(None);
        }
        self.branch_off(when, write)
    }

    /// As [`Self::bypass`], for what is no check.
    pub fn branch_off(&mut self, when: RegId, write: impl FnOnce(&mut Self)) -> Bypass {
        self.detour_count += 1;
        let [start, back] = [COLD_LABEL, BACK].map(|name| format_compact!("{name}{}", self.detour_count));
        self.push(op!("bra", &start).when(when));
        let hot = std::mem::replace(&mut self.out, vec![Statement::Label(start)]);
        write(self);
        self.push(op!("bra", &back));
        self.detours.append(&mut std::mem::replace(&mut self.out, hot));
        Bypass(Some(back))
    }

    pub fn rejoin(&mut self, bypass: Bypass) {
        self.out.extend(bypass.0.map(Statement::Label));
    }

    /// Calls `hotpixel_NAME` of the runtime, with the thread's number after the arguments if it takes one.
    pub fn call_runtime(
        &mut self,
        result: Option<RegId>,
        name: &str,
        arguments: impl IntoIterator<Item = Operand>,
    ) {
        let callee = link::runtime_function(name);
        let arguments = arguments.into_iter().chain([self.thread().into()]).zip(&callee.parameters);
        // OptiX takes a literal argument for a 64-bit integer whatever the parameter's type (driver 580).
        let in_register =
            |(argument, parameter): (Operand, &Parameter)| match (argument.register(), parameter) {
                (Some(register), _) if !self.function[register].ty.is_float() => argument,
                (_, Parameter::Register(parameter)) => self.copy_of(callee[*parameter].ty, argument).into(),
                (_, Parameter::Variable(_)) => unreachable!("the runtime's parameters are registers"),
            };
        let arguments = arguments.map(in_register).collect();
        self.push(Instruction::new_call(
            result.into_iter().map(Operand::from).collect(),
            &callee.name,
            arguments,
        ));
    }

    /// The launch index, flattened.
    pub fn thread(&mut self) -> RegId {
        *self.thread.get_or_insert_with(|| self.function.new_register(Type::B32))
    }

    /// Reads a field of the control block that is constant during a launch.
    pub fn control(&mut self, ty: Type, offset_bytes: usize) -> RegId {
        let block = self.copy_of(Type::B64, self.outside.control_address);
        self.compute(ty, &format_compact!("ld.global.nc.{}", ty.name()), [at(block, offset_bytes as i64)])
    }

    /// The address of the thread's element in the table that the control block has at `offset_bytes`.
    pub fn element(&mut self, offset_bytes: usize, stride_bytes: u64) -> RegId {
        let (table, thread) = (self.control(Type::B64, offset_bytes), self.thread());
        self.compute(Type::B64, "mad.wide.u32", [thread.into(), stride_bytes.into(), table.into()])
    }

    pub fn thread_state(&mut self) -> RegId {
        self.outside.needs.thread_states = true;
        self.element(control::THREADS, THREAD_BYTES)
    }

    /// The generic address of a few bytes in this frame, for the runtime to use and to find the stack by.
    pub fn scratch(&mut self) -> RegId {
        self.has_scratch = true;
        self.generic_address(Some(Space::Local), &SCRATCH.into(), 0)
    }

    /// `base+offset_bytes` in `space`, as a generic address.
    pub fn generic_address(&mut self, space: Option<Space>, base: &Operand, offset_bytes: i64) -> RegId {
        let mut address =
            base.register().unwrap_or_else(|| self.compute(Type::B64, "mov.u64", [base.clone()]));
        if self.function[address].ty.size_bytes() == 4 {
            address = self.compute(Type::B64, "cvt.u64.u32", [address.into()]);
        }
        if let Some(space @ (Space::Local | Space::Const | Space::Shared)) = space {
            address =
                self.compute(Type::B64, &format_compact!("cvta.{}.u64", space.name()), [address.into()]);
        }
        if offset_bytes == 0 {
            address
        } else {
            self.compute(Type::B64, "add.s64", [address.into(), offset_bytes.into()])
        }
    }
}

/// The statement, if it is an instruction of the program itself.
pub fn original(statement: &Statement) -> Option<&Instruction> {
    statement.instruction().filter(|instruction| instruction.line != 0)
}

/// Whether control can arrive here from somewhere other than the statement before, or a detour from there.
pub fn starts_block(statement: &Statement) -> bool {
    matches!(statement, Statement::Label(name) if !name.starts_with(BACK))
}

/// Whether control can leave here for another part of the function.
pub fn ends_block(statement: &Statement) -> bool {
    statement.instruction().is_some_and(|instruction| {
        let target = instruction.operands.first().and_then(Operand::symbol).unwrap_or_default();
        let is_check = instruction.guard.is_some() && (target.starts_with(COLD_LABEL) || target == EXIT);
        instruction.ends_block() && !is_check
    })
}
