//! The part of OptiX's binary interface that hotpixel calls, at ABI 87 (OptiX 8.0, driver 535 and later).
//!
//! Drivers keep serving old ABIs, so one is enough. Fields that hotpixel leaves at zero are folded into
//! `unused` arrays. Layouts are asserted at the end of the file.

use std::ffi::{c_char, c_int, c_void};

use bytemuck::{Pod, Zeroable};

pub const VERSION: u32 = 87;

pub type Status = c_int;
pub const UNSUPPORTED_ABI_VERSION: Status = 7801;
pub const DEVICE_OUT_OF_MEMORY: Status = 7807;

/// A context, module, program group or pipeline.
pub type Handle = usize;
/// Always the default stream, 0.
pub type Stream = usize;
/// A host pointer in a structure, as an integer so that the structure is plain data.
pub type HostAddress = usize;

pub type QueryFunctionTable =
    unsafe extern "C" fn(c_int, u32, *const c_void, *const c_void, *mut FunctionTable, usize) -> Status;
pub type LogCallback = unsafe extern "C" fn(u32, *const c_char, *const c_char, *const c_void);
pub type Destroy = unsafe extern "C" fn(Handle) -> Status;

/// The `*mut c_char, *mut usize` pairs are optional log buffers.
#[repr(C)]
pub struct FunctionTable {
    _get_error_name: usize,
    pub get_error_string: unsafe extern "C" fn(Status) -> *const c_char,
    pub context_create: unsafe extern "C" fn(*mut c_void, &ContextOptions, &mut Handle) -> Status,
    pub context_destroy: Destroy,
    _context_settings: [usize; 8],
    pub module_create: unsafe extern "C" fn(
        Handle,
        &ModuleOptions,
        &PipelineOptions,
        *const u8,
        usize,
        *mut c_char,
        *mut usize,
        &mut Handle,
    ) -> Status,
    _module_tasks: [usize; 2],
    pub module_destroy: Destroy,
    _builtin_and_task: [usize; 2],
    pub group_create: unsafe extern "C" fn(
        Handle,
        &Group,
        u32,
        &HostAddress,
        *mut c_char,
        *mut usize,
        &mut Handle,
    ) -> Status,
    pub group_destroy: Destroy,
    _group_stack_size: usize,
    pub pipeline_create: unsafe extern "C" fn(
        Handle,
        &PipelineOptions,
        &LinkOptions,
        *const Handle,
        u32,
        *mut c_char,
        *mut usize,
        &mut Handle,
    ) -> Status,
    pub pipeline_destroy: Destroy,
    _pipeline_stack_size: usize,
    pub accel_memory_usage:
        unsafe extern "C" fn(Handle, &BuildOptions, &BuildInput, u32, &mut BuildSizes) -> Status,
    /// After the inputs: scratch and its size, output and its size, the result, and what to emit.
    pub accel_build: unsafe extern "C" fn(
        Handle,
        Stream,
        &BuildOptions,
        &BuildInput,
        u32,
        u64,
        u64,
        u64,
        u64,
        &mut u64,
        &Emit,
        u32,
    ) -> Status,
    _accel_relocation: [usize; 3],
    pub accel_compact: unsafe extern "C" fn(Handle, Stream, u64, u64, u64, &mut u64) -> Status,
    _properties_and_micromaps: [usize; 8],
    pub pack_header: unsafe extern "C" fn(Handle, &mut RecordHeader) -> Status,
    pub launch: unsafe extern "C" fn(Handle, Stream, u64, usize, &BindingTable, u32, u32, u32) -> Status,
    _denoiser: [usize; 8],
}

#[repr(C)]
pub struct ContextOptions {
    pub log: LogCallback,
    pub log_data: *const c_void,
    /// 1 is fatal errors, 2 errors, 3 warnings and 4 progress.
    pub log_level: c_int,
    pub validation: u32,
}

/// All zero: default optimisation, no register limit.
#[repr(C)]
#[derive(Clone, Copy, Zeroable)]
pub struct ModuleOptions {
    pub max_registers: c_int,
    pub optimization: u32,
    pub debug_level: u32,
    unused: [u64; 3],
}

pub const DEBUG_LEVEL_NONE: u32 = 0x2350;

#[repr(C)]
#[derive(Clone, Copy, Zeroable)]
pub struct PipelineOptions {
    pub motion_blur: c_int,
    pub graph_flags: u32,
    pub payload_words: u32,
    pub attribute_words: u32,
    pub exception_flags: u32,
    pub parameters_name: HostAddress,
    pub primitive_flags: u32,
    pub opacity_micromaps: c_int,
}

