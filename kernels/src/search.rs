//! The strategies of a graph search, which [`bfs`](crate::bfs) and [`sssp`](crate::sssp) share.
//!
//! A search works through a frontier of vertices, round by round. In all but [`dynamic`], the host
//! launches each round and reads back the size of the next. Each search also has a kernel that does less work:
//! [`bfs::both_ways`](crate::bfs::both_ways) and [`sssp::near_far`](crate::sssp::near_far).

use core::ops::Range;

use dynpar_device::prelude::*;
use dynpar_device::warp::WARP_SIZE;

use crate::NAIVE_THRESHOLD;
use crate::bfs::Bfs;
use crate::sssp::Sssp;

/// A graph in compressed sparse row form.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Graph {
    /// Where each vertex's edges start, and where the last one's end.
    pub offsets: Slice<u32>,
    /// The vertex that each edge leads to.
    pub targets: Slice<u32>,
}

impl Graph {
    /// An edge that the graph lacks leads to no vertex, and so fails a later bounds check.
    #[inline(always)]
    pub(crate) fn target(self, edge: u32) -> u32 {
        self.targets.get_or(edge, u32::MAX)
    }

    #[inline(always)]
    pub(crate) fn edges_of(self, vertex: u32) -> Range<u32> {
        self.offsets.get_or(vertex, 0)..self.offsets.get_or(vertex + 1, 0)
    }
}

/// What a search does with an edge.
pub trait Search: KernelArg + Send {
    /// What a vertex of the frontier offers its neighbours.
    type Offer: Copy + Send + 'static;

    /// The graph that is searched.
    fn graph(self) -> Graph;

    /// Makes `source` reached. The host has reset all else.
    fn start(self, source: u32);

    /// What `vertex` offers in `round`.
    fn offer(self, vertex: u32, round: u32) -> Self::Offer;

    /// The first half of every strategy's inner loop: loads, with no branch. Gives the edge's target,
    /// what it is offered, and whether that may be of use to it.
    fn probe(self, edge: u32, offer: Self::Offer) -> (u32, Self::Offer, bool);

    /// The second half: makes the offer, and tells whether the target must join the next frontier.
    fn claim(self, target: u32, offer: Self::Offer) -> bool;
}

/// A round that the host launches.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Round {
    /// The vertices to visit.
    pub frontier: Slice<u32>,
    /// Room for the next round's.
    pub next: SliceMut<u32>,
    /// Two counters, zero at the start of a search. Round `n` counts the next frontier in
    /// `sizes[n % 2]`, and zeroes the other.
    pub sizes: SliceMut<u32>,
    /// The round's number, from 0.
    pub index: u32,
}

impl Round {
    #[inline(always)]
    fn vertex(self, position: u32) -> Option<u32> {
        if thread::first() {
            self.sizes.set((self.index + 1) % 2, 0);
        }
        (position < self.frontier.len()).then(|| self.frontier.get(position))
    }

    /// Follows every `step`th edge of `vertex`, after the first `skipped`.
    #[inline(always)]
    fn visit<S: Search>(self, search: S, vertex: u32, skipped: u32, step: u32) {
        let (edges, offer) = (search.graph().edges_of(vertex), search.offer(vertex, self.index));
        let mut edge = edges.start.saturating_add(skipped);
        // Two at a time, so that their loads overlap.
        while edges.end.saturating_sub(edge) > step {
            let (first, second) = (search.probe(edge, offer), search.probe(edge + step, offer));
            self.follow(search, first);
            self.follow(search, second);
            edge = (edge + step).saturating_add(step);
        }
        if edge < edges.end {
            self.follow(search, search.probe(edge, offer));
        }
    }

    #[inline(always)]
    fn follow<S: Search>(self, search: S, (target, offer, promising): (u32, S::Offer, bool)) {
        if promising && search.claim(target, offer) {
            self.next.set(self.sizes.at(self.index % 2).fetch_add(1, Ordering::Relaxed), target);
        }
    }
}

/// Makes `source` the first frontier. One thread.
#[kernel(instances(<Bfs>, <Sssp>))]
pub fn start<S: Search>(search: S, frontier: SliceMut<u32>, sizes: SliceMut<u32>, source: u32) {
    search.start(source);
    frontier.set(0, source);
    sizes.set(0, 0);
}

/// A thread for each vertex of the frontier.
#[kernel(instances(<Bfs>, <Sssp>))]
pub fn flat<S: Search>(search: S, round: Round) {
    if let Some(vertex) = round.vertex(thread::index_1d()) {
        round.visit(search, vertex, 0, 1);
    }
}

/// A warp for each vertex of the frontier.
#[kernel(instances(<Bfs>, <Sssp>))]
pub fn flat_warp<S: Search>(search: S, round: Round) {
    let position =
        thread::block_idx_x() * (thread::block_dim_x() / WARP_SIZE) + thread::thread_idx_x() / WARP_SIZE;
    if let Some(vertex) = round.vertex(position) {
        round.visit(search, vertex, warp::lane_id(), WARP_SIZE);
    }
}

/// A thread for each vertex of the frontier, which launches a child grid if it has many edges.
#[kernel(instances(<Bfs>, <Sssp>))]
pub fn naive<S: Search>(scope: Scope, search: S, round: Round) {
    let Some(vertex) = round.vertex(thread::index_1d()) else { return };
    let degree = search.graph().edges_of(vertex).len() as u32;
    if degree <= NAIVE_THRESHOLD {
        round.visit(search, vertex, 0, 1);
    } else {
        launch!(scope, naive_vertex<S><<<degree.div_ceil(128), 128, 0, FireAndForget>>>(search, round, vertex));
    }
}

#[kernel]
fn naive_vertex<S: Search>(search: S, round: Round, vertex: u32) {
    round.visit(search, vertex, thread::index_1d(), thread::grid_dim_x() * thread::block_dim_x());
}

/// The whole search, from one thread. `frontier` needs room for every vertex.
#[kernel(instances(<Bfs>, <Sssp>))]
pub fn dynamic<S: Search>(scope: Scope, search: S, frontier: Worklist<u32>, source: u32) {
    search.start(source);
    frontier.push(source);
    frontier.run_ranges(scope, move |level, vertex| {
        let offer = search.offer(vertex, level.index());
        (search.graph().edges_of(vertex), move |edge| follow(search, edge, offer, level))
    });
}

/// Probes an edge, and gives the rest of its work: the claim, and a push to `level`.
#[inline(always)]
pub(crate) fn follow<S: Search>(search: S, edge: u32, offer: S::Offer, level: Level<u32>) -> impl FnOnce() {
    let (target, offer, promising) = search.probe(edge, offer);
    move || {
        if promising && search.claim(target, offer) {
            level.push(target);
        }
    }
}
