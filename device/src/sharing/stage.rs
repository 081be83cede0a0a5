//! Gathers pushes in shared memory: a block's, or in a resident team each warp's.
//!
//! A GPU does only about one atomic a nanosecond on one address, so a level that pushes millions of
//! tasks from scattered lanes would wait on its counter. The scheduler's own grids open a stage, and
//! move it to the list with one atomic when it is full or the block is done. A push that finds the stage
//! full goes straight to the list.

use bytemuck::Pod;

use super::offer::on_one_lane;
use crate::atomic::Atomic;
use crate::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::runtime::context;
use crate::tuning::{STAGE_WORDS, WARP_STAGE_WORDS};
use crate::warp::{self, FULL_MASK, WARP_SIZE};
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

/// Its words follow it.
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
}

#[repr(C)]
struct Room<const WORDS: usize>(Stage, [u32; WORDS]);

type BlockStage = Room<{ STAGE_WORDS as usize }>;
type WarpStage = Room<{ WARP_STAGE_WORDS as usize }>;
const TEAM_WARPS: usize = (sys::TEAM_THREADS / WARP_SIZE) as usize;

/// The low bits of the context's `stage` word, below the address. They are 0 if there is no stage, `FOR_BLOCK` if the
/// block has one, and otherwise that much more than the stages of each warp.
const KIND: u64 = 3;
const FOR_BLOCK: u64 = 1;

/// In a stage's `counter`, until the other fields that describe its list are written.
const BEING_CLAIMED: u64 = 1;

/// Which of a warp's stages a push goes through.
#[derive(Clone, Copy)]
pub enum Track {
    First,
    Second,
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
    stage.wrapping_byte_add(size_of::<Stage>()).cast()
}

#[inline(always)]
fn of_warp(word: u64, track: usize) -> *mut Stage {
    let nth = track * TEAM_WARPS + (thread::thread_idx_x() / WARP_SIZE) as usize;
    ((word & !KIND) as *mut WarpStage).wrapping_add(nth).cast()
}

/// The calling thread's stage, and its words.
#[inline(always)]
fn of_thread(track: Track) -> Option<(*mut Stage, u32)> {
    let word = context::stage().load(Relaxed);
    let stage = match word & KIND {
        FOR_BLOCK => ((word & !KIND) as *mut Stage, STAGE_WORDS),
        _ => (of_warp(word, track as usize), WARP_STAGE_WORDS),
    };
    (word & KIND > 2 * track as u64).then_some(stage)
}

#[inline(always)]
fn clear(stage: *mut Stage) {
    field!(stage, counter: u64).store(0, Relaxed);
    field!(stage, len: u32).store(0, Relaxed);
    field!(stage, written: u32).store(0, Relaxed);
}

/// Called by the block's first thread, before a barrier.
#[inline(always)]
pub fn open_for_block() {
    let stage = sys::static_shared::<BlockStage, BlockStage>();
    clear(stage.cast());
    context::stage().store(stage as u64 | FOR_BLOCK, Relaxed);
}

/// Gives each warp of a resident team `TRACKS` stages, and gives the word that the context must then hold. Every thread
/// calls it, where none is pushing. Each `Site` gets memory of its own.
#[inline(always)]
pub fn open_for_warps<Site: 'static, const TRACKS: usize>() -> u64 {
    const { assert!(TRACKS == 1 || TRACKS == 2) };
    let word =
        sys::static_shared::<Site, [[WarpStage; TEAM_WARPS]; TRACKS]>() as u64 | (FOR_BLOCK + TRACKS as u64);
    if warp::lane_id() < TRACKS as u32 {
        clear(of_warp(word, warp::lane_id() as usize));
    }
    word
}

/// Stages a task, if the thread has a stage that can take it.
///
/// # Safety
///
/// The list must be live until the block ends, and only be used atomically.
#[inline(always)]
pub unsafe fn push<T: Pod>(track: Track, list: Target<T>, task: T) -> bool {
    let task_words = size_of::<T>() as u32 / 4;
    let Some((stage, all_words)) = of_thread(track).filter(|_| align_of::<T>() >= 4 && task_words > 0) else {
        return false;
    };
    if field!(stage, counter: u64).load(Acquire) != list.counter as u64
        && !claim(stage, list.counter, list.items.cast(), list.capacity, task_words)
    {
        return false;
    }
    let (position, room) = (field!(stage, len: u32).fetch_add(1, Acquire), all_words / task_words);
    if position >= room {
        return false;
    }
    // SAFETY: inside the stage's words, which are aligned to 16 bytes.
    unsafe { memory::store::<T, true>(words(stage).cast::<T>().wrapping_add(position as usize), task) };
    if field!(stage, written: u32).fetch_add(1, AcqRel) + 1 == room {
        spill(stage);
    }
    true
}

