//! The steps from a parsed module to an instrumented one.

use hotpixel_overlays::Kind;
use hotpixel_ptx::dwarf::{DebugInfo, fill_inlining_chains};
use hotpixel_ptx::{Function, Item, Module, Name};
use rustc_hash::FxHashSet;

use crate::analysis::CallGraph;
use crate::intrinsics::{Trace, is_intrinsic};
use crate::link::Linker;
use crate::passes::{self, Needs, Rewriter, Surroundings};
use crate::prepare::{self, fold_calls::Shapes};
use crate::sites::{Lines, Sites};
use crate::{Checks, Options, Result, link};

/// Returns the instrumented module's text.
pub fn rewrite(
    mut module: Module,
    options: &Options,
    control_address: u64,
    sites: &mut Sites,
    needs: &mut Needs,
) -> Result<String> {
    // Damaged DWARF costs only precision.
    let debug_info = DebugInfo::read(&module).unwrap_or_default();
    fill_inlining_chains(&mut module, &debug_info);
    let mut lines = Lines::new(std::mem::take(&mut module.locations), options);
    let mut shapes = Shapes::default();
    for function in module.functions_mut() {
        prepare::attribute_lines::run(function, &lines);
        prepare::merge_blocks::run(function);
        prepare::split_registers::run(function);
        prepare::expand_guards::run(function);
        prepare::fold_calls::run(function, &mut shapes);
        let scopes = debug_info.functions.get(&function.name).map_or(&[][..], Vec::as_slice);
        prepare::split_frames::run(function, scopes);
        prepare::match_widths::run(function);
    }
    prepare::inline_calls::run(&mut module, &shapes, &mut lines);
    link::remove_unused(&mut module, options.whole_pipeline);

    needs.kinds |= if options.screens_everything() { 0 } else { options.checks.bits() };
    let mut outside = survey(&module, *options, control_address, lines, sites, needs);
    let mut linker = Linker::new(&outside.lines);
    for item in std::mem::take(&mut module.items) {
        match item {
            Item::Function(mut function @ Function { body: Some(_), .. }) => {
                check(&mut function, &mut outside)?;
                prepare::fold_calls::undo(&mut function, &shapes);
                linker.add(Item::Function(function), &outside.lines);
            }
            other => linker.add(other, &outside.lines),
        }
    }
    Ok(linker.finish(module, control_address))
}

fn check(function: &mut Function, outside: &mut Surroundings) -> Result<()> {
    // The memory guard is what keeps an optimistic body from writing anywhere but to the stack.
    let two_bodies = !outside.options.whole_pipeline && outside.options.checks.has_any(Checks::MEMORY);
    let mut rewriter = Rewriter::new(function, outside);
    let optimistic = if two_bodies { passes::optimistic::split(&mut rewriter) } else { None };
    run_passes(&mut rewriter)?;
    if let Some(body) = optimistic {
        let body = rewriter.optimistically(body, run_passes)?;
        passes::optimistic::join(&mut rewriter, body);
    }
    rewriter.finish();
    Ok(())
}

fn run_passes(rewriter: &mut Rewriter) -> Result<()> {
    let checks = rewriter.outside.options.checks;
    // A thread in doubt computes with garbage, so it needs a way out of every loop.
    let doubts = rewriter.screens_everything() && checks != Checks::NONE;
    if checks.has(Kind::Runaway) || doubts {
        rewriter.pass(passes::guard_loops::run);
    }
    if checks.has_any(Checks::FLOATS) {
        rewriter.pass(passes::track_floats::run);
    }
    if rewriter.contains(|it| it.opcode() == "call" || passes::record_asserts::is_fatal(it)) {
        rewriter.pass(passes::record_asserts::run);
    }
    passes::lower_markers::run(rewriter)?;
    if rewriter.contains(Trace::is_one) {
        rewriter.pass(passes::guard_rays::run);
    }
    if checks.has_any(Checks::MEMORY) {
        rewriter.pass(passes::guard_memory::run);
    }
    if doubts {
        rewriter.pass(passes::contain_doubts::run);
    }
    Ok(())
}

/// Gathers what a pass has to know about the functions other than its own.
fn survey<'a>(
    module: &Module,
    options: Options<'a>,
    control_address: u64,
    lines: Lines,
    sites: &'a mut Sites,
    needs: &'a mut Needs,
) -> Surroundings<'a> {
    let is_raygen = |function: &Function| function.is_entry && function.name.starts_with("__raygen__");
    let never_stop = never_stopping(module, options.checks);
    let mut other_programs =
        module.functions().filter(|function| function.body.is_some() && !is_raygen(function));
    let can_stop = options.checks.has(Kind::Runaway) || options.checks.has(Kind::Assert);
    Surroundings {
        variables: module.variables().map(|variable| (variable.name.clone(), variable.clone())).collect(),
        no_return: module
            .functions()
            .filter(|f| f.attributes.contains(".noreturn"))
            .map(|f| f.name.clone())
            .collect(),
        programs_stop: can_stop
            && (!options.whole_pipeline || other_programs.any(|f| !never_stop.contains(&f.name))),
        traces_nest: !options.whole_pipeline
            || module.functions().any(|f| !is_raygen(f) && f.instructions().any(Trace::is_one)),
        never_stop,
        options,
        control_address,
        lines,
        sites,
        needs,
    }
}

/// The functions in which neither a loop guard nor a trap can stop the thread.
fn never_stopping(module: &Module, checks: Checks) -> FxHashSet<Name> {
    let mut known: FxHashSet<Name> = ["vprintf".into()].into_iter().collect();
    for position in CallGraph::new(module).postorder(0..module.items.len()) {
        let Item::Function(function @ Function { body: Some(body), .. }) = &module.items[position] else {
            continue;
        };
        let stops = function.instructions().any(|instruction| {
            let comes_back = |callee: &str| {
                known.contains(callee) || (is_intrinsic(callee) && !Trace::is_one(instruction))
            };
            passes::record_asserts::is_fatal(instruction)
                || (instruction.opcode() == "call" && !instruction.callee().is_some_and(comes_back))
        });
        let loops = checks.has(Kind::Runaway) && passes::guard_loops::has_loops(body);
        if !stops && !loops {
            known.insert(function.name.clone());
        }
    }
    known
}
