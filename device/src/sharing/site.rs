//! The queue of one call in one grid, whose entries all go to one child grid: a loop's ranges, or a recursion's roots.
//!
//! A grid's sites form a list. One atomic add gives a range both its number and its place among the steps
//! of all ranges, so the child can split the steps evenly with no scan. The ranges lie in segments that
//! double in size. Sites and segments are cut from a [`Room`] as they are needed.

use crate::abi::{Capacity, Header};
use crate::admission::FrameRef;
use crate::atomic::Atomic;
use crate::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::runtime::context;
use crate::sys;
use crate::tuning::SITE_NANOS;

/// A part of the arena, from the range queue on, that hands out memory aligned to 16 bytes.
pub trait Room {
    /// Whether a site is still worth trying for once a loop has found no room for one.
    const OUTLASTS_RANGE_QUEUE: bool = false;

    fn allocate(bytes: u64) -> Option<*mut u8>;

    #[inline(always)]
    fn allocate_site(bytes: u64) -> Option<*mut u8> {
        Self::allocate(bytes)
    }
}

const FIRST_SEGMENT: u32 = 8;
const SEGMENTS: usize = 20;
const MAX_RANGES: u32 = (FIRST_SEGMENT << SEGMENTS) - FIRST_SEGMENT;
/// Room for `MAX_RANGES`, and for every resident thread to overshoot it at once.
const COUNT_BITS: u32 = 24;
/// The counter has 40 bits for steps. Ranges of fewer steps than this cannot fill half of that, so longer ones
/// may have the other half.
const LONG_STEPS: u32 = 1 << 16;
const MAX_LONG_STEPS: u64 = 1 << 39;

// What a word that points to a site or a segment holds.
const UNSET: u32 = 0;
const BEING_SET: u32 = 1;
const NO_ROOM: u32 = 2;
/// Any larger value is this plus an offset in units of 16 bytes.
const FIRST_PLACE: u32 = 3;

#[repr(C, align(16))]
pub struct Site {
    /// The entry of the child grid.
    code: u64,
    /// The steps so far, above the ranges so far.
    counter: u64,
    /// The steps that long ranges have asked for.
    long_steps: u64,
    /// The grid's next site.
    next: u32,
    segments: [u32; SEGMENTS],
}

/// The segment of the `nth` range, and its position there.
#[inline(always)]
fn locate(nth: u32) -> (u32, u32) {
    let segment = (nth / FIRST_SEGMENT + 1).ilog2();
    (segment, nth + FIRST_SEGMENT - (FIRST_SEGMENT << segment))
}

#[inline(always)]
fn address(header: &Header, place: u32) -> *mut u8 {
    header
        .arena
        .wrapping_byte_add(Capacity::RANGES_OFFSET as usize + (place - FIRST_PLACE) as usize * 16)
        .cast()
}

/// Whoever sets such a word is running, and waits only for words that were claimed earlier.
#[inline(always)]
fn await_place(word: Atomic<u32>) -> u32 {
    loop {
        match word.load(Relaxed) {
            UNSET | BEING_SET => sys::sleep(SITE_NANOS),
            place => return place,
        }
    }
}

#[inline(always)]
fn place_of(header: &Header, memory: Option<*mut u8>) -> u32 {
    memory.map_or(NO_ROOM, |memory| {
        FIRST_PLACE + ((memory.addr() - address(header, FIRST_PLACE).addr()) / 16) as u32
    })
}

/// Whether the running grid seems to have a site, and so will be followed by a child grid.
///
/// # Safety
///
/// The running kernel must have a `Scope`.
#[inline(always)]
pub unsafe fn any_is_open() -> bool {
    // SAFETY: the caller's promise.
    !matches!(unsafe { FrameRef::of(context::header()) }.sites().load(Relaxed), UNSET | NO_ROOM)
}

/// The running grid's site for `code`, whose ranges take `bytes` each. Whoever makes it calls `launch`, which
/// says whether it has launched the child grid.
///
/// # Safety
///
/// The running kernel must have a `Scope`.
#[inline(always)]
pub unsafe fn find_or_make<R: Room>(
    code: *const (),
    bytes: u32,
    launch: impl FnOnce(*mut Site) -> bool,
) -> Option<*mut Site> {
    let header = context::header();
    // SAFETY: the caller's promise. A site is written whole before its place is published, and from then on
    // only its counters, `next` and `segments` change, atomically.
    unsafe {
        let mut link = FrameRef::of(header).sites();
        loop {
            match link.load(Acquire) {
                UNSET if link.compare_exchange(UNSET, BEING_SET, Relaxed).is_ok() => break,
                UNSET | BEING_SET => _ = await_place(link),
                NO_ROOM if !R::OUTLASTS_RANGE_QUEUE => return None,
                NO_ROOM if link.compare_exchange(NO_ROOM, BEING_SET, Relaxed).is_ok() => break,
                NO_ROOM => {}
                place => {
                    let site = address(header, place).cast::<Site>();
                    if (*site).code == code as u64 {
                        return Some(site);
                    }
                    link = Atomic::global(&raw mut (*site).next);
                }
            }
        }
        let place =
            place_of(header, R::allocate_site(size_of::<Site>() as u64 + u64::from(FIRST_SEGMENT * bytes)));
        let site = (place != NO_ROOM).then(|| address(header, place).cast::<Site>()).filter(|&site| {
            site.write(Site {
                code: code as u64,
                counter: 0,
                long_steps: 0,
                next: UNSET,
                segments: [UNSET; SEGMENTS],
            });
            (*site).segments[0] = place + size_of::<Site>() as u32 / 16;
            launch(site)
        });
        link.store(if site.is_some() { place } else { NO_ROOM }, Release);
        site
    }
}

