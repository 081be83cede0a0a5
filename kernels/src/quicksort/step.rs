//! What a block does with one tile of a segment.

use dynpar_device::prelude::*;

use super::merge::{self, Stage};
use super::{Key, Segment, Sort, THREAD_KEYS, TILE_KEYS};
use crate::tiles::{self, Side, block_share, tile_range, unrolled};

/// A pivot is the median of this many keys.
const SAMPLES: u32 = 63;

impl<K: Key> Sort<K> {
    /// The first segment. A whole block calls it.
    #[inline(always)]
    pub(super) fn whole(self) -> Segment {
        self.with_pivot(Segment {
            pivot: 0,
            start: 0,
            len: self.keys.input.len(),
            side: Side::INPUT,
            tile: 0,
        })
    }

    /// Works on a tile. If that completes its segment, the whole block calls `emit` for each part that
    /// is still to be done.
    #[inline(always)]
    pub(super) fn step(self, task: Segment, emit: impl Fn(Segment) + 'static) {
        let range = tile_range(task.start, task.len, task.tile, TILE_KEYS);
        if task.side == Side::NOWHERE {
            return fill(self.keys.result.slice(range), K::narrow(task.pivot));
        }
        // Declared here, it is a different array for each `emit`. The linker gives a fixed address to one
        // that two kernels use, and charges the room below that to other kernels.
        let stage = Stage(shared_array![K; merge::STAGE_KEYS as usize]);
        let tile = self.keys.on(task.side).slice(range.clone());
        if task.len <= TILE_KEYS {
            return merge::sort(stage, tile, self.keys.result.slice(range));
        }
        // Segments of over a tile that do not overlap start in different tiles of the array.
        let slot = task.start / TILE_KEYS * 2;
        let (placed, finished) = (self.progress.at(slot), self.progress.at(slot + 1));
        self.partition(stage, task, tile, slot);
        thread::sync_threads();
        let is_last =
            thread::first_in_block() && finished.fetch_add(1, Ordering::AcqRel) + 1 == task.tiles().into();
        if !thread::sync_threads_or(is_last) {
            return;
        }
        let (less, greater) = halves(placed.load(Ordering::Relaxed));
        thread::sync_threads();
        if is_last {
            placed.store(0, Ordering::Relaxed);
            finished.store(0, Ordering::Relaxed);
        }
        let (side, equal) = (task.side.next(), task.len - less - greater);
        for nth in 0..3 {
            let part = match nth {
                0 => Segment { len: less, side, ..task },
                1 => Segment { start: task.start + less + equal, len: greater, side, ..task },
                _ => Segment { start: task.start + less, len: equal, side: Side::NOWHERE, ..task },
            };
            if part.side == Side::NOWHERE && part.len <= TILE_KEYS {
                fill(self.keys.result.slice(part.start..part.start + part.len), K::narrow(part.pivot));
            } else if part.len > 0 {
                emit(self.with_pivot(part));
            }
        }
    }

    /// Moves the tile's lesser keys to the front of the segment's other copy, and its greater ones to
    /// the back. Those that equal the pivot are dropped: the gap tells how many there were.
    #[inline(always)]
    fn partition(self, stage: Stage<K>, task: Segment, tile: SliceMut<K>, slot: u32) {
        let (pivot, told) = (K::narrow(task.pivot), shared_array![u64; 2]);
        let keys: [K; THREAD_KEYS] = tiles::load(tile, pivot);
        let mut counts = 0_u32;
        unrolled!(n in THREAD_KEYS => counts += u32::from(keys[n] < pivot) | u32::from(keys[n] > pivot) << 16);
        // All threads write the same.
        allow_race(|| told.set(1, task.pivot));
        let (ranks, totals) = block::exclusive_scan(counts, Sum);
        // Read back, or the compiler keeps the outcome of every comparison above and runs out of registers.
        let pivot = K::narrow(told.get(1));
        let (less, greater) = (totals & 0xffff, totals >> 16);
        if thread::first_in_block() {
            let both = u64::from(less) | u64::from(greater) << 32;
            told.set(0, self.progress.at(slot).fetch_add(both, Ordering::Relaxed));
        }
        // Through shared memory, so that a warp writes to neighbouring addresses.
        let (mut low, mut high) = (ranks & 0xffff, less + (ranks >> 16));
        unrolled!(n in THREAD_KEYS => {
            if keys[n] != pivot {
                stage.set(if keys[n] < pivot { low } else { high }, keys[n]);
            }
            low += u32::from(keys[n] < pivot);
            high += u32::from(keys[n] > pivot);
        });
        thread::sync_threads();
        let (front, back) = halves(told.get(0));
        let (front, back) = (task.start + front, task.start + task.len - back - greater - less);
        let to = self.keys.on(task.side.next());
        for at in block_share(less + greater) {
            to.set(at + if at < less { front } else { back }, stage.get(at));
        }
    }

    /// Chooses a pivot, if the segment needs one. A whole block calls it.
    #[inline(always)]
    fn with_pivot(self, segment: Segment) -> Segment {
        if segment.len <= TILE_KEYS || segment.side == Side::NOWHERE {
            return segment;
        }
        let (samples, nth) = (shared_array![K; SAMPLES as usize + 1], thread::thread_idx_x());
        if nth < SAMPLES {
            // One from each stretch, at a scrambled place so that periodic keys fare no worse.
            let stretch = segment.len / SAMPLES;
            let scrambled = (segment.len ^ (nth + 1).wrapping_mul(0x85eb_ca6b)).wrapping_mul(0x9e37_79b9);
            let offset = ((u64::from(scrambled) * u64::from(stretch)) >> 32) as u32;
            samples.set(nth, self.keys.on(segment.side).get(segment.start + nth * stretch + offset));
        }
        thread::sync_threads();
        if nth < SAMPLES {
            let own = samples.get(nth);
            let rank: u32 =
                (0..SAMPLES).map(|other| u32::from((samples.get(other), other) < (own, nth))).sum();
            if rank == SAMPLES / 2 {
                samples.set(SAMPLES, own);
            }
        }
        thread::sync_threads();
        Segment { pivot: samples.get(SAMPLES).into(), ..segment }
    }
}

#[inline(always)]
fn halves(word: u64) -> (u32, u32) {
    (word as u32, (word >> 32) as u32)
}

#[inline(always)]
fn fill<K: Key>(keys: SliceMut<K>, key: K) {
    block_share(keys.len()).for_each(|at| keys.set(at, key));
}
