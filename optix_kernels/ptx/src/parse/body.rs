//! The statements of a function.

use std::ops::Range;

use compact_str::format_compact;
use rustc_hash::FxHashMap;

use super::{MAX_NESTING, Parser, Result, lexer::Token};
use crate::{Guard, Instruction, Linkage, Location, Name, Space, Statement};

/// A block whose `}` is still to come.
#[derive(Default)]
struct OpenBlock {
    start: usize,
    declares: bool,
    labels: Vec<Name>,
}

impl<'a> Parser<'a> {
    /// Parses from after a function's `{` to after its `}`.
    pub(super) fn body(&mut self) -> Result<Vec<Statement>> {
        let mut body = Vec::new();
        let mut blocks = vec![OpenBlock::default()];
        let mut needless_braces = Vec::new();
        let mut label_scopes: Vec<(Name, Range<usize>)> = Vec::new();
        while let Some(mut block) = blocks.pop() {
            if self.lexer.eat('}') {
                label_scopes.extend(block.labels.into_iter().map(|label| (label, block.start..body.len())));
                self.scopes.close();
                match (blocks.is_empty(), block.declares) {
                    (true, _) => {}
                    (false, true) => body.push(Statement::Close),
                    (false, false) => needless_braces.push(block.start),
                }
            } else if self.lexer.eat('{') {
                if blocks.len() > MAX_NESTING {
                    return Err(self.lexer.error(format!("blocks nest more than {MAX_NESTING} deep")));
                }
                blocks.extend([block, OpenBlock { start: body.len(), ..OpenBlock::default() }]);
                body.push(Statement::Open);
                self.scopes.open();
            } else {
                self.statement(&mut body, &mut block)?;
                blocks.push(block);
            }
        }
        rename_repeated_labels(&mut body, label_scopes);
        needless_braces.sort_unstable();
        let mut indices = 0..;
        body.retain(|_| indices.next().is_some_and(|index| needless_braces.binary_search(&index).is_err()));
        Ok(body)
    }

    fn statement(&mut self, body: &mut Vec<Statement>, block: &mut OpenBlock) -> Result<()> {
        let line = self.lexer.line;
        match self.lexer.token {
            Token::Directive("reg") => self.registers()?,
            Token::Directive("loc") => self.loc()?,
            Token::Directive("file") => self.file()?,
            Token::Directive(word) if Space::from_name(word).is_some() => {
                block.declares = true;
                let variables = self.variables(Linkage::Internal)?;
                body.extend(variables.into_iter().map(|variable| Statement::Declare(Box::new(variable))));
            }
            Token::Directive(_) => body.push(Statement::Directive(self.verbatim()?)),
            Token::Sign(';') => _ = self.lexer.advance(),
            Token::Sign('@') => {
                self.lexer.advance();
                let negated = self.lexer.eat('!');
                let guard = Guard { predicate: self.register()?, negated };
                let mnemonic = self.lexer.word()?;
                body.push(self.instruction(Some(guard), mnemonic, line)?);
            }
            Token::Word(word) => {
                self.lexer.advance();
                if self.lexer.eat(':') {
                    block.labels.push(word.into());
                    body.push(self.labelled(word.into())?);
                } else {
                    body.push(self.instruction(None, word, line)?);
                }
            }
            _ => return Err(self.lexer.expected("a statement or `}`")),
        }
        Ok(())
    }

    fn instruction(&mut self, guard: Option<Guard>, mnemonic: &'a str, line: u32) -> Result<Statement> {
        let mut mnemonic = Name::from(mnemonic);
        // Handwritten PTX may leave blanks between modifiers.
        while let Token::Directive(modifier) = self.lexer.token {
            mnemonic = format_compact!("{mnemonic}.{modifier}");
            self.lexer.advance();
        }
        let mut operands = Vec::new();
        if !self.lexer.eat(';') {
            operands = self.separated(|parser| parser.operand(0))?;
            self.lexer.expect(';')?;
        }
        Ok(Instruction { guard, location: self.location, line, ..Instruction::new(mnemonic, operands) }
            .into())
    }

    fn labelled(&mut self, name: Name) -> Result<Statement> {
        Ok(match self.lexer.token {
            Token::Directive("callprototype" | "calltargets") => {
                Statement::Prototype { name, text: self.verbatim()? }
            }
            Token::Directive("branchtargets") => {
                self.lexer.advance();
                let targets = self.separated(|parser| parser.lexer.word().map(Name::from))?;
                self.lexer.expect(';')?;
                Statement::BranchTargets { name, targets }
            }
            _ => Statement::Label(name),
        })
    }

    /// `.loc 1 5 35, function_name $L__info_string0, inlined_at 1 7 32`
    fn loc(&mut self) -> Result<()> {
        self.lexer.advance();
        let place = self.place()?;
        let mut location = plain_location(place);
        while self.lexer.eat(',') {
            if self.lexer.word()? == "function_name" {
                // The label stands in for the name until the string section has been read.
                location.function = Some(self.lexer.word()?.into());
                self.offset()?;
            } else {
                let call = self.place()?;
                let known = self.latest_location_at.get(&call).copied();
                location.inlined_at = Some(known.unwrap_or_else(|| self.locations.add(plain_location(call))));
            }
        }
        let id = self.locations.add(location);
        self.latest_location_at.insert(place, id);
        self.location = Some(id);
        Ok(())
    }

    fn place(&mut self) -> Result<[u32; 3]> {
        Ok([self.count()?, self.count()?, self.count()?])
    }
}

fn plain_location([file, line, column]: [u32; 3]) -> Location {
    Location { file, line, column, function: None, inlined_at: None }
}

/// `scopes` lists inner blocks before those around them, so a use is renamed with the nearest label.
fn rename_repeated_labels(body: &mut [Statement], scopes: Vec<(Name, Range<usize>)>) {
    let last: FxHashMap<&Name, usize> = scopes.iter().enumerate().map(|(i, (label, _))| (label, i)).collect();
    for (index, (label, scope)) in scopes.iter().enumerate().filter(|(i, (label, _))| last[label] != *i) {
        for statement in &mut body[scope.clone()] {
            statement.for_each_name_mut(&mut |name| {
                if name == label {
                    *name = format_compact!("{label}${index}");
                }
            });
        }
    }
}
