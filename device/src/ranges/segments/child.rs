//! The child grid that shares out long strips evenly.
//!
//! Where a cut between two spans falls in a strip, the warps on both sides may leave totals in memory. The last
//! warp to end its part of a strip combines them all.

use dynpar_macros::kernel;

use super::layout::Layout;
use super::together::run_together;
use super::{Cells, Total};
use crate::abi::Captured;
use crate::atomic::Ordering::Relaxed;
use crate::ranges::job::Job;
use crate::ranges::launch::{Child, Plan, own_frame};
use crate::ranges::spans::{Aligned, Entry, Part, Spans, count_steps, gather};
use crate::runtime::Scope;
use crate::runtime::context::outcome_word;
use crate::runtime::kernel::Kernel;
use crate::tuning::{RANGE_WARPS, STRIP_BLOCKS};
use crate::warp::{self, FULL_MASK, WARP_SIZE};
use crate::{sys, thread};

#[repr(C, align(16))]
struct Strip<C> {
    /// The steps of the strips before it.
    first: u64,
    steps_done: u32,
    start: u32,
    len: u32,
    segment: u32,
    layout: Layout,
    cells: C,
}

impl<C> Entry for Strip<C> {
    #[inline(always)]
    unsafe fn first(strip: *const Self) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { (*strip).first }
    }

    #[inline(always)]
    unsafe fn steps(strip: *const Self) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { (*strip).layout.steps((*strip).len) }
    }
}

/// The totals that are left at the end of a span, with a place for each lane of a group.
#[repr(C)]
struct Cut<T> {
    /// Of that span's part of the strip, if the strip starts in it.
    before: [Aligned<T>; WARP_SIZE as usize],
    /// Of the next span's part.
    after: [Aligned<T>; WARP_SIZE as usize],
}

/// Hands a strip to the child grid. It must have rows. False if there is no room or no slot.
#[inline(never)]
pub fn enqueue<C: Cells>(layout: Layout, segment: u32, start: u32, len: u32, &mut cells: &mut C) -> bool {
    sys::mark_cold();
    const {
        assert!(
            align_of::<(Strip<C>, Total<C>)>() <= 16,
            "captures and totals may be aligned to 16 bytes at most"
        )
    };
    let child: &Child = &const {
        Child {
            info: strips::<C>::INFO,
            single_info: strips::<C>::INFO,
            blocks_per_multiprocessor: STRIP_BLOCKS,
            block_warps: RANGE_WARPS,
            range_bytes: size_of::<Strip<C>>() as u32,
            total_bytes: size_of::<Cut<Total<C>>>() as u32,
            has_large_totals: C::Job::REDUCES,
        }
    };
    // SAFETY: only a `Scope` leads here. The room is this thread's, and is written whole.
    unsafe {
        let room = child.reserve(sys::address_of(strips::<C>::entry()), layout.steps(len));
        if !room.address.is_null() {
            let strip = Strip { first: room.first_step, steps_done: 0, start, len, segment, layout, cells };
            room.address.cast::<Strip<C>>().write(strip);
        }
        !room.address.is_null()
    }
}

#[kernel(max_threads = 256, min_blocks = 4)]
fn strips<C: Cells>(scope: Scope, plan: Captured<Plan>) {
    let Plan { site, totals, warps } = plan.0;
    let cuts = if totals.is_null() { own_frame() } else { totals }.cast::<Cut<Total<C>>>();
    // SAFETY: `enqueue` launched this grid as a tail launch of the one that filled the site with such strips. The plan has
    // room for a cut after each span but the last, and each warp runs the span of its own number.
    unsafe {
        let len = (*site).len();
        if thread::first() {
            outcome_word!(queued_ranges).fetch_add(len.into(), Relaxed);
        }
        let spans = Spans::new(len, |nth| (*site).range::<Strip<C>>(nth), warps as u32).with_few_cuts();
        spans.each_part(
            thread::index_1d() / WARP_SIZE,
            #[inline(always)]
            |strip, part| _ = run_part(scope, strip, part, cuts),
        );
    }
}

/// Runs a part of a strip, and the strip's last closures if no other part is left. Gives nothing if a lane has panicked.
///
/// # Safety
///
/// The whole warp must call it with a part that [`Spans`] gave it, and `cuts` must be the room that all spans share.
#[inline(always)]
unsafe fn run_part<C: Cells>(
    scope: Scope,
    strip: *mut Strip<C>,
    part: Part,
    cuts: *mut Cut<Total<C>>,
) -> Option<()> {
    // SAFETY: the caller's promise. Of a strip only `steps_done` changes. A span ends inside one strip at most, and
    // starts inside one at most, so each place of a cut has one writer. The last to count its steps has seen them all.
    unsafe {
        let (layout, all_steps) = ((*strip).layout, Strip::steps(strip));
        let cell = layout.cell_in((*strip).segment);
        let skipped = part.skipped * layout.groups();
        let len = ((*strip).len - skipped).min(part.steps.saturating_mul(layout.groups()));
        let mut total = run_together(scope, layout, cell, (*strip).start + skipped, len, &(*strip).cells)?;
        if !C::Job::REDUCES {
            return Some(());
        }
        if part.steps < all_steps {
            let place = layout.place() as usize;
            let before = |cut: u32| &raw mut (*cuts.add(cut as usize)).before[place];
            let after = |cut: u32| &raw mut (*cuts.add(cut as usize)).after[place];
            if layout.group() == 0 {
                *if part.skipped == 0 { before(part.own) } else { after(part.own - 1) } = Aligned(total);
            }
            warp::sync_warp(FULL_MASK);
            if !count_steps(&raw mut (*strip).steps_done, part.steps, all_steps, || ()) {
                return Some(());
            }
            let (first, last) = part.span.warps_of((*strip).first, all_steps);
            let later = gather::<C::Job>(layout.group(), layout.groups(), last - first, |nth| {
                (*after(first + nth)).0
            });
            total = C::Job::merge((*before(first)).0, layout.merge_groups::<C::Job>(later));
        }
        if cell.exists && layout.group() == 0 {
            // Reading them again spares the registers that would hold the last closure.
            (&raw const (*strip).cells).read_volatile().job(cell.segment, cell.column).finish(total);
        }
        Some(())
    }
}
