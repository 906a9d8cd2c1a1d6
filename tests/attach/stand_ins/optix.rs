//! A stand-in for `libnvoptix.so.1`. Its functions are lent by the test program, which has a device to run
//! PTX on.

use std::sync::OnceLock;

type Fill = extern "C" fn(abi: i32, table: *mut usize, bytes: usize) -> i32;

static FILL: OnceLock<Fill> = OnceLock::new();

#[unsafe(no_mangle)]
extern "C" fn lendFunctions(fill: Fill) {
    FILL.get_or_init(|| fill);
}

unsafe extern "C" {
    fn dlopen(file: *const std::ffi::c_char, flags: i32) -> usize;
    fn dlsym(handle: usize, name: *const std::ffi::c_char) -> usize;
}

/// The real one looks itself up to learn where its files are.
#[unsafe(no_mangle)]
extern "C" fn findsItself() -> i32 {
    let found = unsafe { dlsym(dlopen(c"libnvoptix.so.1".as_ptr(), 2), c"optixQueryFunctionTable".as_ptr()) };
    (found == optixQueryFunctionTable as *const () as usize).into()
}

#[unsafe(no_mangle)]
extern "C" fn optixQueryFunctionTable(
    abi: i32,
    _: u32,
    _: u64,
    _: u64,
    table: *mut usize,
    bytes: usize,
) -> i32 {
    FILL.wait()(abi, table, bytes)
}
