//! The kernels that the tests launch.

use dynpar_device::prelude::*;

#[kernel]
pub fn scale(input: Slice<u32>, output: SliceMut<u32>, factor: u32) {
    let index = thread::index_1d();
    output.set(index, input.get(index) * factor);
}

#[kernel]
pub fn count(counter: SliceMut<u32>) {
    counter.at(0).fetch_add(1, Ordering::Relaxed);
}

#[kernel]
pub fn fan_out(scope: Scope, counter: SliceMut<u32>, threads: u32) {
    launch!(scope, count<<<1, threads, 0, FireAndForget>>>(counter));
}

#[kernel]
pub fn endless(scope: Scope) {
    launch!(scope, endless<<<1, 1, 0, FireAndForget>>>());
}

#[kernel]
pub fn halve(scope: Scope, list: Worklist<u32>, size: u32, ones: SliceMut<u32>) {
    list.push(size);
    list.run(scope, move |_, level, size| {
        if size == 1 {
            ones.at(0).fetch_add(1, Ordering::Relaxed);
        } else {
            level.push(size / 2);
            level.push(size - size / 2);
        }
    });
}

#[kernel]
pub fn count_then_look(counter: SliceMut<u32>, seen: SliceMut<u32>) {
    counter.at(0).fetch_add(1, Ordering::Relaxed);
    dynpar_device::grid::sync();
    seen.set(thread::index_1d(), counter.get(0));
}

#[kernel]
pub fn split_barrier() {
    if thread::index_1d() == 0 {
        thread::sync_threads();
    } else {
        thread::sync_threads_count(true);
    }
}
