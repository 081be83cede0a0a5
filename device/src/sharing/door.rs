//! Keeps threads of other grids away from memory while a grid has it to itself.
//!
//! A *guest* enters, writes, and leaves. It waits for nothing while inside, so whoever closes the door may
//! wait for the guests. `worklist/README.md` shows the door at work.

use crate::atomic::Atomic;
use crate::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::runtime::context;
use crate::sys;

/// A word that counts the guests inside, below two flags. 0 is an open door.
#[derive(Clone, Copy)]
pub struct Door(*mut u32);

const CLOSED: u32 = context::DOOR_CLOSED;
/// A guest has left since the door last closed.
const VISITED: u32 = CLOSED >> 1;
const GUESTS: u32 = VISITED - 1;

impl Door {
    /// # Safety
    ///
    /// `word` must be in global memory, outlive the launch, and serve for nothing else.
    #[inline(always)]
    pub unsafe fn new(word: *mut u32) -> Self {
        Self(word)
    }

    #[inline(always)]
    fn word(self) -> Atomic<u32> {
        // SAFETY: the promise made to `new`.
        unsafe { Atomic::global(self.0) }
    }

    /// Whether the caller is now a guest, and sees what was written before the door opened.
    #[inline(always)]
    pub fn enter(self) -> bool {
        let is_open = self.word().fetch_add(1, Acquire) & CLOSED == 0;
        if !is_open {
            self.word().fetch_add(1_u32.wrapping_neg(), Relaxed);
        }
        is_open
    }

    #[inline(always)]
    pub fn leave(self) {
        self.word().fetch_or(VISITED, Relaxed);
        self.word().fetch_add(1_u32.wrapping_neg(), Release);
    }

    /// Closes the door, and gives what `read` finds once the last guest has left. If there were any, it passes
    /// a fence after they left. Most doors have had none, so a first `read` shares its trip to memory with
    /// the closing.
    #[inline(always)]
    pub fn close<R>(self, read: impl Fn() -> R) -> R {
        let early = read();
        let mut word = self.word().fetch_or(CLOSED, Relaxed);
        if word & (VISITED | GUESTS) == 0 {
            return early;
        }
        while word & GUESTS != 0 {
            sys::pause();
            word = self.word().load(Relaxed);
        }
        self.word().fetch_and(!VISITED, Relaxed);
        sys::fence::<false>(false);
        read()
    }

    #[inline(always)]
    pub fn open(self) {
        self.word().fetch_and(!CLOSED, Release);
    }

    /// Call it only if a running thread is about to open the door, or has.
    #[inline(always)]
    pub fn wait_until_open(self) {
        while self.word().load(Acquire) & CLOSED != 0 {
            sys::pause();
        }
    }

    /// Notes that this block works behind the door. Any launch that it makes now opens the door for the child.
    #[inline(always)]
    pub fn hold(self) {
        context::hold_door(self.0);
    }

    #[inline(always)]
    pub fn is_held_by_this_block(self) -> bool {
        context::held_door() == self.0
    }
}
