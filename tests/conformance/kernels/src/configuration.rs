//! Children of any shape, right or wrong.

use dynpar_device::prelude::*;
use dynpar_device::{Dim3, LaunchError};

use crate::bump;

/// A `Grid` as an argument.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Shape([u32; 3], [u32; 3], u32);

impl From<Grid> for Shape {
    fn from(grid: Grid) -> Self {
        Self(grid.blocks.into(), grid.threads.into(), grid.shared_bytes)
    }
}

impl Shape {
    #[inline(always)]
    pub fn grid(self) -> Grid {
        let size = |[x, y, z]: [u32; 3]| Dim3::new(x, y, z);
        Grid::new(size(self.0), size(self.1)).with_shared_bytes(self.2)
    }
}

#[kernel]
pub fn child(threads: SliceMut<u32>) {
    bump(threads, 0);
}

#[kernel(max_threads = 64, min_blocks = 4)]
pub fn bounded(threads: SliceMut<u32>) {
    bump(threads, 0);
}

#[kernel]
fn roomy(threads: SliceMut<u32>) {
    let large = shared_array![u32; 10_000];
    large.set(threads.len(), 1);
    threads.set(0, large.get(threads.len()));
}

/// Holds 112 words in registers.
#[kernel]
fn hungry(threads: SliceMut<u32>, rows: SliceMut<[u64; 14]>) {
    let [a, b, c, d] = [rows.get(0), rows.get(1), rows.get(2), rows.get(3)];
    thread::sync_threads();
    rows.set(0, d);
    rows.set(1, c);
    rows.set(2, b);
    rows.set(3, a);
    bump(threads, 0);
}

crate::choice! {
    Child { Plain, Bounded, Roomy }
}

/// Each thread launches the child, `depth` levels further down.
#[kernel]
pub fn parent(scope: Scope, which: Child, shape: Shape, depth: u32, threads: SliceMut<u32>) {
    match which {
        _ if depth > 0 => {
            launch!(scope, parent<<<1, 1, 0, FireAndForget>>>(which, shape, depth - 1, threads))
        }
        Child::Plain => scope.launch::<child>(shape.grid(), FireAndForget, (threads,)),
        Child::Bounded => scope.launch::<bounded>(shape.grid(), Tail, (threads,)),
        Child::Roomy => scope.launch::<roomy>(shape.grid(), BlockStream, (threads,)),
    }
}

#[kernel]
pub fn hungry_parent(scope: Scope, block: u32, threads: SliceMut<u32>, rows: SliceMut<[u64; 14]>) {
    launch!(scope, hungry<<<1, block, 0, FireAndForget>>>(threads, rows));
}

/// Halves the block until it fits.
#[kernel]
pub fn shrink_to_fit(scope: Scope, threads: SliceMut<u32>) {
    let mut block = 4096;
    while let Err(LaunchError::BlockTooLarge | LaunchError::PastLaunchBounds) =
        try_launch!(scope, bounded<<<1, block, 0, FireAndForget>>>(threads))
    {
        block /= 2;
    }
}

/// Each thread writes where it stands, at the place that its three indices give.
#[kernel]
pub fn locate(places: SliceMut<[u32; 8]>) {
    let (at, block, blocks, threads) =
        (thread::index_3d(), thread::block_idx(), thread::grid_dim(), thread::block_dim());
    let place = (at.z * blocks.y * threads.y + at.y) * blocks.x * threads.x + at.x;
    let (own, rank) = (thread::thread_idx(), thread::rank_in_block());
    places.set(place, [block.x, block.y, block.z, own.x, own.y, own.z, rank, warp::lane_id()]);
}

/// The first launch uses up a tiny budget.
#[kernel]
pub fn locate_in_child(scope: Scope, shape: Shape, places: SliceMut<[u32; 8]>) {
    launch!(scope, crate::arguments::take_0<<<1, 1, 0, FireAndForget>>>());
    scope.launch::<locate>(shape.grid(), FireAndForget, (places,));
}

#[kernel]
pub fn hit_each(hits: SliceMut<u32>) {
    if thread::index_1d() < hits.len() {
        crate::bump(hits, thread::index_1d());
    }
}
