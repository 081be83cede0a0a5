//! Many tiny child grids, and long chains of them: what a launch itself costs.

use dynpar_device::prelude::*;

/// Counts one run of child `index`.
#[kernel]
pub fn mark(runs: SliceMut<u32>, index: u32) {
    runs.at(index).fetch_add(1, Ordering::Relaxed);
}

/// Launches a one-thread grid for each element of `runs`, from a thread each.
#[kernel]
pub fn fire_and_forget(scope: Scope, runs: SliceMut<u32>) {
    let index = thread::index_1d();
    if index < runs.len() {
        launch!(scope, mark<<<1, 1, 0, FireAndForget>>>(runs, index));
    }
}

/// The same, into each block's own stream.
#[kernel]
pub fn block_stream(scope: Scope, runs: SliceMut<u32>) {
    let index = thread::index_1d();
    if index < runs.len() {
        launch!(scope, mark<<<1, 1, 0, BlockStream>>>(runs, index));
    }
}

/// The same, into a named stream for each thread.
#[kernel]
pub fn named_streams(scope: Scope, runs: SliceMut<u32>) {
    let index = thread::index_1d();
    if index < runs.len() {
        launch!(scope, mark<<<1, 1, 0, &scope.stream()>>>(runs, index));
    }
}

/// A chain of `links` grids, each a tail launch of the one before. All count in `runs[0]`.
#[kernel]
pub fn tail_chain(scope: Scope, runs: SliceMut<u32>, links: u32) {
    runs.at(0).fetch_add(1, Ordering::Relaxed);
    if links > 1 {
        launch!(scope, tail_chain<<<1, 1, 0, Tail>>>(runs, links - 1));
    }
}

/// The same, each a child of the one before.
#[kernel]
pub fn nested_chain(scope: Scope, runs: SliceMut<u32>, links: u32) {
    runs.at(0).fetch_add(1, Ordering::Relaxed);
    if links > 1 {
        launch!(scope, nested_chain<<<1, 1, 0, FireAndForget>>>(runs, links - 1));
    }
}
