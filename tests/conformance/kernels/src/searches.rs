//! `find` and `any`.

use dynpar_device::prelude::*;

/// Ranges of `len` indices, in each of which the indices from its `first` on pass, but for every third.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Haystacks {
    pub start: u32,
    pub len: u32,
    pub firsts: Slice<u32>,
    /// Each gets 1 if nothing is found, or 2 more than the hit's distance from `start`.
    pub found: SliceMut<u32>,
    /// Counts the tests of each range.
    pub tests: SliceMut<u32>,
}

impl Haystacks {
    #[inline(always)]
    fn test(self, own: u32) -> impl Fn(u32) -> bool + Copy + Send {
        move |at| {
            crate::bump(self.tests, own);
            (at - self.start).checked_sub(self.firsts.get(own)).is_some_and(|past| past % 3 != 2)
        }
    }

    #[inline(always)]
    fn note(self, own: u32, hit: Option<u32>) {
        self.found.at(own).fetch_add(hit.map_or(1, |at| at - self.start + 2), Ordering::Relaxed);
    }
}

#[kernel]
pub fn on_threads(scope: Scope, stacks: Haystacks) {
    let (own, range) = (thread::index_1d(), stacks.start..stacks.start + stacks.len);
    if own < stacks.found.len() {
        scope.find(range, stacks.test(own), move |hit| stacks.note(own, hit));
    }
}

#[kernel]
pub fn in_a_step(scope: Scope, stacks: Haystacks) {
    scope.steps(move |all| {
        all.for_each(0..stacks.found.len(), move |scope, own| {
            scope.find(stacks.start..stacks.start + stacks.len, stacks.test(own), move |hit| {
                stacks.note(own, hit)
            })
        });
    });
}

/// Whether each thread's number is below `len`, the long way.
#[kernel]
pub fn is_among(scope: Scope, len: u32, out: SliceMut<u32>) {
    let own = thread::index_1d();
    scope.any(0..len, move |at| at == own, move |is_there| out.set(own, 1 + u32::from(is_there)));
}
