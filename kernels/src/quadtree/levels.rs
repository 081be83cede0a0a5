//! The `flat` strategy: two kernels for each depth, with a thread for each point.

use dynpar_device::prelude::*;

use super::{LEAF_POINTS, Node, Point, Tree};
use crate::tiles::THREADS;

/// The owner of a point that has reached its leaf.
const SETTLED: u32 = u32::MAX;

/// The most counters that a block's points can need.
const BLOCK_COUNTERS: u32 = 4 * (THREADS / LEAF_POINTS + 1);

/// The splitting of every node at one depth. All but `counts` and `goes_on` have an element a point.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Round {
    /// The points, where they have not reached their leaves.
    pub points: SliceMut<Point>,
    /// The start of each one's node: zeros at first.
    pub owners: Slice<u32>,
    /// The next round's `points`.
    pub next_points: SliceMut<Point>,
    /// The next round's `owners`.
    pub next_owners: SliceMut<u32>,
    /// Each point's position in its child.
    pub ranks: SliceMut<u32>,
    /// [`count_words`] zeros, for the points in each child.
    pub counts: SliceMut<u32>,
    /// Set to the next depth, if a node there must split.
    pub goes_on: SliceMut<u32>,
    /// The depth of the nodes that split.
    pub depth: u32,
}

/// The length of [`Round::counts`] for so many points.
pub fn count_words(points: u32) -> u32 {
    4 * points.div_ceil(LEAF_POINTS)
}

/// Nodes that split start over [`LEAF_POINTS`] apart, so each has four counters to itself.
#[inline(always)]
fn first_counter(owner: u32) -> u32 {
    owner / LEAF_POINTS * 4
}

/// Counts and ranks the points of each child, with one atomic a block for each. Blocks of [`THREADS`].
#[kernel]
pub fn flat_count(tree: Tree, round: Round) {
    let (tallies, at) = (shared_array![u32; BLOCK_COUNTERS as usize], thread::index_1d());
    let owner = round.owners.get_or(at, SETTLED);
    let point = if owner == SETTLED { Point([0.0; 2]) } else { round.points.get(at) };
    if thread::thread_idx_x() < BLOCK_COUNTERS {
        tallies.set(thread::thread_idx_x(), 0);
    }
    if thread::sync_threads_and(owner == SETTLED) {
        return;
    }
    let quadrant = tree.square.quadrant(point, round.depth);
    let block_start = thread::block_idx_x() * THREADS;
    let tally = quadrant + if owner < block_start { 0 } else { 4 + first_counter(owner - block_start) };
    let rank = (owner != SETTLED).then(|| tallies.at(tally).fetch_add(1, Ordering::Relaxed));
    thread::sync_threads();
    if rank == Some(0) {
        let counter = round.counts.at(first_counter(owner) + quadrant);
        tallies.set(tally, counter.fetch_add(tallies.get(tally), Ordering::Relaxed));
    }
    thread::sync_threads();
    if let Some(rank) = rank {
        round.ranks.set(at, tallies.get(tally) + rank);
    }
}

/// Moves each point into its child, and lists the children that are leaves.
#[kernel]
pub fn flat_move(tree: Tree, round: Round) {
    let at = thread::index_1d();
    let owner = round.owners.get_or(at, SETTLED);
    let (mut child, mut is_first) = (tree.root(), false);
    if owner != SETTLED {
        // An earlier grid wrote these, so the cache is right.
        let (point, rank) =
            (round.points.get_cached_or(at, Point([0.0; 2])), round.ranks.get_cached_or(at, 0));
        let count = |quadrant| round.counts.get_cached_or(first_counter(owner) + quadrant, 0);
        let counts = [count(0), count(1), count(2), count(3)];
        let node = Node { start: owner, len: 0, depth: round.depth };
        (child, is_first) = (node.child(counts, tree.square.quadrant(point, round.depth)), rank == 0);
        let to = if child.is_leaf() { tree.points.result } else { round.next_points };
        to.set(child.start + rank, point);
        round.next_owners.set(child.start + rank, if child.is_leaf() { SETTLED } else { child.start });
    } else if at < round.next_owners.len() {
        round.next_owners.set(at, SETTLED);
    }
    if thread::sync_threads_or(is_first && !child.is_leaf()) && thread::first_in_block() {
        // All blocks write the same.
        allow_race(|| round.goes_on.set(0, round.depth + 1));
    }
    if thread::sync_threads_or(is_first && child.is_leaf()) {
        tree.list(child, is_first && child.is_leaf());
    }
}
