//! The hooks on the CUDA driver: every call that makes or ends memory which a kernel can address, and those
//! that launch kernels, report their failure or end a context.
//!
//! Allocators are named as in the runtime API, which most applications use.

use std::ffi::{CStr, c_char, c_int};
use std::mem::transmute;
use std::sync::atomic::AtomicUsize;

use crate::driver::{self, NOT_FOUND, c_name};
use crate::link::{cuda_error, tell};
use crate::lookup::Hook;
use crate::protocol::Event;
use crate::{SUCCESS, Status, launches, quarantine};

/// Exports each variant of a function, for applications that link the driver, and lists it in `ALL`, for
/// those that look it up. A variant is written with its [`Hook::since`]. The body calls the driver as
/// `original`.
macro_rules! hooks {
    ($($($name:ident $since:literal)|+: $signature:tt => |$original:ident| $body:expr;)*) => {
        $($(hooks!(@variant $name $since $signature $original $body);)+)*
        pub static ALL: &[&Hook] = &[$($(&$name::HOOK),+),*];
    };
    (@variant $name:ident $since:literal ($($argument:ident: $type:ty),*) $original:ident $body:expr) => {
        #[allow(non_snake_case)]
        mod $name {
            use super::*;

            type Function = unsafe extern "C" fn($($type),*) -> Status;

            pub static HOOK: Hook = Hook {
                name: c_name(concat!(stringify!($name), "\0")),
                since: $since,
                // SAFETY: only the address is used.
                replacement: unsafe { transmute::<Function, unsafe extern "C" fn()>($name) },
                original: AtomicUsize::new(0),
            };

            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($argument: $type),*) -> Status {
                // SAFETY: the driver's function has this signature. The body passes the caller's arguments
                // on, and reads results only after a success.
                unsafe {
                    let Some($original) = transmute::<usize, Option<Function>>(HOOK.original()) else {
                        return NOT_FOUND;
                    };
                    $body
                }
            }
        }
    };
}

#[repr(C)]
struct IpcHandle([u8; 64]);

