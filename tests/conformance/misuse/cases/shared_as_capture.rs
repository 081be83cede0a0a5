use dynpar_device::prelude::*;

#[kernel]
fn parent(scope: Scope, out: SliceMut<u32>) {
    let tile = shared_array![u32; 32];
    scope.reduce(0..32, move |at| tile.get(at), Sum, move |sum| out.set(0, sum));
}

fn main() {}
