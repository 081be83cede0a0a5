//! A loop that stops at its first hit.

use core::ops::Range;

use super::job::Job;
use crate::runtime::Scope;
use crate::sys::on_cpu;
use crate::tuning::LONE_TESTS;

/// No range holds this index.
const NONE: u32 = u32::MAX;

/// Its total is the lowest index that passes the test.
#[derive(Clone, Copy)]
pub struct Find<P, F> {
    test: P,
    then: F,
    /// A hit before the range.
    found: u32,
}

/// Tests the first few indices on the calling thread. Gives those that are left, and the job that goes on with them.
#[inline(always)]
pub fn begin_search<P: Fn(u32) -> bool, F>(
    mut range: Range<u32>,
    test: P,
    then: F,
) -> (Range<u32>, Find<P, F>) {
    let (end, mut found) = (range.end.min(range.start.saturating_add(LONE_TESTS)), NONE);
    // The checker wants a strand for each index.
    on_cpu!(let end = if crate::sys::check::is_checked() { 0 } else { end };);
    while range.start < end && found == NONE {
        found = if test(range.start) { range.start } else { NONE };
        range.start += 1;
    }
    (if found == NONE { range } else { 0..0 }, Find { test, then, found })
}

impl<P, F> Job for Find<P, F>
where
    P: Fn(u32) -> bool + Copy + Send + 'static,
    F: Fn(Option<u32>) + Copy + Send + 'static,
{
    const REDUCES: bool = true;
    const SEARCHES: bool = true;
    const NOTHING: u32 = NONE;
    type Total = u32;
    type Begun = u32;

    #[inline(always)]
    fn begin(&self, _: Scope, index: u32) -> u32 {
        if (self.test)(index) { index } else { NONE }
    }

    #[inline(always)]
    fn end(hit: u32) -> u32 {
        hit
    }

    #[inline(always)]
    fn merge(a: u32, b: u32) -> u32 {
        a.min(b)
    }

    #[inline(always)]
    fn is_settled(total: u32) -> bool {
        total != NONE
    }

    #[inline(always)]
    fn finish(&self, total: u32) {
        (self.then)(Some(total.min(self.found)).filter(|&hit| hit != NONE));
    }
}
