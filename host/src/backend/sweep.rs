//! The step that follows the launches in a graph, and does on the device what the host does for other launches.
//!
//! A graph's launch has the same outcome in every replay, and the host may not know that a replay has run. So the
//! sweep posts a failed outcome to a mailbox in host memory, repairs what the launch may have damaged, and leaves
//! the outcome clean. `cuda/sweep.ptx` is the same for a GPU.

use std::mem::offset_of;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use bytemuck::{Pod, Zeroable};
use dynpar_device::abi::Outcome;

/// The words at the start of an outcome, which hold its failures.
pub(crate) const HEAD_WORDS: usize = 256;

const _: () = assert!(offset_of!(Outcome, indices) <= 8 * HEAD_WORDS && offset_of!(Outcome, alarm) == 0);

/// One launch's device memory.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Watched {
    pub outcome: Outcome,
    /// Not 0 for each word of the head that means a failure unless it is 0.
    pub failure_mask: [u64; HEAD_WORDS],
    /// The start and end of ranges to zero, up to an end of 0: the first always, and the rest after a failure.
    pub wipes: [[u64; 2]; 512],
    /// Where the outcome's alarm goes. Nothing reads it.
    pub alarm: u64,
}

impl Watched {
    /// The address and the size of each range to zero.
    pub fn wipes(&self) -> impl Iterator<Item = (u64, u64)> {
        self.wipes.iter().take_while(|&&[_, end]| end != 0).map(|&[start, end]| (start, end - start))
    }
}

/// One launch's host memory. It keeps the first failure until the host has taken it.
#[repr(C)]
pub(crate) struct Mailbox {
    pub head: [AtomicU64; HEAD_WORDS],
    pub is_full: AtomicU64,
}

impl Mailbox {
    pub fn take(&self) -> Option<Box<Outcome>> {
        if self.is_full.load(Acquire) == 0 {
            return None;
        }
        let mut outcome = Box::new(Outcome::zeroed());
        let words = bytemuck::cast_slice_mut(std::slice::from_mut(&mut *outcome));
        words.iter_mut().zip(&self.head).for_each(|(word, posted)| *word = posted.load(Relaxed));
        self.is_full.store(0, Release);
        Some(outcome)
    }
}

/// The device addresses of two arrays.
#[derive(Clone, Copy)]
pub(crate) struct Sweep {
    pub watched: u64,
    pub mailboxes: u64,
    pub len: u32,
}

impl Sweep {
    /// # Safety
    ///
    /// The arrays and the ranges to wipe must be host memory that no kernel is using.
    pub(super) unsafe fn run_on_host(self) {
        for nth in 0..self.len as usize {
            // SAFETY: the caller's promise.
            let (watched, mailbox) = unsafe {
                (
                    (self.watched as *const Watched).add(nth).read(),
                    &*(self.mailboxes as *const Mailbox).add(nth),
                )
            };
            let head: &[u64] = bytemuck::cast_slice(std::slice::from_ref(&watched.outcome));
            let has_failed = head.iter().zip(watched.failure_mask).any(|(word, mask)| word & mask != 0);
            if has_failed && mailbox.is_full.load(Acquire) == 0 {
                mailbox.head.iter().zip(head).for_each(|(posted, &word)| posted.store(word, Relaxed));
                mailbox.is_full.store(1, Release);
            }
            for (start, bytes) in watched.wipes().take(if has_failed { usize::MAX } else { 1 }) {
                // SAFETY: the caller's promise.
                unsafe { (start as *mut u8).write_bytes(0, bytes as usize) };
            }
        }
    }
}
