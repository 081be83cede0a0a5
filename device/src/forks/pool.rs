//! The task memory. It is handed out from its start, and all comes back whenever no run is under way.

use crate::atomic::Atomic;
use crate::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::runtime::context::{self, capacity, outcome_word};
use crate::runtime::failure;
use crate::sharing::offer::on_one_lane;
use crate::sharing::site::Room;

/// Counts the runs under way, above the bytes that have been asked for.
#[derive(Clone, Copy)]
struct Account(Atomic<u64>);

impl Account {
    /// It leaves 24 bits for runs, each of which takes over 256 bytes of at most 2³².
    const RUN: u64 = 1 << 40;

    /// Gives the place of the first of `bytes`, which may lie past the end.
    #[inline(always)]
    fn take(self, bytes: u64, begins_run: bool) -> u64 {
        let before = if begins_run {
            self.0.fetch_add(Self::RUN + bytes, Acquire)
        } else {
            self.0.fetch_add(bytes, Relaxed)
        };
        before % Self::RUN
    }

    /// Gives the bytes that were in use.
    #[inline(always)]
    fn end_run(self) -> u64 {
        let mut seen = self.0.load(Relaxed);
        let after = |seen| if seen < 2 * Self::RUN { 0 } else { seen - Self::RUN };
        while let Err(found) = self.0.compare_exchange(seen, after(seen), Release) {
            seen = found;
        }
        seen % Self::RUN
    }
}

/// Things in it are named by their *place*: their offset, which is a multiple of 16. Place 0 is a site's.
#[derive(Clone, Copy)]
pub struct Pool(*mut u8);

impl Pool {
    #[inline(always)]
    pub fn here() -> Self {
        Self(context::header().arena.wrapping_byte_add(capacity().tasks_offset() as usize).cast())
    }

    #[inline(always)]
    pub fn at<T>(self, place: u32) -> *mut T {
        // It changes nothing, but tells LLVM the alignment, so that it merges neighbouring stores.
        self.0.wrapping_add(place as usize).map_addr(|address| address & !(align_of::<T>() - 1)).cast()
    }

    #[inline(always)]
    pub fn place_of<T>(self, address: *mut T) -> u32 {
        address.addr().wrapping_sub(self.0.addr()) as u32
    }
}

#[inline(always)]
pub fn bytes() -> u32 {
    capacity().task_bytes
}

#[inline(always)]
pub fn has_run_out() -> bool {
    outcome_word!(task_memory_full).load(Relaxed) != 0
}

/// With no room, the launch has failed.
#[inline(always)]
fn take(bytes: u64, begins_run: bool) -> Option<u32> {
    let bytes = bytes.next_multiple_of(128);
    let place = Account(outcome_word!(task_account)).take(bytes, begins_run);
    if place + bytes > self::bytes().into() {
        run_out();
        return None;
    }
    Some(place as u32)
}

/// Fails the launch.
#[inline(always)]
pub fn run_out() {
    outcome_word!(task_memory_full).store(1, Relaxed);
    failure::raise_alarm();
}

/// The whole warp calls it, and all lanes get the same place.
#[inline(always)]
pub fn take_for_warp(bytes: u64) -> Option<u32> {
    Some(on_one_lane(|| take(bytes, false).unwrap_or(0))).filter(|&place| place != 0)
}

/// Call it once no thread uses the run's memory any more.
#[inline(always)]
pub fn end_run() {
    outcome_word!(peak_task_bytes).fetch_max(Account(outcome_word!(task_account)).end_run(), Relaxed);
}

impl Room for Pool {
    const OUTLASTS_RANGE_QUEUE: bool = true;

    #[inline(always)]
    fn allocate(bytes: u64) -> Option<*mut u8> {
        take(bytes, false).map(|place| Self::here().at(place))
    }

    /// Each site has one run.
    #[inline(always)]
    fn allocate_site(bytes: u64) -> Option<*mut u8> {
        take(bytes, true).map(|place| Self::here().at(place))
    }
}

#[cfg(test)]
mod models {
    use super::*;
    use crate::sys::model::{self, Plain};

    #[test]
    fn memory_is_reused_only_after_every_run_has_ended() {
        model::check(|| {
            // SAFETY: the model's memory lasts as long as its threads.
            let account = Account(unsafe { Atomic::global(model::zeroed()) });
            let memory = [(); 3].map(|()| Plain::new());
            model::grid(3, move |block| {
                let own = memory[account.take(1, true) as usize];
                own.set(block.into());
                assert_eq!(own.get(), block.into());
                account.end_run();
            });
            assert_eq!(account.take(1, true), 0);
        });
    }
}
