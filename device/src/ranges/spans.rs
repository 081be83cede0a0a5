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
use crate::sys::wide;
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

/// What a queue holds. Both functions need one that is written. They read no field that changes.
pub trait Entry {
    /// The steps of the entries before it.
    unsafe fn first(entry: *const Self) -> u64;

    /// Its own, which are at least 1.
    unsafe fn steps(entry: *const Self) -> u32;
}

impl<J: Job> Entry for Queued<J> {
    #[inline(always)]
    unsafe fn first(range: *const Self) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { (*range).first }
    }

    #[inline(always)]
    unsafe fn steps(range: *const Self) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { (*range).len.div_ceil(WARP_SIZE) }
    }
}

/// The steps of one entry that lie in the span `own`.
#[derive(Clone, Copy)]
pub struct Part {
    pub span: Span,
    pub own: u32,
    /// The entry's steps in earlier spans.
    pub skipped: u32,
    pub steps: u32,
}

/// Lets a packed value move as words.
#[repr(C, align(4))]
#[derive(Clone, Copy)]
pub struct Aligned<T>(pub T);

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
        let shift = (u64::BITS - wide::leading_zeros(steps)).saturating_sub(31);
        Self { units: (steps >> shift) as u32 / warps + 1, shift }
    }

    #[inline(always)]
    pub fn steps(self) -> u64 {
        u64::from(self.units) << self.shift
    }

    /// The first and the last warp that have any of the `steps` steps from `first` on.
    #[inline(always)]
    pub fn warps_of(self, first: u64, steps: u32) -> (u32, u32) {
        let warp_of = |step: u64| (step >> self.shift) as u32 / self.units;
        (warp_of(first), warp_of(first + u64::from(steps - 1)))
    }
}

/// A queue that is complete, cut into spans.
pub struct Spans<F> {
    len: u32,
    range: F,
    steps: u64,
    span: Span,
}

impl<E: Entry, F: Fn(u32) -> *mut E> Spans<F> {
    /// Cuts `len` ranges into at most `count` spans.
    ///
    /// # Safety
    ///
    /// There must be at least one, and `range` must give the address of each. Only the warps that run them may write them.
    #[inline(always)]
    pub unsafe fn new(len: u32, range: F, count: u32) -> Self {
        let last = range(len - 1);
        // SAFETY: the caller's promise.
        let steps = unsafe { E::first(last) + u64::from(E::steps(last)) };
        let Span { units, shift } = Span::new(steps, count);
        // At least as many steps as overlap their loads.
        Self { len, range, steps, span: Span { units: units.next_multiple_of(4), shift } }
    }

    /// Lengthens the spans to about the root of an entry's mean steps, for totals that take as long to combine as steps to run.
    #[inline(always)]
    pub fn with_few_cuts(mut self) -> Self {
        let least = 1 << (wide::ilog2(self.steps).saturating_sub(self.len.ilog2()) / 2) >> 1;
        self.span.units = self.span.units.max(least >> self.span.shift);
        self
    }

    /// Calls `run` for each entry's part of the span `own`, until a lane has panicked. There may be no such span.
    ///
    /// # Safety
    ///
    /// The whole warp must call it.
    #[inline(always)]
    pub unsafe fn each_part(&self, own: u32, run: impl Fn(*mut E, Part)) {
        let Self { len, ref range, steps, span } = *self;
        let step = u64::from(own) * span.steps();
        if step >= steps {
            return;
        }
        // SAFETY: the promises made here and to `new`.
        unsafe {
            let mut nth = find(len, |nth| E::first(range(nth)) <= step);
            let mut skipped = (step - E::first(range(nth))) as u32;
            let mut left = span.steps().min(steps - step);
            while left > 0 && is_whole_warp() {
                let range = range(nth);
                let steps = left.min((E::steps(range) - skipped).into()) as u32;
                run(range, Part { span, own, skipped, steps });
                (nth, skipped, left) = (nth + 1, 0, left - u64::from(steps));
            }
        }
    }
}

impl<J: Job, F: Fn(u32) -> *mut Queued<J>> Spans<F> {
    /// Runs the span `own`. There may be none.
    ///
    /// # Safety
    ///
    /// The whole warp must call it, and no other warp for that span. `totals` must give the same room to all, with a
    /// total for each span but the first.
    #[inline(always)]
    pub unsafe fn run(&self, scope: Scope, pace: Pace, own: u32, totals: impl Fn() -> *mut u8) {
        // SAFETY: the promises made here and to `new`. Of a range, only `total` and `steps_done` change.
        unsafe {
            self.each_part(
                own,
                #[inline(always)]
                |range, part| {
                    let total = run_part(scope, pace, range, part.skipped, part.steps);
                    if J::REDUCES && is_whole_warp() {
                        contribute(range, totals().cast(), part, total);
                    }
                },
            );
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
/// As for [`run_part`], and `totals` must have room for each span but the first.
#[inline(always)]
unsafe fn contribute<J: Job>(
    range: *mut Queued<J>,
    totals: *mut Aligned<J::Total>,
    Part { span, own, skipped, steps }: Part,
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
            let leave = move || {
                *if skipped == 0 { &raw mut (*range).total } else { totals.add(own as usize - 1) } =
                    Aligned(total);
            };
            if !count_steps(&raw mut (*range).steps_done, steps, all_steps, leave) {
                return;
            }
            let (first, last) = span.warps_of((*range).first, all_steps);
            let totals = totals.add(first as usize);
            let later =
                gather::<J>(warp::lane_id(), WARP_SIZE, last - first, |nth| (*totals.add(nth as usize)).0);
            total = J::merge((*range).total.0, reduce_warp::<J>(later));
        }
        if warp::lane_id() == 0 {
            // Reading it again spares the registers that would hold the continuation.
            (&raw const (*range).job).read_volatile().finish(total);
        }
    }
}

/// Counts `steps` of an entry's `all_steps` as `done`, after one lane has run `leave`. If they were the last, it says so,
/// and the warp sees what the others wrote before they counted theirs.
///
/// # Safety
///
/// The whole warp must call it, and `done` must be a word that is only used here.
#[inline(always)]
pub unsafe fn count_steps(done: *mut u32, steps: u32, all_steps: u32, leave: impl FnOnce()) -> bool {
    let is_last = on_one_lane(|| {
        leave();
        // SAFETY: the caller's promise.
        let done = unsafe { Atomic::global(done) };
        // An acquire empties the cache, so only the last warp makes one.
        u32::from(done.fetch_add(steps, Release) + steps == all_steps && done.load(Acquire) == all_steps)
    }) != 0;
    if is_last {
        warp::sync_warp(FULL_MASK);
    }
    is_last
}

/// Combines the totals from the `nth` on, `stride` apart and below `len`, with several loads under way.
#[inline(always)]
pub fn gather<J: Job>(mut nth: u32, stride: u32, len: u32, total_at: impl Fn(u32) -> J::Total) -> J::Total {
    let at = |nth: u32| if nth < len { total_at(nth) } else { J::NOTHING };
    let mut total = J::NOTHING;
    while nth < len {
        let [a, b, c, d] = [0, 1, 2, 3].map(|step| at(nth + step * stride));
        total = J::merge(total, J::merge(J::merge(a, b), J::merge(c, d)));
        nth += 4 * stride;
    }
    total
}
