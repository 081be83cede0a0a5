//! Sorts one tile in a block: each thread its own keys, then runs are merged in pairs.

use dynpar_device::prelude::*;

use super::{Key, THREAD_KEYS, TILE_KEYS};
use crate::tiles::{self, block_share, striped, unrolled};

/// A power of two, so that an index is kept in bounds without a branch.
pub const STAGE_KEYS: u32 = TILE_KEYS.next_power_of_two();
const OWN: u32 = THREAD_KEYS as u32;

/// Room for a tile in shared memory.
#[derive(Clone, Copy)]
pub struct Stage<K>(pub Shared<K>);

impl<K: Key> Stage<K> {
    #[inline(always)]
    pub fn get(self, at: u32) -> K {
        self.0.get(at % STAGE_KEYS)
    }

    #[inline(always)]
    pub fn set(self, at: u32, key: K) {
        self.0.set(at % STAGE_KEYS, key);
    }

    /// The key at `at` of a run that stops at `end`.
    #[inline(always)]
    fn head(self, at: u32, end: u32) -> K {
        // Past the last run, it reads a key that nobody has written, and drops it.
        let key = allow_race(|| self.get(at));
        if at < end { key } else { K::MAX }
    }

    /// Merges the two runs of `run` keys at `start`, and gives the keys after the first `skipped`.
    #[inline(always)]
    fn merge(self, start: u32, run: u32, skipped: u32) -> [K; THREAD_KEYS] {
        let (middle, end) = (start + run, start + 2 * run);
        // How many of the skipped keys are the first run's.
        let (mut least, mut most) = (skipped.saturating_sub(run), skipped.min(run));
        while least < most {
            let guess = (least + most) / 2;
            if self.get(start + guess) <= self.get(middle + skipped - 1 - guess) {
                least = guess + 1;
            } else {
                most = guess;
            }
        }
        let (mut left_at, mut right_at) = (start + least, middle + skipped - least);
        let (mut left, mut right) = (self.head(left_at, middle), self.head(right_at, end));
        let mut keys = [K::MAX; THREAD_KEYS];
        unrolled!(n in THREAD_KEYS => {
            let is_left = left <= right;
            keys[n] = left.min(right);
            left_at += u32::from(is_left);
            right_at += u32::from(!is_left);
            let next = self.head(if is_left { left_at } else { right_at }, if is_left { middle } else { end });
            (left, right) = if is_left { (next, right) } else { (left, next) };
        });
        keys
    }
}

/// A whole block calls it. `from` and `to` may be the same.
#[inline(always)]
pub fn sort<K: Key>(stage: Stage<K>, from: SliceMut<K>, to: SliceMut<K>) {
    let mut keys: [K; THREAD_KEYS] = tiles::load(from, K::MAX);
    // The padding goes to the last threads, which then have nothing to merge.
    unrolled!(n in THREAD_KEYS => stage.set(striped(n), keys[n]));
    thread::sync_threads();
    let (rank, first) = (thread::thread_idx_x(), thread::thread_idx_x() * OWN);
    unrolled!(n in THREAD_KEYS => keys[n] = stage.get(first + n as u32));
    for _ in 0..THREAD_KEYS.div_ceil(2) {
        unrolled!(n in THREAD_KEYS / 2 => order(&mut keys, 2 * n));
        unrolled!(n in THREAD_KEYS / 2 => order(&mut keys, 2 * n + 1));
    }
    let mut run_threads = 1;
    loop {
        unrolled!(n in THREAD_KEYS => stage.set(first + n as u32, keys[n]));
        thread::sync_threads();
        if run_threads * OWN >= from.len() {
            break;
        }
        if first < from.len() {
            let start = (rank & !(2 * run_threads - 1)) * OWN;
            keys = stage.merge(start, run_threads * OWN, first - start);
        }
        thread::sync_threads();
        run_threads *= 2;
    }
    block_share(to.len()).for_each(|at| to.set(at, stage.get(at)));
}

#[inline(always)]
fn order<K: Key>(keys: &mut [K; THREAD_KEYS], at: usize) {
    (keys[at], keys[at + 1]) = (keys[at].min(keys[at + 1]), keys[at].max(keys[at + 1]));
}
