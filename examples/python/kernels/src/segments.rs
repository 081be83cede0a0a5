//! Reductions over segments of rows, and the copy back from segments to rows that their gradients need.

use core::ops::Range;

use bytemuck::Pod;
use dynpar_device::Reducer;
use dynpar_device::prelude::*;
use dynpar_device::warp::WARP_SIZE;
use num_traits::{FromPrimitive, Zero};

use crate::cells::{Bf16x8, Cell, F16x8, F32x4, F64x2, bf16, f16};
use crate::integers::Integers;
use crate::reductions::{Greatest, Operation, Product};

#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Segments {
    /// Where each starts, and where the last one ends.
    pub offsets: Integers,
    /// How many rows there are to divide. It is below 2³¹.
    pub rows: u32,
    /// The least that the last offset may be.
    pub least_end: u32,
}

impl Segments {
    #[inline(always)]
    pub fn count(self) -> u32 {
        self.offsets.count() - 1
    }

    /// None if its offsets are wrong.
    #[inline(always)]
    fn rows_of(self, segment: u32) -> Option<Range<u32>> {
        let (start, end) = (self.offsets.get(segment), self.offsets.get(segment + 1));
        let least = if segment + 1 == self.count() { start.max(self.least_end) } else { start };
        (least <= end && end <= self.rows).then_some(start..end)
    }
}

/// Rows of cells, one after another.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Table<C: Pod> {
    pub cells: Slice<C>,
    pub rows: u32,
    pub columns: u32,
    /// The row that stands at each place of the segments. If it is empty, each stands at its own.
    pub index: Integers,
}

/// What sets a mode apart from its reduction.
#[derive(Clone, Copy, PartialEq, Eq, KernelArg)]
#[repr(u32)]
pub enum Twist {
    None,
    /// The total is divided by the number of rows.
    Mean,
    /// The least of some numbers is the greatest of their negatives, negated.
    Negated,
}

/// What becomes of a segment's total.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Ending {
    pub twist: Twist,
    /// Combined with every total.
    pub initial: f64,
    /// The result of an empty segment.
    pub empty: f64,
}

impl Ending {
    #[inline(always)]
    fn signed<C: Cell, R: Operation>(self, number: C::Float) -> C::Float {
        number * float::<C>(if R::COMPARES && self.twist == Twist::Negated { -1.0 } else { 1.0 })
    }

    /// The result of a segment of `len` rows.
    #[inline(always)]
    fn cell<C: Cell, R: Operation>(self, totals: C::Floats, len: u32) -> C {
        let initial = self.signed::<C, R>(float::<C>(self.initial));
        if len == 0 {
            C::write(totals, |_| float::<C>(self.empty))
        } else if !R::COMPARES && self.twist == Twist::Mean {
            C::write(totals, |total| R::apply(total, initial) / float::<C>(len.into()))
        } else {
            C::write(totals, |total| self.signed::<C, R>(R::apply(total, initial)))
        }
    }
}

#[inline(always)]
fn float<C: Cell>(number: f64) -> C::Float {
    C::Float::from_f64(number).unwrap_or(C::Float::zero())
}

#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Task<C: Pod> {
    pub segments: Segments,
    pub table: Table<C>,
    pub ending: Ending,
    pub out: SliceMut<C>,
}

/// [`reduce`] for totals of one number. With few registers, more warps wait for their loads at once.
#[kernel(
    max_threads = 128,
    min_blocks = 12,
    instances(
        <f64, Sum>, <f32, Sum>, <f16, Sum>, <bf16, Sum>,
        <f64, Greatest>, <f32, Greatest>, <f16, Greatest>, <bf16, Greatest>,
        <f64, Product>, <f32, Product>, <f16, Product>, <bf16, Product>,
    )
)]
pub fn narrow<C: Cell, R: Reducer<C::Floats> + Operation>(scope: Scope, task: Task<C>) {
    reduce::<C, R>(scope, task);
}

