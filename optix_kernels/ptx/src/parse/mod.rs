//! The parser: recursive descent, one pass over the text. This file holds the module level.

mod body;
pub(crate) mod lexer;
mod operand;
mod scopes;
mod variable;

use lexer::{Lexer, Token};
use rustc_hash::FxHashMap;
use scopes::Scopes;

use crate::{Function, Item, Linkage, LocationId, Locations, Module, Name, Parameter, Section, Space};

/// Operands and blocks nest no deeper than this.
const MAX_NESTING: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("PTX line {line}: {message}")]
pub struct ParseError {
    pub line: u32,
    pub message: String,
}

type Result<T> = std::result::Result<T, ParseError>;

/// Parses a module. The text may end with the NUL that C callers leave there.
pub fn parse(text: &str) -> Result<Module> {
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\0');
    let parser = Parser {
        lexer: Lexer::new(text),
        scopes: Scopes::default(),
        locations: Locations::default(),
        location: None,
        latest_location_at: FxHashMap::default(),
    };
    parser.module()
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    scopes: Scopes<'a>,
    locations: Locations,
    /// From the last `.loc` in this function.
    location: Option<LocationId>,
    /// `inlined_at` names only a file, line and column: it means the last `.loc` that had those.
    latest_location_at: FxHashMap<[u32; 3], LocationId>,
}

impl Parser<'_> {
    fn module(mut self) -> Result<Module> {
        let mut module = Module { version: self.version()?, ..Module::default() };
        while self.lexer.token != Token::End {
            match self.lexer.token {
                Token::Directive("target") => {
                    self.lexer.advance();
                    module.target.extend(self.separated(|parser| parser.lexer.word().map(Name::from))?);
                }
                Token::Directive("address_size") => {
                    self.lexer.advance();
                    if self.lexer.advance() != Token::Number("64") {
                        return Err(self.lexer.error("OptiX needs 64-bit addresses".into()));
                    }
                }
                Token::Directive("file") => self.file()?,
                Token::Directive("section") => module.sections.push(self.section()?),
                Token::Directive("alias" | "pragma") => module.items.push(Item::Verbatim(self.verbatim()?)),
                _ => self.items(&mut module.items)?,
            }
        }
        let strings = module.sections.iter().filter(|section| section.name == ".debug_str");
        let strings: FxHashMap<Name, Name> = strings.flat_map(Section::strings).collect();
        for location in self.locations.iter_mut() {
            location.function = location.function.take().and_then(|label| strings.get(&label).cloned());
        }
        module.locations = self.locations;
        Ok(module)
    }

    fn version(&mut self) -> Result<(u32, u32)> {
        if self.lexer.token != Token::Directive("version") {
            return Err(self.lexer.expected("`.version`"));
        }
        self.lexer.advance();
        if let Token::Number(number) = self.lexer.token
            && let Some((major, minor)) = number.split_once('.')
            && let (Ok(major), Ok(minor)) = (major.parse(), minor.parse())
        {
            self.lexer.advance();
            return Ok((major, minor));
        }
        Err(self.lexer.expected("a version such as 8.2"))
    }

    fn file(&mut self) -> Result<()> {
        self.lexer.advance();
        let index = self.count()?;
        let Token::Text(path) = self.lexer.token else { return Err(self.lexer.expected("a quoted path")) };
        self.lexer.advance();
        self.locations.files.insert(index, operand::unescape(path));
        // A timestamp and a size may follow.
        while self.lexer.eat(',') {
            self.integer()?;
        }
        Ok(())
    }

    fn section(&mut self) -> Result<Section> {
        self.lexer.advance();
        let name = self.lexer.text_until(&['{'])?.into();
        self.lexer.advance();
        let text = self.lexer.text_until(&['}'])?.into();
        self.lexer.advance();
        Ok(Section { name, text })
    }

    /// The text up to and with the next semicolon.
    fn verbatim(&mut self) -> Result<String> {
        let text = self.lexer.text_until(&[';'])?;
        self.lexer.advance();
        Ok(format!("{text};"))
    }

    fn items(&mut self, items: &mut Vec<Item>) -> Result<()> {
        self.scopes.reset();
        let linkage = match self.lexer.token {
            Token::Directive("visible") => Linkage::Visible,
            Token::Directive("extern") => Linkage::Extern,
            Token::Directive("weak") => Linkage::Weak,
            Token::Directive("common") => Linkage::Common,
            _ => Linkage::Internal,
        };
        if linkage != Linkage::Internal {
            self.lexer.advance();
        }
        match self.lexer.token {
            Token::Directive("entry" | "func") => items.push(Item::Function(self.function(linkage)?)),
            Token::Directive(word) if Space::from_name(word).is_some() => {
                items.extend(self.variables(linkage)?.into_iter().map(Item::Variable));
            }
            _ => return Err(self.lexer.expected("a function or a variable")),
        }
        Ok(())
    }

    fn function(&mut self, linkage: Linkage) -> Result<Function> {
        let is_entry = self.lexer.advance() == Token::Directive("entry");
        self.location = None;
        self.latest_location_at.clear();
        let returns = self.parameters()?;
        let name = self.lexer.word()?.into();
        let parameters = self.parameters()?;
        let attributes = self.lexer.text_until(&['{', ';'])?.into();
        let body = if self.lexer.advance() == Token::Sign('{') { Some(self.body()?) } else { None };
        let registers = std::mem::take(&mut self.scopes).into_registers();
        Ok(Function { linkage, is_entry, name, returns, parameters, attributes, registers, body })
    }

    fn parameters(&mut self) -> Result<Vec<Parameter>> {
        if !self.lexer.eat('(') || self.lexer.eat(')') {
            return Ok(Vec::new());
        }
        let parameters = self.separated(Self::parameter)?;
        self.lexer.expect(')')?;
        Ok(parameters)
    }

    /// One or more items with commas between them.
    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::with_capacity(4);
        loop {
            items.push(item(self)?);
            if !self.lexer.eat(',') {
                return Ok(items);
            }
        }
    }
}
