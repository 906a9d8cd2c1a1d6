//! Compiles a PTX module to machine code, with Cranelift.
//!
//! For the module: [`branch_on_rare`], [`reach`] and [`globals`]. Then for each function, in parallel: [`flow`], [`prune`], [`ssa`],
//! [`register_types`] and [`lower`]. Every state space is plain host memory, so `cvta` changes nothing.

mod branch_on_rare;
mod flow;
mod frame;
mod globals;
mod lower;
mod operation;
mod prune;
mod reach;
mod register_types;
mod ssa;

use std::sync::{Arc, Mutex};

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, ir};
use cranelift_jit::{ArenaMemoryProvider, JITBuilder, JITModule};
use cranelift_module::{FuncId, Linkage, Module as _, ModuleReloc};
use hotpixel_ptx::{Instruction, Module};
use rayon::prelude::*;

use self::reach::Reach;
use super::level::Stop;
use crate::{Buffer, Error, Memory, Programs, Result};

/// For each function: its alignment, and a page at the most that pages get.
const ARENA_SLACK_BYTES: usize = 64 << 10;

/// A compiled function. Its argument is its frame: see [`frame`].
pub type Entry = unsafe extern "C" fn(*mut u8);

pub struct Code {
    pub raygen: Entry,
    pub miss: Vec<Entry>,
    pub hit_groups: Vec<HitEntries>,
    /// A function pointer, as PTX sees it, is the address of an element.
    pub functions: Vec<Entry>,
    pub parameters: Option<Buffer>,
    /// What went wrong, for each [`Stop::failure`].
    pub failures: Vec<String>,
    _variables: Vec<Buffer>,
    _machine_code: MachineCode,
}

#[derive(Clone, Copy)]
pub struct HitEntries {
    pub closest_hit: Option<Entry>,
    pub any_hit: Option<Entry>,
}

/// What the translation of each function needs to know of the whole.
struct Shared<'a> {
    module: &'a Module,
    reach: Reach<'a>,
    addresses: globals::Addresses<'a>,
    isa: OwnedTargetIsa,
    payload_words: usize,
    failures: Mutex<Vec<String>>,
}

pub fn run(programs: &Programs, memory: &Arc<dyn Memory>) -> Result<Code> {
    let mut module = hotpixel_ptx::parse(programs.ptx)?;
    module.functions_mut().for_each(branch_on_rare::run);
    let hit_names = programs.hit_groups.iter().flat_map(|group| [group.closest_hit, group.any_hit]).flatten();
    let reach = reach::run(
        &module,
        [programs.raygen].into_iter().chain(programs.miss.iter().copied()).chain(hit_names),
    )?;

    let mut functions: Vec<Entry> = Vec::with_capacity(reach.functions.len());
    let pointer_to = |index: usize| functions.as_ptr().wrapping_add(index) as u64;
    let mut addresses = reach.index_of.iter().map(|(&name, &index)| (name, pointer_to(index))).collect();
    let mut variables = globals::run(&module, memory, &mut addresses)?;

    let shared = Shared {
        module: &module,
        reach,
        addresses,
        isa: host_isa()?,
        payload_words: programs.payload_words as usize,
        failures: Mutex::default(),
    };
    let machine_code = MachineCode::generate(&shared, &mut functions)?;
    let entry = |name: &str| functions[shared.reach.index_of[name]];
    let hit_groups = programs.hit_groups.iter();
    Ok(Code {
        raygen: entry(programs.raygen),
        miss: programs.miss.iter().map(|name| entry(name)).collect(),
        hit_groups: hit_groups
            .map(|group| HitEntries {
                closest_hit: group.closest_hit.map(entry),
                any_hit: group.any_hit.map(entry),
            })
            .collect(),
        functions,
        parameters: variables.remove(programs.parameters),
        failures: shared.failures.into_inner().expect("no translation panicked"),
        _variables: variables.into_values().collect(),
        _machine_code: machine_code,
    })
}

fn host_isa() -> Result<OwnedTargetIsa> {
    let mut flags = settings::builder();
    let chosen = [
        // NVRTC has optimised the code, and Cranelift's own rearranging only lengthens live ranges.
        ("opt_level", "none"),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
    ];
    for (name, value) in chosen {
        flags.set(name, value).expect("Cranelift has these settings");
    }
    let builder =
        cranelift_native::builder().map_err(|cause| Error::Unavailable(format!("no CPU device: {cause}")))?;
    builder.finish(settings::Flags::new(flags)).map_err(cranelift_error)
}

