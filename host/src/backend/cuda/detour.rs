//! Keeping drains from holding up other streams.
//!
//! All streams share a few channels to the GPU, 8 by default. A drain that waits for its kernel blocks a channel, and
//! with it any other stream's kernel that comes behind. So only a few streams at a time keep their drain. The others
//! send theirs on a *detour*, through a few streams that they share, and follow it only when they get more work.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};

use super::sys::{Event, Stream};
use crate::Result;
use crate::runtime::lock;

const DEFAULT_CHANNELS: usize = 8;

/// How many streams take the detours. Drains that share one run in turn.
const LANES: usize = 3;

/// What the streams of one context share. It lasts until the process ends.
pub(super) struct Lanes {
    streams: [OnceLock<Result<Stream>>; LANES],
    detours: AtomicUsize,
    /// The streams that may have a drain of their own waiting.
    blocking: AtomicUsize,
    /// With the lanes, that many leave one channel free for kernels.
    most_blocking: usize,
}

impl Lanes {
    pub fn new() -> Arc<Self> {
        let chosen = std::env::var("CUDA_DEVICE_MAX_CONNECTIONS").ok().and_then(|text| text.parse().ok());
        let most_blocking = match chosen.unwrap_or(DEFAULT_CHANNELS) {
            // Whoever asks for so few wants the streams to take turns.
            ..DEFAULT_CHANNELS => usize::MAX,
            channels => channels - LANES - 1,
        };
        Arc::new(Self { streams: Default::default(), detours: 0.into(), blocking: 0.into(), most_blocking })
    }

    fn next(&self) -> Result<Stream> {
        // Like the streams that it serves, a lane is ordered with the default stream.
        self.streams[self.detours.fetch_add(1, Relaxed) % LANES].get_or_init(|| Stream::create(false)).clone()
    }
}

/// One stream's part. The context must be current.
pub(super) struct Detour {
    lanes: Arc<Lanes>,
    is_blocking: AtomicBool,
    /// Whether the stream has yet to follow `end`. It changes only under that lock.
    is_apart: AtomicBool,
    /// Recorded behind the last drain that took a detour.
    end: Mutex<Option<Arc<Event>>>,
}

impl Detour {
    pub fn new(lanes: Arc<Lanes>) -> Self {
        Self { lanes, is_blocking: false.into(), is_apart: false.into(), end: Mutex::default() }
    }

    /// Has `launch` put a drain behind all that is in `stream`. It stays in that stream if other code `is_watching`.
    pub fn drain(
        &self,
        stream: Stream,
        is_watching: impl FnOnce() -> bool,
        launch: impl FnOnce(Stream) -> Result<()>,
    ) -> Result<()> {
        if self.is_blocking.load(Relaxed) {
            return launch(stream);
        }
        let mut end = lock(&self.end);
        if self.lanes.blocking.load(Relaxed) < self.lanes.most_blocking || is_watching() {
            if !self.is_blocking.swap(true, Relaxed) {
                self.lanes.blocking.fetch_add(1, Relaxed);
            }
            return launch(stream);
        }
        let (lane, end) = (
            self.lanes.next()?,
            match &mut *end {
                Some(event) => event,
                none => none.insert(Event::create(false)?.into()),
            },
        );
        stream.record(end).and_then(|()| lane.wait_for(end))?;
        launch(lane).and_then(|()| lane.record(end))?;
        self.is_apart.store(true, Release);
        Ok(())
    }

    /// Puts the stream behind its last drain. All that adds work to it calls this first.
    #[inline]
    pub fn rejoin(&self, stream: Stream) -> Result<()> {
        if self.is_apart.load(Acquire) { self.rejoin_now(stream) } else { Ok(()) }
    }

    /// The same, even while another thread is sending a drain away.
    pub fn rejoin_now(&self, stream: Stream) -> Result<()> {
        if let Some(end) = &*lock(&self.end)
            && self.is_apart.load(Relaxed)
        {
            stream.wait_for(end)?;
            self.is_apart.store(false, Release);
        }
        Ok(())
    }

    /// What the stream's work ends with, if that is not in the stream. Ask before looking at the stream.
    #[inline]
    pub fn end(&self) -> Option<Arc<Event>> {
        self.is_apart.load(Acquire).then(|| lock(&self.end).clone()).flatten()
    }

    /// Notes that the stream has been found idle.
    pub fn unblock(&self) {
        if self.is_blocking.load(Relaxed) && self.is_blocking.swap(false, Relaxed) {
            self.lanes.blocking.fetch_sub(1, Relaxed);
        }
    }
}

impl Drop for Detour {
    fn drop(&mut self) {
        self.unblock();
    }
}
