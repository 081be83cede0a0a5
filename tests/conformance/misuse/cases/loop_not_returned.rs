#![deny(unused_must_use)]

use dynpar_device::prelude::*;

#[kernel]
fn parent(scope: Scope) {
    scope.steps(|all| {
        all.for_each(0..3, |scope, len| {
            scope.for_each(0..len, |_| {});
        });
    });
}

fn main() {}
