//! A CUDA stream as a queue.

use std::any::Any;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use dynpar_device::abi::Outcome;

use super::detour::Detour;
use super::sys::{self, Event, GraphExec, Primary, Stream};
use super::{suspects, sweep};
use crate::Result;
use crate::backend::sweep::Sweep;
use crate::backend::{Capture, Executable, Pattern, Queue, QueueKind};
use crate::runtime::lock;

/// Enough for a launch's outcome.
const LANDING_BYTES: usize = size_of::<Outcome>().next_power_of_two();

/// Page-locked memory for small reads, which take twice as long into any other. It is never freed, since that would
/// wait for the GPU. There are as many as threads have read at once.
static LANDINGS: Mutex<Vec<(Primary, usize)>> = Mutex::new(Vec::new());

pub(super) struct CudaQueue {
    context: Primary,
    /// Work goes in through [`Self::stream`].
    stream: Stream,
    /// Only an ordinary stream has one.
    detour: Option<Detour>,
    /// An adopted stream may be gone by the time its work is waited for, so there this event is
    /// recorded behind each piece of work and stands for the stream. A stream of our own saves that
    /// cost, and records it only when another must follow.
    event: Event,
    kind: QueueKind,
    /// Whether other code has the stream's handle, and so may capture it.
    is_shared: AtomicBool,
}

impl CudaQueue {
    pub fn new(context: Primary, kind: QueueKind, detour: Option<Detour>) -> Result<Self> {
        let _current = context.enter()?;
        let event = match kind {
            // SAFETY: the common event is a leaked one.
            QueueKind::Relay { event } => unsafe { Event::leaked(event) },
            _ => Event::create(false)?,
        };
        let stream = match kind {
            // SAFETY: the handle is only used to add work, when whoever adopted it keeps it alive.
            QueueKind::Adopted(handle) => unsafe { Stream::from_raw(handle) },
            _ => Stream::create(!matches!(kind, QueueKind::Ordinary))?,
        };
        let queue = Self {
            context,
            stream,
            detour,
            event,
            kind,
            is_shared: matches!(kind, QueueKind::Adopted(_)).into(),
        };
        if let QueueKind::Recording = kind {
            stream.begin_capture()?;
        }
        Ok(queue)
    }

    /// The stream, once it is behind all the queue's work. The context must be current.
    pub fn stream(&self) -> Result<Stream> {
        self.detour.iter().try_for_each(|detour| detour.rejoin(self.stream)).map(|()| self.stream)
    }

    /// Has `launch` add the drain of the grid that has just gone into the stream.
    pub fn drain(&self, launch: impl FnOnce(Stream) -> Result<()>) -> Result<()> {
        match &self.detour {
            Some(detour) => detour.drain(self.stream, || self.is_shared.load(Relaxed), launch),
            None => launch(self.stream),
        }
    }

    fn end_of_detour(&self) -> Option<Arc<Event>> {
        self.detour.as_ref()?.end()
    }

    fn note_idle(&self) {
        suspects::clear(self.stream.raw());
        self.detour.iter().for_each(Detour::unblock);
    }

    fn event_stands_for_stream(&self) -> bool {
        matches!(self.kind, QueueKind::Adopted(_) | QueueKind::Relay { .. })
    }

    pub fn of(queue: &dyn Queue) -> &Self {
        (queue as &dyn Any).downcast_ref().expect("a device is given only its own queues")
    }
}

impl Drop for CudaQueue {
    fn drop(&mut self) {
        if !matches!(self.kind, QueueKind::Adopted(_)) {
            let _current = self.context.enter();
            // SAFETY: this queue made the stream and is its last user.
            unsafe { self.stream.destroy() };
        }
    }
}

impl Queue for CudaQueue {
    fn seal(&self) -> Result<bool> {
        if self.event_stands_for_stream() {
            let _current = self.context.enter()?;
            self.stream.record(&self.event)?;
        }
        Ok(false)
    }

    fn synchronize(&self) -> Result<()> {
        let _current = self.context.enter_relaxed()?;
        self.end_of_detour().map_or(Ok(()), |end| end.synchronize())?;
        if self.event_stands_for_stream() { self.event.synchronize() } else { self.stream.synchronize() }?;
        self.note_idle();
        Ok(())
    }

