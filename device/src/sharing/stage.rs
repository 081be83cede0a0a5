//! Gathers a block's pushes in shared memory.
//!
//! A GPU does only about one atomic a nanosecond on one address, so a level that pushes millions of
//! tasks from scattered lanes would wait on its counter. The scheduler's own grids open a stage, and
//! move it to the list with one atomic when it is full or the block is done. A push that finds the stage
//! full goes straight to the list.

use bytemuck::Pod;

use crate::atomic::Atomic;
use crate::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::runtime::context;
use crate::tuning::STAGE_WORDS as WORDS;
use crate::{memory, sys, thread};

/// A counter keeps its list's length in this many of its low bits.
pub const LENGTH_BITS: u32 = 40;

/// A list in global memory that many threads append to.
#[derive(Clone, Copy)]
pub struct Target<T> {
    /// Counts the items appended, those past the capacity included.
    pub counter: *mut u64,
    pub items: *mut T,
    pub capacity: u32,
}

#[inline(always)]
pub fn length(counter: u64) -> u64 {
    counter & ((1 << LENGTH_BITS) - 1)
}

#[repr(C)]
struct Stage {
    /// The address of the level's counter: 0 until the first push claims the stage for its level.
    counter: u64,
    /// The level's first task, the room for them, and the words of each.
    tasks: u64,
    capacity: u32,
    task_words: u32,
    /// Pushes since it was last empty, those that did not fit included.
    len: u32,
    /// Those that fitted and are complete.
    written: u32,
    /// Where the staged tasks go in the level.
    first: u32,
    _padding: [u32; 3],
    words: [u32; WORDS as usize],
}

macro_rules! field {
    ($stage:expr, $field:ident: $ty:ty) => {
        // SAFETY: a field of the block's stage, which is only used atomically.
        unsafe {
            Atomic::<$ty, true>::new($stage.wrapping_byte_add(core::mem::offset_of!(Stage, $field)).cast())
        }
    };
}

#[inline(always)]
fn words(stage: *mut Stage) -> *mut u32 {
    stage.wrapping_byte_add(core::mem::offset_of!(Stage, words)).cast()
}

#[inline(always)]
fn of_block() -> Option<*mut Stage> {
    let word = context::stage().load(Relaxed);
    (word & context::BLOCK_STAGE != 0).then_some((word ^ context::BLOCK_STAGE) as *mut Stage)
}

/// Called by the block's first thread, before a barrier.
#[inline(always)]
pub fn open() {
    let stage = sys::static_shared::<Stage, Stage>();
    field!(stage, counter: u64).store(0, Relaxed);
    field!(stage, len: u32).store(0, Relaxed);
    field!(stage, written: u32).store(0, Relaxed);
    context::stage().store(stage as u64 | context::BLOCK_STAGE, Relaxed);
}

/// Stages a task, if the block has a stage that can take it.
///
/// # Safety
///
/// The list must be live until the block ends, and only be used atomically.
#[inline(always)]
pub unsafe fn push<T: Pod>(list: Target<T>, task: T) -> bool {
    let task_words = size_of::<T>() as u32 / 4;
    let Some(stage) = of_block().filter(|_| align_of::<T>() >= 4 && task_words > 0) else { return false };
    let (owner, counter) = (field!(stage, counter: u64), list.counter as u64);
    if owner.load(Relaxed) != counter {
        match owner.compare_exchange(0, counter, Relaxed) {
            Ok(_) => {
                field!(stage, tasks: u64).store(list.items as u64, Relaxed);
                field!(stage, capacity: u32).store(list.capacity, Relaxed);
                field!(stage, task_words: u32).store(task_words, Relaxed);
            }
            Err(found) if found != counter => return false,
            Err(_) => {}
        }
    }
    let (len, written) = (field!(stage, len: u32), field!(stage, written: u32));
    let (position, room) = (len.fetch_add(1, Acquire), WORDS / task_words);
    if position >= room {
        return false;
    }
    // SAFETY: inside the stage's words, which are aligned to 16 bytes.
    unsafe { memory::store::<T, true>(words(stage).cast::<T>().wrapping_add(position as usize), task) };
    if written.fetch_add(1, AcqRel) + 1 == room {
        // SAFETY: the caller's promise.
        let first = length(unsafe { Atomic::global(list.counter) }.fetch_add(room.into(), Relaxed));
        let fitting = u64::from(list.capacity).saturating_sub(first).min(room.into()) as u32;
        for at in 0..fitting {
            sys::keep_rolled();
            // SAFETY: a staged task, which goes below the list's capacity.
            unsafe {
                let task = memory::load::<T, true>(words(stage).cast::<T>().wrapping_add(at as usize));
                memory::store::<T, false>(list.items.add((first as u32 + at) as usize), task);
            }
        }
        written.store(0, Relaxed);
        len.swap(0, Release);
    }
    true
}

/// Moves the staged tasks to their list, and closes the stage. The whole block calls it, and must
/// meet at a barrier before it tells anyone that it is done.
#[inline(always)]
pub fn flush() {
    // If a thread has panicked, part of the copy would be missing.
    let is_whole = super::sync_whole_block();
    let Some(stage) = of_block().filter(|_| is_whole) else { return };
    let len = field!(stage, written: u32).load(Relaxed);
    let task_words = field!(stage, task_words: u32).load(Relaxed);
    let capacity = field!(stage, capacity: u32).load(Relaxed);
    if thread::first_in_block() && len > 0 {
        let counter = field!(stage, counter: u64).load(Relaxed) as *mut u64;
        // SAFETY: the push that claimed the stage stored the address of a live list's counter.
        let counter = unsafe { Atomic::global(counter) };
        let first = length(counter.fetch_add(len.into(), Relaxed));
        field!(stage, first: u32).store(first.min(capacity.into()) as u32, Relaxed);
    }
    thread::sync_threads();
    context::stage().store(0, Relaxed);
    let (first, tasks) = (field!(stage, first: u32).load(Relaxed), field!(stage, tasks: u64).load(Relaxed));
    let to = (tasks as *mut u32).wrapping_add(first as usize * task_words as usize);
    let count = len.min(capacity.wrapping_sub(first)) * task_words;
    // SAFETY: the push that claimed the stage described its list, and the places from `first` on are the block's.
    unsafe { copy_out(words(stage), to, count, thread::thread_idx_x(), thread::block_dim_x()) };
}

/// Does the part of thread `own`, of `threads`, in copying `count` staged words to a list.
///
/// # Safety
///
/// `from` must be shared memory and `to` global, each with that many words.
#[inline(always)]
pub unsafe fn copy_out(from: *mut u32, to: *mut u32, count: u32, mut own: u32, threads: u32) {
    while own < count {
        sys::keep_rolled();
        // SAFETY: the caller's promise.
        unsafe {
            memory::store::<u32, false>(
                to.add(own as usize),
                memory::load::<u32, true>(from.wrapping_add(own as usize)),
            );
        }
        own += threads;
    }
}
