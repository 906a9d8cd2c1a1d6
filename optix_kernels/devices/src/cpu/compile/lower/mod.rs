//! Translates one PTX function to Cranelift IR, walking down its dominator tree.
//!
//! This file does the blocks and sends each instruction to the file for its family.

mod access;
mod approximate;
mod bits;
mod calls;
mod compare;
mod convert;
mod float;
mod flush;
mod integer;
mod operands;
mod optix;
mod warp;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, BlockArg, InstBuilder, InstructionData, Opcode, Value, types};
use hotpixel_ptx::{Function, Instruction, Parameter, RegId, Space, Type};
use rustc_hash::FxHashMap;

pub use self::calls::preserving_shim;
use super::flow::{self, Block, Exit};
use super::operation::{Lowered, Operation, Unsupported};
use super::reach::Reached;
use super::ssa::{self, Ssa};
use super::{Shared, frame, prune, register_types};
use crate::cpu::level::Stop;
use crate::{Error, Result};

type Edge = (ir::Block, Vec<BlockArg>);

struct Emitter<'a> {
    shared: &'a Shared<'a>,
    reached: &'a Reached<'a>,
    cursor: FuncCursor<'a>,
    register_types: Vec<ir::Type>,
    /// For each register, whether anything reads it.
    is_needed: Vec<bool>,
    /// What each register holds here: of the register's width, but integer or float as it was computed.
    values: Vec<Option<Value>>,
    /// The earlier contents of `values`, for the way back up the dominator tree.
    overwritten: Vec<(RegId, Option<Value>)>,
    /// Set while an instruction is lowered whose results count only if this is true.
    selecting: Option<Value>,
    /// Whether the current block runs rarely.
    cold: bool,
    /// Holds the addresses of the frame and the level, which would otherwise take two registers throughout.
    bases: ir::StackSlot,
    imported: FxHashMap<usize, ir::FuncRef>,
}

pub fn run(shared: &Shared, reached: &Reached) -> Result<ir::Function> {
    let function = reached.function;
    let refuse = |instruction: &Instruction| refusal(shared, function, instruction);
    let mut blocks = flow::run(function.body.as_deref().unwrap_or_default()).map_err(refuse)?;
    let is_needed = prune::run(function, &mut blocks);
    let ssa = ssa::run(function, &blocks);
    let signature = calls::signature(shared.isa.default_call_conv());
    let mut output = ir::Function::with_name_signature(ir::UserFuncName::default(), signature);
    let mut emitter = Emitter {
        shared,
        reached,
        register_types: register_types::run(function, &blocks),
        is_needed,
        values: vec![None; function.registers.len() + 1],
        overwritten: Vec::new(),
        selecting: None,
        cold: false,
        bases: output.create_sized_stack_slot(ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, 16, 3)),
        imported: FxHashMap::default(),
        cursor: FuncCursor::new(&mut output),
    };
    emitter.blocks(&blocks, &ssa).map_err(refuse)?;
    Ok(output)
}

fn refusal(shared: &Shared, function: &Function, instruction: &Instruction) -> Error {
    let variables = shared.module.variables().chain(function.variables());
    let mut in_shared_memory = variables.filter(|variable| variable.space == Space::Shared);
    let is_named = |name: &str| instruction.sources().iter().any(|operand| operand.symbol() == Some(name));
    let cause = if instruction.space() == Some(Space::Shared) || in_shared_memory.any(|it| is_named(&it.name))
    {
        "an OptiX program cannot use __shared__ memory".to_owned()
    } else {
        let what = instruction.callee().unwrap_or(&instruction.mnemonic);
        format!("`{what}` cannot run on the CPU; use --backend optix")
    };
    Error::Compile(format!("{}: {cause}", shared.place(instruction)))
}

impl<'a> Emitter<'a> {
    fn ins(&mut self) -> ir::InsertBuilder<'_, &mut FuncCursor<'a>> {
        self.cursor.ins()
    }

