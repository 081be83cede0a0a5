//! Which lane has which cell.

use crate::ranges::job::Job;
use crate::sys;
use crate::warp::{self, FULL_MASK, WARP_SIZE};

const WARP_SHIFT: u32 = WARP_SIZE.ilog2();

/// A lane's cell. A lane past the table's or the strip's last one has none.
#[derive(Clone, Copy)]
pub struct Cell {
    pub segment: u32,
    pub column: u32,
    pub exists: bool,
}

/// The sizes of a table whose cells can be numbered. Each thread has the cell of its own number.
#[derive(Clone, Copy)]
pub struct Table {
    pub segments: u32,
    pub columns: u32,
}

impl Table {
    #[inline(always)]
    pub fn new(segments: u32, columns: u32) -> Option<Self> {
        segments.checked_mul(columns).map(|_| Self { segments, columns })
    }

    #[inline(always)]
    pub fn warps(self) -> u32 {
        (self.segments * self.columns).div_ceil(WARP_SIZE)
    }

    /// About how many strips there are.
    #[inline(always)]
    pub fn strips(self) -> u32 {
        self.segments * self.columns.div_ceil(WARP_SIZE)
    }

    /// The calling lane's cell in one of the [`warps`](Self::warps).
    #[inline(always)]
    pub fn own_cell(self, warp: u32) -> Cell {
        let number = warp * WARP_SIZE + sys::lane();
        // A GPU takes some twenty instructions to divide.
        let segment = match self.columns & (self.columns - 1) {
            0 => number >> self.columns.trailing_zeros(),
            _ => number / self.columns.max(1),
        };
        Cell { segment, column: number - segment * self.columns, exists: segment < self.segments }
    }

    /// The lowest lane of the calling lane's strip, which speaks for it.
    #[inline(always)]
    pub fn leader(self, own: Cell) -> u32 {
        sys::lane().saturating_sub(own.column)
    }

    /// The strip whose leader is the lane `leader`, with a cell in `first_column`.
    #[inline(always)]
    pub fn strip(self, leader: u32, first_column: u32) -> Layout {
        let columns = (self.columns - first_column).min(WARP_SIZE - leader);
        Layout { first_column, columns, shift: columns.next_power_of_two().trailing_zeros() }
    }
}

/// A whole warp on one strip, as *groups* of neighbouring lanes that are each wide enough for it. The groups take
/// neighbouring rows: a *step*.
#[derive(Clone, Copy)]
pub struct Layout {
    first_column: u32,
    pub columns: u32,
    /// A group has 2 to the power of this many lanes.
    shift: u32,
}

impl Layout {
    #[inline(always)]
    fn lanes(self) -> u32 {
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

    /// The calling lane's cell.
    #[inline(always)]
    pub fn cell_in(self, segment: u32) -> Cell {
        let place = self.place();
        Cell { segment, column: self.first_column.wrapping_add(place), exists: place < self.columns }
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
