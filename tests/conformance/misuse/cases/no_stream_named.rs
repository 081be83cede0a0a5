use dynpar_device::prelude::*;

#[kernel]
fn child() {}

#[kernel]
fn parent(_scope: Scope) {
    launch!(_scope, child<<<1, 1>>>());
    launch!(_scope, child<<<1, 1, 0, 0_u32>>>());
}

fn main() {}
