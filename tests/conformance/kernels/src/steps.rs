//! Steps, their inner loops and their totals.

use dynpar_device::prelude::*;

use crate::bump;

/// In each round, every element becomes its neighbour's plus 1, until the largest reaches `goal`. `out` gets the rounds.
#[kernel]
pub fn rotate(scope: Scope, a: SliceMut<u32>, b: SliceMut<u32>, goal: u32, out: SliceMut<u32>) {
    let len = a.len();
    scope.steps(move |all| {
        let mut rounds = 0;
        while all.reduce(0..len, move |at| a.get(at), Max) < goal {
            all.for_each(0..len, move |_, at| b.set(at, a.cached().get((at + len / 2 + 1) % len) + 1));
            all.for_each(0..len, move |_, at| a.set(at, b.cached().get_or(at, 0)));
            rounds += 1;
        }
        all.once(move || out.set(0, rounds));
    });
}

/// Counts a hit for each index of each row, and then sums each row's hits, weighted by their places.
#[kernel]
pub fn rows(scope: Scope, starts: Slice<u32>, hits: SliceMut<u32>, sums: SliceMut<u64>) {
    let row = move |nth| starts.get(nth)..starts.get(nth + 1);
    scope.steps(move |all| {
        for _ in 0..2 {
            all.for_each(0..sums.len(), move |scope, nth| {
                scope.for_each(row(nth), move |at| _ = bump(hits, at))
            });
            all.for_each(0..sums.len(), move |scope, nth| {
                let term = move |at| u64::from(hits.cached().get(at)) * u64::from(at);
                let add = move |sum: u64| _ = sums.at(nth).fetch_add(sum + 1, Ordering::Relaxed);
                (nth % 7 != 6).then(|| scope.reduce(row(nth), term, Sum, add))
            });
        }
    });
}

/// Each index makes two loops and returns neither. The next step adds up their hits.
#[kernel]
pub fn dropped_loops(scope: Scope, len: u32, hits: SliceMut<u32>, out: SliceMut<u32>) {
    scope.steps(move |all| {
        all.for_each(0..hits.len(), move |scope, own| {
            drop(scope.for_each(0..own % 3 * len, move |_| _ = bump(hits, own)));
            drop(scope.reduce(
                0..len,
                |_| 1,
                Sum,
                move |sum| _ = hits.at(own).fetch_add(sum, Ordering::Relaxed),
            ));
        });
        let sum = all.reduce(0..hits.len(), move |at| hits.get(at), Sum);
        all.once(move || out.set(0, sum));
    });
}

/// Several totals of `start..end`, of which every later index checks that it has the same bits.
#[kernel]
pub fn totals(scope: Scope, start: u32, end: u32, out: SliceMut<u64>) {
    scope.steps(move |all| {
        let values = |at: u32| (u64::from(at), (at % 1000, at), 1.0 / (at % 977 + 1) as f32, [at % 2; 40]);
        let (sum, (_, least), float, odd) = all.reduce(start..end, values, (Sum, ArgMin, Sum, Sum));
        let told = all.once(move || [float.to_bits(), odd[39]]);
        let differing = all.reduce(0..200_000, move |_| u32::from(float.to_bits() != told[0]), Sum);
        let results = [sum, least.into(), told[0].into(), told[1].into(), differing.into()];
        all.for_each(0..5, move |_, at| out.set(at, results[at as usize]));
    });
}

#[kernel]
fn add_up(numbers: Cached<u32>, out: SliceMut<u32>) {
    out.set(0, (0..numbers.len()).map(|at| numbers.get(at)).sum());
}

/// A loop, two runs of steps and a tail launch, each of which uses what the one before wrote.
#[kernel]
pub fn in_order(scope: Scope, numbers: SliceMut<u32>, out: SliceMut<u32>) {
    launch!(scope, add_up<<<1, 1, 0, Tail>>>(numbers.cached(), out));
    scope.steps(move |all| all.for_each(0..numbers.len(), move |_, at| numbers.set(at, numbers.get(at) * 3)));
    scope.steps(move |all| all.for_each(0..numbers.len(), move |_, at| numbers.set(at, numbers.get(at) + 2)));
    scope.for_each(0..numbers.len(), move |at| numbers.set(at, 1));
}

#[kernel]
fn one_team(scope: Scope, len: u32, sums: SliceMut<u32>) {
    scope.steps(move |all| {
        all.for_each(0..1, move |scope, _| scope.reduce(0..len, |_| 1, Sum, move |sum| sums.set(0, sum)));
        let sum = all.scan(0..len, move |_| sums.get(0) % 7, Sum, |_, _| ());
        all.once(move || sums.set(0, sum));
    });
}

/// A run of steps for each sum, in no order with the others.
#[kernel]
pub fn many_teams(scope: Scope, len: u32, sums: SliceMut<u32>) {
    let own = thread::index_1d();
    launch!(scope, one_team<<<1, 1, 0, FireAndForget>>>(len + own, sums.slice(own..own + 1)));
}

/// Takes `count` steps, and counts them.
#[kernel]
pub fn counted(scope: Scope, count: u64, taken: SliceMut<u32>) {
    scope.steps(move |all| (0..count).for_each(|_| all.once(move || _ = bump(taken, 0))));
}

crate::choice! {
    /// Where a run goes wrong.
    Mishap { Body, ShortLoop, LongLoop, Continuation, Map, Once, ScanMap, ScanEmit, Between }
}

/// Takes a step that fails at `fatal`, and then one that sets `after`.
#[kernel]
pub fn fail_in(scope: Scope, mishap: Mishap, fatal: u32, after: SliceMut<u32>) {
    let check = move |place, at| crate::panic_unless(place != mishap || at != fatal);
    scope.steps(move |all| {
        all.for_each(0..3000, move |scope, own| {
            check(Mishap::Body, own);
            let (len, place) = if own == 9 { (3000, Mishap::LongLoop) } else { (3, Mishap::ShortLoop) };
            let term = move |at| {
                check(place, if own == 9 { at } else { own });
                1_u32
            };
            scope.reduce(0..len, term, Sum, move |_| check(Mishap::Continuation, own))
        });
        let checked = move |place| {
            move |at| {
                check(place, at);
                1_u32
            }
        };
        all.reduce(0..3000, checked(Mishap::Map), Sum);
        all.once(move || check(Mishap::Once, fatal));
        all.scan(0..3000, checked(Mishap::ScanMap), Sum, move |at, _| check(Mishap::ScanEmit, at));
        check(Mishap::Between, fatal);
        all.for_each(0..after.len(), move |_, at| after.set(at, 1));
    });
}

/// The threads from `first` on in each block take a longer range, or with `ends`, no step at all.
#[kernel]
pub fn disagree(scope: Scope, first: u32, ends: u32) {
    scope.steps(move |all| {
        let is_odd = thread::thread_idx_x() >= first;
        if !is_odd || ends == 0 {
            all.for_each(0..100 + u32::from(is_odd), |scope, _| scope.for_each(0..500, |_| ()));
        }
    });
}

/// Reads a buffer between steps.
#[kernel]
pub fn peek(scope: Scope, flags: SliceMut<u32>) {
    scope.steps(move |all| {
        while flags.get(0) == 0 {
            all.once(move || flags.set(0, 1));
        }
    });
}
