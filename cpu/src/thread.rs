//! What a running thread can do.
//!
//! Every function but [`in_kernel`] and [`interleave`] panics outside a kernel. A `site` is any number that
//! tells one call in the source from another. A `mask` has a bit for each lane of the caller's warp.

use std::any::TypeId;
use std::sync::LazyLock;
use std::time::Instant;

use crate::block::{Barrier, Collective, Membership, RunningBlock, outside_kernel};
use crate::check::Token;
use crate::launch::{GridRecord, position};
pub use crate::panic::Panicked;
#[doc(hidden)]
pub use crate::status::{Assumed, Role};
use crate::status::{CHECKED, COUNTS, DIRECT, IN_CLOSURE, OUTSIDE, SHAPED, Status, has_any, status};
use crate::{Cause, Launch, Stream};

/// Whether the caller is a thread of a grid.
#[inline]
pub fn in_kernel() -> bool {
    !has_any(OUTSIDE)
}

/// Whether the caller's machine lets loops and recursions go round the scheduler.
#[doc(hidden)]
#[inline]
pub fn is_direct() -> bool {
    has_any(DIRECT)
}

/// Whether it checks its kernels.
#[doc(hidden)]
#[inline]
pub fn is_checked() -> bool {
    has_any(CHECKED)
}

/// Whether a use of memory that changes needs more than a bounds check.
#[doc(hidden)]
#[inline]
pub fn is_watched() -> bool {
    has_any(OUTSIDE | CHECKED | COUNTS | Role::BetweenSteps as u32)
}

#[inline]
fn in_kernel_status<R>(look: impl FnOnce(&Status) -> R) -> R {
    if in_kernel() { status(look) } else { outside_kernel() }
}

/// Runs `code` as the calling thread, and then as each next one of its block, until one has waited. So an entry
/// prepares once for many threads.
#[doc(hidden)]
#[inline(always)]
pub fn go_straight_on(may_go_on: bool, mut code: impl FnMut()) {
    let mut thread = if may_go_on { status(|status| status.thread.get()) } else { u32::MAX - 1 };
    loop {
        code();
        thread += 1;
        if thread >= status(|status| status.straight.get()) {
            return;
        }
        status(|status| status.thread.set(thread));
    }
}

/// The thread's index in its block.
#[inline]
pub fn thread_idx() -> [u32; 3] {
    #[cold]
    #[inline(never)]
    fn shaped() -> [u32; 3] {
        in_kernel_status(|status| position(status.thread.get().into(), status.block_dim.get()))
    }
    if has_any(OUTSIDE | SHAPED) { shaped() } else { [status(|status| status.thread.get()), 0, 0] }
}

/// The block's index in its grid.
#[inline]
pub fn block_idx() -> [u32; 3] {
    in_kernel_status(|status| status.block_idx.get())
}

/// The threads in each block.
#[inline]
pub fn block_dim() -> [u32; 3] {
    in_kernel_status(|status| status.block_dim.get())
}

/// The blocks in the grid.
#[inline]
pub fn grid_dim() -> [u32; 3] {
    in_kernel_status(|status| status.grid_dim.get())
}

/// The thread's index in its warp.
#[inline]
pub fn lane() -> u32 {
    in_kernel_status(|status| status.thread.get() % 32)
}

/// Nanoseconds on a clock that all grids share. Never 0.
pub fn clock_ns() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    RunningBlock::with(|_| START.elapsed().as_nanos() as u64 + 1)
}

/// Waits for the block's other live threads, and counts those whose `predicate` is true.
///
/// Live threads at different sites are a [`Fault`](crate::Fault).
pub fn barrier(predicate: bool, site: usize) -> u32 {
    RunningBlock::with(|block| block.wait(|all, me| all.barrier(me, Barrier::Block { site }, predicate)))
}

/// Waits for every live thread of a cooperative grid.
pub fn grid_sync() {
    RunningBlock::with(|block| {
        if block.membership != Membership::Cooperative {
            block.abandon(Cause::NotCooperative);
        }
        block.wait(|all, me| all.barrier(me, Barrier::Grid, false));
    });
}

/// Lets the block's other threads, and other blocks that have started, move. Call it in a loop that
/// polls memory.
pub fn pause() {
    RunningBlock::with(|block| block.wait(|all, me| all.pause(me)));
}

/// Under a seed, may let another lane, warp or block run first, and under a time limit may end the run. Call it
/// before each atomic operation.
#[inline]
pub fn interleave() {
    #[cold]
    #[inline(never)]
    fn count() {
        RunningBlock::with(RunningBlock::interleave);
    }
    if has_any(COUNTS) {
        count();
    }
}

/// The lanes that reach this site before the warp can make no other progress.
///
/// Under a seed they are sometimes split in two, as CUDA allows. All lanes of a mask get that mask.
pub fn active_mask(site: usize) -> u32 {
    RunningBlock::with(|block| block.wait(|all, me| all.converge(me, site)))
}

/// Waits for the live lanes of `mask`, and returns those whose `predicate` is true.
pub fn ballot(mask: u32, predicate: bool) -> u32 {
    collect(Collective::BALLOT, mask, u32::from(predicate), 0)
}

/// Waits for the live lanes of `mask`, and returns the `value` of lane `source_lane % 32`; 0 if that
/// is not one of them.
pub fn shuffle(mask: u32, value: u32, source_lane: u32) -> u32 {
    collect(Collective::SHUFFLE, mask, value, source_lane)
}

