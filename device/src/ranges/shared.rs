//! Long ranges that a warp cuts into parts and offers to the rest of its grid.
//!
//! The warp runs whatever nobody takes, waits for what somebody did, and combines the results. Every
//! function here needs all 32 lanes. The public ones are calls, since inlined they would cost short ranges registers.

use core::mem::MaybeUninit;

use super::count::{self, Runner};
use super::job::Job;
use super::route::Route;
use super::row::Row;
use super::steps::{reduce_warp, run_steps};
use super::{child, route};
use crate::abi::PAYLOAD_BYTES;
use crate::reduction::Sum;
use crate::runtime::{Scope, failure};
use crate::sharing::board::{Claims, Key, MAX_PARTS, NoticeRef};
use crate::sharing::crowd::Crowd;
use crate::sharing::offer::{self, on_one_lane};
use crate::sharing::{is_whole_warp, site};
use crate::sys;
use crate::warp::{self, FULL_MASK, WARP_SIZE};

/// Some whole steps of one range, as they lie in a notice's payload.
#[repr(C, align(8))]
struct Part<J: Job> {
    job: J,
    start: u32,
    steps: u32,
    /// Written by the helper that runs it.
    total: J::Total,
}

/// The most parts of one offer. With fewer than 2, the closure is too large to share.
const fn max_parts<J: Job>() -> u32 {
    let fitting = (PAYLOAD_BYTES / size_of::<Part<J>>()) as u32;
    if fitting < MAX_PARTS { fitting } else { MAX_PARTS }
}

#[inline(always)]
pub const fn can_share<J: Job>() -> bool {
    max_parts::<J>() >= 2
}

#[inline(always)]
fn key<J: Job>(scope: Scope) -> Key {
    offer::key(scope.level, child::code::<J>())
}

#[inline(always)]
fn part_at<J: Job>(notice: NoticeRef, part: u32) -> *mut Part<J> {
    offer::payload(notice).cast::<Part<J>>().wrapping_add(part as usize)
}

/// A lane's whole steps that are still to run.
#[derive(Clone, Copy)]
struct Steps {
    start: u32,
    count: u32,
}

/// The ranges of some lanes, cut into parts.
struct Batch {
    /// The parts of each lane.
    row: Row,
    /// The steps of every part but a range's last.
    part_steps: u32,
    notice: Option<NoticeRef>,
}

impl Batch {
    /// Cuts as many of the lanes' `steps` as one offer holds, into parts.
    #[inline(always)]
    fn cut<J: Job>(scope: Scope, steps: Steps) -> Self {
        let lanes = warp::ballot(FULL_MASK, steps.count > 0);
        let is_in = steps.count > 0 && warp::rank_in(lanes) < max_parts::<J>() / 2;
        let count = if is_in { steps.count } else { 0 };
        // Each range may end in a part that is not full.
        let full_parts = max_parts::<J>() - lanes.count_ones().min(max_parts::<J>() / 2);
        let part_steps =
            warp::reduce(count, Sum).div_ceil(full_parts).max(route::least_part(scope, J::NESTS));
        let part_steps =
            if J::OVERLAPS && part_steps > 2 { part_steps.next_multiple_of(4) } else { part_steps };
        Self { row: Row::new(count.div_ceil(part_steps)), part_steps, notice: None }
    }

    /// Whether it holds the calling lane's range.
    #[inline(always)]
    fn holds_own(&self) -> bool {
        self.row.end > self.row.begin
    }

    /// The job, first index and steps of `part`, which is `owner`'s.
    #[inline(always)]
    fn part<J: Job>(
        &self,
        part: u32,
        owner: u32,
        steps: Steps,
        job: &MaybeUninit<J>,
    ) -> (MaybeUninit<J>, Steps) {
        let [begin, start, count] =
            warp::shuffle(FULL_MASK, [self.row.begin, steps.start, steps.count], owner);
        let skipped = part.wrapping_sub(begin).wrapping_mul(self.part_steps);
        let start = start.wrapping_add(skipped.wrapping_mul(WARP_SIZE));
        (
            sys::shuffle(FULL_MASK, *job, owner),
            Steps { start, count: count.wrapping_sub(skipped).min(self.part_steps) },
        )
    }

    /// Offers the parts from `own` on, if the board has room.
    ///
    /// # Safety
    ///
    /// The warp must be whole, `steps` those that it was cut from, and a lane with steps must have a job.
    #[inline(always)]
    unsafe fn offer<J: Job>(&mut self, scope: Scope, own: u32, steps: Steps, job: &MaybeUninit<J>) {
        self.notice = offer::reserve(key::<J>(scope), u32::from(scope.level) * MAX_PARTS + own);
        let Some(notice) = self.notice else { return };
        let (lane, parts) = (warp::lane_id(), self.row.len());
        let (job, Steps { start, count }) = self.part(lane, self.row.owner(lane).lane, steps, job);
        if lane < parts {
            // SAFETY: the payload is this warp's, and holds `max_parts`. The part's owner has a job.
            unsafe {
                let part = part_at::<J>(notice, lane);
                (&raw mut (*part).job).write(job.assume_init());
                ((*part).start, (*part).steps) = (start, count);
            }
        }
        warp::sync_warp(FULL_MASK);
        if lane == 0 {
            notice.open(key::<J>(scope), own, parts);
        }
    }