/// Whether the stage now serves this list.
#[inline(always)]
fn claim(stage: *mut Stage, counter: *mut u64, tasks: *mut u32, capacity: u32, task_words: u32) -> bool {
    core::hint::cold_path();
    let owner = field!(stage, counter: u64);
    match owner.compare_exchange(0, counter as u64 | BEING_CLAIMED, Relaxed) {
        Ok(_) => {}
        // Lanes that push together all write the same.
        Err(found) if found & !BEING_CLAIMED == counter as u64 => {}
        Err(_) => return false,
    }
    field!(stage, tasks: u64).store(tasks as u64, Relaxed);
    field!(stage, capacity: u32).store(capacity, Relaxed);
    field!(stage, task_words: u32).store(task_words, Relaxed);
    owner.store(counter as u64, Release);
    true
}

/// Moves the tasks of a full stage to their list, on one thread.
#[inline(always)]
fn spill(stage: *mut Stage) {
    core::hint::cold_path();
    copy_out(stage, reserve(stage), 0, 1);
    field!(stage, written: u32).store(0, Relaxed);
    field!(stage, len: u32).swap(0, Release);
}

/// Moves the staged tasks to their list, and closes the stage. The whole block calls it, and must
/// meet at a barrier before it tells anyone that it is done.
#[inline(always)]
pub fn flush_block() {
    // If a thread has panicked, part of the copy would be missing.
    let is_whole = super::sync_whole_block();
    let Some((stage, _)) = of_thread(Track::First).filter(|_| is_whole) else { return };
    if thread::first_in_block() {
        field!(stage, first: u32).store(reserve(stage), Relaxed);
    }
    thread::sync_threads();
    context::stage().store(0, Relaxed);
    copy_out(stage, field!(stage, first: u32).load(Relaxed), thread::thread_idx_x(), thread::block_dim_x());
}

/// Moves the tasks in a warp's own stages to their lists, and frees those for other levels. The whole warp calls it.
#[inline(always)]
pub fn flush_warp() {
    empty_warp(|stage| field!(stage, counter: u64).load(Relaxed) != 0);
}

/// The same for stages that are half full. One that fills up is moved by a single lane.
#[inline(always)]
pub fn trim_warp() {
    empty_warp(|stage| {
        let (len, task_words) = (field!(stage, written: u32), field!(stage, task_words: u32));
        2 * len.load(Relaxed) * task_words.load(Relaxed) >= WARP_STAGE_WORDS
    });
}

#[inline(always)]
fn empty_warp(is_due: impl Fn(*mut Stage) -> bool) {
    let word = context::stage().load(Relaxed);
    for track in 0..(word & KIND).saturating_sub(FOR_BLOCK) {
        sys::keep_rolled();
        let stage = of_warp(word, track as usize);
        warp::sync_warp(FULL_MASK);
        if warp::any(FULL_MASK, is_due(stage)) {
            copy_out(stage, on_one_lane(|| reserve(stage)), warp::lane_id(), WARP_SIZE);
            warp::sync_warp(FULL_MASK);
            if warp::lane_id() == 0 {
                clear(stage);
            }
            warp::sync_warp(FULL_MASK);
        }
    }
}

/// Takes places in their list for the staged tasks, and gives the first.
#[inline(always)]
fn reserve(stage: *mut Stage) -> u32 {
    let len = field!(stage, written: u32).load(Relaxed);
    if len == 0 {
        return 0;
    }
    let counter = field!(stage, counter: u64).load(Relaxed) as *mut u64;
    // SAFETY: the push that claimed the stage stored the address of a live list's counter.
    let counter = unsafe { Atomic::global(counter) };
    length(counter.fetch_add(len.into(), Relaxed)).min(u32::MAX.into()) as u32
}

/// Copies every `stride`th staged word from `at` on, for the places from `first` on.
#[inline(always)]
fn copy_out(stage: *mut Stage, first: u32, mut at: u32, stride: u32) {
    let (len, capacity) =
        (field!(stage, written: u32).load(Relaxed), field!(stage, capacity: u32).load(Relaxed));
    let (tasks, task_words) =
        (field!(stage, tasks: u64).load(Relaxed), field!(stage, task_words: u32).load(Relaxed));
    while at < len.min(capacity.saturating_sub(first)) * task_words {
        sys::keep_rolled();
        // SAFETY: a staged word, which goes below the level's capacity.
        unsafe {
            let to = (tasks as *mut u32).add(first as usize * task_words as usize + at as usize);
            memory::store::<u32, false>(
                to,
                memory::load::<u32, true>(words(stage).wrapping_add(at as usize)),
            );
        }
        at += stride;
    }
}
