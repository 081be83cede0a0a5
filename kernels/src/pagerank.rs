//! PageRank: rounds in which every vertex pulls rank along its in-edges, until the ranks settle.
//!
//! A vertex with no way out is *stranded*, and its rank goes to all. Totals over all vertices are `f64`, since
//! in `f32` the error in the stranded rank would be as large as the usual tolerance.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};
use dynpar_device::prelude::*;
use dynpar_device::warp::WARP_SIZE;

/// The edges into each vertex, in compressed sparse row form.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct InEdges {
    /// Where each vertex's edges start, and where the last one's end.
    pub offsets: Slice<u32>,
    /// The vertex that each edge comes from.
    pub sources: Slice<u32>,
}

impl InEdges {
    /// Empty past the last vertex.
    #[inline(always)]
    fn edges_into(self, vertex: u32) -> Range<u32> {
        self.offsets.get_or(vertex, 0)..self.offsets.get_or(vertex.saturating_add(1), 0)
    }

    /// The inner loop of every strategy: the rank that comes along an edge.
    #[inline(always)]
    fn term(self, share_of: impl Fn(u32) -> f32, edge: u32) -> f32 {
        share_of(self.sources.get_or(edge, 0))
    }

    /// The sum of 4, 8 or 16 terms, `step` apart, whose loads overlap. One check stands for those of all the edges.
    #[inline(always)]
    fn batch<const TERMS: u32>(self, shares: Slice<f32>, first: u32, step: u32) -> f32 {
        let part = Self { sources: self.sources.slice(first..first + (TERMS - 1) * step + 1), ..self };
        let term = |nth: u32| part.term(|source| shares.get_or(source, 0.0), nth * step);
        let four = |nth: u32| (term(nth) + term(nth + 1)) + (term(nth + 2) + term(nth + 3));
        match TERMS {
            4 => four(0),
            8 => four(0) + four(4),
            _ => (four(0) + four(4)) + (four(8) + four(12)),
        }
    }

    /// The sum of every `step`th term from `first`.
    #[inline(always)]
    fn pull(self, shares: Slice<f32>, mut first: u32, end: u32, step: u32) -> f32 {
        // A hub has so many batches that an `f32` would drift by more than the tolerance.
        let mut bulk = 0.0;
        while end.saturating_sub(first) > 15 * step {
            bulk += f64::from(self.batch::<16>(shares, first, step));
            first = first.saturating_add(16 * step);
        }
        let mut sum = 0.0;
        if end.saturating_sub(first) > 7 * step {
            sum += self.batch::<8>(shares, first, step);
            first = first.saturating_add(8 * step);
        }
        if end.saturating_sub(first) > 3 * step {
            sum += self.batch::<4>(shares, first, step);
            first = first.saturating_add(4 * step);
        }
        while first < end {
            sum += self.term(|source| shares.get_or(source, 0.0), first);
            first = first.saturating_add(step);
        }
        bulk as f32 + sum
    }
}

/// What the vertices hold.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Ranking {
    /// The fraction of a vertex's rank that each of its out-edges carries, or 0 if it is stranded.
    pub fractions: Slice<f32>,
    /// The ranks, which add up to 1.
    pub ranks: SliceMut<f32>,
    /// Each rank times its fraction, so that an edge costs one scattered load.
    pub shares: SliceMut<f32>,
    /// What each vertex has pulled in this round.
    pub sums: SliceMut<f32>,
    /// The part of a rank that follows the edges. The rest goes to all.
    pub damping: f32,
}

impl Ranking {
    /// Gives the rank if it is stranded, and otherwise 0.
    #[inline(always)]
    fn store(self, vertex: u32, rank: f32, fraction: f32) -> f64 {
        self.ranks.set(vertex, rank);
        self.shares.set(vertex, rank * fraction);
        f64::from(if fraction == 0.0 { rank } else { 0.0 })
    }

    /// Gives a vertex its first rank. Returns what is stranded there.
    #[inline(always)]
    fn start(self, vertex: u32) -> f64 {
        self.store(vertex, 1.0 / self.ranks.len() as f32, self.fractions.get(vertex))
    }

    /// What every vertex gets in a round, whatever its edges.
    #[inline(always)]
    fn base(self, stranded: f64) -> f32 {
        (1.0 - self.damping + self.damping * stranded as f32) / self.ranks.len() as f32
    }

