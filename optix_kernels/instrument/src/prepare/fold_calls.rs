//! Makes each call one instruction whose results and arguments are registers, and undoes that at the end.
//!
//! PTX allows no branch between a call and the `st.param` and `ld.param` around it (ISA section 5.1.6.2), which
//! is just where checks belong. Folded, a call with `.param` variables looks like one to an intrinsic:
//!
//! ```text
//! { .param .b8 in[8]; st.param.f32 [in], a;          mov t0, a;  mov t1, b;
//!   st.param.f32 [in+4], b; call f, (in); }    ──►   call f, (t0, t1), SHAPE;
//! ```
//!
//! `SHAPE` is an index into [`Shapes`], which remembers the variables. All other declarations move to the top
//! of the function, and the braces go.

use hotpixel_ptx::{
    AccessKind, Function, Instruction, Name, Operand, RegId, Space, Statement, Type, Variable, at,
};
use rustc_hash::FxHashMap;

use super::{bits_type, copy};

#[derive(Default)]
pub struct Shapes(Vec<Shape>);

pub struct Shape {
    pub results: Vec<Passed>,
    pub arguments: Vec<Passed>,
}

/// One result or argument as the call had it.
#[derive(Clone)]
pub enum Passed {
    Register,
    /// Each piece is one operand of the folded call.
    Variable(Variable, Vec<Piece>),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Piece {
    pub offset_bytes: i64,
    pub ty: Type,
}

impl Shapes {
    pub fn of(&self, call: &Instruction) -> Option<&Shape> {
        let Some(&Operand::Int(index)) = call.operands.last().filter(|_| call.opcode() == "call") else {
            return None;
        };
        self.0.get(index as usize)
    }
}

impl Piece {
    pub fn load(self, space: Space, to: &Operand, variable: &Name) -> Instruction {
        Instruction::new(self.mnemonic("ld", space), vec![to.clone(), at(variable, self.offset_bytes)])
    }

    pub fn store(self, space: Space, variable: &Name, from: &Operand) -> Instruction {
        Instruction::new(self.mnemonic("st", space), vec![at(variable, self.offset_bytes), from.clone()])
    }

