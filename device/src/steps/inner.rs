//! The loop that an index of a step may hold.
//!
//! A body returns its loop rather than run it. So the step knows the loop's type, and lanes and warps that have no
//! index of their own can help with it.

use core::mem::ManuallyDrop;
use core::ops::Range;

use self::sealed::Returned;
use crate::ranges::{Each, Job, Reduce, Remainder, begin_search};
use crate::reduction::Reducer;
use crate::runtime::Scope;
use crate::sys::{self, on_cpu};

/// What the body of [`Steps::for_each`](super::Steps::for_each) gets, to make a loop and return it.
///
/// Its methods take what those of a [`Scope`] do. It cannot launch, since the next step could not wait for a child grid.
#[derive(Clone, Copy)]
pub struct StepScope(pub(super) Scope);

/// What the body of a step returns: nothing, a loop from its [`StepScope`], or an `Option` of a loop.
///
/// The whole team shares a loop that is returned. One that is dropped still runs, but only on the lanes that drop it.
#[must_use = "return the loop from the step's body, with no semicolon, or the team cannot share it"]
#[diagnostic::on_unimplemented(
    message = "a step's body cannot return `{Self}`",
    note = "return nothing, a loop from the body's scope, or an `Option` of one, as from `condition.then(|| ..)`; `reduce` is the step with a value"
)]
pub trait InnerLoop: Returned {}

impl<W: Returned> InnerLoop for W {}

pub(super) mod sealed {
    use super::{Job, Range};

    pub trait Returned {
        const IS_LOOP: bool = true;
        type Job: Job;

        fn take(self) -> Option<(Range<u32>, Self::Job)>;
    }
}

impl Returned for () {
    const IS_LOOP: bool = false;
    type Job = Each<fn(u32)>;

    #[inline(always)]
    fn take(self) -> Option<(Range<u32>, Self::Job)> {
        None
    }
}

impl<W: Returned> Returned for Option<W> {
    const IS_LOOP: bool = W::IS_LOOP;
    type Job = W::Job;

    #[inline(always)]
    fn take(self) -> Option<(Range<u32>, W::Job)> {
        self?.take()
    }
}

struct Pending<J: Job> {
    scope: Scope,
    range: Range<u32>,
    job: J,
}

impl<J: Job> Returned for Pending<J> {
    type Job = J;

    #[inline(always)]
    fn take(self) -> Option<(Range<u32>, J)> {
        let this = ManuallyDrop::new(self);
        Some((this.range.clone(), this.job))
    }
}

impl<J: Job> Drop for Pending<J> {
    #[inline(always)]
    fn drop(&mut self) {
        if !sys::is_unwinding() {
            self.scope.run_in_place(self.range.clone(), self.job);
        }
    }
}

impl StepScope {
    #[inline(always)]
    fn pending(self, range: Range<u32>, job: impl Job) -> impl InnerLoop {
        on_cpu!(let job = crate::ranges::Watched::new(&range, job););
        Pending { scope: self.0, range, job }
    }

    /// A loop that runs `body` for each index of `range`.
    ///
    /// A body that loads and then branches may return the branching half as a closure. A thread then begins several
    /// indices before it finishes any, so that their loads overlap.
    #[inline(always)]
    pub fn for_each<R: Remainder>(
        self,
        range: Range<u32>,
        body: impl Fn(u32) -> R + Copy + Send + 'static,
    ) -> impl InnerLoop {
        self.pending(range, Each(body))
    }

    /// A loop that combines `map(index)` over `range`, and hands the result to `then`.
    #[inline(always)]
    pub fn reduce<T, R: Reducer<T>>(
        self,
        range: Range<u32>,
        map: impl Fn(u32) -> T + Copy + Send + 'static,
        reduction: R,
        then: impl Fn(T) + Copy + Send + 'static,
    ) -> impl InnerLoop {
        self.pending(range, Reduce { map, reduction, then })
    }

    /// A loop that hands `then` the lowest index of `range` that passes `test`, as [`Scope::find`] does.
    #[inline(always)]
    pub fn find(
        self,
        range: Range<u32>,
        test: impl Fn(u32) -> bool + Copy + Send + 'static,
        then: impl Fn(Option<u32>) + Copy + Send + 'static,
    ) -> impl InnerLoop {
        let (range, job) = begin_search(range, test, then);
        self.pending(range, job)
    }

    /// [`find`](Self::find), where `then` only hears whether there is such an index.
    #[inline(always)]
    pub fn any(
        self,
        range: Range<u32>,
        test: impl Fn(u32) -> bool + Copy + Send + 'static,
        then: impl Fn(bool) + Copy + Send + 'static,
    ) -> impl InnerLoop {
        self.find(range, test, move |found| then(found.is_some()))
    }
}
