//! The global memory of a resident team.
//!
//! Teams are seldom under way at once, so each further room is half the size of the one before. A team that finds
//! none is one block, which needs none.

use super::team::Charter;
use crate::atomic::Atomic;
use crate::atomic::Ordering::{Acquire, Release};
use crate::runtime::context;

const ROOMS: u32 = 9;

/// What a room has for each member at least.
pub const MEMBER_BYTES: u32 = 16 << 10;

/// The most blocks that share a room.
pub const MAX_BLOCKS: u32 = 256;

/// One of the arena's rooms, or none if it is `ROOMS`.
#[derive(Clone, Copy)]
pub struct Room(u32);

#[inline(always)]
fn taken() -> Atomic<u32> {
    // SAFETY: only a kernel with a `Scope` forms a team, and the word is only used atomically.
    unsafe { Atomic::global(&raw mut (*context::header().arena).rooms) }
}

impl Room {
    /// The largest that is free. The caller sees all that its last team did there.
    #[inline(always)]
    pub fn take() -> Self {
        Self((0..ROOMS).find(|room| taken().fetch_or(1 << room, Acquire) >> room & 1 == 0).unwrap_or(ROOMS))
    }

    /// No member may use it any more.
    #[inline(always)]
    pub fn free(self) {
        taken().fetch_and(!(1 << self.0), Release);
    }

    #[inline(always)]
    pub fn of_note(note: u32) -> Self {
        Self(note)
    }

    #[inline(always)]
    pub fn charter(self) -> Charter {
        Charter { most: (self.memory().1 / MEMBER_BYTES).clamp(1, MAX_BLOCKS), note: self.0 }
    }

    /// Its address, which is aligned to 256, and its size.
    #[inline(always)]
    pub fn memory(self) -> (*mut u8, u32) {
        let capacity = context::capacity();
        let bytes = capacity.team_bytes >> (self.0 + 1);
        let offset = capacity.rooms_offset() + u64::from(bytes);
        (
            context::header().arena.wrapping_byte_add(offset as usize).cast(),
            if self.0 < ROOMS { bytes } else { 0 },
        )
    }
}
