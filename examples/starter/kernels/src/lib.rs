#![no_std]
use dynpar_device::prelude::*;

/// Each thread reads a count, and launches a child grid with that many threads.
#[kernel]
pub fn parent(scope: Scope, counts: Slice<u32>, sums: SliceMut<u32>) {
    let item = thread::index_1d();
    if item < counts.len() {
        launch!(scope, child<<<1, counts.get(item), 0, FireAndForget>>>(sums, item));
    }
}

#[kernel]
fn child(sums: SliceMut<u32>, item: u32) {
    sums.at(item).fetch_add(thread::index_1d() + 1, Ordering::Relaxed);
}
