//! Three-way quicksort. A long segment is split around a pivot by a block for each of its tiles, and
//! the last of them to finish names the parts. A segment of one tile is sorted in shared memory.
//!
//! The strategies share that step, and differ only in how a part's tiles get their blocks.

mod merge;
mod step;

use bytemuck::{Pod, Zeroable};
use dynpar_device::prelude::*;

use crate::tiles::{Copies, Side, THREADS, block_share};

/// The keys that a thread holds. An odd number spreads them over the banks of shared memory.
const THREAD_KEYS: usize = 15;

/// The keys that a block works on.
pub const TILE_KEYS: u32 = THREADS * THREAD_KEYS as u32;

/// What is sorted. The host maps other numbers to these, in order.
pub trait Key: Pod + Ord + Send + Into<u64> {
    /// No key is greater.
    const MAX: Self;

    /// Undoes `into`.
    fn narrow(key: u64) -> Self;
}

impl Key for u32 {
    const MAX: Self = Self::MAX;

    #[inline(always)]
    fn narrow(key: u64) -> Self {
        key as Self
    }
}

impl Key for u64 {
    const MAX: Self = Self::MAX;

    #[inline(always)]
    fn narrow(key: u64) -> Self {
        key
    }
}

/// The memory of a sort of at least one key.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Sort<K: Key> {
    /// The keys.
    pub keys: Copies<K>,
    /// [`progress_words`] zeros, which a sort leaves as it found them.
    pub progress: SliceMut<u64>,
}

/// Keys that belong in `start..start + len` of the result, in some order.
#[derive(Clone, Copy, Pod, Zeroable, KernelArg)]
#[repr(C)]
pub struct Segment {
    pivot: u64,
    start: u32,
    len: u32,
    /// [`Side::NOWHERE`] if all equal the pivot.
    side: Side,
    /// The tile that a task is for.
    tile: u32,
}

impl Segment {
    #[inline(always)]
    fn tiles(self) -> u32 {
        self.len.div_ceil(TILE_KEYS)
    }

    #[inline(always)]
    fn tile(self, tile: u32) -> Self {
        Self { tile, ..self }
    }
}

/// The length of [`Sort::progress`] for so many keys.
pub fn progress_words(keys: u32) -> u32 {
    2 * keys.div_ceil(TILE_KEYS)
}

/// The most tiles that a level can have: a segment of over a tile has three parts.
pub fn most_tiles(keys: u32) -> u32 {
    4 * keys.div_ceil(TILE_KEYS)
}

/// The tiles of the next level, for [`flat`].
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Frontier {
    /// Room for [`most_tiles`].
    pub tiles: SliceMut<Segment>,
    /// How many there are. It starts at 0.
    pub len: SliceMut<u32>,
}

impl Frontier {
    #[inline(always)]
    fn add(self, part: Segment) {
        let first = shared_array![u32; 1];
        if thread::first_in_block() {
            first.set(0, self.len.at(0).fetch_add(part.tiles(), Ordering::Relaxed));
        }
        thread::sync_threads();
        block_share(part.tiles()).for_each(|tile| self.tiles.set(first.get(0) + tile, part.tile(tile)));
        thread::sync_threads();
    }
}

/// Lists the first level for [`flat`]. One block of [`THREADS`].
#[kernel(instances(<u32>, <u64>))]
pub fn flat_start<K: Key>(sort: Sort<K>, next: Frontier) {
    next.add(sort.whole());
}

/// One level: a block of [`THREADS`] for each of its tiles.
#[kernel(instances(<u32>, <u64>), max_threads = 256, min_blocks = 4)]
pub fn flat<K: Key>(sort: Sort<K>, tiles: Slice<Segment>, next: Frontier) {
    sort.step(tiles.get(thread::block_idx_x()), move |part| next.add(part));
}

/// A child grid for each segment. One block of [`THREADS`].
#[kernel(instances(<u32>, <u64>))]
pub fn naive<K: Key>(scope: Scope, sort: Sort<K>) {
    launch_for(scope, sort, sort.whole());
}

#[kernel(max_threads = 256, min_blocks = 4)]
fn naive_segment<K: Key>(scope: Scope, sort: Sort<K>, segment: Segment) {
    sort.step(segment.tile(thread::block_idx_x()), move |part| launch_for(scope, sort, part));
}

#[inline(always)]
fn launch_for<K: Key>(scope: Scope, sort: Sort<K>, part: Segment) {
    if thread::first_in_block() {
        launch!(scope, naive_segment<K><<<part.tiles(), THREADS, 0, FireAndForget>>>(sort, part));
    }
}

/// The whole sort, from blocks of [`THREADS`], best with a thread for each tile. `tiles` needs room for [`most_tiles`].
#[kernel(instances(<u32>, <u64>))]
pub fn dynamic<K: Key>(scope: Scope, sort: Sort<K>, tiles: Worklist<Segment>) {
    let whole = sort.whole();
    let own = (thread::index_1d()..whole.tiles()).step_by((thread::grid_dim_x() * THREADS) as usize);
    own.for_each(|tile| tiles.push(whole.tile(tile)));
    tiles.run_blocks(scope, THREADS, move |_, level, task| {
        sort.step(task, move |part| block_share(part.tiles()).for_each(|tile| level.push(part.tile(tile))));
    });
}
