//! Ordinary control flow over loops that each take the whole device.
//!
//! `README.md` in this folder says why the steps keep their order, and how a run ends.

pub(crate) mod grid;
mod inner;
mod output;
mod scan;
#[cfg(not(target_arch = "nvptx64"))]
mod watched;

use core::ops::Range;

use bytemuck::Pod;

pub use self::inner::{InnerLoop, StepScope};
use crate::ranges::team::run_loops;
use crate::ranges::{Reduce, run_strided};
use crate::reduction::Reducer;
use crate::runtime::Scope;
use crate::sharing::resident::{Signature, Team, warp_in_block};
use crate::sharing::strided;
use crate::sys::{self, on_cpu, token};
use crate::warp::{self, WARP_SIZE};

impl Scope {
    /// Runs `control`, which takes one step after another until it returns, with no host round trip.
    ///
    /// Each step is a loop that the whole device shares, and sees all that earlier steps wrote. The first starts once
    /// the calling grid and its other work are complete, and the last ends before that grid's tail launches start.
    /// Each call is a run of its own, so make it from one thread.
    ///
    /// Every thread of a team runs `control`, and all must take the same steps. So between steps it may use only its
    /// captures, [`Slice`](crate::Slice)s and what steps return. All else belongs in [`once`](Steps::once).
    ///
    /// ```
    /// use dynpar_device::prelude::*;
    ///
    /// /// Halves all numbers until their sum is small.
    /// #[kernel]
    /// fn settle(scope: Scope, numbers: SliceMut<u32>, rounds: SliceMut<u32>) {
    ///     scope.steps(move |all| {
    ///         let mut round = 0;
    ///         while all.reduce(0..numbers.len(), move |at| numbers.get(at), Sum) > 100 {
    ///             all.for_each(0..numbers.len(), move |_, at| numbers.set(at, numbers.get(at) / 2));
    ///             round += 1;
    ///         }
    ///         all.once(move || rounds.set(0, round));
    ///     });
    /// }
    ///
    /// let gpu = dynpar::Device::cpu();
    /// let (mut numbers, mut rounds) = (gpu.upload(&[160; 10])?, gpu.zeros::<u32>(1)?);
    /// let module = gpu.load(&dynpar::Image::cpu_only())?;
    /// module.launch::<settle>(Grid::new(1, 1), (&mut numbers, &mut rounds))?.wait()?;
    /// assert_eq!((numbers.read(9)?, rounds.read(0)?), (10, 4));
    /// # Ok::<(), dynpar::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If the threads disagree on a step or its range. On the CPU back end, also if `control` uses a `SliceMut`.
    /// A panic ends the run with its step, and so does a step past the launch's `max_levels`.
    #[inline(always)]
    pub fn steps(self, control: impl FnOnce(Steps) + Copy + Send + 'static) {
        let run = token!(sys::check::Run::of_steps().start());
        grid::launch(self, move |scope, team| {
            on_cpu!(let _role = sys::Role::BetweenSteps.assume(););
            control(Steps { scope, team, run });
        });
    }
}

/// The team that runs the closure of [`Scope::steps`]. Each method is a step, and returns when all of it is done.
///
/// A step's closures run on any thread and in no order, so they use no barrier, warp operation, shared memory or
/// thread index. A value that a step returns has the same bits in every thread, and 256 bytes at most.
#[derive(Clone, Copy)]
pub struct Steps {
    pub(crate) scope: Scope,
    pub(crate) team: Team,
    #[cfg_attr(target_arch = "nvptx64", expect(dead_code, reason = "only the checker reads it"))]
    run: sys::check::Run,
}

#[inline(always)]
fn len_of(range: &Range<u32>) -> u32 {
    range.end.saturating_sub(range.start)
}

