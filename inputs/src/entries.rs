//! Entries in any order, and their sorting into compressed rows.
//!
//! The sort works in place, and the column array becomes the finished one. So the peak is the
//! finished matrix plus four bytes an entry.

use std::hash::BuildHasher;
use std::mem;
use std::num::Wrapping;

use foldhash::quality::FixedState;
use rayon::prelude::*;

use crate::error::Problem;
use crate::ids::Ids;
use crate::limits::{self, TooLarge};

/// A run of at most this many entries is sorted through a copy, which stays in cache.
const CACHED_ENTRIES: usize = 1 << 17;

/// A longer run is first split in place into at most 2 to this power parts.
const SPLIT_BITS: u32 = 9;

/// A matrix or graph as a reader or a generator delivers it.
pub(crate) struct Sparse {
    pub rows: u32,
    pub columns: u32,
    pub entries: Entries,
    /// The ids of the rows.
    pub ids: Ids,
    /// Whether each edge that goes both ways has its mirror image, so that none is to be added.
    pub settled: bool,
}

/// The row, column and value of each entry. `values` is empty if the entries have none.
#[derive(Default)]
pub(crate) struct Entries {
    pub rows: Vec<u32>,
    pub columns: Vec<u32>,
    pub values: Vec<f32>,
}

/// The value of an entry's mirror image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mirror {
    Same,
    Negated,
}

impl Entries {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn push(&mut self, row: u32, column: u32, value: Option<f32>) {
        self.rows.push(row);
        self.columns.push(column);
        self.values.extend(value);
    }

    pub fn append(&mut self, more: &Self) -> Result<(), Problem> {
        limits::check_sparse(0, (self.len() + more.len()) as u64, !more.values.is_empty())?;
        self.rows.extend_from_slice(&more.rows);
        self.columns.extend_from_slice(&more.columns);
        self.values.extend_from_slice(&more.values);
        Ok(())
    }

    pub fn positions(&self) -> impl Iterator<Item = (u32, u32)> {
        self.rows.iter().copied().zip(self.columns.iter().copied())
    }

    pub fn on_diagonal(&self) -> usize {
        self.positions().filter(|(row, column)| row == column).count()
    }

    /// Whether each position holds as many entries as its mirror image. It compares sums of hashes, and so errs once
    /// in 2^64 inputs.
    pub fn is_symmetric(&self) -> bool {
        let hash = |from: u32, to: u32| FixedState::default().hash_one((from, to));
        let surplus = |(row, column)| Wrapping(hash(row, column)) - Wrapping(hash(column, row));
        self.positions().map(surplus).sum::<Wrapping<u64>>().0 == 0
    }

    /// Adds the mirror image of each entry off the diagonal.
    pub fn mirror(&mut self, mirror: Mirror) -> Result<(), TooLarge> {
        let total = 2 * self.len() - self.on_diagonal();
        limits::check_sparse(0, total as u64, !self.values.is_empty())?;
        let sign = if mirror == Mirror::Same { 1.0 } else { -1.0 };
        for i in 0..self.len() {
            let (row, column) = (self.rows[i], self.columns[i]);
            if row != column {
                // Adding zero turns -0 into 0.
                let value = self.values.get(i).map(|value| sign * value + 0.0);
                self.push(column, row, value);
            }
        }
        Ok(())
    }

    /// The offsets of `rows` rows, then the columns and values in the order of row and column.
    pub fn compress(mut self, rows: u32) -> (Vec<u32>, Vec<u32>, Vec<f32>) {
        let mut offsets = vec![0; rows as usize + 1];
        let all = Run {
            first_row: 0,
            lengths: &mut offsets[1..],
            rows: &mut self.rows,
            columns: &mut self.columns,
            values: &mut self.values,
        };
        all.sort();
        drop(self.rows);
        let mut total = 0;
        for offset in &mut offsets {
            total += *offset;
            *offset = total;
        }
        self.columns.shrink_to_fit();
        self.values.shrink_to_fit();
        (offsets, self.columns, self.values)
    }
}

/// All the entries of some consecutive rows, and the place for those rows' lengths.
struct Run<'a> {
    first_row: u32,
    lengths: &'a mut [u32],
    rows: &'a mut [u32],
    columns: &'a mut [u32],
    values: &'a mut [f32],
}

