//! Finds the functions that the entry points can reach, and refuses those that no stack could hold.

use hotpixel_ptx::{Function, Item, Module, Operand, demangle};
use rustc_hash::{FxHashMap, FxHashSet};

use super::frame::Frame;
use crate::cpu::worker::PROGRAM_STACK_BYTES;
use crate::{Error, Result};

const MAX_CALL_DEPTH: usize = 256;

pub struct Reached<'a> {
    pub function: &'a Function,
    pub frame: Frame<'a>,
    /// Whether it may end the whole program, so that its callers have to look.
    pub may_stop: bool,
    /// Its frame, and the deepest chain of direct calls from it.
    stack_bytes: u64,
}

#[derive(Default)]
pub struct Reach<'a> {
    pub functions: Vec<Reached<'a>>,
    pub index_of: FxHashMap<&'a str, usize>,
    defined: FxHashMap<&'a str, &'a Item>,
    /// Symbols that something reached mentions, other than by calling them.
    mentioned: Vec<&'a str>,
    calling: Vec<&'a str>,
}

pub fn run<'a>(module: &'a Module, entries: impl Iterator<Item = &'a str>) -> Result<Reach<'a>> {
    let mut reach = Reach::default();
    for item in &module.items {
        match item {
            Item::Function(Function { name, body: Some(_), .. }) => reach.defined.insert(name, item),
            Item::Variable(variable) => reach.defined.insert(&variable.name, item),
            _ => None,
        };
    }
    for name in entries {
        let Some(Item::Function(function)) = reach.defined.get(name) else {
            return Err(Error::Compile(format!("the module has no program named `{name}`")));
        };
        reach.add(function)?;
    }
    let mut seen = FxHashSet::default();
    while let Some(name) = reach.mentioned.pop() {
        match reach.defined.get(name).copied().filter(|_| seen.insert(name)) {
            Some(Item::Function(function)) => _ = reach.add(function)?,
            Some(Item::Variable(variable)) => reach.mention(variable.initializer.as_slice()),
            _ => {}
        }
    }
    Ok(reach)
}

impl<'a> Reach<'a> {
    fn add(&mut self, function: &'a Function) -> Result<usize> {
        let name = function.name.as_str();
        let refuse = |cause: &str| Err(Error::Compile(format!("`{}` {cause}", demangle(name))));
        if let Some(&index) = self.index_of.get(name) {
            return Ok(index);
        } else if self.calling.contains(&name) {
            return refuse("is recursive, which OptiX does not allow; rewrite it as a loop");
        } else if self.calling.len() == MAX_CALL_DEPTH {
            return refuse(&format!("is reached through more than {MAX_CALL_DEPTH} nested calls"));
        }
        self.calling.push(name);
        let (may_stop, callee_bytes) = self.add_callees(function)?;
        self.calling.pop();
        let frame = Frame::of(function);
        let stack_bytes = frame.size_bytes.saturating_add(callee_bytes);
        if stack_bytes > PROGRAM_STACK_BYTES as u64 {
            return refuse(&format!(
                "needs {stack_bytes} bytes of stack, and a thread has {PROGRAM_STACK_BYTES}; make its local arrays smaller"
            ));
        }
        self.index_of.insert(name, self.functions.len());
        self.functions.push(Reached { function, frame, may_stop, stack_bytes });
        Ok(self.functions.len() - 1)
    }

    /// Whether the function may stop, and the stack that its callees need.
    fn add_callees(&mut self, function: &'a Function) -> Result<(bool, u64)> {
        let (mut may_stop, mut stack_bytes) = (false, 0);
        for instruction in function.instructions() {
            let Some(call) = instruction.call() else {
                may_stop |= matches!(instruction.opcode(), "trap" | "exit");
                self.mention(&instruction.operands);
                continue;
            };
            self.mention(call.arguments);
            if let Some(Item::Function(callee)) = call.callee.symbol().and_then(|name| self.defined.get(name))
            {
                let index = self.add(callee)?;
                may_stop |= self.functions[index].may_stop;
                stack_bytes = stack_bytes.max(self.functions[index].stack_bytes);
            } else {
                may_stop |= !call
                    .callee
                    .symbol()
                    .is_some_and(|name| name.contains("_get_") || name.contains("_read_"));
            }
        }
        Ok((may_stop, stack_bytes))
    }

    fn mention(&mut self, operands: &'a [Operand]) {
        for operand in operands {
            operand.for_each_leaf(&mut |inner| match inner {
                Operand::Symbol(name, _) if self.defined.contains_key(name.as_str()) => {
                    self.mentioned.push(name)
                }
                _ => {}
            });
        }
    }
}
