//! Which lane has which cell.

use crate::ranges::job::Job;
use crate::sys;
use crate::warp::{self, FULL_MASK, WARP_SIZE};

const WARP_SHIFT: u32 = WARP_SIZE.ilog2();

/// A warp as *groups* of neighbouring lanes, each as wide as a strip. The groups take a strip each, or else
/// neighbouring rows of one strip: a *step*.
#[derive(Clone, Copy)]
pub struct Layout {
    columns: u32,
    /// A group has 2 to the power of this many lanes.
    shift: u32,
}

/// A lane's cell. A lane past the table's last column or segment has none.
#[derive(Clone, Copy)]
pub struct Cell {
    pub segment: u32,
    pub column: u32,
    pub exists: bool,
}

impl Layout {
    #[inline(always)]
    pub fn new(columns: u32) -> Self {
        Self { columns, shift: columns.min(WARP_SIZE).next_power_of_two().trailing_zeros() }
    }

    #[inline(always)]
    pub fn lanes(self) -> u32 {
        1 << self.shift
    }

    #[inline(always)]
    pub fn groups(self) -> u32 {
        WARP_SIZE >> self.shift
    }

    /// The calling lane's.
    #[inline(always)]
    pub fn group(self) -> u32 {
        sys::lane() >> self.shift
    }

    /// The calling lane's place in its group.
    #[inline(always)]
    pub fn place(self) -> u32 {
        sys::lane() & (self.lanes() - 1)
    }

    /// How many steps this many rows take.
    #[inline(always)]
    pub fn steps(self, rows: u32) -> u32 {
        (rows >> (WARP_SHIFT - self.shift)) + u32::from(rows & (self.groups() - 1) != 0)
    }

    /// How many of this many rows are the calling lane's, if the groups take turns.
    #[inline(always)]
    pub fn share(self, rows: u32) -> u32 {
        self.steps(rows.saturating_sub(self.group()))
    }

    #[inline(always)]
    fn strips_per_segment(self) -> u32 {
        self.columns.div_ceil(WARP_SIZE)
    }

    /// How many strips there are, if [`warps`](Self::warps) has an answer.
    #[inline(always)]
    pub fn strips(self, segments: u32) -> u32 {
        segments * self.strips_per_segment()
    }

    /// How many warps give each strip a group. None if the cells cannot be numbered.
    #[inline(always)]
    pub fn warps(self, segments: u32) -> Option<u32> {
        segments.checked_mul(self.columns).map(|_| self.steps(self.strips(segments)))
    }

    /// The calling lane's cell in the warp of this number.
    #[inline(always)]
    pub fn own_cell(self, segments: u32, warp: u32) -> Cell {
        let strip = warp * self.groups() + self.group();
        let per_segment = self.strips_per_segment();
        let segment = if per_segment > 1 { strip / per_segment } else { strip };
        let cell = self.cell_in(segment, (strip - segment * per_segment) * WARP_SIZE);
        Cell { exists: cell.exists && segment < segments, ..cell }
    }

    /// The calling lane's cell in the strip that starts at `first_column`.
    #[inline(always)]
    pub fn cell_in(self, segment: u32, first_column: u32) -> Cell {
        let column = first_column + self.place();
        Cell { segment, column, exists: column < self.columns }
    }

    /// Merges the totals of the lanes that have the same place. The whole warp calls it, and each lane gets its place's.
    #[inline(always)]
    pub fn merge_groups<J: Job>(self, mut total: J::Total) -> J::Total {
        let mut distance = self.lanes();
        while J::REDUCES && distance < WARP_SIZE {
            sys::keep_rolled();
            total = J::merge(total, warp::shuffle_xor(FULL_MASK, total, distance));
            distance *= 2;
        }
        total
    }
}
