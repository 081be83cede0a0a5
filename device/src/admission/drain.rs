//! The kernel that ends an epoch, and begins the next if anything is queued.

use super::frame::FrameRef;
use super::queue::QueueRef;
use super::{launch, report_failure, slots, tally, waiting};
use crate::abi::{Entry, Grid, Header, KernelInfo, Queue, ROOT_SLOT, SMALL_LAUNCH_BYTES};
use crate::atomic::Ordering::Relaxed;
use crate::runtime::Scope;
use crate::runtime::context::{self, outcome_word};
use crate::runtime::kernel::{HostKernel, Kernel};
use crate::sys::{self, RawStream};
use crate::thread;
use crate::tuning::{DRAIN_BATCH, DRAIN_THREADS, ISSUER_THREADS};

/// Starts when every other grid of the tree is complete, so nothing else uses the arena.
pub struct Drain;

// SAFETY: the entry takes a header and no arguments.
unsafe impl Kernel for Drain {
    type Args = ();

    const INFO: &'static KernelInfo = &KernelInfo::new::<()>("dynpar::drain", true, DRAIN_THREADS, 0);
    const TRACED: bool = false;

    #[inline(always)]
    fn entry() -> Entry {
        crate::__entry! {
            symbol: [crate::__marker!(drain)],
            generics: [],
            where: [],
            turbofish: [],
            kernel: Drain,
            marker: ["name=dynpar::drain"]
        }
    }

    #[inline(always)]
    fn run(_: Scope, (): ()) {
        let header = context::header();
        // SAFETY: every other grid of the tree is complete, and barriers separate the steps.
        unsafe {
            let (root, queue) = (FrameRef::of(header), QueueRef::of(header));
            retire(header, root, queue);
            let batch = next_batch(header, root, queue);
            if batch > 0 {
                begin_epoch(header, batch);
            }
        }
    }
}

// SAFETY: that is the name exported above.
unsafe impl HostKernel for Drain {
    const SYMBOL: &'static str = crate::sys::marker::DRAIN;
}

/// This thread's share of `0..len`.
#[inline(always)]
fn share(len: u32) -> impl Iterator<Item = u32> {
    (thread::thread_idx_x()..len).step_by(DRAIN_THREADS as usize)
}

/// Frees the epoch's frames. Grids that ran are counted, and those that parked are queued.
///
/// # Safety
///
/// The whole drain calls it, first.
#[inline(always)]
unsafe fn retire(header: &Header, root: FrameRef, queue: QueueRef) {
    let [general, spare] = slots::used(header);
    let frames = general.end + (spare.end - spare.start);
    // SAFETY: each frame has one thread. The arena's own fields change only after the barrier, where
    // the first thread is alone with them until the next.
    unsafe {
        let first_id = (*header.arena).first_id;
        for nth in share(frames) {
            let slot = if nth < general.end { nth } else { nth - general.end + spare.start };
            let frame = root.sibling(slot);
            let grid = frame.retire();
            let record = &grid.record;
            if let Some(order) = grid.parked {
                if let Err(cause) =
                    queue.push(record, frame.args(record.arg_words()), record.arg_words(), order)
                {
                    report_failure(record.parent_kernel, record.kernel, &record.grid(), cause);
                }
                continue;
            }
            if !record.kernel.is_null() {
                tally::count(record.kernel, record.depth);
                if record.class.gate() != 0 {
                    // For the capacity that a `QueueFull` error advises. A launch that the full queue refused
                    // set no mark. With a larger queue it would have, and this grid might have parked and
                    // needed cells.
                    queue.count_cancelled(record.arg_words());
                }
            }
            let is_root = slot == ROOT_SLOT && (*queue.state()).epoch == 0;
            if header.flags & Header::TRACE != 0 && (is_root || !record.kernel.is_null()) {
                tally::trace(&grid, first_id.wrapping_add(slot));
            }
        }
        thread::sync_threads();
        if thread::first_in_block() {
            let usage = queue.settle();
            let (arena, state) = (header.arena, &*queue.state());
            let queued = state.ready_len - state.old_ready_len + (state.waiting_len - state.old_waiting_len);
            let range_bytes =
                outcome_word!(range_bytes).swap(0, Relaxed).min((*arena).capacity.range_bytes.into());
            outcome_word!(queued).fetch_add(queued.into(), Relaxed);
            outcome_word!(peak_pending).fetch_max((frames - u32::from(state.epoch == 0)).into(), Relaxed);
            outcome_word!(peak_bytes)
                .fetch_max(range_bytes + u64::from(usage.cells) * SMALL_LAUNCH_BYTES, Relaxed);
            if let Some(needed) = usage.needed {
                outcome_word!(queue_needed).fetch_max(needed, Relaxed);
            }
            (*arena).first_id = first_id.wrapping_add(header.settings.budget);
        }
        thread::sync_threads();
    }
}

