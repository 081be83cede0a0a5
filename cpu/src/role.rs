//! What the running thread is doing, and what kind of run it is in. Every use of a view asks, so both are one load away.

use std::cell::Cell;

/// Whose code a thread is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A kernel's own.
    Kernel,
    /// The scheduler's, which a user's code has called.
    Scheduler,
    /// A closure that any thread may run.
    Body,
    /// A closure that all threads of a block run.
    BlockTask,
    /// The code between steps.
    BetweenSteps,
}

/// Gives the thread its earlier role back when it is dropped.
#[must_use]
pub struct Assumed(Option<Role>);

/// How a machine runs its kernels.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Style {
    pub is_direct: bool,
    pub is_checked: bool,
    /// Whether a thread counts its atomics, to give up its turn or to look at the clock.
    pub counts: bool,
}

pub(crate) struct Status {
    /// None outside a kernel.
    pub role: Cell<Option<Role>>,
    pub style: Cell<Style>,
}

thread_local! {
    static STATUS: Status = const {
        Status { role: Cell::new(None), style: Cell::new(Style { is_direct: false, is_checked: false, counts: false }) }
    };
}

#[inline(always)]
pub(crate) fn status<R>(look: impl FnOnce(&Status) -> R) -> R {
    STATUS.with(look)
}

impl Role {
    /// The calling thread's. None outside a kernel.
    #[inline(always)]
    pub fn current() -> Option<Self> {
        status(|status| status.role.get())
    }

    /// Makes it the thread's, until the result is dropped. Outside a kernel it does nothing.
    #[inline]
    pub fn assume(self) -> Assumed {
        Assumed(status(|status| status.role.replace(status.role.get().and(Some(self)))))
    }

    /// The same for as long as the role that it replaces would have lasted.
    #[inline]
    pub fn take_over(self) {
        std::mem::forget(self.assume());
    }

    /// Whether the scheduler has called it, and so may have other lanes waiting for this one.
    #[inline]
    pub(crate) fn is_closure(self) -> bool {
        !matches!(self, Self::Kernel | Self::Scheduler)
    }
}

impl Drop for Assumed {
    #[inline]
    fn drop(&mut self) {
        status(|status| status.role.set(self.0));
    }
}
