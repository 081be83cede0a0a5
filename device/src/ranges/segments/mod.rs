//! Loops over the segments of a table: runs of rows that differ in length, and all have the same columns.
//!
//! `reduce` would give neighbouring lanes different rows of one column, which lie far apart in memory. Here they take
//! neighbouring columns. A *cell* is one column of one segment, and each thread has one. A *strip* is a warp's cells of
//! one segment. A [`warp`] runs its own strips, and gives those that would delay the grid's end to a [`child`] grid.

mod alone;
mod child;
mod layout;
mod together;
mod warp;

use core::convert::identity;
use core::ops::Range;

use self::layout::Table;
use super::job::{Each, Job, Reduce};
use crate::abi::Grid;
use crate::reduction::Reducer;
use crate::runtime::{self, Scope, context};
use crate::sharing::is_whole_warp;
use crate::sys::on_cpu;
use crate::thread;
use crate::tuning::SEGMENT_WARPS;
use crate::warp::WARP_SIZE;

/// Makes the loop over a cell's rows, from its segment and its column.
pub trait Cells: Copy + Send + 'static {
    type Job: Job;

    fn job(&self, segment: u32, column: u32) -> Self::Job;
}

impl<J: Job, F: Fn(u32, u32) -> J + Copy + Send + 'static> Cells for F {
    type Job = J;

    #[inline(always)]
    fn job(&self, segment: u32, column: u32) -> J {
        self(segment, column)
    }
}

type Total<C> = <<C as Cells>::Job as Job>::Total;

impl Grid {
    /// The grid for [`Scope::reduce_segments`] and [`Scope::for_each_in_segments`] with these sizes. Its blocks
    /// have 128 threads.
    #[inline(always)]
    pub fn for_segments(segments: u32, columns: u32) -> Self {
        let warps = Table::new(segments, columns).map_or(0, Table::warps);
        Self::new(warps.div_ceil(SEGMENT_WARPS).max(1), SEGMENT_WARPS * WARP_SIZE)
    }
}

impl Scope {
    /// Combines each column of each segment of a table. `rows(segment)` gives a segment's rows, `map(segment, row, column)`
    /// a value, and `then(segment, column, total)` gets each result, exactly once.
    ///
    /// The whole grid makes this call together, with the same arguments, and the library gives each thread its part.
    /// Neighbouring lanes get neighbouring columns, so it is fast where a row's columns lie side by side in memory. Launch it with
    /// [`Grid::for_segments`], or any grid of one dimension that has at least as many threads, in whole warps.
    ///
    /// The closures follow the rules of [`for_each`](Self::for_each). `rows` may be called several times for a segment, and must give
    /// the same range each time. An empty segment gives the reduction's identity.
    ///
    /// ```
    /// use dynpar_device::prelude::*;
    ///
    /// #[kernel]
    /// fn sum_rows(scope: Scope, starts: Slice<u32>, table: Slice<f32>, width: u32, sums: SliceMut<f32>) {
    ///     scope.reduce_segments(
    ///         starts.len() - 1,
    ///         width,
    ///         move |segment| starts.get(segment)..starts.get(segment + 1),
    ///         move |_, row, column| table.get_or(row * width + column, 0.0),
    ///         Sum,
    ///         move |segment, column, sum| sums.set(segment * width + column, sum),
    ///     );
    /// }
    ///
    /// let gpu = dynpar::Device::cpu();
    /// let (starts, table) = (gpu.upload(&[0, 2, 3])?, gpu.upload(&[1.0, 10.0, 2.0, 20.0, 4.0, 40.0])?);
    /// let mut sums = gpu.zeros::<f32>(4)?;
    /// let module = gpu.load(&dynpar::Image::cpu_only())?;
    /// module.launch::<sum_rows>(Grid::for_segments(2, 2), (&starts, &table, 2, &mut sums))?.wait()?;
    /// assert_eq!(sums.to_vec()?, [3.0, 30.0, 4.0, 40.0]);
    /// # Ok::<(), dynpar::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If the grid is not such a one, in a loop's body or a worklist's task, or if segments times columns is 2³² or more.
    /// Also if some lanes of a warp return without the call. If they wait at a barrier instead, the warp hangs.
    #[inline(always)]
    #[track_caller]
    pub fn reduce_segments<T, R: Reducer<T>>(
        self,
        segments: u32,
        columns: u32,
        rows: impl Fn(u32) -> Range<u32> + Copy + Send + 'static,
        map: impl Fn(u32, u32, u32) -> T + Copy + Send + 'static,
        reduction: R,
        then: impl Fn(u32, u32, T) + Copy + Send + 'static,
    ) {
        // Only a call's argument can have an attribute.
        self.run_segments(segments, columns, rows, move |segment, column| Reduce {
            map: identity(
                #[inline(always)]
                move |row| map(segment, row, column),
            ),
            reduction,
            then: identity(
                #[inline(always)]
                move |total| then(segment, column, total),
            ),
        });
    }

    /// Runs `body(segment, row, column)` for each element of each segment. It is called as
    /// [`reduce_segments`](Self::reduce_segments) is, and panics in the same cases.
    #[inline(always)]
    #[track_caller]
    pub fn for_each_in_segments(
        self,
        segments: u32,
        columns: u32,
        rows: impl Fn(u32) -> Range<u32> + Copy + Send + 'static,
        body: impl Fn(u32, u32, u32) + Copy + Send + 'static,
    ) {
        self.run_segments(segments, columns, rows, move |segment, column| {
            Each(
                #[inline(always)]
                move |row| body(segment, row, column),
            )
        });
    }

    #[inline(always)]
    #[track_caller]
    fn run_segments(self, segments: u32, columns: u32, rows: impl Fn(u32) -> Range<u32>, cells: impl Cells) {
        if self.level > 0 || !context::held_door().is_null() {
            runtime::fail("a loop over segments needs a grid of its own; launch one from this body or task");
        }
        let Some(table) = Table::new(segments, columns) else {
            runtime::fail("segments times columns must be below 2^32; split the table")
        };
        let warps = table.warps();
        let (blocks, per_block) = (thread::grid_dim(), thread::block_threads() / WARP_SIZE);
        if blocks.y > 1 || blocks.z > 1 || blocks.x.saturating_mul(per_block) < warps || !is_whole_warp() {
            runtime::fail(
                "every thread of `Grid::for_segments` with these sizes, or of a longer grid, must make this call",
            );
        }
        let own = thread::block_idx_x()
            .saturating_mul(per_block)
            .saturating_add(thread::rank_in_block() / WARP_SIZE);
        if own >= warps {
            return;
        }
        let cell = table.own_cell(own);
        // The checker and the quick device know a cell as an ordinary loop.
        on_cpu!(if crate::sys::is_direct() || crate::sys::is_checked() {
            if cell.exists {
                self.spread(rows(cell.segment), cells.job(cell.segment, cell.column));
            }
            return;
        });
        warp::run(self, table, cell, rows, cells);
    }
}
