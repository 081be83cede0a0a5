//! Generated graphs and matrices.

use std::fmt;
use std::str::FromStr;

use rayon::prelude::*;

use super::{BLOCK, Parts, Purpose, Random, Rng, draw, random, refusal, unit};
use crate::entries::{Entries, Mirror, Sparse};
use crate::error::Error;
use crate::graph::{Graph, GraphOptions};
use crate::ids::Ids;
use crate::limits::{self, MAX_ENTRIES, MAX_VERTICES, TooLarge};
use crate::matrix::Csr;

const EDGE_FACTOR: u64 = 16;
const MAX_SCALE: u64 = (MAX_ENTRIES / EDGE_FACTOR).ilog2() as u64;
const MAX_SIDE: u64 = (MAX_ENTRIES / 4).isqrt();

/// Graph500's chances of the top left, top right and bottom left quadrant.
const GRAPH500: [f64; 3] = [0.57, 0.19, 0.19];

/// A recipe for a graph or its adjacency matrix, parsed from one of these strings.
///
/// | string | graph |
/// | --- | --- |
/// | `rmat:SCALE` | Graph500's R-MAT: 2^SCALE vertices with scrambled ids, 16 times as many edges |
/// | `skew:SCALE:A` | the same with a = A, from 0.25 (even) to 0.75, and b = c = d |
/// | `uniform:SCALE` | as many vertices and edges, with both ends of each edge uniform |
/// | `grid:SIDE` | SIDE² vertices by rows, each with edges to and from its four neighbours |
/// | `star:LEAVES` | an edge from vertex 0 to each leaf |
/// | `path:N` | N vertices, each with an edge to the next |
///
/// Ids count from 0. Self-loops and repeated edges are kept. Weights are uniform in (0, 1].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GraphSpec {
    family: Family,
    size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Family {
    Rmat,
    Skew(f64),
    Uniform,
    Grid,
    Star,
    Path,
}

impl GraphSpec {
    /// Makes the graph. Its edges are the same with and without weights.
    ///
    /// # Errors
    /// If the weights or the reverse edges that `options` asks for make it too large.
    pub fn graph(&self, seed: u64, options: GraphOptions) -> Result<Graph, Error> {
        self.sparse(seed, options.weighted)
            .and_then(|sparse| Graph::from_sparse(sparse, options))
            .map_err(|limit| refusal(self, limit))
    }

    /// Makes the graph's adjacency matrix, whose values are the weights.
    ///
    /// # Errors
    /// If the values make it too large.
    pub fn matrix(&self, seed: u64) -> Result<Csr, Error> {
        let sparse = self.sparse(seed, true);
        sparse.map(Csr::from_sparse).map_err(|limit| refusal(self, limit))
    }

    /// The numbers of vertices and edges, if they can be held.
    fn checked_size(&self, weighted: bool) -> Result<(u32, usize), TooLarge> {
        let size = u64::from(self.size);
        let (vertices, edges) = match self.family {
            Family::Rmat | Family::Skew(_) | Family::Uniform => (1 << size, EDGE_FACTOR << size),
            Family::Grid => (size * size, 4 * size * size.saturating_sub(1)),
            Family::Star => (size + 1, size),
            Family::Path => (size, size.saturating_sub(1)),
        };
        limits::check_sparse(vertices, edges, weighted)?;
        Ok((vertices as u32, edges as usize))
    }

    fn sparse(&self, seed: u64, weighted: bool) -> Result<Sparse, TooLarge> {
        let (vertices, edges) = self.checked_size(weighted)?;
        let (rows, columns) = match self.family {
            Family::Rmat => rmat(self.size, GRAPH500, seed),
            Family::Skew(a) => rmat(self.size, [a, (1.0 - a) / 3.0, (1.0 - a) / 3.0], seed),
            Family::Uniform => draw_edges(edges, seed, |random, sources, targets| {
                for end in sources.iter_mut().chain(targets) {
                    *end = random.next_u32() & (vertices - 1);
                }
            }),
            Family::Grid => {
                let side = self.size;
                let right = (0..vertices).filter(|v| v % side + 1 < side).map(|v| (v, v + 1));
                right.chain((side..vertices).map(|v| (v - side, v))).unzip()
            }
            Family::Star => (vec![0; edges], (1..vertices).collect()),
            Family::Path => (1..vertices).map(|v| (v - 1, v)).unzip(),
        };
        let weights = if weighted { rows.len() } else { 0 };
        let mut entries = Entries {
            rows,
            columns,
            values: draw(weights, seed, Purpose::Weights, |random| 1.0 - unit(random)),
        };
        let symmetric = self.family == Family::Grid;
        if symmetric {
            entries.mirror(Mirror::Same)?;
        }
        Ok(Sparse {
            rows: vertices,
            columns: vertices,
            entries,
            ids: Ids::Consecutive(0..vertices.into()),
            settled: symmetric,
        })
    }
}