/// Makes room for a range of `steps` steps that takes `bytes`, a multiple of 16. Gives its address, and its
/// first step among all the site's.
///
/// # Safety
///
/// `site` must be the running grid's, and the caller must write a range at the address.
#[inline(always)]
pub unsafe fn reserve<R: Room>(site: *mut Site, bytes: u32, steps: u32) -> Option<(*mut u8, u64)> {
    let header = context::header();
    // SAFETY: while the grid runs, these fields are only used atomically. A count below `MAX_RANGES` has a segment.
    let (counter, long_steps, segment_word) = unsafe {
        let segment_word =
            move |nth: u32| Atomic::global((&raw mut (*site).segments).cast::<u32>().add(nth as usize));
        (Atomic::global(&raw mut (*site).counter), Atomic::global(&raw mut (*site).long_steps), segment_word)
    };
    (count_of(counter.load(Relaxed)) < MAX_RANGES).then_some(())?;
    (steps < LONG_STEPS || long_steps.fetch_add(steps.into(), Relaxed) + u64::from(steps) < MAX_LONG_STEPS)
        .then_some(())?;
    let before = counter.fetch_add(u64::from(steps) << COUNT_BITS | 1, Relaxed);
    (count_of(before) < MAX_RANGES).then_some(())?;
    let (segment, position) = locate(count_of(before));
    if segment > 0 && position == 0 {
        // Segments are allocated side by side, but one counts only if all before it do.
        let allocate =
            || place_of(header, R::allocate(u64::from(FIRST_SEGMENT << segment) * u64::from(bytes)));
        let earlier = segment_word(segment - 1);
        let place = if earlier.load(Relaxed) == NO_ROOM { NO_ROOM } else { allocate() };
        let place = if await_place(earlier) == NO_ROOM { NO_ROOM } else { place };
        segment_word(segment).store(place, Relaxed);
    }
    let place = await_place(segment_word(segment));
    (place != NO_ROOM).then(|| {
        (address(header, place).wrapping_add(position as usize * bytes as usize), before >> COUNT_BITS)
    })
}

/// Whether it has been asked for as many ranges as any site holds.
///
/// # Safety
///
/// `site` must be the running grid's.
#[inline(always)]
pub unsafe fn is_full(site: *mut Site) -> bool {
    // SAFETY: while the grid runs, the counter is only used atomically.
    count_of(unsafe { Atomic::global(&raw mut (*site).counter) }.load(Relaxed)) >= MAX_RANGES
}

/// The steps that it has been asked for, those that found no room included.
///
/// # Safety
///
/// As for [`is_full`].
#[inline(always)]
pub unsafe fn steps_asked(site: *mut Site) -> u64 {
    // SAFETY: while the grid runs, the counter is only used atomically.
    unsafe { Atomic::global(&raw mut (*site).counter) }.load(Relaxed) >> COUNT_BITS
}

#[inline(always)]
fn count_of(counter: u64) -> u32 {
    counter as u32 & ((1 << COUNT_BITS) - 1)
}

impl Site {
    /// The ranges that found room, once the parent is done. They are the first ones, and at least one.
    #[inline(always)]
    pub fn len(&self) -> u32 {
        let asked = count_of(self.counter).min(MAX_RANGES);
        let mut segment = locate(asked - 1).0;
        while segment > 0 && self.segments[segment as usize % SEGMENTS] == NO_ROOM {
            segment -= 1;
        }
        asked.min((FIRST_SEGMENT << (segment + 1)) - FIRST_SEGMENT)
    }

    /// Where the `nth` range lies.
    #[inline(always)]
    pub fn range<T>(&self, nth: u32) -> *mut T {
        let (segment, position) = locate(nth);
        address(context::header(), self.segments[segment as usize % SEGMENTS])
            .cast::<T>()
            .wrapping_add(position as usize)
    }
}