hooks! {
    cuGetProcAddress 0: (name: *const c_char, found: *mut usize, version: c_int, flags: u64) =>
        |original| after(original(name, found, version, flags), || replace(name, found, version, flags));
    cuGetProcAddress_v2 12000: (name: *const c_char, found: *mut usize, version: c_int, flags: u64, x: u64) =>
        |original| after(original(name, found, version, flags, x), || replace(name, found, version, flags));

    cuMemAlloc_v2 3020: (start: *mut u64, size: u64) =>
        |original| after(quarantine::allocate_padded(size, |size| original(start, size)), || {
            quarantine::admit(*start, size);
            allocated(*start, size, "cudaMalloc");
        });
    cuMemAllocPitch_v2 3020: (start: *mut u64, pitch: *mut u64, width: u64, rows: u64, element: u32) =>
        |original| after(quarantine::allocate(|| original(start, pitch, width, rows, element)), || {
            quarantine::admit(*start, *pitch * rows);
            allocated_as(*start, *start, *pitch * rows, *pitch, "cudaMallocPitch");
        });
    cuMemAllocManaged 0: (start: *mut u64, size: u64, flags: u32) =>
        |original| after(quarantine::allocate_padded(size, |size| original(start, size, flags)), || {
            quarantine::admit(*start, size);
            allocated(*start, size, "cudaMallocManaged");
        });
    cuMemAllocAsync 0 | cuMemAllocAsync_ptsz 0: (start: *mut u64, size: u64, stream: u64) =>
        |original| after(quarantine::allocate_padded(size, |size| original(start, size, stream)), || {
            allocated(*start, size, "cudaMallocAsync");
        });
    cuMemAllocFromPoolAsync 0 | cuMemAllocFromPoolAsync_ptsz 0:
        (start: *mut u64, size: u64, pool: u64, stream: u64) =>
        |original| after(quarantine::allocate_padded(size, |size| original(start, size, pool, stream)), || {
            allocated(*start, size, "cudaMallocFromPoolAsync");
        });
    cuMemAllocHost_v2 3020: (start: *mut u64, size: u64) =>
        |original| after(original(start, size), || allocated(*start, size, "cudaMallocHost"));
    cuMemHostAlloc 0: (start: *mut u64, size: u64, flags: u32) =>
        |original| after(original(start, size, flags), || pinned(*start, size, "cudaHostAlloc"));
    cuMemHostRegister_v2 6050: (start: u64, size: u64, flags: u32) =>
        |original| after(original(start, size, flags), || pinned(start, size, "cudaHostRegister"));
    cuMemMap 0: (start: u64, size: u64, offset: u64, handle: u64, flags: u64) =>
        |original| after(original(start, size, offset, handle, flags), || allocated(start, size, "cuMemMap"));
    cuModuleGetGlobal_v2 3020 | cuLibraryGetGlobal 0 | cuLibraryGetManaged 0:
        (start: *mut u64, size: *mut u64, module: u64, name: u64) =>
        |original| described(start, size, |start, size| original(start, size, module, name), |start, size| {
            allocated(start, size, "module variable");
        });
    cuGraphicsResourceGetMappedPointer_v2 3020: (start: *mut u64, size: *mut u64, resource: u64) =>
        |original| described(start, size, |start, size| original(start, size, resource), |start, size| {
            allocated_as(resource, start, size, 0, "graphics buffer");
        });
    cuExternalMemoryGetMappedBuffer 0: (start: *mut u64, memory: u64, offset_and_size: *const [u64; 2]) =>
        |original| after(original(start, memory, offset_and_size), || {
            allocated(*start, (*offset_and_size)[1], "external memory");
        });
    cuIpcOpenMemHandle 0 | cuIpcOpenMemHandle_v2 11000: (start: *mut u64, handle: IpcHandle, flags: u32) =>
        |original| after(original(start, handle, flags), || imported(*start, "cudaIpcOpenMemHandle"));
    cuMemPoolImportPointer 0: (start: *mut u64, pool: u64, data: u64) =>
        |original| after(original(start, pool, data), || imported(*start, "cudaMemPoolImportPointer"));

    // These give no address, but need room too.
    cuArrayCreate_v2 3020 | cuArray3DCreate_v2 3020: (array: u64, descriptor: u64) =>
        |original| quarantine::allocate(|| original(array, descriptor));
    cuMipmappedArrayCreate 0: (array: u64, descriptor: u64, levels: u32) =>
        |original| quarantine::allocate(|| original(array, descriptor, levels));
    cuMemCreate 0: (handle: u64, size: u64, properties: u64, flags: u64) =>
        |original| quarantine::allocate(|| original(handle, size, properties, flags));

    cuMemFree_v2 3020: (start: u64) => |original| {
        freed(start);
        quarantine::hold(start).unwrap_or_else(|| original(start))
    };
    cuMemFreeAsync 0 | cuMemFreeAsync_ptsz 0: (start: u64, stream: u64) => |original| {
        // A free in a graph comes after the graph's launches, which have yet to run.
        if !driver::is_capturing(stream_of(&HOOK, stream)) {
            freed(start);
        }
        quarantine::dismiss(start);
        original(start, stream)
    };
    cuMemFreeHost 0 | cuMemHostUnregister 0 | cuIpcCloseMemHandle 0: (start: u64) => |original| {
        freed(start);
        original(start)
    };
    cuMemUnmap 0: (start: u64, size_bytes: u64) => |original| {
        tell(Event::Unmapped { start, size_bytes });
        original(start, size_bytes)
    };
    cuGraphicsUnmapResources 0 | cuGraphicsUnmapResources_ptsz 0:
        (count: u32, resources: *const u64, stream: u64) =>
        |original| after(original(count, resources, stream), || {
            (0..count as usize).for_each(|index| freed(*resources.add(index)));
        });

    cuLaunchKernel 0 | cuLaunchKernel_ptsz 0:
        (kernel: u64, x: u32, y: u32, z: u32, u: u32, v: u32, w: u32, s: u32, on: u64, a: u64, b: u64) =>
        |original| after(original(kernel, x, y, z, u, v, w, s, on, a, b), || launched(kernel));
    cuLaunchCooperativeKernel 0 | cuLaunchCooperativeKernel_ptsz 0:
        (kernel: u64, x: u32, y: u32, z: u32, u: u32, v: u32, w: u32, s: u32, on: u64, a: u64) =>
        |original| after(original(kernel, x, y, z, u, v, w, s, on, a), || launched(kernel));
    cuLaunchKernelEx 0 | cuLaunchKernelEx_ptsz 0: (configuration: u64, kernel: u64, a: u64, b: u64) =>
        |original| after(original(configuration, kernel, a, b), || launched(kernel));
    cuGraphLaunch 0 | cuGraphLaunch_ptsz 0: (graph: u64, stream: u64) =>
        |original| launches::replay_graph(stream_of(&HOOK, stream), || original(graph, stream));

    cuCtxSynchronize 0: () => |original| waited(original());
    cuCtxSynchronize_v2 13000 | cuStreamSynchronize 0 | cuStreamSynchronize_ptsz 0 | cuEventSynchronize 0:
        (subject: u64) => |original| waited(original(subject));

    cuCtxDestroy_v2 4000 | cuDevicePrimaryCtxReset 0 | cuDevicePrimaryCtxReset_v2 11000
        | cuDevicePrimaryCtxRelease 0 | cuDevicePrimaryCtxRelease_v2 11000:
        (context_or_device: u64) => |original| {
        launches::read_back();
        quarantine::forget();
        original(context_or_device)
    };
}

