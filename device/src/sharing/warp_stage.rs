//! A [stage](super::stage) for each warp of a resident team that runs a list's levels.
//!
//! A warp empties its own stage wherever its lanes are together, so a push is one atomic in shared memory and a store.
//! One that finds the stage full goes straight to the list. That is cheap where it happens, since many lanes then push at once.

use bytemuck::Pod;

use super::offer::on_one_lane;
use super::stage::{self, Target};
use crate::atomic::Atomic;
use crate::atomic::Ordering::Relaxed;
use crate::runtime::context;
use crate::tuning::{WARP_STAGE_TRIM, WARP_STAGE_WORDS as WORDS};
use crate::warp::{self, FULL_MASK, WARP_SIZE};
use crate::{memory, sys, thread};

const WARPS: usize = (sys::TEAM_THREADS / WARP_SIZE) as usize;

/// A run may push to two lists, each through stages of its own.
#[derive(Clone, Copy)]
pub enum Track {
    First,
    Second,
}

/// The level that a track's pushes go to.
#[repr(C, align(16))]
#[derive(Clone, Copy)]
pub struct Aim {
    counter: u64,
    tasks: u64,
    capacity: u32,
    task_words: u32,
    /// The tasks that a stage holds.
    room: u32,
    level: u32,
    /// The level's counter as the last meeting found it.
    count: u64,
}

#[repr(C)]
struct Stages {
    aim: Aim,
    /// The pushes since each stage was last empty, those that did not fit included.
    lens: [u32; WARPS.next_multiple_of(4)],
    words: [[u32; WORDS as usize]; WARPS],
}

macro_rules! aim {
    ($stages:expr, $field:ident: $ty:ty) => {
        // SAFETY: a field of the block's stages, which is only used atomically between barriers.
        unsafe {
            Atomic::<$ty, true>::new($stages.wrapping_byte_add(core::mem::offset_of!(Aim, $field)).cast())
        }
    };
}

/// The context has the address of the first track's stages, with the number of tracks in these bits.
const TRACKS: u64 = 3;

#[inline(always)]
fn stages_in(word: u64, track: usize) -> Option<*mut Stages> {
    (word & TRACKS > track as u64).then_some(((word & !TRACKS) as *mut Stages).wrapping_add(track))
}

#[inline(always)]
fn stages(track: Track) -> Option<*mut Stages> {
    stages_in(context::stage().load(Relaxed), track as usize)
}

/// The calling warp's count and words.
#[inline(always)]
fn own(stages: *mut Stages) -> (Atomic<u32, true>, *mut u32) {
    let warp = (thread::thread_idx_x() / WARP_SIZE) as usize;
    let lens = stages.wrapping_byte_add(core::mem::offset_of!(Stages, lens)).cast::<u32>();
    let words = stages.wrapping_byte_add(core::mem::offset_of!(Stages, words)).cast::<u32>();
    // SAFETY: only a team's block has these stages, so the warp has a count, which is only used atomically.
    (unsafe { Atomic::new(lens.wrapping_add(warp)) }, words.wrapping_add(warp * WORDS as usize))
}

/// What [`open`] replaced.
#[derive(Clone, Copy)]
pub struct Outer {
    word: u64,
    aim: Option<Aim>,
}

/// Gives the block's warps `N` empty stages each, which are not aimed. Each `Site` gets memory of its own.
///
/// # Safety
///
/// The first thread of a team's block must call it, or [`restore`], while the others wait with nothing staged.
#[inline(always)]
pub unsafe fn open<Site: 'static, const N: usize>() -> Outer {
    const { assert!(N as u64 <= TRACKS) };
    // SAFETY: the caller's promise.
    let aim =
        stages(Track::First).map(|stages| unsafe { sys::shared_to_generic(stages).cast::<Aim>().read() });
    let new = sys::static_shared::<Site, [Stages; N]>().cast::<Stages>();
    for track in 0..N {
        // SAFETY: the same. Zeros are an aim at nothing.
        unsafe {
            let stages = sys::shared_to_generic(new.wrapping_add(track));
            ((*stages).aim, (*stages).lens) = (core::mem::zeroed(), core::mem::zeroed());
        }
    }
    Outer { word: context::stage().swap(new as u64 | N as u64, Relaxed), aim }
}

/// # Safety
///
/// As for [`open`], which must have replaced no more than one track.
#[inline(always)]
pub unsafe fn restore(outer: Outer) {
    context::stage().store(outer.word, Relaxed);
    if let Some((stages, aim)) = stages(Track::First).zip(outer.aim) {
        // SAFETY: the caller's promise.
        unsafe { sys::shared_to_generic(stages).cast::<Aim>().write(aim) };
    }
}

