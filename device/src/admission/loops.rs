//! The child grids of `for_each` and `reduce`, which are admitted with or without a drain.

use super::frame::FrameRef;
use super::queue::QueueRef;
use super::record::Request;
use super::{child_header, issue, launch, report_failure, slots, tally};
use crate::abi::{Order, Record};
use crate::atomic::Ordering::Relaxed;
use crate::runtime::context::{self, outcome_word};
use crate::runtime::failure;
use crate::{memory, sys};

/// Launches one now. The host hears of a failure.
///
/// # Safety
///
/// As for [`submit`](super::submit), and `slot` must come from [`take_for_ranges`](slots::take_for_ranges).
#[inline(never)]
pub unsafe fn submit_ranges(request: &Request, slot: u32) {
    sys::mark_cold();
    context::note_launch();
    let header = context::header();
    // SAFETY: the caller's promise. A frame has room for all that a launch keeps.
    let launched = unsafe {
        let (frame, words) = (FrameRef::of(header).sibling(slot), (*request.kernel).arg_bytes.div_ceil(8));
        if request.arg_words > words {
            memory::copy_words(request.args, frame.args(request.arg_words), request.arg_words);
        }
        if slots::is_drained(header) {
            issue(&Request { arg_words: words, ..*request }, header, slot, Order::NONE)
        } else {
            // The frame stays as a drain would leave it, and the grid is counted here instead.
            frame.fill_undrained(failure::blamed_kernel());
            tally::count(request.kernel, header.depth);
            outcome_word!(peak_pending).fetch_max(slot.into(), Relaxed);
            failure::raise_alarm();
            let child = || child_header(request.class, slot);
            launch(request.entry, request.kernel, request.grid, request.stream, child, (request.args, words))
        }
    };
    if let Err(cause) = launched {
        report_failure(context::kernel(), request.kernel, &request.grid, cause);
    }
}

/// Launches one now, or else queues it. False if neither can be done, which is no failure.
///
/// # Safety
///
/// As for [`submit`](super::submit).
#[inline(always)]
pub unsafe fn submit_or_queue_ranges(request: &Request) -> bool {
    let header = context::header();
    // SAFETY: the caller's promise.
    unsafe {
        if let Some(slot) = slots::take_for_ranges(header) {
            submit_ranges(request, slot);
        } else {
            let queue = QueueRef::of(header);
            let push =
                || queue.push(&Record::of(request, header), request.args, request.arg_words, Order::NONE);
            if !slots::is_drained(header) || !queue.has_room_to_spare() || push().is_err() {
                return false;
            }
            FrameRef::of(header).block();
            context::note_launch();
        }
    }
    true
}
