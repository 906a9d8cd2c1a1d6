//! The functions of the stand-in OptiX. It runs a ray generation program on the CPU device, and builds
//! nothing.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering::Relaxed};

use hotpixel_devices::cpu::CpuDevice;
use hotpixel_devices::{Device, Pipeline, Programs};

pub const ABIS: [i32; 12] = [22, 36, 41, 47, 55, 60, 68, 84, 87, 93, 105, 118];
pub const CAPTURING_STREAM: u64 = 7;
const INVALID_INPUT: i32 = 7200;

/// The table's entries in order, each with the ABI that brought it. A number stands for a run of unused
/// entries.
const TABLE: &[(&str, i32)] = &[
    ("2", 0),
    ("DeviceContextCreate", 0),
    ("DeviceContextDestroy", 0),
    ("8", 0),
    ("ModuleCreate", 0),
    ("ModuleCreateWithTasks", 55),
    ("1", 55),
    ("3", 118),
    ("1", 0),
    ("1", 36),
    ("TaskExecute", 55),
    ("3", 118),
    ("2", 0),
    ("ProgramGroupGetStackSize", 0),
    ("PipelineCreate", 0),
    ("1", 0),
    ("1", 118),
    ("PipelineSetStackSize", 0),
    ("1", 118),
    ("1", 0),
    ("AccelBuild", 0),
    ("3", 0),
    ("AccelCompact", 0),
    ("1", 84),
    ("1", 0),
    ("4", 68),
    ("2", 55),
    ("2", 105),
    ("SbtRecordPackHeader", 0),
    ("Launch", 0),
];

pub fn table_names(abi: i32) -> Vec<&'static str> {
    let present = TABLE.iter().filter(|&&(_, since)| since <= abi);
    present.flat_map(|&(name, _)| std::iter::repeat_n(name, name.parse().unwrap_or(1))).collect()
}

pub static REJECTS_REWRITES: AtomicBool = AtomicBool::new(false);
pub static BUILDS: AtomicU32 = AtomicU32::new(0);
pub static CONTINUATION_STACK_BYTES: AtomicU32 = AtomicU32::new(0);
/// Runs in place of the next launches.
pub static IN_PLACE_OF_LAUNCH: OnceLock<fn()> = OnceLock::new();
static CAPTURED: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();
static ABI: AtomicI32 = AtomicI32::new(0);

pub extern "C" fn fill(abi: i32, table: *mut usize, bytes: usize) -> i32 {
    ABI.store(abi, Relaxed);
    let names = table_names(abi);
    assert_eq!(bytes, 8 * names.len());
    for (slot, name) in names.into_iter().enumerate() {
        let function = match name {
            "DeviceContextCreate" => create_context as *const (),
            "ModuleCreate" | "ModuleCreateWithTasks" => create_module as *const (),
            "ProgramGroupGetStackSize" => get_stack_size as *const (),
            "PipelineCreate" => create_pipeline as *const (),
            "PipelineSetStackSize" => set_stack_size as *const (),
            "AccelBuild" => build as *const (),
            "AccelCompact" => compact as *const (),
            "SbtRecordPackHeader" => pack_header as *const (),
            "Launch" => launch as *const (),
            _ => succeed as *const (),
        };
        // SAFETY: the table has an entry for each name.
        unsafe { table.add(slot).write(function as usize) };
    }
    0
}

/// A module, which also serves as its program group and its pipeline. `None` stands for OptiX-IR.
type Module = Option<Box<dyn Pipeline>>;

extern "C" fn succeed() -> i32 {
    0
}

extern "C" fn create_context(_: u64, _: u64, context: &mut u64) -> i32 {
    *context = Box::into_raw(Box::new(0_u8)) as u64;
    0
}

extern "C" fn create_module(
    _: u64,
    options: &[u32; 3],
    _: u64,
    input: *const u8,
    input_bytes: usize,
    log: *mut [u8; 8],
    _: u64,
    module: &mut *mut Module,
) -> i32 {
    // SAFETY: the application passes that many bytes.
    let text = str::from_utf8(unsafe { std::slice::from_raw_parts(input, input_bytes) });
    let is_rewritten = text.is_ok_and(|text| text.contains("hotpixel"));
    let has_no_debug_level = options[2] == if ABI.load(Relaxed) == 22 { 0 } else { 0x2350 };
    if is_rewritten && (REJECTS_REWRITES.load(Relaxed) || !has_no_debug_level) {
        // SAFETY: hotpixel passes a large log.
        unsafe { log.write(*b"too odd\0") };
        return INVALID_INPUT;
    }
    let compile = |ptx: &str| {
        let ptx = ptx.trim_end_matches('\0');
        let (parameters, raygen) = ("parameters", "__raygen__roots");
        let programs = Programs {
            ptx,
            parameters,
            raygen,
            miss: &[],
            hit_groups: &[],
            payload_words: 0,
            max_trace_depth: 1,
        };
        CpuDevice::new().compile(&programs).unwrap()
    };
    *module = Box::into_raw(Box::new(text.ok().map(compile)));
    0
}

extern "C" fn get_stack_size(_: u64, sizes: &mut [u32; 7]) -> i32 {
    *sizes = [300, 10, 200, 0, 0, 0, 0];
    0
}

extern "C" fn create_pipeline(
    _: u64,
    _: u64,
    _: u64,
    group: &u64,
    _: u32,
    _: u64,
    _: u64,
    pipeline: &mut u64,
) -> i32 {
    *pipeline = *group;
    0
}

extern "C" fn set_stack_size(_: u64, _: u32, _: u32, continuation_bytes: u32) -> i32 {
    CONTINUATION_STACK_BYTES.store(continuation_bytes, Relaxed);
    0
}

extern "C" fn build(
    _: u64,
    _: u64,
    _: u64,
    _: u64,
    _: u32,
    _: u64,
    _: u64,
    output: u64,
    _: u64,
    handle: &mut u64,
) -> i32 {
    BUILDS.fetch_add(1, Relaxed);
    *handle = output + 4;
    0
}

extern "C" fn compact(_: u64, _: u64, _: u64, output: u64, _: u64, handle: &mut u64) -> i32 {
    *handle = output + 4;
    0
}

extern "C" fn pack_header(group: u64, header: &mut [u64; 4]) -> i32 {
    *header = [group, 1, 2, 3];
    0
}

extern "C" fn launch(
    pipeline: &'static Module,
    stream: u64,
    parameters: u64,
    bytes: usize,
    _: u64,
    width: u32,
    height: u32,
) -> i32 {
    let run = move || {
        // SAFETY: the stand-in's device memory is the host's.
        let parameters = unsafe { std::slice::from_raw_parts(parameters as *const u8, bytes) };
        pipeline.iter().for_each(|pipeline| pipeline.launch(parameters, [width, height]).unwrap());
    };
    match IN_PLACE_OF_LAUNCH.get() {
        Some(replacement) => replacement(),
        None if stream == CAPTURING_STREAM => _ = CAPTURED.set(Box::new(run)),
        None => run(),
    }
    0
}

pub extern "C" fn replay_captured() {
    CAPTURED.wait()();
}
