//! Breadth-first search: the fewest edges from a source to each vertex.

use dynpar_device::prelude::*;

use crate::search::{Graph, Search, follow};

/// The level of a vertex that no path leads to.
pub const UNREACHED: u32 = u32::MAX;

/// The state of one search, for the kernels of [`search`](crate::search).
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Bfs {
    /// The graph.
    pub graph: Graph,
    /// The level of each vertex: all [`UNREACHED`] at the start.
    pub levels: SliceMut<u32>,
}

impl Search for Bfs {
    type Offer = u32;

    #[inline(always)]
    fn graph(self) -> Graph {
        self.graph
    }

    #[inline(always)]
    fn start(self, source: u32) {
        self.levels.set(source, 0);
    }

    #[inline(always)]
    fn offer(self, _: u32, round: u32) -> u32 {
        round + 1
    }

    #[inline(always)]
    fn probe(self, edge: u32, level: u32) -> (u32, u32, bool) {
        let target = self.graph.target(edge);
        // Most edges lead to a vertex that is reached, and a load is cheaper than an atomic.
        (target, level, self.levels.get_cached_or(target, UNREACHED) == UNREACHED)
    }

    #[inline(always)]
    fn claim(self, target: u32, level: u32) -> bool {
        self.levels.at(target).fetch_min(level, Ordering::Relaxed) == UNREACHED
    }
}

/// Counting a frontier's edges takes a step, so it is done only for one with this share of the vertices.
const COUNTED_SHARE: u32 = 256;

/// Pulling pays once the frontier has this share of the edges that are left, with one more for each vertex.
const PULL_SHARE: u32 = 12;

/// The whole search, from one thread, in a graph that has the reverse of every edge. `frontier` needs room for every vertex.
///
/// Where the frontier is large, each vertex that is not reached looks for a neighbour in it, and most find one at once.
#[kernel]
pub fn both_ways(scope: Scope, search: Bfs, frontier: Worklist<u32>, source: u32) {
    let Bfs { graph, levels } = search;
    search.start(source);
    frontier.push(source);
    scope.steps(move |all| {
        let mut left = graph.targets.len();
        all.levels(frontier, |frontier| {
            let (level, depth) = (frontier.level(), frontier.level().index());
            let degree = move |at| graph.edges_of(frontier.get(at)).len() as u32;
            let is_large = frontier.len() > levels.len() / COUNTED_SHARE;
            let edges = if is_large { all.reduce(0..frontier.len(), degree, Sum) } else { 0 };
            left -= edges;
            if edges > left / PULL_SHARE + levels.len() / PULL_SHARE {
                all.for_each(0..levels.len(), move |scope, vertex| {
                    let (edges, is_new) = (graph.edges_of(vertex), levels.cached().get(vertex) == UNREACHED);
                    // A neighbour may join the next level meanwhile, but neither of its values is `depth`.
                    let is_in_frontier =
                        move |edge| levels.get_cached_or(graph.target(edge), UNREACHED) == depth;
                    let join = move |has_parent| {
                        if has_parent {
                            levels.set(vertex, depth + 1);
                            level.push(vertex);
                        }
                    };
                    is_new.then(|| scope.any(edges, is_in_frontier, join))
                });
            } else {
                all.for_each(0..frontier.len(), move |scope, at| {
                    scope.for_each(graph.edges_of(frontier.get(at)), move |edge| {
                        follow(search, edge, depth + 1, level)
                    })
                });
            }
        });
    });
}
