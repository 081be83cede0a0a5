//! Child grids, streams and events.

use dynpar_device::prelude::*;

use crate::Bed;

planted! {
    "launches.rs";
    parent_reads + put, 1 x 1: Race, "`launches::parent_reads`", "`launches::put`", "`Tail` launch";
    write_after_launch + take, 1 x 1: Race, "a write", "a read";
    other_threads_write + take, 1 x 64: Race, "thread 50";
    siblings + put + take, 1 x 1: Race, "one stream or an event";
    streams_of_two_blocks + put + take, 2 x 1: Race, "`launches::put`", "`launches::take`";
    no_event + put + take, 1 x 1: Race, "event";
    event_too_early + put + take, 1 x 1: Race, "event";
    event_through_an_empty_stream + put + take, 1 x 1: Race, "event";
    grandchild + put + take, 1 x 1: Race, "`launches::put`";
    tail_of_a_sibling + put + take, 1 x 1: Race, "`launches::take`";
}

#[kernel]
fn put(bed: Bed) {
    bed.data.set(0, 1); // !
}

#[kernel]
fn take(bed: Bed) {
    bed.data.get(0); // !
}

#[kernel]
fn idle() {}

#[kernel]
fn put_below(scope: Scope, bed: Bed) {
    launch!(scope, put<<<1, 1, 0, FireAndForget>>>(bed));
}

#[kernel]
fn take_at_the_end(scope: Scope, bed: Bed, links: u32) {
    match links {
        0 => launch!(scope, take<<<2, 2, 0, Tail>>>(bed)),
        _ => launch!(scope, take_at_the_end<<<1, 1, 0, Tail>>>(bed, links - 1)),
    }
}

#[kernel]
fn parent_reads(scope: Scope, bed: Bed) {
    launch!(scope, put<<<1, 1, 0, BlockStream>>>(bed));
    match bed.is_sound {
        true => launch!(scope, take<<<1, 1, 0, Tail>>>(bed)),
        false => _ = bed.data.get(0), // !
    }
}

#[kernel]
fn write_after_launch(scope: Scope, bed: Bed) {
    bed.data.set(0, 1);
    launch!(scope, take<<<3, 40, 0, FireAndForget>>>(bed));
    bed.data.set(bed.is_sound.into(), 2); // !
}

#[kernel]
fn other_threads_write(scope: Scope, bed: Bed) {
    if thread::thread_idx_x() == 50 {
        bed.data.set(0, 1); // !
    }
    if bed.is_sound {
        thread::sync_threads();
    }
    if thread::first() {
        launch!(scope, take<<<1, 1, 0, FireAndForget>>>(bed));
    }
}

#[kernel]
fn siblings(scope: Scope, bed: Bed) {
    launch!(scope, put<<<1, 1, 0, BlockStream>>>(bed));
    launch!(scope, idle<<<1, 1, 0, BlockStream>>>());
    match bed.is_sound {
        true => launch!(scope, take<<<1, 1, 0, BlockStream>>>(bed)),
        false => launch!(scope, take<<<1, 1, 0, FireAndForget>>>(bed)),
    }
}

#[kernel]
fn streams_of_two_blocks(scope: Scope, bed: Bed) {
    if thread::block_idx_x() == 0 {
        launch!(scope, put<<<1, 1, 0, BlockStream>>>(bed));
    }
    if thread::block_idx_x() == u32::from(!bed.is_sound) {
        launch!(scope, take<<<1, 1, 0, BlockStream>>>(bed));
    }
}

#[kernel]
fn no_event(scope: Scope, bed: Bed) {
    let (first, second) = (scope.stream(), scope.stream());
    launch!(scope, put<<<1, 1, 0, &first>>>(bed));
    if bed.is_sound {
        scope.wait_event(&second, &scope.record(&first));
    }
    launch!(scope, idle<<<1, 1, 0, &second>>>());
    launch!(scope, take<<<1, 1, 0, &second>>>(bed));
}

#[kernel]
fn event_too_early(scope: Scope, bed: Bed) {
    let stream = scope.stream();
    launch!(scope, idle<<<1, 1, 0, &stream>>>());
    let early = scope.record(&stream);
    launch!(scope, put<<<1, 1, 0, &stream>>>(bed));
    let late = scope.record(&stream);
    // So that `put` is over long before `take` starts.
    (0..20).for_each(|_| launch!(scope, idle<<<1, 1, 0, BlockStream>>>()));
    scope.wait_event(BlockStream, if bed.is_sound { &late } else { &early });
    launch!(scope, take<<<1, 1, 0, BlockStream>>>(bed));
}

#[kernel]
fn event_through_an_empty_stream(scope: Scope, bed: Bed) {
    let (between, last) = (scope.stream(), scope.stream());
    launch!(scope, put<<<1, 1, 0, BlockStream>>>(bed));
    let early = scope.record(&between);
    scope.wait_event(&between, &scope.record(BlockStream));
    scope.wait_event(&last, &if bed.is_sound { scope.record(&between) } else { early });
    launch!(scope, take<<<1, 1, 0, &last>>>(bed));
}

#[kernel]
fn grandchild(scope: Scope, bed: Bed) {
    let stream = scope.stream();
    launch!(scope, put_below<<<1, 1, 0, &stream>>>(bed));
    match bed.is_sound {
        true => launch!(scope, take<<<1, 1, 0, &stream>>>(bed)),
        false => launch!(scope, take<<<1, 1, 0, BlockStream>>>(bed)),
    }
}

#[kernel]
fn tail_of_a_sibling(scope: Scope, bed: Bed) {
    launch!(scope, put_below<<<1, 1, 0, FireAndForget>>>(bed));
    match bed.is_sound {
        true => launch!(scope, take_at_the_end<<<1, 1, 0, Tail>>>(bed, 30)),
        false => launch!(scope, take_at_the_end<<<1, 1, 0, FireAndForget>>>(bed, 30)),
    }
}
