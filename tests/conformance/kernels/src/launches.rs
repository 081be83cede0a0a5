//! Many launches from one grid.

use dynpar_device::LaunchError;
use dynpar_device::prelude::*;

use crate::bump;
use crate::callers::Callers;

crate::choice! {
    Via { FireAndForget, Tail, Block, Named }
}

#[kernel]
pub fn mark(hits: SliceMut<u32>, at: u32) {
    bump(hits, at);
}

/// Takes several cells of the queue.
#[kernel]
fn mark_long(hits: SliceMut<u32>, at: [u32; 50]) {
    bump(hits, at[0].max(at[49]));
}

/// A child for each element.
#[kernel]
pub fn fan_out(scope: Scope, via: Via, hits: SliceMut<u32>) {
    let at = thread::index_1d();
    match via {
        _ if at >= hits.len() => {}
        Via::FireAndForget => launch!(scope, mark<<<1, 1, 0, FireAndForget>>>(hits, at)),
        Via::Tail => launch!(scope, mark<<<1, 1, 0, Tail>>>(hits, at)),
        Via::Block => launch!(scope, mark<<<1, 1, 0, BlockStream>>>(hits, at)),
        Via::Named => launch!(scope, mark<<<1, 1, 0, &scope.stream()>>>(hits, at)),
    }
}

#[kernel]
pub fn fan_out_long(scope: Scope, hits: SliceMut<u32>) {
    launch!(scope, mark_long<<<1, 1, 0, FireAndForget>>>(hits, [thread::index_1d(); 50]));
}

/// A `fan_out` for each equal part of the elements.
#[kernel]
pub fn fan_out_twice(scope: Scope, hits: SliceMut<u32>) {
    let (part, len) = (thread::index_1d(), hits.len() / thread::block_dim_x());
    scope.launch::<fan_out>(
        Grid::for_len(len),
        FireAndForget,
        (Via::FireAndForget, hits.slice(part * len..(part + 1) * len)),
    );
}

#[kernel]
pub fn try_fan_out(scope: Scope, hits: SliceMut<u32>, refused: SliceMut<u32>) {
    let at = thread::index_1d();
    if try_launch!(scope, mark<<<1, 1, 0, FireAndForget>>>(hits, at)) == Err(LaunchError::QueueFull) {
        refused.set(at, 1);
    }
}

#[kernel]
pub fn from_callers(scope: Scope, callers: Callers, hits: SliceMut<u32>) {
    callers.run(
        |call| launch!(scope, mark<<<1, 1, 0, FireAndForget>>>(hits, call)),
        |call| launch!(scope, mark<<<1, 2, 0, BlockStream>>>(hits, call)),
    );
}

/// Adds 1 to the thread's element, with a plain read and a plain write.
#[kernel]
fn increment(data: SliceMut<u32>) {
    data.set(thread::index_1d(), data.get(thread::index_1d()) + 1);
}

#[kernel]
fn scale(data: SliceMut<u32>, factor: u32) {
    data.set(thread::index_1d(), data.get(thread::index_1d()) * factor);
}

#[kernel]
fn descend(scope: Scope, data: SliceMut<u32>, levels: u32) {
    if levels == 0 {
        launch!(scope, increment<<<1, data.len(), 0, FireAndForget>>>(data));
    } else {
        launch!(scope, descend<<<1, 1, 0, FireAndForget>>>(data, levels - 1));
    }
}

/// Makes each element `(index + 1) * 3 + 1`, if every grid sees the writes that it is promised.
#[kernel]
pub fn hand_down(scope: Scope, data: SliceMut<u32>, levels: u32) {
    if thread::first() {
        launch!(scope, scale<<<data.len() / 32, 32, 0, Tail>>>(data, 3));
        launch!(scope, increment<<<data.len() / 32, 32, 0, Tail>>>(data));
    }
    let part = thread::index_1d() * 32..thread::index_1d() * 32 + 32;
    part.clone().for_each(|at| data.set(at, at));
    launch!(scope, descend<<<1, 1, 0, FireAndForget>>>(data.slice(part), levels));
}

#[kernel]
fn append(log: SliceMut<u32>, value: u32) {
    log.set(1 + bump(log, 0), value);
}

/// The threads of one block take turns, apart by barriers, to launch into its stream or the tail.
#[kernel]
pub fn take_turns(scope: Scope, tail: bool, log: SliceMut<u32>) {
    for turn in (0..thread::block_dim_x()).rev() {
        if thread::thread_idx_x() == turn && tail {
            launch!(scope, append<<<1, 1, 0, Tail>>>(log, turn));
        } else if thread::thread_idx_x() == turn {
            launch!(scope, append<<<1, 1, 0, BlockStream>>>(log, turn));
        }
        thread::sync_threads();
    }
}

/// A chain of tail launches that logs `left` down to 0. Every seventh link logs it again behind the rest.
#[kernel]
pub fn forked_chain(scope: Scope, left: u32, log: SliceMut<u32>) {
    if !thread::first() {
        return;
    }
    log.set(1 + bump(log, 0), left);
    if left > 0 {
        launch!(scope, forked_chain<<<1 + left % 3, 2, 0, Tail>>>(left - 1, log));
    }
    if left.is_multiple_of(7) {
        launch!(scope, append<<<1, 1, 0, Tail>>>(log, left));
    }
}
