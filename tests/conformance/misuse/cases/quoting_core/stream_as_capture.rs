use dynpar_device::prelude::*;

#[kernel]
fn child() {}

#[kernel]
fn parent(scope: Scope) {
    let stream = scope.stream();
    scope.for_each_nested(0..3, move |scope, _| launch!(scope, child<<<1, 1, 0, &stream>>>()));
}

fn main() {}
