//! A run whose tasks can be put off until all that are more urgent are done.
//!
//! Those tasks wait in a second list. Whenever the first runs dry, one step goes through them, moves those of the next
//! bucket over, and pushes the rest again.

use core::ops::Range;

use bytemuck::Pod;

use super::resident::{Run, enter};
use super::{Level, Worklist};
use crate::ranges::{Job, Remainder};
use crate::reduction::Min;
use crate::runtime::{Scope, context};
use crate::sharing::resident::Team;
use crate::sharing::warp_stage::Track;
use crate::steps;
use crate::sys::on_cpu;

/// The bucket that a task of [`Worklist::run_buckets`] runs in.
#[derive(Clone, Copy)]
pub struct Bucket<T> {
    level: Level<T>,
    later: Level<T>,
    number: u32,
}

impl<T: Pod> Bucket<T> {
    /// Its number. The first is 0, and one with no tasks is left out.
    #[inline(always)]
    pub fn number(self) -> u32 {
        self.number
    }

    /// The task's level. What is pushed to it runs next, in this bucket. Levels are numbered through the whole run,
    /// with gaps.
    #[inline(always)]
    pub fn level(self) -> Level<T> {
        self.level
    }

    /// Adds a task to a later bucket.
    #[inline(always)]
    pub fn put_off(self, task: T) {
        self.later.push_on(Track::Second, task);
    }
}

impl<T: Pod> Worklist<T> {
    /// [`run_ranges`](Self::run_ranges) with priorities: a task can be [put off](Bucket::put_off) to a later bucket.
    ///
    /// This list's tasks start bucket 0, and a bucket runs level by level until one is empty. Meanwhile the tasks that
    /// are put off wait in `later`, which must have room for all that wait at once. Between buckets, `bucket_of` is asked
    /// for each of them, so a task's bucket may change while it waits. Those of the lowest bucket run next. A task whose
    /// bucket has passed counts as one of the bucket after the last.
    ///
    /// ```
    /// use dynpar_device::prelude::*;
    ///
    /// /// Visits 1 to 30, the tens in order, and notes each number's bucket.
    /// #[kernel]
    /// fn by_tens(scope: Scope, now: Worklist<u32>, later: Worklist<u32>, buckets: SliceMut<u32>) {
    ///     now.push(1);
    ///     now.run_buckets(scope, later, |n| n / 10, move |bucket, n| {
    ///         buckets.set(n, bucket.number());
    ///         (2 * n..(2 * n + 2).min(31), move |child| match child / 10 == bucket.number() {
    ///             true => bucket.level().push(child),
    ///             false => bucket.put_off(child),
    ///         })
    ///     });
    /// }
    ///
    /// let gpu = dynpar::Device::cpu();
    /// let (mut now, mut later, mut buckets) = (gpu.worklist(30)?, gpu.worklist(30)?, gpu.zeros::<u32>(31)?);
    /// let module = gpu.load(&dynpar::Image::cpu_only())?;
    /// module.launch::<by_tens>(Grid::new(1, 1), (&mut now, &mut later, &mut buckets))?.wait()?;
    /// assert_eq!(buckets.to_vec()?, Vec::from_iter((0..31).map(|n| n / 10)));
    /// # Ok::<(), dynpar::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If `later` is this list, or is in another run.
    #[inline(always)]
    #[track_caller]
    pub fn run_buckets<V, F, R: Remainder>(
        self,
        scope: Scope,
        later: Self,
        bucket_of: impl Fn(T) -> u32 + Copy + Send + 'static,
        visit: V,
    ) where
        V: Fn(Bucket<T>, T) -> (Range<u32>, F) + Copy + Send + 'static,
        F: Fn(u32) -> R + Copy + Send + 'static,
    {
        if self.acquire(&visit, 0) {
            later.acquire_alone(&visit);
            on_cpu!(self.watched_run().start(););
            let visit = move |bucket: Bucket<T>, task| {
                on_cpu!(let _running = bucket.level.enter_task(););
                super::ranges::with_job(visit(bucket, task))
            };
            steps::grid::launch(scope, move |scope, team| {
                enter::<T, V, 2>(team, self, |_, _| ());
                run(team, scope, [self, later], bucket_of, visit);
            });
        }
    }
}

#[inline(always)]
fn run<T: Pod, J: Job>(
    team: Team,
    scope: Scope,
    lists: [Worklist<T>; 2],
    bucket_of: impl Fn(T) -> u32 + Copy + Send + 'static,
    visit: impl Fn(Bucket<T>, T) -> (Range<u32>, J) + Copy + Send + 'static,
) {
    let first = |nth: usize| Level { list: lists[nth], index: 0 };
    let (mut now, mut later) =
        (Run::open(team, first(0), Track::First, || ()), Run::open(team, first(1), Track::Second, || ()));
    // Of the waiting tasks, those of buckets below `due` move over. At first that is none.
    let (mut number, mut due) = (0_u32, 0_u64);
    loop {
        if later.tasks > lists[1].capacity.into() {
            now.tasks = 0;
            break;
        }
        let waiting = later.frontier();
        let mut least = u32::MAX;
        if waiting.len > 0 {
            let next = now.level;
            let sort = move |position| {
                let task = waiting.get(position);
                on_cpu!(let _running = next.list.enter(crate::sys::check::Phase::PutOff(waiting.level.index)););
                let bucket = bucket_of(task);
                match u64::from(bucket) < due {
                    true => next.push(task),
                    false => waiting.level.push_on(Track::Second, task),
                }
                bucket
            };
            least = steps::reduce(team, scope, 0..waiting.len, sort, Min);
        }
        if due > 0 {
            now.advance();
        }
        let is_skipped = due > 0 && now.tasks == 0;
        while let Some(frontier) = now.runnable() {
            let bucket = Bucket { level: frontier.level, later: waiting.level, number };
            frontier.run_ranges(team, scope, move |task| visit(bucket, task));
            now.advance();
        }
        if now.tasks > 0 {
            later.tasks = 0;
            break;
        }
        later.advance();
        if later.tasks == 0 || now.level.index >= context::header().settings.max_levels {
            break;
        }
        number = if is_skipped { least } else { number.saturating_add(1) };
        due = u64::from(number) + 1;
    }
    // Whoever finds the first list free again goes on to take the second.
    Run::close([later, now]);
}
