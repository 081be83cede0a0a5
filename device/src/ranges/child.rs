//! The child grid that runs ranges for which their own grid has too few threads.

use core::mem::{MaybeUninit, offset_of};

use dynpar_macros::kernel;

use super::job::Job;
use super::launch::{Child, Plan, own_frame};
use super::nested;
use super::spans::{Aligned, Queued, Spans};
use super::steps::Pace;
use crate::abi::{Captured, MAX_ARG_BYTES, SHORT_WORDS};
use crate::atomic::Ordering::Relaxed;
use crate::runtime::Scope;
use crate::runtime::context::outcome_word;
use crate::runtime::kernel::Kernel;
use crate::sharing::stage;
use crate::tuning::{LOOP_BLOCKS, NESTED_BLOCKS, NESTED_WARPS, RANGE_WARPS, REDUCTION_BLOCKS};
use crate::warp::WARP_SIZE;
use crate::{sys, thread};

/// What a grid with one range keeps in its frame.
#[repr(C)]
struct Single<J: Job> {
    plan: MaybeUninit<Plan>,
    range: Queued<J>,
    /// Makes it too long for the frame's room for short arguments.
    _padding: MaybeUninit<[u8; 16]>,
}

/// Tells the calls of one grid apart.
#[inline(always)]
pub fn code<J: Job>() -> *const () {
    sys::address_of(ranges::<J>::entry())
}

/// Hands a range that is not empty to a child grid, with the `total` of any part of it that has run.
/// False if there is neither room nor a slot, or if it is better left to the `lanes` that would then run it.
#[inline(always)]
pub fn enqueue<J: Job>(start: u32, len: u32, job: J, total: J::Total, lanes: u32) -> bool {
    const { assert!(size_of::<Single<J>>() > 8 * SHORT_WORDS) };
    let child: &Child = &const {
        Child {
            info: ranges::<J>::INFO,
            single_info: &const { ranges::<J>::INFO.keeping(size_of::<Single<J>>()) },
            blocks_per_multiprocessor: match (J::REDUCES, J::NESTS) {
                (true, _) => REDUCTION_BLOCKS,
                (_, true) => NESTED_BLOCKS,
                _ => LOOP_BLOCKS,
            },
            block_warps: if J::NESTS { NESTED_WARPS } else { RANGE_WARPS },
            range_bytes: size_of::<Queued<J>>() as u32,
            total_bytes: if J::REDUCES { size_of::<Aligned<J::Total>>() as u32 } else { 0 },
            has_large_totals: false,
        }
    };
    let queued = |first_step| Queued::new(first_step, start, len, total, job);
    // A site adds up steps, but for a nested loop single indices.
    let (steps, per_step) = (len.div_ceil(WARP_SIZE), if J::NESTS { WARP_SIZE.into() } else { 1 });
    // SAFETY: only a `Scope` leads here. The room is this thread's, and is written whole.
    unsafe {
        let room = child.reserve(code::<J>(), if J::NESTS { len } else { steps });
        if !room.address.is_null() {
            room.address.cast::<Queued<J>>().write(queued(room.first_step));
            return true;
        }
        let mut single =
            Single { plan: MaybeUninit::uninit(), range: queued(0), _padding: MaybeUninit::uninit() };
        size_of::<Single<J>>() <= MAX_ARG_BYTES
            && child.launch_single(
                code::<J>(),
                (&raw mut single).cast(),
                steps,
                room.first_step / per_step,
                lanes,
            )
    }
}

#[kernel(max_threads = 320, min_blocks = 4)]
fn ranges<J: Job>(scope: Scope, plan: Captured<Plan>) {
    // A reduction seldom pushes tasks, and its loads want the cache that a stage would take.
    if !J::REDUCES {
        if thread::first_in_block() {
            stage::open();
        }
        thread::sync_threads();
    }
    // SAFETY: `enqueue` launched this grid with this plan.
    unsafe { run_span::<J>(scope, plan.0) };
    if !J::REDUCES {
        stage::flush();
    }
}

/// # Safety
///
/// `plan` must be the running grid's, for ranges of this type.
#[inline(always)]
unsafe fn run_span<J: Job>(scope: Scope, plan: Plan) {
    // SAFETY: a site's child is a tail launch of the grid that filled it, so nothing writes it now. Of a range,
    // only `total` and `steps_done` change.
    unsafe {
        let site = plan.site.as_ref();
        let single = || own_frame().add(offset_of!(Single<J>, range)).cast::<Queued<J>>();
        let range = |nth| site.map_or_else(single, |site| site.range::<Queued<J>>(nth));
        let len = site.map_or(1, |site| site.len());
        if thread::first() {
            outcome_word!(queued_ranges).fetch_add(len.into(), Relaxed);
        }
        let (own, warps) = (thread::index_1d() / WARP_SIZE, plan.warps as u32);
        let totals = || {
            let in_frame = own_frame().add(if site.is_some() { 0 } else { size_of::<Single<J>>() });
            if plan.totals.is_null() { in_frame } else { plan.totals }
        };
        const { assert!(!(J::NESTS && J::REDUCES)) };
        if !J::NESTS {
            Spans::new(len, range, warps).run(scope, Pace::Long, own, totals);
        } else if own < warps {
            nested::run(scope, len, range, own, warps);
        }
    }
}
