use dynpar_device::prelude::*;

#[kernel]
fn child<T: KernelArg>(_value: T) {}

#[kernel]
fn parent(scope: Scope) {
    let local = 1_u32;
    scope.launch::<child<&u32>>(Grid::new(1, 1), Tail, (&local,));
}

fn main() {}
