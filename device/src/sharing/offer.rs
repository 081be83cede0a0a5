//! The [board](super::board) as a whole warp uses it. Every function here needs all 32 lanes.

use super::board::{Key, NoticeRef};
use super::crowd::warp_number;
use crate::abi::{Capacity, PAYLOAD_BYTES};
use crate::atomic::Ordering::Relaxed;
use crate::runtime::context;
use crate::sys::wide;
use crate::tuning::NOTICE_TRIES;
use crate::warp::{self, FULL_MASK};

/// Runs `step` on one lane, and gives all lanes its result.
#[inline(always)]
pub fn on_one_lane<T: bytemuck::Pod>(step: impl FnOnce() -> T) -> T {
    warp::shuffle(FULL_MASK, if warp::lane_id() == 0 { step() } else { T::zeroed() }, 0)
}

/// For the running grid's callers of `code`, at this level of nesting.
#[inline(always)]
pub fn key(level: u16, code: *const ()) -> Key {
    let header = context::header();
    Key::new(header.outcome as u64, header.slot, level.into(), code as u64)
}

#[inline(always)]
pub fn notice(index: u32) -> NoticeRef {
    // SAFETY: only a `Scope` leads here, and its arena outlives the thread.
    unsafe { NoticeRef::new(&raw mut (*context::header().arena).board, index) }
}

/// Its room, which is aligned to 16 bytes.
#[inline(always)]
pub fn payload(notice: NoticeRef) -> *mut u8 {
    let offset = Capacity::PAYLOADS_OFFSET as usize + notice.index() as usize * PAYLOAD_BYTES;
    context::header().arena.wrapping_byte_add(offset).cast()
}

/// Differs from warp to warp, and with `salt`.
#[inline(always)]
fn scrambled(salt: u32) -> u32 {
    warp_number().wrapping_add(salt.wrapping_mul(0x85eb_ca6b)).wrapping_mul(0x9e37_79b1) >> 16
}

/// Takes a free notice, unless the board seems full. Another `salt` looks in other places.
#[inline(always)]
pub fn reserve(key: Key, salt: u32) -> Option<NoticeRef> {
    let mut places = (0..NOTICE_TRIES)
        .map(|nth| notice(scrambled(salt * NOTICE_TRIES + nth + (context::header().slot << 16))));
    let index = on_one_lane(|| places.find(|notice| notice.reserve(key)).map_or(u32::MAX, NoticeRef::index));
    // The other lanes write the payload too.
    warp::sync_warp(FULL_MASK);
    (index != u32::MAX).then(|| notice(index))
}

/// The hints of the calling lane's 64 notices. If all lanes get 0, there is nothing to [`find`].
#[inline(always)]
pub fn hints() -> u64 {
    notice(warp::lane_id() * 64).hints().load(Relaxed)
}

/// Claims a part of some offer for `key`, if there seems to be one among the `hints`.
#[inline(always)]
pub fn find(key: Key, mut hints: u64) -> Option<(NoticeRef, u32)> {
    // Each lane looks at one of its 64 notices at a time. Warps start at different ones, so that they spread out.
    while warp::any(FULL_MASK, hints != 0) {
        let turn = scrambled(0);
        let bit = (wide::trailing_zeros(hints.rotate_right(turn % 64)) + turn) % 64;
        let open = warp::ballot(FULL_MASK, hints != 0 && notice(warp::lane_id() * 64 + bit).looks_open(key));
        if open == 0 {
            hints &= !(1 << bit);
            continue;
        }
        let lane = (open.rotate_right(turn / 64 % 32).trailing_zeros() + turn / 64) % 32;
        let chosen = notice(lane * 64 + warp::shuffle(FULL_MASK, bit, lane));
        if let Some(part) = on_one_lane(|| chosen.claim(key).map_or(0, |part| part + 1)).checked_sub(1) {
            warp::sync_warp(FULL_MASK);
            return Some((chosen, part));
        }
        if warp::lane_id() == lane {
            hints &= !(1 << bit);
        }
    }
    None
}
