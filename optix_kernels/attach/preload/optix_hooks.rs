//! Replaces entries of the OptiX function table as the application fetches it.
//!
//! Libraries in one process may use different ABIs, and a table entry is given nothing to tell them apart by.
//! So each hook is compiled once for every ABI, whose index in [`ABIS`] is its parameter `A`.

use std::collections::BTreeMap;
use std::mem::{transmute, transmute_copy};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::abi::{ABIS, FUNCTIONS, Function};
use crate::driver::{cuCtxGetCurrent, output};
use crate::link::{Link, tell};
use crate::protocol::{Event, Question};
use crate::serve::Context;
use crate::{SUCCESS, Status, compile, launches, lock};

static QUERY: AtomicUsize = AtomicUsize::new(0);
static ORIGINALS: [[AtomicUsize; FUNCTIONS]; ABIS.len()] =
    [const { [const { AtomicUsize::new(0) }; FUNCTIONS] }; ABIS.len()];
/// By `OptixDeviceContext`.
static CONTEXTS: Mutex<BTreeMap<u64, Context>> = Mutex::new(BTreeMap::new());

/// Calls the driver's function with the given arguments, whose types make its signature.
macro_rules! original {
    ($abi:ident, $function:ident($($argument:expr),*)) => {
        $crate::optix_hooks::function::<unsafe extern "C" fn($(original!(@type $argument)),*) -> Status>(
            $abi,
            $crate::abi::Function::$function,
        )($($argument),*)
    };
    (@type $argument:expr) => { _ };
}
pub(crate) use original;

/// # Safety
///
/// `F` is the function's signature, and the ABI's table has been fetched.
pub unsafe fn function<F>(abi: usize, function: Function) -> F {
    // SAFETY: `install` has stored a function of this type.
    unsafe { transmute_copy(&ORIGINALS[abi][function as usize].load(Relaxed)) }
}

pub fn in_use() -> bool {
    QUERY.load(Relaxed) != 0
}

pub fn context(optix: u64) -> Option<Context> {
    lock(&CONTEXTS).get(&optix).copied()
}

/// What to give an application that looked up `optixQueryFunctionTable` and found `address`.
pub fn replace_query(address: usize) -> usize {
    QUERY.store(address, Relaxed);
    query as Query as usize
}

type Query = unsafe extern "C" fn(i32, u32, u64, u64, *mut usize, usize) -> Status;

unsafe extern "C" fn query(
    version: i32,
    count: u32,
    keys: u64,
    values: u64,
    table: *mut usize,
    bytes: usize,
) -> Status {
    macro_rules! installers {
        ($($abi:literal)*) => { [$(install::<$abi>),*] };
    }
    const INSTALLERS: [fn(&mut [usize]); ABIS.len()] = installers!(0 1 2 3 4 5 6 7 8 9 10 11);

    // SAFETY: this hook is only handed out once `QUERY` holds the driver's function.
    let status =
        unsafe { transmute::<usize, Query>(QUERY.load(Relaxed))(version, count, keys, values, table, bytes) };
    let entries = bytes / size_of::<usize>();
    if status == SUCCESS {
        match ABIS
            .iter()
            .position(|abi| abi.version == version && abi.slots.iter().all(|&slot| entries > slot.into()))
        {
            // SAFETY: the driver has just filled that many entries.
            Some(abi) => INSTALLERS[abi](unsafe { std::slice::from_raw_parts_mut(table, entries) }),
            None => tell(Event::UnknownAbi { version: version as u64 }),
        }
    }
    status
}

fn install<const A: usize>(table: &mut [usize]) {
    for (&slot, original) in ABIS[A].slots.iter().zip(&ORIGINALS[A]) {
        original.store(table[usize::from(slot)], Relaxed);
    }
    let hooks = [
        (Function::DeviceContextCreate, create_context::<A> as *const ()),
        (Function::DeviceContextDestroy, destroy_context::<A> as *const ()),
        (Function::ModuleCreate, compile::create_module::<A> as *const ()),
        (Function::ModuleCreateWithTasks, compile::create_module_with_tasks::<A> as *const ()),
        (Function::TaskExecute, compile::execute_task::<A> as *const ()),
        (Function::TaskGetSerializationKey, compile::get_task_key::<A> as *const ()),
        (Function::PipelineCreate, compile::create_pipeline::<A> as *const ()),
        (Function::PipelineSetStackSize, compile::set_stack_size::<A> as *const ()),
        (Function::AccelBuild, launches::build::<A> as *const ()),
        (Function::AccelRelocate, launches::relocate::<A> as *const ()),
        (Function::AccelCompact, launches::compact::<A> as *const ()),
        (Function::SbtRecordPackHeader, launches::pack_header::<A> as *const ()),
        (Function::Launch, launches::launch::<A> as *const ()),
    ];
    for (function, hook) in hooks {
        if let slot @ 1.. = ABIS[A].slots[function as usize] {
            table[usize::from(slot)] = hook as usize;
        }
    }
}

unsafe extern "C" fn create_context<const A: usize>(cuda: u64, options: u64, created: *mut u64) -> Status {
    // SAFETY: the arguments are the caller's.
    let status = unsafe { original!(A, DeviceContextCreate(cuda, options, created)) };
    if status == SUCCESS {
        let cuda = if cuda == 0 { output(cuCtxGetCurrent).unwrap_or(0) } else { cuda };
        // SAFETY: the call has written it.
        let context = Context::new(unsafe { *created }, cuda);
        lock(&CONTEXTS).insert(context.optix, context);
    }
    status
}

unsafe extern "C" fn destroy_context<const A: usize>(optix: u64) -> Status {
    let context = lock(&CONTEXTS).remove(&optix);
    if let Some(context) = context
        && let Some(mut link) = Link::take()
    {
        link.ask(context, Question::Destroying);
        launches::forget(context);
    }
    // SAFETY: the argument is the caller's.
    unsafe { original!(A, DeviceContextDestroy(optix)) }
}
