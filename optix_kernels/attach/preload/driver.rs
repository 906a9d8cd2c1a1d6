//! The CUDA driver's functions that the library calls for itself, past its own hooks.

use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::ptr::null;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::lookup::driver_symbol;
use crate::{SUCCESS, Status};

pub const INVALID_VALUE: Status = 1;
pub const OUT_OF_MEMORY: Status = 2;
pub const NOT_FOUND: Status = 500;

pub const fn c_name(name_and_nul: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(name_and_nul.as_bytes()) {
        Ok(name) => name,
        Err(_) => panic!("a name ends at its only NUL"),
    }
}

/// Declares functions that are looked up at their first call, and fail with `NOT_FOUND` in older drivers.
///
/// Results are passed by reference, so all that a caller can get wrong is a handle or an address, and the
/// driver checks those. The exceptions are marked `unsafe`.
macro_rules! functions {
    ($($(#[$unsafe:ident])? fn $name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[allow(non_snake_case)]
        pub $($unsafe)? fn $name($($argument: $type),*) -> Result<(), Status> {
            static ADDRESS: AtomicUsize = AtomicUsize::new(0);
            if ADDRESS.load(Relaxed) == 0 {
                ADDRESS.store(driver_symbol(c_name(concat!(stringify!($name), "\0"))), Relaxed);
            }
            // SAFETY: the signature is the driver's, and the driver stays loaded.
            let status = unsafe {
                transmute::<usize, Option<unsafe extern "C" fn($($type),*) -> Status>>(ADDRESS.load(Relaxed))
                    .map_or(NOT_FOUND, |function| function($($argument),*))
            };
            if status == SUCCESS { Ok(()) } else { Err(status) }
        }
    )*};
}

functions! {
    fn cuGetErrorName(status: Status, name: &mut *const c_char);
    fn cuGetErrorString(status: Status, text: &mut *const c_char);
    fn cuDeviceGetAttribute(value: &mut i32, attribute: u32, device: i32);
    fn cuCtxGetCurrent(context: &mut u64);
    fn cuCtxGetDevice(device: &mut i32);
    fn cuCtxPushCurrent_v2(context: u64);
    fn cuCtxPopCurrent_v2(context: &mut u64);
    fn cuCtxSynchronize();
    fn cuThreadExchangeStreamCaptureMode(mode: &mut u32);
    fn cuStreamCreate(stream: &mut u64, flags: u32);
    fn cuStreamIsCapturing(stream: u64, capturing: &mut u32);
    fn cuStreamSynchronize(stream: u64);
    fn cuFuncGetName(name: &mut *const c_char, function: u64);
    fn cuKernelGetName(name: &mut *const c_char, kernel: u64);
    fn cuPointerGetAttribute(value: &mut u64, attribute: u32, address: u64);
    fn cuMemAlloc_v2(start: &mut u64, size_bytes: u64);
    fn cuMemFree_v2(start: u64);
    fn cuMemHostGetDevicePointer_v2(on_device: &mut u64, on_host: u64, flags: u32);
    fn cuMemsetD8Async(start: u64, value: u8, size_bytes: u64, stream: u64);
    #[unsafe] fn cuMemcpyAsync(to: u64, from: u64, size_bytes: u64, stream: u64);
    fn cuMemGetAllocationGranularity(bytes: &mut u64, properties: &[i32; 8], option: u32);
    fn cuMemAddressReserve(start: &mut u64, size_bytes: u64, alignment: u64, wanted: u64, flags: u64);
    fn cuMemAddressFree(start: u64, size_bytes: u64);
    fn cuMemCreate(handle: &mut u64, size_bytes: u64, properties: &[i32; 8], flags: u64);
    fn cuMemRelease(handle: u64);
    fn cuMemMap(start: u64, size_bytes: u64, offset_bytes: u64, handle: u64, flags: u64);
    fn cuMemUnmap(start: u64, size_bytes: u64);
    fn cuMemSetAccess(start: u64, size_bytes: u64, access: &[i32; 3], count: u64);
}

/// The value that a driver function writes through its first argument.
pub fn output<T: Default>(call: impl FnOnce(&mut T) -> Result<(), Status>) -> Result<T, Status> {
    let mut value = T::default();
    call(&mut value).map(|()| value)
}

fn text(call: impl FnOnce(&mut *const c_char) -> Result<(), Status>) -> Option<String> {
    let mut text = null();
    call(&mut text).ok()?;
    // SAFETY: the driver gave a C string that it keeps.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

/// Such as "CUDA_ERROR_MISALIGNED_ADDRESS (misaligned address)".
pub fn describe(status: Status) -> String {
    match (text(|name| cuGetErrorName(status, name)), text(|text| cuGetErrorString(status, text))) {
        (Some(name), Some(text)) => format!("{name} ({text})"),
        _ => format!("CUDA error {status}"),
    }
}

/// The runtime passes a `CUkernel` where the driver API passes a `CUfunction`. Drivers name both from CUDA
/// 12.3.
pub fn kernel_name(function: u64) -> String {
    let name = text(|name| cuFuncGetName(name, function));
    name.or_else(|| text(|name| cuKernelGetName(name, function))).unwrap_or_default()
}

/// Whether a kernel has failed, as opposed to the call that waited for it.
pub fn is_device_failure(status: Status) -> bool {
    matches!(status, 700 | 702 | 710 | 714..=719)
}

/// The start and size of the allocation that holds an address.
pub fn range_around(address: u64) -> Option<(u64, u64)> {
    const RANGE_START: u32 = 11;
    const RANGE_SIZE: u32 = 12;
    const MAPPED: u32 = 13;
    let attribute = |which| output(|value| cuPointerGetAttribute(value, which, address)).ok();
    Some((attribute(RANGE_START)?, attribute(RANGE_SIZE)?)).filter(|_| attribute(MAPPED) != Some(0))
}

/// Whether work put on this stream goes into a CUDA graph, to run later. Waiting for such a stream is an
/// error.
pub fn is_capturing(stream: u64) -> bool {
    output(|capturing| cuStreamIsCapturing(stream, capturing)).is_ok_and(|capturing| capturing != 0)
}

/// Makes a context current until it is dropped, and keeps the thread's calls from breaking the graph capture
/// of another.
pub struct Current {
    pushed: bool,
    capture_mode: u32,
}

impl Current {
    pub fn enter(context: u64) -> Self {
        const RELAXED: u32 = 2;
        let mut current = Self { pushed: cuCtxPushCurrent_v2(context).is_ok(), capture_mode: RELAXED };
        _ = cuThreadExchangeStreamCaptureMode(&mut current.capture_mode);
        current
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        _ = cuThreadExchangeStreamCaptureMode(&mut self.capture_mode);
        if self.pushed {
            _ = cuCtxPopCurrent_v2(&mut 0);
        }
    }
}
