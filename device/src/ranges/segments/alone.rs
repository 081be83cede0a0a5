//! One cell on its own lane.

use crate::ranges::job::Job;
use crate::ranges::steps::run_strided;
use crate::runtime::Scope;
use crate::tuning::PAIRED_BYTES;

/// A job that takes each index together with the next, and so has twice as many loads under way.
#[derive(Clone, Copy)]
struct Pairs<J>(J);

impl<J: Job> Job for Pairs<J> {
    const REDUCES: bool = J::REDUCES;
    const NOTHING: J::Total = J::NOTHING;
    type Total = J::Total;
    type Begun = [J::Begun; 2];

    #[inline(always)]
    fn begin(&self, scope: Scope, index: u32) -> Self::Begun {
        [self.0.begin(scope, index), self.0.begin(scope, index + 1)]
    }

    #[inline(always)]
    fn end([first, second]: Self::Begun) -> J::Total {
        J::merge(J::end(first), J::end(second))
    }

    #[inline(always)]
    fn merge(a: J::Total, b: J::Total) -> J::Total {
        J::merge(a, b)
    }
}

/// Runs `len` rows from `start` on, and gives their total.
#[inline(always)]
pub fn run_alone<J: Job>(scope: Scope, start: u32, len: u32, job: &J) -> J::Total {
    if const { !J::REDUCES || size_of::<J::Total>() > PAIRED_BYTES } {
        return run_strided(scope, start, len, 1, job);
    }
    let total = run_strided(scope, start, len / 2, 2, &Pairs(*job));
    if len % 2 == 1 { J::merge(total, job.run(scope, start + (len - 1))) } else { total }
}
