//! `for_each` and `reduce`: loops whose lengths differ from thread to thread.
//!
//! A [whole warp](warp) runs its short ranges itself, and [offers](shared) long ones to the rest of its grid.
//! Where the grid has too few threads for them, or only a [few lanes](group) call, a [`child`] grid runs them.

mod child;
mod count;
#[cfg(not(target_arch = "nvptx64"))]
mod direct;
mod find;
mod group;
mod job;
mod launch;
mod nested;
mod rests;
mod room;
mod route;
mod row;
mod segments;
mod shared;
mod spans;
mod steps;
pub(crate) mod team;
mod warp;
#[cfg(not(target_arch = "nvptx64"))]
mod watched;

use core::mem::MaybeUninit;
use core::ops::Range;

pub(crate) use find::begin_search;
pub use job::Remainder;
pub(crate) use job::{Each, Job, Reduce};
pub(crate) use steps::run_strided;
pub(crate) use warp::run_or_enqueue;
#[cfg(not(target_arch = "nvptx64"))]
pub(crate) use watched::Watched;

use self::job::Nested;
use self::warp::run_on_warp;
use crate::reduction::Reducer;
use crate::runtime::Scope;
use crate::sharing::identity;
use crate::sys::{self, on_cpu};
use crate::warp::FULL_MASK;

impl Scope {
    /// Runs `body` for each index of `range`, spread over as many threads as its length deserves.
    ///
    /// Call it from every thread that has a range, however short. The indices run in no order, on
    /// any thread, and perhaps after this grid has ended, so the body must use no barrier, warp
    /// operation, shared memory or thread index. All have run before the grid's tail launches start.
    ///
    /// It is fastest where all 32 lanes of a warp call it together: give a lane with nothing to do an
    /// empty range, not an early return. It never fails.
    ///
    /// ```
    /// use dynpar_device::prelude::*;
    ///
    /// #[kernel]
    /// fn label(scope: Scope, starts: Slice<u32>, owners: SliceMut<u32>) {
    ///     let row = thread::index_1d();
    ///     scope.for_each(starts.get(row)..starts.get(row + 1), move |at| owners.set(at, row));
    /// }
    ///
    /// let gpu = dynpar::Device::cpu();
    /// let (starts, mut owners) = (gpu.upload(&[0, 1, 4])?, gpu.zeros::<u32>(4)?);
    /// let module = gpu.load(&dynpar::Image::cpu_only())?;
    /// module.launch::<label>(Grid::new(1, 2), (&starts, &mut owners))?.wait()?;
    /// assert_eq!(owners.to_vec()?, [0, 1, 1, 1]);
    /// # Ok::<(), dynpar::Error>(())
    /// ```
    #[inline(always)]
    pub fn for_each(self, range: Range<u32>, body: impl Fn(u32) + Copy + Send + 'static) {
        self.spread(range, Each(body));
    }

    /// [`for_each`](Self::for_each) with a body that gets a `Scope` of its own, to nest loops or to
    /// launch. That scope belongs to whichever grid runs the index.
    #[inline(always)]
    pub fn for_each_nested(self, range: Range<u32>, body: impl Fn(Scope, u32) + Copy + Send + 'static) {
        self.spread(range, Nested(body));
    }

    /// Combines `map(index)` over `range`, and hands the result to `then`, exactly once.
    ///
    /// The caller does not get the result, since a long range may run after this grid has ended. Both
    /// closures follow the rules of [`for_each`](Self::for_each). An empty range gives the
    /// reduction's identity. The [crate's front page](crate) has an example.
    #[inline(always)]
    pub fn reduce<T, R: Reducer<T>>(
        self,
        range: Range<u32>,
        map: impl Fn(u32) -> T + Copy + Send + 'static,
        reduction: R,
        then: impl Fn(T) + Copy + Send + 'static,
    ) {
        self.spread(range, Reduce { map, reduction, then });
    }

