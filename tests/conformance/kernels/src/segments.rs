//! Loops over the segments of a table.

use dynpar_device::prelude::*;
use dynpar_device::{Pod, Zeroable};

use crate::bump;

/// Differs with each of its arguments.
#[inline(always)]
pub fn element(segment: u32, row: u32, column: u32) -> u32 {
    (row ^ segment << 20).wrapping_mul(2 * column + 0x9e37_79b1)
}

/// A GPU moves it in one piece.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[bytemuck(crate = "dynpar_device::bytemuck")]
#[repr(C, align(16))]
pub struct Totals {
    pub sum: u32,
    pub rows: u32,
    pub greatest: u32,
    pub calls: u32,
}

/// Reduces each cell of each of the `widths`, one call after another. Their results follow each other in `out`.
#[kernel]
pub fn totals(
    scope: Scope,
    ranges: Slice<[u32; 2]>,
    widths: Slice<u32>,
    seed: Slice<Totals>,
    out: SliceMut<Totals>,
) {
    let mut first = 0;
    for columns in (0..widths.len()).map(|at| widths.get(at)) {
        scope.reduce_segments(
            ranges.len(),
            columns,
            move |segment| ranges.get(segment)[0]..ranges.get(segment)[1],
            move |segment, row, column| {
                let value = element(segment, row, column);
                ([value, seed.get_or(row % 2, Totals { rows: 1, ..Totals::zeroed() }).rows], value)
            },
            (Sum, Max),
            move |segment, column, ([sum, rows], greatest)| {
                let at = first + segment * columns + column;
                out.set(at, Totals { sum, rows, greatest, calls: out.get(at).calls + seed.get(0).calls });
            },
        );
        first += ranges.len() * columns;
    }
}

/// Its total is one word, so a lane that runs a cell alone takes the rows in pairs.
#[kernel]
pub fn sums(scope: Scope, ranges: Slice<[u32; 2]>, columns: u32, out: SliceMut<u32>) {
    scope.reduce_segments(
        ranges.len(),
        columns,
        move |segment| ranges.get(segment)[0]..ranges.get(segment)[1],
        element,
        Sum,
        move |segment, column, sum| out.set(segment * columns + column, sum),
    );
}

/// Counts the visits to each element, and then has a tail launch count those that had exactly one. Only threads below `callers` call.
#[kernel]
pub fn visit(
    scope: Scope,
    starts: Slice<u32>,
    columns: u32,
    callers: u32,
    visits: SliceMut<u32>,
    once: SliceMut<u32>,
) {
    if thread::index_1d() < callers {
        scope.for_each_in_segments(
            starts.len() - 1,
            columns,
            move |segment| starts.get(segment)..starts.get(segment + 1),
            move |_, row, column| _ = bump(visits, row * columns + column),
        );
    }
    if thread::first() {
        launch!(scope, count_ones<<<1, 32, 0, Tail>>>(visits, once));
    }
}

#[kernel]
fn count_ones(visits: SliceMut<u32>, once: SliceMut<u32>) {
    let own = (thread::index_1d()..visits.len()).step_by(32).filter(|&at| visits.get(at) == 1);
    once.at(0).fetch_add(own.count() as u32, Ordering::Relaxed);
}

/// Calls from a worklist's task if it has one to give, and else from a loop's body.
#[kernel]
pub fn misplaced(scope: Scope, list: Worklist<u32>, tasks: u32) {
    let call = |scope: Scope| scope.for_each_in_segments(1, 1, |_| 0..0, |_, _, _| {});
    if tasks == 0 {
        scope.for_each_nested(0..32, move |scope, _| call(scope));
    } else {
        list.push(0);
        list.run(scope, move |scope, _, _| call(scope));
    }
}
