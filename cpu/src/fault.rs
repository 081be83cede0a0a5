//! What ends a run.

use std::time::Duration;

use crate::{Element, MAX_COOPERATIVE_THREADS, Panicked, Place, Race};

/// Something that would hang a GPU, or leave its results undefined.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("kernel `{kernel}`, block {block:?}: {cause}")]
#[non_exhaustive]
pub struct Fault {
    /// The kernel that was running.
    pub kernel: &'static str,
    /// The block's index in its grid.
    pub block: [u32; 3],
    /// What it did.
    pub cause: Cause,
}

/// The kinds of [`Fault`]. Threads are numbered within their block, with x varying fastest.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says what its fields are")]
pub enum Cause {
    /// Live threads of one block wait at different barriers.
    #[error(
        "threads {first} and {second} wait at different barriers; all live threads must reach the same one"
    )]
    DivergentBarrier { first: u32, second: u32 },
    /// A warp collective can never complete.
    #[error(
        "deadlock: thread {thread} waits in a warp collective with mask {mask:#010x}; every live lane of \
         the mask must make the same call with the same mask"
    )]
    Deadlock { thread: u32, mask: u32 },
    /// A lane left itself out of a collective's mask.
    #[error("thread {thread} is not in the mask {mask:#010x} of its own warp collective")]
    NotInMask { thread: u32, mask: u32 },
    /// More launches were pending than the pool holds.
    #[error("launching `{child}` passed the limit of {limit} pending launches, which hangs a GPU")]
    PoolOverflow { child: &'static str, limit: u32 },
    /// A grid or block of a size that CUDA refuses.
    #[error("`{child}` cannot run as {blocks:?} blocks of {threads:?} threads")]
    Configuration { child: &'static str, blocks: [u32; 3], threads: [u32; 3] },
    /// A stream or event that this grid does not have.
    #[error("a stream or event was used after it was destroyed, or outside the grid that created it")]
    UnknownHandle,
    /// An event on a stream that has no order.
    #[error("events do not work on the tail and fire-and-forget streams")]
    EventOnUnorderedStream,
    /// A grid-wide barrier in an ordinary launch.
    #[error("a grid-wide barrier needs a cooperative launch")]
    NotCooperative,
    /// A device launch in a cooperative grid.
    #[error("a cooperative grid cannot launch children")]
    CooperativeParent,
    /// A cooperative grid that cannot be resident at once.
    #[error(
        "a cooperative grid has at most {MAX_COOPERATIVE_THREADS} threads here, not {threads}; use fewer blocks"
    )]
    CooperativeTooLarge { threads: u64 },
    /// A panic outside [`catch_panic`](crate::thread::catch_panic).
    #[error("thread {thread} panicked at {}:{}: {}", panic.file, panic.line, panic.message)]
    Panic { thread: u32, panic: Box<Panicked> },
    /// The operating system refused a stack or a thread.
    #[error("the operating system refused a stack or a thread: {0}")]
    Resources(String),
    /// The launch ran for too long. Unless it `has_stopped`, some thread runs on, and may use any of its memory.
    #[error(
        "the launch was still running after its time limit of {limit:?}{}",
        if *has_stopped { "" } else { ", and cannot be stopped; open another device" }
    )]
    TimeLimit { limit: Duration, has_stopped: bool },
    /// Only a checked run finds this, and those below.
    #[error(transparent)]
    Race(Box<Race>),
    /// A read of shared memory that no thread had written.
    #[error(
        "{element} is read {place}, but nobody has written it; shared memory starts out holding anything, in each \
         block and each task"
    )]
    UnwrittenShared { element: Element, place: Box<Place> },
    /// A closure that any thread may run has used what belongs to one.
    #[error(
        "{what} is used {place}; such a closure may run on any thread, so it cannot use a thread index, a barrier, \
         a warp operation or shared memory"
    )]
    InBody { what: &'static str, place: Box<Place> },
    /// An operation of a warp or a block lacks `missing` threads whose values it takes.
    #[error(
        "{what} {place} lacks {missing} of its threads, which have returned or do not exist; let all call it, and give \
         those with no work a value that changes nothing"
    )]
    MissingThreads { what: &'static str, missing: u32, place: Box<Place> },
}
