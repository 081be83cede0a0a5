//! Decides whether a grid runs or parks, and opens each block's context.

use super::frame::FrameRef;
use super::slots;
use crate::abi::{Header, KernelInfo, PARKED, RUNS, UNDECIDED};
use crate::atomic::Ordering::Relaxed;
use crate::runtime::context;
use crate::sys::{self, on_cpu};
use crate::thread;

/// The gate of a kernel with no `Scope`. Its threads meet at a barrier only in an ordered stream.
///
/// # Safety
///
/// Every thread calls it first, with its launch's header.
#[inline(always)]
pub unsafe fn flat_grid_runs(header: &Header, kernel: &'static KernelInfo, traced: bool) -> bool {
    if header.flags & (Header::GATES | Header::TRACE) != 0 {
        // SAFETY: a grid with any of these flags has an arena.
        let frame = unsafe { FrameRef::of(header) };
        let mark = frame.sibling(header.parent).blocked_by();
        let parks = if header.flags & Header::TAIL_GATE != 0 {
            tail_parks(frame, header, mark.load(Relaxed))
        } else {
            header.flags & Header::STREAM_GATE != 0
                && sys::barrier_count(thread::first_in_block() && ordered_parks(frame, mark.load(Relaxed)))
                    != 0
        };
        if parks {
            return false;
        }
        if traced && thread::first_in_block() {
            frame.stamp_start();
        }
    }
    context::open_flat(header, kernel);
    true
}

/// The gate of a kernel with a `Scope`. The first thread of each block asks for the others.
///
/// # Safety
///
/// As for [`flat_grid_runs`], and the header must have an arena.
#[inline(always)]
pub unsafe fn scoped_grid_runs(header: &Header, kernel: &'static KernelInfo, traced: bool) -> bool {
    if thread::first_in_block() {
        // SAFETY: the caller's promise.
        let frame = unsafe { FrameRef::of(header) };
        let parent = frame.sibling(header.parent);
        // These accesses to global memory start together, and their latency passes while the context is
        // written.
        let early_ticket = slots::draw_early(header);
        let mark = if header.flags & Header::GATES != 0 { parent.blocked_by().load(Relaxed) } else { 0 };
        let (tails, above) = match header.flags & Header::TAIL_GATE != 0 && thread::first() {
            true => (parent.tails(), parent.parent().load(Relaxed)),
            false => (0, 0),
        };
        context::open_scoped(header, kernel);

        let parks = match header.flags & Header::STREAM_GATE {
            0 => tail_parks(frame, header, mark),
            _ => ordered_parks(frame, mark),
        };
        if tails == 1 {
            // This is the parent's only tail launch, so no later gate reads the parent's mark. Pointing past
            // the parent keeps `block` from walking up a whole chain. Only the first block stores, to avoid
            // contention.
            frame.parent().store(above, Relaxed);
        }
        context::early_ticket().store(early_ticket, Relaxed);
        context::parks().store(parks.into(), Relaxed);
        if traced && !parks {
            frame.stamp_start();
        }
    }
    // There the first thread runs first, and a barrier would cost each of the others a stack.
    on_cpu!(if sys::is_direct() {
        return header.flags & Header::GATES == 0 || context::parks().load(Relaxed) == 0;
    });
    sys::barrier();
    header.flags & Header::GATES == 0 || context::parks().load(Relaxed) == 0
}

/// *One verdict*: nothing else under the parent runs now, so the mark can only change from 0 to this grid's
/// slot. Neither value parks it.
#[inline(always)]
fn tail_parks(frame: FrameRef, header: &Header, mark: u32) -> bool {
    let parks = mark != 0 && mark != header.slot;
    if parks && thread::first() {
        frame.gate().store(PARKED, Relaxed);
    }
    parks
}

/// *One verdict*: a sibling may set the mark at any time, so the first block to ask decides for all.
#[inline(always)]
fn ordered_parks(frame: FrameRef, mark: u32) -> bool {
    let verdict = if mark == 0 { RUNS } else { PARKED };
    frame.gate().compare_exchange(UNDECIDED, verdict, Relaxed).err().unwrap_or(verdict) == PARKED
}
