//! Removes the code for features that a scene does not use, before it is instrumented and compiled.
//!
//! The tracer asks `scene_has<FEATURE>()`, a load from `hotpixel_features`. This pass answers the loads, folds
//! the branches on them, and drops what can no longer run. Compiling variants with NVRTC would be simpler, but
//! rendering must work without it. Only registers that are written once are folded, so a `-G` build, which
//! passes the answers through calls, just keeps its code.

use hotpixel_ptx::{Flow, Function, Instruction, Item, Module, Operand, op};

use crate::scene::{Alpha, Material, Mesh, Scene};

const VARIABLE: &str = "hotpixel_features";

/// The answers, in the order of `enum Feature` in `scene.cuh`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Features([bool; 12]);

impl Features {
    /// A shader may make any surface glossy or transparent.
    pub fn of(scene: &Scene, has_shader: bool) -> Self {
        let mesh = |test: fn(&Mesh) -> bool| scene.meshes.iter().any(test);
        let material =
            |test: fn(&Material) -> bool| scene.meshes.iter().any(|mesh| test(&scene[mesh.material]));
        Self([
            mesh(|mesh| mesh.normals.is_some()),
            mesh(|mesh| mesh.colors.is_some()),
            mesh(|mesh| mesh.uvs[1].is_some()),
            material(|material| crate::upload::shading_textures(material).next().is_some()),
            material(|material| material.normal_texture.is_some()),
            material(|material| material.alpha != Alpha::Opaque),
            has_shader
                || material(|material| material.metallic + material.specular + material.transmission > 0.0),
            has_shader || material(|material| material.transmission > 0.0),
            material(Material::emits),
            material(|material| material.emits() && material.emission_texture.is_some()),
            !scene.lights.is_empty(),
            scene.environment.is_some() || !scene.has_light(),
        ])
    }
}

pub fn specialize(module: &mut Module, features: Features) {
    module.items.retain(|item| !matches!(item, Item::Variable(variable) if variable.name == VARIABLE));
    for function in module.functions_mut() {
        if answer(function, features) {
            while fold(function) {
                drop_unreachable(function);
            }
            while drop_unused(function) {}
        }
    }
}

/// Returns whether the function asked.
fn answer(function: &mut Function, Features(answers): Features) -> bool {
    let mut asked = false;
    for instruction in function.instructions_mut() {
        if let Some(load) = instruction.access().filter(|access| access.base.symbol() == Some(VARIABLE)) {
            let has = u32::from(answers[load.offset_bytes as usize / 4]);
            *instruction = op!("mov.u32", &load.values[0], has).replacing(instruction);
            asked = true;
        }
    }
    asked
}

/// Settles the guards that are known. Returns whether there were any.
fn fold(function: &mut Function) -> bool {
    let mut writes = vec![0; function.registers.len()];
    function
        .instructions()
        .for_each(|instruction| instruction.for_each_written(|id| writes[id.index()] += 1));
    let mut known = vec![None; writes.len()];
    for instruction in function.instructions().filter(|instruction| instruction.guard.is_none()) {
        let result = instruction.destination().and_then(Operand::register);
        if let Some(result) = result.filter(|result| writes[result.index()] == 1) {
            known[result.index()] = evaluate(instruction, &known);
        }
    }

    let mut changed = false;
    function.body.get_or_insert_default().retain_mut(|statement| {
        let Some(instruction) = statement.instruction_mut() else { return true };
        let Some(guard) = instruction.guard else { return true };
        let Some(value) = known[guard.predicate.index()] else { return true };
        changed = true;
        instruction.guard = None;
        (value != 0) != guard.negated
    });
    changed
}

/// The few instructions that the compiler makes of a test of a feature. Values are 0 or 1.
fn evaluate(instruction: &Instruction, known: &[Option<i64>]) -> Option<i64> {
    let source = |position: usize| match *instruction.sources().get(position)? {
        Operand::Int(value @ (0 | 1)) => Some(value),
        Operand::Register(id) => known[id.index()],
        _ => None,
    };
    let (a, b) = (source(0), source(1));
    match instruction.mnemonic.as_str() {
        "mov.u32" | "mov.pred" => a,
        "setp.eq.s32" => Some((a? == b?).into()),
        "setp.ne.s32" => Some((a? != b?).into()),
        "not.pred" => Some(1 - a?),
        "and.pred" if a == Some(0) || b == Some(0) => Some(0),
        "or.pred" if a == Some(1) || b == Some(1) => Some(1),
        "and.pred" | "or.pred" => b.and(a),
        _ => None,
    }
}

/// Labels and declarations stay, since debug information and other blocks may name them.
fn drop_unreachable(function: &mut Function) {
    let body = function.body.get_or_insert_default();
    let mut reached = Flow::new(body).reached().into_iter();
    body.retain(|statement| reached.next() == Some(true) || statement.instruction().is_none());
}

/// Drops arithmetic that only the dropped code read. Loads stay, since they may be faults. Returns whether
/// there was any.
fn drop_unused(function: &mut Function) -> bool {
    const PURE: [&str; 14] =
        ["abs", "add", "and", "cvt", "fma", "max", "mov", "mul", "neg", "not", "or", "selp", "setp", "sub"];
    let mut is_read = vec![false; function.registers.len()];
    function
        .instructions()
        .for_each(|instruction| instruction.for_each_read(|id| is_read[id.index()] = true));
    let is_unused = |instruction: &Instruction| {
        let result = instruction.destination().and_then(Operand::register);
        result.is_some_and(|id| !is_read[id.index()])
            && PURE.contains(&instruction.opcode())
            && !instruction.has("cc")
    };
    let body = function.body.get_or_insert_default();
    let before = body.len();
    body.retain(|statement| !statement.instruction().is_some_and(is_unused));
    body.len() < before
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Build, Kernel};

    #[test]
    fn a_scene_with_no_features_needs_under_a_third_of_the_code() {
        let size_with = |has: bool| {
            let mut module = Kernel::build(None, Build::Optimized).unwrap().module().unwrap();
            specialize(&mut module, Features([has; 12]));
            assert!(!module.to_string().contains(&format!("[{VARIABLE}")));
            module.functions().flat_map(Function::instructions).count()
        };
        assert!(3 * size_with(false) < size_with(true));
    }
}
