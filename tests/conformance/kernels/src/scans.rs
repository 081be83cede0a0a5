//! Scans, and output whose size only the kernel knows.

use dynpar_device::prelude::*;

/// Scans the part of `numbers` from `start` on in place, twice. `totals` gets both totals.
#[kernel]
pub fn in_place(scope: Scope, start: u32, numbers: SliceMut<u32>, totals: SliceMut<u32>) {
    scope.steps(move |all| {
        for nth in 0..2 {
            let (get, set) = (move |at| numbers.get(at), move |at, before| numbers.set(at, before));
            let total = all.scan(start..numbers.len(), get, Sum, set);
            all.once(move || totals.set(nth, total));
        }
    });
}

/// A scan of two reductions at once, whose total has an odd number of words.
#[kernel]
pub fn sum_and_most(scope: Scope, numbers: Slice<u32>, out: SliceMut<[u64; 2]>) {
    scope.steps(move |all| {
        let both = move |at| (u64::from(numbers.get(at)), numbers.get(at));
        all.scan(0..numbers.len(), both, (Sum, Max), move |at, (sum, most)| out.set(at, [sum, most.into()]));
    });
}

/// Keeps the indices of the multiples of `divisor`.
#[kernel]
pub fn multiples(scope: Scope, numbers: Slice<u32>, divisor: u32, out: SliceMut<u32>, count: SliceMut<u32>) {
    scope.steps(move |all| {
        let found = all
            .filter(0..numbers.len(), out, move |at| numbers.get(at).is_multiple_of(divisor).then_some(at));
        all.once(move || count.set(0, found));
    });
}

/// Writes each index, each of its elements' numbers, and where they start.
#[kernel]
pub fn expand(scope: Scope, lens: Slice<u32>, out: SliceMut<[u32; 3]>, count: SliceMut<u32>) {
    scope.steps(move |all| {
        let len = move |own| lens.get(own);
        let found = all.flat_map(0..lens.len(), out, len, |own, place| move |nth| [own, nth, place.start]);
        all.once(move || count.set(0, found));
    });
}

/// Each length is 1 the first time, and `second` after that.
#[kernel]
pub fn fickle(scope: Scope, second: u32, calls: SliceMut<u32>, out: SliceMut<u32>) {
    scope.steps(move |all| {
        let len = move |own| if crate::bump(calls, own) == 0 { 1 } else { second };
        all.flat_map(0..calls.len(), out, len, |_, _| |nth| nth);
    });
}

/// The least common multiple, of numbers that are not 0.
#[derive(Clone, Copy)]
struct Lcm;

impl dynpar_device::Reduction<u32> for Lcm {
    const IDENTITY: u32 = 1;

    #[inline(never)]
    fn combine(a: u32, b: u32) -> u32 {
        assert!(a > 0 && b > 0, "a total that no index gave");
        (1..=b).map(|times| times * a).find(|multiple| multiple.is_multiple_of(b)).unwrap_or(0)
    }
}

#[kernel]
pub fn common_multiple(scope: Scope, len: u32, out: SliceMut<u32>) {
    scope.steps(move |all| {
        let total = all.scan(0..len, |at| at % 4 + 1, Lcm, |_, _| ());
        all.once(move || out.set(0, total));
    });
}
