//! The model of CUDA's pool of pending launches.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// A machine's slots.
#[derive(Clone, Debug)]
pub(crate) struct Pool {
    limit: u32,
    counts: Arc<Counts>,
}

#[derive(Debug, Default)]
struct Counts {
    taken: AtomicU32,
    peak: AtomicU32,
}

impl Pool {
    pub fn new(limit: u32) -> Self {
        Self { limit, counts: Arc::default() }
    }

    pub fn peak(&self) -> u32 {
        self.counts.peak.load(Relaxed)
    }

    pub fn share(&self) -> HeldSlots {
        HeldSlots { limit: self.limit, counts: self.counts.clone(), held: 0 }
    }
}

/// The slots that one host launch holds. They go back when it ends, however it ends.
pub(crate) struct HeldSlots {
    pub limit: u32,
    counts: Arc<Counts>,
    held: u32,
}

impl HeldSlots {
    #[must_use]
    pub fn take(&mut self) -> bool {
        let taken = self.counts.taken.fetch_update(Relaxed, Relaxed, |n| (n < self.limit).then(|| n + 1));
        let Ok(before) = taken else { return false };
        self.counts.peak.fetch_max(before + 1, Relaxed);
        self.held += 1;
        true
    }

    pub fn free(&mut self, slots: u32) {
        self.held -= slots;
        self.counts.taken.fetch_sub(slots, Relaxed);
    }

    pub fn free_all(&mut self) {
        self.free(self.held);
    }
}

impl Drop for HeldSlots {
    fn drop(&mut self) {
        self.free_all();
    }
}
