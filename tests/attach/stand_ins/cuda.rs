//! A stand-in for `libcuda.so.1`, whose device memory is the host's. Like the real one, it packs allocations
//! end to end and hands a freed address to the next request.

#![allow(non_snake_case, unsafe_op_in_unsafe_fn)]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};

const INVALID_VALUE: i32 = 1;
const OUT_OF_MEMORY: i32 = 2;
const HEAP_BYTES: u64 = 1 << 30;

unsafe extern "C" {
    fn mmap(wanted: u64, bytes: u64, protection: i32, flags: i32, file: i32, offset: i64) -> u64;
}

/// Private, anonymous, not reserved.
fn map(wanted: u64, bytes: u64) -> u64 {
    unsafe { mmap(wanted, bytes, 3, 0x4022, -1, 0) }
}

static HEAP: LazyLock<u64> = LazyLock::new(|| map(0x1000_0000_0000, HEAP_BYTES));
/// Sizes by start.
static LIVE: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());
/// What every wait returns, once a kernel has failed.
static FAILURE: AtomicI32 = AtomicI32::new(0);

unsafe fn allocate(start: *mut u64, bytes: u64) -> i32 {
    let mut live = LIVE.lock().unwrap();
    let mut free = *HEAP;
    for (&taken, &size) in live.iter() {
        if free + bytes <= taken {
            break;
        }
        free = (taken + size).next_multiple_of(512);
    }
    if free + bytes > *HEAP + HEAP_BYTES {
        return OUT_OF_MEMORY;
    }
    live.insert(free, bytes);
    give(start, free)
}

fn free(start: u64) -> i32 {
    LIVE.lock().unwrap().remove(&start).map_or(INVALID_VALUE, |_| 0)
}

unsafe fn give<T>(place: *mut T, value: T) -> i32 {
    place.write(value);
    0
}

/// Exports each function, and lists it for `cuGetProcAddress`.
macro_rules! functions {
    ($($name:ident($($argument:tt: $type:ty),*) => $body:expr;)*) => {
        $(#[unsafe(no_mangle)] unsafe extern "C" fn $name($($argument: $type),*) -> i32 { $body })*

        fn find(bare: &str) -> usize {
            let all = [$((stringify!($name), $name as *const () as usize)),*];
            all.iter().find(|(name, _)| name.trim_end_matches("_v2") == bare).map_or(0, |found| found.1)
        }
    };
}

functions! {
    cuGetProcAddress_v2(name: *const c_char, found: *mut usize, _: i32, _: u64, _: u64) =>
        give(found, find(CStr::from_ptr(name).to_str().unwrap()));
    cuCtxGetCurrent(context: *mut u64) => give(context, 1);
    cuCtxGetDevice(device: *mut i32) => give(device, 0);
    cuCtxSynchronize() => FAILURE.load(Relaxed);
    // Stream 7 is being captured into a graph, which is a function to call.
    cuStreamSynchronize(stream: u64) => if stream == 7 { 900 } else { FAILURE.load(Relaxed) };
    cuStreamIsCapturing(stream: u64, capturing: *mut u32) => give(capturing, (stream == 7).into());
    cuGraphLaunch(graph: extern "C" fn(), _: u64) => { graph(); 0 };
    cuDevicePrimaryCtxReset_v2(_: i32) => { FAILURE.store(709, Relaxed); 0 };

    cuMemAlloc_v2(start: *mut u64, bytes: u64) => allocate(start, bytes);
    cuMemAllocManaged(start: *mut u64, bytes: u64, _: u32) => allocate(start, bytes);
    cuMemAllocAsync(start: *mut u64, bytes: u64, _: u64) => allocate(start, bytes);
    cuMemAllocHost_v2(start: *mut u64, bytes: u64) => allocate(start, bytes);
    cuMemHostAlloc(start: *mut u64, bytes: u64, _: u32) => allocate(start, bytes);
    cuMemAllocPitch_v2(start: *mut u64, pitch: *mut u64, width: u64, rows: u64, _: u32) =>
        give(pitch, width.next_multiple_of(512)) + allocate(start, *pitch * rows);
    // A descriptor begins with a width, taken for the whole size.
    cuArray3DCreate_v2(array: *mut u64, descriptor: *const u64) => allocate(array, *descriptor);
    cuMemFree_v2(start: u64) => free(start);
    cuMemFreeAsync(start: u64, _: u64) => free(start);
    cuMemFreeHost(start: u64) => free(start);
    cuMemHostRegister_v2(_: u64, _: u64, _: u32) => 0;
    cuMemHostUnregister(_: u64) => 0;
    // A resource is a pointer to the start and size of its buffer.
    cuGraphicsResourceGetMappedPointer_v2(start: *mut u64, bytes: *mut u64, resource: *const [u64; 2]) =>
        give(start, (*resource)[0]) + give(bytes, (*resource)[1]);
    cuGraphicsUnmapResources(_: u32, _: u64, _: u64) => 0;

    cuMemGetAllocationGranularity(bytes: *mut u64, _: u64, _: u32) => give(bytes, 2 << 20);
    cuMemAddressReserve(start: *mut u64, bytes: u64, _: u64, wanted: u64, _: u64) =>
        give(start, map(if bytes >= 32 << 20 { wanted } else { 0 }, bytes));
    cuMemCreate(handle: *mut u64, _: u64, _: u64, _: u64) => give(handle, 1);
    cuMemRelease(_: u64) => 0;
    cuMemMap(_: u64, _: u64, _: u64, _: u64, _: u64) => 0;
    cuMemUnmap(_: u64, _: u64) => 0;
    cuMemSetAccess(_: u64, _: u64, _: u64, _: u64) => 0;

    cuPointerGetAttribute(value: *mut u64, attribute: u32, address: u64) => {
        match (LIVE.lock().unwrap().range(..=address).next_back(), attribute) {
            (Some((start, bytes)), _) if address >= start + bytes => INVALID_VALUE,
            (Some((&start, _)), 11) => give(value, start),
            (Some((_, &bytes)), 12) => give(value, bytes),
            _ => INVALID_VALUE,
        }
    };
    cuMemcpyAsync(to: *mut u8, from: *const u8, bytes: usize, _: u64) => { to.copy_from(from, bytes); 0 };
    cuMemsetD8Async(to: *mut u8, value: u8, bytes: usize, _: u64) => { to.write_bytes(value, bytes); 0 };

    // A kernel is a pointer to its name.
    cuLaunchKernel(_: u64) => 0;
    cuFuncGetName(name: *mut u64, kernel: u64) => give(name, kernel);

    allocateUnseen(start: *mut u64, bytes: u64) => allocate(start, bytes);
    failDevice(status: i32) => { FAILURE.store(status, Relaxed); 0 };
}
