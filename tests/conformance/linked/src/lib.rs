//! Kernels for the cases that load and link. They are few, since the driver compiles them in a test.

#![no_std]

use dynpar_device::prelude::*;
use dynpar_device::{LaunchError, foreign_kernel};

/// Adds 1 to an element.
#[kernel]
pub fn mark(hits: SliceMut<u32>, at: u32) {
    hits.at(at).fetch_add(1, Ordering::Relaxed);
}

/// Launches a [`mark`] for each element.
#[kernel]
pub fn fan_out(scope: Scope, hits: SliceMut<u32>) {
    if thread::index_1d() < hits.len() {
        launch!(scope, mark<<<1, 1, 0, FireAndForget>>>(hits, thread::index_1d()));
    }
}

/// Sets element 0, from sm_80 on.
#[kernel(min_arch = 80)]
pub fn from_80(ran: SliceMut<u32>) {
    ran.set(0, 1);
}

/// Sets element 1, from sm_120 on.
#[kernel(min_arch = 120)]
pub fn from_120(ran: SliceMut<u32>) {
    ran.set(1, 1);
}

/// Launches [`from_80`] and [`from_120`].
#[kernel]
pub fn launch_both(scope: Scope, ran: SliceMut<u32>) {
    launch!(scope, from_80<<<1, 1, 0, FireAndForget>>>(ran));
    launch!(scope, from_120<<<1, 1, 0, FireAndForget>>>(ran));
}

/// Doubles each element.
#[kernel]
pub fn double(data: SliceMut<u32>) {
    data.set(thread::index_1d(), 2 * data.get(thread::index_1d()));
}

/// Has `child.ptx` write `1000 + 7 * index`, and a tail launch double it. Sets `refused` on the CPU.
#[kernel]
pub fn foreign_parent(scope: Scope, data: SliceMut<u32>, refused: SliceMut<u32>) {
    let ramp = foreign_kernel!(foreign_ramp(step: u16, data: *mut u32, base: u32));
    // SAFETY: these are its parameters, it writes an element for each thread, and it launches nothing.
    let result = unsafe {
        scope.launch_foreign(ramp, Grid::new(1, data.len()), FireAndForget, (7, data.as_ptr(), 1000))
    };
    refused.set(0, (result == Err(LaunchError::ForeignOnCpu)).into());
    launch!(scope, double<<<1, data.len(), 0, Tail>>>(data));
}
