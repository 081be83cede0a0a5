//! The inner loops of one step of a resident team.
//!
//! Each warp runs its short ranges, and queues the long ones in the team's room. If any did, then after the meeting
//! all warps take equal [spans](super::spans) of the queue, and meet again.

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::Range;

use super::count::{self, Runner};
use super::job::Job;
use super::spans::{Aligned, Queued, Spans};
use super::steps::Pace;
use super::warp::run_kept;
use crate::atomic::Ordering::Relaxed;
use crate::reduction::Sum;
use crate::runtime::Scope;
use crate::sharing::offer::on_one_lane;
use crate::sharing::resident::{Signature, Team, WARPS, warp_in_block};
use crate::sharing::{is_whole_warp, room, totals, warp_stage};
use crate::sys::TEAM_THREADS;
use crate::sys::on_cpu;
use crate::tuning::{
    MANY_TURNS_SHIFT, SPARSE_STEP_SHIFT, SPARSE_WARPS_SHIFT, TEAM_RANGE_DIVISOR, TEAM_RANGE_DOUBLINGS,
};
use crate::warp::{self, FULL_MASK, WARP_SIZE};

/// The queue's counter has its steps above this many bits of ranges. That is room for the steps of `MAX_RANGES`.
const COUNT_BITS: u32 = 20;
const MAX_RANGES: u32 = 1 << 16;
// A block stops asking once it has seen the queue full, so each thread overshoots once at most.
const _: () = assert!(MAX_RANGES + room::MAX_BLOCKS * TEAM_THREADS < 1 << COUNT_BITS);

/// One step's loops, all of one type.
pub struct Loops<J> {
    team: Team,
    scope: Scope,
    /// The length from which a range is queued.
    long: u32,
    job: PhantomData<J>,
}

/// About the base-2 logarithm of the indices for each warp, rounded up.
#[inline(always)]
fn load(team: Team, indices: u32) -> i32 {
    team.warps().leading_zeros() as i32 - indices.saturating_sub(1).leading_zeros() as i32 + 1
}

/// A whole step: runs the loop that `visit` gives for each index below `len`. Every thread of the team calls it,
/// and hears whether any loop was shared.
///
/// # Safety
///
/// The warp's lanes must all be at this call.
#[inline(always)]
#[track_caller]
pub unsafe fn run_loops<J: Job, V>(team: Team, scope: Scope, start: u32, len: u32, visit: V) -> bool
where
    V: Fn(u32) -> Option<(Range<u32>, J)> + 'static,
{
    let signature = Signature::new::<V>(start, len);
    // SAFETY: the caller's promise. The lanes take the same chunks, and `V` settles `J`.
    let loops = unsafe { Loops::<J>::new(team, scope, len) };
    // Lanes that disagree on it must still stay together until the meeting finds that out.
    let len = warp::shuffle(FULL_MASK, len, 0);
    // A warp takes a chunk of indices at a time. The fewer they are, the sooner their loops end.
    let load = load(team, len);
    let shift =
        (load + SPARSE_WARPS_SHIFT).min(SPARSE_STEP_SHIFT).max(load).clamp(0, WARP_SIZE.ilog2() as i32)
            as u32;
    let chunks = len.div_ceil(1 << shift);
    let mut chunk = team.interleaved(warp_in_block());
    while chunk < chunks {
        let first = chunk << shift;
        let has_index = warp::lane_id() < (len - first).min(1 << shift);
        loops.run(if has_index { visit(start.wrapping_add(first + warp::lane_id())) } else { None });
        // A warp that has lost its first lane would draw the same chunk for ever.
        if chunks <= team.warps() || !is_whole_warp() {
            break;
        }
        warp_stage::trim();
        chunk = team.interleaved(WARPS + on_one_lane(|| team.turns().fetch_add(1, Relaxed)));
    }
    loops.finish(signature)
}

impl<J: Job> Loops<J> {
    /// For a step of `indices` loops.
    ///
    /// # Safety
    ///
    /// The lanes of a warp must make the same calls of [`run`](Self::run), and then all call
    /// [`finish`](Self::finish) with a signature that no step with another `J` has.
    #[inline(always)]
    pub unsafe fn new(team: Team, scope: Scope, indices: u32) -> Self {
        let doublings = (load(team, indices) - MANY_TURNS_SHIFT).clamp(0, TEAM_RANGE_DOUBLINGS);
        let long = (scope.warp_range / TEAM_RANGE_DIVISOR).clamp(WARP_SIZE, 1 << 15) << doublings;
        Self { team, scope, long, job: PhantomData }
    }

    /// Makes the calling warp run all its loops itself.
    #[inline(always)]
    pub fn keep_all(&mut self) {
        self.long = u32::MAX;
    }

