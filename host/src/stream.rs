//! Host streams.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use crate::runtime::Timeline;
use crate::{Device, Result};

/// A sequence of [launches](crate::Launcher::stream) and [copies](Self::copy).
///
/// Work on different streams may run at once. If it shares elements of a buffer, and one can write
/// to them, it runs in the order in which it was made; so do launches whose
/// [budgets](crate::Limits::budget) do not fit together.
#[derive(Clone)]
pub struct Stream {
    pub(crate) device: Device,
    pub(crate) timeline: Arc<Timeline>,
    _user: Arc<()>,
}

impl Device {
    /// A new stream.
    pub fn new_stream(&self) -> Result<Stream> {
        Ok(self.expect(self.context().new_stream()?))
    }

    pub(crate) fn own_stream(&self) -> Stream {
        Stream::new(self, self.stream().clone())
    }

    /// Makes room for a stream's launches beside those of the others.
    fn expect(&self, timeline: Arc<Timeline>) -> Stream {
        let stream = Stream::new(self, timeline);
        self.context().state().contenders.expect(&stream.timeline);
        stream
    }

    /// A stream that cust made, so that launches take their turn among the program's other work.
    ///
    /// # Safety
    ///
    /// As for [`adopt_raw_stream`](Self::adopt_raw_stream).
    pub unsafe fn adopt_stream(&self, stream: &cust::stream::Stream) -> Result<Stream> {
        // SAFETY: the caller's promise.
        unsafe { self.adopt_raw_stream(stream.as_inner().cast()) }
    }

    /// A `CUstream` or `cudaStream_t`, such as PyTorch's current one. Null is CUDA's default stream.
    ///
    /// # Safety
    ///
    /// The stream must belong to this GPU's primary context, and outlive the result and its clones,
    /// though not the launches made through them. The per-thread default stream must be adopted anew
    /// each time that the launching thread changes.
    ///
    /// If the stream is capturing a graph, launches and copies go into that. dynpar cannot see its replays: no
    /// two may run at once, each must be ordered with all other use of its buffers and pinned memory, and
    /// [registered](Self::register) memory must outlast them.
    pub unsafe fn adopt_raw_stream(&self, handle: *mut c_void) -> Result<Stream> {
        Ok(self.expect(self.context().adopt_stream(handle as usize)?))
    }
}

impl Stream {
    pub(crate) fn new(device: &Device, timeline: Arc<Timeline>) -> Self {
        Self { device: device.clone(), _user: timeline.users.clone(), timeline }
    }

    /// Waits for all its work, that of [other code](Self::as_raw) included. The failures of launches go to
    /// [`Launch::wait`](crate::Launch::wait) or [`Device::synchronize`].
    pub fn synchronize(&self) -> Result<()> {
        self.device.context().mark(&self.timeline)?.wait()
    }

    /// Its `CUstream`, for adding other work to it; none on the CPU.
    pub fn as_raw(&self) -> Option<*mut c_void> {
        self.timeline.queue.handle().map(|handle| handle as *mut c_void)
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").field("device", &self.device).finish_non_exhaustive()
    }
}
