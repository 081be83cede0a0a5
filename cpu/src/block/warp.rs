//! The lanes of one warp, and the collectives that they meet in.
//!
//! A lane that reaches a collective only records what it waits in. Lanes are matched with each other once
//! none can run, so a collective costs one pass over the warp.

use crate::choices::Choices;

/// Only lanes that wait in the same one meet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Collective(u32);

impl Collective {
    pub const SYNC: Self = Self(0);
    pub const SHUFFLE: Self = Self(1);
    pub const BALLOT: Self = Self(2);

    /// One of the same kind that meets only those with this `tag`, of 30 bits.
    #[inline]
    pub fn tagged(self, tag: u32) -> Self {
        Self(self.0 | tag << 2)
    }
}

/// Each `u32` that is not in an array has a bit for each lane.
#[derive(Default)]
pub(crate) struct Warp {
    live: u32,
    unstarted: u32,
    ready: u32,
    paused: u32,
    collecting: u32,
    converging: u32,
    /// What a lane waits in: a collective's kind (high half) and mask (low half),
    /// or the site of an `active_mask`.
    keys: [u64; 32],
    values: [u32; 32],
    sources: [u8; 32],
    results: [u32; 32],
}

impl Warp {
    pub fn begin(&mut self, lanes: u32) {
        (self.live, self.unstarted, self.ready) = (lanes, lanes, lanes);
        (self.paused, self.collecting, self.converging) = (0, 0, 0);
    }

    pub fn skip_to(&mut self, lane: usize) {
        self.live &= u32::MAX << lane;
        (self.unstarted, self.ready) = (self.live & !(1 << lane), self.live & !(1 << lane));
    }

    #[inline]
    pub fn take_ready(&mut self, choices: &mut Choices) -> Option<usize> {
        let lane = (self.ready != 0).then(|| choices.bit(self.ready))?;
        self.ready &= !(1 << lane);
        Some(lane)
    }

    #[inline]
    pub fn start(&mut self, lane: usize) -> bool {
        let is_new = self.unstarted >> lane & 1 != 0;
        self.unstarted &= !(1 << lane);
        is_new
    }

    #[inline]
    pub fn exit(&mut self, lane: usize) {
        self.live &= !(1 << lane);
    }

    #[inline]
    pub fn collect(&mut self, lane: usize, kind: Collective, mask: u32, value: u32, source: u32) {
        self.collecting |= 1 << lane;
        self.keys[lane] = u64::from(kind.0) << 32 | u64::from(mask);
        self.values[lane] = value;
        self.sources[lane] = (source % 32) as u8;
    }

    #[inline]
    pub fn converge(&mut self, lane: usize, site: usize) {
        self.converging |= 1 << lane;
        self.keys[lane] = site as u64;
    }

    pub fn make_ready(&mut self, lane: usize) {
        self.ready |= 1 << lane;
    }

    pub fn pause(&mut self, lane: usize) {
        self.paused |= 1 << lane;
    }

    pub fn has_paused(&self) -> bool {
        self.paused != 0
    }

    pub fn unpause(&mut self) {
        self.ready |= std::mem::take(&mut self.paused);
    }

    #[inline]
    pub fn result(&self, lane: usize) -> u32 {
        self.results[lane]
    }

    /// Lets every live lane through a barrier.
    pub fn release_all(&mut self, result: u32) {
        self.results = [result; 32];
        self.ready = self.live;
    }

    /// A lane that waits in a collective, and its mask.
    pub fn stuck(&self) -> Option<(u32, u32)> {
        lanes(self.collecting).next().map(|lane| (lane as u32, self.keys[lane] as u32))
    }

    /// Ends the waits that can end, and tells whether any lane is ready.
    pub fn settle(&mut self, choices: &mut Choices) -> bool {
        let mut unmatched = self.collecting;
        while unmatched != 0 {
            let (key, group) = self.take_group(&mut unmatched);
            if group == key as u32 & self.live {
                self.complete(key, group);
            }
        }
        // Lanes that have just left a collective may yet reach the site where others wait.
        if self.ready == 0 {
            let mut unmatched = std::mem::take(&mut self.converging);
            while unmatched != 0 {
                let (_, group) = self.take_group(&mut unmatched);
                let split = choices.random().filter(|random| random >> 62 == 0).unwrap_or(0) as u32;
                self.release(group & split, group & split);
                self.release(group & !split, group & !split);
            }
        }
        self.ready != 0
    }

    /// Removes from `among` its first lane and all that wait in the same thing.
    fn take_group(&self, among: &mut u32) -> (u64, u32) {
        let key = self.keys[among.trailing_zeros() as usize];
        let group = select(*among, |lane| self.keys[lane] == key);
        *among &= !group;
        (key, group)
    }

    fn complete(&mut self, key: u64, group: u32) {
        self.collecting &= !group;
        if (key >> 32) as u32 & Collective::SHUFFLE.0 == 0 {
            return self.release(group, select(group, |lane| self.values[lane] != 0));
        }
        for lane in lanes(group) {
            let source = usize::from(self.sources[lane]);
            self.results[lane] = if group >> source & 1 != 0 { self.values[source] } else { 0 };
        }
        self.ready |= group;
    }

    fn release(&mut self, group: u32, result: u32) {
        lanes(group).for_each(|lane| self.results[lane] = result);
        self.ready |= group;
    }
}

fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % 32)?;
        mask &= mask - 1;
        Some(lane)
    })
}

fn select(mask: u32, keep: impl Fn(usize) -> bool) -> u32 {
    lanes(mask).fold(0, |kept, lane| kept | u32::from(keep(lane)) << lane)
}
