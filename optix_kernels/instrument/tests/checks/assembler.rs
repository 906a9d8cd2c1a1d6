//! NVIDIA's assembler accepts instrumented PTX. It needs no GPU, but is less strict than OptiX.

use std::process::Command;

use hotpixel_ptx::{Function, Item, Linkage, Module, Operand, Parameter, Type};

use crate::harness::OPTIONS;
use crate::snapshots::instrument;

/// Only OptiX knows its intrinsics, so each is declared as it is first called, but with one result at most.
fn declare_intrinsics(module: &mut Module) {
    for instruction in module.functions_mut().flat_map(Function::instructions_mut) {
        if let Some(Operand::List(results)) = instruction.operands.first_mut() {
            results.truncate(1);
        }
    }
    let mut declarations: Vec<Function> = Vec::new();
    for caller in module.functions() {
        for call in caller.instructions().filter_map(|instruction| instruction.call()) {
            let name = call.callee.symbol().unwrap_or_default();
            if name.starts_with("_optix_") && !declarations.iter().any(|known| known.name == name) {
                let mut function =
                    Function { linkage: Linkage::Extern, name: name.into(), ..Function::default() };
                let mut like = |operand: &Operand| {
                    let is_wide =
                        operand.register().is_some_and(|register| caller[register].ty.size_bytes() == 8);
                    Parameter::Register(function.new_register(if is_wide { Type::B64 } else { Type::B32 }))
                };
                let lists = [call.results, call.arguments].map(|list| list.iter().map(&mut like).collect());
                [function.returns, function.parameters] = lists;
                declarations.push(function);
            }
        }
    }
    module.items.splice(0..0, declarations.into_iter().map(Item::Function));
}

pub fn assert_assembles(name: &str, ptx: &str) {
    let mut module =
        hotpixel_ptx::parse(&instrument(hotpixel_ptx::parse(ptx).unwrap(), &OPTIONS).unwrap()).unwrap();
    declare_intrinsics(&mut module);
    module.version = module.version.min((8, 2));
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("module.ptx"), module.to_string()).unwrap();
    let arguments = ["--compile-only", "-O0", "-arch=sm_90", "module.ptx"];
    let output =
        Command::new("ptxas").args(arguments).current_dir(&folder).output().expect("ptxas is on PATH");
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
}

fn assert_file_assembles(path: &str) {
    assert_assembles(
        path,
        &std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap(),
    );
}

#[test]
#[ignore = "needs ptxas"]
fn the_instrumented_tracer_assembles() {
    assert_file_assembles("../tracer/cuda/tracer.ptx");
}

#[test]
#[ignore = "needs ptxas and ../shared"]
fn mitsubas_instrumented_module_assembles() {
    assert_file_assembles("../../../shared/ptx/mitsuba_cornell.ptx");
}
