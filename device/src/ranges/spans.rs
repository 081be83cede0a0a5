//! Shares out a queue of ranges evenly, for a child grid or a team.
//!
//! Their steps of 32 indices are laid end to end, and warps take equal spans of them. Where spans cut a
//! reduction, each warp leaves its total in memory, and the last to do so combines them all.

use super::job::Job;
use super::steps::{Pace, reduce_warp};
use crate::atomic::Atomic;
use crate::atomic::Ordering::{Acquire, Release};
use crate::runtime::Scope;
use crate::sharing::is_whole_warp;
use crate::sharing::offer::on_one_lane;
use crate::warp::{self, FULL_MASK, WARP_SIZE};

#[repr(C, align(16))]
pub struct Queued<J: Job> {
    /// The steps of the ranges before it. For a nested loop, their indices.
    pub first: u64,
    pub start: u32,
    pub len: u32,
    /// In the last range of a nested loop, it counts the spans that the grid has claimed instead.
    pub steps_done: u32,
    /// Of what has run elsewhere, and then of the range's first span too.
    total: Aligned<J::Total>,
    pub job: J,
}

impl<J: Job> Queued<J> {
    /// `total` is that of any part that has run.
    #[inline(always)]
    pub fn new(first: u64, start: u32, len: u32, total: J::Total, job: J) -> Self {
        const { assert!(align_of::<Self>() <= 16, "captures and totals may be aligned to 16 bytes at most") };
        Self { first, start, len, steps_done: 0, total: Aligned(total), job }
    }
}

/// Lets a packed value move as words.
#[repr(C, align(4))]
#[derive(Clone, Copy)]
pub struct Aligned<T>(T);

/// The steps of each warp: `units << shift`.
///
/// A 64-bit division is a call, whose registers every kernel that makes it must reserve.
#[derive(Clone, Copy)]
pub struct Span {
    units: u32,
    shift: u32,
}

impl Span {
    #[inline(always)]
    pub fn new(steps: u64, warps: u32) -> Self {
        let shift = (u64::BITS - steps.leading_zeros()).saturating_sub(31);
        Self { units: (steps >> shift) as u32 / warps + 1, shift }
    }

    #[inline(always)]
    pub fn steps(self) -> u64 {
        u64::from(self.units) << self.shift
    }

    #[inline(always)]
    fn warp_of(self, step: u64) -> u32 {
        (step >> self.shift) as u32 / self.units
    }
}

/// A queue that is complete, cut into spans.
pub struct Spans<F> {
    len: u32,
    range: F,
    steps: u64,
    span: Span,
}

impl<J: Job, F: Fn(u32) -> *mut Queued<J>> Spans<F> {
    /// Cuts `len` ranges into at most `count` spans.
    ///
    /// # Safety
    ///
    /// There must be at least one, and `range` must give the address of each. Only [`run`](Self::run) may write them.
    #[inline(always)]
    pub unsafe fn new(len: u32, range: F, count: u32) -> Self {
        let last = range(len - 1);
        // SAFETY: the caller's promise.
        let steps = unsafe { (*last).first + u64::from((*last).len.div_ceil(WARP_SIZE)) };
        let Span { units, shift } = Span::new(steps, count);
        // At least as many steps as overlap their loads.
        Self { len, range, steps, span: Span { units: units.next_multiple_of(4), shift } }
    }

    /// Runs the span `own`. There may be none.
    ///
    /// # Safety
    ///
    /// The whole warp must call it, and no other warp for that span. `totals` must give the same room to all, with a
    /// total for each span but the first.
    #[inline(always)]
    pub unsafe fn run(&self, scope: Scope, pace: Pace, own: u32, totals: impl Fn() -> *mut u8) {
        let Self { len, ref range, steps, span } = *self;
        let step = u64::from(own) * span.steps();
        if step >= steps {
            return;
        }
        // SAFETY: the promises made here and to `new`. Of a range, only `total` and `steps_done` change.
        unsafe {
            let mut nth = find(len, |nth| (*range(nth)).first <= step);
            let mut skipped = (step - (*range(nth)).first) as u32;
            let mut left = span.steps().min(steps - step);
            while left > 0 && is_whole_warp() {
                let range = range(nth);
                let steps = left.min(((*range).len.div_ceil(WARP_SIZE) - skipped).into()) as u32;
                let total = run_part(scope, pace, range, skipped, steps);
                if J::REDUCES && is_whole_warp() {
                    contribute(range, totals().cast(), span, own, skipped, steps, total);
                }
                (nth, skipped, left) = (nth + 1, 0, left - u64::from(steps));
            }
        }
    }
}

/// The last of `len` ranges that `has_begun`, by a search that looks at 32 at a time. The whole warp calls it.
#[inline(always)]
pub fn find(mut len: u32, has_begun: impl Fn(u32) -> bool) -> u32 {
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
unsafe fn run_part<J: Job>(
    scope: Scope,
    pace: Pace,
    range: *mut Queued<J>,
    skipped: u32,
    steps: u32,
) -> J::Total {
    // SAFETY: the caller's promise.
    let (job, start, len) = unsafe { ((*range).job, (*range).start, (*range).len) };
    // Only the range's last step can lack indices, and then only for the higher lanes.
    let lacks_last = skipped + steps > len / WARP_SIZE && warp::lane_id() >= len % WARP_SIZE;
    reduce_warp::<J>(pace.run(scope, start + skipped * WARP_SIZE, steps - u32::from(lacks_last), &job))
}

/// Adds the `total` of some steps to a range's, and runs its continuation if they were the last.
///
/// # Safety
///
/// As for [`run_part`], and `totals` must have room for each span but the first. `own` is the caller's span.
#[inline(always)]
unsafe fn contribute<J: Job>(
    range: *mut Queued<J>,
    totals: *mut Aligned<J::Total>,
    span: Span,
    own: u32,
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
                *if skipped == 0 { &raw mut (*range).total } else { totals.add(own as usize - 1) } =
                    Aligned(total);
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
            let step = (*range).first;
            let (first, last) = (span.warp_of(step), span.warp_of(step + u64::from(all_steps - 1)));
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
