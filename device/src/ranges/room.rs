//! The range queue: the memory of the loops' sites. Only a drain empties it.

use crate::abi::Capacity;
use crate::admission;
use crate::atomic::Ordering::Relaxed;
use crate::runtime::context::{self, outcome_word};
use crate::sharing::site::Room;

pub struct RangeQueue;

#[inline(always)]
fn capacity() -> u64 {
    context::capacity().range_bytes.into()
}

impl Room for RangeQueue {
    #[inline(always)]
    fn allocate(bytes: u64) -> Option<*mut u8> {
        let start = outcome_word!(range_bytes).fetch_add(bytes, Relaxed);
        if start + bytes > capacity() / 2 {
            // A long chain of grids should meet a drain soon.
            admission::close_epoch();
        }
        (start + bytes <= capacity()).then_some(())?;
        outcome_word!(peak_bytes).fetch_max(start + bytes, Relaxed);
        Some(context::header().arena.wrapping_byte_add((Capacity::RANGES_OFFSET + start) as usize).cast())
    }
}

#[inline(always)]
fn used() -> u64 {
    outcome_word!(range_bytes).load(Relaxed)
}

/// What seems to be left of the first quarter, for memory that would be of use but is not needed.
#[inline(always)]
pub fn spare_bytes() -> u32 {
    (capacity() / 4).saturating_sub(used()) as u32
}

/// Each who takes this much leaves as much for the next.
#[inline(always)]
pub fn half_of_free_bytes() -> u32 {
    (capacity().saturating_sub(used()) / 2) as u32
}

/// Whether a site's next segment may well find no room.
#[inline(always)]
pub fn is_crowded() -> bool {
    used() > capacity() / 4 * 3
}
