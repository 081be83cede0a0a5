//! Worklists.

use dynpar_device::prelude::*;

use crate::Bed;

planted! {
    "levels.rs";
    same_level, 1 x 1: Race, "a task of level 1 from kernel `levels::same_level`", "the next level";
    tail_of_a_task + put, 1 x 1: Race, "a task of level 1", "`levels::put`";
    ranges_that_overlap, 1 x 1: Race, "of a loop", "one level";
    same_bucket, 1 x 1: Race, "one level";
    task_without_a_barrier, 1 x 1: Race, "of a task of level 0", "sync_threads";
    two_block_tasks, 1 x 1: Race, "thread 3 of a task of level 0", "one level";
    left_by_another_task, 1 x 1: UnwrittenShared, "of a task of level 1";
}

#[kernel]
fn put(bed: Bed) {
    bed.data.set(0, 1); // !
}

#[kernel]
fn same_level(scope: Scope, bed: Bed) {
    bed.list.push(0);
    bed.list.run(scope, move |scope, level, task| match (level.index(), task) {
        (0, _) => scope.for_each(0..bed.len, move |at| {
            bed.data.set(at, 1);
            level.push(at);
        }),
        (1, 0) if bed.is_sound => level.push(0),
        (_, 0 | 1) => bed.data.set(1, 2), // !
        _ => {}
    });
    // The first level follows the whole grid.
    bed.data.set(0, 3);
}

/// The next level waits for a task's children, but not for its tail launch.
#[kernel]
fn tail_of_a_task(scope: Scope, bed: Bed) {
    bed.list.push(0);
    bed.list.run(scope, move |scope, level, task| {
        match (task, bed.is_sound) {
            (0, true) => launch!(scope, put<<<1, 1, 0, FireAndForget>>>(bed)),
            (0, false) => launch!(scope, put<<<1, 1, 0, Tail>>>(bed)),
            _ => _ = bed.data.get(0), // !
        }
        if task == 0 {
            level.push(1);
        }
    });
}

#[kernel]
fn ranges_that_overlap(scope: Scope, bed: Bed) {
    (0..2).for_each(|task| bed.list.push(task));
    bed.list.run_ranges(scope, move |level, task| {
        if level.index() < 20 {
            level.push(task);
        }
        let len = if level.index() % 20 == 0 { bed.len } else { 1 };
        let first = task * (len - u32::from(!bed.is_sound && level.index() == 20));
        (first..first + len, move |at| {
            let add = move |old: u32| bed.data.set(at, old + 1); // !
            let old = if level.index() < 20 || bed.is_sound { bed.data.get(at) } else { 0 };
            move || add(old)
        })
    });
}

#[kernel]
fn same_bucket(scope: Scope, bed: Bed) {
    bed.list.push(0);
    let bucket_of = move |task| if bed.is_sound { task + bed.data.get(0) / 1000 } else { 1 };
    bed.list.run_buckets(scope, bed.later, bucket_of, move |bucket, task| {
        bed.data.set(0, task); // !
        (1..if task == 0 { 4 } else { 0 }, move |next| bucket.put_off(next))
    });
}

#[kernel]
fn task_without_a_barrier(scope: Scope, bed: Bed) {
    (0..bed.len.min(50)).for_each(|task| bed.list.push(task));
    bed.list.run_blocks(scope, 64, move |_, _, task| {
        let (tile, own) = (shared_array![u32; 64], thread::thread_idx_x());
        tile.set(own, task); // !
        if bed.is_sound {
            thread::sync_threads();
        }
        tile.get(63 - own); // !
    });
}

#[kernel]
fn two_block_tasks(scope: Scope, bed: Bed) {
    (0..bed.len.min(50)).for_each(|task| bed.list.push(task));
    bed.list.run_blocks(scope, 32, move |_, _, task| {
        thread::sync_threads();
        if thread::thread_idx_x() == 3 {
            bed.data.set(if bed.is_sound { task } else { task.max(1) }, 1); // !
        }
        thread::sync_threads();
    });
}

#[kernel]
fn left_by_another_task(scope: Scope, bed: Bed) {
    bed.list.push(0);
    bed.list.run_blocks(scope, 1, move |_, level, task| {
        let kept = shared_array![u32; 1];
        if task == 0 || bed.is_sound {
            kept.set(0, task);
        }
        kept.get(0); // !
        if task == 0 {
            level.push(1);
        }
    });
}
