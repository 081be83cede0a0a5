//! What the runtime keeps in each block's shared memory.
//!
//! A panic handler has no argument to find the launch by, and a copy of the header in every `Scope`
//! would cost registers.

use core::mem::{offset_of, transmute};

use crate::abi::{BlockContext, Capacity, Header, KernelInfo, NO_TICKET, Outcome};
use crate::atomic::Ordering::{Relaxed, Release};
use crate::atomic::{Atomic, Scalar};
use crate::{memory, sys};

#[inline(always)]
fn field<T: Scalar>(offset: usize) -> Atomic<T, true> {
    // SAFETY: every caller gives the offset of an aligned field of this size.
    unsafe { Atomic::new(sys::context().wrapping_add(offset).cast()) }
}

/// Called by every thread of a flat kernel. They store the same values, so none waits for another.
#[inline(always)]
pub fn open_flat(header: &Header, kernel: &'static KernelInfo) {
    field(offset_of!(BlockContext, header.outcome)).store(header.outcome as u64, Relaxed);
    field(offset_of!(BlockContext, header.flags)).store(header.flags, Relaxed);
    field(offset_of!(BlockContext, kernel)).store(core::ptr::from_ref(kernel) as u64, Relaxed);
}

/// Called by the first thread of a block with a `Scope`, before a barrier.
#[inline(always)]
pub fn open_scoped(header: &Header, kernel: &'static KernelInfo) {
    let context = BlockContext {
        header: *header,
        kernel: core::ptr::from_ref(kernel) as u64,
        stage: 0,
        early_ticket: NO_TICKET,
        tails: 0,
        stream_clock: 0,
        door: 0,
        broadcast: [0; 4],
        tickets_used: 0,
        parks: 0,
    };
    // SAFETY: the block's own memory, which no other thread touches before the barrier.
    unsafe { sys::shared_to_generic(sys::context()).cast::<BlockContext>().write(context) };
}

/// The header of the running kernel, which must have a `Scope`.
#[inline(always)]
pub fn header() -> &'static Header {
    // SAFETY: any bits are a header, and it does not change once the block has begun. The reference
    // never leaves the calling thread.
    unsafe { &*sys::shared_to_generic(sys::context()).cast::<Header>() }
}

/// The sizes of its arena's queues.
#[inline(always)]
pub fn capacity() -> Capacity {
    // SAFETY: a kernel with a `Scope` has a live arena, and only the host writes this field.
    unsafe { (*header().arena).capacity }
}

/// The header in registers, through shared loads that all go out at once.
#[inline(always)]
pub fn load_header() -> Header {
    // SAFETY: the context begins with a header, which has no padding and does not change.
    let header: Header = unsafe { transmute(memory::load::<[u64; 8], true>(sys::context().cast())) };
    // Only a cast gives an address the right to its memory.
    Header { outcome: header.outcome.addr() as *mut _, arena: header.arena.addr() as *mut _, ..header }
}

#[inline(always)]
pub fn outcome() -> *mut Outcome {
    field::<u64>(offset_of!(BlockContext, header.outcome)).load(Relaxed) as *mut Outcome
}

/// A `u64` field of the launch's outcome.
macro_rules! outcome_word {
    ($($field:tt)+) => {
        $crate::runtime::context::outcome_word_at(::core::mem::offset_of!($crate::abi::Outcome, $($field)+))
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
    field(offset_of!(BlockContext, header.flags)).load(Relaxed)
}

#[inline(always)]
pub fn kernel() -> *const KernelInfo {
    field::<u64>(offset_of!(BlockContext, kernel)).load(Relaxed) as *const KernelInfo
}

#[inline(always)]
pub fn stream_clock() -> Atomic<u32, true> {
    field(offset_of!(BlockContext, stream_clock))
}

/// In the `stage` word, if the block has one stage for all its warps. The address is aligned to 16.
pub const BLOCK_STAGE: u64 = 4;

#[inline(always)]
pub fn stage() -> Atomic<u64, true> {
    field(offset_of!(BlockContext, stage))
}

#[inline(always)]
pub fn parks() -> Atomic<u32, true> {
    field(offset_of!(BlockContext, parks))
}

#[inline(always)]
pub fn tickets_used() -> Atomic<u32, true> {
    field(offset_of!(BlockContext, tickets_used))
}

#[inline(always)]
pub fn early_ticket() -> Atomic<u64, true> {
    field(offset_of!(BlockContext, early_ticket))
}

#[inline(always)]
pub fn tails() -> Atomic<u32, true> {
    field(offset_of!(BlockContext, tails))
}

/// In the word of a `sharing::door`.
pub const DOOR_CLOSED: u32 = 1 << 31;

/// In `BlockContext::door`.
const HAS_LAUNCHED: u64 = 1;

#[inline(always)]
fn door() -> Atomic<u64, true> {
    field(offset_of!(BlockContext, door))
}

/// `word` is null, or that of a `sharing::door`. No other thread of the block may be launching.
#[inline(always)]
pub fn hold_door(word: *mut u32) {
    door().store(word as u64, Relaxed);
}

/// Null if there is none, as in any kernel without a `Scope`.
#[inline(always)]
pub fn held_door() -> *mut u32 {
    // SAFETY: every block's context has the address of its kernel's static description.
    let is_scoped = unsafe { (*kernel()).scoped } != 0;
    (if is_scoped { door().load(Relaxed) & !HAS_LAUNCHED } else { 0 }) as *mut u32
}

/// Call it before each launch. If the block works behind a door, the child must be able to come in.
#[inline(always)]
pub fn note_launch() {
    let held = door().load(Relaxed) & !HAS_LAUNCHED;
    door().store(held | HAS_LAUNCHED, Relaxed);
    if held != 0 {
        // SAFETY: a door outlives the launch, and is only used atomically.
        unsafe { Atomic::global(held as *mut u32) }.fetch_and(!DOOR_CLOSED, Release);
    }
}

#[inline(always)]
pub fn has_launched() -> bool {
    door().load(Relaxed) & HAS_LAUNCHED != 0
}

#[inline(always)]
pub fn broadcast(index: usize) -> Atomic<u32, true> {
    field(offset_of!(BlockContext, broadcast) + index % 4 * 4)
}