/// Moves the launches that may run next into the frames from 1 on, and says how many there are.
///
/// # Safety
///
/// The whole drain calls it, after [`retire`].
#[inline(always)]
unsafe fn next_batch(header: &Header, root: FrameRef, queue: QueueRef) -> u32 {
    let (state, room) = (queue.state(), slots::general(header));
    let room = room - issuer_slots(room);
    // SAFETY: the lengths change only after the barrier, and each entry taken has one thread.
    unsafe {
        let (mut ready, mut waiting, sorted) =
            ((*state).ready_len, (*state).waiting_len, (*state).old_waiting_len);
        if waiting > sorted + 1 {
            waiting::sort(queue.waiting(sorted), waiting - sorted);
        }
        let mut batch = ready.min(room);
        if batch > 0 {
            ready -= batch;
            for nth in share(batch) {
                queue.take(*queue.ready(ready + nth), root.sibling(1 + nth));
            }
        } else if waiting > 0 {
            let from_top = |nth: u32| *queue.waiting(waiting - 1 - nth);
            for round in 0..waiting.min(room).div_ceil(DRAIN_THREADS) {
                let nth = round * DRAIN_THREADS + thread::thread_idx_x();
                let joins = nth < waiting.min(room) && from_top(nth).may_run_beside(from_top(0));
                if joins {
                    queue.take(from_top(nth).cell, root.sibling(1 + nth));
                }
                batch += thread::sync_threads_count(joins);
            }
            waiting -= batch;
        }
        thread::sync_threads();
        if thread::first_in_block() {
            slots::reset(header, batch + issuer_slots(batch));
            if batch == 0 {
                *state = Queue::default();
                (*header.arena).first_id = 0;
            } else {
                let state = &mut *state;
                (state.ready_len, state.old_ready_len) = (ready, ready);
                (state.waiting_len, state.old_waiting_len) = (waiting, waiting);
                state.epoch = state.epoch.wrapping_add(1).max(1);
            }
        }
        thread::sync_threads();
        batch
    }
}

/// The slots that [`Issuer`] takes. The drain is one block, and one multiprocessor launches at half the
/// device's rate. So a large batch is left to that grid, whose blocks spread over the device.
#[inline(always)]
fn issuer_slots(batch: u32) -> u32 {
    (batch > DRAIN_BATCH).into()
}

/// # Safety
///
/// The whole drain calls it, with the result of [`next_batch`].
#[inline(always)]
unsafe fn begin_epoch(header: &Header, batch: u32) {
    // SAFETY: the caller's promise, and the issuer takes the size of the batch.
    unsafe {
        if issuer_slots(batch) == 0 {
            issue(header, batch, thread::thread_idx_x());
        } else if thread::first_in_block() {
            let grid = Grid::new(batch.div_ceil(ISSUER_THREADS), ISSUER_THREADS);
            launch_own::<Issuer>(header, grid, RawStream::FireAndForget, &[batch.into()]);
        }
        if thread::thread_idx_x() == DRAIN_THREADS - 1 {
            launch_own::<Drain>(header, Grid::new(1, DRAIN_THREADS), RawStream::Tail, &[]);
        }
    }
}

/// Launches a batch, a thread for each.
struct Issuer;

// SAFETY: the entry takes a header and these arguments.
unsafe impl Kernel for Issuer {
    type Args = (u64,);

    const INFO: &'static KernelInfo =
        &KernelInfo::new::<Self::Args>("dynpar::issue", true, ISSUER_THREADS, 0);
    const TRACED: bool = false;

    #[inline(always)]
    fn entry() -> Entry {
        crate::__entry! {
            symbol: [],
            generics: [],
            where: [],
            turbofish: [],
            kernel: Issuer,
            marker: ["name=dynpar::issue"]
        }
    }

    #[inline(always)]
    fn run(_: Scope, (batch,): Self::Args) {
        // SAFETY: only `begin_epoch` launches it.
        unsafe { issue(context::header(), batch as u32, thread::index_1d()) }
    }
}

/// Launches one of the two kernels above, which both use the root's frame as their own.
///
/// # Safety
///
/// `args` must be `K`'s arguments.
#[inline(always)]
unsafe fn launch_own<K: Kernel>(header: &Header, grid: Grid, stream: RawStream, args: &[u64]) {
    let args = (args.as_ptr().cast(), args.len() as u32);
    if let Err(cause) =
        // SAFETY: the caller's promise.
        unsafe { launch(sys::address_of(K::entry()), K::INFO, grid, stream, || *header, args) }
    {
        report_failure(Drain::INFO, K::INFO, &grid, cause);
    }
}

/// Makes the `nth` launch of a batch, if it has that many.
///
/// # Safety
///
/// The batch must be the result of [`next_batch`], and no other thread may have the same `nth`.
#[inline(always)]
unsafe fn issue(header: &Header, batch: u32, nth: u32) {
    if nth >= batch {
        return;
    }
    // SAFETY: the frame holds a checked launch with its arguments, and is this thread's.
    unsafe {
        let (slot, frame) = (1 + nth, FrameRef::of(header).sibling(1 + nth));
        let record = frame.record();
        let flags = header.flags | record.class.helper_flag();
        let child = || Header { flags, slot, depth: record.depth, tail_chain: record.tail_chain, ..*header };
        let args = (frame.args(record.arg_words()).cast_const(), (*record.kernel).arg_bytes.div_ceil(8));
        if let Err(cause) =
            launch(record.entry, record.kernel, record.grid(), RawStream::FireAndForget, child, args)
        {
            frame.abandon();
            report_failure(record.parent_kernel, record.kernel, &record.grid(), cause);
        }
    }
}