/// [`reduce`] for larger totals.
#[kernel(
    max_threads = 128,
    min_blocks = 8,
    instances(
        <F64x2, Sum>, <F32x4, Sum>, <F16x8, Sum>, <Bf16x8, Sum>,
        <F64x2, Greatest>, <F32x4, Greatest>, <F16x8, Greatest>, <Bf16x8, Greatest>,
        <f64, ReproducibleSum>, <f32, ReproducibleSum>, <f16, ReproducibleSum>, <bf16, ReproducibleSum>,
    )
)]
pub fn wide<C: Cell, R: Reducer<C::Floats> + Operation>(scope: Scope, task: Task<C>) {
    reduce::<C, R>(scope, task);
}

/// Combines each segment's rows into a row of `out`. A wrong offset or index gives NaNs there.
#[inline(always)]
fn reduce<C: Cell, R: Reducer<C::Floats> + Operation>(
    scope: Scope,
    Task { segments, table, ending, out }: Task<C>,
) {
    scope.reduce_segments(
        segments.count(),
        table.columns,
        move |segment| segments.rows_of(segment).unwrap_or(0..0),
        #[inline(always)]
        move |_, place, column| {
            let row = table.index.low_or(place, place).min(table.rows);
            table.cells.get_or(row * table.columns + column, C::nan()).read(|number| ending.signed::<C, R>(number))
        },
        R::default(),
        #[inline(always)]
        move |segment, column, totals| {
            let at = segment * table.columns + column;
            let Some(rows) = segments.rows_of(segment) else {
                out.set(at, C::nan());
                panic!("offsets must not fall or pass the last row, and lengths must not be negative and must add up to the rows")
            };
            out.set(at, ending.cell::<C, R>(totals, rows.end - rows.start));
        },
    );
}

/// Fails unless each element of `index` is below `rows`. A branch for that in [`reduce`] would keep its loads from overlapping.
#[kernel]
pub fn check_index(index: Integers, rows: u32) {
    let (first, threads) = (thread::index_1d(), thread::grid_dim_x() * thread::block_dim_x());
    let greatest = (first..index.count()).step_by(threads as usize).map(|at| index.get(at)).max();
    assert!(
        greatest.is_none_or(|greatest| greatest < rows),
        "an index is negative or past the last row of the data"
    );
}

/// The columns that [`spread`] loops over. A GPU is slow to write a line of memory in parts, as several warps would
/// with most widths. Such a segment is taken as one long column.
#[inline(always)]
pub fn spread_columns(columns: u32) -> u32 {
    if columns.is_multiple_of(WARP_SIZE) || WARP_SIZE.is_multiple_of(columns) { columns } else { 1 }
}

/// Copies each row of `values` to all rows of its segment in `out`, and zeros to the rows outside all segments.
/// Launch it for two more segments, which are those before the first and after the last, and for [`spread_columns`].
#[kernel(max_threads = 128, min_blocks = 12, instances(<u16>, <u32>, <u64>, <F32x4>))]
pub fn spread<C: Pod + Send>(
    scope: Scope,
    segments: Segments,
    values: Slice<C>,
    columns: u32,
    out: SliceMut<C>,
) {
    let bound = move |at: u32| if at == 0 { 0 } else { segments.offsets.get(at - 1).min(segments.rows) };
    let is_flat = spread_columns(columns) < columns;
    let scale = if is_flat { columns } else { 1 };
    scope.for_each_in_segments(
        segments.count() + 2,
        spread_columns(columns),
        move |segment| bound(segment) * scale..bound(segment + 1) * scale,
        move |segment, row, column| {
            let (cell, column) =
                if is_flat { (row, row % columns) } else { (row * columns + column, column) };
            let at = segment.wrapping_sub(1).wrapping_mul(columns).wrapping_add(column);
            out.set(cell, values.get_or(at, C::zeroed()));
        },
    );
}
