//! Who is running on this core, in whose code, and in what kind of run.
//!
//! Every use of a view or an index asks, so each answer is one load away, and most questions are one test of one word.

use std::cell::Cell;

/// Whose code a thread is in. Each is a bit of [`Status::bits`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Role {
    /// A kernel's own.
    Kernel = 1 << 1,
    /// The scheduler's, which a user's code has called.
    Scheduler = 1 << 2,
    /// A closure that any thread may run.
    Body = 1 << 3,
    /// A closure that all threads of a block run.
    BlockTask = 1 << 4,
    /// The code between steps.
    BetweenSteps = 1 << 5,
}

/// No kernel is running.
pub(crate) const OUTSIDE: u32 = 1;
const ROLES: u32 = 0b11_1110;
/// The scheduler has called the running code, and may have other lanes waiting for this one.
pub(crate) const IN_CLOSURE: u32 = Role::Body as u32 | Role::BlockTask as u32 | Role::BetweenSteps as u32;
pub(crate) const DIRECT: u32 = 1 << 6;
pub(crate) const CHECKED: u32 = 1 << 7;
/// A thread counts its atomics, to give up its turn or to look at the clock.
pub(crate) const COUNTS: u32 = 1 << 8;
/// The block has more than one row of threads.
pub(crate) const SHAPED: u32 = 1 << 9;

/// Gives the thread its earlier role back when it is dropped.
#[must_use]
pub struct Assumed(u32);

pub(crate) struct Status {
    pub bits: Cell<u32>,
    /// The running thread's number in its block.
    pub thread: Cell<u32>,
    /// The block's threads while they run one after another, unseen by its schedule. It is 0 once any has waited.
    pub straight: Cell<u32>,
    pub block_idx: Cell<[u32; 3]>,
    pub block_dim: Cell<[u32; 3]>,
    pub grid_dim: Cell<[u32; 3]>,
}

thread_local! {
    static STATUS: Status = const {
        Status {
            bits: Cell::new(OUTSIDE),
            thread: Cell::new(0),
            straight: Cell::new(0),
            block_idx: Cell::new([0; 3]),
            block_dim: Cell::new([0; 3]),
            grid_dim: Cell::new([0; 3]),
        }
    };
}

#[inline(always)]
pub(crate) fn status<R>(look: impl FnOnce(&Status) -> R) -> R {
    STATUS.with(look)
}

#[inline]
pub(crate) fn bits() -> u32 {
    status(|status| status.bits.get())
}

#[inline]
pub(crate) fn has_any(wanted: u32) -> bool {
    bits() & wanted != 0
}

#[inline]
pub(crate) fn set_bits(bits: u32) {
    status(|status| status.bits.set(bits));
}

impl Role {
    /// Whether it is the calling thread's.
    #[inline]
    pub fn is_current(self) -> bool {
        has_any(self as u32)
    }

    /// Makes it the thread's, until the result is dropped.
    #[inline]
    pub fn assume(self) -> Assumed {
        let before = bits();
        self.take_over();
        Assumed(before)
    }

    /// The same for as long as the role that it replaces would have lasted.
    #[inline]
    pub fn take_over(self) {
        set_bits(bits() & !ROLES | self as u32);
    }
}

impl Drop for Assumed {
    #[inline]
    fn drop(&mut self) {
        set_bits(self.0);
    }
}
