//! `for_each`, `reduce` and `find`.

use dynpar_device::prelude::*;

use crate::Bed;

planted! {
    "loops.rs";
    two_indices, 1 x 1: Race, "index 0 of a loop from kernel `loops::two_indices`", "indices of a loop";
    read_too_early, 1 x 1: Race, "the last closure of a loop", "however short";
    write_after_the_call, 1 x 32: Race, "index 1 of a loop", "thread 7";
    barrier_is_no_end + take, 1 x 32: Race, "`loops::take`";
    one_loop_after_another, 1 x 1: Race, "`Tail` launch";
    nested, 1 x 1: Race, "of a loop";
    launch_in_a_body + take, 1 x 1: Race, "`loops::take`";
    search_that_writes, 1 x 1: Race, "index 0", "index 1";
    index_in_a_body, 1 x 32: InBody, "a thread index", "of a loop";
    barrier_in_a_body, 1 x 32: InBody, "a barrier";
    warp_in_a_body, 1 x 32: InBody, "a warp operation";
    shared_in_a_body, 1 x 1: InBody, "shared memory", "the last closure";
}

#[kernel]
fn take(bed: Bed) {
    bed.data.get(0); // !
}

#[kernel]
fn two_indices(scope: Scope, bed: Bed) {
    let wrap = bed.len - u32::from(!bed.is_sound);
    scope.for_each(0..bed.len, move |at| bed.data.set(at % wrap, at)); // !
}

#[kernel]
fn read_too_early(scope: Scope, bed: Bed) {
    let then = move |sum| bed.data.set(0, sum); // !
    scope.reduce(0..bed.len, move |at| if bed.is_sound { bed.data.get(at) } else { 1 }, Sum, then);
    match bed.is_sound {
        true => launch!(scope, take<<<1, 1, 0, Tail>>>(bed)),
        false => _ = bed.data.get(0), // !
    }
}

#[kernel]
fn write_after_the_call(scope: Scope, bed: Bed) {
    let own = thread::thread_idx_x();
    bed.data.set(own, 1);
    scope.for_each(0..bed.len, move |at| _ = (at == 1).then(|| bed.data.get(own))); // !
    if own == 7 && !bed.is_sound {
        bed.data.set(own, 2); // !
    }
}

#[kernel]
fn barrier_is_no_end(scope: Scope, bed: Bed) {
    scope.for_each(0..if thread::first() { bed.len } else { 0 }, move |at| bed.data.set(at, 1)); // !
    thread::sync_threads();
    match bed.is_sound {
        true => launch!(scope, take<<<1, 1, 0, Tail>>>(bed)),
        false => launch!(scope, take<<<1, 1, 0, BlockStream>>>(bed)),
    }
}

#[kernel]
fn one_loop_after_another(scope: Scope, bed: Bed) {
    scope.for_each(0..bed.len, move |at| bed.data.set(at, 1)); // !
    let first = bed.len - u32::from(!bed.is_sound);
    scope.for_each(first..first + bed.len, move |at| _ = bed.data.get(at)); // !
}

#[kernel]
fn nested(scope: Scope, bed: Bed) {
    scope.for_each_nested(0..2, move |scope, row| {
        bed.data.set(4094 + row, 1);
        let first = row * (bed.len - u32::from(!bed.is_sound));
        scope.for_each(first..first + bed.len, move |at| bed.data.set(at, bed.data.get(4094 + row))); // !
    });
}

/// A body cannot know which grid runs it, so its tail launch follows only its own work.
#[kernel]
fn launch_in_a_body(scope: Scope, bed: Bed) {
    scope.for_each_nested(0..bed.len, move |scope, at| {
        if at == u32::from(!bed.is_sound) {
            launch!(scope, take<<<1, 1, 0, Tail>>>(bed));
        }
        bed.data.set(at, 1); // !
    });
}

#[kernel]
fn search_that_writes(scope: Scope, bed: Bed) {
    let test = move |at: u32| {
        bed.data.set(if bed.is_sound { at } else { at.max(1) }, 1); // !
        at == bed.len - 1
    };
    scope.find(0..bed.len, test, move |_| bed.data.set(1, 2));
}

#[kernel]
fn index_in_a_body(scope: Scope, bed: Bed) {
    let outside = thread::index_1d();
    scope.for_each(0..bed.len, move |_| _ = if bed.is_sound { outside } else { thread::index_1d() }); // !
}

#[kernel]
fn barrier_in_a_body(scope: Scope, bed: Bed) {
    scope.for_each(0..bed.len, move |_| _ = (!bed.is_sound).then(|| thread::sync_threads_or(true))); // !
    thread::sync_threads();
}

#[kernel]
pub(crate) fn warp_in_a_body(scope: Scope, bed: Bed) {
    scope.for_each(0..bed.len, move |at| {
        if at == 1 && !bed.is_sound {
            _ = warp::any(warp::FULL_MASK, true) && warp::shuffle(warp::FULL_MASK, 8_u64, 1) == 8; // !
        }
    });
    warp::any(warp::FULL_MASK, true);
}

#[kernel]
fn shared_in_a_body(scope: Scope, bed: Bed) {
    let then = move |sum| match bed.is_sound {
        true => bed.data.set(0, sum),
        false => shared_array![u32; 1].set(0, sum), // !
    };
    scope.reduce(0..bed.len, |at| at, Sum, then);
}
