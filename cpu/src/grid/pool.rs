//! The model of CUDA's pool of pending launches.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// A machine's slots.
#[derive(Debug)]
pub(crate) struct Pool {
    limit: u32,
    taken: Arc<AtomicU32>,
}

impl Pool {
    pub fn new(limit: u32) -> Self {
        Self { limit, taken: Arc::default() }
    }

    pub fn share(&self) -> Share {
        Share { limit: self.limit, taken: self.taken.clone(), held: 0 }
    }
}

/// The slots that one host launch holds. They go back when it ends, however it ends.
pub(crate) struct Share {
    pub limit: u32,
    taken: Arc<AtomicU32>,
    held: u32,
}

impl Share {
    #[must_use]
    pub fn take(&mut self) -> bool {
        let fits = self.taken.fetch_update(Relaxed, Relaxed, |n| (n < self.limit).then(|| n + 1)).is_ok();
        self.held += u32::from(fits);
        fits
    }

    pub fn free(&mut self, slots: u32) {
        self.held -= slots;
        self.taken.fetch_sub(slots, Relaxed);
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.free(self.held);
    }
}
