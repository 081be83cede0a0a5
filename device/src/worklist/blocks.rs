//! The levels of `run_blocks`, where a whole block runs each task.
//!
//! Such tasks differ too much in length to be dealt out in advance. So blocks draw tickets for them, but for the first
//! task of each block in a team.

use bytemuck::Pod;

use super::Level;
use super::shape::{Shape, Share, Sizes};
use super::storage::Storage;
use crate::abi::MAX_BLOCK_THREADS;
use crate::admission::FrameRef;
use crate::atomic::Ordering::Relaxed;
use crate::runtime::{Scope, context};
use crate::sharing::{sync_whole_block, team};
use crate::tuning::{EARLY_TICKET_TURNS, FULL_TEAM_TURNS, TEAM_BLOCKS, TEAM_TURNS};
use crate::warp::{self, WARP_SIZE};
use crate::{memory, sys, thread};

#[derive(Clone, Copy)]
pub struct PerBlock<F> {
    pub threads: u32,
    pub body: F,
}

impl<T: Pod, F: Fn(Scope, Level<T>, T) + Copy + Send + 'static> Shape<T> for PerBlock<F> {
    const OWNS_BLOCK: bool = true;

    #[inline(always)]
    fn threads(&self) -> u32 {
        self.threads
    }

    #[inline(always)]
    fn sizes(&self) -> Sizes {
        // As many as are sure to find registers, since the grid allows the largest blocks.
        let fitting = (MAX_BLOCK_THREADS / self.threads.max(1).next_multiple_of(WARP_SIZE)).max(1);
        let team = (team::full_size() * fitting.min(TEAM_BLOCKS)).min(team::MAX_MEMBERS);
        // Large blocks end sooner with a multiprocessor each, and small ones hardly disturb each other.
        let (small_turns, turns) =
            if fitting <= TEAM_BLOCKS { (TEAM_TURNS, FULL_TEAM_TURNS) } else { (0, TEAM_TURNS) };
        Sizes { block_tasks: 1, small_tasks: team::full_size() * small_turns, team, team_tasks: team * turns }
    }

    #[inline(always)]
    fn run(&self, scope: Scope, level: Level<T>, share: impl Fn() -> Share) {
        let mut is_first = true;
        // SAFETY: the share's tasks are those of this level.
        while unsafe { take_task::<T, F>(level.list.storage(), level.index, is_first, &share) } {
            // SAFETY: written before the last barrier, and not again before the next.
            (self.body)(scope, level, unsafe { memory::load::<T, true>(desk::<T, F>().cast()) });
            is_first = false;
        }
    }
}

const NO_TASK: u32 = u32::MAX;

/// In shared memory.
#[repr(C, align(16))]
struct Desk<T> {
    task: T,
    /// The position of the block's next task, or `NO_TASK` if it has no ticket. Only its first thread uses this.
    next: u32,
}

/// Each body `F` has its own, since the linker charges every kernel for the room below an array that two of them use.
#[inline(always)]
fn desk<T: Pod, F: 'static>() -> *mut Desk<T> {
    sys::static_shared::<PerBlock<F>, Desk<T>>()
}

/// Puts the block's next task on its desk. False if there is none, or a thread has panicked. Its barriers also let
/// that task reuse the shared memory.
///
/// It is a call, since what it needs would otherwise stay in registers during a task, and be spilled.
///
/// # Safety
///
/// The whole block must call it, with its share of `level` in a list of `T`.
#[inline(never)]
unsafe fn take_task<T: Pod, F: 'static>(
    list: Storage,
    level: u32,
    is_first: bool,
    share: impl Fn() -> Share,
) -> bool {
    sys::mark_cold();
    let mut task = None;
    if thread::first_in_block() {
        let Share { tasks, rank, blocks, is_wide } = share();
        let next = desk::<T, F>().wrapping_byte_add(core::mem::offset_of!(Desk<T>, next)).cast::<u32>();
        let position = match (is_first, is_wide) {
            (true, false) => rank,
            (true, true) => draw(),
            // SAFETY: the thread's own word, which it wrote with the last task.
            (false, _) => match unsafe { memory::load::<u32, true>(next) } {
                NO_TASK if is_wide => draw(),
                position => position,
            },
        };
        if position < tasks {
            // The next ticket comes in one trip with this task.
            let draws_early =
                if is_wide { (tasks - position) / EARLY_TICKET_TURNS > blocks } else { tasks > blocks };
            let ticket = draws_early.then(draw);
            let (used, dealt) = (context::tickets_used().load(Relaxed), if is_wide { 0 } else { blocks });
            // SAFETY: a task of the level, and the thread's own word.
            unsafe {
                task = Some(memory::load::<T, false>(list.task(level, position)));
                let after = ticket.map_or(NO_TASK, |ticket| ticket.wrapping_sub(used).saturating_add(dealt));
                memory::store::<u32, true>(next, after);
            }
        } else if !is_wide && tasks > blocks {
            // A team has drawn one ticket for each task, and its next level counts from there.
            context::tickets_used().fetch_add(tasks, Relaxed);
        }
    }
    if !sync_whole_block() {
        return false;
    }
    if let Some(task) = task {
        // SAFETY: all have read the last one.
        unsafe { memory::store::<T, true>(desk::<T, F>().cast(), task) };
    }
    thread::sync_threads_or(task.is_some())
}

/// The next of the grid's tickets, for a block's first thread.
#[inline(always)]
fn draw() -> u32 {
    // The lane is 0, which ptxas cannot tell. If it knew that all lanes use one address, it would make one atomic
    // for the warp and shuffle the result, which waits for it.
    // SAFETY: only a kernel with a `Scope` runs a level.
    unsafe { FrameRef::of(context::header()) }.crew(2 + warp::lane_id()).fetch_add(1, Relaxed) as u32
}