fn after(status: Status, on_success: impl FnOnce()) -> Status {
    if status == SUCCESS {
        on_success();
    }
    status
}

unsafe fn replace(name: *const c_char, found: *mut usize, version: c_int, flags: u64) {
    const PER_THREAD_DEFAULT_STREAM: u64 = 2;
    // SAFETY: the driver has just read the one as a C string, and written the other.
    let (name, found) = unsafe { (CStr::from_ptr(name).to_bytes(), &mut *found) };
    if let Some(hook) = Hook::for_version(name, version, flags & PER_THREAD_DEFAULT_STREAM != 0)
        && *found != 0
    {
        *found = hook.replace(*found);
    }
}

/// In the `_ptsz` variants, stream 0 is the thread's own.
fn stream_of(hook: &Hook, stream: u64) -> u64 {
    const PER_THREAD: u64 = 2;
    if stream == 0 && hook.name.to_bytes().ends_with(b"_ptsz") { PER_THREAD } else { stream }
}

fn allocated(start: u64, size_bytes: u64, allocator: &str) {
    allocated_as(start, start, size_bytes, 0, allocator);
}

fn allocated_as(handle: u64, start: u64, size_bytes: u64, pitch_bytes: u64, allocator: &str) {
    tell(Event::Allocated { handle, start, size_bytes, pitch_bytes, allocator: allocator.into() });
}

/// Write-combined and registered memory may have another address on the device.
fn pinned(on_host: u64, size_bytes: u64, allocator: &str) {
    let on_device = driver::output(|start| driver::cuMemHostGetDevicePointer_v2(start, on_host, 0));
    allocated_as(on_host, on_device.unwrap_or(on_host), size_bytes, 0, allocator);
}

fn imported(address: u64, allocator: &str) {
    if let Some((start, size_bytes)) = driver::range_around(address) {
        allocated_as(address, start, size_bytes, 0, allocator);
    }
}

/// Makes a call that gives a start and a size, either of which the application may have declined with a null.
unsafe fn described(
    start: *mut u64,
    size: *mut u64,
    call: impl FnOnce(*mut u64, *mut u64) -> Status,
    on_success: impl FnOnce(u64, u64),
) -> Status {
    let (mut own_start, mut own_size) = (0, 0);
    // SAFETY: the caller passes nulls or places for results.
    let (start, size) =
        unsafe { (start.as_mut().unwrap_or(&mut own_start), size.as_mut().unwrap_or(&mut own_size)) };
    after(call(start, size), || on_success(*start, *size))
}

fn freed(handle: u64) {
    if handle != 0 {
        tell(Event::Freed { handle });
    }
}

fn launched(kernel: u64) {
    tell(Event::Kernel { name: driver::kernel_name(kernel) });
}

fn waited(status: Status) -> Status {
    if driver::is_device_failure(status) {
        tell(cuda_error(status));
    }
    status
}
