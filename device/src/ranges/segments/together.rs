//! One strip on a whole warp.

use super::layout::{Cell, Layout};
use super::{Cells, Total};
use crate::ranges::steps::run_strided;
use crate::runtime::Scope;
use crate::sharing::is_whole_warp;

/// Runs `len` rows of a strip on a whole warp, and gives each lane its column's total, or nothing if a lane has panicked.
#[inline(always)]
pub fn run_together<C: Cells>(
    scope: Scope,
    layout: Layout,
    cell: Cell,
    start: u32,
    len: u32,
    cells: &C,
) -> Option<Total<C>> {
    let (first, count) =
        (start.wrapping_add(layout.group()), if cell.exists { layout.share(len) } else { 0 });
    let total = run_strided(scope, first, count, layout.groups(), &cells.job(cell.segment, cell.column));
    is_whole_warp().then(|| layout.merge_groups::<C::Job>(total))
}
