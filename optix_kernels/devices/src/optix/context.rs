//! Loads OptiX from the driver, and turns its status codes and log into errors.

use std::collections::HashSet;
use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr::null;
use std::sync::{Arc, Mutex, OnceLock};

use super::abi::{self, FunctionTable, Handle, Status};
use super::cuda::Cuda;
use crate::{Error, Result};

const LIBRARY: &str = if cfg!(windows) { "nvoptix.dll" } else { "libnvoptix.so.1" };

/// Set to anything, this variable sends OptiX's whole log and the compile times to standard error.
const LOG_VARIABLE: &str = "HOTPIXEL_OPTIX_LOG";

/// In an error. The compiler repeats a complaint for every instruction that earns it.
const MAX_LOG_LINES: usize = 20;

pub struct Context {
    pub api: &'static FunctionTable,
    pub handle: Handle,
    pub cuda: Arc<Cuda>,
    /// Boxed, because OptiX keeps its address.
    log: Box<Log>,
}

struct Log {
    verbose: bool,
    /// The errors and warnings of the current call.
    messages: Mutex<Vec<String>>,
}

impl Context {
    pub fn new() -> Result<Self> {
        static API: OnceLock<std::result::Result<FunctionTable, String>> = OnceLock::new();
        let cuda = Arc::new(Cuda::new()?);
        let api = API.get_or_init(load).as_ref().map_err(|reason| Error::Unavailable(reason.clone()))?;
        let verbose = std::env::var_os(LOG_VARIABLE).is_some();
        let mut context =
            Self { api, handle: 0, cuda, log: Box::new(Log { verbose, messages: Mutex::default() }) };
        let options = abi::ContextOptions {
            log: receive_log,
            log_data: (&raw const *context.log).cast(),
            log_level: if verbose { 4 } else { 3 },
            validation: 0,
        };
        let mut handle = 0;
        let cuda_context = context.cuda.context().cu_ctx().cast();
        // SAFETY: the CUDA context and the log outlive the OptiX context, which `drop` destroys first.
        let create = || unsafe { (api.context_create)(cuda_context, &options, &mut handle) };
        context.call("optixDeviceContextCreate", create).map_err(|error| {
            let remedy =
                "in a container, set NVIDIA_DRIVER_CAPABILITIES=all so that libnvidia-rtcore is mounted";
            Error::Unavailable(format!("{}; {remedy}", error.to_string().replace('\n', " ")))
        })?;
        context.handle = handle;
        Ok(context)
    }

    pub fn is_verbose(&self) -> bool {
        self.log.verbose
    }

    /// Makes one OptiX call. Its error holds what OptiX logged meanwhile.
    pub fn call(&self, call: &'static str, work: impl FnOnce() -> Status) -> Result<()> {
        let status = self.cuda.call(call, || Ok(work()))?;
        let messages = std::mem::take(&mut *self.log.messages.lock().unwrap());
        if status == 0 {
            return Ok(());
        }
        // A lost context is the cause of whatever OptiX says.
        self.cuda.wait()?;
        // SAFETY: OptiX returns a static string for every status.
        let mut cause =
            unsafe { CStr::from_ptr((self.api.get_error_string)(status)) }.to_string_lossy().into_owned();
        if status == abi::DEVICE_OUT_OF_MEMORY {
            cause += "; free some GPU memory or use --backend cpu";
        }
        let mut seen = HashSet::new();
        let lines = messages.iter().flat_map(|message| message.lines()).filter(|&line| seen.insert(line));
        cause.extend(lines.take(MAX_LOG_LINES).flat_map(|line| ["\n", line]));
        Err(Error::Call { call, cause })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if self.handle != 0 {
            // SAFETY: everything made from the context holds an `Arc` to it, so is gone already.
            let _ =
                self.call("optixDeviceContextDestroy", || unsafe { (self.api.context_destroy)(self.handle) });
        }
    }
}

fn load() -> std::result::Result<FunctionTable, String> {
    // SAFETY: this is the driver's own library. It is never unloaded, so the table stays valid.
    let library = unsafe { libloading::Library::new(LIBRARY) }.map_err(|_| {
        format!(
            "the NVIDIA driver has no {LIBRARY}; in a container, set NVIDIA_DRIVER_CAPABILITIES=all, and \
             otherwise install the driver's graphics libraries"
        )
    })?;
    let library = Box::leak(Box::new(library));
    let too_old = || format!("{LIBRARY} is too old for OptiX 8.0; install NVIDIA driver 535 or later");
    let mut table = MaybeUninit::uninit();
    // SAFETY: the symbol has had this signature since OptiX 7.0, and on success it fills the whole table.
    unsafe {
        let query =
            library.get::<abi::QueryFunctionTable>("optixQueryFunctionTable").map_err(|_| too_old())?;
        match query(abi::VERSION as i32, 0, null(), null(), table.as_mut_ptr(), size_of::<FunctionTable>()) {
            0 => Ok(table.assume_init()),
            abi::UNSUPPORTED_ABI_VERSION => Err(too_old()),
            status => {
                Err(format!("{LIBRARY} did not start (OptiX error {status}); reinstall the NVIDIA driver"))
            }
        }
    }
}

unsafe extern "C" fn receive_log(level: u32, tag: *const c_char, message: *const c_char, log: *const c_void) {
    // SAFETY: OptiX passes two C strings, and the address of the `Log` that it was given.
    let (tag, message, log) = unsafe { (CStr::from_ptr(tag), CStr::from_ptr(message), &*log.cast::<Log>()) };
    let _ = std::panic::catch_unwind(|| {
        if log.verbose {
            eprintln!("OptiX {}: {}", tag.to_string_lossy(), message.to_string_lossy());
        }
        if level <= 3 {
            log.messages.lock().unwrap().push(message.to_string_lossy().into());
        }
    });
}