    fn mnemonic(self, opcode: &str, space: Space) -> Name {
        compact_str::format_compact!("{opcode}.{}.{}", space.name(), self.ty.name())
    }
}

/// A `.param` variable of the body, and the register that stands in for each of its pieces.
struct Parameter {
    variable: Variable,
    pieces: Vec<(Piece, RegId)>,
}

pub fn run(function: &mut Function, shapes: &mut Shapes) {
    let Some(body) = function.body.take() else { return };
    let mut parameters: FxHashMap<Name, Parameter> = FxHashMap::default();
    let (mut declarations, mut code) = (Vec::new(), Vec::with_capacity(body.len()));
    for statement in body {
        match statement {
            Statement::Open | Statement::Close => {}
            Statement::Declare(variable) if variable.space == Space::Param => {
                parameters
                    .insert(variable.name.clone(), Parameter { variable: *variable, pieces: Vec::new() });
            }
            Statement::Declare(_) | Statement::Prototype { .. } => declarations.push(statement),
            Statement::Instruction(instruction) => {
                match instruction.access().and_then(|access| parameters.get_mut(access.base.symbol()?)) {
                    Some(parameter) => copy_pieces(&instruction, parameter, function, &mut code),
                    None => code.push(instruction.into()),
                }
            }
            _ => code.push(statement),
        }
    }
    for instruction in code.iter_mut().filter_map(Statement::instruction_mut).filter(|i| i.opcode() == "call")
    {
        let mut shape = Shape { results: Vec::new(), arguments: Vec::new() };
        for (position, operand) in instruction.operands.iter_mut().enumerate() {
            if let Operand::List(list) = operand {
                *if position == 0 { &mut shape.results } else { &mut shape.arguments } =
                    flatten(list, &parameters);
            }
        }
        if shape.results.iter().chain(&shape.arguments).any(|passed| matches!(passed, Passed::Variable(..))) {
            instruction.operands.push(shapes.0.len().into());
            shapes.0.push(shape);
        }
    }
    declarations.append(&mut code);
    function.body = Some(declarations);
}

fn copy_pieces(
    instruction: &Instruction,
    parameter: &mut Parameter,
    function: &mut Function,
    code: &mut Vec<Statement>,
) {
    let Some(access) = instruction.access() else { return };
    let loads = access.kind == AccessKind::Load;
    for (offset_bytes, value) in access.lanes().filter(|(_, value)| **value != Operand::Sink) {
        let piece = Piece { offset_bytes, ty: access.ty };
        let ty = value.register().map_or(bits_type(access.ty.size_bytes()), |register| function[register].ty);
        let known =
            parameter.pieces.iter().find(|&&(other, register)| other == piece && function[register].ty == ty);
        let stand_in = known.map(|&(_, register)| register).unwrap_or_else(|| {
            let register = function.new_register(ty);
            parameter.pieces.push((piece, register));
            register
        });
        let copied = if loads { copy(ty, value, stand_in) } else { copy(ty, stand_in, value) };
        code.push(copied.replacing(instruction).into());
    }
}

fn flatten(list: &mut Vec<Operand>, parameters: &FxHashMap<Name, Parameter>) -> Vec<Passed> {
    let passed = std::mem::take(list).into_iter().map(|operand| {
        let Some(parameter) = operand.symbol().and_then(|name| parameters.get(name)) else {
            list.push(operand);
            return Passed::Register;
        };
        list.extend(parameter.pieces.iter().map(|&(_, register)| Operand::Register(register)));
        Passed::Variable(
            parameter.variable.clone(),
            parameter.pieces.iter().map(|&(piece, _)| piece).collect(),
        )
    });
    passed.collect()
}

/// Pairs each result or argument of a folded call with its operands.
pub fn group<'a>(
    shape: &'a [Passed],
    mut operands: &'a [Operand],
) -> impl Iterator<Item = (&'a Passed, &'a [Operand])> {
    shape.iter().map(move |passed| {
        let count = if let Passed::Variable(_, pieces) = passed { pieces.len() } else { 1 };
        let own;
        (own, operands) = operands.split_at(count.min(operands.len()));
        (passed, own)
    })
}

/// Gives the calls their `.param` variables back.
pub fn undo(function: &mut Function, shapes: &Shapes) {
    let has_folded_call = function.instructions().any(|instruction| shapes.of(instruction).is_some());
    let Some(body) = function.body.take_if(|_| has_folded_call) else { return };
    let mut out = Vec::with_capacity(body.len());
    for statement in body {
        match statement.instruction().and_then(|call| Some((call, shapes.of(call)?))) {
            Some((call, shape)) => unfold(call.clone(), shape, &mut out),
            None => out.push(statement),
        }
    }
    function.body = Some(out);
}

fn unfold(mut call: Instruction, shape: &Shape, out: &mut Vec<Statement>) {
    call.operands.pop();
    out.push(Statement::Open);
    let mut loads = Vec::new();
    for (position, operand) in call.operands.iter_mut().enumerate().rev() {
        let Operand::List(list) = operand else { continue };
        let flat = std::mem::take(list);
        for (passed, values) in group(if position == 0 { &shape.results } else { &shape.arguments }, &flat) {
            let Passed::Variable(variable, pieces) = passed else {
                list.extend_from_slice(values);
                continue;
            };
            list.push((&variable.name).into());
            out.push(Statement::Declare(Box::new(variable.clone())));
            for (piece, value) in pieces.iter().zip(values) {
                match position {
                    0 => loads.push(piece.load(Space::Param, value, &variable.name).into()),
                    _ => out.push(piece.store(Space::Param, &variable.name, value).into()),
                }
            }
        }
    }
    out.push(call.into());
    out.extend(loads);
    out.push(Statement::Close);
}
