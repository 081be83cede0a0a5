use dynpar_device::prelude::*;

#[kernel]
fn parent(scope: Scope) {
    scope.steps(|all| all.for_each(0..3, |_, at| at));
}

fn main() {}
