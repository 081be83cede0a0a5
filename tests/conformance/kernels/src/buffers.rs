//! Launches that hold buffers for a while.

use dynpar_device::prelude::*;

/// Copies `from` to `to` at the end of a chain of tail launches.
#[kernel]
pub fn copy_late(scope: Scope, links: u32, from: Slice<u32>, to: SliceMut<u32>) {
    if links > 0 {
        launch!(scope, copy_late<<<1, 1, 0, Tail>>>(links - 1, from, to));
    } else {
        scope.memcpy_async(to, from, FireAndForget);
    }
}

#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Views {
    pub from: [Slice<u32>; 1],
    pub to: SliceMut<u32>,
}

#[kernel]
pub fn copy_first(views: Views) {
    views.to.set(0, views.from[0].get(0));
}

#[kernel]
pub fn copy_within(from: SliceMut<u32>, to: SliceMut<u32>) {
    to.set(1, from.get(0));
}

#[kernel]
fn write_wild(address: *mut u32) {
    // SAFETY: none. The case is about the hardware's answer, and has a process to itself.
    unsafe { address.write_volatile(1) };
}

#[kernel]
pub fn fault_in_child(scope: Scope) {
    launch!(scope, write_wild<<<1, 1, 0, FireAndForget>>>(core::ptr::without_provenance_mut(64)));
}
