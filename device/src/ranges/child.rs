//! The child grid that runs ranges for which their own grid has too few threads.
//!
//! Their steps of 32 indices are laid end to end, and warps take equal spans of them. Where spans cut a
//! reduction, each warp leaves its total in memory, and the last to do so combines them all.

use core::mem::{MaybeUninit, offset_of};

use dynpar_macros::kernel;

use super::job::Job;
use super::launch::{Child, Plan, own_frame};
use super::steps::{reduce_warp, run_steps};
use crate::abi::{Captured, MAX_ARG_BYTES, SHORT_WORDS};
use crate::atomic::Atomic;
use crate::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::runtime::Scope;
use crate::runtime::context::outcome_word;
use crate::runtime::kernel::Kernel;
use crate::sharing::is_whole_warp;
use crate::sharing::offer::on_one_lane;
use crate::sharing::stage;
use crate::tuning::{LOOP_BLOCKS, NESTED_BLOCKS, NESTED_SPANS, NESTED_WARPS, RANGE_WARPS, REDUCTION_BLOCKS};
use crate::warp::{self, FULL_MASK, WARP_SIZE};
use crate::{sys, thread};

#[repr(C, align(16))]
struct Queued<J: Job> {
    first_step: u64,
    start: u32,
    len: u32,
    /// In the last range of a nested loop, it counts the spans that the grid has claimed instead.
    steps_done: u32,
    /// Of what has run elsewhere, and then of the range's first span too.
    total: Aligned<J::Total>,
    job: J,
}

/// What a grid with one range keeps in its frame.
#[repr(C)]
struct Single<J: Job> {
    plan: MaybeUninit<Plan>,
    range: Queued<J>,
    /// Makes it too long for the frame's room for short arguments.
    _padding: MaybeUninit<[u8; 16]>,
}

/// Lets a packed value move as words.
#[repr(C, align(4))]
#[derive(Clone, Copy)]
struct Aligned<T>(T);

/// Tells the calls of one grid apart.
#[inline(always)]
pub fn code<J: Job>() -> *const () {
    sys::address_of(ranges::<J>::entry())
}

