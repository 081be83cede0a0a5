//! What a running thread can do.
//!
//! Every function but [`in_kernel`] and [`interleave`] panics outside a kernel. A `site` is any number that
//! tells one call in the source from another. A `mask` has a bit for each lane of the caller's warp.

use std::any::TypeId;
use std::sync::LazyLock;
use std::time::Instant;

use crate::block::{Barrier, Collective, Family, RunningBlock};
use crate::launch::position;
pub use crate::panic::Panicked;
use crate::{Cause, Launch, Stream};

/// Whether the caller is a thread of a grid.
#[inline]
pub fn in_kernel() -> bool {
    RunningBlock::is_entered()
}

/// The thread's index in its block.
#[inline]
pub fn thread_idx() -> [u32; 3] {
    RunningBlock::with(|block| position(block.caller() as u64, block.block_dim))
}

/// The block's index in its grid.
#[inline]
pub fn block_idx() -> [u32; 3] {
    RunningBlock::with(|block| block.block_idx)
}

/// The threads in each block.
#[inline]
pub fn block_dim() -> [u32; 3] {
    RunningBlock::with(|block| block.block_dim)
}

/// The blocks in the grid.
#[inline]
pub fn grid_dim() -> [u32; 3] {
    RunningBlock::with(|block| block.grid_dim)
}

/// The thread's index in its warp.
#[inline]
pub fn lane() -> u32 {
    RunningBlock::with(|block| block.caller() as u32 % 32)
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
        if block.family != Family::Cooperative {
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

/// Under a seed, may let another lane, warp or block run first. Call it before each atomic operation.
#[inline]
pub fn interleave() {
    if in_kernel() {
        RunningBlock::with(RunningBlock::interleave);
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
    collect(Collective::Ballot, mask, u32::from(predicate), 0)
}

/// Waits for the live lanes of `mask`, and returns the `value` of lane `source_lane % 32`; 0 if that
/// is not one of them.
pub fn shuffle(mask: u32, value: u32, source_lane: u32) -> u32 {
    collect(Collective::Shuffle, mask, value, source_lane)
}

/// Waits for the live lanes of `mask`.
pub fn sync_warp(mask: u32) {
    collect(Collective::Sync, mask, 0, 0);
}

#[inline]
fn collect(kind: Collective, mask: u32, value: u32, source: u32) -> u32 {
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
    RunningBlock::with(|block| block.with_tree(|tree, grid, own| tree.launch(grid, launch, stream, own)));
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
    RunningBlock::with(|_| crate::panic::catch(body))
}

/// Ends the calling thread. It unwinds to the nearest [`catch_panic`], which reports nothing.
pub fn exit() -> ! {
    RunningBlock::with(|_| crate::panic::exit())
}

/// A bit that belongs to the calling thread, and is clear when it starts.
#[inline]
pub fn flag() -> bool {
    RunningBlock::with(|block| block.flags[block.caller() / 32].get() >> (block.caller() % 32) & 1 == 1)
}

/// Changes the thread's [`flag`].
#[inline]
pub fn set_flag(flag: bool) {
    RunningBlock::with(|block| {
        let lane = block.caller() % 32;
        block.flags[block.caller() / 32].update(|flags| flags & !(1 << lane) | u32::from(flag) << lane);
    });
}
