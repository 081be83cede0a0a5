//! What the driver's status codes mean to the caller.

use std::ffi::{CStr, c_char};
use std::ptr::null;

use super::super::suspects;
use super::out;
use super::symbols::cuGetErrorString;
use crate::{Error, Result};

pub const INVALID_VALUE: i32 = 1;
pub const OUT_OF_MEMORY: i32 = 2;
const STUB_LIBRARY: i32 = 34;
pub const NO_DEVICE: i32 = 100;
const INVALID_DEVICE: i32 = 101;
const ECC_UNCORRECTABLE: i32 = 214;
const NVLINK_UNCORRECTABLE: i32 = 220;
const CONTAINED: i32 = 226;
pub const NOT_FOUND: i32 = 500;
pub const NOT_READY: i32 = 600;
const ILLEGAL_ADDRESS: i32 = 700;
pub const LAUNCH_OUT_OF_RESOURCES: i32 = 701;
const LAUNCH_TIMEOUT: i32 = 702;
const CONTEXT_IS_DESTROYED: i32 = 709;
const ASSERT: i32 = 710;
const HARDWARE_STACK_ERROR: i32 = 714;
const ILLEGAL_INSTRUCTION: i32 = 715;
const MISALIGNED_ADDRESS: i32 = 716;
const INVALID_ADDRESS_SPACE: i32 = 717;
const INVALID_PC: i32 = 718;
const LAUNCH_FAILED: i32 = 719;
const TENSOR_MEMORY_LEAK: i32 = 721;
pub const NOT_SUPPORTED: i32 = 801;
const MPS_CLIENT_TERMINATED: i32 = 810;
const CDP_NOT_SUPPORTED: i32 = 811;
const EXTERNAL_DEVICE: i32 = 911;

fn describe(status: i32) -> String {
    let mut text = null::<c_char>();
    // SAFETY: the driver gives a static C string, or leaves the pointer null.
    unsafe {
        cuGetErrorString(status, out(&mut text));
        let text = if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) };
        format!("{} (CUresult {status})", text.to_string_lossy())
    }
}

/// If every later call on the context will fail too: where to look for the cause.
fn cause_of_loss(status: i32) -> Option<String> {
    let in_a_kernel = |trap: &str| {
        let stack = suspects::advice().unwrap_or_default();
        format!("{trap}look for a wild pointer in `unsafe` or foreign code{stack}")
    };
    Some(match status {
        ILLEGAL_INSTRUCTION | LAUNCH_FAILED => {
            in_a_kernel("a trap gives this, and in kernels built by Rust-CUDA every panic is a trap; ")
        }
        CONTAINED
        | ILLEGAL_ADDRESS
        | HARDWARE_STACK_ERROR
        | MISALIGNED_ADDRESS
        | INVALID_ADDRESS_SPACE
        | INVALID_PC => in_a_kernel(""),
        ECC_UNCORRECTABLE | NVLINK_UNCORRECTABLE => "check the hardware with `nvidia-smi -q`".into(),
        LAUNCH_TIMEOUT => "this GPU limits a kernel's time, so make launches shorter".into(),
        CONTEXT_IS_DESTROYED => "other code has reset the GPU".into(),
        ASSERT => "an assertion failed in foreign code".into(),
        TENSOR_MEMORY_LEAK => "a kernel ended without freeing its tensor memory".into(),
        MPS_CLIENT_TERMINATED => "the MPS server has ended this client, and its log says why".into(),
        EXTERNAL_DEVICE => "a device outside the GPU failed while CUDA waited for its signal".into(),
        _ => return None,
    })
}

#[cold]
fn failure(doing: &'static str, status: i32) -> Error {
    let detail = describe(status);
    match cause_of_loss(status) {
        Some(cause) => Error::ContextLost { detail: format!("{detail}; {cause}") },
        None if status == CDP_NOT_SUPPORTED => Error::NoDeviceLaunchUnderMps { detail },
        None => Error::Driver { doing, detail },
    }
}

#[inline]
pub fn check(doing: &'static str, status: i32) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(failure(doing, status)) }
}

/// Why the driver did not start. Only a machine that has no GPU to offer may pass for one without.
pub fn no_start(status: i32) -> Error {
    let detail = describe(status);
    match status {
        STUB_LIBRARY | NO_DEVICE | INVALID_DEVICE => Error::NoGpu { detail },
        _ => Error::BrokenDriver { detail },
    }
}
