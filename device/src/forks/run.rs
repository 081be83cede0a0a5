//! A *run*: the roots that one grid has started at one call of `recurse`, and what their workers share.

use bytemuck::Zeroable;

use super::cell::Recursion;
use super::pool::{self, Pool};
use crate::atomic::Atomic;
use crate::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::runtime::{Scope, failure};
use crate::sharing::gifts::{MAX_WORKERS, Requests};
use crate::sharing::site::{self, Room, Site};
use crate::sys::check::Fork;
use crate::sys::on_cpu;
use crate::tuning::{BYTES_PER_WORKER, WORKERS};

#[repr(C, align(16))]
pub struct Root<R: Recursion> {
    pub recursion: R,
    pub task: R::Task,
    /// Not 0 once a task has stopped the recursion. The first to do so writes `last_word`.
    pub is_stopped: u32,
    pub last_word: R::Value,
    pub fork: Fork,
}

impl<R: Recursion> Root<R> {
    #[inline(always)]
    pub fn new(recursion: R, task: R::Task, fork: Fork) -> Self {
        Self { recursion, task, is_stopped: 0, last_word: R::Value::zeroed(), fork }
    }
}

/// The [`Requests`] follow it.
#[repr(C, align(128))]
struct Counts {
    /// Roots that workers have asked for, and that have their values.
    claimed: u32,
    finished: u32,
    /// Workers that have left.
    gone: u32,
    /// Not 0 once any root has been stopped.
    has_stops: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Run {
    pub pool: Pool,
    site: *const Site,
    counts: *mut Counts,
    workers: u64,
}

// SAFETY: it points to the arena, which every grid of a launch may use.
unsafe impl Send for Run {}

macro_rules! count {
    ($run:expr, $field:ident) => {
        // SAFETY: the counts last until every worker has left, and workers only use them atomically.
        unsafe { Atomic::global(&raw mut (*$run.counts).$field) }
    };
}

/// Room for a root in the running grid's run for `code`. Whoever makes the run calls `launch`.
///
/// # Safety
///
/// `code` must stand for `R` alone, and the caller must write the root.
#[inline(always)]
pub unsafe fn reserve_root<R: Recursion>(
    scope: Scope,
    code: *const (),
    launch: impl FnOnce(Run),
) -> Option<*mut Root<R>> {
    const { assert!(align_of::<Root<R>>() <= 16, "tasks, values and captures may be aligned to 16 bytes at most") };
    // Otherwise every later caller would try to make the site, one after another, and overflow the account.
    (!pool::has_run_out()).then_some(())?;
    let make_run = |site: *mut Site| {
        let workers = (u32::from(scope.multiprocessors) * WORKERS)
            .min(pool::bytes() / BYTES_PER_WORKER)
            .clamp(1, MAX_WORKERS);
        on_cpu!(let workers = if crate::sys::is_direct() { 1 } else { workers };);
        let zeros = size_of::<Counts>() as u32 + Requests::BIT_BYTES;
        let Some(memory) = Pool::allocate(u64::from(zeros + 4 * workers)) else { return false };
        // SAFETY: it was just allocated, in whole lines of 128 bytes.
        (0..zeros / 16).for_each(|nth| unsafe { memory.cast::<u128>().add(nth as usize).write_volatile(0) });
        launch(Run { pool: Pool::here(), site, counts: memory.cast(), workers: workers.into() });
        true
    };
    let bytes = size_of::<Root<R>>() as u32;
    // SAFETY: the caller's promise, and it has a `Scope`.
    let site = unsafe { site::find_or_make::<Pool>(code, bytes, make_run) }?;
    // SAFETY: the same.
    let room = unsafe { site::reserve::<Pool>(site, bytes, 1) };
    // SAFETY: it is the running grid's.
    let is_full = || unsafe { site::is_full(site) };
    crate::runtime::require!(
        room.is_some() || !is_full(),
        "a grid can start 8 million roots at one call of `recurse`"
    );
    room.map(|(address, _)| address.cast())
}

impl Run {
    #[inline(always)]
    pub fn workers(self) -> u32 {
        self.workers as u32
    }

    #[inline(always)]
    pub fn requests(self) -> Requests {
        // SAFETY: `reserve_root` made room for them, and callers give only their blocks' numbers and set bits.
        unsafe { Requests::new(self.counts.add(1).cast()) }
    }

    #[inline(always)]
    pub fn roots(self) -> u32 {
        // SAFETY: workers start after the grid that filled the site, so nothing writes it now.
        unsafe { &*self.site }.len()
    }

    /// `nth` is below [`roots`](Self::roots).
    #[inline(always)]
    pub fn root<R: Recursion>(self, nth: u32) -> *mut Root<R> {
        // SAFETY: as for `roots`.
        unsafe { &*self.site }.range(nth)
    }

    /// The first of `count` roots that are now the caller's, as far as they exist.
    #[inline(always)]
    pub fn claim_roots(self, count: u32) -> u32 {
        count!(self, claimed).fetch_add(count, Relaxed)
    }

    #[inline(always)]
    pub fn finish_roots(self, count: u32) {
        count!(self, finished).fetch_add(count, Relaxed);
    }

    /// Whether all `roots` have their values, or never will.
    #[inline(always)]
    pub fn is_over(self, roots: u32) -> bool {
        (count!(self, finished).load(Relaxed) == roots) | failure::any_panic() | pool::has_run_out()
    }

    /// Only speed depends on it.
    #[inline(always)]
    pub fn has_stops(self) -> Atomic<u32> {
        count!(self, has_stops)
    }

    /// A worker's last step. The last worker gives the memory back.
    #[inline(always)]
    pub fn leave(self) {
        let gone = count!(self, gone);
        if gone.fetch_add(1, Release) + 1 == self.workers() && gone.load(Acquire) == self.workers() {
            pool::end_run();
        }
    }
}
