//! What the scheduler knows of each grid of an epoch.

use core::mem::offset_of;

use crate::abi::{
    Arena, Capacity, Frame, Header, KernelInfo, MAX_ARG_BYTES, Order, PARKED, ROOT_SLOT, Record, SHORT_WORDS,
    UNDECIDED,
};
use crate::atomic::Atomic;
use crate::atomic::Ordering::Relaxed;
use crate::runtime::context;
use crate::sys::{self, ArgWord};
use crate::thread;

/// In `blocked_by`: the grid itself queued a launch.
const ITSELF: u32 = u32::MAX;

/// A frame of a live arena.
#[derive(Clone, Copy)]
pub struct FrameRef {
    arena: *mut Arena,
    slot: u32,
}

macro_rules! atomic_field {
    ($frame:expr, $($field:tt)+) => {
        // SAFETY: the arena is live, and while grids run this field is only used atomically.
        unsafe { Atomic::global(&raw mut (*$frame.as_ptr()).$($field)+) }
    };
}

impl FrameRef {
    /// # Safety
    ///
    /// The header must have an arena, and the result must not outlive the thread.
    #[inline(always)]
    pub unsafe fn of(header: &Header) -> Self {
        Self { arena: header.arena, slot: header.slot }
    }

    /// The frame of any other slot of the arena. `slot` is below the budget.
    #[inline(always)]
    pub(super) fn sibling(self, slot: u32) -> Self {
        Self { slot, ..self }
    }

    #[inline(always)]
    fn as_ptr(self) -> *mut Frame {
        // SAFETY: slots stay below the budget.
        unsafe { Arena::frame(self.arena, self.slot) }
    }

    /// Where the frame keeps arguments of this many words.
    #[inline(always)]
    pub(super) fn args(self, words: u32) -> *mut ArgWord {
        if words as usize <= SHORT_WORDS {
            return self.as_ptr().wrapping_byte_add(offset_of!(Frame, short_args)).cast();
        }
        self.long_args()
    }

    /// Room for `MAX_ARG_BYTES`, aligned to 16. A grid with no gate may use what its arguments leave.
    #[inline(always)]
    pub fn long_args(self) -> *mut ArgWord {
        self.arena
            .wrapping_byte_add(Capacity::ARGS_OFFSET as usize + self.slot as usize * MAX_ARG_BYTES)
            .cast()
    }

    /// The head of the running grid's list of sites.
    #[inline(always)]
    pub fn sites(self) -> Atomic<u32> {
        if self.slot != ROOT_SLOT {
            return atomic_field!(self, sites);
        }
        // SAFETY: part of a field of the live outcome, which is only used so.
        unsafe { Atomic::global((&raw mut (*context::outcome()).root_sites).cast()) }
    }

    /// All that a grid needs of its frame where no drain will look at it.
    #[inline(always)]
    pub(super) fn fill_undrained(self, parent_kernel: *const KernelInfo) {
        atomic_field!(self, sites).store(0, Relaxed);
        // SAFETY: the launcher owns the slot, and has not launched its grid yet.
        unsafe { (*self.as_ptr()).record.parent_kernel = parent_kernel };
    }

    #[inline(always)]
    pub fn crew(self, nth: u32) -> Atomic<u64> {
        atomic_field!(self, crew[nth as usize % 4])
    }

    #[inline(always)]
    pub(super) fn parent(self) -> Atomic<u32> {
        atomic_field!(self, parent)
    }

    #[inline(always)]
    pub(super) fn blocked_by(self) -> Atomic<u32> {
        atomic_field!(self, blocked_by)
    }

    #[inline(always)]
    pub(super) fn gate(self) -> Atomic<u32> {
        atomic_field!(self, gate)
    }

    /// # Safety
    ///
    /// The caller must own the slot, and not have launched its grid yet.
    #[inline(always)]
    pub(super) unsafe fn fill(self, parent: u32, record: Record, order: Order) {
        // SAFETY: the caller's promise.
        unsafe {
            (*self.as_ptr()).parent = parent;
            (*self.as_ptr()).order = order;
            (*self.as_ptr()).record = record;
            (*self.as_ptr()).sites = 0;
        }
    }

    /// Forgets a launch that CUDA refused.
    #[inline(always)]
    pub(super) fn abandon(self) {
        // SAFETY: no grid has this frame, so the launcher is alone with it.
        unsafe { (*self.as_ptr()).record.kernel = core::ptr::null() };
    }

    /// Counts a tail launch that the grid is about to make, and returns how many came before it.
    #[inline(always)]
    pub(super) fn announce_tail(self) -> u32 {
        let tails = atomic_field!(self, tails);
        if thread::grid_dim().volume() > 1 {
            return tails.fetch_add(1, Relaxed);
        }
        // A grid of one block counts in shared memory, so the thread need not wait for global memory's reply.
        let position = context::tails().fetch_add(1, Relaxed);
        tails.fetch_max(position + 1, Relaxed);
        position
    }

    #[inline(always)]
    pub(super) fn tails(self) -> u32 {
        atomic_field!(self, tails).load(Relaxed)
    }

    /// Marks this grid and the frames above it as having work that CUDA does not know of.
    #[inline(always)]
    pub(super) fn block(self) {
        let (mut frame, mut cause) = (self, ITSELF);
        loop {
            // *Marks reach*: the thread that marked a frame first goes on to its ancestors, and that frame's
            // grid is not complete until it has. So any other thread can stop there.
            let mark = frame.blocked_by();
            if mark.load(Relaxed) != 0
                || mark.compare_exchange(0, cause, Relaxed).is_err()
                || frame.slot == ROOT_SLOT
            {
                return;
            }
            cause = frame.slot;
            frame = frame.sibling(frame.parent().load(Relaxed));
        }
    }

    #[inline(always)]
    pub fn stamp_start(self) {
        atomic_field!(self, not_start_ns).fetch_max(!sys::clock_ns(), Relaxed);
    }

    #[inline(always)]
    pub fn stamp_end(self) {
        if sys::active_mask(0).trailing_zeros() == sys::lane() {
            atomic_field!(self, end_ns).fetch_max(sys::clock_ns(), Relaxed);
        }
    }

    /// # Safety
    ///
    /// No grid may be using the frame.
    #[inline(always)]
    pub(super) unsafe fn record(self) -> Record {
        // SAFETY: the caller's promise.
        unsafe { (*self.as_ptr()).record }
    }

    /// Frees the frame, and tells what became of its grid.
    ///
    /// # Safety
    ///
    /// The grid must be complete, and no other thread may be using the frame.
    #[inline(always)]
    pub(super) unsafe fn retire(self) -> Retired {
        // SAFETY: the caller's promise.
        let frame = unsafe { &mut *self.as_ptr() };
        let retired = Retired {
            record: frame.record,
            parked: (frame.gate == PARKED).then_some(frame.order),
            start_ns: !frame.not_start_ns,
            end_ns: frame.end_ns,
        };
        (frame.parent, frame.blocked_by, frame.gate, frame.tails) = (0, 0, UNDECIDED, 0);
        (frame.not_start_ns, frame.end_ns, frame.crew) = (0, 0, [0; 4]);
        frame.record.kernel = core::ptr::null();
        retired
    }
}

pub(super) struct Retired {
    pub record: Record,
    pub parked: Option<Order>,
    pub start_ns: u64,
    pub end_ns: u64,
}
