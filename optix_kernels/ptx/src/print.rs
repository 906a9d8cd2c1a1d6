//! Prints a module as text that ptxas, OptiX and [`parse`](crate::parse) accept.

use std::fmt::{self, Display, Formatter, Write};

use rustc_hash::FxHashMap;

use crate::parse::lexer::MARKER_PREFIX;
use crate::{
    Function, Instruction, Item, Linkage, LocationId, Locations, Module, Name, Operand, Parameter, RegId,
    Register, Section, Statement, Variable,
};

impl Display for Module {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let (major, minor) = self.version;
        writeln!(out, ".version {major}.{minor}\n.target {}\n.address_size 64", self.target.join(", "))?;
        let strings = self.sections.iter().filter(|section| section.name == ".debug_str");
        let label_of = strings.flat_map(Section::strings).map(|(label, string)| (string, label)).collect();
        let lines = LineTable { locations: &self.locations, label_of };
        self.items.iter().try_for_each(|item| write_item(out, item, &lines))?;
        for (index, path) in &self.locations.files {
            writeln!(out, ".file {index} {}", Quoted(path))?;
        }
        self.sections.iter().try_for_each(|s| writeln!(out, ".section {}\n{{\n{}\n}}", s.name, s.text))
    }
}

impl Item {
    /// Appends the text that a module with these locations, and no DWARF, has for the item.
    pub fn print(&self, locations: &Locations, text: &mut String) {
        let lines = LineTable { locations, label_of: FxHashMap::default() };
        write_item(text, self, &lines).expect("a string takes any text");
    }
}

fn write_item(out: &mut impl Write, item: &Item, lines: &LineTable) -> fmt::Result {
    match item {
        Item::Variable(variable) => writeln!(out, "{variable};"),
        Item::Function(function) => write_function(out, function, Some(lines)),
        Item::Verbatim(text) => writeln!(out, "{text}"),
    }
}

/// Without `.loc` directives.
impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write_function(out, self, None)
    }
}

struct LineTable<'a> {
    locations: &'a Locations,
    label_of: FxHashMap<Name, Name>,
}

impl LineTable<'_> {
    /// Writes the whole inlining chain, since `inlined_at` refers to an earlier `.loc`.
    fn write(&self, out: &mut impl Write, id: LocationId) -> fmt::Result {
        let chain: Vec<_> = self.locations.chain(id).collect();
        for location in chain.into_iter().rev() {
            write!(out, "\t.loc {} {} {}", location.file, location.line, location.column)?;
            let label = location.function.as_ref().and_then(|function| self.label_of.get(function));
            if let (Some(label), Some(call)) = (label, location.inlined_at.map(|id| &self.locations[id])) {
                write!(
                    out,
                    ", function_name {label}, inlined_at {} {} {}",
                    call.file, call.line, call.column
                )?;
            }
            out.write_char('\n')?;
        }
        Ok(())
    }
}

fn write_function<W: Write>(out: &mut W, function: &Function, lines: Option<&LineTable>) -> fmt::Result {
    let parameter = |out: &mut W, parameter: &Parameter| match parameter {
        Parameter::Register(id) => write!(out, ".reg .{} {}", function[*id].ty.name(), function[*id].name),
        Parameter::Variable(variable) => write!(out, "{variable}"),
    };
    write!(out, "\n{}{} ", function.linkage, if function.is_entry { ".entry" } else { ".func" })?;
    if !function.returns.is_empty() {
        write_list(out, "(", &function.returns, ") ", parameter)?;
    }
    out.write_str(&function.name)?;
    write_list(out, "(", &function.parameters, ")", parameter)?;
    if !function.attributes.is_empty() {
        write!(out, "\n{}", function.attributes)?;
    }
    let Some(body) = &function.body else { return out.write_str(";\n") };
    out.write_str("\n{\n")?;
    write_registers(out, function)?;
    let mut location = None;
    for statement in body {
        match statement {
            Statement::Instruction(instruction) => {
                if let (Some(lines), Some(id)) = (lines, instruction.location)
                    && location.replace(id) != Some(id)
                {
                    lines.write(out, id)?;
                }
                out.write_char('\t')?;
                write_instruction(out, instruction, &function.registers)?;
            }
            Statement::Label(name) => write!(out, "{name}:")?,
            Statement::Declare(variable) => write!(out, "\t{variable};")?,
            Statement::Open => out.write_str("\t{")?,
            Statement::Close => out.write_str("\t}")?,
            Statement::BranchTargets { name, targets } => {
                write!(out, "\t{name}: .branchtargets {};", targets.join(", "))?;
            }
            Statement::Prototype { name, text } => write!(out, "\t{name}: {text}")?,
            Statement::Directive(text) => write!(out, "\t{text}")?,
        }
        out.write_char('\n')?;
    }
    out.write_str("}\n")
}

