//! Splits PTX into tokens, with one token of look-ahead.

use super::ParseError;

/// A comment that starts with this is code to hotpixel and a comment to every other tool.
pub(crate) const MARKER_PREFIX: &str = "//hotpixel ";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Token<'a> {
    /// An identifier or a mnemonic, with any dots inside it.
    Word(&'a str),
    /// One dotted word, without the dot: `.reg.b32` is two.
    Directive(&'a str),
    Number(&'a str),
    /// A string, without its quotes and with its escapes as written.
    Text(&'a str),
    Sign(char),
    End,
}

pub(super) struct Lexer<'a> {
    text: &'a str,
    /// Where `token` starts and ends.
    start: usize,
    end: usize,
    pub token: Token<'a>,
    /// The line that `token` is on.
    pub line: u32,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut lexer = Self { text, start: 0, end: 0, token: Token::End, line: 1 };
        lexer.advance();
        lexer
    }

    /// Returns the current token and moves on.
    pub fn advance(&mut self) -> Token<'a> {
        self.skip_blanks();
        self.start = self.end;
        let next = self.scan();
        std::mem::replace(&mut self.token, next)
    }

    fn byte(&self, position: usize) -> u8 {
        self.text.as_bytes().get(position).copied().unwrap_or(0)
    }

    fn skip_while(&mut self, keep_going: impl Fn(u8) -> bool) {
        while self.end < self.text.len() && keep_going(self.byte(self.end)) {
            self.end += 1;
        }
    }

    fn skip_to(&mut self, position: usize) {
        self.line += self.text[self.end..position].matches('\n').count() as u32;
        self.end = position;
    }

    fn skip_blanks(&mut self) {
        loop {
            match (self.byte(self.end), self.byte(self.end + 1)) {
                (b'\n', _) => (self.line, self.end) = (self.line + 1, self.end + 1),
                (b' ' | b'\t' | b'\r', _) => self.end += 1,
                (b'/', b'/') if self.text[self.end..].starts_with(MARKER_PREFIX) => {
                    self.end += MARKER_PREFIX.len();
                }
                (b'/', b'/') => self.skip_while(|byte| byte != b'\n'),
                (b'/', b'*') => {
                    let length = self.text[self.end + 2..].find("*/");
                    self.skip_to(length.map_or(self.text.len(), |length| self.end + length + 4));
                }
                _ => return,
            }
        }
    }

    fn scan(&mut self) -> Token<'a> {
        let Some(first) = self.text[self.start..].chars().next() else { return Token::End };
        self.end += first.len_utf8();
        match first {
            '.' => {
                self.skip_while(is_word_byte);
                Token::Directive(&self.text[self.start + 1..self.end])
            }
            '0'..='9' => {
                self.skip_while(|byte| is_word_byte(byte) || byte == b'.');
                if matches!((self.byte(self.end - 1), self.byte(self.end)), (b'e' | b'E', b'+' | b'-'))
                    && self.text[self.start..self.end - 1].parse::<f64>().is_ok()
                {
                    self.end += 1;
                    self.skip_while(is_word_byte);
                }
                Token::Number(&self.text[self.start..self.end])
            }
            '"' => self.scan_text(),
            'a'..='z' | 'A'..='Z' | '_' | '$' | '%' => loop {
                self.skip_while(|byte| is_word_byte(byte) || byte == b'.');
                if (self.byte(self.end), self.byte(self.end + 1)) != (b':', b':') {
                    break Token::Word(&self.text[self.start..self.end]);
                }
                self.end += 2;
            },
            _ => Token::Sign(first),
        }
    }

    fn scan_text(&mut self) -> Token<'a> {
        let mut escaped = false;
        for (index, character) in self.text[self.end..].char_indices().take_while(|&(_, c)| c != '\n') {
            if character == '"' && !escaped {
                self.end += index + 1;
                return Token::Text(&self.text[self.start + 1..self.end - 1]);
            }
            escaped = character == '\\' && !escaped;
        }
        Token::Sign('"')
    }

    /// The text from the current token up to, and without, the next `stop`, which becomes the current token.
    pub fn text_until(&mut self, stops: &[char]) -> Result<&'a str, ParseError> {
        let start = self.start;
        loop {
            match self.token {
                Token::Sign(sign) if stops.contains(&sign) => {
                    return Ok(self.text[start..self.start].trim_end());
                }
                Token::End => return Err(self.expected(&format!("`{}`", stops[0]))),
                _ => _ = self.advance(),
            }
        }
    }

    pub fn eat(&mut self, sign: char) -> bool {
        let found = self.token == Token::Sign(sign);
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, sign: char) -> Result<(), ParseError> {
        if self.eat(sign) { Ok(()) } else { Err(self.expected(&format!("`{sign}`"))) }
    }

    pub fn word(&mut self) -> Result<&'a str, ParseError> {
        let Token::Word(word) = self.token else { return Err(self.expected("a name")) };
        self.advance();
        Ok(word)
    }

    pub fn error(&self, message: String) -> ParseError {
        ParseError { line: self.line, message }
    }

    pub fn expected(&self, what: &str) -> ParseError {
        let found: String = self.text[self.start..self.end].chars().take(40).collect();
        self.error(match self.token {
            Token::End => format!("expected {what}, but the text ends"),
            _ => format!("expected {what}, found `{}`", found.escape_debug()),
        })
    }
}
