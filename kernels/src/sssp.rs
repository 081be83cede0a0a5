//! Shortest paths from one source: by Bellman-Ford over a frontier, or with the far vertices put off.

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
        // Whoever lowers it meanwhile also sees that the vertex is visited again.
        (allow_race(|| self.distances.get(vertex)), round + 1)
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

/// How distances fall into buckets. Those near the source are narrow, since the vertices with many edges lie there,
/// and each is about a quarter wider than the one before, up to a limit.
#[derive(Clone, Copy, Debug, KernelArg)]
#[repr(C)]
pub struct Buckets {
    /// Four times the width of the first. It is finite and positive.
    pub offset: f32,
    /// One over the limit.
    pub density: f32,
}

impl Buckets {
    /// It never falls as `distance` grows, and is 0 for 0.
    #[inline(always)]
    fn of(self, distance: f32) -> u32 {
        // The bits of a positive float grow as its logarithm does.
        let quarter_octaves = ((distance + self.offset).to_bits() - self.offset.to_bits()) >> 21;
        quarter_octaves.saturating_add((distance * self.density) as u32)
    }
}

/// The whole search, from one thread, bucket by bucket. Both lists need room for every vertex.
#[kernel]
pub fn near_far(
    scope: Scope,
    search: Sssp,
    buckets: Buckets,
    near: Worklist<u32>,
    far: Worklist<u32>,
    source: u32,
) {
    search.start(source);
    near.push(source);
    let bucket_of = move |vertex| buckets.of(search.distances.get_cached_or(vertex, 0.0));
    near.run_buckets(scope, far, bucket_of, move |bucket, vertex| {
        let (edges, offer) = (search.graph.edges_of(vertex), search.offer(vertex, bucket.level().index()));
        // A vertex that came near while it waited has been seen to.
        let is_done = buckets.of(offer.0) < bucket.number();
        (if is_done { 0..0 } else { edges }, move |edge| {
            let (target, (offered, round), promising) = search.probe(edge, offer);
            move || {
                if !promising {
                } else if buckets.of(offered) <= bucket.number() {
                    if search.claim(target, (offered, round)) {
                        bucket.level().push(target);
                    }
                } else if search.distances.at(target).fetch_min(offered, Ordering::Relaxed) == f32::INFINITY {
                    // One that had a distance is waiting already.
                    bucket.put_off(target);
                }
            }
        })
    });
}