    /// Where the warps leave their totals, where the ranges lie, and how many fit.
    #[inline(always)]
    fn queue(&self) -> (*mut u8, *mut Queued<J>, u32) {
        let ((room, bytes), blocks) = (self.team.room(), self.team.blocks());
        let totals = blocks * totals::BYTES_PER_BLOCK;
        let ranges = totals + (blocks * WARPS * size_of::<Aligned<J::Total>>() as u32).next_multiple_of(16);
        let capacity = (bytes.saturating_sub(ranges) / size_of::<Queued<J>>() as u32).min(MAX_RANGES);
        (room.wrapping_add(totals as usize), room.wrapping_add(ranges as usize).cast(), capacity)
    }

    /// Sees to a loop from each lane that has one.
    #[inline(always)]
    pub fn run(&self, work: Option<(Range<u32>, J)>) {
        on_cpu!(let work = work.filter(|(range, job)| !super::direct::run_short(self.scope, range, job)););
        let (mut is_own, start, mut len, job) = match work {
            Some((range, job)) => {
                (true, range.start, range.end.saturating_sub(range.start), MaybeUninit::new(job))
            }
            None => (false, 0, 0, MaybeUninit::uninit()),
        };
        if !is_whole_warp() {
            return;
        }
        if warp::any(FULL_MASK, len >= self.long)
            && let Some((place, first_step)) = self.reserve(len)
        {
            // SAFETY: the place is this lane's, and a lane with indices has a job.
            unsafe { place.write(Queued::new(first_step, start, len, J::NOTHING, job.assume_init())) };
            count::indices(Runner::OtherWarp, len.into());
            (is_own, len) = (false, 0);
        }
        let mut total = J::NOTHING;
        if warp::any(FULL_MASK, len > 0) {
            // SAFETY: the promise made to `new`, and a lane with indices has a job.
            let Some(kept) = (unsafe { run_kept(self.scope, start, len, job, Pace::InTeam) }) else { return };
            total = kept;
        }
        if J::REDUCES && is_own {
            // SAFETY: the lane has a job.
            unsafe { job.assume_init() }.finish(total);
        }
    }

    /// Gives each lane whose range is to be queued its place, and the steps of the ranges before it.
    #[inline(always)]
    fn reserve(&self, len: u32) -> Option<(*mut Queued<J>, u64)> {
        let ((_, ranges, capacity), (counter, from)) = (self.queue(), self.team.queue());
        let seen = warp::shuffle(FULL_MASK, self.team.queued().load(Relaxed), 0);
        // As the queue fills, only ever longer ranges get in. So the last room is left to those that need it most.
        let scarcity =
            (16 * seen).checked_div(capacity).filter(|&sixteenths| sixteenths < 16)?.saturating_sub(4);
        let is_long = len >> scarcity >= self.long;
        warp::any(FULL_MASK, is_long).then_some(())?;
        let own = if is_long { u64::from(len.div_ceil(WARP_SIZE)) << COUNT_BITS | 1 } else { 0 };
        let so_far = warp::inclusive_scan(own, Sum);
        let all = warp::shuffle(FULL_MASK, so_far, WARP_SIZE - 1);
        let before = on_one_lane(|| {
            let before = counter.fetch_add(all, Relaxed).wrapping_sub(from.load(Relaxed));
            self.team.queued().fetch_max(count_of(before.wrapping_add(all)), Relaxed);
            before
        })
        .wrapping_add(so_far - own);
        (is_long && count_of(before) < capacity)
            .then(|| (ranges.wrapping_add(count_of(before) as usize), before >> COUNT_BITS))
    }

    /// Ends the step, and tells whether any loop was queued.
    #[inline(always)]
    #[track_caller]
    pub fn finish(self, signature: Signature) -> bool {
        let asked = self.team.meet_with(
            signature,
            || (),
            |any_queued| {
                let (counter, from) = self.team.queue();
                if !any_queued || warp::lane_id() > 0 {
                    return 0;
                }
                let now = counter.load(Relaxed);
                count_of(now.wrapping_sub(from.swap(now, Relaxed)))
            },
        );
        if asked == 0 {
            return false;
        }
        let (totals, ranges, capacity) = self.queue();
        // SAFETY: *same step*: the meeting has shown that these ranges are of this type, and all written. None is asked
        // for without capacity. Each warp has a span of its own, and the room has a total for each.
        unsafe {
            let spans = Spans::new(asked.min(capacity), |nth| ranges.add(nth as usize), self.team.warps());
            spans.run(self.scope, Pace::InTeam, self.team.interleaved(warp_in_block()), || totals);
        }
        self.team.meet(signature);
        true
    }
}

#[inline(always)]
fn count_of(counter: u64) -> u32 {
    counter as u32 % (1 << COUNT_BITS)
}
