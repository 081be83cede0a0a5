//! The levels of `run_ranges`.
//!
//! A resident team shares a level's loops evenly, and starts every run. A thin level needs no sharing, and takes a third
//! less time on a [crew](super::crew). So after many in a row the team hands the run to one, which hands it back at the
//! first level that is large or has a long range.

use core::mem::MaybeUninit;
use core::ops::Range;

use bytemuck::Pod;

use super::level::is_runnable;
use super::resident::{Run, enter};
use super::shape::{Shape, Share, Sizes};
use super::{Level, Worklist, crew};
use crate::ranges::{Each, Job, Remainder, run_or_enqueue};
use crate::runtime::{Scope, context};
use crate::sharing::warp_stage::{self, Track};
use crate::sharing::{is_whole_warp, strided};
use crate::sys::on_cpu;
use crate::tuning::{LEVEL_THREADS, RANGES_PER_WARP, THIN_LEVELS};
use crate::warp::{self, WARP_SIZE};
use crate::{steps, thread};

const WARPS: u32 = LEVEL_THREADS / WARP_SIZE;

/// Makes a job of the loop that the running task has given.
#[inline(always)]
pub fn with_job<F, R: Remainder>((range, body): (Range<u32>, F)) -> (Range<u32>, impl Job<Total = ()>)
where
    F: Fn(u32) -> R + Copy + Send + 'static,
{
    let job = Each(body);
    on_cpu!(let job = crate::ranges::Watched::new(&range, job););
    (range, job)
}

#[derive(Clone, Copy)]
pub struct PerIndex<V>(pub V);

impl<T, V, J> Shape<T> for PerIndex<V>
where
    T: Pod,
    V: Fn(Level<T>, T) -> (Range<u32>, J) + Copy + Send + 'static,
    J: Job<Total = ()>,
{
    #[inline(always)]
    fn sizes(&self) -> Sizes {
        Sizes::one_block_each(RANGES_PER_WARP * WARPS)
    }

    #[inline(always)]
    fn run(&self, scope: Scope, level: Level<T>, share: impl Fn() -> Share) {
        let share = share();
        // The fewer tasks a warp has, the fewer steps their loops take.
        let warps = share.blocks * WARPS;
        let per_warp = share.tasks.div_ceil(warps).min(WARP_SIZE);
        let warp = thread::thread_idx_x() / WARP_SIZE + share.rank * WARPS;
        for first in strided(warp * per_warp, warps * per_warp, share.tasks) {
            let (mut range, mut job) = (0..0, MaybeUninit::uninit());
            if warp::lane_id() < per_warp.min(share.tasks - first) {
                // SAFETY: below the number of tasks.
                let (indices, body) = self.0(level, unsafe { level.task(first + warp::lane_id()) });
                (range, job) = (indices, MaybeUninit::new(body));
            }
            if !is_whole_warp() {
                return;
            }
            // SAFETY: the whole warp is here, and a lane without a job has an empty range.
            unsafe { run_or_enqueue(scope, range.start, range.end.saturating_sub(range.start), job) };
        }
    }

    #[inline(always)]
    fn launch_large(self, scope: Scope, list: Worklist<T>, first: u32) -> bool {
        steps::grid::launch(scope, move |scope, team| {
            enter::<T, V, 1>(team, list, |_, _| ());
            let mut run = Run::open(team, Level { list, index: first }, Track::First, || ());
            let mut thin_levels = 0;
            while let Some(frontier) = run.runnable() {
                let was_shared = frontier.run_ranges(team, scope, move |task| self.0(frontier.level, task));
                let (next, tasks) = (frontier.level.index + 1, warp_stage::count());
                let is_thin = !was_shared && tasks <= Shape::<T>::sizes(&self).team_tasks.into();
                thin_levels = if is_thin { thin_levels + 1 } else { 0 };
                if thin_levels >= THIN_LEVELS && is_runnable(list.storage(), next, tasks) {
                    if team.is_leader() {
                        // This launch must leave the door closed, since the level has been counted.
                        context::hold_door(core::ptr::null_mut());
                        crew::launch_crew(scope, list, self, next, Some(tasks as u32));
                    }
                    return;
                }
                run.advance();
            }
            Run::close([run]);
        });
        true
    }
}
