//! What a function does on entry and on return.

use hotpixel_ptx::{Instruction, Linkage, Operand, RegId, Space, Statement, Type, Variable, at, op};

use super::{EXIT, Rewriter, SCRATCH};
use crate::intrinsics::{Trace, ends_program, is_intrinsic};
use crate::record::layout::thread;

/// The largest access, and a flag for the runtime.
const SCRATCH_BYTES: u64 = 40;

/// The values that a frame gathers. On return they go to the thread, and from there to the pixel.
#[derive(Default)]
pub(super) struct Totals {
    depth: Option<RegId>,
    rays: Option<RegId>,
}

impl Rewriter<'_, '_> {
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

    pub fn forget_totals(&mut self) {
        [self.totals.depth, self.totals.rays]
            .into_iter()
            .flatten()
            .for_each(|total| self.push(op!("mov.b32", total, 0)));
    }

    /// A branch that returns from the function.
    pub fn exit() -> Instruction {
        op!("bra", EXIT)
    }

    /// Puts prologue, body, epilogue and detours together.
    pub fn finish(mut self) {
        for instruction in self.out.iter_mut().filter_map(Statement::instruction_mut) {
            if instruction.opcode() == "ret" || (instruction.opcode() == "exit" && self.function.is_entry) {
                *instruction = Self::exit();
            }
        }
        if self.doubts.is_some() {
            for statement in self.take_body() {
                if statement.instruction().is_some_and(ends_program) {
                    self.report_doubts();
                }
                self.push(statement);
            }
        }
        let nests = self.nests();
        let body = self.take_body();
        let start = self.is_raygen().then(|| self.initialised(Type::B64, "%clock64"));
        self.write_epilogue(start, nests);
        let epilogue = self.take_body();
        self.write_prologue();
        if nests {
            self.add_to_trace_depth(1);
        }
        self.out.extend(self.prologue.into_iter().chain(body).chain(epilogue).chain(self.detours));
        self.function.body = Some(self.out);
    }

    /// Whether a trace runs this program, and it may start another.
    fn nests(&self) -> bool {
        let may_trace = |it: &Instruction| {
            Trace::is_one(it) || (it.opcode() == "call" && !it.callee().is_some_and(is_intrinsic))
        };
        let is_shading =
            ["__closesthit__", "__miss__"].iter().any(|kind| self.function.name.starts_with(kind));
        self.outside.traces_nest && self.function.is_entry && is_shading && self.contains(may_trace)
    }

    fn add_to_trace_depth(&mut self, step: i64) {
        let field = at(self.thread_state(), thread::TRACE_DEPTH);
        let before = self.compute(Type::B32, "ld.global.u8", [field.clone()]);
        let after = self.compute(Type::B32, "add.s32", [before.into(), step.into()]);
        self.push(op!("st.global.u8", field, after));
    }

    fn write_epilogue(&mut self, start: Option<RegId>, nests: bool) {
        self.push(Statement::Label(EXIT.into()));
        if nests {
            self.add_to_trace_depth(-1);
        }
        self.report_doubts();
        if let Some(start) = start {
            let now = self.copy_of(Type::B64, "%clock64");
            let cycles = self.compute(Type::B64, "sub.s64", [now.into(), start.into()]);
            let totals = [self.totals.depth, self.totals.rays, Some(cycles)];
            self.call_runtime(
                None,
                "finish",
                totals.map(|total| total.map_or(Operand::Int(0), Operand::from)),
            );
        } else {
            let Totals { depth, rays } = self.totals;
            for (total, field, combine) in
                [(depth, thread::NESTED_DEPTH, "max.u32"), (rays, thread::NESTED_RAYS, "add.u32")]
            {
                let Some(total) = total else { continue };
                let field = at(self.thread_state(), field);
                let before = self.compute(Type::B32, "ld.global.u32", [field.clone()]);
                let after = self.compute(Type::B32, combine, [before.into(), total.into()]);
                self.push(op!("st.global.u32", field, after));
            }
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
