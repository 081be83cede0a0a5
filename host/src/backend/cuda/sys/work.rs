//! Streams, events, and the work that goes into streams. A context must be current.

use std::time::Duration;

use super::status::NOT_READY;
use super::symbols::*;
use super::{P, check, fetch};
use crate::Result;
use crate::backend::Pattern;

const STREAM_NON_BLOCKING: u32 = 1;
const EVENT_DISABLE_TIMING: u32 = 2;

fn is_done(status: i32) -> Result<bool> {
    if status == NOT_READY { Ok(false) } else { check("asking after a launch", status).map(|()| true) }
}

/// A stream's handle. Whoever makes one keeps the stream alive for as long as it is used.
#[derive(Clone, Copy)]
pub struct Stream(usize);

impl Stream {
    /// An `independent` stream is not ordered with the default stream.
    pub fn create(independent: bool) -> Result<Self> {
        let flags = if independent { STREAM_NON_BLOCKING } else { 0 };
        // SAFETY: it writes one handle.
        fetch("creating a stream", |stream| unsafe { cuStreamCreate(stream, flags) }).map(Self)
    }

    /// # Safety
    ///
    /// The handle must be a live stream whenever the result is used.
    pub unsafe fn from_raw(handle: usize) -> Self {
        Self(handle)
    }

    pub fn raw(self) -> usize {
        self.0
    }

    /// # Safety
    ///
    /// No copy of the handle may be used again.
    pub unsafe fn destroy(self) {
        // SAFETY: the caller's promise. The driver lets the stream's work finish.
        unsafe { cuStreamDestroy_v2(self.0 as P) };
    }

    pub fn synchronize(self) -> Result<()> {
        // SAFETY: the stream is live.
        check("waiting for a stream", unsafe { cuStreamSynchronize(self.0 as P) })
    }

    pub fn is_done(self) -> Result<bool> {
        // SAFETY: the stream is live.
        is_done(unsafe { cuStreamQuery(self.0 as P) })
    }

    pub fn record(self, event: &Event) -> Result<()> {
        // SAFETY: both are live.
        check("recording an event", unsafe { cuEventRecord(event.handle as P, self.0 as P) })
    }

    pub fn wait_for(self, event: &Event) -> Result<()> {
        // SAFETY: both are live.
        check("ordering two streams", unsafe { cuStreamWaitEvent(self.0 as P, event.handle as P, 0) })
    }

    /// # Safety
    ///
    /// The target must be writable. If `bytes` is page-locked, it must outlive the copy.
    pub unsafe fn write(self, target: u64, bytes: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise. Pageable memory is staged before the call returns.
        let status = unsafe { cuMemcpyHtoDAsync_v2(target, bytes.as_ptr() as P, bytes.len(), self.0 as P) };
        check("copying to the GPU", status)
    }

    /// # Safety
    ///
    /// The source must be readable.
    pub unsafe fn read(self, source: u64, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: the caller's promise, and the copy is over before the borrow is.
        let status =
            unsafe { cuMemcpyDtoHAsync_v2(bytes.as_mut_ptr().cast(), source, bytes.len(), self.0 as P) };
        check("copying from the GPU", status)?;
        self.synchronize()
    }

    /// # Safety
    ///
    /// Both ranges must be valid until the copy is over.
    pub unsafe fn copy(self, target: u64, source: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        check("copying", unsafe { cuMemcpyAsync(target, source, bytes, self.0 as P) })
    }

    /// # Safety
    ///
    /// The range must be aligned for the pattern, and valid until it is filled.
    pub unsafe fn fill(self, target: u64, bytes: usize, pattern: Pattern) -> Result<()> {
        let stream = self.0 as P;
        // SAFETY: the caller's promise.
        check("filling memory", unsafe {
            match pattern {
                Pattern::Byte(byte) => cuMemsetD8Async(target, byte, bytes, stream),
                Pattern::Word(word) => cuMemsetD32Async(target, word, bytes / 4, stream),
            }
        })
    }
}

/// An event, which is destroyed with this value if it made it.
pub struct Event {
    handle: usize,
    is_owned: bool,
}

impl Event {
    pub fn create(timed: bool) -> Result<Self> {
        let flags = if timed { 0 } else { EVENT_DISABLE_TIMING };
        // SAFETY: it writes one handle.
        fetch("creating an event", |event| unsafe { cuEventCreate(event, flags) })
            .map(|handle| Self { handle, is_owned: true })
    }

    /// The handle of an event that lasts as long as the process.
    pub fn leak(mut self) -> usize {
        self.is_owned = false;
        self.handle
    }

    /// # Safety
    ///
    /// The handle must come from [`leak`](Self::leak).
    pub unsafe fn leaked(handle: usize) -> Self {
        Self { handle, is_owned: false }
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the event is live.
        check("waiting for an event", unsafe { cuEventSynchronize(self.handle as P) })
    }

    pub fn is_done(&self) -> Result<bool> {
        // SAFETY: the event is live.
        is_done(unsafe { cuEventQuery(self.handle as P) })
    }

    pub fn since(&self, start: &Self) -> Result<Duration> {
        // SAFETY: both are live, and it writes one `float`.
        let ms: f32 =
            fetch("timing", |ms| unsafe { cuEventElapsedTime(ms, start.handle as P, self.handle as P) })?;
        Ok(Duration::try_from_secs_f64(f64::from(ms) / 1e3).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if self.is_owned {
            // SAFETY: the event is live, and is not used again. It knows its own context.
            unsafe { cuEventDestroy_v2(self.handle as P) };
        }
    }
}