fn cranelift_error(cause: impl std::fmt::Display) -> Error {
    Error::Compile(format!("Cranelift could not compile the module: {cause}"))
}

impl Shared<'_> {
    /// "shader.cu:12" for the innermost line that the compiler gave, or else the line of the PTX.
    fn place(&self, instruction: &Instruction) -> String {
        let locations = &self.module.locations;
        let chain = instruction.location.into_iter().flat_map(|id| locations.chain(id));
        let mut lines = chain.filter(|at| at.line > 0).filter_map(|at| Some((locations.path(at)?, at.line)));
        match lines.next() {
            Some((path, line)) => format!("{path}:{line}"),
            None => format!("PTX line {}", instruction.line),
        }
    }

    fn failure(&self, instruction: &Instruction, what: &str) -> Stop {
        let mut failures = self.failures.lock().expect("no translation panicked");
        failures.push(format!("{}: {what}", self.place(instruction)));
        Stop::failure(failures.len() - 1)
    }
}

/// Owns the executable memory. The mutex only makes it `Sync`.
struct MachineCode(Mutex<Option<JITModule>>);

impl MachineCode {
    /// Fills `entries` without moving it. Function numbers are those of [`Reach`], then the shim.
    fn generate(shared: &Shared, entries: &mut Vec<Entry>) -> Result<Self> {
        let reached = &shared.reach.functions;
        let compiled =
            (0..reached.len() + 1).into_par_iter().with_max_len(1).map(|index| match reached.get(index) {
                Some(reached) => optimise_and_emit(lower::run(shared, reached)?, shared),
                None => optimise_and_emit(lower::preserving_shim(shared), shared),
            });
        let compiled = compiled.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;

        // Calls reach 2 GiB at most. From the heap, functions land further apart than that once CUDA is mapped.
        let code_bytes = compiled.iter().filter_map(|it| it.compiled_code()).map(|it| it.code_buffer().len());
        let arena =
            ArenaMemoryProvider::new_with_size(code_bytes.map(|bytes| bytes + ARENA_SLACK_BYTES).sum());
        let mut builder = JITBuilder::with_isa(shared.isa.clone(), cranelift_module::default_libcall_names());
        builder.memory_provider(Box::new(arena.map_err(|error| Error::Compile(error.to_string()))?));
        let jit = JITModule::new(builder);
        let mut owner = Self(Mutex::new(Some(jit)));
        let jit = owner.jit().as_mut().expect("just made");
        let names = reached.iter().map(|reached| reached.function.name.as_str()).chain(["preserving shim"]);
        for (name, context) in names.zip(&compiled) {
            let id = jit
                .declare_function(name, Linkage::Local, &context.func.signature)
                .map_err(cranelift_error)?;
            let code = &context.compiled_code().expect("compiled above").buffer;
            let relocations =
                code.relocs().iter().map(|at| ModuleReloc::from_mach_reloc(at, &context.func, id));
            jit.define_function_bytes(id, 64, code.data(), &relocations.collect::<Vec<_>>())
                .map_err(cranelift_error)?;
        }
        jit.finalize_definitions().map_err(cranelift_error)?;
        entries.extend((0..reached.len()).map(|index| {
            // SAFETY: `lower::run` gives every function the signature of `Entry`.
            unsafe {
                std::mem::transmute::<*const u8, Entry>(
                    jit.get_finalized_function(FuncId::from_u32(index as u32)),
                )
            }
        }));
        Ok(owner)
    }

    fn jit(&mut self) -> &mut Option<JITModule> {
        self.0.get_mut().expect("never locked")
    }
}

fn optimise_and_emit(function: ir::Function, shared: &Shared) -> Result<Context> {
    let mut context = Context::for_function(function);
    context
        .compile(&*shared.isa, &mut ControlPlane::default())
        .map_err(|error| cranelift_error(format!("{:?}", error.inner)))?;
    Ok(context)
}

impl Drop for MachineCode {
    fn drop(&mut self) {
        if let Some(jit) = self.jit().take() {
            // SAFETY: entries are only called through a borrow of the `Code` that owns this.
            unsafe { jit.free_memory() }
        }
    }
}