/// Has `fill` draw the sources and targets of `count` edges, a block at a time and in parallel.
fn draw_edges(
    count: usize,
    seed: u64,
    fill: impl Fn(&mut Random, &mut [u32], &mut [u32]) + Sync,
) -> (Vec<u32>, Vec<u32>) {
    let (mut sources, mut targets) = (vec![0; count], vec![0; count]);
    let blocks = (sources.par_chunks_mut(BLOCK)).zip(targets.par_chunks_mut(BLOCK));
    blocks.enumerate().for_each(|(block, (sources, targets))| {
        fill(&mut random(seed, Purpose::Items, block), sources, targets);
    });
    (sources, targets)
}

/// Each edge picks a quadrant `scale` times. A block does one pick for all its edges at a time,
/// with 16 random bits each, which the compiler turns into vector instructions.
fn rmat(scale: u32, [a, b, c]: [f64; 3], seed: u64) -> (Vec<u32>, Vec<u32>) {
    let [a, ab, abc] = [a, a + b, a + b + c].map(|chance| (chance * 65536.0).round() as u16);
    let key = random(seed, Purpose::Layout, 0).next_u64();
    draw_edges((EDGE_FACTOR << scale) as usize, seed, |random, sources, targets| {
        let mut picks = [[0; 2]; BLOCK];
        for _ in 0..scale {
            random.fill_bytes(picks[..sources.len()].as_flattened_mut());
            for ((source, target), pick) in sources.iter_mut().zip(&mut *targets).zip(&picks) {
                let pick = u16::from_le_bytes(*pick);
                *source = *source << 1 | u32::from(pick >= ab);
                *target = *target << 1 | u32::from((pick >= a) ^ (pick >= ab) ^ (pick >= abc));
            }
        }
        for ends in [sources, targets] {
            ends.iter_mut().for_each(|end| *end = scramble(*end, scale, key));
        }
    })
}

/// Permutes the numbers of `bits` bits, so that an id says nothing of its degree. Each step can be
/// undone: a sum, a product with an odd number, and an xor with the upper half.
fn scramble(mut id: u32, bits: u32, key: u64) -> u32 {
    for (addend, odd) in [(key as u32, 0x9e37_79b1), ((key >> 32) as u32, 0x85eb_ca6b)] {
        id = id.wrapping_add(addend).wrapping_mul(odd) & ((1 << bits) - 1);
        id ^= id >> (bits / 2 + 1);
    }
    id
}

impl FromStr for GraphSpec {
    type Err = Error;

    fn from_str(spec: &str) -> Result<Self, Error> {
        let parts = Parts::of(spec);
        let scale = |scale| parts.size(scale, "SCALE, for 2^SCALE vertices,", MAX_SCALE);
        let (family, size) = match (parts.name.as_str(), &parts.arguments[..]) {
            ("rmat", [size]) => (Family::Rmat, scale(size)?),
            ("uniform", [size]) => (Family::Uniform, scale(size)?),
            ("skew", [size, a]) => match a.parse() {
                Ok(a @ 0.25..=0.75) => (Family::Skew(a), scale(size)?),
                _ => return Err(refusal(spec, "A must be a number from 0.25 to 0.75")),
            },
            ("grid", [size]) => (Family::Grid, parts.size(size, "SIDE", MAX_SIDE)?),
            ("star", [size]) => (Family::Star, parts.size(size, "LEAVES", MAX_VERTICES - 1)?),
            ("path", [size]) => (Family::Path, parts.size(size, "N", MAX_VERTICES)?),
            _ => {
                return Err(parts
                    .expected("rmat:SCALE, skew:SCALE:A, uniform:SCALE, grid:SIDE, star:LEAVES or path:N"));
            }
        };
        let parsed = Self { family, size };
        parsed.checked_size(false).map_err(|limit| refusal(spec, limit))?;
        Ok(parsed)
    }
}

impl fmt::Display for GraphSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = self.size;
        match self.family {
            Family::Rmat => write!(f, "rmat:{size}"),
            Family::Skew(a) => write!(f, "skew:{size}:{a}"),
            Family::Uniform => write!(f, "uniform:{size}"),
            Family::Grid => write!(f, "grid:{size}"),
            Family::Star => write!(f, "star:{size}"),
            Family::Path => write!(f, "path:{size}"),
        }
    }
}
