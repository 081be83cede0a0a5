//! One shape for every kind of loop.

use core::mem::MaybeUninit;

use bytemuck::Pod;

use crate::reduction::Reducer;
use crate::runtime::Scope;
use crate::sys;
use crate::warp::FULL_MASK;

/// What to do with each index of a range, and with the result.
pub trait Job: Copy + Send + 'static {
    /// If false, totals mean nothing and `finish` does nothing, so both may be skipped.
    const REDUCES: bool = false;
    /// Whether its body has a `Scope`, and so may be a loop itself.
    const NESTS: bool = false;
    /// Whether a total can be [`settled`](Self::is_settled).
    const SEARCHES: bool = false;
    /// Whether beginning several indices before ending any is likely to overlap their loads.
    const OVERLAPS: bool = Self::REDUCES;
    const NOTHING: Self::Total;

    type Total: Pod;
    type Begun;

    fn begin(&self, scope: Scope, index: u32) -> Self::Begun;

    fn end(begun: Self::Begun) -> Self::Total;

    #[inline(always)]
    fn run(&self, scope: Scope, index: u32) -> Self::Total {
        Self::end(self.begin(scope, index))
    }

    #[inline(always)]
    fn merge(total: Self::Total, _: Self::Total) -> Self::Total {
        total
    }

    /// Whether no higher index can change it.
    #[inline(always)]
    fn is_settled(_: Self::Total) -> bool {
        false
    }

    #[inline(always)]
    fn finish(&self, _: Self::Total) {}
}

/// The jobs of a warp's lanes, as one of them has them. A lane may have none.
pub trait Jobs: Copy {
    type Job: Job;

    fn own(self) -> MaybeUninit<Self::Job>;

    /// The whole warp calls it.
    fn of_lane(self, lane: u32) -> MaybeUninit<Self::Job>;
}

impl<J: Job> Jobs for MaybeUninit<J> {
    type Job = J;

    #[inline(always)]
    fn own(self) -> Self {
        self
    }

    #[inline(always)]
    fn of_lane(self, lane: u32) -> Self {
        sys::shuffle(FULL_MASK, self, lane)
    }
}

#[derive(Clone, Copy)]
pub struct Each<F>(pub F);

impl<F: Fn(u32) -> R + Copy + Send + 'static, R: Remainder> Job for Each<F> {
    const OVERLAPS: bool = size_of::<R>() > 0;
    const NOTHING: () = ();
    type Total = ();
    type Begun = R;

    #[inline(always)]
    fn begin(&self, _: Scope, index: u32) -> R {
        self.0(index)
    }

    #[inline(always)]
    fn end(remainder: R) {
        remainder.run();
    }
}

/// What the body of [`Worklist::run_ranges`](crate::Worklist::run_ranges) or of a step's inner loop returns:
/// nothing, or a closure with the rest of its work.
pub trait Remainder {
    /// Does the rest.
    fn run(self);
}

impl Remainder for () {
    #[inline(always)]
    fn run(self) {}
}

impl<F: FnOnce()> Remainder for F {
    #[inline(always)]
    fn run(self) {
        self();
    }
}

#[derive(Clone, Copy)]
pub struct Nested<F>(pub F);

impl<F: Fn(Scope, u32) + Copy + Send + 'static> Job for Nested<F> {
    const NESTS: bool = true;
    const NOTHING: () = ();
    type Total = ();
    type Begun = ();

    /// One copy of the body, which holds a whole loop, with a limit on its registers.
    #[inline(never)]
    fn begin(&self, scope: Scope, index: u32) {
        sys::mark_body();
        self.0(scope.inner(), index);
    }

    #[inline(always)]
    fn end((): ()) {}
}

#[derive(Clone, Copy)]
pub struct Reduce<M, R, F> {
    pub map: M,
    #[expect(dead_code, reason = "only its type matters")]
    pub reduction: R,
    pub then: F,
}

impl<T, M, R, F> Job for Reduce<M, R, F>
where
    M: Fn(u32) -> T + Copy + Send + 'static,
    R: Reducer<T>,
    F: Fn(T) + Copy + Send + 'static,
{
    const REDUCES: bool = true;
    const NOTHING: R::Total = R::NOTHING;
    type Total = R::Total;
    type Begun = T;

    #[inline(always)]
    fn begin(&self, _: Scope, index: u32) -> T {
        (self.map)(index)
    }

    #[inline(always)]
    fn end(value: T) -> R::Total {
        R::start(value)
    }

    #[inline(always)]
    fn merge(a: R::Total, b: R::Total) -> R::Total {
        R::merge(a, b)
    }

    #[inline(always)]
    fn finish(&self, total: R::Total) {
        (self.then)(R::result(total));
    }
}