/// A [`shuffle`] that meets only others with the same `tag`.
#[doc(hidden)]
pub fn tagged_shuffle(tag: u32, mask: u32, value: u32, source_lane: u32) -> u32 {
    collect(Collective::SHUFFLE.tagged(tag << 2 | 2), mask, value, source_lane)
}

/// Waits for the live lanes of `mask`.
pub fn sync_warp(mask: u32) {
    collect(Collective::SYNC, mask, 0, 0);
}

#[inline]
fn collect(kind: Collective, mask: u32, value: u32, source: u32) -> u32 {
    // The scheduler follows what it is shuffled, so it must never meet a user's closure.
    let kind = kind.tagged(has_any(IN_CLOSURE).into());
    RunningBlock::with(|block| block.wait(|all, me| all.collect(me, kind, mask, value, source)))
}

/// 128 bytes of shared memory, aligned to 16, that are zero when the block starts.
#[inline]
pub fn block_scratch() -> *mut u8 {
    RunningBlock::with(|block| block.memory.borrow_mut().scratch())
}

/// The block's shared array called `key`: aligned to 16, and full of junk at first.
///
/// # Panics
///
/// If the block then has more shared memory than a GPU would give it.
pub fn static_shared(key: TypeId, bytes: usize) -> *mut u8 {
    let (address, is_too_large) = RunningBlock::with(|block| {
        let mut memory = block.memory.borrow_mut();
        (memory.fixed(key, bytes), memory.is_too_large())
    });
    assert!(!is_too_large, "a block has at most 49024 bytes of shared memory, static and dynamic together");
    address
}

/// The block's dynamic shared memory and its size: aligned to 16, and full of junk at first.
pub fn dynamic_shared() -> (*mut u8, u32) {
    RunningBlock::with(|block| block.memory.borrow_mut().dynamic())
}

/// Whether `address` is on the caller's stack or in its block's shared memory.
pub fn is_local_or_shared(address: *const u8) -> bool {
    RunningBlock::with(|block| {
        let (low, high) = block.stack.get();
        (low..high).contains(&address.addr()) || block.memory.borrow().contains(address.addr())
    })
}

/// Launches a child grid, which takes a slot of the pool.
///
/// The slot comes back as late as CUDA may give it back: when a tail launch that waited for the
/// child starts, or when the host's launch ends. A tail launch also gives its slot back when its own
/// last tail launch starts.
///
/// # Safety
///
/// As for [`Machine::run`](crate::Machine::run).
pub unsafe fn launch(launch: Launch, stream: Stream) {
    add_grid(launch.into_record(Token::NONE), stream);
}

/// The same for a grid that the checker knows by `token`.
///
/// # Safety
///
/// As for [`launch`].
#[doc(hidden)]
pub unsafe fn launch_as(token: Token, launch: Launch, stream: Stream) {
    add_grid(launch.into_record(token), stream);
}

/// Runs `work` for each number below `parts`, on any cores. Each is a block of one thread, in a fire-and-forget child
/// that takes no slot.
#[doc(hidden)]
pub fn spread(parts: u32, work: Box<dyn Fn(u32) + Send + Sync>) {
    fn entry(_: *const u8) {
        RunningBlock::with(|block| block.record().parts.iter().for_each(|work| work(block.block_idx[0])));
    }
    let name = RunningBlock::with(|block| block.record().name);
    let launch =
        Launch { entry, blocks: [parts, 1, 1], threads: [1; 3], shared_bytes: 0, params: Vec::new(), name };
    add_grid(GridRecord { launch, token: Token::NONE, parts: Some(work) }, Stream::FireAndForget);
}

fn add_grid(grid: GridRecord, stream: Stream) {
    RunningBlock::with(|block| block.with_tree(|tree, parent, own| tree.launch(parent, grid, stream, own)));
}

/// A new stream for [`Stream::Named`], valid in this grid only.
pub fn create_stream() -> u64 {
    RunningBlock::with(|block| block.with_tree(|tree, grid, _| Ok(tree.create_handle(grid))))
}

/// Gives up a stream. What was launched into it still runs.
pub fn destroy_stream(stream: u64) {
    RunningBlock::with(|block| block.with_tree(|tree, grid, _| tree.handles(grid).destroy(stream)));
}

/// A new event, valid in this grid only. Until it is recorded it holds nothing back.
pub fn create_event() -> u64 {
    create_stream()
}

/// Gives up an event. Waits for it still hold.
pub fn destroy_event(event: u64) {
    destroy_stream(event);
}

/// Makes `event` stand for all that is in `stream` now.
pub fn record_event(event: u64, stream: Stream) {
    RunningBlock::with(|block| {
        block.with_tree(|tree, grid, own| tree.handles(grid).record(event, stream, own))
    });
}

/// Makes later launches into `stream` wait for what `event` stands for now.
pub fn wait_event(stream: Stream, event: u64) {
    RunningBlock::with(|block| {
        block.with_tree(|tree, grid, own| tree.handles(grid).wait(stream, event, own))
    });
}

/// Runs `body`, and returns its panic if it has one. Nothing is printed.
#[inline]
pub fn catch_panic(body: impl FnOnce()) -> Option<Panicked> {
    in_kernel_status(|_| ());
    crate::panic::catch(body)
}

/// Ends the calling thread. It unwinds to the nearest [`catch_panic`], which reports nothing.
/// With `panic = "abort"` it is abandoned instead, and runs no destructors.
pub fn exit() -> ! {
    RunningBlock::with(|_| crate::panic::exit())
}