    fn is_done(&self) -> Result<bool> {
        let _current = self.context.enter_relaxed()?;
        let is_done = self.end_of_detour().map_or(Ok(true), |end| end.is_done())?
            && if self.event_stands_for_stream() { self.event.is_done() } else { self.stream.is_done() }?;
        if is_done {
            self.note_idle();
        }
        Ok(is_done)
    }

    fn follow(&self, earlier: &dyn Queue) -> Result<()> {
        let earlier = Self::of(earlier);
        let _current = self.context.enter()?;
        earlier.end_of_detour().map_or(Ok(()), |end| self.stream.wait_for(&end))?;
        if !earlier.event_stands_for_stream() {
            earlier.stream.record(&earlier.event)?;
        }
        self.stream.wait_for(&earlier.event)
    }

    fn stopwatch(&self) -> Result<Box<dyn FnOnce() -> Result<Duration> + '_>> {
        let _current = self.context.enter()?;
        let (start, end) = (Event::create(true)?, Event::create(true)?);
        self.stream()?.record(&start)?;
        Ok(Box::new(move || {
            let _current = self.context.enter()?;
            self.stream()?.record(&end)?;
            end.synchronize()?;
            end.since(&start)
        }))
    }

    fn handle(&self) -> Option<usize> {
        if !self.is_shared.swap(true, Relaxed)
            && let Some(detour) = &self.detour
        {
            let _current = self.context.enter();
            // This fails only if the context is lost, and then so does all use of the handle.
            drop(detour.rejoin_now(self.stream));
        }
        Some(self.stream.raw())
    }

    fn capture(&self) -> Result<Option<Capture>> {
        if !self.is_shared.load(Relaxed) {
            return Ok(None);
        }
        let (_current, can_wait) = (self.context.enter()?, self.event_stands_for_stream());
        Ok(self.stream.capture_id()?.map(|id| Capture { id, stream: self.stream.raw(), can_wait }))
    }

    fn watch_capture(&self) -> Result<Arc<AtomicBool>> {
        let _current = self.context.enter()?;
        self.stream.watch_capture()
    }

    fn finish(&self) -> Result<Box<dyn Executable>> {
        let _current = self.context.enter_relaxed()?;
        Ok(Box::new(self.stream.end_capture()?))
    }

    unsafe fn sweep(&self, sweep: Sweep) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the caller's promise.
        unsafe { sweep::launch(self.context, self.stream()?, sweep) }
    }

    unsafe fn write(&self, target: u64, bytes: &[u8]) -> Result<()> {
        let _current = self.context.enter_relaxed()?;
        // SAFETY: the caller's promise.
        unsafe { self.stream()?.write(target, bytes) }
    }

    unsafe fn read(&self, source: u64, bytes: &mut [u8]) -> Result<()> {
        let _current = self.context.enter_relaxed()?;
        if bytes.len() > LANDING_BYTES {
            // SAFETY: the caller's promise.
            return unsafe { self.stream()?.read(source, bytes) };
        }
        let idle = lock(&LANDINGS).extract_if(.., |(context, _)| *context == self.context).next();
        let landing = match idle {
            Some((_, landing)) => landing,
            None => sys::allocate_mapped(LANDING_BYTES)?.0,
        };
        // SAFETY: the caller's promise. The landing is large enough, and is this thread's until it goes back.
        unsafe {
            let start = landing as *mut u8;
            start.write_bytes(0, bytes.len());
            let landed = std::slice::from_raw_parts_mut(start, bytes.len());
            self.stream()?.read(source, landed)?;
            bytes.copy_from_slice(landed);
        }
        lock(&LANDINGS).push((self.context, landing));
        Ok(())
    }

    unsafe fn copy(&self, target: u64, source: u64, bytes: u64) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the caller's promise.
        unsafe { self.stream()?.copy(target, source, bytes as usize) }
    }

    unsafe fn fill(&self, target: u64, bytes: u64, pattern: Pattern) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the caller's promise.
        unsafe { self.stream()?.fill(target, bytes as usize, pattern) }
    }
}

impl Executable for GraphExec {
    unsafe fn replay(&mut self, queue: &dyn Queue) -> Result<()> {
        let queue = CudaQueue::of(queue);
        let _current = queue.context.enter()?;
        // SAFETY: the caller's promise.
        unsafe { self.launch(queue.stream()?) }
    }
}
