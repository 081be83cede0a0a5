//! The task of the `dynamic` strategy: a block sorts a tile of a node into its 256 descendants four
//! depths down, whose counts give every node in between.
//!
//! A node of one tile needs one task. A larger one needs two levels of the worklist: its tiles add up
//! the counts in the first, and move their points in the second.

use bytemuck::{Pod, Zeroable};
use dynpar_device::prelude::*;

use super::{MAX_DEPTH, Node, Point, Square, Tree};
use crate::tiles::{self, Side, THREADS, block_share, striped, tile_range, unrolled};

const THREAD_POINTS: usize = 8;
pub const TILE_POINTS: u32 = THREADS * THREAD_POINTS as u32;

/// The depths that one task goes down. Each thread looks after one of the bins that they make.
const DEPTHS: u32 = 4;
const BINS: u32 = 1 << (2 * DEPTHS);
const _: () = assert!(BINS == THREADS);

/// A tile of a node.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Task {
    node: Node,
    side: Side,
    tile: u32,
    /// Not 0 once the node's tiles have added up their counts.
    is_counted: u32,
}

/// A word for each bin of each large node: its points in the low half, and how many of them have been
/// given places in the high half.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Bins {
    /// [`bin_words`] of them, holding anything.
    pub words: SliceMut<u64>,
}

/// The length of [`Bins::words`] for so many points.
pub fn bin_words(points: u32) -> u32 {
    2 * BINS * points.div_ceil(TILE_POINTS)
}

/// The most tasks that a level can have. Those of over 32 points do not overlap, and a tile's worth of
/// a large node has under 16 others.
pub fn most_tasks(points: u32) -> u32 {
    points / super::LEAF_POINTS + 16 * points.div_ceil(TILE_POINTS)
}

impl Bins {
    /// Large nodes that do not overlap start in different tiles of the array. A parent and its child may
    /// not, but they send their points to different copies.
    #[inline(always)]
    fn of(self, node: Node, side: Side) -> SliceMut<u64> {
        let first = (node.start / TILE_POINTS * 2 + u32::from(side.next() == Side::SPARE)) * BINS;
        self.words.slice(first..first + BINS)
    }

    /// The first task for a tile of `node`. Making that of tile 0 clears the node's bins.
    #[inline(always)]
    pub(super) fn task(self, node: Node, side: Side, tile: u32) -> Task {
        if tile == 0 && node.len > TILE_POINTS {
            let words = self.of(node, side);
            (0..BINS).for_each(|bin| words.set(bin, 0));
        }
        Task { node, side, tile, is_counted: 0 }
    }
}

/// The bin of a point of a node at `depth`: its next quadrants, as the digits of a number.
#[inline(always)]
fn bin_of(square: Square, point: Point, depth: u32) -> u32 {
    let next_bits = |cell: u32| cell << (32 - MAX_DEPTH + depth) >> (32 - DEPTHS);
    let [x, y] = square.cell(point);
    let both = next_bits(x) | next_bits(y) << 8;
    let both = (both | both << 2) & 0x3333;
    let both = (both | both << 1) & 0x5555;
    (both | both >> 7) % BINS
}

impl Tree {
    /// A whole block calls it. Any of its threads may `push` a task of the next level.
    #[inline(always)]
    pub(super) fn step(self, bins: Bins, task: Task, push: impl Fn(Task)) {
        let (node, own) = (task.node, thread::thread_idx_x() % BINS);
        let range = tile_range(node.start, node.len, task.tile, TILE_POINTS);
        if node.is_leaf() {
            return self.keep(node, task.side, range);
        }
        let tile = self.points.on(task.side).slice(range.clone());
        let points: [Point; THREAD_POINTS] = tiles::load(tile, Point([0.0; 2]));

        // For each point, its rank among the tile's points of its bin, and that bin.
        let (tallies, mut places) = (shared_array![u32; BINS as usize], [0; THREAD_POINTS]);
        tallies.set(own, 0);
        thread::sync_threads();
        unrolled!(n in THREAD_POINTS => if striped(n) < tile.len() {
            let bin = bin_of(self.square, points[n], node.depth);
            places[n] = tallies.at(bin).fetch_add(1, Ordering::Relaxed) * BINS + bin;
        });
        thread::sync_threads();
        let (tally, is_large) = (tallies.get(own), node.len > TILE_POINTS);
        if is_large && task.is_counted == 0 {
            if tally > 0 {
                bins.of(node, task.side).at(own).fetch_add(tally.into(), Ordering::Relaxed);
            }
            if own == 0 {
                push(Task { is_counted: 1, ..task });
            }
            return;
        }

        let (word, side) = if is_large {
            let word = bins.of(node, task.side).at(own).fetch_add(u64::from(tally) << 32, Ordering::Relaxed);
            (word, task.side.next())
        } else {
            (tally.into(), Side::RESULT)
        };
        // One scan gives where each bin starts in the node, and where in the tile.
        let (before, _) = block::exclusive_scan(u64::from(word as u32) | u64::from(tally) << 32, Sum);
        let (start, staged) = (node.start + before as u32, (before >> 32) as u32);
        let (starts, shifts) = (shared_array![u32; BINS as usize + 1], shared_array![u32; BINS as usize]);
        starts.set(own, start);
        // All threads write the same.
        allow_race(|| starts.set(BINS, node.start + node.len));
        shifts.set(own, (start + (word >> 32) as u32).wrapping_sub(staged));
        tallies.set(own, staged);
        thread::sync_threads();

        // Through shared memory, so that a warp writes to neighbouring addresses.
        let stage = shared_array![Point; TILE_POINTS as usize];
        unrolled!(n in THREAD_POINTS => if striped(n) < tile.len() {
            stage.set((tallies.get(places[n] % BINS) + places[n] / BINS) % TILE_POINTS, points[n]);
        });
        thread::sync_threads();
        let to = self.points.on(side);
        for at in block_share(tile.len()) {
            let point = stage.get(at % TILE_POINTS);
            to.set(shifts.get(bin_of(self.square, point, node.depth)).wrapping_add(at), point);
        }

        let part = part_at(node, starts, own);
        if !is_large {
            self.list(part, part.len > 0 && part.is_leaf());
        }
        // Each tile of a part is pushed by the tile in which it starts, so no block pushes many.
        let nth = range.start.saturating_sub(part.start).div_ceil(TILE_POINTS);
        if (is_large || !part.is_leaf())
            && nth < part.len.div_ceil(TILE_POINTS)
            && part.start + nth * TILE_POINTS < range.end
        {
            push(bins.task(part, side, nth));
        }
    }
}

/// The descendant that starts with `bin`, or an empty one. It is the first on the way down that is a
/// leaf, or fits in a tile when `node` does not, or is a single bin.
#[inline(always)]
fn part_at(node: Node, starts: Shared<u32>, bin: u32) -> Node {
    let (mut part, mut width) = (node, BINS);
    while width > 1 && !part.is_leaf() && (part.len > TILE_POINTS) == (node.len > TILE_POINTS) {
        width /= 4;
        let first = bin & !(width - 1);
        let start = starts.get(first);
        part = Node { start, len: starts.get(first + width) - start, depth: part.depth + 1 };
    }
    Node { len: if bin & (width - 1) == 0 { part.len } else { 0 }, ..part }
}
