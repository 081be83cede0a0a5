//! `recurse`.

use dynpar_device::prelude::*;

use crate::Bed;

planted! {
    "forks.rs";
    cousins, 1 x 1: Race, "a task of a recursion from kernel `forks::cousins`", "`await`";
    terms, 1 x 1: Race, "element 0";
    two_roots, 1 x 40: Race, "the last closure of a recursion";
    index_in_a_task, 1 x 1: InBody, "a thread index";
}

/// Each task owns the element of its number in a binary tree, and reads its parent's and its children's.
#[kernel]
fn cousins(scope: Scope, bed: Bed) {
    let body = async move |tasks: Tasks<u32, u32>, own: u32| {
        bed.data.set(own, bed.data.get(own / 2));
        if own < bed.len {
            tasks.join(2 * own, 2 * own + 1).await;
            bed.data.set(own, bed.data.get(2 * own) + bed.data.get(2 * own + 1));
        } else {
            bed.data.set(if bed.is_sound { own } else { 4095 }, 1); // !
        }
        0
    };
    bed.data.set(0, 1);
    scope.recurse(1, body, move |_| bed.data.set(0, bed.data.get(bed.len)));
}

/// The first child has ended long before the last is made.
#[kernel]
fn terms(scope: Scope, bed: Bed) {
    let body = async move |tasks: Tasks<u32, u32>, own: u32| match own {
        0 if bed.is_sound => tasks.reduce(1..bed.len, Sum).await + tasks.reduce([bed.len], Sum).await,
        0 => tasks.reduce(1..=bed.len, Sum).await,
        _ if own == bed.len => bed.data.get(0), // !
        1 => {
            bed.data.set(0, 1); // !
            0
        }
        _ => 0,
    };
    scope.recurse(0, body, |_| ());
}

#[kernel]
fn two_roots(scope: Scope, bed: Bed) {
    let own = thread::thread_idx_x();
    // The roots start after the whole grid.
    let body = async move |_: Tasks<u32, u32>, own: u32| bed.data.get(139 - own);
    let slot = if bed.is_sound { own } else { own % 39 };
    scope.recurse(own, body, move |value| bed.data.set(slot, value)); // !
    bed.data.set(100 + own, 1);
}

#[kernel]
fn index_in_a_task(scope: Scope, bed: Bed) {
    let outside = warp::lane_id();
    let body = async move |_: Tasks<u32, u32>, _| if bed.is_sound { outside } else { warp::lane_id() }; // !
    scope.recurse(0, body, |_| ());
}
