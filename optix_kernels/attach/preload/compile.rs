//! The hooks that make modules and pipelines.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::abi::ABIS;
use crate::link::{Link, tell};
use crate::optix_hooks::{self, original};
use crate::protocol::{Answer, Event, Question};
use crate::serve::Context;
use crate::{SUCCESS, Status, lock};

/// Its address is the task handed out for a module that is compiled already.
static FINISHED_TASK: u8 = 0;
/// By `OptixPipeline`. A destroyed pipeline stays until its handle is used again.
static PIPELINES: Mutex<BTreeMap<u64, Pipeline>> = Mutex::new(BTreeMap::new());
static HAS_REWRITTEN: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
struct Pipeline {
    context: Context,
    /// Bytes that suffice for the rewritten programs.
    direct_stack: u32,
    continuation_stack: u32,
}

pub fn has_rewritten() -> bool {
    HAS_REWRITTEN.load(Relaxed)
}

pub fn context_of(pipeline: u64) -> Option<Context> {
    lock(&PIPELINES).get(&pipeline).map(|pipeline| pipeline.context)
}

/// The arguments of `optixModuleCreate`.
struct ModuleRequest {
    context: u64,
    options: *const u32,
    pipeline_options: u64,
    input: *const u8,
    input_bytes: usize,
    log: *mut u8,
    log_bytes: *mut usize,
    module: *mut u64,
}

pub unsafe extern "C" fn create_module<const A: usize>(
    context: u64,
    options: *const u32,
    pipeline_options: u64,
    input: *const u8,
    input_bytes: usize,
    log: *mut u8,
    log_bytes: *mut usize,
    module: *mut u64,
) -> Status {
    let request =
        ModuleRequest { context, options, pipeline_options, input, input_bytes, log, log_bytes, module };
    // SAFETY: the arguments are the caller's.
    unsafe {
        request.rewrite::<A>().unwrap_or_else(|| {
            original!(
                A,
                ModuleCreate(context, options, pipeline_options, input, input_bytes, log, log_bytes, module)
            )
        })
    }
}

/// A rewritten module is compiled here and now: a failure in a later task would leave no way back to the
/// original.
pub unsafe extern "C" fn create_module_with_tasks<const A: usize>(
    context: u64,
    options: *const u32,
    pipeline_options: u64,
    input: *const u8,
    input_bytes: usize,
    log: *mut u8,
    log_bytes: *mut usize,
    module: *mut u64,
    first_task: *mut u64,
) -> Status {
    let request =
        ModuleRequest { context, options, pipeline_options, input, input_bytes, log, log_bytes, module };
    // SAFETY: the arguments are the caller's.
    unsafe {
        if !first_task.is_null() && request.rewrite::<A>().is_some() {
            *first_task = &raw const FINISHED_TASK as u64;
            return SUCCESS;
        }
        original!(
            A,
            ModuleCreateWithTasks(
                context,
                options,
                pipeline_options,
                input,
                input_bytes,
                log,
                log_bytes,
                module,
                first_task
            )
        )
    }
}

pub unsafe extern "C" fn execute_task<const A: usize>(
    task: u64,
    more: u64,
    room: u32,
    made: *mut u32,
) -> Status {
    // SAFETY: the arguments are the caller's.
    unsafe {
        answer_for_finished(task, made).unwrap_or_else(|| original!(A, TaskExecute(task, more, room, made)))
    }
}

pub unsafe extern "C" fn get_task_key<const A: usize>(task: u64, key: u64, key_bytes: *mut usize) -> Status {
    // SAFETY: the arguments are the caller's.
    unsafe {
        answer_for_finished(task, key_bytes)
            .unwrap_or_else(|| original!(A, TaskGetSerializationKey(task, key, key_bytes)))
    }
}

/// The finished task makes no others, and has no key to be saved under.
unsafe fn answer_for_finished<T: Default>(task: u64, count: *mut T) -> Option<Status> {
    (task == &raw const FINISHED_TASK as u64).then(|| {
        // SAFETY: the caller passes a null or a place for the result.
        if let Some(count) = unsafe { count.as_mut() } {
            *count = T::default();
        }
        SUCCESS
    })
}

impl ModuleRequest {
    /// Creates the module from hotpixel's rewrite; `None` leaves it to be created as it is.
    unsafe fn rewrite<const A: usize>(&self) -> Option<Status> {
        if self.input.is_null() || self.options.is_null() {
            return None;
        }
        // SAFETY: OptiX would read as much.
        let input = unsafe { std::slice::from_raw_parts(self.input, self.input_bytes) }.to_vec();
        let answer = Link::take()?.ask(optix_hooks::context(self.context)?, Question::Module { input })?;
        let Answer::Rewritten { module, ptx } = answer else { return None };
        let mut log = Log::new();
        // SAFETY: the other arguments are the caller's, and the options are a copy of the caller's.
        unsafe {
            let options = self.options_for_rewrite::<A>();
            let (text, bytes) = log.arguments();
            let status = original!(
                A,
                ModuleCreate(
                    self.context,
                    &raw const options,
                    self.pipeline_options,
                    ptx.as_ptr(),
                    ptx.len(),
                    text,
                    bytes,
                    self.module
                )
            );
            if status == SUCCESS {
                HAS_REWRITTEN.store(true, Relaxed);
                log.hand_over(self.log, self.log_bytes);
                return Some(status);
            }
            tell(Event::ModuleRejected { module, log: log.describe(status) });
        }
        None
    }

