//! The steps that begin a level and end a run, whichever grid takes them.

use super::claim;
use super::storage::Storage;
use crate::atomic::Ordering::Relaxed;
use crate::runtime::context::{self, outcome_word};
use crate::runtime::failure;
use crate::sys;

/// Whether a level of `tasks` tasks can run.
#[inline(always)]
pub fn is_runnable(list: Storage, level: u32, tasks: u64) -> bool {
    tasks > 0 && tasks <= list.capacity().into() && level < context::header().settings.max_levels
}

/// One thread of each block that runs `level` calls it first, with the block's rank among them.
#[inline(always)]
pub fn begin(list: Storage, level: u32, rank: u32) {
    list.next_level().store(level.wrapping_add(1), Relaxed);
    if rank == 0 {
        list.counter(level % 3 + 2).store(0, Relaxed);
    }
}

/// Counts a level for the report.
#[inline(always)]
pub fn count() {
    // SAFETY: a word of the outcome, which outlives the launch and is only used atomically.
    unsafe { sys::add_unanswered(&raw mut (*context::outcome()).levels, 1) };
}

/// Ends a run at a level that cannot run. If that has `tasks`, the host hears why.
#[inline(always)]
pub fn end(list: Storage, tasks: u64) {
    if tasks > list.capacity().into() {
        outcome_word!(worklist_needed).store(tasks, Relaxed);
        outcome_word!(worklist_capacity).store(list.capacity().into(), Relaxed);
        failure::raise_alarm();
    } else if tasks > 0 {
        outcome_word!(worklist_endless).store(1, Relaxed);
        failure::raise_alarm();
    }
    claim::release(list);
}
