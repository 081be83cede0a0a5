//! Something from each lane of a warp, laid end to end. Every function here needs all 32 lanes.

use super::job::Job;
use crate::reduction::Sum;
use crate::warp::{self, FULL_MASK, WARP_SIZE};

/// The calling lane's positions in the row.
#[derive(Clone, Copy)]
pub struct Row {
    pub begin: u32,
    pub end: u32,
}

/// The lane that a position belongs to, and where its positions begin.
#[derive(Clone, Copy)]
pub struct Owner {
    pub lane: u32,
    pub begin: u32,
}

impl Row {
    #[inline(always)]
    pub fn new(len: u32) -> Self {
        let end = warp::inclusive_scan(len, Sum);
        Self { begin: end.wrapping_sub(len), end }
    }

    /// The positions of all lanes.
    #[inline(always)]
    pub fn len(self) -> u32 {
        warp::shuffle(FULL_MASK, self.end, WARP_SIZE - 1)
    }

    /// Who has `position`, which may differ from lane to lane, by a binary search of the ends.
    #[inline(always)]
    pub fn owner(self, position: u32) -> Owner {
        let mut owner = Owner { lane: 0, begin: 0 };
        for step in 0..5 {
            let half = 16 >> step;
            let end = warp::shuffle(FULL_MASK, self.end, owner.lane + half - 1);
            if end <= position {
                owner = Owner { lane: owner.lane + half, begin: end };
            }
        }
        owner
    }

    /// Each lane has a total for position `base + lane`, and that position's owner. This gives each lane
    /// the total of those that it owns.
    #[inline(always)]
    pub fn collect<J: Job>(self, base: u32, owner: Owner, mut total: J::Total) -> J::Total {
        if !J::REDUCES {
            return total;
        }
        let lanes_below = warp::lane_id().wrapping_sub(owner.begin.saturating_sub(base));
        for step in warp::merge_steps::<J::Total>() {
            let below = warp::shuffle_up(FULL_MASK, total, 1 << step);
            if lanes_below >= 1 << step {
                total = J::merge(below, total);
            }
        }
        let last = self.end.min(base + WARP_SIZE);
        let own = warp::shuffle(FULL_MASK, total, last.wrapping_sub(base + 1));
        if last > self.begin.max(base) { own } else { J::NOTHING }
    }
}
