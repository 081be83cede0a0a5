use dynpar_device::prelude::*;

#[kernel]
fn child() {}

#[kernel]
fn parent(scope: Scope) {
    scope.steps(|all| all.for_each(0..3, |scope, _| scope.launch::<child>(Grid::new(1, 1), Tail, ())));
}

fn main() {}