/// Hands a range that is not empty to a child grid, with the `total` of any part of it that has run.
/// False if there is neither room nor a slot, or if it is better left to the `lanes` that would then run it.
#[inline(always)]
pub fn enqueue<J: Job>(start: u32, len: u32, job: J, total: J::Total, lanes: u32) -> bool {
    const { assert!(align_of::<Queued<J>>() <= 16, "captures and totals may be aligned to 16 bytes at most") };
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
        }
    };
    let queued = |first_step| Queued { first_step, start, len, steps_done: 0, total: Aligned(total), job };
    let steps = len.div_ceil(WARP_SIZE);
    // SAFETY: only a `Scope` leads here. The room is this thread's, and is written whole.
    unsafe {
        let room = child.reserve(code::<J>(), steps);
        if !room.address.is_null() {
            room.address.cast::<Queued<J>>().write(queued(room.first_step));
            return true;
        }
        let mut single =
            Single { plan: MaybeUninit::uninit(), range: queued(0), _padding: MaybeUninit::uninit() };
        size_of::<Single<J>>() <= MAX_ARG_BYTES
            && child.launch_single(code::<J>(), (&raw mut single).cast(), steps, room.first_step, lanes)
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

/// The steps of each warp: `units << shift`.
///
/// A 64-bit division is a call, whose registers every kernel that makes it must reserve.
#[derive(Clone, Copy)]
struct Span {
    units: u32,
    shift: u32,
}

impl Span {
    /// At least as many steps as overlap their loads.
    #[inline(always)]
    fn new<J: Job>(steps: u64, warps: u32) -> Self {
        let shift = (u64::BITS - steps.leading_zeros()).saturating_sub(31);
        let units = (steps >> shift) as u32 / warps + 1;
        Self { units: if J::NESTS { units } else { units.next_multiple_of(4) }, shift }
    }

    #[inline(always)]
    fn steps(self) -> u64 {
        u64::from(self.units) << self.shift
    }

    #[inline(always)]
    fn warp_of(self, step: u64) -> u32 {
        (step >> self.shift) as u32 / self.units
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
        let last = range(len - 1);
        let steps = (*last).first_step + u64::from((*last).len.div_ceil(WARP_SIZE));
        // A nested body's cost varies too much for equal shares, so its warps claim one short span after another.
        let warps = plan.warps as u32;
        let span = Span::new::<J>(steps, if J::NESTS { warps * NESTED_SPANS } else { warps });
        let mut own = thread::index_1d() / WARP_SIZE;
        // The last block may have warps to spare.
        if J::NESTS && own >= warps {
            return;
        }
        loop {
            let step = u64::from(own) * span.steps();
            if step >= steps {
                return;
            }
            let mut nth = find(len, |nth| (*range(nth)).first_step <= step);
            let mut skipped = (step - (*range(nth)).first_step) as u32;
            let mut left = span.steps().min(steps - step);
            while left > 0 && is_whole_warp() {
                let range = range(nth);
                let steps = left.min(((*range).len.div_ceil(WARP_SIZE) - skipped).into()) as u32;
                let total = run_part(scope, range, skipped, steps);
                if J::REDUCES && is_whole_warp() {
                    let in_frame = own_frame().add(if site.is_some() { 0 } else { size_of::<Single<J>>() });
                    let totals = if plan.totals.is_null() { in_frame } else { plan.totals };
                    contribute(range, totals.cast(), span, skipped, steps, total);
                }
                (nth, skipped, left) = (nth + 1, 0, left - u64::from(steps));
            }
            if !J::NESTS || !is_whole_warp() {
                return;
            }
            const { assert!(!(J::NESTS && J::REDUCES)) };
            own = warps + on_one_lane(|| Atomic::global(&raw mut (*last).steps_done).fetch_add(1, Relaxed));
        }
    }
}

/// The last of `len` ranges that `has_begun`, by a search that looks at 32 at a time. The whole warp calls it.
#[inline(always)]
fn find(mut len: u32, has_begun: impl Fn(u32) -> bool) -> u32 {
    let mut low = 0;
    while len > 1 {
        let stride = len.div_ceil(WARP_SIZE);
        let probe = warp::lane_id() * stride;
        let passed =
            (warp::ballot(FULL_MASK, probe < len && has_begun(low + probe)).count_ones() - 1) * stride;
        (low, len) = (low + passed, stride.min(len - passed));
    }
    low
}

/// Runs `steps` steps of a range, after the first `skipped`.
///
/// # Safety
///
/// The whole warp must call it, with a queued range that has those steps.
#[inline(always)]
unsafe fn run_part<J: Job>(scope: Scope, range: *mut Queued<J>, skipped: u32, steps: u32) -> J::Total {
    // SAFETY: the caller's promise.
    let (job, start, len) = unsafe { ((*range).job, (*range).start, (*range).len) };
    // Only the range's last step can lack indices, and then only for the higher lanes.
    let lacks_last = skipped + steps > len / WARP_SIZE && warp::lane_id() >= len % WARP_SIZE;
    reduce_warp::<J>(run_steps(scope, start + skipped * WARP_SIZE, steps - u32::from(lacks_last), &job))
}

/// Adds the `total` of some steps to a range's, and runs its continuation if they were the last.
///
/// # Safety
///
/// As for [`run_part`], and `totals` must have room for each warp but the first.
#[inline(always)]
unsafe fn contribute<J: Job>(
    range: *mut Queued<J>,
    totals: *mut Aligned<J::Total>,
    span: Span,
    skipped: u32,
    steps: u32,
    mut total: J::Total,
) {
    // SAFETY: the caller's promise. Only the warp with a range's first step writes its `total`, and a span
    // starts inside at most one range. The last to count its steps has seen the others' writes.
    unsafe {
        let all_steps = (*range).len.div_ceil(WARP_SIZE);
        if skipped == 0 {
            total = J::merge((*range).total.0, total);
        }
        if steps < all_steps {
            warp::sync_warp(FULL_MASK);
            let is_last = on_one_lane(|| {
                let own = (thread::index_1d() / WARP_SIZE) as usize;
                *if skipped == 0 { &raw mut (*range).total } else { totals.add(own - 1) } = Aligned(total);
                let done = Atomic::global(&raw mut (*range).steps_done);
                // An acquire empties the cache, so only the last warp makes one.
                u32::from(
                    done.fetch_add(steps, Release) + steps == all_steps && done.load(Acquire) == all_steps,
                )
            });
            if is_last == 0 {
                return;
            }
            warp::sync_warp(FULL_MASK);
            let first_step = (*range).first_step;
            let (first, last) =
                (span.warp_of(first_step), span.warp_of(first_step + u64::from(all_steps - 1)));
            total = J::merge((*range).total.0, gather::<J>(totals.add(first as usize), last - first));
        }
        if warp::lane_id() == 0 {
            // Reading it again spares the registers that would hold the continuation.
            (&raw const (*range).job).read_volatile().finish(total);
        }
    }
}

/// Combines `len` totals on a whole warp.
///
/// # Safety
///
/// They must be written, and stay so.
#[inline(always)]
unsafe fn gather<J: Job>(totals: *const Aligned<J::Total>, len: u32) -> J::Total {
    // SAFETY: the caller's promise.
    let at = |nth: u32| if nth < len { unsafe { *totals.add(nth as usize) }.0 } else { J::NOTHING };
    let (mut total, mut nth) = (J::NOTHING, warp::lane_id());
    while nth < len {
        let [a, b, c, d] = [0, 1, 2, 3].map(|step| at(nth + step * WARP_SIZE));
        total = J::merge(total, J::merge(J::merge(a, b), J::merge(c, d)));
        nth += 4 * WARP_SIZE;
    }
    reduce_warp::<J>(total)
}
