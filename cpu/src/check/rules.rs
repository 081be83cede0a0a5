//! Who may use a thread index, a barrier or a warp operation, and which threads those need.

use std::panic::Location;

use super::ordering::{Arrival, Party};
use super::{fault, is_checked, judge};
use crate::Cause;
use crate::thread::{self, Role};

/// Whether a user's thread is using `what` in a checked run. A body that does so ends the run.
#[inline]
#[track_caller]
fn is_users(what: &'static str) -> bool {
    #[inline(never)]
    fn ask(what: &'static str, site: &'static Location<'static>) -> bool {
        if Role::current() == Some(Role::Body) {
            judge(|_, strand| Err(fault(strand.place(site), |place| Cause::InBody { what, place })));
        }
        matches!(Role::current(), Some(Role::Kernel | Role::BlockTask))
    }
    is_checked() && ask(what, Location::caller())
}

#[track_caller]
fn require_none(missing: u32, what: &'static str) {
    let site = Location::caller();
    if missing > 0 {
        judge(|_, strand| {
            Err(fault(strand.place(site), |place| Cause::MissingThreads { what, missing, place }))
        });
    }
}

/// Stands before each look at a thread's place in its grid.
#[inline]
#[track_caller]
pub fn thread_index() {
    is_users("a thread index");
}

/// Stands before a warp operation that needs no lane in particular.
#[inline]
#[track_caller]
pub fn vote() {
    is_users("a warp operation");
}

/// Stands before one that takes values from the lanes that `sources` gives for the caller's own. A lane that `mask`
/// leaves out is not missed.
#[inline]
#[track_caller]
pub fn shuffle(mask: u32, sources: impl FnOnce(u32) -> u32) {
    if is_users("a warp operation") {
        let (lane, mask) = (thread::lane(), mask | 1 << thread::lane());
        let absent = mask & !thread::ballot(mask, true);
        require_none(if absent & sources(lane) == 0 { 0 } else { absent.count_ones() }, "the warp operation");
    }
}

/// Stands before an operation that takes a value from each thread of the block.
#[inline]
#[track_caller]
pub fn block_operation() {
    if is_users("a block operation") {
        let present = thread::barrier(true, Location::caller().line() as usize);
        require_none(thread::block_dim().iter().product::<u32>() - present, "the block operation");
    }
}

/// Stands before a barrier. Drop the result after it.
#[inline]
#[track_caller]
pub fn barrier(party: Party) -> Option<Arrival> {
    is_users("a barrier").then(|| Arrival::new(party))?
}
