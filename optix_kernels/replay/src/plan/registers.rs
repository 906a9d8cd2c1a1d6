//! How a function uses each of its registers.

use hotpixel_ptx::dwarf::{Scope, Storage};
use hotpixel_ptx::{Function, Operand, Parameter, RegId, Type};

use crate::program::Position;

pub struct Registers {
    uses: Vec<Use>,
}

#[derive(Clone, Copy)]
struct Use {
    ty: Type,
    is_read: bool,
    is_named: bool,
    /// It holds a function to call. OptiX (driver 580) crashes while compiling a store of a callable.
    is_callee: bool,
    /// The one place that reads it, while there is only one.
    read_at: Option<usize>,
    leaves_its_line: bool,
}

impl Registers {
    /// `positions` has an entry for each statement.
    pub fn new(function: &Function, scopes: &[Scope], positions: &[Option<Position>]) -> Self {
        let unused = |ty| Use {
            ty,
            is_read: false,
            is_named: false,
            is_callee: false,
            read_at: None,
            leaves_its_line: false,
        };
        let mut uses: Vec<Use> = function.registers.iter().map(|register| unused(register.ty)).collect();
        for (statement, position) in function.statements().iter().zip(positions) {
            let Some(instruction) = statement.instruction() else { continue };
            let place = position.map(|position| position.place);
            instruction.for_each_read(|register| {
                let usage = &mut uses[register.index()];
                usage.leaves_its_line |=
                    !instruction.has_destination() || usage.is_read && usage.read_at != place;
                (usage.is_read, usage.read_at) = (true, place);
            });
            if let Some(call) = instruction.call() {
                let gives_callable =
                    call.callee.symbol().is_some_and(|name| name.starts_with("_optix_call_"));
                let callees = call.results.iter().filter(|_| gives_callable).chain([call.callee]);
                callees
                    .filter_map(Operand::register)
                    .for_each(|callee| uses[callee.index()].is_callee = true);
            }
            // Newer compilers declare every register `.b32`, and only its instructions tell a float.
            let mut declare = |register: RegId, ty: Option<Type>| {
                let known = &mut uses[register.index()].ty;
                *known =
                    ty.filter(|ty| ty.is_float() && ty.size_bytes() == known.size_bytes()).unwrap_or(*known);
            };
            instruction.for_each_written(|register| declare(register, instruction.types().next()));
            for source in instruction.sources() {
                source.register().into_iter().for_each(|register| declare(register, instruction.ty()));
            }
        }
        for variable in scopes.iter().flat_map(|scope| &scope.variables) {
            for storage in variable.home.iter().chain(variable.moves.iter().map(|(_, storage)| storage)) {
                if let Storage::Register(register) = storage {
                    uses[register.index()].is_named = true;
                }
            }
        }
        for result in &function.returns {
            if let Parameter::Register(register) = result {
                uses[register.index()].is_read = true;
            }
        }
        Self { uses }
    }

    pub fn ty(&self, register: RegId) -> Type {
        self.uses[register.index()].ty
    }

    /// Predicates matter only through the branches that they steer, unless a variable lives in one.
    pub fn is_worth_recording(&self, register: RegId) -> bool {
        let usage = &self.uses[register.index()];
        usage.ty != Type::B128
            && !usage.is_callee
            && (usage.is_named || usage.is_read && usage.ty != Type::Pred)
    }

    /// Whether a value made at `place` is more than an intermediate of that line.
    pub fn is_result_of(&self, register: RegId, place: usize) -> bool {
        let usage = &self.uses[register.index()];
        usage.is_read && (usage.leaves_its_line || usage.read_at != Some(place))
    }
}