pub const GRAPH_SINGLE_GAS: u32 = 1;
pub const GRAPH_SINGLE_LEVEL_INSTANCING: u32 = 2;
pub const PRIMITIVES_TRIANGLES: u32 = 1 << 31;

#[repr(C)]
pub struct LinkOptions {
    pub max_trace_depth: u32,
}

/// A hit group's programs are closest-hit, any-hit and intersection; other kinds have only the first.
#[repr(C)]
pub struct Group {
    pub kind: u32,
    pub flags: u32,
    pub programs: [Program; 3],
}

pub const GROUP_RAYGEN: u32 = 0x2421;
pub const GROUP_MISS: u32 = 0x2422;
pub const GROUP_HIT: u32 = 0x2424;

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Program {
    pub module: Handle,
    pub entry_name: HostAddress,
}

pub type RecordHeader = [u8; 32];

#[repr(C)]
#[derive(Default)]
pub struct BindingTable {
    pub raygen: u64,
    pub exception: u64,
    pub miss: Records,
    pub hit_groups: Records,
    pub callables: Records,
}

#[repr(C)]
#[derive(Default)]
pub struct Records {
    pub address: u64,
    pub stride_bytes: u32,
    pub count: u32,
}

#[repr(C)]
pub struct BuildOptions {
    pub flags: u32,
    pub operation: u32,
    pub no_motion: [u32; 3],
}

pub const BUILD_ALLOW_COMPACTION: u32 = 2;
pub const BUILD_PREFER_FAST_TRACE: u32 = 4;
pub const OPERATION_BUILD: u32 = 0x2161;
/// Of scratch and output buffers.
pub const BUILD_ALIGNMENT: u64 = 128;

/// A tag and a union of 1024 bytes.
#[repr(C)]
pub struct BuildInput {
    kind: u32,
    contents: [u64; 128],
}

impl BuildInput {
    pub fn triangles(array: &TriangleArray) -> Self {
        Self::new(0x2141, array)
    }

    pub fn instances(address: u64, count: u32) -> Self {
        Self::new(0x2143, &[address, count.into()])
    }

    fn new<T: Pod>(kind: u32, variant: &T) -> Self {
        let mut contents = [0; 128];
        bytemuck::bytes_of_mut(&mut contents)[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(variant));
        Self { kind, contents }
    }
}

/// A stride of 0 means tightly packed.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct TriangleArray {
    /// Points at one device address.
    pub vertex_buffers: HostAddress,
    pub vertex_count: u32,
    pub vertex_format: u32,
    pub vertex_stride_bytes: [u32; 2],
    pub indices: u64,
    pub triangle_count: u32,
    pub index_format: u32,
    pub index_stride_bytes: [u32; 2],
    pub pre_transform: u64,
    /// Points at one word of geometry flags for each record.
    pub flags: HostAddress,
    pub record_count: u32,
    pub padding: u32,
}

pub const VERTICES_FLOAT3: u32 = 0x2121;
pub const INDICES_U32X3: u32 = 0x2103;
pub const GEOMETRY_DISABLE_ANY_HIT: u32 = 1;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Instance {
    pub transform: [f32; 12],
    pub id: u32,
    pub record_offset: u32,
    pub visibility_mask: u32,
    pub flags: u32,
    pub child: u64,
    pub padding: u64,
}

#[repr(C)]
#[derive(Default)]
pub struct BuildSizes {
    pub output_bytes: u64,
    pub scratch_bytes: u64,
    pub update_scratch_bytes: u64,
}

#[repr(C)]
pub struct Emit {
    pub address: u64,
    pub property: u32,
}

pub const PROPERTY_COMPACTED_SIZE: u32 = 0x2181;

const _: () = {
    use std::mem::offset_of;
    assert!(size_of::<FunctionTable>() == 48 * 8);
    assert!(offset_of!(FunctionTable, module_create) == 12 * 8);
    assert!(offset_of!(FunctionTable, accel_build) == 25 * 8);
    assert!(offset_of!(FunctionTable, launch) == 39 * 8);
    assert!(size_of::<ModuleOptions>() == 40);
    assert!(size_of::<PipelineOptions>() == 40);
    assert!(size_of::<Group>() == 56);
    assert!(size_of::<BindingTable>() == 64);
    assert!(size_of::<BuildInput>() == 1032);
    assert!(offset_of!(TriangleArray, flags) == 56);
    assert!(size_of::<Instance>() == 80);
};