    fn blocks<'b>(&mut self, blocks: &[Block<'b>], ssa: &Ssa) -> std::result::Result<(), &'b Instruction> {
        // Cranelift numbers blocks as they are made, so its numbers are ours.
        for registers in &ssa.parameters {
            let block = self.cursor.func.dfg.make_block();
            self.cursor.func.layout.append_block(block);
            for register in registers {
                self.cursor.func.dfg.append_block_param(block, self.register_types[register.index()]);
            }
        }
        self.prologue();
        let mut pending = vec![(0, self.overwritten.len(), false)];
        while let Some((index, writes_above, below_cold)) = pending.pop() {
            for (register, value) in self.overwritten.drain(writes_above..).rev() {
                self.values[register.index()] = value;
            }
            self.cold = below_cold || blocks[index].cold;
            let block = ir::Block::from_u32(index as u32);
            self.enter(block);
            for (position, &register) in ssa.parameters[index].iter().enumerate() {
                self.define(register, self.cursor.func.dfg.block_params(block)[position]);
            }
            for &instruction in &blocks[index].instructions {
                self.instruction(instruction).map_err(|Unsupported| instruction)?;
            }
            self.exit(&blocks[index], blocks, ssa);
            pending.extend(
                ssa.dominated[index].iter().rev().map(|&next| (next, self.overwritten.len(), self.cold)),
            );
        }
        Ok(())
    }

    fn enter(&mut self, block: ir::Block) {
        self.cursor.goto_bottom(block);
        if self.cold {
            self.cursor.func.layout.set_cold(block);
        }
    }

    /// A block for control flow within one instruction.
    fn inner_block(&mut self) -> ir::Block {
        let block = self.cursor.func.dfg.make_block();
        let current = self.cursor.current_block().expect("instructions are lowered inside a block");
        self.cursor.func.layout.insert_block_after(block, current);
        block
    }

    fn prologue(&mut self) {
        let entry = ir::Block::from_u32(0);
        self.enter(entry);
        let frame = self.cursor.func.dfg.append_block_param(entry, types::I64);
        let level = self.load(types::I64, frame, frame::LEVEL_OFFSET);
        let bases = self.bases;
        self.ins().stack_store(types::I64, frame, bases, 0);
        self.ins().stack_store(types::I64, level, bases, 8);
        let Reached { function, frame: layout, .. } = self.reached;
        for (parameter, &offset) in
            function.parameters.iter().zip(&layout.interface_offsets[function.returns.len()..])
        {
            if let &Parameter::Register(register) = parameter {
                let value = self.load(self.register_types[register.index()], frame, offset as i32);
                self.define(register, value);
            }
        }
    }

    fn frame_address(&mut self) -> Value {
        let bases = self.bases;
        self.ins().stack_load(types::I64, types::I64, bases, 0)
    }

    fn level_address(&mut self) -> Value {
        let bases = self.bases;
        self.ins().stack_load(types::I64, types::I64, bases, 8)
    }

    fn exit(&mut self, block: &Block, blocks: &[Block], ssa: &Ssa) {
        let edges: Vec<_> = block.successors.iter().map(|&to| self.edge(to, ssa)).collect();
        match block.exit {
            Exit::Jump => _ = self.ins().jump(edges[0].0, &edges[0].1),
            Exit::Branch(guard) => {
                let condition = self.register(guard.predicate, types::I8, false);
                let (set, clear) = (&edges[usize::from(guard.negated)], &edges[usize::from(!guard.negated)]);
                let is_rare = blocks[block.successors[0]].cold && !guard.negated;
                self.branch(condition, set, clear, is_rare);
            }
            Exit::Table(index) => {
                let index = self.read(index, Type::U32).unwrap_or_else(|Unsupported| self.int(types::I32, 0));
                let calls: Vec<_> =
                    edges.iter().map(|(to, values)| self.cursor.func.dfg.block_call(*to, values)).collect();
                let out_of_range = self.cursor.func.dfg.block_call(edges[0].0, &edges[0].1);
                let table = self.cursor.func.create_jump_table(ir::JumpTableData::new(out_of_range, &calls));
                self.ins().br_table(index, table);
            }
            Exit::Return => self.epilogue(),
        }
    }

    /// A rare condition that is a chain of `or`s becomes a branch for each link: the processor fuses a
    /// comparison with a branch, and predicts them all.
    fn branch(&mut self, condition: Value, set: &Edge, clear: &Edge, is_rare: bool) {
        let mut pending = vec![condition];
        while let Some(condition) = pending.pop() {
            match (self.definition(condition), self.known_bits(condition)) {
                (Some(InstructionData::Binary { opcode: Opcode::Bor, args: [a, b] }), _)
                    if is_rare && pending.len() < 16 =>
                {
                    pending.extend([a, b])
                }
                (_, Some(bits)) if pending.is_empty() => {
                    let taken = if bits == 0 { clear } else { set };
                    self.ins().jump(taken.0, &taken.1);
                }
                _ if pending.is_empty() => _ = self.ins().brif(condition, set.0, &set.1, clear.0, &clear.1),
                _ => {
                    let next = self.inner_block();
                    self.ins().brif(condition, set.0, &set.1, next, &[]);
                    self.enter(next);
                }
            }
        }
    }

    fn edge(&mut self, to: usize, ssa: &Ssa) -> Edge {
        let pass =
            |&register: &RegId| self.register(register, self.register_types[register.index()], false).into();
        (ir::Block::from_u32(to as u32), ssa.parameters[to].iter().map(pass).collect())
    }

    fn epilogue(&mut self) {
        for (result, &offset) in
            self.reached.function.returns.iter().zip(&self.reached.frame.interface_offsets)
        {
            if let &Parameter::Register(register) = result {
                let value = self.register(register, self.register_types[register.index()], false);
                let frame = self.frame_address();
                self.store(value, frame, offset as i32);
            }
        }
        self.ins().return_(&[]);
    }

    fn instruction(&mut self, instruction: &Instruction) -> Lowered {
        let operation = &Operation::new(instruction);
        // Markers mean something only to the instrumenting passes.
        if operation.opcode == "marker" {
            return Ok(());
        } else if !operation.is_understood() {
            return Err(Unsupported);
        }
        self.selecting =
            flow::selecting_guard(instruction).map(|guard| self.predicate(guard.predicate, guard.negated));
        let lowered = match operation.opcode {
            "mov" | "cvta" => self.copy(operation),
            "cvt" => self.convert(operation),

            "ld" | "ldu" => self.load_instruction(operation),
            "st" => self.store_instruction(operation),
            "atom" | "red" => self.atomic(operation),
            "membar" | "fence" => self.fence(),
            "setp" | "set" | "selp" | "slct" | "testp" => self.comparison(operation),
            "and" | "or" | "xor" | "not" | "cnot" | "lop3" | "shl" | "shr" | "shf" | "bfe" | "bfi"
            | "bmsk" | "szext" | "prmt" | "brev" | "clz" | "popc" | "bfind" => self.bitwise(operation),
            "activemask" | "vote" | "shfl" | "match" | "redux" => self.warp(operation),
            "call" => self.call(&instruction.call().ok_or(Unsupported)?, instruction),
            "trap" => self.fail(instruction, "a trap was executed"),
            "exit" => self.stop(Stop::EXIT),
            "bar" if operation.has("warp") => Ok(()),
            "prefetch" | "prefetchu" | "nanosleep" | "pmevent" | "brkpt" => Ok(()),
            _ if operation.ty()?.is_float() => self.float_arithmetic(operation),
            _ => self.integer_arithmetic(operation),
        };
        self.selecting = None;
        lowered
    }
}
