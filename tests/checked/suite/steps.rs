//! `steps`.

use dynpar_device::prelude::*;

use crate::Bed;

planted! {
    "steps.rs";
    stencil_in_place, 1 x 1: Race, "of step 2 from kernel `steps::stencil_in_place`", "the next step";
    inner_loops, 1 x 1: Race, "the last closure of a loop", "one step";
    scan_that_looks_back, 1 x 1: Race, "of step 1";
    filter_in_place, 1 x 1: Race, "one step";
    flat_map_in_place, 1 x 1: Race, "a read", "a write";
    counts_into_starts, 1 x 1: Race, "a read", "a write";
    frontier, 1 x 1: Race, "of step 2";
    warp_in_a_step, 1 x 1: InBody, "a warp operation", "step 1";
}

#[kernel]
fn stencil_in_place(scope: Scope, bed: Bed) {
    let to = if bed.is_sound { 2048 } else { 0 };
    scope.steps(move |all| {
        all.for_each(0..bed.len, move |_, at| bed.data.set(at, at));
        let smooth = move |at| {
            let next = bed.data.get(at + 1); // !
            bed.data.set(to + at, next); // !
            next
        };
        let sum = all.reduce(0..bed.len, smooth, Sum);
        all.once(move || bed.data.set(to, sum));
    });
    // The first step follows the whole grid.
    bed.data.set(0, 1);
}

#[kernel]
fn inner_loops(scope: Scope, bed: Bed) {
    scope.steps(move |all| {
        for _ in 0..2 {
            all.for_each(0..3, move |scope, row| {
                bed.data.set(10 + row, 1);
                let then = move |sum| bed.data.set(if bed.is_sound { row } else { row / 2 }, sum); // !
                scope.reduce(0..bed.len, move |_| bed.data.get(10 + row), Sum, then)
            });
        }
    });
}

/// A scan may overwrite its input, but only each index its own.
#[kernel]
fn scan_that_looks_back(scope: Scope, bed: Bed) {
    scope.steps(move |all| {
        let map = move |at: u32| bed.data.get(at.saturating_sub((!bed.is_sound).into())); // !
        all.scan(0..bed.len, map, Sum, move |at, before| bed.data.set(at, before)); // !
    });
}

#[kernel]
fn filter_in_place(scope: Scope, bed: Bed) {
    let out = bed.data.slice(if bed.is_sound { 2048 } else { 0 }..4096);
    scope.steps(move |all| {
        let pick = move |at| Some(bed.data.get(at)).filter(|_| at % 2 == 1); // !
        all.filter(0..bed.len, out, pick); // !
    });
}

#[kernel]
fn flat_map_in_place(scope: Scope, bed: Bed) {
    let out = bed.data.slice(if bed.is_sound { 2048 } else { 0 }..4096);
    scope.steps(move |all| {
        let element = move |nth| bed.data.get(nth + 1); // !
        all.flat_map(0..1, out, move |_| bed.len, move |_, _| element); // !
    });
}

#[kernel]
fn counts_into_starts(scope: Scope, bed: Bed) {
    let (out, ahead) = (bed.data.slice(2048..4096), u32::from(!bed.is_sound));
    scope.steps(move |all| {
        let len = move |at| bed.data.get(at + ahead) / u32::MAX + 1; // !
        all.flat_map(0..bed.len, out, len, move |at, place| {
            bed.data.set(at, place.start); // !
            |nth| nth
        });
    });
}

#[kernel]
fn frontier(scope: Scope, bed: Bed) {
    bed.list.push(1);
    scope.steps(move |all| {
        all.levels(bed.list, |tasks| {
            all.for_each(0..tasks.len(), move |_, at| {
                let task = tasks.get(at);
                bed.data.set(if bed.is_sound { at } else { 0 }, task); // !
                (2 * task..(2 * task + 2).min(8)).for_each(|child| tasks.level().push(child));
            });
        });
    });
}

#[kernel]
fn warp_in_a_step(scope: Scope, bed: Bed) {
    scope.steps(move |all| _ = all.once(move || if bed.is_sound { 0 } else { warp::activemask() })); // !
}
