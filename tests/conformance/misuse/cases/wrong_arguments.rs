use dynpar_device::prelude::*;

#[kernel]
fn child(_data: SliceMut<f32>, _factor: f32) {}

#[kernel]
fn parent(scope: Scope, data: SliceMut<f32>, fixed: Slice<f32>) {
    launch!(scope, child<<<1, 1, 0, Tail>>>(data, 2_u32));
    launch!(scope, child<<<1, 1, 0, Tail>>>(fixed, 2.0));
    launch!(scope, child<<<1, 1, 0, Tail>>>(data));
}

fn main() {}
