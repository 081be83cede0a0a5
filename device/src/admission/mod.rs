//! Keeps the pending launches of a tree under its budget, and loses none.
//!
//! CUDA does not say when a launch gives its slot back, so none counts as free before the [`Drain`]
//! runs: a tail launch of the whole tree, which proves every earlier grid complete. The time between
//! two drains is an *epoch*. In each, launches take [`slots`] until the budget is gone, and wait in
//! the [`queue`] after that.
//!
//! CUDA takes a grid for complete even if one of its children is still queued. So a queued launch
//! marks the [`frame`] of each ancestor as blocked, unless nothing is left to read the mark. A grid that
//! must follow other work (a tail launch, or one in an ordered stream) looks at its parent's mark in its
//! [`gate`], and *parks* if it is set: it does nothing, and the drain queues it. Where nothing is queued,
//! a tail launch pays for its order with one trip to memory.
//!
//! `README.md`, beside this file, has the states, and the invariants that comments name in *italics*.

mod drain;
mod entry;
mod frame;
mod gate;
mod loops;
#[cfg(test)]
pub(crate) mod models;
mod queue;
mod record;
mod slots;
mod tally;
mod waiting;

use core::mem::MaybeUninit;

pub use drain::Drain;
pub use entry::enter;
pub(crate) use frame::FrameRef;
pub(crate) use loops::{submit_or_queue_ranges, submit_ranges};
pub(crate) use record::Request;
pub(crate) use slots::{close_epoch, scarcity, take_for_ranges, take_for_runtime};

use self::queue::QueueRef;
use self::slots::Ticket;
use crate::abi::{Class, Grid, Header, KernelInfo, LaunchError, Order, Record};
use crate::memory;
use crate::runtime::{context, failure};
use crate::sys::{self, ArgWord, RawStream};

/// Launches now if the budget allows, and later otherwise.
///
/// # Safety
///
/// The running kernel must have a `Scope`, and `request` must hold a kernel, its arguments as an `A`, and
/// a checked grid that is not empty.
#[inline(always)]
pub(crate) unsafe fn submit<A>(request: &Request) -> Result<(), LaunchError> {
    sys::mark_queueing();
    // SAFETY: the caller's promise.
    unsafe {
        if request.class != Class::Tail {
            return admit_out_of_line(request);
        }
        // Each link of a chain of tail launches delays the next, so this path is inlined. Taking the address
        // of the arguments would move them from registers to the stack, so `defer` gets copies.
        admit(
            request,
            &context::load_header(),
            #[inline(always)]
            |order| {
                let args = request.args.cast::<MaybeUninit<A>>().read();
                defer(&Request { args: args.as_ptr().cast(), ..*request }, order)
            },
        )
    }
}

/// # Safety
///
/// As for [`submit`].
#[inline(never)]
unsafe fn admit_out_of_line(request: &Request) -> Result<(), LaunchError> {
    sys::mark_cold();
    // SAFETY: the caller's promise.
    unsafe { admit(request, context::header(), |order| defer(request, order)) }
}

/// # Safety
///
/// As for [`submit`], and `header` must be the running grid's.
#[inline(always)]
unsafe fn admit(
    request: &Request,
    header: &Header,
    defer: impl FnOnce(Option<Order>) -> Result<(), LaunchError>,
) -> Result<(), LaunchError> {
    // SAFETY: a kernel with a `Scope` has an arena.
    let parent = unsafe { FrameRef::of(header) };
    if !slots::is_drained(header) {
        return Err(LaunchError::QueueFull);
    }
    if request.class == Class::Tail && header.tail_chain >= header.settings.max_tail_chain {
        return Err(LaunchError::TailChainTooLong);
    }
    if request.class.nests() && header.depth >= header.settings.max_depth {
        return Err(LaunchError::TooDeep);
    }
    context::note_launch();
    let ticket =
        if request.class == Class::Tail { slots::draw_for_tail(header) } else { slots::draw(header) };
    let position = if request.class.follows_grid() { parent.announce_tail() } else { request.position };
    let order = Order::new(header.generation, request.class, position);
    match Ticket::of(ticket, header) {
        // SAFETY: the caller's promise, and a slot was just taken.
        Ticket::Slot(slot) => unsafe { issue(request, header, slot, order) },
        ticket => defer(matches!(ticket, Ticket::OverBudget).then_some(order)),
    }
}

