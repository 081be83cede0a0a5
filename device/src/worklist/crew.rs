//! The grid that runs levels whose tasks may launch: those of `run` and `run_blocks`, and the thin ones of `run_ranges`.
//!
//! Between two levels, a tail launch takes about ten times as long as a barrier among blocks, and that three
//! times as long as a barrier within a block. So only a large level gets a grid to itself, which is called
//! *wide*. Middling levels stay with a [team](crate::sharing::team), and small ones with one block. Whenever that must change, the
//! last block to finish goes on alone or launches the next grid.
//!
//! It always launches after a level that launched anything, since only a tail launch can wait for child grids.
//! Those may still push, so the next grid is *blind*: it is launched before its level's size is known, as a
//! run's first grid is.

use bytemuck::Pod;
use dynpar_macros::kernel;

use super::level::{self, is_runnable};
use super::shape::{Shape, Share, Sizes};
use super::storage::{self, Storage};
use super::{Level, Worklist, claim};
use crate::abi::{Captured, Grid, MAX_BLOCK_THREADS};
use crate::admission::FrameRef;
use crate::atomic::Ordering::Relaxed;
use crate::children::stream::Place;
use crate::runtime::{Scope, context};
use crate::sharing::team::{self, Barrier, Cache, Charter, Departures, Member, Roster};
use crate::sharing::{stage, sync_whole_block};
use crate::tuning::{BLIND_BLOCKS, LEVEL_THREADS, MAX_LEVEL_BLOCKS, RESIDENT_BLOCKS, RESIDENT_THREADS};
use crate::{sys, thread};

/// What a block does next, as its first thread tells the others.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Leave,
    Alone,
    Team,
    Wide,
    /// Launch the next grid. It is blind if the share has no tasks.
    HandOver,
}

#[inline(always)]
fn multiprocessors() -> u32 {
    context::header().settings.multiprocessors.into()
}

#[inline(always)]
fn tell(role: Role, share: Share) {
    // A loop would keep these on the stack, and each level would wait for a trip to memory.
    let store = |at, word| context::broadcast(at).store(word, Relaxed);
    store(0, role as u32);
    store(1, share.tasks);
    store(2, share.rank);
    store(3, share.blocks);
}

#[inline(always)]
fn told(role: Role) -> bool {
    context::broadcast(0).load(Relaxed) == role as u32
}

#[inline(always)]
fn told_share() -> Share {
    let [tasks, rank, blocks] = [1, 2, 3].map(|at| context::broadcast(at).load(Relaxed));
    Share { tasks, rank, blocks, is_wide: told(Role::Wide) }
}

const NOTHING: Share = Share { tasks: 0, rank: 0, blocks: 1, is_wide: false };

/// Launches the grid that runs the levels from `level` on. That has `tasks` tasks, if it has been counted.
#[inline(always)]
pub fn launch<T: Pod, S: Shape<T>>(
    scope: Scope,
    list: Worklist<T>,
    shape: S,
    level: u32,
    tasks: Option<u32>,
) {
    let is_small = tasks.is_some_and(|tasks| tasks <= shape.sizes().team_tasks);
    if is_small || !shape.launch_large(scope, list, level) {
        launch_crew(scope, list, shape, level, tasks);
    }
}

#[inline(always)]
pub fn launch_crew<T: Pod, S: Shape<T>>(
    scope: Scope,
    list: Worklist<T>,
    shape: S,
    level: u32,
    tasks: Option<u32>,
) {
    let resident = (RESIDENT_THREADS / shape.threads().max(1)).clamp(1, RESIDENT_BLOCKS);
    let blind = multiprocessors() * if S::OWNS_BLOCK { resident } else { BLIND_BLOCKS };
    let sizes = shape.sizes();
    let blocks = match tasks {
        // Its blocks beyond a team's must all start and leave, so it has only those that are sure to find registers.
        None if S::OWNS_BLOCK => blind.div_ceil(RESIDENT_THREADS / MAX_BLOCK_THREADS).max(sizes.team),
        None => blind,
        Some(tasks) if tasks <= sizes.team_tasks => sizes.team_for(tasks),
        Some(tasks) if S::OWNS_BLOCK => tasks.min(blind),
        Some(tasks) => {
            let least = tasks.div_ceil(sizes.block_tasks.div_ceil(8)).min(blind);
            tasks.div_ceil(LEVEL_THREADS).max(least).min(multiprocessors() * MAX_LEVEL_BLOCKS)
        }
    };
    let (grid, args) =
        (Grid::new(blocks, shape.threads()), (list, Captured(shape), level, tasks.unwrap_or(0)));
    if const { S::OWNS_BLOCK } {
        scope.launch_at::<block_levels<T, S>>(grid, Place::LEVELS, args);
    } else {
        scope.launch_at::<levels<T, S>>(grid, Place::LEVELS, args);
    }
}

/// Runs levels from `first` on. That level has `tasks` tasks, or `tasks` is 0 and the grid is blind.
#[kernel(max_threads = 256, min_blocks = 4)]
fn levels<T: Pod, S: Shape<T>>(scope: Scope, list: Worklist<T>, shape: Captured<S>, first: u32, tasks: u32) {
    work(scope, list, shape.0, first, tasks);
}

/// The same for blocks of any size.
#[kernel(max_threads = 1024)]
fn block_levels<T: Pod, S: Shape<T>>(
    scope: Scope,
    list: Worklist<T>,
    shape: Captured<S>,
    first: u32,
    tasks: u32,
) {
    work(scope, list, shape.0, first, tasks);
}

