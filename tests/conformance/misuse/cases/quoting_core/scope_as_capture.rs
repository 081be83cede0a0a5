use dynpar_device::prelude::*;

#[kernel]
fn parent(scope: Scope) {
    scope.for_each(0..3, move |len| scope.for_each(0..len, |_| {}));
}

fn main() {}
