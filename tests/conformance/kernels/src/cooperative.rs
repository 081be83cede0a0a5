//! A barrier for the whole grid.

use dynpar_device::grid;
use dynpar_device::prelude::*;

/// In each round, every thread takes the value of the one a block and a thread further on.
#[kernel]
pub fn rotate(rounds: u32, data: SliceMut<u32>) {
    let own = thread::index_1d();
    for _ in 0..rounds {
        let theirs = data.get((own + thread::block_dim_x() + 1) % data.len());
        grid::sync();
        data.set(own, theirs);
        grid::sync();
    }
}

/// The first thread of the last block fails a bounds check before the barrier.
#[kernel]
pub fn fail_before_sync(data: SliceMut<u32>) {
    if thread::first_in_block() {
        data.set(thread::block_idx_x(), 1);
    }
    grid::sync();
}
