//! Worklists whose levels have the sizes that the host chooses.

use dynpar_device::prelude::*;

use crate::bump;

crate::choice! {
    /// The worklist's method, and what pushes the tasks.
    Shape { Threads, ThreadsWithLoops, ThreadsWithChildren, Ranges, Blocks, BlocksWithChildren }
}

/// The tasks of a level are its indices. Task `t` of `n` pushes `t`, `t + n`, `t + 2n` and so on.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Plan {
    /// Where each level begins in `hits`. The last level is empty.
    pub starts: Slice<u32>,
    pub hits: SliceMut<u32>,
    /// The visits and pushes of each level.
    pub done: SliceMut<u32>,
    /// The tasks that ran too early, and the levels that were complete when the tail launch ran.
    pub verdict: SliceMut<u32>,
}

impl Plan {
    #[inline(always)]
    fn size(self, level: u32) -> u32 {
        self.starts.get(level + 1) - self.starts.get(level)
    }

    #[inline(always)]
    fn is_complete(self, level: u32) -> bool {
        self.done.get(level) == self.size(level) + self.size(level + 1)
    }

    #[inline(always)]
    fn visit(self, level: u32, task: u32) {
        if level > 0 && !self.is_complete(level - 1) {
            bump(self.verdict, 0);
        }
        bump(self.hits, self.starts.get(level) + task);
        bump(self.done, level);
    }

    #[inline(always)]
    fn successors(self, level: u32, task: u32) -> u32 {
        self.size(level + 1).saturating_sub(task).div_ceil(self.size(level))
    }

    #[inline(always)]
    fn successor(self, level: u32, task: u32, nth: u32) -> u32 {
        bump(self.done, level);
        task + nth * self.size(level)
    }

    #[inline(always)]
    fn push(self, level: Level<u32>, task: u32, nth: u32) {
        level.push(self.successor(level.index(), task, nth));
    }

    /// Leaves the pushes of a few tasks to child grids, and tells whether this is one.
    #[inline(always)]
    fn delegates(self, scope: Scope, list: Worklist<u32>, level: u32, task: u32, launches: bool) -> bool {
        let delegates = task < 3 && !level.is_multiple_of(3);
        if delegates && launches {
            let grid = Grid::for_len(self.successors(level, task));
            scope.launch::<push_successors>(grid, FireAndForget, (self, list, level, task));
        }
        delegates
    }
}

#[kernel]
fn push_successors(plan: Plan, list: Worklist<u32>, level: u32, task: u32) {
    if thread::index_1d() < plan.successors(level, task) {
        list.push(plan.successor(level, task, thread::index_1d()));
    }
}

#[kernel]
fn count_complete(plan: Plan) {
    plan.verdict.set(1, (0..plan.done.len()).filter(|&level| plan.is_complete(level)).count() as u32);
}

/// Every thread asks for the run.
#[kernel]
pub fn follow(scope: Scope, shape: Shape, tail_first: bool, plan: Plan, list: Worklist<u32>) {
    if thread::first() && tail_first {
        launch!(scope, count_complete<<<1, 1, 0, Tail>>>(plan));
    }
    if thread::index_1d() < plan.size(0) {
        list.push(thread::index_1d());
    }
    match shape {
        Shape::Ranges => list.run_ranges(scope, move |level, task| {
            plan.visit(level.index(), task);
            (0..plan.successors(level.index(), task), move |nth| plan.push(level, task, nth))
        }),
        Shape::Blocks | Shape::BlocksWithChildren => list.run_blocks(scope, 40, move |scope, level, task| {
            let (own, told) = (thread::thread_idx_x(), shared_array![u32; 1]);
            if own == 39 {
                plan.visit(level.index(), task);
                told.set(0, plan.successors(level.index(), task));
            }
            thread::sync_threads();
            if shape == Shape::Blocks || !plan.delegates(scope, list, level.index(), task, own == 7) {
                (own..told.get(0)).step_by(40).for_each(|nth| plan.push(level, task, nth));
            }
        }),
        _ => list.run(scope, move |scope, level, task| {
            plan.visit(level.index(), task);
            let successors = 0..plan.successors(level.index(), task);
            if shape == Shape::ThreadsWithLoops {
                scope.for_each(successors, move |nth| plan.push(level, task, nth));
            } else if shape == Shape::Threads || !plan.delegates(scope, list, level.index(), task, true) {
                successors.for_each(|nth| plan.push(level, task, nth));
            }
        }),
    }
    if thread::first() && !tail_first {
        launch!(scope, count_complete<<<1, 1, 0, Tail>>>(plan));
    }
}

/// Each thread pushes a task that comes back until it has run `levels` times.
#[kernel]
pub fn repeat(scope: Scope, levels: u32, list: Worklist<[u8; 3]>, runs: SliceMut<u32>) {
    list.push([1, 2, 3]);
    list.run(scope, move |_, level, task| {
        if task == [1, 2, 3] {
            bump(runs, 0);
        }
        if level.index() + 1 < levels {
            level.push(task);
        }
    });
}

/// Runs two lists at once, and then the first again from a tail launch.
#[kernel]
pub fn two_lists(scope: Scope, first: Worklist<[u8; 3]>, second: Worklist<[u8; 3]>, runs: SliceMut<u32>) {
    launch!(scope, repeat<<<1, 5, 0, FireAndForget>>>(10, first, runs.slice(0..1)));
    launch!(scope, repeat<<<3, 200, 0, FireAndForget>>>(7, second, runs.slice(1..2)));
    launch!(scope, repeat<<<1, 3, 0, Tail>>>(4, first, runs.slice(2..3)));
}

/// Pushes a task and never asks for a run.
#[kernel]
pub fn seed(list: Worklist<[u8; 3]>) {
    list.push([1, 2, 3]);
}

/// One task fans out into `hits.len()` tasks of three words. Each that arrives whole counts a hit.
#[kernel]
pub fn fan_out_wide_tasks(scope: Scope, list: Worklist<[u32; 3]>, hits: SliceMut<u32>) {
    list.push([0; 3]);
    list.run_ranges(scope, move |level, task| {
        let indices = if level.index() == 0 { 0..hits.len() } else { task[0]..task[0] + 1 };
        (indices, move |index: u32| {
            let is_new = hits.get_cached_or(index, 1) == 0 && hits.get_cached_or(hits.len(), 7) == 7;
            let whole = [index, index.wrapping_mul(3), !index];
            move || {
                if level.index() == 0 {
                    level.push(whole);
                } else if is_new && (task[1], task[2]) == (whole[1], whole[2]) {
                    hits.at(index).fetch_add(1, Ordering::Relaxed);
                }
            }
        })
    });
}

/// Asks for two runs of one list at once.
#[kernel]
pub fn two_bodies(scope: Scope, list: Worklist<u32>) {
    list.run(scope, |_, _, _| {});
    list.run(scope, |_, _, _| {});
}

/// Runs one task, which sets `runs[index]` and so panics if that is out of bounds.
#[kernel]
pub fn mark_task(scope: Scope, list: Worklist<u32>, runs: SliceMut<u32>, index: u32) {
    list.push(index);
    list.run(scope, move |_, _, index| runs.set(index, 1));
}
