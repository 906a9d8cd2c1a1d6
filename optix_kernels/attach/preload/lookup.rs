//! Hands out hooks to applications that look the driver's functions up. The CUDA runtime finds
//! `cuGetProcAddress` through `dlsym` and everything else through that; OptiX is only ever found by `dlsym`.

use std::arch::naked_asm;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::transmute;
use std::ptr::null;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{cuda_hooks, optix_hooks};

const RTLD_DEFAULT: usize = 0;
const RTLD_NEXT: usize = usize::MAX;
const RTLD_LAZY: c_int = 1;
const RTLD_NOLOAD: c_int = 4;

#[repr(C)]
struct DlInfo {
    file: *const c_char,
    rest: [usize; 3],
}

unsafe extern "C" {
    fn dlvsym(handle: usize, name: *const c_char, version: *const c_char) -> usize;
    fn dlopen(file: *const c_char, flags: c_int) -> usize;
    fn dladdr(address: usize, info: *mut DlInfo) -> c_int;
}

/// A function of the CUDA driver, and its replacement.
pub struct Hook {
    /// As the driver exports it, with suffixes such as `_v2` and `_ptsz`.
    pub name: &'static CStr,
    /// The CUDA version from which `cuGetProcAddress` gives this variant for the bare name.
    pub since: c_int,
    pub replacement: unsafe extern "C" fn(),
    pub original: AtomicUsize,
}

impl Hook {
    /// The driver's function, or 0 if there is no driver.
    pub fn original(&self) -> usize {
        if self.original.load(Relaxed) == 0 {
            self.original.store(driver_symbol(self.name), Relaxed);
        }
        self.original.load(Relaxed)
    }

    /// What to give an application that looked this function up and found `address`.
    pub fn replace(&self, address: usize) -> usize {
        if address != self.replacement as usize {
            self.original.store(address, Relaxed);
        }
        self.replacement as usize
    }

    /// The variant that `cuGetProcAddress` means by a bare name.
    pub fn for_version(bare: &[u8], version: c_int, per_thread_stream: bool) -> Option<&'static Self> {
        let variants = cuda_hooks::ALL.iter().filter(|hook| {
            let name = hook.name.to_bytes();
            name.split(|&byte| byte == b'_').next() == Some(bare)
                && hook.since <= version
                && (per_thread_stream || !name.ends_with(b"_ptsz"))
        });
        variants.max_by_key(|hook| (hook.since, hook.name.count_bytes())).copied()
    }
}

/// A function of the CUDA driver that the application has loaded, or 0. `RTLD_NEXT` would miss a driver that
/// came in with a plug-in.
pub fn driver_symbol(name: &CStr) -> usize {
    // SAFETY: the name is a C string. The handle is never closed, so what is found through it stays valid.
    match unsafe { dlopen(c"libcuda.so.1".as_ptr(), RTLD_LAZY | RTLD_NOLOAD) } {
        0 => 0,
        driver => find(driver, name),
    }
}

fn original_dlsym() -> usize {
    static ADDRESS: AtomicUsize = AtomicUsize::new(0);
    if ADDRESS.load(Relaxed) == 0 {
        // SAFETY: both names are C strings.
        ADDRESS.store(unsafe { dlvsym(RTLD_NEXT, c"dlsym".as_ptr(), c"GLIBC_2.2.5".as_ptr()) }, Relaxed);
    }
    ADDRESS.load(Relaxed)
}

fn find(handle: usize, name: &CStr) -> usize {
    // SAFETY: every x86-64 glibc has this version of `dlsym`, and this is its signature.
    unsafe {
        transmute::<usize, unsafe extern "C" fn(usize, *const c_char) -> usize>(original_dlsym())(
            handle,
            name.as_ptr(),
        )
    }
}

/// Comes back in `rax` and `rdx`.
#[repr(C)]
struct Decision {
    symbol: usize,
    /// If not 0, the function to jump to in place of returning `symbol`.
    pass_to: usize,
}

/// glibc reads the return address to learn whose `RTLD_NEXT` and whose scope is meant, so other names must
/// reach it by a jump, which Rust cannot promise.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlsym(handle: usize, name: *const c_char) -> *mut c_void {
    naked_asm!(
        "mov rdx, [rsp]",
        "push rdi",
        "push rsi",
        "push rdx",
        "call {decide}",
        "pop rsi",
        "pop rsi",
        "pop rdi",
        "test rdx, rdx",
        "jz 2f",
        "jmp rdx",
        "2:",
        "ret",
        decide = sym decide,
    )
}

/// Allocators call `dlsym` while they start, so the way for other names allocates nothing.
unsafe extern "C" fn decide(handle: usize, name: *const c_char, caller: usize) -> Decision {
    // SAFETY: `dlsym` takes a C string.
    let name = unsafe { CStr::from_ptr(name) };
    let pass = Decision { symbol: 0, pass_to: original_dlsym() };
    let symbol = if name == c"optixQueryFunctionTable" {
        match find(handle, name) {
            0 => return pass,
            found if is_in_driver(caller) => found,
            found => optix_hooks::replace_query(found),
        }
    } else if let Some(hook) = cuda_hooks::ALL.iter().find(|hook| hook.name == name) {
        let mut found = if matches!(handle, RTLD_DEFAULT | RTLD_NEXT) { 0 } else { find(handle, name) };
        if matches!(handle, RTLD_DEFAULT | RTLD_NEXT) || found == hook.replacement as usize {
            // The hooks are exported, but must not pass for a driver where there is none.
            found = match driver_symbol(name) {
                0 => return Decision { symbol: find(RTLD_NEXT, name), pass_to: 0 },
                address => address,
            };
        }
        if found == 0 || is_in_driver(caller) { found } else { hook.replace(found) }
    } else {
        return pass;
    };
    Decision { symbol, pass_to: 0 }
}

/// What OptiX allocates and launches for itself is not the application's. It also looks itself up, to find
/// the denoiser's weights beside its file.
fn is_in_driver(code: usize) -> bool {
    let mut info = DlInfo { file: null(), rest: [0; 3] };
    // SAFETY: `info` is a `Dl_info`, and on success its first field is null or a C string.
    let path = unsafe {
        if dladdr(code, &mut info) == 0 || info.file.is_null() {
            return false;
        }
        CStr::from_ptr(info.file).to_bytes()
    };
    let file = path.rsplit(|&byte| byte == b'/').next().unwrap_or(path);
    file.starts_with(b"libnvoptix.") || file.starts_with(b"libnvidia-")
}
