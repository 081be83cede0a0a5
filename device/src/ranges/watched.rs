//! A loop as the CPU back end runs it on the scheduler: each index, and the last closure, is a strand of its own.

use core::ops::Range;

use super::job::Job;
use crate::runtime::Scope;
use crate::sys::Role;
use crate::sys::check::{Fork, Strand};

#[derive(Clone, Copy)]
pub struct Watched<J> {
    job: J,
    fork: Fork,
}

impl<J: Job> Watched<J> {
    /// The loop follows what the running strand has done so far.
    #[inline]
    pub fn new(range: &Range<u32>, job: J) -> Self {
        Self { job, fork: if J::REDUCES { Fork::of_reduction() } else { Fork::of_loop(range.len() as u32) } }
    }
}

impl<J: Job> Job for Watched<J> {
    const REDUCES: bool = J::REDUCES;
    const NESTS: bool = J::NESTS;
    const SEARCHES: bool = J::SEARCHES;
    const OVERLAPS: bool = J::OVERLAPS;
    const NOTHING: J::Total = J::NOTHING;
    type Total = J::Total;
    type Begun = (J::Begun, Strand);

    fn begin(&self, scope: Scope, index: u32) -> Self::Begun {
        let running = self.fork.strand(index).enter(Role::Body);
        (self.job.begin(scope, index), running.leave())
    }

    fn end((begun, strand): Self::Begun) -> J::Total {
        let _running = strand.enter(Role::Body);
        J::end(begun)
    }

    #[inline]
    fn merge(a: J::Total, b: J::Total) -> J::Total {
        J::merge(a, b)
    }

    #[inline]
    fn is_settled(total: J::Total) -> bool {
        J::is_settled(total)
    }

    fn finish(&self, total: J::Total) {
        if J::REDUCES {
            let _running = self.fork.last_closure().enter(Role::Body);
            self.job.finish(total);
        }
    }
}