    /// Finds the lowest index of `range` that passes `test`, and hands it to `then`, exactly once.
    ///
    /// It stops at the first hit, though `test` may also run for some higher indices. Where several warps share a long
    /// range, each stops at the first hit in its own part. Both closures follow the rules of [`for_each`](Self::for_each).
    ///
    /// ```
    /// use dynpar_device::prelude::*;
    ///
    /// #[kernel]
    /// fn first_space(scope: Scope, text: Slice<u8>, out: SliceMut<u32>) {
    ///     let is_space = move |at| text.get(at) == b' ';
    ///     scope.find(0..text.len(), is_space, move |at| out.set(0, at.unwrap_or(text.len())));
    /// }
    ///
    /// let gpu = dynpar::Device::cpu();
    /// let (text, mut out) = (gpu.upload(b"nested work on a GPU")?, gpu.zeros::<u32>(1)?);
    /// let module = gpu.load(&dynpar::Image::cpu_only())?;
    /// module.launch::<first_space>(Grid::new(1, 1), (&text, &mut out))?.wait()?;
    /// assert_eq!(out.read(0)?, 6);
    /// # Ok::<(), dynpar::Error>(())
    /// ```
    #[inline(always)]
    pub fn find(
        self,
        range: Range<u32>,
        test: impl Fn(u32) -> bool + Copy + Send + 'static,
        then: impl Fn(Option<u32>) + Copy + Send + 'static,
    ) {
        let (rest, job) = begin_search(range, test, then);
        self.spread(rest, job);
    }

    /// [`find`](Self::find), where `then` only hears whether there is such an index.
    #[inline(always)]
    pub fn any(
        self,
        range: Range<u32>,
        test: impl Fn(u32) -> bool + Copy + Send + 'static,
        then: impl Fn(bool) + Copy + Send + 'static,
    ) {
        self.find(range, test, move |found| then(found.is_some()));
    }

    /// Runs a range before it returns, on the lanes that call.
    #[inline(always)]
    pub(crate) fn run_in_place<J: Job>(self, range: Range<u32>, job: J) {
        on_cpu!(let _role = sys::Role::Scheduler.assume(););
        let mask = sys::active_mask(identity::<J>() as usize);
        group::run::<J, false>(self, mask, range.start, range.end.saturating_sub(range.start), job);
    }

    #[inline(always)]
    fn spread<J: Job>(self, range: Range<u32>, job: J) {
        on_cpu! {
            if direct::run_short(self, &range, &job) {
                return;
            } else if sys::is_direct() && !J::NESTS {
                return direct::spread(self, range, job);
            }
            let (job, _role) = (Watched::new(&range, job), sys::Role::Scheduler.assume());
        }
        self.schedule(range, job);
    }

    #[cfg_attr(target_arch = "nvptx64", inline(always))]
    #[cfg_attr(not(target_arch = "nvptx64"), inline(never))]
    fn schedule<J: Job>(self, range: Range<u32>, job: J) {
        let len = range.end.saturating_sub(range.start);
        match sys::active_mask(child::code::<J>() as usize) {
            // SAFETY: all 32 lanes are here, each with a job.
            FULL_MASK if J::NESTS => unsafe { run_apart(self, range.start, len, &mut { job }) },
            // SAFETY: the same.
            FULL_MASK => unsafe { run_on_warp(self, range.start, len, MaybeUninit::new(job)) },
            mask => group::run::<J, true>(self, mask, range.start, len, job),
        }
    }
}

/// [`run_on_warp`] in a function with a limit on its registers. Around the calls of a nested body, ptxas would
/// take more than it needs, and fewer warps would fit.
///
/// # Safety
///
/// The whole warp must call it.
#[inline(never)]
unsafe fn run_apart<J: Job>(scope: Scope, start: u32, len: u32, job: &mut J) {
    sys::mark_body();
    // SAFETY: the caller's promise, and every lane has a job.
    unsafe { run_on_warp(scope, start, len, MaybeUninit::new(*job)) }
}
