//! One range on one lane, or on a whole warp with 32 indices at a step.

use super::job::Job;
use crate::runtime::Scope;
use crate::sharing::{is_whole_warp, warp_stage};
use crate::tuning::STEPS_PER_TRIM;
use crate::warp::{self, FULL_MASK, WARP_SIZE};

/// Runs `count` indices from `index` on, `stride` apart. Several go together so that their loads overlap.
#[inline(always)]
pub fn run_few<J: Job>(scope: Scope, mut index: u32, mut count: u32, stride: u32, job: &J) -> J::Total {
    let begin = |index: u32, nth: u32| job.begin(scope, index.wrapping_add(nth * stride));
    let end = |(first, second)| J::merge(J::end(first), J::end(second));
    let mut total = J::NOTHING;
    while J::OVERLAPS && count >= 4 {
        let (first, second) = ((begin(index, 0), begin(index, 1)), (begin(index, 2), begin(index, 3)));
        total = J::merge(total, J::merge(end(first), end(second)));
        (index, count) = (index.wrapping_add(4 * stride), count - 4);
    }
    if J::OVERLAPS && count >= 2 {
        total = J::merge(total, end((begin(index, 0), begin(index, 1))));
        (index, count) = (index.wrapping_add(2 * stride), count - 2);
    }
    while count > 0 {
        total = J::merge(total, job.run(scope, index));
        (index, count) = (index.wrapping_add(stride), if J::OVERLAPS { 0 } else { count - 1 });
    }
    total
}

/// The same for any number. A long sum is added up in about √`count` batches, since each addition to a large
/// float total rounds more of a small term away.
#[inline(always)]
pub fn run_strided<J: Job>(scope: Scope, mut index: u32, mut count: u32, stride: u32, job: &J) -> J::Total {
    if !J::REDUCES {
        return run_few(scope, index, count, stride, job);
    }
    let mut total = J::NOTHING;
    while count > 0 {
        let batch = count.min(0x1_0000 >> (count.leading_zeros() / 2).min(8));
        total = J::merge(total, run_few(scope, index, batch, stride, job));
        (index, count) = (index.wrapping_add(batch.wrapping_mul(stride)), count - batch);
    }
    total
}

/// Runs `steps` times 32 indices from `start` on a whole warp, and gives the lane's part of the total.
#[inline(always)]
pub fn run_steps<J: Job>(scope: Scope, start: u32, steps: u32, job: &J) -> J::Total {
    run_together(scope, FULL_MASK, start.wrapping_add(warp::lane_id()), steps, job)
}

/// The same in a resident team, where a warp must empty its stages as it goes. A reduction seldom pushes.
#[inline(always)]
fn run_trimming<J: Job>(scope: Scope, mut start: u32, mut steps: u32, job: &J) -> J::Total {
    if J::REDUCES {
        return run_steps(scope, start, steps, job);
    }
    // A range's last step may lack the higher lanes, and so the first lane decides for all.
    let mut left = warp::shuffle(FULL_MASK, steps, 0);
    while left > 0 && is_whole_warp() {
        run_steps(scope, start, steps.min(STEPS_PER_TRIM), job);
        warp_stage::trim();
        start = start.wrapping_add(STEPS_PER_TRIM * WARP_SIZE);
        [steps, left] = [steps, left].map(|steps| steps.saturating_sub(STEPS_PER_TRIM));
    }
    J::NOTHING
}

/// How a warp runs the whole steps of a range.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// No range is long enough for a float sum to need batches.
    Short,
    Long,
    InTeam,
}

impl Pace {
    #[inline(always)]
    pub fn run<J: Job>(self, scope: Scope, start: u32, steps: u32, job: &J) -> J::Total {
        match self {
            Self::Short if !J::SEARCHES => run_few(scope, start + warp::lane_id(), steps, WARP_SIZE, job),
            Self::Short | Self::Long => run_steps(scope, start, steps, job),
            Self::InTeam => run_trimming(scope, start, steps, job),
        }
    }
}

/// [`run_strided`] for the lanes of `mask`, whose indices take turns. A search ends for all when one has a hit.
#[inline(always)]
pub fn run_together<J: Job>(scope: Scope, mask: u32, mut index: u32, mut count: u32, job: &J) -> J::Total {
    let stride = mask.count_ones();
    if !J::SEARCHES {
        return run_strided(scope, index, count, stride, job);
    }
    let mut total = J::NOTHING;
    while warp::any(mask, count > 0) && !warp::any(mask, J::is_settled(total)) {
        total = run_few(scope, index, count.min(4), stride, job);
        (index, count) = (index.wrapping_add(4 * stride), count.saturating_sub(4));
    }
    total
}

#[inline(always)]
pub fn reduce_warp<J: Job>(total: J::Total) -> J::Total {
    if J::REDUCES { warp::merge_totals(total, J::merge) } else { total }
}