    /// Turns a vertex's sum into its rank. Returns how far that moved, and what is stranded there.
    #[inline(always)]
    fn update(self, vertex: u32, base: f32) -> (f64, f64) {
        let (sum, old, fraction) =
            (self.sums.get(vertex), self.ranks.get(vertex), self.fractions.get(vertex));
        let rank = base + self.damping * sum;
        (f64::from((rank - old).abs()), self.store(vertex, rank, fraction))
    }
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Progress {
    /// The rounds that are complete.
    pub rounds: u32,
    /// How far the last of them moved the ranks, summed over all vertices.
    pub change: f32,
}

/// When a run ends.
#[derive(Clone, Copy, Debug, KernelArg)]
#[repr(C)]
pub struct Goal {
    /// A change below this ends it.
    pub tolerance: f32,
    /// So does this many rounds, since rounding can keep the change above a small tolerance for ever.
    pub max_rounds: u32,
}

impl Goal {
    /// Whether no more rounds should run.
    #[inline(always)]
    pub fn ends(self, progress: Progress) -> bool {
        progress.change < self.tolerance || progress.rounds >= self.max_rounds
    }
}

/// The length of the flat kernels' `totals`, which holds the change and the stranded rank of three rounds. A round
/// reads those of the one before, adds to its own, and zeroes those of the next.
pub const TOTALS: u32 = 6;

/// Where `totals` has the change of a round. Its stranded rank comes next.
#[inline(always)]
pub fn change_at(round: u32) -> u32 {
    round % 3 * 2
}

/// Adds what `visit` gives for each vertex to the totals of a round. Any number of blocks will do.
#[inline(always)]
fn add_up(vertices: u32, totals: SliceMut<f64>, round: u32, visit: impl Fn(u32) -> (f64, f64)) {
    let (mut vertex, mut own) = (thread::index_1d(), (0.0, 0.0));
    while vertex < vertices {
        let (change, stranded) = visit(vertex);
        own = (own.0 + change, own.1 + stranded);
        vertex = vertex.saturating_add(thread::grid_dim_x() * thread::block_dim_x());
    }
    let (change, stranded) = block::reduce(own, (Sum, Sum));
    if thread::thread_idx_x() == 0 {
        totals.at(change_at(round)).fetch_add(change, Ordering::Relaxed);
        totals.at(change_at(round) + 1).fetch_add(stranded, Ordering::Relaxed);
    }
}

/// Round 0 of both flat strategies. `totals` must be zeros.
#[kernel]
pub fn flat_start(ranking: Ranking, totals: SliceMut<f64>) {
    add_up(ranking.ranks.len(), totals, 0, |vertex| (0.0, ranking.start(vertex)));
}

/// The first half of a round, with a thread for each vertex.
#[kernel(max_threads = 256, min_blocks = 4)]
pub fn flat(graph: InEdges, shares: Slice<f32>, sums: SliceMut<f32>) {
    let vertex = thread::index_1d();
    if vertex < sums.len() {
        let edges = graph.edges_into(vertex);
        sums.set(vertex, graph.pull(shares, edges.start, edges.end, 1));
    }
}

/// The same with a warp for each vertex.
#[kernel(max_threads = 256, min_blocks = 8)]
pub fn flat_warp(graph: InEdges, shares: Slice<f32>, sums: SliceMut<f32>) {
    let vertex =
        thread::block_idx_x() * (thread::block_dim_x() / WARP_SIZE) + thread::thread_idx_x() / WARP_SIZE;
    let edges = graph.edges_into(vertex);
    let own = graph.pull(shares, edges.start.saturating_add(warp::lane_id()), edges.end, WARP_SIZE);
    let sum = warp::reduce(own, Sum);
    if vertex < sums.len() && warp::lane_id() == 0 {
        sums.set(vertex, sum);
    }
}

/// The second half of a round, in both flat strategies. Rounds count from 1.
#[kernel]
pub fn flat_update(ranking: Ranking, totals: SliceMut<f64>, round: u32) {
    let base = ranking.base(totals.get(change_at(round - 1) + 1));
    if thread::index_1d() < 2 {
        totals.set(change_at(round + 1) + thread::index_1d(), 0.0);
    }
    add_up(ranking.ranks.len(), totals, round, |vertex| ranking.update(vertex, base));
}

/// One thread, which starts all the rounds as steps. `ending` gets how far they came.
#[kernel]
pub fn dynamic(scope: Scope, graph: InEdges, ranking: Ranking, goal: Goal, ending: SliceMut<Progress>) {
    let (vertices, shares, sums) = (ranking.ranks.len(), ranking.shares.cached(), ranking.sums);
    scope.steps(move |all| {
        let mut stranded = all.reduce(0..vertices, move |vertex| ranking.start(vertex), Sum);
        let mut progress = Progress { rounds: 0, change: f32::INFINITY };
        while !goal.ends(progress) {
            all.for_each(0..vertices, move |scope, vertex| {
                let term = move |edge| graph.term(|source| shares.get_or(source, 0.0), edge);
                scope.reduce(graph.edges_into(vertex), term, Sum, move |sum| sums.set(vertex, sum))
            });
            let base = ranking.base(stranded);
            let (change, left) = all.reduce(0..vertices, move |v| ranking.update(v, base), (Sum, Sum));
            (stranded, progress) = (left, Progress { rounds: progress.rounds + 1, change: change as f32 });
        }
        all.once(move || ending.set(0, progress));
    });
}