#[inline(always)]
fn work<T: Pod, S: Shape<T>>(scope: Scope, list: Worklist<T>, shape: S, mut index: u32, tasks: u32) {
    if thread::first_in_block() {
        join(list.storage(), index, tasks, shape.sizes());
        if !S::OWNS_BLOCK && told(Role::Wide) {
            stage::open();
        }
    }
    loop {
        thread::sync_threads();
        if told(Role::Leave) || told(Role::HandOver) {
            break;
        }
        shape.run(scope, Level { list, index }, told_share);
        if !S::OWNS_BLOCK && told(Role::Wide) {
            stage::flush();
        }
        // A thread that panics exits. If it was the first, nobody would decide the next role.
        if !sync_whole_block() {
            return;
        }
        index += 1;
        if thread::first_in_block() {
            // One by one, they go to the call in registers.
            let Sizes { block_tasks, small_tasks, team_tasks, .. } = shape.sizes();
            advance(list.storage(), index, block_tasks, small_tasks, team_tasks);
        }
    }
    if thread::first_in_block() && told(Role::HandOver) {
        // This launch must leave the door as it is, or a guest could add to a level that has been counted.
        context::hold_door(core::ptr::null_mut());
        launch(scope, list, shape, index, Some(told_share().tasks).filter(|&tasks| tasks > 0));
    }
}

/// Starts a level on this block.
#[inline(always)]
fn begin(list: Storage, level: u32, role: Role, share: Share) {
    level::begin(list, level, share.rank);
    if share.rank == 0 {
        level::count();
    }
    tell(role, share);
}

/// Decides a new block's role.
#[inline(never)]
fn join(list: Storage, level: u32, mut tasks: u32, sizes: Sizes) {
    sys::mark_cold();
    let Sizes { block_tasks, team_tasks, .. } = sizes;
    // SAFETY: this kernel has a `Scope`.
    let roster = Roster(unsafe { FrameRef::of(context::header()) }.crew(0));
    let (block, blocks) = (thread::block_idx_x(), thread::grid_dim_x());
    list.door().hold();
    tell(Role::Leave, NOTHING);
    if tasks == 0 {
        // Only the block that counts the level may touch the list: if it goes on alone, the run can end, and
        // another begin, before the rest have started.
        let mut alone = None;
        tasks = roster.agree(block == 0, || match claim::seal(list, level) {
            tasks if is_runnable(list, level, tasks) && tasks > block_tasks.into() => tasks as u32,
            tasks => {
                alone = Some(tasks);
                0
            }
        });
        if let Some(tasks) = alone {
            return go_on_alone(list, level, tasks, block_tasks);
        }
    }
    if tasks > team_tasks {
        begin(list, level, Role::Wide, Share { tasks, rank: block, blocks, is_wide: true });
    } else if tasks > 0 && block < sizes.team_for(tasks) {
        let Some(Member { rank, blocks, .. }) = roster.join(sizes.team_for(tasks), || Charter::PLAIN) else {
            return;
        };
        begin(list, level, Role::Team, Share { tasks, rank, blocks, is_wide: false });
    }
}

/// Decides a block's role in `level`, now that it has done its share of the level before.
#[inline(never)]
fn advance(list: Storage, level: u32, block_tasks: u32, small_tasks: u32, team_tasks: u32) {
    sys::mark_cold();
    let share = told_share();
    let mut launched = context::has_launched();
    if told(Role::Team) {
        let (most, cache) = match share.blocks > team::full_size() || small_tasks == 0 {
            true => (team_tasks, Cache::Shared),
            false => (small_tasks, Cache::Own),
        };
        let Some(meeting) = Barrier(list.counter(level)).meet(0, share.blocks, 0, launched, cache) else {
            return tell(Role::Leave, NOTHING);
        };
        let tasks = meeting.sum;
        // A team keeps levels down to an eighth of what one block takes. If it broke up at once, a size that
        // wavers would cost a launch each time it rose.
        let suits = tasks > block_tasks.div_ceil(8).into() && tasks <= most.into();
        if suits && !meeting.any_flag && is_runnable(list, level, tasks) {
            return begin(list, level, Role::Team, Share { tasks: tasks as u32, ..share });
        }
    }
    if !told(Role::Alone) {
        // SAFETY: this kernel has a `Scope`.
        let departures = Departures(unsafe { FrameRef::of(context::header()) }.crew(1));
        let Some(any_launched) = departures.leave(share.blocks, launched) else {
            return tell(Role::Leave, NOTHING);
        };
        launched = any_launched;
    }
    if launched {
        return tell(Role::HandOver, NOTHING);
    }
    go_on_alone(list, level, storage::pushed(list.counter(level).load(Relaxed)), block_tasks);
}

/// The only block left runs `level`, hands it to a new grid, or ends the run.
#[inline(always)]
fn go_on_alone(list: Storage, level: u32, tasks: u64, block_tasks: u32) {
    if is_runnable(list, level, tasks) {
        let share = Share { tasks: tasks as u32, ..NOTHING };
        return if share.tasks <= block_tasks {
            begin(list, level, Role::Alone, share)
        } else {
            tell(Role::HandOver, share)
        };
    }
    level::end(list, tasks);
    tell(Role::Leave, NOTHING);
}