/// Sends a track's pushes to `level` of a list. Every thread calls it with the same values, and so waits for no other.
///
/// # Safety
///
/// The list must be live until the block ends, and only be used atomically. The team must have met since the last push.
#[inline(always)]
pub unsafe fn aim<T>(track: Track, list: Target<T>, level: u32) {
    let Some(stages) = stages(track) else { return };
    aim!(stages, counter: u64).store(list.counter as u64, Relaxed);
    aim!(stages, tasks: u64).store(list.items as u64, Relaxed);
    let (sizes, task_words) =
        (stages.wrapping_byte_add(core::mem::offset_of!(Aim, capacity)), size_of::<T>() as u32 / 4);
    let pair = |low: u32, high: u32| bytemuck::cast::<_, u64>([low, high]);
    // SAFETY: the four fields from `capacity` on. Whoever else writes them now writes the same.
    unsafe {
        memory::store::<_, true>(sizes.cast(), [pair(list.capacity, task_words), pair(room::<T>(), level)])
    };
}

/// The level that the first track is aimed at, if the block has such stages.
#[inline(always)]
pub fn level() -> Option<u32> {
    stages(Track::First).map(|stages| aim!(stages, level: u32).load(Relaxed))
}

/// Notes how many tasks that level has. One thread calls it, when the team has just met.
#[inline(always)]
pub fn note_count() {
    let Some(stages) = stages(Track::First) else { return };
    let counter = aim!(stages, counter: u64).load(Relaxed) as *mut u64;
    if !counter.is_null() {
        // SAFETY: the promise made to `aim`.
        let count = unsafe { Atomic::global(counter) }.load(Relaxed);
        aim!(stages, count: u64).store(count, Relaxed);
    }
}

/// What was noted at the last meeting.
#[inline(always)]
pub fn count() -> u64 {
    stages(Track::First).map_or(0, |stages| stage::length(aim!(stages, count: u64).load(Relaxed)))
}

const fn room<T>() -> u32 {
    if align_of::<T>() >= 4 && size_of::<T>() > 0 { (4 * WORDS as usize / size_of::<T>()) as u32 } else { 0 }
}

/// Stages a task for the level with this `counter`, if the track is aimed at that and has room.
#[inline(always)]
pub fn push<T: Pod>(track: Track, counter: *mut u64, task: T) -> bool {
    let is_aimed = |&stages: &*mut Stages| aim!(stages, counter: u64).load(Relaxed) == counter as u64;
    let Some((len, words)) = stages(track).filter(is_aimed).map(own) else { return false };
    let position = len.fetch_add(1, Relaxed);
    if position < room::<T>() {
        // SAFETY: inside the warp's words, which are aligned to 16 bytes.
        unsafe { memory::store::<T, true>(words.cast::<T>().wrapping_add(position as usize), task) };
    }
    position < room::<T>()
}

/// Moves the warp's staged tasks to their lists. The whole warp calls it.
#[inline(always)]
pub fn flush() {
    flush_from(1);
}

/// The same, where there are enough of them to be worth an atomic.
#[inline(always)]
pub fn trim() {
    flush_from(WARP_STAGE_TRIM);
}

#[inline(always)]
fn flush_from(least: u32) {
    let word = context::stage().load(Relaxed);
    let mut track = 0;
    while let Some(stages) = stages_in(word, track) {
        sys::keep_rolled();
        warp::sync_warp(FULL_MASK);
        let (len, words) = own(stages);
        let pushes = len.load(Relaxed);
        // The vote keeps a lane from pushing again before all have looked.
        if warp::any(FULL_MASK, pushes >= least) {
            empty(stages, words, pushes.min(aim!(stages, room: u32).load(Relaxed)));
            len.store(0, Relaxed);
            warp::sync_warp(FULL_MASK);
        }
        track += 1;
    }
}

#[inline(always)]
fn empty(stages: *mut Stages, words: *mut u32, len: u32) {
    let (counter, tasks) = (aim!(stages, counter: u64).load(Relaxed), aim!(stages, tasks: u64).load(Relaxed));
    let (capacity, task_words) =
        (aim!(stages, capacity: u32).load(Relaxed), aim!(stages, task_words: u32).load(Relaxed));
    // SAFETY: a push found the track aimed, and so at a live list.
    let counter = unsafe { Atomic::global(counter as *mut u64) };
    let first =
        on_one_lane(|| stage::length(counter.fetch_add(len.into(), Relaxed)).min(u32::MAX.into()) as u32);
    let to = (tasks as *mut u32).wrapping_add(first as usize * task_words as usize);
    let count = len.min(capacity.saturating_sub(first)) * task_words;
    // SAFETY: staged words, which go below the level's capacity.
    unsafe { stage::copy_out(words, to, count, warp::lane_id(), WARP_SIZE) };
}
