//! How a [crew](super::crew) gives a level's tasks to threads.

use bytemuck::Pod;

use super::{Level, Worklist};
use crate::runtime::Scope;
use crate::sharing::{strided, team};
use crate::thread;
use crate::tuning::LEVEL_THREADS;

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
