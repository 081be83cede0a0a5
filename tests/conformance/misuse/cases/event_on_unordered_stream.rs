use dynpar_device::prelude::*;

#[kernel]
fn parent(scope: Scope) {
    let event = scope.record(Tail);
    scope.wait_event(FireAndForget, &event);
}

fn main() {}
