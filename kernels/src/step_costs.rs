//! What steps themselves cost, for the benchmarks: a scan, and rounds that do no work. Each takes one thread.

use dynpar_device::prelude::*;

/// Gives each element of `sums` the sum of the `values` before it.
#[kernel]
pub fn scan(scope: Scope, values: Slice<u32>, sums: SliceMut<u32>) {
    scope.steps(move |all| {
        all.scan(
            0..values.len(),
            move |at| values.get_or(at, 0),
            Sum,
            move |at, before| sums.set(at, before),
        );
    });
}

/// Rounds of three steps over `0..len`, of which the last has a total that decides whether to go on.
/// `done` gets the number of rounds that ran.
#[kernel]
pub fn empty_rounds(scope: Scope, len: u32, rounds: u32, done: SliceMut<u32>) {
    scope.steps(move |all| {
        let mut round = 0;
        loop {
            round += 1;
            all.for_each(0..len, |_, _| ());
            all.for_each(0..len, |_, _| ());
            if all.reduce(0..len, move |_| u32::from(round < rounds), Sum) == 0 {
                break;
            }
        }
        all.once(move || done.set(0, round));
    });
}
