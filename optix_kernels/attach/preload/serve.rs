//! Carries out hotpixel's orders on the application's device.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::driver::*;
use crate::protocol::{Order, Reply};
use crate::{Status, lock, quarantine};

/// Far from where Linux and the driver place anything, so it is free in every run.
static NEXT_STABLE_ADDRESS: AtomicU64 = AtomicU64::new(0x2400_0000_0000);

/// hotpixel's own memory by start, with the size of the mapping if it is one.
static OWN: Mutex<BTreeMap<u64, Option<u64>>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Context {
    pub optix: u64,
    pub cuda: u64,
    /// For hotpixel's copies, which must not wait for the application's other streams. It goes with the CUDA
    /// context, which applications may destroy before the OptiX one.
    stream: u64,
}

impl Context {
    pub fn new(optix: u64, cuda: u64) -> Self {
        const NON_BLOCKING: u32 = 1;
        let _current = Current::enter(cuda);
        Self { optix, cuda, stream: output(|stream| cuStreamCreate(stream, NON_BLOCKING)).unwrap_or(0) }
    }

    pub fn server(self) -> Server {
        Server { stream: self.stream, _current: Current::enter(self.cuda) }
    }
}

pub struct Server {
    stream: u64,
    _current: Current,
}

impl Server {
    pub fn carry_out(&self, order: Order) -> Reply {
        self.attempt(order).unwrap_or_else(|status| Reply::Failed { description: describe(status) })
    }

    fn attempt(&self, order: Order) -> Result<Reply, Status> {
        match order {
            Order::ReadHost { address, size_bytes } => {
                // SAFETY: hotpixel reads only what the hooked call's arguments point to, as OptiX will.
                let bytes = unsafe { std::slice::from_raw_parts(address as *const u8, size_bytes as usize) };
                return Ok(Reply::Bytes { bytes: bytes.to_vec() });
            }
            Order::Read { address, size_bytes } => {
                let mut bytes = vec![0; size_bytes as usize];
                self.copy(bytes.as_mut_ptr() as u64, address, size_bytes)?;
                return Ok(Reply::Bytes { bytes });
            }
            Order::Write { address, bytes } => {
                self.copy(address, bytes.as_ptr() as u64, bytes.len() as u64)?
            }
            Order::Zero { address, size_bytes } => {
                cuMemsetD8Async(address, 0, size_bytes, self.stream)?;
                cuStreamSynchronize(self.stream)?;
            }
            Order::Copy { to, from, size_bytes } => self.copy(to, from, size_bytes)?,
            Order::Allocate { size_bytes } => return allocate(size_bytes),
            Order::AllocateStable { size_bytes } => return map(size_bytes).or_else(|_| allocate(size_bytes)),
            Order::Free { address } => free(address)?,
            Order::Locate { address } => {
                let (start, size_bytes) = locate(address).unwrap_or_default();
                return Ok(Reply::Range { start, size_bytes });
            }
            Order::Answer { .. } => return Err(INVALID_VALUE),
        }
        Ok(Reply::Done)
    }

    fn copy(&self, to: u64, from: u64, size_bytes: u64) -> Result<(), Status> {
        // SAFETY: each side is a buffer of that size that outlives the wait below, or memory that hotpixel
        // knows.
        unsafe { cuMemcpyAsync(to, from, size_bytes, self.stream) }?;
        cuStreamSynchronize(self.stream)
    }
}

fn allocate(size_bytes: u64) -> Result<Reply, Status> {
    let attempt = || output(|start| cuMemAlloc_v2(start, size_bytes));
    let start = attempt().or_else(|_| {
        quarantine::release_all();
        attempt()
    })?;
    lock(&OWN).insert(start, None);
    Ok(Reply::Range { start, size_bytes })
}

fn map(size_bytes: u64) -> Result<Reply, Status> {
    const PINNED: i32 = 1;
    const ON_DEVICE: i32 = 1;
    const READ_WRITE: i32 = 3;
    let device = output(cuCtxGetDevice)?;
    let properties = [PINNED, 0, ON_DEVICE, device, 0, 0, 0, 0];
    let granule_bytes = output(|bytes| cuMemGetAllocationGranularity(bytes, &properties, 0))?;
    let size_bytes = size_bytes.next_multiple_of(granule_bytes);
    let wanted = NEXT_STABLE_ADDRESS.fetch_add(reserved_bytes(size_bytes), Relaxed);
    let start = output(|start| cuMemAddressReserve(start, reserved_bytes(size_bytes), 0, wanted, 0))?;
    let mapped = output(|handle| cuMemCreate(handle, size_bytes, &properties, 0)).and_then(|handle| {
        cuMemMap(start, size_bytes, 0, handle, 0).and(cuMemRelease(handle)).and(cuMemSetAccess(
            start,
            size_bytes,
            &[ON_DEVICE, device, READ_WRITE],
            1,
        ))
    });
    if let Err(status) = mapped {
        _ = unmap(start, size_bytes);
        return Err(status);
    }
    lock(&OWN).insert(start, Some(size_bytes));
    Ok(Reply::Range { start, size_bytes })
}

/// Driver 580 gives the address that is asked for only to reservations of 32 MiB or more.
fn reserved_bytes(mapped_bytes: u64) -> u64 {
    mapped_bytes.next_multiple_of(1 << 30)
}

fn unmap(start: u64, size_bytes: u64) -> Result<(), Status> {
    cuMemUnmap(start, size_bytes).and(cuMemAddressFree(start, reserved_bytes(size_bytes)))
}

fn free(start: u64) -> Result<(), Status> {
    match lock(&OWN).remove(&start).flatten() {
        Some(size_bytes) => unmap(start, size_bytes),
        None => cuMemFree_v2(start),
    }
}

fn locate(address: u64) -> Option<(u64, u64)> {
    match range_around(address) {
        Some((start, _)) if lock(&OWN).contains_key(&start) || quarantine::holds(start) => None,
        None => pageable_range(address),
        range => range,
    }
}

/// With heterogeneous memory management, kernels may use whatever the host can.
fn pageable_range(address: u64) -> Option<(u64, u64)> {
    const PAGEABLE_MEMORY_ACCESS: u32 = 88;
    let device = output(cuCtxGetDevice).ok()?;
    output(|value| cuDeviceGetAttribute(value, PAGEABLE_MEMORY_ACCESS, device)).ok().filter(|&on| on != 0)?;
    String::from_utf8_lossy(&std::fs::read("/proc/self/maps").ok()?).lines().find_map(|line| {
        let (start, end) =
            line.split_once(' ').filter(|(_, rest)| rest.starts_with('r'))?.0.split_once('-')?;
        let (start, end) = (u64::from_str_radix(start, 16).ok()?, u64::from_str_radix(end, 16).ok()?);
        (start..end).contains(&address).then_some((start, end - start))
    })
}
