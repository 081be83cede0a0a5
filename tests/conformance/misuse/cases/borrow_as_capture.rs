use dynpar_device::prelude::*;

#[kernel]
fn parent(scope: Scope, out: SliceMut<u32>) {
    let local = [1, 2, 3];
    let borrowed = &local;
    scope.for_each(0..3, move |at| out.set(at, borrowed[at as usize]));
}

fn main() {}
