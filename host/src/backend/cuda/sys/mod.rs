//! Every raw call into the CUDA driver. Nothing above this module sees a status code.
//!
//! The calls go to this module's own symbols, which return a plain number: cust's status is an enum
//! that lacks the codes of newer drivers.

mod forward;
mod graph;
mod link;
mod module;
mod status;
mod symbols;
mod work;

use std::ffi::CStr;
use std::ptr::null_mut;

pub use cust::sys::{CUdevice_attribute as Attribute, CUlimit as Limit};
use forward::{DRIVER, DRIVER_LIBRARY, P};
pub use graph::GraphExec;
use graph::Relaxed;
pub use link::link;
pub use module::{Function, Module};
use status::{OUT_OF_MEMORY, check};
use symbols::*;
pub use work::*;

use crate::{Error, Result};

fn out<T>(place: &mut T) -> P {
    std::ptr::from_mut(place).cast()
}

/// Runs a call that writes one `T`.
fn fetch<T: Default>(doing: &'static str, call: impl FnOnce(P) -> i32) -> Result<T> {
    let mut value = T::default();
    check(doing, call(out(&mut value))).map(|()| value)
}

/// Starts the driver, and counts the GPUs.
pub fn init() -> Result<u32> {
    DRIVER.as_ref().map_err(|detail| Error::NoDriver { library: DRIVER_LIBRARY, detail: detail.clone() })?;
    // SAFETY: it takes no pointer.
    match unsafe { cuInit(0) } {
        // SAFETY: it writes one `int`.
        0 => fetch("counting GPUs", |count| unsafe { cuDeviceGetCount(count) }),
        status => Err(status::no_start(status)),
    }
}

/// The newest CUDA that the driver supports.
pub fn driver_version() -> Result<(u32, u32)> {
    // SAFETY: it writes one `int`.
    let version: u32 = fetch("reading its version", |version| unsafe { cuDriverGetVersion(version) })?;
    Ok((version / 1000, version % 1000 / 10))
}

/// A GPU's primary context, which is retained until the process ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Primary {
    device: i32,
    context: usize,
}

/// Keeps a context current, and then restores the caller's.
pub struct Current {
    pushed: bool,
}

impl Drop for Current {
    fn drop(&mut self) {
        if self.pushed {
            // SAFETY: it writes one handle.
            unsafe { cuCtxPopCurrent_v2(out(&mut null_mut::<u8>())) };
        }
    }
}

fn current_context() -> Result<usize> {
    // SAFETY: it writes one handle.
    fetch("finding the current context", |context| unsafe { cuCtxGetCurrent(context) })
}

/// The ordinal of the GPU whose primary context is current on this thread.
pub fn current_ordinal() -> Result<u32> {
    let context = current_context()?;
    if context != 0 {
        // SAFETY: it writes one `int`.
        let ordinal = fetch("finding the current GPU", |device| unsafe { cuCtxGetDevice(device) })?;
        if Primary::retain(ordinal)?.context == context {
            return Ok(ordinal);
        }
    }
    Err(Error::NoPrimaryContext)
}

/// The same for a context that need not be current.
pub fn ordinal_of(context: &cust::context::Context) -> Result<u32> {
    let _current = Primary { device: 0, context: context.as_raw() as usize }.enter()?;
    current_ordinal()
}

impl Primary {
    pub fn retain(ordinal: u32) -> Result<Self> {
        // SAFETY: it writes one `int`.
        let device = fetch("opening the GPU", |device| unsafe { cuDeviceGet(device, ordinal as i32) })?;
        // SAFETY: it writes one handle.
        let context =
            fetch("creating a context", |context| unsafe { cuDevicePrimaryCtxRetain(context, device) })?;
        Ok(Self { device, context })
    }

    #[inline]
    pub fn enter(self) -> Result<Current> {
        let pushed = current_context()? != self.context;
        if pushed {
            // SAFETY: the context is retained.
            check("entering the context", unsafe { cuCtxPushCurrent_v2(self.context as P) })?;
        }
        Ok(Current { pushed })
    }

    /// The same for calls that allocate, free, load or wait, which must not disturb a capture.
    pub fn enter_relaxed(self) -> Result<(Relaxed, Current)> {
        self.enter().map(|current| (Relaxed::new(), current))
    }

    /// Leaves it current on this thread.
    pub fn make_current(self) -> Result<()> {
        // SAFETY: the context is retained.
        check("making the context current", unsafe { cuCtxSetCurrent(self.context as P) })
    }

    pub fn name(self) -> Result<String> {
        let mut name = [0_u8; 256];
        // SAFETY: it writes at most 255 bytes.
        check("naming the GPU", unsafe { cuDeviceGetName(out(&mut name), 255, self.device) })?;
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
    }

    pub fn attribute(self, attribute: Attribute) -> Result<u32> {
        // SAFETY: it writes one `int`.
        fetch("describing the GPU", |value| unsafe {
            cuDeviceGetAttribute(value, attribute as i32, self.device)
        })
    }

    pub fn memory_bytes(self) -> Result<usize> {
        // SAFETY: it writes one `size_t`.
        fetch("describing the GPU", |bytes| unsafe { cuDeviceTotalMem_v2(bytes, self.device) })
    }
}

pub fn limit(limit: Limit) -> Result<usize> {
    // SAFETY: it writes one `size_t`.
    fetch("reading a limit", |value| unsafe { cuCtxGetLimit(value, limit as i32) })
}

pub fn set_limit(limit: Limit, value: usize) -> Result<()> {
    // SAFETY: it takes no pointer.
    check("setting a limit", unsafe { cuCtxSetLimit(limit as i32, value) })
}

pub fn synchronize_context() -> Result<()> {
    // SAFETY: it takes no pointer.
    check("waiting for the GPU", unsafe { cuCtxSynchronize() })
}

pub fn allocate(bytes: usize) -> Result<u64> {
    let mut address = 0_u64;
    // SAFETY: it writes one address.
    match unsafe { cuMemAlloc_v2(out(&mut address), bytes) } {
        OUT_OF_MEMORY => Err(Error::OutOfMemory { bytes: bytes as u64 }),
        status => check("allocating memory", status).map(|()| address),
    }
}

/// # Safety
///
/// The address must come from [`allocate`], and be out of use.
pub unsafe fn free(address: u64) {
    // SAFETY: the caller's promise. It fails only if the context, and so the memory, is gone.
    unsafe { cuMemFree_v2(address) };
}

/// Page-locked host memory that the GPU can write: its address for the host, and for the GPU.
pub fn allocate_mapped(bytes: usize) -> Result<(usize, u64)> {
    let (doing, flags) = ("mapping host memory", cust::sys::CU_MEMHOSTALLOC_DEVICEMAP);
    // SAFETY: it writes one pointer.
    let host: usize = fetch(doing, |host| unsafe { cuMemHostAlloc(host, bytes, flags) })?;
    // SAFETY: it writes one address, and `host` is mapped.
    let device = fetch(doing, |device| unsafe { cuMemHostGetDevicePointer_v2(device, host as P, 0) });
    // SAFETY: nothing has seen the memory.
    device.map(|device| (host, device)).inspect_err(|_| unsafe { free_mapped(host) })
}

/// # Safety
///
/// The address must come from [`allocate_mapped`], and be out of use.
pub unsafe fn free_mapped(host: usize) {
    // SAFETY: the caller's promise.
    unsafe { cuMemFreeHost(host as P) };
}
