//! A plug-in that links the driver, as a Python extension may.

#[link(name = "libcuda.so.1", modifiers = "+verbatim")]
unsafe extern "C" {
    fn cuMemAlloc_v2(start: *mut u64, bytes: u64) -> i32;
    fn dlsym(handle: usize, name: *const std::ffi::c_char) -> usize;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn allocateLinked(start: *mut u64, bytes: u64) -> i32 {
    unsafe { cuMemAlloc_v2(start, bytes) }
}

/// `RTLD_NEXT` finds the driver only for a caller that it was loaded with.
#[unsafe(no_mangle)]
extern "C" fn findsDriverNext() -> i32 {
    (unsafe { dlsym(usize::MAX, c"cuCtxGetDevice".as_ptr()) } != 0).into()
}
