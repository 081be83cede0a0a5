//! What the runtime keeps in each block's shared memory.
//!
//! A panic handler has no argument to find the launch by, and a copy of the header in every `Scope`
//! would cost registers.

use core::mem::{offset_of, transmute};

use crate::abi::{Header, KernelInfo, Outcome};
use crate::admission::NO_TICKET;
use crate::atomic::{Atomic, Ordering::Relaxed, Scalar};
use crate::{memory, sys};

#[repr(C)]
struct Context {
    /// Without a `Scope`, only `outcome` and `flags` are set.
    header: Header,
    kernel: u64,
    /// For `worklist::stage`: 0 unless the block has one open.
    stage: u64,
    /// A ticket drawn ahead for a tail launch, or `NO_TICKET`.
    early_ticket: u64,
    /// The block's tail launches, where it is the whole grid.
    tails: u32,
    /// The place in the block's stream of its last launch.
    stream_clock: u32,
    /// Not 0 once the block has launched or queued anything.
    spawned: u32,
    /// What the first thread tells the others.
    broadcast: [u32; 4],
    /// The worklist task that it has taken for the block.
    claimed: u32,
    /// Not 0 if the grid parks.
    parks: u32,
}

const _: () = assert!(size_of::<Context>() <= 128);

#[inline(always)]
fn field<T: Scalar>(offset: usize) -> Atomic<T, true> {
    // SAFETY: every caller gives the offset of an aligned field of this size.
    unsafe { Atomic::new(sys::context().wrapping_add(offset).cast()) }
}

/// Called by every thread of a flat kernel. They store the same values, so none waits for another.
#[inline(always)]
pub fn open_flat(header: &Header, kernel: &'static KernelInfo) {
    field(offset_of!(Context, header.outcome)).store(header.outcome as u64, Relaxed);
    field(offset_of!(Context, header.flags)).store(header.flags, Relaxed);
    field(offset_of!(Context, kernel)).store(core::ptr::from_ref(kernel) as u64, Relaxed);
}

/// Called by the first thread of a block with a `Scope`, before a barrier.
#[inline(always)]
pub fn open_scoped(header: &Header, kernel: &'static KernelInfo) {
    let context = Context {
        header: *header,
        kernel: core::ptr::from_ref(kernel) as u64,
        stage: 0,
        early_ticket: NO_TICKET,
        tails: 0,
        stream_clock: 0,
        spawned: 0,
        broadcast: [0; 4],
        claimed: 0,
        parks: 0,
    };
    // SAFETY: the block's own memory, which no other thread touches before the barrier.
    unsafe { sys::shared_to_generic(sys::context()).cast::<Context>().write(context) };
}

/// The header of the running kernel, which must have a `Scope`.
#[inline(always)]
pub fn header() -> &'static Header {
    // SAFETY: any bits are a header, and it does not change once the block has begun. The reference
    // never leaves the calling thread.
    unsafe { &*sys::shared_to_generic(sys::context()).cast::<Header>() }
}

/// The same in registers, through shared loads that all go out at once.
#[inline(always)]
pub fn load_header() -> Header {
    // SAFETY: the context begins with a header, which has no padding and does not change.
    let header: Header = unsafe { transmute(memory::load::<[u64; 8], true>(sys::context().cast())) };
    // Only a cast gives an address the right to its memory.
    Header { outcome: header.outcome.addr() as *mut _, arena: header.arena.addr() as *mut _, ..header }
}

#[inline(always)]
pub fn outcome() -> *mut Outcome {
    field::<u64>(offset_of!(Context, header.outcome)).load(Relaxed) as *mut Outcome
}

/// A `u64` field of the launch's outcome.
macro_rules! outcome_word {
    ($($field:tt)+) => {
        $crate::context::outcome_word_at(::core::mem::offset_of!($crate::abi::Outcome, $($field)+))
    };
}
pub(crate) use outcome_word;

#[inline(always)]
pub fn outcome_word_at(offset: usize) -> Atomic<u64> {
    // SAFETY: every caller gives the offset of a `u64`, and the outcome outlives the launch.
    unsafe { Atomic::global(outcome().byte_add(offset).cast()) }
}

#[inline(always)]
pub fn flags() -> u32 {
    field(offset_of!(Context, header.flags)).load(Relaxed)
}

#[inline(always)]
pub fn kernel() -> *const KernelInfo {
    field::<u64>(offset_of!(Context, kernel)).load(Relaxed) as *const KernelInfo
}

#[inline(always)]
pub fn stream_clock() -> Atomic<u32, true> {
    field(offset_of!(Context, stream_clock))
}

#[inline(always)]
pub fn stage() -> Atomic<u64, true> {
    field(offset_of!(Context, stage))
}

#[inline(always)]
pub fn parks() -> Atomic<u32, true> {
    field(offset_of!(Context, parks))
}

#[inline(always)]
pub fn claimed() -> Atomic<u32, true> {
    field(offset_of!(Context, claimed))
}

#[inline(always)]
pub fn early_ticket() -> Atomic<u64, true> {
    field(offset_of!(Context, early_ticket))
}

#[inline(always)]
pub fn tails() -> Atomic<u32, true> {
    field(offset_of!(Context, tails))
}

#[inline(always)]
pub fn spawned() -> Atomic<u32, true> {
    field(offset_of!(Context, spawned))
}

#[inline(always)]
pub fn broadcast(index: usize) -> Atomic<u32, true> {
    field(offset_of!(Context, broadcast) + index % 4 * 4)
}
