//! How a [crew](super::crew) gives a level's tasks to threads.

use bytemuck::Pod;

use super::{Level, Worklist};
use crate::abi::MAX_BLOCK_THREADS;
use crate::admission::FrameRef;
use crate::atomic::Ordering::Relaxed;
use crate::runtime::{Scope, context};
use crate::sharing::{sync_whole_block, team};
use crate::thread;
use crate::tuning::{FULL_TEAM_TURNS, LEVEL_THREADS, TEAM_BLOCKS, TEAM_TURNS};
use crate::warp::{self, WARP_SIZE};

/// One block's part in a level.
#[derive(Clone, Copy)]
pub struct Share {
    /// The level's tasks: at most the list's capacity.
    pub tasks: u32,
    pub rank: u32,
    pub blocks: u32,
    /// Whether the grid runs this level and no other.
    pub is_wide: bool,
}

/// Which levels stay with one block, and which with a team.
#[derive(Clone, Copy)]
pub struct Sizes {
    /// The tasks that one block runs sooner than a grid could be launched for them.
    pub block_tasks: u32,
    /// The tasks for which a block on each multiprocessor is enough.
    pub small_tasks: u32,
    /// The blocks of a team for more.
    pub team: u32,
    /// The tasks that those run sooner than a wide grid would.
    pub team_tasks: u32,
}

impl Sizes {
    /// For a team with one block on each multiprocessor, which takes `block_tasks` at once.
    #[inline(always)]
    pub fn one_block_each(block_tasks: u32) -> Self {
        let team = team::full_size();
        Self { block_tasks, small_tasks: team * block_tasks, team, team_tasks: team * block_tasks }
    }

    #[inline(always)]
    pub fn team_for(self, tasks: u32) -> u32 {
        if tasks <= self.small_tasks { team::full_size() } else { self.team }
    }
}

pub trait Shape<T>: Copy + Send + 'static {
    /// Whether the caller chooses the size of a block.
    const OWNS_BLOCK: bool = false;

    fn threads(&self) -> u32 {
        LEVEL_THREADS
    }

    fn sizes(&self) -> Sizes;

    /// Launches the grid for a level that is not counted or is too large for a team, unless that is to be a crew.
    #[inline(always)]
    fn launch_large(self, _: Scope, _: Worklist<T>, _level: u32) -> bool {
        false
    }

    /// Every thread of the block calls it. `share` reads shared memory, which spares a body's registers.
    fn run(&self, scope: Scope, level: Level<T>, share: impl Fn() -> Share);
}

/// `first`, `first + stride` and so on, below `end`.
#[inline(always)]
pub fn strided(first: u32, stride: u32, end: u32) -> impl Iterator<Item = u32> {
    core::iter::successors(Some(first), move |at| at.checked_add(stride)).take_while(move |&at| at < end)
}

#[derive(Clone, Copy)]
pub struct PerThread<F>(pub F);

impl<T: Pod, F: Fn(Scope, Level<T>, T) + Copy + Send + 'static> Shape<T> for PerThread<F> {
    #[inline(always)]
    fn sizes(&self) -> Sizes {
        Sizes::one_block_each(LEVEL_THREADS)
    }

    #[inline(always)]
    fn run(&self, scope: Scope, level: Level<T>, share: impl Fn() -> Share) {
        let share = share();
        for position in strided(
            share.rank * LEVEL_THREADS + thread::thread_idx_x(),
            share.blocks * LEVEL_THREADS,
            share.tasks,
        ) {
            // SAFETY: below the number of tasks.
            self.0(scope, level, unsafe { level.task(position) });
        }
    }
}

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
        // Tasks that need a block differ too much in length to be dealt out in advance, but for a team's first ones.
        let dealt = |share: Share| if share.is_wide { 0 } else { share.blocks };
        let needs_tickets = |share: Share| share.tasks > dealt(share);
        let mut position = share().rank;
        if share().is_wide {
            keep(draw());
            position = next_position(0);
        }
        while position < share().tasks {
            // A team's next ticket comes in one trip with this task. A wide grid's tasks may be long, and one that
            // waited behind another would delay the level's end.
            let early = (!share().is_wide && needs_tickets(share())).then(draw);
            // SAFETY: below the number of tasks.
            let task = unsafe { level.task(position) };
            if let Some(ticket) = early {
                keep(ticket);
            }
            (self.body)(scope, level, task);
            if !needs_tickets(share()) {
                return;
            }
            if share().is_wide {
                keep(draw());
            }
            position = next_position(dealt(share()));
        }
        // A team has drawn one ticket for each task, and its next level counts from there.
        if thread::first_in_block() && needs_tickets(share()) {
            context::tickets_used().fetch_add(share().tasks, Relaxed);
        }
    }
}

/// Gives the block's first thread the next of the grid's tickets.
#[inline(always)]
fn draw() -> u32 {
    if !thread::first_in_block() {
        return 0;
    }
    // The lane is 0, which ptxas cannot tell. If it knew that all lanes use one address, it would make one atomic
    // for the warp and shuffle the result, which waits for it.
    // SAFETY: only a kernel with a `Scope` runs a level.
    unsafe { FrameRef::of(context::header()) }.crew(2 + warp::lane_id()).fetch_add(1, Relaxed) as u32
}

/// Leaves the first thread's ticket for [`next_position`].
#[inline(always)]
fn keep(ticket: u32) {
    if thread::first_in_block() {
        context::claimed().store(ticket.wrapping_sub(context::tickets_used().load(Relaxed)), Relaxed);
    }
}

/// The task that the kept ticket stands for, after the `dealt` ones. It is none if a thread has panicked.
/// The barriers also let that task reuse the shared memory.
#[inline(always)]
fn next_position(dealt: u32) -> u32 {
    let position = if sync_whole_block() { context::claimed().load(Relaxed) } else { u32::MAX };
    thread::sync_threads();
    position.saturating_add(dealt)
}
