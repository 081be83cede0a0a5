//! Graphs.

use std::cmp::Reverse;
use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use crate::entries::{Mirror, Sparse};
use crate::error::Error;
use crate::formats::{self, Format, Use};
use crate::ids::{self, Id, Ids};
use crate::limits::TooLarge;
use crate::text;

/// A directed graph in compressed sparse row form, with the input's own vertex ids.
///
/// Vertices are numbered from 0 in the order of their ids, numbers before names. Each vertex's
/// targets ascend. Self-loops and repeated edges are kept.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Graph {
    /// Where each vertex's edges start in `targets` and `weights`, and where the last one's end.
    pub offsets: Vec<u32>,
    /// The vertex that each edge leads to.
    pub targets: Vec<u32>,
    /// The weight of each edge, if [`GraphOptions::weighted`] asked for them: finite, never
    /// negative (not even -0), and 1 where the input has none.
    pub weights: Option<Vec<f32>>,
    /// How many weights the file gives as whole numbers that an `f32` does not hold.
    pub rounded_weights: u64,
    ids: Ids,
}

/// How to make a [`Graph`] of an input. The default is directed and unweighted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct GraphOptions {
    format: Option<Format>,
    undirected: bool,
    pub(crate) weighted: bool,
}

impl GraphOptions {
    /// Reads the file as `format`. With `None`, the content tells the format.
    pub fn format(self, format: Option<Format>) -> Self {
        Self { format, ..self }
    }

    /// Adds the reverse of each edge but the self-loops, unless the input is undirected by its
    /// nature, as a symmetric matrix or a grid is, or says that it is.
    pub fn undirected(self, undirected: bool) -> Self {
        Self { undirected, ..self }
    }

    /// Keeps the weights, and refuses any that is negative or not finite. Otherwise they are
    /// neither parsed nor stored.
    pub fn weighted(self, weighted: bool) -> Self {
        Self { weighted, ..self }
    }
}

impl Graph {
    /// The number of vertices.
    pub fn vertex_count(&self) -> u32 {
        (self.offsets.len() - 1) as u32
    }

    /// The positions of a vertex's edges in `targets` and `weights`.
    ///
    /// # Panics
    /// If there is no such vertex.
    pub fn edges_of(&self, vertex: u32) -> Range<usize> {
        self.offsets[vertex as usize] as usize..self.offsets[vertex as usize + 1] as usize
    }

    /// The vertices that a vertex's edges lead to.
    ///
    /// # Panics
    /// If there is no such vertex.
    pub fn neighbours(&self, vertex: u32) -> &[u32] {
        &self.targets[self.edges_of(vertex)]
    }

    /// The first vertex of highest out-degree, or `None` if the graph is empty.
    pub fn default_source(&self) -> Option<u32> {
        (0..self.vertex_count()).min_by_key(|&vertex| Reverse(self.edges_of(vertex).len()))
    }

    /// The vertex that the input calls `id`.
    ///
    /// # Errors
    /// [`Error::UnknownVertex`], which says what the ids are like.
    pub fn vertex(&self, id: &str) -> Result<u32, Error> {
        let find = |id: &str| self.ids.vertex(Id::parse(id.trim().as_bytes()));
        let found = find(id).or_else(|| find(&ids::respell(id.as_bytes())?));
        found.ok_or_else(|| Error::UnknownVertex { id: id.to_owned(), known: self.ids.summary() })
    }

    /// What the input calls `vertex`. A name may hold spaces, commas and quotes.
    ///
    /// # Panics
    /// If there is no such vertex.
    pub fn id(&self, vertex: u32) -> impl Display + '_ {
        self.ids.id(vertex)
    }

    pub(crate) fn from_sparse(mut sparse: Sparse, options: GraphOptions) -> Result<Self, TooLarge> {
        if options.undirected && !sparse.settled {
            sparse.entries.mirror(Mirror::Same)?;
        }
        let (offsets, targets, mut weights) = sparse.entries.compress(sparse.rows);
        let weights = options.weighted.then(|| {
            weights.resize(targets.len(), 1.0);
            weights
        });
        Ok(Self { offsets, targets, weights, rounded_weights: 0, ids: sparse.ids })
    }
}

/// Reads a graph from a file, or from standard input if `path` is `-`.
///
/// A matrix gives an edge from `i` to `j` for each entry stored in row `i` and column `j`.
///
/// # Errors
/// If the file cannot be opened, or is broken, ambiguous or too large.
pub fn read_graph(path: impl AsRef<Path>, options: GraphOptions) -> Result<Graph, Error> {
    let path = path.as_ref();
    let used_as = if options.weighted { Use::Weights } else { Use::Ignored };
    text::read(path, |text| {
        let (sparse, rounded_weights) =
            formats::read(text, path, options.format, used_as, options.undirected)?;
        Ok(Graph { rounded_weights, ..Graph::from_sparse(sparse, options)? })
    })
}
