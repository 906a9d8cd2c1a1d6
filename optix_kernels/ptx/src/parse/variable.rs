//! Declarations of variables, registers and parameters (PTX ISA section 5.4).

use super::{Parser, Result, lexer::Token};
use crate::{Linkage, Name, Operand, Parameter, Space, Type, Variable};

impl<'a> Parser<'a> {
    /// `.global .align 4 .b8 a[4] = {...}, b;`
    pub(super) fn variables(&mut self, linkage: Linkage) -> Result<Vec<Variable>> {
        let shared = self.variable_type(linkage)?;
        let variables = self.separated(|parser| parser.variable(shared.clone()))?;
        self.lexer.expect(';')?;
        Ok(variables)
    }

    /// `.reg .b32 %r<8>, temporary;`
    pub(super) fn registers(&mut self) -> Result<()> {
        let ty = self.register_type()?;
        self.separated(|parser| {
            let name = parser.lexer.word()?;
            if parser.lexer.eat('<') {
                let count = parser.count()?;
                parser.scopes.declare_range(name, ty, count);
                return parser.lexer.expect('>');
            }
            parser.scopes.declare_register(name, ty);
            Ok(())
        })?;
        self.lexer.expect(';')
    }

    pub(super) fn parameter(&mut self) -> Result<Parameter> {
        if self.lexer.token == Token::Directive("reg") {
            let ty = self.register_type()?;
            let name = self.lexer.word()?;
            return Ok(Parameter::Register(self.scopes.declare_parameter(name, ty)));
        }
        let shared = self.variable_type(Linkage::Internal)?;
        self.variable(shared).map(Parameter::Variable)
    }

    fn register_type(&mut self) -> Result<Type> {
        self.lexer.advance();
        if let Token::Directive(word) = self.lexer.token
            && let Some(ty) = Type::from_name(word)
        {
            self.lexer.advance();
            return Ok(ty);
        }
        Err(self.lexer.expected("a scalar register type"))
    }

    /// Everything before the name.
    fn variable_type(&mut self, linkage: Linkage) -> Result<Variable> {
        let space = if let Token::Directive(word) = self.lexer.token { Space::from_name(word) } else { None };
        let space = space.ok_or_else(|| self.lexer.expected("a state space"))?;
        self.lexer.advance();
        let mut variable = Variable {
            linkage,
            space,
            align: None,
            qualifiers: String::new(),
            ty: None,
            lanes: 1,
            name: Name::default(),
            dimensions: Vec::new(),
            initializer: None,
        };
        let mut qualifiers = Vec::new();
        while let Token::Directive(word) = self.lexer.token {
            self.lexer.advance();
            match (word, Type::from_name(word)) {
                (_, Some(ty)) => variable.ty = Some(ty),
                ("v2", _) => variable.lanes = 2,
                ("v4", _) => variable.lanes = 4,
                // After `.ptr`, the alignment is that of what the parameter points to.
                ("align", _) if qualifiers.iter().any(|q| q == ".ptr") => {
                    qualifiers.push(format!(".align {}", self.count()?));
                }
                ("align", _) => variable.align = Some(self.count()?),
                ("attribute", _) => {
                    qualifiers.push(format!(".attribute{})", self.lexer.text_until(&[')'])?));
                    self.lexer.advance();
                }
                _ => qualifiers.push(format!(".{word}")),
            }
        }
        variable.qualifiers = qualifiers.join(" ");
        Ok(variable)
    }

    fn variable(&mut self, mut variable: Variable) -> Result<Variable> {
        let name: &'a str = self.lexer.word()?;
        variable.name = self.scopes.declare_variable(name);
        while self.lexer.eat('[') {
            let unsized_array = self.lexer.token == Token::Sign(']');
            variable.dimensions.push(if unsized_array { 0 } else { self.integer()? as u64 });
            self.lexer.expect(']')?;
        }
        if self.lexer.eat('=') {
            let mut value = self.operand(0)?;
            // OptiX takes the low word of a `0d` literal that initialises an `.f32`.
            value.for_each_leaf_mut(&mut |leaf| {
                if let (Some(Type::F32), &Operand::F64(bits)) = (variable.ty, &*leaf) {
                    *leaf = (f64::from_bits(bits) as f32).into();
                }
            });
            let mut constant = true;
            value.for_each_register(&mut |_| constant = false);
            if !constant {
                return Err(self.lexer.error(format!("the initial value of `{name}` is not constant")));
            }
            variable.initializer = Some(value);
        }
        Ok(variable)
    }
}
