//! What the scheduler knows of each grid that holds a slot.

use super::record::{Order, Record};
use crate::sys::ArgWord;

/// The values of a frame's `gate`.
pub const UNDECIDED: u32 = 0;
pub const RUNS: u32 = 1;
pub const PARKED: u32 = 2;

/// These fit in what would be the frame's padding.
pub const SHORT_WORDS: usize = 8;

/// A slot's state. It is all zeros when the slot is free, but for `sites`, the arguments and the parts of
/// `record` that a null `kernel` makes meaningless.
#[repr(C, align(128))]
pub struct Frame {
    /// The next frame to mark: the parent's, or an ancestor's if nothing reads the marks in between.
    pub parent: u32,
    /// 0, or the slot of the first descendant that left work in the queue, or `ITSELF`.
    pub blocked_by: u32,
    pub gate: u32,
    /// The gated tail launches that the grid has begun to make.
    pub tails: u32,
    pub order: Order,
    /// The complement of the first start, so that zero is no start and the latest wins.
    pub not_start_ns: u64,
    pub end_ns: u64,
    /// For the blocks of a team to find each other, and their work.
    pub crew: [u64; 4],
    pub record: Record,
    /// The first of the sites at which the grid has queued ranges. It is cleared when the slot is taken.
    pub sites: u32,
    /// The arguments, if they fit. A launch that stores them far from its frame takes longer.
    pub short_args: [ArgWord; SHORT_WORDS],
}
