//! The device runtime, as the CPU executor models it.

use dynpar_cpu::{Launch, Stream};

use super::{Entry, check, cpu};
use crate::sys::{RawAttribute, RawGrid, RawStream, Refusal, Resources};

const THREADS_PER_MULTIPROCESSOR: u32 = 2048;

fn stream_of(stream: RawStream) -> Stream {
    match stream {
        RawStream::FireAndForget => Stream::FireAndForget,
        RawStream::Tail => Stream::Tail,
        RawStream::Block => Stream::Block,
        RawStream::Named(handle) => Stream::Named(handle),
    }
}

pub fn address_of(entry: Entry) -> *const () {
    entry as *const ()
}

/// # Safety
///
/// `entry` must be a kernel's, or what the checker gave for one, and `fill` must write its parameter, of at most `bytes` bytes.
pub unsafe fn launch(
    entry: *const (),
    grid: RawGrid,
    stream: RawStream,
    name_and_bytes: impl FnOnce() -> (&'static str, usize),
    fill: impl FnOnce(*mut u8),
) -> Result<(), Refusal> {
    let (RawGrid { blocks, threads, shared_bytes }, (name, bytes)) = (grid, name_and_bytes());
    let mut params = vec![0_u128; bytes.div_ceil(16)];
    fill(params.as_mut_ptr().cast());
    let (entry, token) = check::launched(entry);
    // SAFETY: the caller's promise.
    unsafe {
        let entry = core::mem::transmute::<*const (), Entry>(entry);
        cpu::launch_as(
            token,
            Launch { entry, blocks, threads, shared_bytes, params, name },
            stream_of(stream),
        );
    }
    Ok(())
}

pub unsafe fn launch_foreign<A>(_: *const (), _: RawGrid, _: RawStream, _: A) -> Result<(), Refusal> {
    Err(Refusal::ForeignOnCpu)
}

pub fn create_stream() -> Option<u64> {
    Some(cpu::create_stream())
}

pub fn create_event() -> Option<u64> {
    Some(cpu::create_event())
}

pub unsafe fn destroy_stream(stream: u64) {
    cpu::destroy_stream(stream);
}

pub unsafe fn destroy_event(event: u64) {
    cpu::destroy_event(event);
}

pub unsafe fn record_event(event: u64, stream: RawStream) -> bool {
    cpu::record_event(event, stream_of(stream));
    true
}

pub unsafe fn wait_event(stream: RawStream, event: u64) -> bool {
    cpu::wait_event(stream_of(stream), event);
    true
}

/// The executor models a device with these `multiprocessors` and this `architecture`.
pub fn device_attribute(attribute: RawAttribute, multiprocessors: u16, architecture: u16) -> Option<u32> {
    Some(match attribute {
        RawAttribute::MaxThreadsPerBlock => 1024,
        RawAttribute::MaxSharedBytesPerBlock => 48 * 1024,
        RawAttribute::WarpSize => 32,
        RawAttribute::Multiprocessors => multiprocessors.into(),
        RawAttribute::MaxThreadsPerMultiprocessor => THREADS_PER_MULTIPROCESSOR,
        RawAttribute::ComputeCapabilityMajor => u32::from(architecture) / 10,
        RawAttribute::ComputeCapabilityMinor => u32::from(architecture) % 10,
    })
}

/// The executor knows no registers, and learns of static shared memory only as a block uses it.
pub fn resources(_: *const ()) -> Option<Resources> {
    Some(Resources { max_threads: 1024, registers: 0, static_shared_bytes: 0, local_bytes: 0 })
}

pub fn max_active_blocks(_: *const (), threads: u32, shared_bytes: u32) -> Option<u32> {
    let by_threads = (THREADS_PER_MULTIPROCESSOR / threads.next_multiple_of(32)).min(32);
    Some(by_threads.min(96 * 1024 / shared_bytes.max(1)))
}