    /// Runs the parts, with any help that comes, and takes them out of `steps`. Gives the lane's total, or
    /// nothing if a thread has panicked.
    ///
    /// If it seems that over `patience` steps will be left to this warp, it stops early and leaves those in `steps`.
    ///
    /// # Safety
    ///
    /// As for [`offer`](Self::offer).
    #[inline(always)]
    unsafe fn run<J: Job>(
        mut self,
        scope: Scope,
        steps: &mut Steps,
        job: &MaybeUninit<J>,
        may_offer: bool,
        patience: u32,
    ) -> Option<J::Total> {
        let parts = self.row.len();
        // This warp has run the parts below `own`, and helpers have claimed those from `theirs` on.
        let (mut own, mut theirs, mut given_back) = (0, parts, None);
        let (mut total, mut helped) = (J::NOTHING, 0);
        loop {
            is_whole_warp().then_some(())?;
            if given_back.is_none() {
                // If help goes on coming as it has, this warp's share of what is left stays the same.
                let left = u64::from(theirs - own) * u64::from(self.part_steps) * u64::from(own);
                let gives_up = own >= 2 && left > u64::from(patience) * u64::from(own + parts - theirs);
                if self.notice.is_none() && may_offer && !gives_up && own + 1 < parts {
                    // SAFETY: the caller's promise.
                    unsafe { self.offer(scope, own, *steps, job) };
                }
                if let Some(notice) = self.notice.filter(|_| own < theirs) {
                    let claim = || if gives_up { notice.withdraw().0 } else { notice.take_own().0 };
                    theirs = Claims(on_one_lane(claim)).helped_from(own);
                }
                if gives_up || own == theirs {
                    helped = ((1_u64 << parts) - (1 << theirs)) as u32;
                    given_back = Some(self.await_helpers(helped)?);
                }
            }
            let part = match &mut given_back {
                None => {
                    own += 1;
                    own - 1
                }
                Some(0) => break,
                Some(back) => {
                    let part = back.trailing_zeros();
                    (*back, helped) = (*back & !(1 << part), helped & !(1 << part));
                    part
                }
            };
            let owner = warp::ballot(FULL_MASK, self.row.end > part).trailing_zeros();
            let (job, Steps { start, count }) = self.part(part, owner, *steps, job);
            if warp::lane_id() == 0 {
                count::indices(Runner::OwnWarp, u64::from(count) * u64::from(WARP_SIZE));
            }
            // SAFETY: the part's owner is alive, and has a job.
            let part = reduce_warp::<J>(run_steps(scope, start, count, unsafe { job.assume_init_ref() }));
            if warp::lane_id() == owner {
                total = J::merge(total, part);
            }
        }

        if let Some(notice) = self.notice {
            let lane = warp::lane_id();
            if J::REDUCES && helped != 0 {
                let result = if helped >> lane & 1 == 1 {
                    // SAFETY: the helper has written it and let go of the payload, and the warp has seen that.
                    unsafe { (*part_at::<J>(notice, lane)).total }
                } else {
                    J::NOTHING
                };
                total = J::merge(total, self.row.collect::<J>(0, self.row.owner(lane), result));
            }
            warp::sync_warp(FULL_MASK);
            if lane == 0 {
                notice.free();
            }
        }
        if self.holds_own() {
            let [from, to] = [own, theirs].map(|part| {
                (part.clamp(self.row.begin, self.row.end) - self.row.begin)
                    .saturating_mul(self.part_steps)
                    .min(steps.count)
            });
            *steps = Steps { start: steps.start + from * WARP_SIZE, count: to - from };
        }
        Some(total)
    }

    /// Those of the `helped` parts that were given back, or nothing if a thread has panicked.
    #[inline(always)]
    fn await_helpers(&self, helped: u32) -> Option<u32> {
        let Some(notice) = self.notice else { return Some(0) };
        let given_back = on_one_lane(|| {
            notice.drop_hint();
            if helped == 0 { Some(0) } else { notice.await_helpers(helped, failure::any_panic) }
                .map_or(u64::MAX, u64::from)
        });
        warp::sync_warp(FULL_MASK);
        u32::try_from(given_back).ok()
    }
}

/// What [`begin`] did with a lane's range. A call returns two words in registers, and more through memory.
#[derive(Clone, Copy)]
pub struct Begun {
    /// How many of its first steps [`finish`] is to run, or `u32::MAX` if it went to a child grid.
    steps: u32,
    /// The index of the warp's notice, or `u32::MAX`.
    notice: u32,
}