impl Steps {
    /// Runs `body(scope, index)` for each index of `range`.
    ///
    /// The body may return a loop from its [`StepScope`]. All those loops are part of the step, and are shared out
    /// evenly, however their lengths differ.
    ///
    /// ```
    /// use dynpar_device::prelude::*;
    ///
    /// /// Gives each row the sum of its values, as a share of the largest sum.
    /// #[kernel]
    /// fn shares(scope: Scope, starts: Slice<u32>, values: Slice<f32>, sums: SliceMut<f32>) {
    ///     scope.steps(move |all| {
    ///         all.for_each(0..sums.len(), move |scope, row| {
    ///             let entries = starts.get(row)..starts.get(row + 1);
    ///             scope.reduce(entries, move |at| values.get(at), Sum, move |sum| sums.set(row, sum))
    ///         });
    ///         let largest = all.reduce(0..sums.len(), move |row| sums.get(row), Max);
    ///         all.for_each(0..sums.len(), move |_, row| sums.set(row, sums.get(row) / largest));
    ///     });
    /// }
    ///
    /// let gpu = dynpar::Device::cpu();
    /// let (starts, values) = (gpu.upload(&[0, 1000, 5000])?, gpu.upload(&[1.0; 5000])?);
    /// let mut sums = gpu.zeros::<f32>(2)?;
    /// let module = gpu.load(&dynpar::Image::cpu_only())?;
    /// module.launch::<shares>(Grid::new(1, 1), (&starts, &values, &mut sums))?.wait()?;
    /// assert_eq!(sums.to_vec()?, [0.25, 1.0]);
    /// # Ok::<(), dynpar::Error>(())
    /// ```
    #[inline(always)]
    #[track_caller]
    pub fn for_each<W: InnerLoop, B>(self, range: Range<u32>, body: B)
    where
        B: Fn(StepScope, u32) -> W + Copy + Send + 'static,
    {
        self.enter();
        let Self { scope, team, .. } = self;
        on_cpu! {
            let step = self.step();
            let body = move |scope, index: u32| step.run(index, || body(scope, index));
        }
        if const { W::IS_LOOP } {
            let visit = move |index| body(StepScope(scope), index).take();
            // SAFETY: `enter` has gathered the warp.
            unsafe { run_loops(team, scope, range.start, len_of(&range), visit) };
        } else {
            let (first, stride) = stripe(team);
            for index in strided(range.start.saturating_add(first), stride, range.end) {
                _ = body(StepScope(scope), index);
            }
            team.meet(Signature::new::<B>(range.start, len_of(&range)));
        }
        self.leave(());
    }

    /// Combines `map(index)` over `range`, and returns the result. `map` may write as well.
    #[inline(always)]
    #[track_caller]
    pub fn reduce<T, R: Reducer<T>>(
        self,
        range: Range<u32>,
        map: impl Fn(u32) -> T + Copy + Send + 'static,
        reduction: R,
    ) -> T {
        self.enter();
        on_cpu! {
            let step = self.step();
            let map = move |index: u32| step.run(index, || map(index));
        }
        self.leave(reduce(self.team, self.scope, range, map, reduction))
    }

    /// Runs `body` on one thread, and returns its result. This is how the code between steps reads or writes a buffer.
    #[inline(always)]
    #[track_caller]
    pub fn once<T: Pod, B: FnOnce() -> T + Send + 'static>(self, body: B) -> T {
        self.enter();
        on_cpu! {
            let step = self.step();
            let body = move || step.run(None, body);
        }
        self.leave(self.team.broadcast(Signature::new::<B>(0, 0), body))
    }

    #[inline(always)]
    #[track_caller]
    fn enter(self) {
        sys::set_between_steps(false);
        self.team.gather_warp();
        self.team.count_step();
    }

    #[inline(always)]
    fn leave<T>(self, result: T) -> T {
        sys::set_between_steps(true);
        result
    }
}

/// Where the calling thread's share of a range starts, and how far apart its indices lie.
#[inline(always)]
fn stripe(team: Team) -> (u32, u32) {
    (team.interleaved(warp_in_block()) * WARP_SIZE + warp::lane_id(), team.warps() * WARP_SIZE)
}

/// [`Steps::reduce`], not counted as a step.
#[inline(always)]
#[track_caller]
pub(crate) fn reduce<T, R: Reducer<T>, M>(
    team: Team,
    scope: Scope,
    range: Range<u32>,
    map: M,
    reduction: R,
) -> T
where
    M: Fn(u32) -> T + Copy + Send + 'static,
{
    let ((first, stride), job) = (stripe(team), Reduce { map, reduction, then: |_| () });
    let own = match len_of(&range).saturating_sub(first) {
        0 => R::NOTHING,
        left => run_strided(scope, range.start + first, left.div_ceil(stride), stride, &job),
    };
    let signature = Signature::new::<M>(range.start, len_of(&range));
    R::result(team.combine::<T, R>(signature, warp::merge_totals(own, R::merge)).all)
}
