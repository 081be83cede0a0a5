//! The scheduler's working memory.
//!
//! One allocation, aligned to 256 bytes, holds an [`Arena`] and then, in order: the long arguments of
//! each frame, the board's payloads, the range queue, the task memory, the teams' rooms, the three indexes of the
//! launch queue, and its cells.

use bytemuck::{Pod, Zeroable};

use super::arg::MAX_ARG_BYTES;
use super::board::{Board, NOTICES, PAYLOAD_BYTES};
use super::frame::Frame;
use super::record::{Queue, Waiting};

/// The smallest budget: the drain's slot, and one for the launch that it issues.
pub const MIN_BUDGET: u32 = 2;

/// The largest budget.
pub const MAX_BUDGET: u32 = 1024;

/// The frame of the grid that the host launched. No child gets this slot.
pub(crate) const ROOT_SLOT: u32 = 0;

/// What a launch with up to 24 bytes of arguments takes in the queue: the unit of its capacity.
pub const SMALL_LAUNCH_BYTES: u64 = 80;

/// The sizes of an arena's queues.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Capacity {
    /// The small launches that the launch queue holds: at most [`Self::MAX_LAUNCHES`].
    pub launches: u32,
    /// The bytes of the queue behind `for_each` and `reduce`.
    pub range_bytes: u32,
    /// The bytes for the tasks of `recurse`.
    pub task_bytes: u32,
    /// The bytes for the rooms of resident teams: 0 or [`Self::TEAM_BYTES`].
    pub team_bytes: u32,
}

/// The part of the scheduler's memory that has a fixed size.
///
/// Before its first use the host zeroes `size_of::<Arena>()` bytes, then writes a [`Capacity`] at
/// offset 0. The rest of the allocation may hold anything.
#[repr(C, align(256))]
pub struct Arena {
    pub(crate) capacity: Capacity,
    /// Slots asked for since the last drain, and the flags of `admission::slots`.
    pub(crate) tickets: u64,
    /// The same for the slots kept back for `for_each` and `reduce`.
    pub(crate) spare_tickets: u64,
    /// The trace id of slot 0; 0 until the first drain.
    pub(crate) first_id: u32,
    /// A bit for each room that a team has taken.
    pub(crate) rooms: u32,
    pub(crate) queue: Queue,
    pub(crate) frames: [Frame; MAX_BUDGET as usize],
    pub(crate) board: Board,
}

impl Arena {
    /// # Safety
    ///
    /// `arena` must be live, and `slot` below a budget.
    #[inline(always)]
    pub(crate) unsafe fn frame(arena: *mut Self, slot: u32) -> *mut Frame {
        // SAFETY: the caller's promise. The array has a frame for each slot of the largest budget.
        unsafe { (&raw mut (*arena).frames).cast::<Frame>().add(slot as usize) }
    }
}

impl Capacity {
    /// The largest launch queue that its 32-bit offsets can address with room to spare.
    pub const MAX_LAUNCHES: u32 = 1 << 28;

    /// The first team to ask gets half of this, and each further one half as much.
    pub const TEAM_BYTES: u32 = 12 << 20;

    pub(crate) const ARGS_OFFSET: u64 = size_of::<Arena>() as u64;
    pub(crate) const PAYLOADS_OFFSET: u64 = Self::ARGS_OFFSET + MAX_BUDGET as u64 * MAX_ARG_BYTES as u64;
    pub(crate) const RANGES_OFFSET: u64 = Self::PAYLOADS_OFFSET + (NOTICES * PAYLOAD_BYTES) as u64;

    pub(crate) fn tasks_offset(self) -> u64 {
        Self::RANGES_OFFSET + u64::from(self.range_bytes).next_multiple_of(256)
    }

    pub(crate) fn rooms_offset(self) -> u64 {
        self.tasks_offset() + u64::from(self.task_bytes).next_multiple_of(256)
    }

    pub(crate) fn waiting_offset(self) -> u64 {
        self.rooms_offset() + u64::from(self.team_bytes)
    }

    pub(crate) fn ready_offset(self) -> u64 {
        self.waiting_offset() + u64::from(self.launches) * size_of::<Waiting>() as u64
    }

    pub(crate) fn free_offset(self) -> u64 {
        self.ready_offset() + u64::from(self.launches) * 4
    }

    pub(crate) fn cells_offset(self) -> u64 {
        self.free_offset() + u64::from(self.launches) * 4
    }

    /// The size of the whole allocation.
    pub fn bytes(self) -> u64 {
        self.cells_offset() + u64::from(self.launches) * SMALL_LAUNCH_BYTES
    }
}
