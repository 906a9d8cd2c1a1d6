//! Compiles a module into a pipeline with its shader binding table, and launches it.

use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytemuck::Zeroable;
use hotpixel_ptx::Function;

use super::abi::{self, Handle, RecordHeader};
use super::context::Context;
use crate::{Buffer, Error, Pipeline, Programs, Result};

/// Launch parameters live in constant memory, of which there is this much.
const MAX_PARAMETER_BYTES: u64 = 64 << 10;

/// Fields drop in order: the pipeline before its parts.
pub struct OptixPipeline {
    pipeline: Owned,
    _groups: Vec<Owned>,
    _module: Owned,
    table: abi::BindingTable,
    _records: Buffer,
    parameters: Mutex<Buffer>,
}

/// An OptiX object, destroyed when dropped.
struct Owned {
    context: Arc<Context>,
    handle: Handle,
    destroy: abi::Destroy,
}

impl Owned {
    fn create(
        context: &Arc<Context>,
        call: &'static str,
        destroy: abi::Destroy,
        create: impl FnOnce(&mut Handle) -> abi::Status,
    ) -> Result<Self> {
        let mut handle = 0;
        context.call(call, || create(&mut handle)).map_err(|error| match error {
            Error::Call { call, cause } => {
                Error::Compile(format!("OptiX refused the programs in {call}: {cause}"))
            }
            other => other,
        })?;
        Ok(Self { context: context.clone(), handle, destroy })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the handle is of the kind that `destroy` takes, and launches have finished.
        let _ = self.context.call("destroying an OptiX object", || unsafe { (self.destroy)(self.handle) });
    }
}

pub fn compile(context: &Arc<Context>, programs: &Programs, graph_flags: u32) -> Result<OptixPipeline> {
    let Context { api, handle: optix, .. } = **context;
    let start = Instant::now();
    refuse_packed_half_comparisons(programs.ptx)?;
    let parameters_name = c_name(programs.parameters)?;
    let options = abi::PipelineOptions {
        graph_flags,
        payload_words: programs.payload_words,
        attribute_words: 2,
        parameters_name: parameters_name.as_ptr().expose_provenance(),
        primitive_flags: abi::PRIMITIVES_TRIANGLES,
        ..Zeroable::zeroed()
    };
    let mut module_options = abi::ModuleOptions::zeroed();
    module_options.debug_level = abi::DEBUG_LEVEL_NONE;
    let (ptx, ptx_bytes) = (programs.ptx.as_ptr(), programs.ptx.len());
    // SAFETY: the text and the name outlive the call; the log buffer is optional.
    let module = Owned::create(context, "optixModuleCreate", api.module_destroy, |module| unsafe {
        (api.module_create)(optix, &module_options, &options, ptx, ptx_bytes, null_mut(), null_mut(), module)
    })?;

    let raygen = [(abi::GROUP_RAYGEN, [Some(programs.raygen), None])];
    let miss = programs.miss.iter().map(|&name| (abi::GROUP_MISS, [Some(name), None]));
    let hit = programs.hit_groups.iter().map(|group| (abi::GROUP_HIT, [group.closest_hit, group.any_hit]));
    let groups =
        raygen.into_iter().chain(miss).chain(hit).map(|(kind, names)| create_group(&module, kind, names));
    let groups = groups.collect::<Result<Vec<_>>>()?;

    let handles: Vec<_> = groups.iter().map(|group| group.handle).collect();
    let link = abi::LinkOptions { max_trace_depth: programs.max_trace_depth };
    let (first, count) = (handles.as_ptr(), handles.len() as u32);
    // SAFETY: the groups are alive, and were made with these options. OptiX sizes the stack from the depth.
    let pipeline = Owned::create(context, "optixPipelineCreate", api.pipeline_destroy, |pipeline| unsafe {
        (api.pipeline_create)(optix, &options, &link, first, count, null_mut(), null_mut(), pipeline)
    })?;
    if context.is_verbose() {
        eprintln!("OptiX compiled {} lines of PTX in {:.3?}", programs.ptx.lines().count(), start.elapsed());
    }

    let (table, records) = bind(context, &handles, programs.miss.len())?;
    let parameters = Mutex::new(Buffer::zeroed(context.cuda.clone(), MAX_PARAMETER_BYTES)?);
    Ok(OptixPipeline { pipeline, _groups: groups, _module: module, table, _records: records, parameters })
}

