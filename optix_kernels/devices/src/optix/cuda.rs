//! The CUDA context and its memory.
//!
//! All work goes to the default stream, so copies, builds and launches take effect in the order of the
//! calls, and only reads and launches have to wait.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use cudarc::driver::{CudaContext, DriverError, result, sys};
use rayon::prelude::*;

use crate::{Error, Memory, Result};

/// Where stable allocations are asked for, a slot apart: far from where Linux and the driver map things.
const STABLE_BASE: u64 = 0x2000_0000_0000;
/// Each reserves a whole slot: driver 580 ignores the address asked for when less than 32 MiB is reserved.
const STABLE_SLOT_BYTES: usize = 1 << 30;

const PAGE_BYTES: usize = 4096;
const CHUNK_BYTES: usize = 2 << 20;

pub struct Cuda {
    context: Arc<CudaContext>,
    /// The sizes of stable allocations, by address.
    stable: Mutex<BTreeMap<u64, usize>>,
}

impl Cuda {
    /// Opens the first visible GPU.
    pub fn new() -> Result<Self> {
        // SAFETY: this only tries to load the NVIDIA driver's library, whose initialisers are harmless.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::Unavailable("no NVIDIA driver is installed (libcuda was not found)".into()));
        }
        let context = CudaContext::new(0).map_err(|error| {
            let remedy = "check that nvidia-smi lists a GPU and that CUDA_VISIBLE_DEVICES does not hide it";
            Error::Unavailable(format!("CUDA did not start ({}); {remedy}", describe(error)))
        })?;
        Ok(Self { context, stable: Mutex::default() })
    }

    pub fn context(&self) -> &CudaContext {
        &self.context
    }

    /// The newest CUDA release that the driver supports.
    pub fn version(&self) -> (u32, u32) {
        let mut version = 0;
        // SAFETY: the driver is loaded, and writes one integer.
        unsafe { sys::cuDriverGetVersion(&mut version) };
        (version as u32 / 1000, version as u32 % 1000 / 10)
    }

    /// Runs driver calls with the context current on this thread.
    pub fn call<T>(&self, call: &'static str, work: impl FnOnce() -> DriverResult<T>) -> Result<T> {
        self.context.bind_to_thread().and_then(|()| work()).map_err(|error| {
            // These codes are faults in a kernel, after which the context refuses everything.
            if matches!(error.0 as u32, 700 | 702 | 709 | 710 | 714..=719) {
                Error::Lost(describe(error))
            } else {
                Error::Call { call, cause: describe(error) }
            }
        })
    }

    pub fn wait(&self) -> Result<()> {
        self.call("cuCtxSynchronize", result::ctx::synchronize)
    }

    /// Maps fresh memory at `hint`, or elsewhere if that is taken. Returns its address and rounded size.
    fn map_at(&self, hint: u64, bytes: usize) -> DriverResult<(u64, usize)> {
        let location = sys::CUmemLocation {
            type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
            id: self.context.cu_device(),
        };
        let access = sys::CUmemAccessDesc {
            location,
            flags: sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
        };
        let minimum = sys::CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM;
        // SAFETY: zero is every property's default; each call gets live locals and the previous call's result.
        unsafe {
            let properties = sys::CUmemAllocationProp {
                type_: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
                location,
                ..std::mem::zeroed()
            };
            let (mut granule, mut address, mut physical) = (0, 0, 0);
            sys::cuMemGetAllocationGranularity(&mut granule, &properties, minimum).result()?;
            let size = bytes.next_multiple_of(granule);
            sys::cuMemAddressReserve(&mut address, STABLE_SLOT_BYTES, 0, hint, 0).result()?;
            let mapped = sys::cuMemCreate(&mut physical, size, &properties, 0).result().and_then(|()| {
                let mapped = sys::cuMemMap(address, size, 0, physical, 0).result();
                // The mapping keeps the memory alive.
                sys::cuMemRelease(physical);
                mapped.and_then(|()| sys::cuMemSetAccess(address, size, &access, 1).result())
            });
            if mapped.is_err() {
                sys::cuMemAddressFree(address, STABLE_SLOT_BYTES);
            }
            mapped.map(|()| (address, size))
        }
    }
}

type DriverResult<T> = std::result::Result<T, DriverError>;

fn describe(error: DriverError) -> String {
    error.error_string().map_or_else(|_| format!("{:?}", error.0), |text| text.to_string_lossy().into())
}

impl Memory for Cuda {
    fn allocate(&self, bytes: u64) -> Result<u64> {
        // The extra byte keeps the next allocation off this one's end.
        // SAFETY: the memory is zeroed below, before anything reads it.
        let allocated =
            self.call("cuMemAlloc", || match unsafe { result::malloc_sync(bytes as usize + 1) } {
                Err(DriverError(sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
                other => other.map(Some),
            });
        let address = allocated?.ok_or(Error::OutOfMemory { bytes })?;
        self.zero(address, bytes).map(|()| address)
    }

    fn allocate_stable(&self, bytes: u64) -> Result<u64> {
        let mut stable = self.stable.lock().unwrap();
        let mut slots = (0..).map(|slot| STABLE_BASE + slot * STABLE_SLOT_BYTES as u64);
        let hint = slots.find(|address| !stable.contains_key(address)).unwrap_or_default();
        // Some virtualised GPUs have no virtual memory management; they only lose the disk cache.
        let Ok((address, size)) = self.call("cuMemMap", || self.map_at(hint, bytes as usize + 1)) else {
            return self.allocate(bytes);
        };
        stable.insert(address, size);
        self.zero(address, bytes).map(|()| address)
    }

    fn free(&self, address: u64) {
        let stable_size = self.stable.lock().unwrap().remove(&address);
        // Freeing fails only once the context is lost, and its memory with it.
        // SAFETY: the address came from this allocator, and no work that uses it is still queued.
        let _ = self.call("cuMemFree", || unsafe {
            let Some(size) = stable_size else { return result::free_sync(address) };
            result::ctx::synchronize()?;
            sys::cuMemUnmap(address, size).result()?;
            sys::cuMemAddressFree(address, STABLE_SLOT_BYTES).result()
        });
    }

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        // SAFETY: the driver checks the device range, and has copied the slice when it returns.
        self.call("cuMemcpyHtoD", || unsafe { result::memcpy_htod_sync(address, bytes) })
    }

    fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        // Faulting in fresh pages takes longer than the copy, and the driver would do it on one core.
        let touch = |chunk: &mut [u8]| chunk.iter_mut().step_by(PAGE_BYTES).for_each(|byte| *byte = 0);
        if bytes.len() > CHUNK_BYTES {
            bytes.par_chunks_mut(CHUNK_BYTES).for_each(touch);
        }
        // SAFETY: the driver checks the device range, and has filled the slice when it returns.
        self.call("cuMemcpyDtoH", || unsafe { result::memcpy_dtoh_sync(bytes, address) })
    }

    fn zero(&self, address: u64, bytes: u64) -> Result<()> {
        // SAFETY: the driver checks the device range.
        self.call("cuMemsetD8", || unsafe { result::memset_d8_sync(address, 0, bytes as usize) })
    }
}