impl Run<'_> {
    /// Sorts the columns and values, fills in the lengths, and leaves `rows` in no useful order.
    fn sort(self) {
        if self.rows.is_empty() {
            return;
        }
        if let [length] = self.lengths {
            *length = self.rows.len() as u32;
            sort_row(self.columns, self.values, &mut Vec::new());
        } else if self.rows.len() <= CACHED_ENTRIES {
            self.sort_through_copy();
        } else {
            self.split().into_par_iter().for_each(Run::sort);
        }
    }

    fn sort_through_copy(self) {
        for &row in &*self.rows {
            self.lengths[(row - self.first_row) as usize] += 1;
        }
        // The lengths serve as each row's cursor meanwhile.
        let mut start = 0;
        for length in &mut *self.lengths {
            start += mem::replace(length, start);
        }
        let (columns, values) = (self.columns.to_vec(), self.values.to_vec());
        for (from, (&row, column)) in self.rows.iter().zip(columns).enumerate() {
            let cursor = &mut self.lengths[(row - self.first_row) as usize];
            self.columns[*cursor as usize] = column;
            if let Some(&value) = values.get(from) {
                self.values[*cursor as usize] = value;
            }
            *cursor += 1;
        }
        let (mut start, mut pairs) = (0, Vec::new());
        for length in self.lengths {
            let row = start as usize..*length as usize;
            let values = self.values.get_mut(row.clone()).unwrap_or_default();
            sort_row(&mut self.columns[row], values, &mut pairs);
            *length -= mem::replace(&mut start, *length);
        }
    }

    /// Splits the run by the top bits of the row: one pass of an in-place radix sort.
    fn split(mut self) -> Vec<Self> {
        let last_row = self.lengths.len() - 1;
        let shift = (last_row.ilog2() + 1).saturating_sub(SPLIT_BITS);
        let first_row = self.first_row;
        let part_of = move |row: u32| ((row - first_row) >> shift) as usize;
        let sizes = (self.rows.par_chunks(CACHED_ENTRIES))
            .map(|rows| {
                let mut sizes = vec![0; 1 << SPLIT_BITS];
                rows.iter().for_each(|&row| sizes[part_of(row)] += 1);
                sizes
            })
            .reduce_with(|a, b| a.iter().zip(b).map(|(a, b)| a + b).collect())
            .unwrap_or_default();
        if !self.rows.is_sorted() {
            self.permute(&sizes, part_of);
        }
        let parts = self.lengths.chunks_mut(1 << shift).zip(sizes).zip(0..);
        let runs = parts.map(|((lengths, size), part)| Run {
            first_row: first_row + (part << shift),
            lengths,
            rows: self.rows.split_off_mut(..size).unwrap_or_default(),
            columns: self.columns.split_off_mut(..size).unwrap_or_default(),
            values: self.values.split_off_mut(..size).unwrap_or_default(),
        });
        runs.collect()
    }

    /// Swaps each entry into its part. What a swap brings back waits for a later sweep, so that no
    /// swap depends on the one before and their cache misses overlap.
    fn permute(&mut self, sizes: &[usize], part_of: impl Fn(u32) -> usize) {
        let mut end = 0;
        let mut unsettled: Vec<_> = (sizes.iter())
            .map(|size| {
                end += size;
                end - size..end
            })
            .collect();
        while unsettled.iter().any(|range| !range.is_empty()) {
            for part in 0..unsettled.len() {
                for from in unsettled[part].clone() {
                    let home = &mut unsettled[part_of(self.rows[from])];
                    let to = home.start;
                    home.start += 1;
                    self.rows.swap(from, to);
                    self.columns.swap(from, to);
                    if !self.values.is_empty() {
                        self.values.swap(from, to);
                    }
                }
            }
        }
    }
}

/// Sorts by column, and repeats by value, so that the order of the input leaves no trace.
fn sort_row(columns: &mut [u32], values: &mut [f32], pairs: &mut Vec<u64>) {
    if values.is_empty() {
        return columns.sort_unstable();
    }
    let pack = |(&column, value): (&u32, &f32)| u64::from(column) << 32 | u64::from(value.to_bits());
    pairs.clear();
    pairs.extend(columns.iter().zip(&*values).map(pack));
    pairs.sort_unstable();
    for ((column, value), &pair) in columns.iter_mut().zip(values).zip(&*pairs) {
        (*column, *value) = ((pair >> 32) as u32, f32::from_bits(pair as u32));
    }
}
