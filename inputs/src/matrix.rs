//! Sparse matrices.

use std::ops::Range;
use std::path::Path;

use crate::entries::Sparse;
use crate::error::Error;
use crate::formats::{self, Format, Use};
use crate::text;

/// A matrix in compressed sparse row form.
///
/// Column indices ascend within a row. An entry that the input repeats is stored each time, so
/// the repeats add up in a product.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Csr {
    /// The number of rows.
    pub rows: u32,
    /// The number of columns.
    pub columns: u32,
    /// Where each row starts in `indices` and `values`, and where the last one ends.
    pub offsets: Vec<u32>,
    /// The column of each entry, from 0.
    pub indices: Vec<u32>,
    /// The value of each entry: finite, and 1 where the input has none.
    pub values: Vec<f32>,
    /// How many values the file gives as whole numbers that an `f32` does not hold.
    pub rounded_values: u64,
}

impl Csr {
    /// The positions of a row's entries in `indices` and `values`.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn entries_of(&self, row: u32) -> Range<usize> {
        self.offsets[row as usize] as usize..self.offsets[row as usize + 1] as usize
    }

    pub(crate) fn from_sparse(sparse: Sparse) -> Self {
        let (offsets, indices, mut values) = sparse.entries.compress(sparse.rows);
        values.resize(indices.len(), 1.0);
        Self { rows: sparse.rows, columns: sparse.columns, offsets, indices, values, rounded_values: 0 }
    }
}

/// Reads a matrix from a file, or from standard input if `path` is `-`.
///
/// Without a `format`, the content tells it. A graph gives its adjacency matrix, whose rows and
/// columns are the vertices as [`Graph`](crate::Graph) numbers them.
///
/// # Errors
/// If the file cannot be opened, or is broken, ambiguous or too large.
pub fn read_matrix(path: impl AsRef<Path>, format: Option<Format>) -> Result<Csr, Error> {
    let path = path.as_ref();
    text::read(path, |text| {
        let (sparse, rounded_values) = formats::read(text, path, format, Use::Finite, false)?;
        Ok(Csr { rounded_values, ..Csr::from_sparse(sparse) })
    })
}
