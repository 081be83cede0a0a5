//! The device runtime, as the CPU executor models it.

use dynpar_cpu::{Launch, Stream, thread as cpu};

use super::Entry;
use crate::abi::{Header, KernelInfo};
use crate::sys::{ArgWord, RawParams, RawStream};
use crate::{DeviceAttribute, Grid, KernelAttributes, LaunchError, MAX_BLOCK_THREADS, context};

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
/// `entry` and `kernel` must describe one kernel, and `params` must be its parameter.
pub unsafe fn launch(
    entry: *const (),
    kernel: *const KernelInfo,
    grid: Grid,
    stream: RawStream,
    params: RawParams<impl FnOnce() -> Header>,
) -> Result<(), LaunchError> {
    let arg_words = params.arg_words as usize;
    let mut buffer = vec![0_u128; size_of::<Header>() / 16 + arg_words.div_ceil(2)];
    // SAFETY: the buffer has room for both parts, and the rest is the caller's promise.
    unsafe {
        let header = buffer.as_mut_ptr().cast::<Header>();
        header.write((params.header)());
        header.add(1).cast::<ArgWord>().copy_from_nonoverlapping(params.args, arg_words);
        let launch = Launch {
            entry: core::mem::transmute::<*const (), Entry>(entry),
            blocks: grid.blocks.into(),
            threads: grid.threads.into(),
            shared_bytes: grid.shared_bytes,
            params: buffer,
            name: (*kernel).name(),
        };
        cpu::launch(launch, stream_of(stream));
    }
    Ok(())
}

pub unsafe fn launch_foreign<A>(_: *const (), _: Grid, _: RawStream, _: A) -> Result<(), LaunchError> {
    Err(LaunchError::ForeignOnCpu)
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

pub fn device_attribute(attribute: DeviceAttribute) -> u32 {
    let settings = context::header().settings;
    match attribute {
        DeviceAttribute::MaxThreadsPerBlock => MAX_BLOCK_THREADS,
        DeviceAttribute::MaxSharedBytesPerBlock => 48 * 1024,
        DeviceAttribute::WarpSize => 32,
        DeviceAttribute::Multiprocessors => settings.multiprocessors.into(),
        DeviceAttribute::MaxThreadsPerMultiprocessor => THREADS_PER_MULTIPROCESSOR,
        DeviceAttribute::ComputeCapabilityMajor => u32::from(settings.architecture) / 10,
        DeviceAttribute::ComputeCapabilityMinor => u32::from(settings.architecture) % 10,
    }
}

/// The executor learns of static shared memory only as a block uses it, and checks the sum then.
pub fn check_shared(_: Entry, _: u32) -> Result<(), LaunchError> {
    Ok(())
}

pub fn kernel_attributes(_: Entry, kernel: &KernelInfo) -> KernelAttributes {
    KernelAttributes { max_threads: kernel.max_threads, registers: 0, static_shared_bytes: 0, local_bytes: 0 }
}

pub fn max_active_blocks(_: Entry, threads: u32, shared_bytes: u32) -> u32 {
    (THREADS_PER_MULTIPROCESSOR / threads.next_multiple_of(32)).min(32).min(96 * 1024 / shared_bytes.max(1))
}
