//! Which functions of a module need no probes.
//!
//! A `-G` build calls `acosf` and every vector operator as functions. Probing them would multiply the code
//! to compile, and no step would show them. So a library function that only maps values to values stays as it
//! is, and the decoder sees it as one operation.

use hotpixel_instrument::is_library;
use hotpixel_ptx::{Function, Instruction, Module, Space};
use rustc_hash::FxHashSet;

pub struct Library<'a> {
    /// The functions that lead to no code of the user's.
    helpers: FxHashSet<&'a str>,
    /// Those of them that are given no pointer.
    opaque: FxHashSet<&'a str>,
}

impl<'a> Library<'a> {
    pub fn new(module: &'a Module) -> Self {
        let locations = &module.locations;
        let is_users = |instruction: &Instruction| {
            let chain = instruction.location.into_iter().flat_map(|id| locations.chain(id));
            locations.files.is_empty()
                || matches!(instruction.opcode(), "marker" | "trap" | "exit")
                || chain.filter_map(|location| locations.path(location)).any(|path| !is_library(path))
        };
        let mut helpers: Vec<&Function> = (module.functions())
            .filter(|function| !function.is_entry && function.body.is_some())
            .filter(|function| !function.instructions().any(is_users))
            .collect();
        loop {
            let names: FxHashSet<&str> = helpers.iter().map(|function| function.name.as_str()).collect();
            let stays_inside = |call: &Instruction| {
                call.callee().is_some_and(|callee| names.contains(callee) || is_plain_intrinsic(callee))
            };
            let count = helpers.len();
            helpers.retain(|function| {
                function.instructions().filter(|it| it.call().is_some()).all(stays_inside)
            });
            if helpers.len() == count {
                helpers.retain(|function| !may_take_pointer(function));
                let opaque = helpers.iter().map(|function| function.name.as_str()).collect();
                return Self { helpers: names, opaque };
            }
        }
    }

    pub fn is_helper(&self, function: &str) -> bool {
        self.helpers.contains(function)
    }

    pub fn is_opaque(&self, function: &str) -> bool {
        self.opaque.contains(function)
    }
}

fn may_take_pointer(function: &Function) -> bool {
    let mut accesses = function.instructions().filter_map(Instruction::access);
    function.parameters.iter().any(|parameter| parameter.variable().is_none())
        || accesses.any(|it| it.space == Some(Space::Param) && it.ty.size_bytes() == 8 && !it.ty.is_float())
}

/// Whether it is an OptiX call that returns, and runs no program meanwhile.
pub fn is_plain_intrinsic(callee: &str) -> bool {
    const OTHERS: [&str; 7] = [
        "trace",
        "hitobject_traverse",
        "hitobject_invoke",
        "report_intersection",
        "ignore_intersection",
        "terminate_ray",
        "throw_exception",
    ];
    callee.strip_prefix("_optix_").is_some_and(|name| !OTHERS.iter().any(|other| name.starts_with(other)))
}
