//! A Rust parent with a C++ child.

#![no_std]

use dynpar_device::foreign_kernel;
use dynpar_device::prelude::*;

/// Has `cuda/child.cu` fill `data` with squares, and then adds them to `total`. One thread.
#[kernel]
pub fn sum_of_squares(scope: Scope, data: SliceMut<u32>, total: SliceMut<u32>) {
    let (squares, grid) = (foreign_kernel!(squares(data: *mut u32, len: u32)), Grid::for_len(data.len()));
    // SAFETY: these are its parameters, it writes `len` elements, and it launches nothing.
    let launched = unsafe { scope.launch_foreign(squares, grid, FireAndForget, (data.as_ptr(), data.len())) };
    assert!(launched.is_ok(), "the C++ child was refused");
    scope.launch::<add_up>(grid, Tail, (data, total));
}

#[kernel]
fn add_up(data: SliceMut<u32>, total: SliceMut<u32>) {
    if thread::index_1d() < data.len() {
        total.at(0).fetch_add(data.get(thread::index_1d()), Ordering::Relaxed);
    }
}