/// Declares the registers that the body uses.
fn write_registers(out: &mut impl Write, function: &Function) -> fmt::Result {
    let mut wanted = vec![false; function.registers.len()];
    let mut want = |id: RegId| wanted[id.index()] = true;
    for instruction in function.instructions() {
        instruction.guard.iter().for_each(|guard| want(guard.predicate));
        instruction.operands.iter().for_each(|operand| operand.for_each_register(&mut want));
    }
    for parameter in function.returns.iter().chain(&function.parameters) {
        if let Parameter::Register(id) = parameter {
            wanted[id.index()] = false;
        }
    }
    let mut registers: Vec<_> =
        function.registers.iter().zip(wanted).filter_map(|(r, w)| w.then_some(r)).collect();
    registers.sort_by_key(|register| register.ty as u8);
    for line in registers.chunk_by(|a, b| a.ty == b.ty).flat_map(|same_type| same_type.chunks(16)) {
        write!(out, "\t.reg .{} ", line[0].ty.name())?;
        write_list(out, "", line, ";\n", |out, register| out.write_str(&register.name))?;
    }
    Ok(())
}

impl Instruction {
    /// The instruction's text, with the register names of the function that it is in.
    pub fn display<'a>(&'a self, function: &'a Function) -> impl Display + 'a {
        fmt::from_fn(move |out| write_instruction(out, self, &function.registers))
    }
}

fn write_instruction(out: &mut impl Write, instruction: &Instruction, registers: &[Register]) -> fmt::Result {
    if instruction.opcode() == "marker" {
        out.write_str(MARKER_PREFIX)?;
    }
    if let Some(guard) = instruction.guard {
        let at = if guard.negated { "@!" } else { "@" };
        [at, &registers[guard.predicate.index()].name, " "]
            .into_iter()
            .try_for_each(|part| out.write_str(part))?;
    }
    out.write_str(&instruction.mnemonic)?;
    let gap = if instruction.operands.is_empty() { "" } else { " " };
    write_list(out, gap, &instruction.operands, ";", |out, operand| write_operand(out, operand, registers))
}

fn write_operand<W: Write>(out: &mut W, operand: &Operand, registers: &[Register]) -> fmt::Result {
    let inner = |out: &mut W, operand: &Operand| write_operand(out, operand, registers);
    let offset = |out: &mut W, offset: i64| if offset == 0 { Ok(()) } else { write!(out, "+{offset}") };
    match operand {
        Operand::Register(id) => out.write_str(&registers[id.index()].name),
        Operand::Not(id) => write!(out, "!{}", registers[id.index()].name),
        Operand::Int(value) => write!(out, "{value}"),
        Operand::F32(bits) => write!(out, "0f{bits:08X}"),
        Operand::F64(bits) => write!(out, "0d{bits:016X}"),
        Operand::Symbol(name, bytes) => out.write_str(name).and_then(|()| offset(out, *bytes)),
        Operand::Address(base, bytes) => {
            out.write_char('[')?;
            match **base {
                Operand::Int(address) => write!(out, "{}", address.wrapping_add(*bytes))?,
                _ => inner(out, base).and_then(|()| offset(out, *bytes))?,
            }
            out.write_char(']')
        }
        Operand::Vector(elements) => write_list(out, "{", elements, "}", inner),
        Operand::List(elements) => write_list(out, "(", elements, ")", inner),
        Operand::Coordinates(elements) => write_list(out, "[", elements, "]", inner),
        Operand::Pair(pair) => {
            inner(out, &pair[0])?;
            out.write_char('|')?;
            inner(out, &pair[1])
        }
        Operand::Apply(function, argument, bytes) => {
            out.write_str(function)?;
            write_list(out, "(", std::slice::from_ref(&**argument), ")", inner)?;
            offset(out, *bytes)
        }
        Operand::Text(text) => write!(out, "{}", Quoted(text)),
        Operand::Sink => out.write_char('_'),
    }
}

fn write_list<T, W: Write>(
    out: &mut W,
    open: &str,
    items: &[T],
    close: &str,
    write: impl Fn(&mut W, &T) -> fmt::Result,
) -> fmt::Result {
    out.write_str(open)?;
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.write_str(", ")?;
        }
        write(out, item)?;
    }
    out.write_str(close)
}

/// Without its semicolon.
impl Display for Variable {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}.{}", self.linkage, self.space.name())?;
        // `.ptr` comes after the type, and every other qualifier before it.
        let qualifiers =
            if self.qualifiers.is_empty() { String::new() } else { format!(" {}", self.qualifiers) };
        let (before, after) = qualifiers.split_at(qualifiers.find(" .ptr").unwrap_or(qualifiers.len()));
        out.write_str(before)?;
        self.align.iter().try_for_each(|align| write!(out, " .align {align}"))?;
        if self.lanes > 1 {
            write!(out, " .v{}", self.lanes)?;
        }
        self.ty.iter().try_for_each(|ty| write!(out, " .{}", ty.name()))?;
        write!(out, "{after} {}", self.name)?;
        for &length in &self.dimensions {
            if length == 0 { out.write_str("[]")? } else { write!(out, "[{length}]")? }
        }
        self.initializer.iter().try_for_each(|value| {
            out.write_str(" = ")?;
            write_operand(out, value, &[])
        })
    }
}

/// With a blank after it, unless it is empty.
impl Display for Linkage {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(["", ".visible ", ".extern ", ".weak ", ".common "][*self as usize])
    }
}

/// A string literal in plain ASCII, which is all that ptxas reads.
struct Quoted<'a>(&'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_char('"')?;
        for byte in self.0.bytes() {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => out.write_char(byte.into())?,
                _ => write!(out, "\\{byte:03o}")?,
            }
        }
        out.write_char('"')
    }
}
