//! A launch as the scheduler keeps it, and the queue of those that wait.

use super::kernel_info::KernelInfo;
use super::stream_kind::StreamKind;

/// What a launch must wait for.
#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// Nothing.
    FireAndForget,
    /// The launches before it in the block's stream.
    Block,
    /// The same in a named stream.
    Named,
    /// The threads of its parent: it runs the ranges that they queued.
    Ranges,
    /// Its parent and all of its work but the tail launches: it runs a worklist.
    Levels,
    /// Its parent, all of its work, and its earlier tail launches.
    Tail,
}

impl Class {
    #[inline(always)]
    pub fn nests(self) -> bool {
        matches!(self, Self::FireAndForget | Self::Block | Self::Named)
    }

    #[inline(always)]
    pub fn follows_grid(self) -> bool {
        matches!(self, Self::Levels | Self::Tail)
    }

    pub fn stream(self) -> StreamKind {
        match self {
            Self::FireAndForget => StreamKind::FireAndForget,
            Self::Block => StreamKind::Block,
            Self::Named => StreamKind::Named,
            Self::Ranges | Self::Levels | Self::Tail => StreamKind::Tail,
        }
    }
}

/// A launch without its arguments. All zeros is a record of no launch.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Record {
    pub entry: *const (),
    pub kernel: *const KernelInfo,
    pub parent_kernel: *const KernelInfo,
    pub blocks_x: u32,
    pub blocks_yz: u32,
    /// 11 bits of x, 11 of y, and z.
    pub threads: u32,
    pub shared_bytes: u16,
    pub class: Class,
    pub depth: u32,
    pub tail_chain: u32,
    /// The parent's id in the trace.
    pub parent_id: u32,
    /// In the queue, the cell where the arguments go on.
    pub next_cell: u32,
}

/// Of two launches queued in one epoch, the lesser never holds up the greater.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Order(u64);

impl Order {
    /// For a launch that waits for nothing.
    pub const NONE: Self = Self(0);

    #[inline(always)]
    pub fn new(generation: u32, class: Class, position: u32) -> Self {
        let rank: u64 = match class {
            Class::FireAndForget | Class::Ranges => return Self::NONE,
            Class::Block | Class::Named => 3,
            Class::Levels => 2,
            Class::Tail => 1,
        };
        Self(u64::from(generation) << 34 | rank << 32 | u64::from(!position))
    }
}

#[repr(C, align(16))]
#[derive(Clone, Copy)]
pub struct Waiting {
    pub order: Order,
    pub epoch: u32,
    pub cell: u32,
}

impl Waiting {
    #[inline(always)]
    pub fn may_run_beside(self, other: Self) -> bool {
        self.order == other.order && self.epoch == other.epoch
    }
}

/// All zeros when the queue is empty.
#[repr(C, align(128))]
#[derive(Default)]
pub struct Queue {
    /// Cells asked for in this epoch.
    pub asked: u64,
    /// Cells that a larger queue might also have been asked for, as by the cancelled launches.
    pub cancelled: u64,
    /// If some were refused, how many were granted.
    pub granted: u64,
    /// Cells from here on have never been used.
    pub fresh: u32,
    pub free_len: u32,
    pub ready_len: u32,
    pub waiting_len: u32,
    /// The lengths of the two stacks when the epoch began.
    pub old_ready_len: u32,
    pub old_waiting_len: u32,
    pub epoch: u32,
}