impl Begun {
    pub const KEPT: Self = Self { steps: 0, notice: u32::MAX };
    pub const QUEUED: Self = Self { steps: u32::MAX, ..Self::KEPT };

    #[inline(always)]
    pub fn is_queued(self) -> bool {
        self.steps == u32::MAX
    }

    #[inline(always)]
    pub fn steps(self) -> u32 {
        if self.is_queued() { 0 } else { self.steps }
    }

    #[inline(always)]
    fn notice(self) -> Option<NoticeRef> {
        (self.notice != u32::MAX).then(|| offer::notice(self.notice))
    }
}

/// Sends each lane's range on its `route`: to a child grid, or with the others' into an offer.
///
/// # Safety
///
/// The warp must be whole, and a lane with indices must have a job.
#[inline(never)]
pub unsafe fn begin<J: Job>(scope: Scope, route: Route, start: u32, len: u32, job: &MaybeUninit<J>) -> Begun {
    sys::mark_cold();
    // Once a child grid is paid for, it is the cheaper way to share.
    // SAFETY: only a `Scope` leads here.
    let wants_child = route == Route::Child || route == Route::Offer && unsafe { site::any_is_open() };
    // SAFETY: a range with a route has indices.
    let is_queued =
        wants_child && child::enqueue(start, len, unsafe { job.assume_init_read() }, J::NOTHING, WARP_SIZE);
    let is_offered =
        !is_queued && route != Route::Keep && len / WARP_SIZE >= route::least_part(scope, J::NESTS);
    let (steps, mut notice) =
        (Steps { start, count: if is_offered { len / WARP_SIZE } else { 0 } }, u32::MAX);
    if warp::any(FULL_MASK, is_offered) && Crowd::here(scope).warps > 1.0 {
        let mut batch = Batch::cut::<J>(scope, steps);
        // SAFETY: the caller's promise.
        unsafe { batch.offer(scope, 0, steps, job) };
        notice = batch.notice.map_or(u32::MAX, NoticeRef::index);
    }
    Begun { steps: if is_queued { u32::MAX } else { steps.count }, notice }
}

/// Sees to the steps that [`begin`] took, and then ends every lane's job, given the `total` of its other indices.
///
/// # Safety
///
/// As for `begin`, with the same arguments and its result.
#[inline(never)]
pub unsafe fn finish<J: Job>(
    scope: Scope,
    begun: Begun,
    start: u32,
    job: &MaybeUninit<J>,
    mut total: J::Total,
) {
    sys::mark_body();
    let (mut is_queued, mut notice) = (begun.is_queued(), begun.notice());
    let mut steps = Steps { start, count: begun.steps() };
    let may_offer = Crowd::here(scope).warps > 1.0;
    // Lanes that meet here may lie at different depths of nested loops, and must still decide as one.
    let mut patience = warp::shuffle(FULL_MASK, route::patience(scope, J::NESTS), 0);
    while warp::any(FULL_MASK, steps.count > 0) {
        let batch = Batch { notice: notice.take(), ..Batch::cut::<J>(scope, steps) };
        let was_in = batch.holds_own();
        // SAFETY: the caller's promise.
        let Some(part) = (unsafe { batch.run(scope, &mut steps, job, may_offer, patience) }) else { return };
        total = J::merge(total, part);
        if warp::any(FULL_MASK, was_in && steps.count > 0) {
            // Too little help came. Whatever finds no child grid stays, and is offered again.
            if steps.count > 0
                && child::enqueue(
                    steps.start,
                    steps.count * WARP_SIZE,
                    // SAFETY: a lane with steps has a job.
                    unsafe { job.assume_init_read() },
                    total,
                    WARP_SIZE,
                )
            {
                (is_queued, steps.count) = (true, 0);
            }
            patience = u32::MAX;
        }
    }
    if J::REDUCES && !is_queued {
        // SAFETY: every lane of a reduction has a job.
        unsafe { job.assume_init_read() }.finish(total);
    }
}

/// Runs parts that other warps of the grid offer from the same call, until there seem to be none.
#[inline(never)]
pub fn help<J: Job>(scope: Scope, mut hints: u64) {
    sys::mark_body();
    while is_whole_warp()
        && let Some((notice, nth)) = offer::find(key::<J>(scope), hints)
    {
        let part = part_at::<J>(notice, nth);
        // SAFETY: the key says that the payload holds parts of this type, and this one is the warp's until
        // it is finished.
        let (job, start, steps) = unsafe { ((*part).job, (*part).start, (*part).steps) };
        let total = reduce_warp::<J>(run_steps(scope, start, steps, &job));
        hints = offer::hints();
        warp::sync_warp(FULL_MASK);
        if is_whole_warp() && warp::lane_id() == 0 {
            count::indices(Runner::OtherWarp, u64::from(steps) * u64::from(WARP_SIZE));
            if J::REDUCES {
                // SAFETY: as above.
                unsafe { (*part).total = total };
            }
            notice.finish(nth);
        }
    }
}
