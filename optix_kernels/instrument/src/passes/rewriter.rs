//! Writing the new body of one function: what all passes share.
//!
//! The rare side of a check is a *detour*: a block at the end of the function that branches back. Later passes
//! never see those blocks, and take the branch and the label for straight-line code.

use compact_str::format_compact;
use hotpixel_overlays::Site;
use hotpixel_ptx::{
    Function, Instruction, Linkage, Name, Operand, Parameter, RegId, Space, Statement, Type, Variable, at, op,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::prepare::copy;
use crate::record::layout::{THREAD_BYTES, control};
use crate::sites::{Lines, Sites};
use crate::{Checks, Options, link};

/// The tables, beyond those that every module has, that the modules of a recorder use.
#[derive(Default)]
pub struct Needs {
    pub kinds: u32,
    pub contexts: bool,
    pub first_hits: bool,
    pub rays: bool,
    pub watches: Vec<Name>,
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

/// The values that a frame gathers, and adds to its pixel when it returns.
#[derive(Default)]
struct Totals {
    depth: Option<RegId>,
    rays: Option<RegId>,
}

pub struct Rewriter<'a, 's> {
    pub function: &'a mut Function,
    pub outside: &'a mut Surroundings<'s>,
    out: Vec<Statement>,
    /// Runs before the body, after the thread's number is known.
    prologue: Vec<Statement>,
    detours: Vec<Statement>,
    detour_count: usize,
    thread: Option<RegId>,
    has_scratch: bool,
    suspicions: Vec<Checks>,
    totals: Totals,
}

/// A detour that is still to be given its way back.
#[must_use]
pub struct Bypass(Name);

const COLD: &str = "$hp_cold";
const BACK: &str = "$hp_back";
const EXIT: &str = "$hp_exit";
const SCRATCH: &str = "hotpixel_scratch";
/// The largest access, and a flag for the runtime.
const SCRATCH_BYTES: u64 = 40;

impl<'a, 's> Rewriter<'a, 's> {
    pub fn new(function: &'a mut Function, outside: &'a mut Surroundings<'s>) -> Self {
        let out = function.body.take().unwrap_or_default();
        let (prologue, detours, totals) = Default::default();
        Self {
            function,
            outside,
            out,
            prologue,
            detours,
            detour_count: 0,
            thread: None,
            has_scratch: false,
            suspicions: Vec::new(),
            totals,
        }
    }

    /// Starts a pass, which is to write the body again.
    pub fn take_body(&mut self) -> Vec<Statement> {
        let capacity = self.out.len() * 2;
        std::mem::replace(&mut self.out, Vec::with_capacity(capacity))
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
    pub fn bypass(&mut self, when: RegId, write: impl FnOnce(&mut Self)) -> Bypass {
        self.detour_count += 1;
        let [start, back] = [COLD, BACK].map(|name| format_compact!("{name}{}", self.detour_count));
        self.push(op!("bra", &start).when(when));
        let hot = std::mem::replace(&mut self.out, vec![Statement::Label(start)]);
        write(self);
        self.push(op!("bra", &back));
        self.detours.append(&mut std::mem::replace(&mut self.out, hot));
        Bypass(back)
    }

    pub fn rejoin(&mut self, bypass: Bypass) {
        self.push(Statement::Label(bypass.0));
    }

    pub fn only_screens(&self, kinds: Checks) -> bool {
        self.outside.options.screened.has_any(kinds)
    }

    /// If `when` holds, notes that the frame may have a fault of these kinds, and returns.
    pub fn suspect(&mut self, kinds: Checks, when: RegId) {
        let label = format_compact!("{COLD}_suspect{}", kinds.bits());
        self.push(op!("bra", &label).when(when));
        if !self.suspicions.contains(&kinds) {
            self.suspicions.push(kinds);
            let hot = std::mem::replace(&mut self.out, vec![Statement::Label(label)]);
            let block = self.copy_of(Type::B64, self.outside.control_address);
            self.push(op!("red.global.or.b32", at(block, control::SUSPECTED as i64), kinds.bits()));
            self.push(Self::exit());
            self.detours.append(&mut std::mem::replace(&mut self.out, hot));
        }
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

    /// Raises the pixel's `depth` to at least this.
    pub fn reach_depth(&mut self, depth: Operand) {
        let deepest = self.totals.depth.unwrap_or_else(|| self.initialised(Type::B32, 0));
        self.totals.depth = Some(deepest);
        self.push(op!("max.u32", deepest, deepest, depth));
    }

    pub fn count_ray(&mut self) {
        let rays = self.totals.rays.unwrap_or_else(|| self.initialised(Type::B32, 0));
        (self.totals.rays, self.outside.needs.rays) = (Some(rays), true);
        self.push(op!("add.u32", rays, rays, 1));
    }

    /// A branch that returns from the function.
    pub fn exit() -> Instruction {
        op!("bra", EXIT)
    }

    /// Puts prologue, body, epilogue and detours together.
    pub fn finish(mut self) {
        let mut body = self.take_body();
        for instruction in body.iter_mut().filter_map(Statement::instruction_mut) {
            if instruction.opcode() == "ret" || (instruction.opcode() == "exit" && self.function.is_entry) {
                *instruction = Self::exit();
            }
        }
        let start = self.is_raygen().then(|| self.initialised(Type::B64, "%clock64"));
        self.write_epilogue(start);
        let epilogue = self.take_body();
        self.write_prologue();
        self.out.extend(self.prologue.into_iter().chain(body).chain(epilogue).chain(self.detours));
        self.function.body = Some(self.out);
    }

    fn write_epilogue(&mut self, start: Option<RegId>) {
        self.push(Statement::Label(EXIT.into()));
        let cycles = start.map(|start| {
            let now = self.copy_of(Type::B64, "%clock64");
            self.compute(Type::B64, "sub.s64", [now.into(), start.into()])
        });
        let totals = [self.totals.depth, self.totals.rays, cycles];
        if totals.iter().any(Option::is_some) {
            self.call_runtime(
                None,
                "finish",
                totals.map(|total| total.map_or(Operand::Int(0), Operand::from)),
            );
        }
        self.push(op!("ret"));
    }

    fn write_prologue(&mut self) {
        if self.has_scratch {
            self.push(Statement::Declare(Box::new(Variable {
                linkage: Linkage::Internal,
                space: Space::Local,
                align: Some(16),
                qualifiers: String::new(),
                ty: Some(Type::B8),
                lanes: 1,
                name: SCRATCH.into(),
                dimensions: vec![SCRATCH_BYTES],
                initializer: None,
            })));
        }
        let Some(thread) = self.thread else { return };
        let [x, y, z, width, height] =
            ["index_x", "index_y", "index_z", "dimension_x", "dimension_y"].map(|name| {
                let value = self.function.new_register(Type::B32);
                self.push(Instruction::new_call(
                    vec![value.into()],
                    &format!("_optix_get_launch_{name}"),
                    Vec::new(),
                ));
                value
            });
        let row = self.compute(Type::B32, "mad.lo.u32", [z.into(), height.into(), y.into()]);
        self.push(op!("mad.lo.u32", thread, row, width, x));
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
        instruction.ends_block()
            && !target.starts_with(COLD)
            && !(target == EXIT && instruction.guard.is_some())
    })
}
