//! A worklist's memory: a header, then room for two levels.
//!
//! Level `n` has counter `n % 3`. So while one level is read and the next is pushed to, the counter of
//! the one after can be zeroed without a barrier of its own. The tasks that wait for a run are counted apart,
//! in the header's last word, which lets the host clear a dead run and keep them.

use crate::atomic::Atomic;
use crate::atomic::Ordering::Relaxed;
use crate::sharing::door::Door;
use crate::sharing::stage::{self, Target};
use crate::sharing::team::Barrier;
use crate::{sys, warp};

/// Each counter has a cache line to itself.
const LINE_WORDS: usize = 16;
pub const HEADER_WORDS: u32 = 4 * LINE_WORDS as u32;

// The words of the last line.
const CALL: usize = 3 * LINE_WORDS;
const NEXT_LEVEL: usize = CALL + 1;
const LAUNCH: usize = CALL + 2;
const DOOR: usize = CALL + 3;
const WAITING: usize = HEADER_WORDS as usize - 1;

/// The words at the header's start that are all zero between runs, even while tasks wait.
pub const RUN_WORDS: u32 = WAITING as u32;

// A level's counter is also the barrier at which a team waits for that level.
const _: () = assert!(stage::LENGTH_BITS == Barrier::SUM_BITS);

#[inline(always)]
pub fn pushed(counter: u64) -> u64 {
    stage::length(counter)
}

#[inline(always)]
pub fn level_words<T>(capacity: u32) -> u64 {
    (u64::from(capacity) * size_of::<T>() as u64).div_ceil(16) * 2
}

#[derive(Clone, Copy)]
pub struct Storage {
    words: *mut u64,
    capacity: u32,
}

impl Storage {
    /// # Safety
    ///
    /// `words` must hold a header and two levels, for as long as a kernel uses the result.
    pub unsafe fn new(words: *mut u64, capacity: u32) -> Self {
        Self { words, capacity }
    }

    #[inline(always)]
    pub fn address(self) -> u64 {
        self.words as u64
    }

    #[inline(always)]
    pub fn capacity(self) -> u32 {
        self.capacity
    }

    #[inline(always)]
    pub fn counter_address(self, level: u32) -> *mut u64 {
        self.words.wrapping_add((level % 3) as usize * LINE_WORDS)
    }

    #[inline(always)]
    pub fn counter(self, level: u32) -> Atomic<u64> {
        // SAFETY: a word of the header, which is only used atomically.
        unsafe { Atomic::global(self.counter_address(level)) }
    }

    /// Counts one more task for `level`, and gives its position.
    #[inline(always)]
    pub fn take_place(self, level: u32) -> u64 {
        let counter = self.counter(level);
        // Lanes that push to the same level share one atomic.
        let mask = sys::active_mask(0);
        let (leader, key) = (mask.trailing_zeros(), self.address() + u64::from(level % 3));
        let position = if warp::all(mask, warp::shuffle(mask, key, leader) == key) {
            let first = if warp::lane_id() == leader {
                counter.fetch_add(mask.count_ones().into(), Relaxed)
            } else {
                0
            };
            warp::shuffle(mask, first, leader) + u64::from(warp::rank_in(mask))
        } else {
            counter.fetch_add(1, Relaxed)
        };
        pushed(position)
    }

    /// The word that counts the tasks of `level`, which may be the first.
    #[inline(always)]
    pub fn tally(self, level: u32) -> Atomic<u64> {
        if level == 0 { self.word(WAITING) } else { self.counter(level) }
    }

    /// The call of `run` that has the list, or 0.
    #[inline(always)]
    pub fn call(self) -> Atomic<u64> {
        self.word(CALL)
    }

    /// The address of the outcome of the host launch that made that call, or 0.
    #[inline(always)]
    pub fn launch(self) -> Atomic<u64> {
        self.word(LAUNCH)
    }

    /// The level that a push goes to.
    #[inline(always)]
    pub fn next_level(self) -> Atomic<u32> {
        // SAFETY: as for `counter`.
        unsafe { Atomic::global(self.words.add(NEXT_LEVEL).cast()) }
    }

    #[inline(always)]
    pub fn door(self) -> Door {
        // SAFETY: a word of the header, which serves for nothing else.
        unsafe { Door::new(self.words.add(DOOR).cast()) }
    }

    #[inline(always)]
    fn word(self, at: usize) -> Atomic<u64> {
        // SAFETY: as for `counter`.
        unsafe { Atomic::global(self.words.add(at)) }
    }

    #[inline(always)]
    pub fn task<T>(self, level: u32, position: u32) -> *mut T {
        let first = u64::from(HEADER_WORDS) + u64::from(level % 2) * level_words::<T>(self.capacity);
        self.words.wrapping_add(first as usize).cast::<T>().wrapping_add(position as usize)
    }

    #[inline(always)]
    pub fn target<T>(self, level: u32) -> Target<T> {
        Target { counter: self.counter_address(level), items: self.task(level, 0), capacity: self.capacity }
    }
}
