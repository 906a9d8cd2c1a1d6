//! Questions about modules, functions and variables.

use crate::{Function, Instruction, Item, Module, Name, Operand, Parameter, Section, Statement, Variable};

impl Module {
    /// Declarations as well as definitions.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.items.iter().filter_map(|item| if let Item::Function(f) = item { Some(f) } else { None })
    }

    pub fn functions_mut(&mut self) -> impl Iterator<Item = &mut Function> {
        self.items.iter_mut().filter_map(|item| if let Item::Function(f) = item { Some(f) } else { None })
    }

    /// The function of this name that has a body.
    pub fn definition(&self, name: &str) -> Option<&Function> {
        self.functions().find(|function| function.name == name && function.body.is_some())
    }

    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.items.iter().filter_map(|item| if let Item::Variable(v) = item { Some(v) } else { None })
    }
}

impl Function {
    pub fn statements(&self) -> &[Statement] {
        self.body.as_deref().unwrap_or_default()
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.statements().iter().filter_map(Statement::instruction)
    }

    pub fn instructions_mut(&mut self) -> impl Iterator<Item = &mut Instruction> {
        self.body.iter_mut().flatten().filter_map(Statement::instruction_mut)
    }

    /// The variables that the body declares.
    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.statements().iter().filter_map(|s| if let Statement::Declare(v) = s { Some(&**v) } else { None })
    }
}

impl Statement {
    pub fn instruction(&self) -> Option<&Instruction> {
        if let Self::Instruction(instruction) = self { Some(instruction) } else { None }
    }

    pub fn instruction_mut(&mut self) -> Option<&mut Instruction> {
        if let Self::Instruction(instruction) = self { Some(instruction) } else { None }
    }

    /// Visits the labels, variables and functions that the statement defines or mentions.
    pub fn for_each_name_mut(&mut self, visit: &mut impl FnMut(&mut Name)) {
        match self {
            Self::Instruction(instruction) => instruction.operands.iter_mut().for_each(|operand| {
                operand.for_each_leaf_mut(&mut |leaf| {
                    if let Operand::Symbol(name, _) = leaf {
                        visit(name);
                    }
                });
            }),
            Self::Label(name) | Self::Prototype { name, .. } => visit(name),
            Self::Declare(variable) => visit(&mut variable.name),
            Self::BranchTargets { name, targets } => std::iter::once(name).chain(targets).for_each(visit),
            Self::Open | Self::Close | Self::Directive(_) => {}
        }
    }
}

impl Parameter {
    pub fn variable(&self) -> Option<&Variable> {
        if let Self::Variable(variable) = self { Some(variable) } else { None }
    }
}

impl Variable {
    /// 0 for an array of unknown length.
    pub fn size_bytes(&self) -> u64 {
        let element = u64::from(self.ty.map_or(8, |ty| ty.size_bytes())) * u64::from(self.lanes);
        self.dimensions.iter().fold(element, |size, &length| size.saturating_mul(length))
    }
}

impl Section {
    /// The labels of a `.debug_str` section, each with the string that follows it.
    pub fn strings(&self) -> Vec<(Name, Name)> {
        let mut strings: Vec<(Name, Vec<u8>)> = Vec::new();
        for word in self.text.split(|c: char| c.is_whitespace() || c == ',') {
            if let Some(label) = word.strip_suffix(':') {
                strings.push((label.into(), Vec::new()));
            } else if let (Ok(byte @ 1..), Some((_, bytes))) = (word.parse::<u8>(), strings.last_mut()) {
                bytes.push(byte);
            }
        }
        strings.into_iter().map(|(label, bytes)| (label, Name::from_utf8_lossy(&bytes))).collect()
    }
}
