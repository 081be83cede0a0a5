//! Who may use a thread index, a barrier or a warp operation, and which threads those need.

use std::panic::Location;

use super::ordering::{Arrival, Party};
use super::{fault, is_checked, judge, report, with_strand};
use crate::Cause;
use crate::status::{self, CHECKED};
use crate::thread::{self, Role};

/// Ends a checked run if a body is using `what`.
#[inline]
#[track_caller]
fn refuse_in_body(what: &'static str) {
    #[cold]
    #[track_caller]
    fn refuse(what: &'static str) -> ! {
        let site = Location::caller();
        let found = with_strand(|_, strand| fault(strand.place(site), |place| Cause::InBody { what, place }));
        report(found.expect("every body of a checked run has a strand"))
    }
    let both = CHECKED | Role::Body as u32;
    if status::bits() & both == both {
        refuse(what);
    }
}

/// Whether a user's thread is using `what` in a checked run.
#[inline]
#[track_caller]
fn is_users(what: &'static str) -> bool {
    refuse_in_body(what);
    is_checked() && status::has_any(Role::Kernel as u32 | Role::BlockTask as u32)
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
    refuse_in_body("a thread index");
}

/// Stands before a warp operation that needs no lane in particular.
#[inline]
#[track_caller]
pub fn vote() {
    refuse_in_body("a warp operation");
}

/// Stands before one that takes values from the lanes that `sources` gives for the caller's own. A lane that `mask`
/// leaves out is not missed.
#[inline]
#[track_caller]
pub fn shuffle(mask: u32, sources: impl FnOnce(u32) -> u32) {
    #[inline(never)]
    #[track_caller]
    fn require(mask: u32, sources: u32) {
        let absent = mask & !thread::ballot(mask, true);
        require_none(if absent & sources == 0 { 0 } else { absent.count_ones() }, "the warp operation");
    }
    if is_users("a warp operation") {
        require(mask | 1 << thread::lane(), sources(thread::lane()));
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
