//! Operands and literals (PTX ISA sections 4.5 and 6).

use super::{MAX_NESTING, Parser, Result, lexer::Token};
use crate::{Name, Operand, RegId};

impl Parser<'_> {
    pub(super) fn operand(&mut self, depth: usize) -> Result<Operand> {
        if depth > MAX_NESTING {
            return Err(self.lexer.error(format!("operands nest more than {MAX_NESTING} deep")));
        }
        let first = match self.lexer.token {
            Token::Sign('{') => Operand::Vector(self.bracketed('}', depth)?),
            Token::Sign('(') => Operand::List(self.bracketed(')', depth)?),
            Token::Sign('[') => address(self.bracketed(']', depth)?),
            Token::Sign('!') => {
                self.lexer.advance();
                Operand::Not(self.register()?)
            }
            Token::Number(_) | Token::Sign('-') => match self.literal()? {
                Operand::Int(mask) if self.lexer.token == Token::Sign('(') => {
                    self.application(format!("{mask:#x}").into(), depth)?
                }
                literal => literal,
            },
            Token::Text(text) => {
                self.lexer.advance();
                Operand::Text(unescape(text).into())
            }
            Token::Word(_) => self.named(depth)?,
            _ => return Err(self.lexer.expected("an operand")),
        };
        if self.lexer.eat('|') {
            return Ok(Operand::Pair(Box::new([first, self.operand(depth + 1)?])));
        }
        Ok(first)
    }

    fn named(&mut self, depth: usize) -> Result<Operand> {
        let name = self.lexer.word()?;
        if name == "_" {
            return Ok(Operand::Sink);
        }
        if name == "generic" && self.lexer.token == Token::Sign('(') {
            return self.application(name.into(), depth);
        }
        Ok(match (self.scopes.resolve(name), self.offset()?) {
            (Operand::Symbol(name, _), offset) => Operand::Symbol(name, offset.unwrap_or(0)),
            (register, None) => register,
            // Only brackets allow a register plus an offset; `address` unwraps this.
            (register, Some(offset)) if depth > 0 => Operand::Address(Box::new(register), offset),
            _ => return Err(self.lexer.error(format!("an offset from `{name}` needs brackets"))),
        })
    }

    fn application(&mut self, function: Name, depth: usize) -> Result<Operand> {
        self.lexer.expect('(')?;
        let argument = self.operand(depth + 1)?;
        self.lexer.expect(')')?;
        Ok(Operand::Apply(Box::new(function), Box::new(argument), self.offset()?.unwrap_or(0)))
    }

    fn bracketed(&mut self, close: char, depth: usize) -> Result<Vec<Operand>> {
        self.lexer.advance();
        if self.lexer.eat(close) {
            return Ok(Vec::new());
        }
        let operands = self.separated(|parser| parser.operand(depth + 1))?;
        self.lexer.expect(close)?;
        Ok(operands)
    }

    /// `+4`, `+-4` or `-4`
    pub(super) fn offset(&mut self) -> Result<Option<i64>> {
        let present = self.lexer.eat('+') || self.lexer.token == Token::Sign('-');
        present.then(|| self.integer()).transpose()
    }

    pub(super) fn register(&mut self) -> Result<RegId> {
        let line = self.lexer.line;
        let name = self.lexer.word()?;
        let message = || super::ParseError { line, message: format!("`{name}` is not a declared register") };
        self.scopes.resolve(name).register().ok_or_else(message)
    }

    pub(super) fn integer(&mut self) -> Result<i64> {
        match self.literal()? {
            Operand::Int(value) => Ok(value),
            _ => Err(self.lexer.error("expected an integer, found a float".into())),
        }
    }

    pub(super) fn count(&mut self) -> Result<u32> {
        let value = self.integer()?;
        u32::try_from(value).map_err(|_| self.lexer.error(format!("{value} is out of range here")))
    }

    fn literal(&mut self) -> Result<Operand> {
        let negative = self.lexer.eat('-');
        let value = if let Token::Number(text) = self.lexer.token { number(text) } else { None };
        let value = value.ok_or_else(|| self.lexer.expected("a number"))?;
        self.lexer.advance();
        Ok(match value {
            Operand::Int(value) if negative => Operand::Int(value.wrapping_neg()),
            Operand::F32(bits) if negative => Operand::F32(bits ^ (1 << 31)),
            Operand::F64(bits) if negative => Operand::F64(bits ^ (1 << 63)),
            value => value,
        })
    }
}

fn address(mut inside: Vec<Operand>) -> Operand {
    if inside.len() != 1 {
        return Operand::Coordinates(inside);
    }
    match inside.remove(0) {
        Operand::Symbol(name, offset) => Operand::Address(Box::new(Operand::Symbol(name, 0)), offset),
        with_offset @ Operand::Address(..) => with_offset,
        base => Operand::Address(Box::new(base), 0),
    }
}

fn number(text: &str) -> Option<Operand> {
    let integer = |digits: &str, radix| {
        u64::from_str_radix(digits.trim_end_matches('U'), radix).ok().map(|value| Operand::Int(value as i64))
    };
    match text.as_bytes() {
        [b'0', b'f' | b'F', ..] => u32::from_str_radix(&text[2..], 16).ok().map(Operand::F32),
        [b'0', b'd' | b'D', ..] => u64::from_str_radix(&text[2..], 16).ok().map(Operand::F64),
        [b'0', b'x' | b'X', ..] => integer(&text[2..], 16),
        [b'0', b'b' | b'B', ..] => integer(&text[2..], 2),
        _ if text.contains(['.', 'e', 'E']) => {
            text.parse::<f64>().ok().map(|value| Operand::F64(value.to_bits()))
        }
        [b'0', ..] => integer(text, 8),
        _ => integer(text, 10),
    }
}

/// Undoes the escapes that NVVM writes in strings: a backslash before a character or three octal digits.
pub(super) fn unescape(text: &str) -> String {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text.as_bytes();
    loop {
        let (byte, tail) = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', tail @ ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), tail)
            }
            [b'\\', b't', tail @ ..] => (b'\t', tail),
            [b'\\', b'n', tail @ ..] => (b'\n', tail),
            [b'\\', byte, tail @ ..] | [byte, tail @ ..] => (*byte, tail),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
        rest = tail;
    }
}
