//! Kernels that use one worklist, or one counter, with no order between them.

use dynpar_device::prelude::*;

use crate::bump;

/// Counts the tasks pushed in `counts[0]`, and those that ran whole in `counts[1]`.
#[kernel]
pub fn push_and_run(scope: Scope, list: Worklist<[u32; 2]>, counts: SliceMut<u32>) {
    list.push([3, !3]);
    bump(counts, 0);
    list.run(scope, move |_, level, [hops, check]| {
        // A task that was read before all of it was written fails the check.
        if check == !hops {
            bump(counts, 1);
            if hops > 0 {
                bump(counts, 0);
                level.push([hops - 1, !(hops - 1)]);
            }
        }
    });
}

#[kernel]
pub fn siblings(scope: Scope, children: u32, blocks: u32, list: Worklist<[u32; 2]>, counts: SliceMut<u32>) {
    for _ in 0..children {
        launch!(scope, push_and_run<<<blocks, 128, 0, FireAndForget>>>(list, counts));
    }
}

fn each_task(scope: Scope, list: Worklist<u32>, body: impl Fn(u32) + Copy + Send + 'static) {
    list.run(scope, move |_, _, task| body(task));
}

/// Both calls of `run` come from one line.
#[kernel]
pub fn two_bodies_by_one_line(scope: Scope, list: Worklist<u32>, counts: SliceMut<u32>) {
    list.push(1);
    each_task(scope, list, move |_| _ = bump(counts, 0));
    list.push(2);
    each_task(scope, list, move |_| _ = bump(counts, 1));
}

/// Each thread pushes `task`, and none asks for a run.
#[kernel]
pub fn push_only(list: Worklist<u32>, task: u32) {
    list.push(task);
}

/// Fails before any run if `counts` has no element `before`.
#[kernel]
pub fn count_tasks(scope: Scope, list: Worklist<u32>, counts: SliceMut<u32>, before: u32) {
    counts.get(before);
    list.run(scope, move |_, _, task| _ = bump(counts, task));
}

/// Each task comes back through `Worklist::push`, until it has run `levels` times.
#[kernel]
pub fn push_from_the_body(scope: Scope, levels: u32, list: Worklist<u32>, counts: SliceMut<u32>) {
    list.push(1);
    list.run(scope, move |_, _, nth| {
        bump(counts, 0);
        if nth < levels {
            list.push(nth + 1);
        }
    });
}

/// Each thread takes 1 from `left[0]` and from a counter of its block, and marks what it found in each.
#[kernel]
pub fn count_down(left: SliceMut<u32>, found: SliceMut<u32>, signed: SliceMut<i64>, float: SliceMut<f32>) {
    let in_block = shared_array![u32; 1];
    if thread::first_in_block() {
        in_block.set(0, thread::block_dim_x());
    }
    thread::sync_threads();
    bump(found, left.at(0).fetch_sub(1, Ordering::Relaxed) - 1);
    bump(found, in_block.at(0).fetch_sub(1, Ordering::AcqRel) - 1);
    left.at(1).fetch_sub(3, Ordering::Release);
    signed.at(0).fetch_sub(-5, Ordering::Relaxed);
    signed.at(1).fetch_sub(i64::MIN, Ordering::Relaxed);
    float.at(0).fetch_sub(0.25, Ordering::Relaxed);
    float.at(1).fetch_sub(f32::from_bits(1), Ordering::Relaxed);
}
