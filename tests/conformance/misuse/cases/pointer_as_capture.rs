use dynpar_device::prelude::*;

#[kernel]
fn parent(scope: Scope) {
    let mut local = 0_u32;
    let pointer = &raw mut local;
    scope.for_each(0..3, move |at| unsafe { pointer.write(at) });
}

fn main() {}