/// OptiX's compiler in driver 580 crashes the process on these.
fn refuse_packed_half_comparisons(ptx: &str) -> Result<()> {
    if !ptx.contains("f16x2") {
        return Ok(());
    }
    let module = hotpixel_ptx::parse(ptx)?;
    let mut instructions = module.functions().flat_map(Function::instructions);
    let Some(found) = instructions.find(|it| matches!(it.opcode(), "set" | "setp") && it.has("f16x2")) else {
        return Ok(());
    };
    let location = found.location.map(|id| &module.locations[id]);
    let place = location.and_then(|at| Some(format!("{}:{}: ", module.locations.path(at)?, at.line)));
    Err(Error::Compile(format!(
        "{}OptiX cannot compile `{}`; compare the two halves one at a time, or use --backend cpu",
        place.unwrap_or_default(),
        found.mnemonic.as_str()
    )))
}

fn c_name(name: &str) -> Result<CString> {
    CString::new(name).map_err(|_| Error::Compile(format!("{name:?} is not a PTX name")))
}

fn create_group(module: &Owned, kind: u32, names: [Option<&str>; 2]) -> Result<Owned> {
    let Context { api, handle: optix, .. } = *module.context;
    let names = names.into_iter().map(|name| name.map(c_name).transpose()).collect::<Result<Vec<_>>>()?;
    let mut group = abi::Group { kind, flags: 0, programs: Default::default() };
    for (program, name) in group.programs.iter_mut().zip(&names) {
        if let Some(name) = name {
            *program = abi::Program { module: module.handle, entry_name: name.as_ptr().expose_provenance() };
        }
    }
    // SAFETY: the module and the names outlive the call; a null payload type selects the default one.
    Owned::create(&module.context, "optixProgramGroupCreate", api.group_destroy, |handle| unsafe {
        (api.group_create)(optix, &group, 1, &0, null_mut(), null_mut(), handle)
    })
}

/// Makes records with no data for the groups: ray generation, then `miss_count` misses, then hit groups.
fn bind(context: &Context, groups: &[Handle], miss_count: usize) -> Result<(abi::BindingTable, Buffer)> {
    let mut headers = vec![RecordHeader::default(); groups.len()];
    for (&group, header) in groups.iter().zip(&mut headers) {
        // SAFETY: the group is alive, and the header has the size that OptiX writes.
        context.call("optixSbtRecordPackHeader", || unsafe { (context.api.pack_header)(group, header) })?;
    }
    let buffer = Buffer::holding(context.cuda.clone(), &headers)?;
    let records = |first: usize, count: usize| match count {
        0 => abi::Records::default(),
        _ => abi::Records {
            address: buffer.address() + (first * size_of::<RecordHeader>()) as u64,
            stride_bytes: size_of::<RecordHeader>() as u32,
            count: count as u32,
        },
    };
    let table = abi::BindingTable {
        raygen: buffer.address(),
        miss: records(1, miss_count),
        hit_groups: records(1 + miss_count, groups.len() - 1 - miss_count),
        ..Default::default()
    };
    Ok((table, buffer))
}

impl Pipeline for OptixPipeline {
    fn launch(&self, parameters: &[u8], [width, height]: [u32; 2]) -> Result<()> {
        let Owned { context, handle, .. } = &self.pipeline;
        let buffer = self.parameters.lock().unwrap();
        buffer.write(0, parameters)?;
        // SAFETY: the parameters and the table stay alive and unchanged until the wait below returns.
        context.call("optixLaunch", || unsafe {
            (context.api.launch)(
                *handle,
                0,
                buffer.address(),
                parameters.len(),
                &self.table,
                width,
                height,
                1,
            )
        })?;
        context.cuda.wait()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_comparisons_of_packed_halves_are_refused() {
        let check = |instruction: &str| {
            refuse_packed_half_comparisons(&format!(
                ".version 8.2\n.target sm_60\n.address_size 64\n.file 1 \"a.cu\"\n\
                 .entry k() {{\n.reg .b32 %r;\n.loc 1 7 1\n{instruction} %r, %r, %r;\nret;\n}}"
            ))
        };
        assert!(check("add.f16x2").is_ok());
        assert!(check("set.lt.f16x2.f16x2").unwrap_err().to_string().starts_with("a.cu:7: "));
    }
}
