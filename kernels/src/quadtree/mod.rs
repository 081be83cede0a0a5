//! A point quadtree: a node of over [`LEAF_POINTS`] points is split in four, down to [`MAX_DEPTH`].
//!
//! The result is the points in Z order, so that each node's lie together, and a list of the leaves
//! that have any. Neither the list nor the points within a leaf have a fixed order.

mod levels;
mod step;

use bytemuck::{Pod, Zeroable};
use dynpar_device::prelude::*;

pub use self::levels::{Round, count_words, flat_count, flat_move};
pub use self::step::{Bins, Task, bin_words, most_tasks};
use crate::tiles::{Copies, Side, THREADS, block_share};

/// The most points in a leaf, unless it is at [`MAX_DEPTH`].
pub const LEAF_POINTS: u32 = 32;
/// The depth of the smallest nodes. The root's is 0.
pub const MAX_DEPTH: u32 = 24;

/// x and y, aligned so that they move as one word.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct Point(pub [f32; 2]);

/// The root's square, as a grid of 2²⁴ by 2²⁴ cells.
#[derive(Clone, Copy, Debug, KernelArg)]
#[repr(C)]
pub struct Square {
    /// Half of the least x and y. A difference of halves cannot overflow.
    pub half_corner: [f32; 2],
    /// The cells in a distance of 2.
    pub scale: f32,
}

impl Square {
    /// The column and the row of a point's cell.
    #[inline(always)]
    pub fn cell(self, Point([x, y]): Point) -> [u32; 2] {
        let along =
            |at: f32, corner: f32| (((at * 0.5 - corner) * self.scale) as u32).min((1 << MAX_DEPTH) - 1);
        [along(x, self.half_corner[0]), along(y, self.half_corner[1])]
    }

    /// Which child of its node at `depth` a point is in: 1 for the greater x, plus 2 for the greater y.
    #[inline(always)]
    fn quadrant(self, point: Point, depth: u32) -> u32 {
        let ([x, y], bit) = (self.cell(point), MAX_DEPTH - 1 - depth);
        (x >> bit & 1) | (y >> bit & 1) << 1
    }
}

/// A square of the tree. Any of its points tells where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable, KernelArg)]
#[repr(C)]
pub struct Node {
    /// The position of its first point.
    pub start: u32,
    /// The number of its points.
    pub len: u32,
    /// How often the root was halved to make it.
    pub depth: u32,
}

impl Node {
    #[inline(always)]
    fn is_leaf(self) -> bool {
        self.len <= LEAF_POINTS || self.depth == MAX_DEPTH
    }

    /// The child in `quadrant`, given the points in each.
    #[inline(always)]
    fn child(self, counts: [u32; 4], quadrant: u32) -> Self {
        let (mut start, mut len) = (self.start, 0);
        // LLVM may not unroll a loop over an iterator of the array, which then goes to the stack.
        for other in 0..4 {
            let count = counts[other as usize];
            start += if other < quadrant { count } else { 0 };
            len += if other == quadrant { count } else { 0 };
        }
        Self { start, len, depth: self.depth + 1 }
    }
}

/// The memory of a tree of at least one point.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Tree {
    /// The points.
    pub points: Copies<Point>,
    /// Room for a leaf for each point.
    pub leaves: SliceMut<Node>,
    /// The number of leaves. It starts at 0.
    pub leaf_count: SliceMut<u32>,
    /// The root's square.
    pub square: Square,
}

impl Tree {
    #[inline(always)]
    fn root(self) -> Node {
        Node { start: 0, len: self.points.input.len(), depth: 0 }
    }

    /// Lists the leaves that a block's threads have found. All of them call it.
    #[inline(always)]
    fn list(self, node: Node, is_found: bool) {
        let at = crate::tiles::reserve(self.leaf_count, is_found.into());
        if is_found {
            self.leaves.set(at, node);
        }
    }

    /// Brings a leaf's points in `range` to the result, and lists it if they are its first.
    #[inline(always)]
    fn keep(self, leaf: Node, side: Side, range: core::ops::Range<u32>) {
        if thread::first_in_block() && range.start == leaf.start {
            self.leaves.set(self.leaf_count.at(0).fetch_add(1, Ordering::Relaxed), leaf);
        }
        if side != Side::RESULT {
            let (from, to) = (self.points.on(side).slice(range.clone()), self.points.result.slice(range));
            block_share(from.len()).for_each(|at| to.set(at, from.get(at)));
        }
    }
}

/// A tree of up to [`LEAF_POINTS`] points, which has no level for [`flat_count`] to run. One block.
#[kernel]
pub fn lone_leaf(tree: Tree) {
    tree.keep(tree.root(), Side::INPUT, 0..tree.root().len);
}

/// A block of [`THREADS`] for each node, and a child grid for each that splits. One block.
#[kernel]
pub fn naive(scope: Scope, tree: Tree) {
    split(scope, tree, tree.root(), Side::INPUT);
}

#[kernel]
fn naive_children(scope: Scope, tree: Tree, parent: Node, counts: [u32; 4], side: Side) {
    let node = parent.child(counts, thread::block_idx_x());
    if node.len > 0 {
        split(scope, tree, node, side);
    }
}

#[inline(always)]
fn split(scope: Scope, tree: Tree, node: Node, side: Side) {
    let range = node.start..node.start + node.len;
    if node.is_leaf() {
        return tree.keep(node, side, range);
    }
    let (from, to) = (tree.points.on(side).slice(range), tree.points.on(side.next()));
    let (tallies, rank) = (shared_array![u32; 8], thread::thread_idx_x());
    if rank < 8 {
        tallies.set(rank, 0);
    }
    thread::sync_threads();
    for at in block_share(node.len) {
        tallies.at(tree.square.quadrant(from.get(at), node.depth)).fetch_add(1, Ordering::Relaxed);
    }
    thread::sync_threads();
    let counts = [tallies.get(0), tallies.get(1), tallies.get(2), tallies.get(3)];
    for point in block_share(node.len).map(|at| from.get(at)) {
        let quadrant = tree.square.quadrant(point, node.depth);
        let before = tallies.at(4 + quadrant).fetch_add(1, Ordering::Relaxed);
        to.set(node.child(counts, quadrant).start + before, point);
    }
    thread::sync_threads();
    if thread::first_in_block() {
        launch!(scope, naive_children<<<4, THREADS, 0, FireAndForget>>>(tree, node, counts, side.next()));
    }
}

/// The whole tree, from a thread for each of the [`root_tiles`]. `tasks` needs room for [`most_tasks`].
#[kernel]
pub fn dynamic(scope: Scope, tree: Tree, bins: Bins, tasks: Worklist<Task>) {
    if thread::index_1d() < root_tiles(tree.root().len) {
        tasks.push(bins.task(tree.root(), Side::INPUT, thread::index_1d()));
    }
    tasks.run_blocks(scope, THREADS, move |_, level, task| tree.step(bins, task, |next| level.push(next)));
}

/// The tiles in so many points.
#[inline(always)]
pub fn root_tiles(points: u32) -> u32 {
    points.div_ceil(step::TILE_POINTS)
}