    /// The rewrite has no debug sections, and needs the optimiser to keep its checks cheap.
    unsafe fn options_for_rewrite<const A: usize>(&self) -> ModuleOptions {
        let abi = &ABIS[A];
        let mut words = [0; 12];
        // SAFETY: the caller's structure has the size that its ABI gives it.
        unsafe { self.options.copy_to(words.as_mut_ptr(), abi.module_options_bytes / 4) };
        let [_, optimization, debug, ..] = &mut words;
        *debug = abi.no_debug_information();
        if *optimization == abi.no_optimization() {
            *optimization += 3;
        }
        ModuleOptions(words)
    }
}

#[repr(C, align(8))]
struct ModuleOptions([u32; 12]);

/// Takes OptiX's messages in place of the application's buffer, which may be too small or missing.
struct Log {
    text: Vec<u8>,
    bytes: usize,
}

impl Log {
    fn new() -> Self {
        const BYTES: usize = 1 << 16;
        Self { text: vec![0; BYTES], bytes: BYTES }
    }

    fn arguments(&mut self) -> (*mut u8, *mut usize) {
        (self.text.as_mut_ptr(), &raw mut self.bytes)
    }

    fn written(&self) -> &[u8] {
        self.text.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    fn describe(&self, status: Status) -> String {
        format!("OptiX error {status}\n{}", String::from_utf8_lossy(self.written()))
    }

    /// Fills the application's buffer as OptiX would have.
    unsafe fn hand_over(&self, text: *mut u8, bytes: *mut usize) {
        // SAFETY: the caller passes nulls, or a buffer and its size.
        unsafe {
            let Some(bytes) = bytes.as_mut() else { return };
            if !text.is_null() && *bytes > 0 {
                let length = self.written().len().min(*bytes - 1);
                text.copy_from(self.text.as_ptr(), length);
                *text.add(length) = 0;
            }
            *bytes = self.bytes;
        }
    }
}

pub unsafe extern "C" fn create_pipeline<const A: usize>(
    optix: u64,
    options: u64,
    link_options: *const u32,
    groups: *const u64,
    count: u32,
    their_log: *mut u8,
    their_log_bytes: *mut usize,
    created: *mut u64,
) -> Status {
    // SAFETY: the arguments are the caller's, or copies of what they point to; results are read after a
    // success.
    unsafe {
        let Some(context) = optix_hooks::context(optix).filter(|_| !link_options.is_null()) else {
            return original!(
                A,
                PipelineCreate(
                    optix,
                    options,
                    link_options,
                    groups,
                    count,
                    their_log,
                    their_log_bytes,
                    created
                )
            );
        };
        let mut link_options = std::slice::from_raw_parts(link_options, ABIS[A].link_option_words()).to_vec();
        if ABIS[A].links_with_debug_level() {
            link_options[1] = ABIS[A].no_debug_information();
        }
        let mut log = Log::new();
        let (text, bytes) = log.arguments();
        let status = original!(
            A,
            PipelineCreate(optix, options, link_options.as_ptr(), groups, count, text, bytes, created)
        );
        log.hand_over(their_log, their_log_bytes);
        if status != SUCCESS {
            tell(Event::PipelineRejected { log: log.describe(status) });
            return status;
        }
        let (pipeline, max_trace_depth) = (*created, link_options[0]);
        let mut largest = [0_u32; 7];
        for index in 0..count as usize {
            let mut sizes = [0_u32; 7];
            original!(A, ProgramGroupGetStackSize(*groups.add(index), &raw mut sizes, pipeline));
            largest = std::array::from_fn(|program| largest[program].max(sizes[program]));
        }
        lock(&PIPELINES).insert(pipeline, Pipeline::new(context, largest, max_trace_depth));
        tell(Event::PipelineCreated { pipeline, max_trace_depth: max_trace_depth.into() });
        status
    }
}

impl Pipeline {
    /// `largest` is an `OptixStackSizes`. Callables are taken to nest two deep, as OptiX's default takes them
    /// to.
    fn new(context: Context, largest: [u32; 7], max_trace_depth: u32) -> Self {
        let [raygen, miss, closest_hit, any_hit, intersection, continuation, direct] = largest;
        let shading = closest_hit.max(miss) + 2 * continuation;
        let traces = match max_trace_depth {
            0 => 0,
            depth => (depth - 1) * shading + shading.max(intersection + any_hit),
        };
        Self { context, direct_stack: 2 * direct, continuation_stack: raygen + 2 * continuation + traces }
    }
}

/// Sizes that an application hard-codes suit its own programs, and the rewritten ones need more.
pub unsafe extern "C" fn set_stack_size<const A: usize>(
    pipeline: u64,
    in_traversal: u32,
    in_state: u32,
    continuation: u32,
    graph_depth: u32,
) -> Status {
    // SAFETY: the call takes only the caller's handle and numbers.
    let set = |[in_traversal, in_state, continuation]: [u32; 3]| unsafe {
        original!(A, PipelineSetStackSize(pipeline, in_traversal, in_state, continuation, graph_depth))
    };
    let needed = lock(&PIPELINES).get(&pipeline).copied();
    let raised = needed.map(|needed| {
        let direct = |bytes: u32| bytes.max(needed.direct_stack);
        [direct(in_traversal), direct(in_state), continuation.max(needed.continuation_stack)]
    });
    if raised.map(set) == Some(SUCCESS) {
        return SUCCESS;
    }
    let status = set([in_traversal, in_state, continuation]);
    if status != SUCCESS {
        tell(Event::StackRejected { bytes: continuation.into() });
    }
    status
}
