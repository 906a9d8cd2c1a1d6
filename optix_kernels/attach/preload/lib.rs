//! The library that `hotpixel run` preloads into an application. It reports calls and lends access to the
//! device; every decision and every result lives in the hotpixel process, where it outlives a crash.
//!
//! ```text
//! application ──► lookup ──► cuda_hooks ──► quarantine      what memory exists
//!                    └─────► optix_hooks ──► compile        what code runs
//!                                 └────────► launches       when it runs
//!                 all of them ──► link ◄──► hotpixel,   whose orders `serve` carries out through `driver`
//! ```
//!
//! It is loaded into every descendant of the application, so it does nothing until a hook is called.
//!
//! # Safety
//!
//! Every hook has the signature and the contract of the function that it replaces. Handles, enums and device
//! addresses are declared as integers.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod abi;
mod compile;
mod cuda_hooks;
mod driver;
mod launches;
mod link;
mod lookup;
mod optix_hooks;
#[path = "../src/protocol.rs"]
mod protocol;
mod quarantine;
mod serve;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A `CUresult` or an `OptixResult`.
type Status = i32;
const SUCCESS: Status = 0;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
