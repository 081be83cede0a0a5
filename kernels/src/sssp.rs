//! Shortest paths from one source, by Bellman-Ford over a frontier.

use dynpar_device::prelude::*;

use crate::search::{Graph, Search};

/// The state of one search, for the kernels of [`search`](crate::search).
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Sssp {
    /// The graph.
    pub graph: Graph,
    /// The weight of each edge. None is negative.
    pub weights: Slice<f32>,
    /// The distance of each vertex: all infinite at the start.
    pub distances: SliceMut<f32>,
    /// The last round whose frontier each vertex joined: all 0 at the start.
    pub joined: SliceMut<u32>,
}

impl Search for Sssp {
    /// A distance, and the next round.
    type Offer = (f32, u32);

    #[inline(always)]
    fn graph(self) -> Graph {
        self.graph
    }

    #[inline(always)]
    fn start(self, source: u32) {
        self.distances.set(source, 0.0);
    }

    #[inline(always)]
    fn offer(self, vertex: u32, round: u32) -> (f32, u32) {
        (self.distances.get(vertex), round + 1)
    }

    #[inline(always)]
    fn probe(self, edge: u32, (distance, round): (f32, u32)) -> (u32, (f32, u32), bool) {
        let (target, offered) =
            (self.graph.target(edge), distance + self.weights.get_or(edge, f32::INFINITY));
        (target, (offered, round), offered < self.distances.get_cached_or(target, f32::INFINITY))
    }

    #[inline(always)]
    fn claim(self, target: u32, (offered, round): (f32, u32)) -> bool {
        offered < self.distances.at(target).fetch_min(offered, Ordering::Relaxed)
            && self.joined.at(target).swap(round, Ordering::Relaxed) != round
    }
}
