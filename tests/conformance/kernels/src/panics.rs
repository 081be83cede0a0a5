//! One thread fails, in any way and at any place.

use dynpar_device::prelude::*;

use crate::bump;

crate::choice! {
    Failure { Read, Write, Atomic, Shared, Range, Literal, Assert, Formatted, Array, FarIndex, Division }
}

/// `data` has 4 elements, all 0. The host finds each line by its `Failure`.
#[inline(never)]
fn fail(failure: Failure, data: SliceMut<u32>) {
    let (past, zero) = (data.len() + 5, data.get(0));
    match failure {
        Failure::Read => data.set(1, data.get(past)),
        Failure::Write => data.set(past, 1),
        Failure::Atomic => _ = data.at(past).swap(1, Ordering::Relaxed),
        Failure::Shared => shared_array![u32; 4].set(past, 1),
        Failure::Range => data.slice(2..past).set(0, 1),
        Failure::Literal => panic!("the flux is reversed"),
        Failure::Assert => assert!(zero == 1),
        Failure::Formatted => panic!("the index is {past}"),
        Failure::Array => data.set(1, [1, 2, 3, 4][past as usize]),
        Failure::FarIndex => data.set(1, [1, 2, 3][(past as usize) << 32]),
        Failure::Division => data.set(1, past / zero),
    }
}

/// Thread (3, 1, 0) of block (1, 0, 1) fails. The others pass a barrier and count themselves.
#[kernel]
pub fn one_thread(failure: Failure, data: SliceMut<u32>) {
    if (thread::block_idx(), thread::thread_idx()) == (dim(1, 0, 1), dim(3, 1, 0)) {
        fail(failure, data);
    }
    thread::sync_threads();
    bump(data, 3);
}

fn dim(x: u32, y: u32, z: u32) -> dynpar_device::Dim3 {
    (x, y, z).into()
}

#[kernel]
pub fn every_thread(failure: Failure, data: SliceMut<u32>) {
    fail(failure, data);
}

crate::choice! {
    Place { Child, Tail, Body, Map, Continuation, Task, TaskLoop, TaskBlock }
}

/// Fails at index `culprit` of a loop or a level of `len`.
#[kernel]
pub fn somewhere(
    scope: Scope,
    failure: Failure,
    place: Place,
    len: u32,
    culprit: u32,
    list: Worklist<u32>,
    data: SliceMut<u32>,
) {
    let check = move |at| {
        if at == culprit {
            fail(failure, data);
        }
        at
    };
    let (first, range) = (thread::first(), 0..if thread::first() { len } else { 0 });
    if matches!(place, Place::Task | Place::TaskLoop | Place::TaskBlock) {
        (thread::index_1d()..len).step_by(thread::block_dim_x() as usize).for_each(|task| list.push(task));
    }
    // Every task comes back once, so that the other threads have a level to go on to.
    let again = move |level: Level<u32>, task| {
        if level.index() == 0 {
            level.push(check(task));
        }
    };
    match place {
        Place::Child if first => launch!(scope, every_thread<<<1, 1, 0, FireAndForget>>>(failure, data)),
        Place::Tail if first => launch!(scope, every_thread<<<1, 1, 0, Tail>>>(failure, data)),
        Place::Child | Place::Tail => {}
        Place::Body => scope.for_each(range, move |at| _ = check(at)),
        Place::Map => scope.reduce(range, check, Sum, |_| {}),
        Place::Continuation => {
            scope.reduce(range, |at| at + 1, Max, move |max: u32| _ = (max > 0).then(|| check(culprit)))
        }
        Place::Task => list.run(scope, move |_, level, task| again(level, task)),
        Place::TaskLoop => {
            list.run_ranges(scope, move |level, task| (task..task + 1, move |at| again(level, at)))
        }
        Place::TaskBlock => list.run_blocks(scope, 32, move |_, level, task| {
            if thread::first_in_block() {
                again(level, task);
            }
        }),
    }
}

crate::choice! {
    /// Code that runs in one of the runtime's own grids.
    Helper { InnerLoop, LaunchInLoop, LateLevel, Step, Fork }
}

#[kernel]
pub fn in_helper(scope: Scope, helper: Helper, list: Worklist<u32>, data: SliceMut<u32>) {
    const LEN: u32 = 5000;
    let check = move |at| {
        if at == LEN - 1 {
            fail(Failure::Write, data);
        }
    };
    match helper {
        Helper::InnerLoop | Helper::LaunchInLoop => {
            scope.for_each_nested(0..LEN, move |scope, at| match helper {
                _ if at != LEN - 1 => {}
                Helper::InnerLoop => scope.for_each(0..8 * LEN, check),
                _ => launch!(scope, every_thread<<<1, 0, 0, Tail>>>(Failure::Write, data)),
            })
        }
        Helper::LateLevel => {
            list.push(0);
            // The second level is too large for the grid that runs the first.
            list.run(scope, move |_, level, task| match level.index() {
                0 => (0..8 * LEN).for_each(|task| level.push(task)),
                _ => check(task),
            });
        }
        Helper::Step => scope.steps(move |all| all.for_each(0..LEN, move |_, at| check(at))),
        Helper::Fork => scope.recurse(LEN - 1, async move |_: Tasks<u32, u32>, at| (check(at), at).1, |_| {}),
    }
}

/// So that the kernel to blame is not the one that the host launched.
#[kernel]
pub fn launch_in_helper(scope: Scope, helper: Helper, list: Worklist<u32>, data: SliceMut<u32>) {
    launch!(scope, in_helper<<<1, 1, 0, FireAndForget>>>(helper, list, data));
}

/// Gives each row its length, unless it meets the index `culprit`.
#[kernel]
pub fn count_rows(scope: Scope, len: u32, culprit: u32, counts: SliceMut<u32>) {
    let row = thread::index_1d();
    let one = move |at| if at == culprit { counts.get(u32::MAX) } else { 1 };
    scope.reduce(row * len..(row + 1) * len, one, Sum, move |count| counts.set(row, count));
}