/// Queues a launch. With no `order` the tree is cancelled, and the launch is only counted.
///
/// # Safety
///
/// As for [`submit`].
#[inline(never)]
unsafe fn defer(request: &Request, order: Option<Order>) -> Result<(), LaunchError> {
    sys::mark_cold();
    let header = context::header();
    // SAFETY: the caller's promise.
    unsafe {
        let queue = QueueRef::of(header);
        let Some(order) = order else {
            queue.count_cancelled(request.arg_words);
            return Err(LaunchError::Cancelled);
        };
        queue.push(&Record::of(request, header), request.args, request.arg_words, order)?;
        FrameRef::of(header).block();
    }
    Ok(())
}

/// # Safety
///
/// As for [`admit`], and the caller must own `slot`.
#[inline(always)]
unsafe fn issue(request: &Request, header: &Header, slot: u32, order: Order) -> Result<(), LaunchError> {
    let record = Record::of(request, header);
    let gate = request.class.gate();
    // SAFETY: the caller's promise. A frame has room for the largest arguments.
    let (parent, frame, launched) = unsafe {
        let parent = FrameRef::of(header);
        let frame = parent.sibling(slot);
        frame.fill(header.slot, record, order);
        if gate != 0 {
            // Only the drain needs these, and only if the grid parks.
            memory::copy_words(request.args, frame.args(request.arg_words), request.arg_words);
        }
        // Built after the call that gets CUDA's parameter buffer, so that it takes no registers during it.
        let child = || child_header(request.class, slot);
        let args = (request.args, request.arg_words);
        (parent, frame, launch(request.entry, request.kernel, request.grid, request.stream, child, args))
    };
    if launched.is_err() {
        frame.abandon();
    } else if matches!(request.class, Class::Ranges | Class::Levels) {
        // *Own work first*: CUDA runs tail launches in the order they were made. If the user may have made
        // one before this, the mark parks it. The fence makes its `announce_tail` visible here.
        sys::fence::<false>(true);
        if parent.tails() > u32::from(request.class == Class::Levels) {
            parent.block();
        }
    }
    launched
}

#[inline(always)]
fn child_header(class: Class, slot: u32) -> Header {
    let header = context::load_header();
    Header {
        flags: header.flags & (Header::TRACE | Header::UNDRAINED) | class.gate() | class.helper_flag(),
        slot,
        parent: header.slot,
        depth: header.depth + u32::from(class.nests()),
        tail_chain: header.tail_chain + u32::from(class == Class::Tail),
        generation: header.generation + 1,
        ..header
    }
}

/// Hands a launch to the device runtime.
///
/// # Safety
///
/// `entry` and `kernel` must describe one kernel, and `args` must point to that many words of its arguments.
#[inline(always)]
unsafe fn launch(
    entry: *const (),
    kernel: *const KernelInfo,
    grid: Grid,
    stream: RawStream,
    header: impl FnOnce() -> Header,
    (args, words): (*const ArgWord, u32),
) -> Result<(), LaunchError> {
    // SAFETY: the caller's promise. The buffer has the size of the parameter, a multiple of 16 bytes.
    let launched = unsafe {
        let name_and_bytes = || ((*kernel).name(), size_of::<Header>() + 8 * words as usize);
        sys::launch(entry, grid.raw(), stream, name_and_bytes, |buffer| {
            buffer.cast::<Header>().write(header());
            memory::copy_words(args, buffer.cast::<Header>().add(1).cast(), words);
        })
    };
    launched.map_err(LaunchError::of)
}

/// Tells the host of a launch that failed. One that passed a limit also cancels the tree's later launches.
#[cold]
#[inline(never)]
pub(crate) fn report_failure(
    parent: *const KernelInfo,
    child: *const KernelInfo,
    grid: &Grid,
    cause: LaunchError,
) {
    sys::mark_cold();
    failure::record_launch(parent, child, grid, cause);
    if matches!(cause, LaunchError::TooDeep | LaunchError::TailChainTooLong | LaunchError::QueueFull) {
        slots::cancel_later_launches();
    }
}
