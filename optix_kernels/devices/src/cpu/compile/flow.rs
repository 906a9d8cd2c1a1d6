//! Cuts a function into basic blocks.
//!
//! Blocks come out in reverse postorder, with the unreachable ones gone. Block 0 has no predecessor.

use hotpixel_ptx::{Function, Guard, Instruction, Operand, Parameter, RegId, Statement, hints};
use rustc_hash::FxHashMap;

pub struct Block<'a> {
    pub instructions: Vec<&'a Instruction>,
    pub exit: Exit<'a>,
    pub successors: Vec<usize>,
    pub cold: bool,
}

#[derive(Clone, Copy)]
pub enum Exit<'a> {
    Jump,
    /// To the first successor if the guard holds, else to the second.
    Branch(Guard),
    /// To the successor that the operand numbers.
    Table(&'a Operand),
    Return,
}

impl Exit<'_> {
    pub fn for_each_read(self, function: &Function, mut visit: impl FnMut(RegId)) {
        match self {
            Self::Jump => {}
            Self::Branch(guard) => visit(guard.predicate),
            Self::Table(index) => index.for_each_register(&mut visit),
            Self::Return => function.returns.iter().for_each(|result| {
                if let Parameter::Register(register) = result {
                    visit(*register);
                }
            }),
        }
    }
}

/// The guard of an instruction that always runs, and then keeps or discards its result. Any other guarded
/// instruction is alone in a block that its guard branches to.
pub fn selecting_guard(instruction: &Instruction) -> Option<Guard> {
    let is_cheap =
        || matches!(instruction.opcode(), "mov" | "add" | "sub" | "and" | "or" | "xor" | "setp" | "selp");
    instruction.guard.filter(|_| is_cheap())
}

/// Fails with a branch whose target does not exist.
pub fn run(body: &[Statement]) -> Result<Vec<Block<'_>>, &Instruction> {
    let mut cutter = Cutter::default();
    cutter.add_block();
    for statement in body {
        if let Statement::Label(name) = statement {
            let block = cutter.add_block();
            cutter.blocks[block].cold = name.starts_with(hints::COLD_LABEL);
            cutter.labels.insert(name, vec![block]);
        }
    }
    for statement in body {
        if let Statement::BranchTargets { name, targets } = statement {
            let blocks = targets.iter().map(|target| Some(cutter.labels.get(target.as_str())?[0]));
            if let Some(blocks) = blocks.collect::<Option<Vec<_>>>().filter(|blocks| !blocks.is_empty()) {
                cutter.labels.insert(name, blocks);
            }
        }
    }
    for statement in body {
        match statement {
            Statement::Label(name) => {
                let block = cutter.labels[name.as_str()][0];
                cutter.close(Exit::Jump, vec![block], block);
            }
            Statement::Instruction(instruction) => cutter.add(instruction).ok_or(instruction)?,
            _ => {}
        }
    }
    Ok(in_reverse_postorder(cutter.blocks))
}

#[derive(Default)]
struct Cutter<'a> {
    blocks: Vec<Block<'a>>,
    /// The block of a label, or the blocks of a branch table.
    labels: FxHashMap<&'a str, Vec<usize>>,
    current: usize,
}

impl<'a> Cutter<'a> {
    fn add_block(&mut self) -> usize {
        self.blocks.push(Block {
            instructions: Vec::new(),
            exit: Exit::Return,
            successors: Vec::new(),
            cold: false,
        });
        self.blocks.len() - 1
    }

    fn close(&mut self, exit: Exit<'a>, successors: Vec<usize>, next: usize) {
        let block = &mut self.blocks[self.current];
        (block.exit, block.successors) = (exit, successors);
        self.current = next;
    }

    fn targets(&self, label: &Operand) -> Option<Vec<usize>> {
        let Operand::Symbol(name, _) = label else { return None };
        self.labels.get(name.as_str()).cloned()
    }

    fn add(&mut self, instruction: &'a Instruction) -> Option<()> {
        let Some(guard) = instruction.guard.filter(|_| selecting_guard(instruction).is_none()) else {
            return self.add_unguarded(instruction);
        };
        let next = self.add_block();
        if instruction.opcode() == "bra" {
            let taken = self.targets(instruction.operands.first()?)?[0];
            self.close(Exit::Branch(guard), vec![taken, next], next);
            return Some(());
        }
        let taken = self.add_block();
        self.blocks[taken].cold =
            instruction.callee().is_some_and(|name| name.starts_with(hints::COLD_FUNCTION));
        self.close(Exit::Branch(guard), vec![taken, next], taken);
        self.add_unguarded(instruction)?;
        self.close(Exit::Jump, vec![next], next);
        Some(())
    }

    fn add_unguarded(&mut self, instruction: &'a Instruction) -> Option<()> {
        let (exit, successors) = match (instruction.opcode(), instruction.operands.as_slice()) {
            ("bra", [label]) => (Exit::Jump, vec![self.targets(label)?[0]]),
            ("brx", [index, table]) => (Exit::Table(index), self.targets(table)?),
            ("ret", _) => (Exit::Return, Vec::new()),
            (opcode, _) => {
                self.blocks[self.current].instructions.push(instruction);
                if !matches!(opcode, "trap" | "exit") {
                    return Some(());
                }
                (Exit::Return, Vec::new())
            }
        };
        let unreachable = self.add_block();
        self.close(exit, successors, unreachable);
        Some(())
    }
}

fn in_reverse_postorder(blocks: Vec<Block>) -> Vec<Block> {
    let mut postorder = Vec::new();
    let mut seen = vec![false; blocks.len()];
    let mut stack = vec![(0, blocks[0].successors.iter())];
    while let Some((block, successors)) = stack.last_mut() {
        match successors.next() {
            Some(&next) if !std::mem::replace(&mut seen[next], true) => {
                stack.push((next, blocks[next].successors.iter()));
            }
            Some(_) => {}
            None => {
                postorder.push(*block);
                stack.pop();
            }
        }
    }
    let mut number = vec![0; blocks.len()];
    for (position, &block) in postorder.iter().rev().enumerate() {
        number[block] = position;
    }
    let mut blocks: Vec<_> = blocks.into_iter().map(Some).collect();
    let mut ordered: Vec<_> = postorder.iter().rev().filter_map(|&block| blocks[block].take()).collect();
    for successor in ordered.iter_mut().flat_map(|block| &mut block.successors) {
        *successor = number[*successor];
    }
    ordered
}
