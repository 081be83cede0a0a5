//! Breadth-first search: the fewest edges from a source to each vertex.

use dynpar_device::prelude::*;

use crate::search::{Graph, Search};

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
