//! A warp's own double-ended queue, which grows in the task memory. Every method needs all 32 lanes.

use core::marker::PhantomData;

use super::chunks;
use super::pool::{self, Pool};
use crate::sys::{self, Chunk};
use crate::tuning::FIRST_DEQUE;
use crate::warp::{self, FULL_MASK, WARP_SIZE, rank_in};

/// What a deque holds. A lane with nothing has [`none`](Self::none), which is written whole. The payload of an
/// `Option` is not, and LLVM would keep registers for its stale bytes all round a worker's loop.
pub trait Entry: Copy {
    fn none() -> Self;

    fn is_some(&self) -> bool;

    #[inline(always)]
    fn only_if(self, is_kept: bool) -> Self {
        if is_kept { self } else { Self::none() }
    }
}

/// A place in the task memory.
impl Entry for u32 {
    #[inline(always)]
    fn none() -> Self {
        0
    }

    #[inline(always)]
    fn is_some(&self) -> bool {
        *self != 0
    }
}

/// Every lane has the same copy. Positions count on for ever, and wrap round in the ring.
pub struct Deque<I> {
    place: u32,
    /// 0, or a power of two.
    capacity: u32,
    oldest: u32,
    end: u32,
    /// How many bytes are still unused of the ring before this one, and where they begin.
    left_bytes: u32,
    left_place: u32,
    items: PhantomData<I>,
}

impl<I: Entry> Deque<I> {
    pub const EMPTY: Self =
        Self { place: 0, capacity: 0, oldest: 0, end: 0, left_bytes: 0, left_place: 0, items: PhantomData };

    #[inline(always)]
    pub fn len(&self) -> u32 {
        self.end.wrapping_sub(self.oldest)
    }

    /// The first [chunk](chunks) of an item, and the bytes to its next. Neighbours' chunks lie side by side, so
    /// that a warp moves whole lines.
    #[inline(always)]
    fn slot(&self, pool: Pool, position: u32) -> (*mut I, u32) {
        let width = size_of::<I>().min(size_of::<Chunk>()) as u32;
        (pool.at(self.place + (position & (self.capacity - 1)) * width), self.capacity * width)
    }

    /// # Safety
    ///
    /// No other lane may use the slot meanwhile.
    #[inline(always)]
    unsafe fn store(&self, pool: Pool, position: u32, item: I) {
        let (first, stride) = self.slot(pool, position);
        // SAFETY: the caller's promise, and the ring has room for `capacity` of each chunk.
        unsafe { chunks::scatter(first, stride, &item) };
    }

    /// # Safety
    ///
    /// The slot must hold an item, and the warp must have met since that was stored.
    #[inline(always)]
    unsafe fn load(&self, pool: Pool, position: u32) -> I {
        let (first, stride) = self.slot(pool, position);
        // SAFETY: the caller's promise.
        unsafe { chunks::gather(first, stride) }
    }

    /// Sees that each lane can [`put`](Self::put) `N` items. With no memory, it gives nothing.
    #[inline(always)]
    pub fn reserve<const N: u32>(&mut self, pool: Pool) -> Option<()> {
        const { assert!(N * WARP_SIZE <= FIRST_DEQUE) };
        if self.len() + N * WARP_SIZE > self.capacity {
            self.grow(pool)?;
        }
        // Other lanes may have yet to read what was popped from these slots.
        warp::sync_warp(FULL_MASK);
        Some(())
    }

    /// Adds the `item` of each lane that `has` one.
    ///
    /// # Safety
    ///
    /// The room must have been reserved since the last pop.
    #[inline(always)]
    pub unsafe fn put(&mut self, pool: Pool, has: bool, item: impl FnOnce() -> I) {
        if sys::is_never(has) {
            return;
        }
        let lanes = warp::ballot(FULL_MASK, has);
        if has {
            // SAFETY: the caller's promise, and each lane has its own position.
            unsafe { self.store(pool, self.end.wrapping_add(rank_in(lanes)), item()) };
        }
        self.end = self.end.wrapping_add(lanes.count_ones());
    }

    /// Both steps, if any lane has an item.
    #[inline(always)]
    pub fn push(&mut self, pool: Pool, item: I) -> Option<()> {
        if warp::any(FULL_MASK, item.is_some()) {
            self.reserve::<1>(pool)?;
            // SAFETY: it was just reserved.
            unsafe { self.put(pool, item.is_some(), || item) };
        }
        Some(())
    }

    /// Gives the newest items to the lanes that want one.
    #[inline(always)]
    pub fn pop(&mut self, pool: Pool, wants: bool) -> I {
        let wanting = warp::ballot(FULL_MASK, wants);
        let count = wanting.count_ones().min(self.len());
        self.end = self.end.wrapping_sub(count);
        self.read(pool, self.end, rank_in(wanting), if wants { count } else { 0 })
    }

    /// Gives the `count` oldest to the first lanes. There must be that many.
    #[inline(always)]
    pub fn pop_oldest(&mut self, pool: Pool, count: u32) -> I {
        let item = self.read(pool, self.oldest, warp::lane_id(), count);
        self.oldest = self.oldest.wrapping_add(count);
        item
    }

    /// The place of `bytes`, a multiple of 16, from the ring that it has outgrown.
    #[inline(always)]
    pub fn take_left_over(&mut self, bytes: u32) -> Option<u32> {
        self.left_bytes = self.left_bytes.checked_sub(bytes)?;
        Some(self.left_place + self.left_bytes)
    }

    #[inline(always)]
    fn read(&self, pool: Pool, first: u32, nth: u32, count: u32) -> I {
        warp::sync_warp(FULL_MASK);
        // SAFETY: callers give positions that were pushed, and the warp has met since.
        if nth < count { unsafe { self.load(pool, first.wrapping_add(nth)) } } else { I::none() }
    }

    #[inline(always)]
    fn grow(&mut self, pool: Pool) -> Option<()> {
        let capacity = (2 * self.capacity).max(FIRST_DEQUE);
        let place = pool::take_for_warp(u64::from(capacity) * size_of::<I>() as u64)?;
        let (left_bytes, left_place) = (self.capacity * size_of::<I>() as u32, self.place);
        let larger = Self { place, capacity, left_bytes, left_place, ..*self };
        warp::sync_warp(FULL_MASK);
        let mut nth = warp::lane_id();
        while nth < self.len() {
            sys::keep_rolled();
            let position = self.oldest.wrapping_add(nth);
            // SAFETY: an item that was pushed, and a slot of the new ring.
            unsafe { larger.store(pool, position, self.load(pool, position)) };
            nth += WARP_SIZE;
        }
        *self = larger;
        Some(())
    }
}
