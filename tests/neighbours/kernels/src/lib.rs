//! The kernels of the tests and timings of copies, streams and graphs.

#![no_std]

use dynpar_device::prelude::*;

/// Each thread adds 1.
#[kernel]
pub fn count(counter: SliceMut<u32>) {
    counter.at(0).fetch_add(1, Ordering::Relaxed);
}

/// Each thread launches a child that adds 1.
#[kernel]
pub fn fan_out(scope: Scope, counter: SliceMut<u32>) {
    launch!(scope, count<<<1, 1, 0, FireAndForget>>>(counter));
}

/// Adds the sum of `values`, by a loop.
#[kernel]
pub fn add_up(scope: Scope, values: Slice<u32>, total: SliceMut<u32>) {
    let add = move |sum| _ = total.at(0).fetch_add(sum, Ordering::Relaxed);
    scope.reduce(0..values.len(), move |at| values.get(at), Sum, add);
}

/// Adds a Fibonacci number, by forks and joins.
#[kernel]
pub fn fib(scope: Scope, n: u32, total: SliceMut<u32>) {
    scope.recurse(
        n,
        async |tasks: Tasks<u32, u32>, n: u32| {
            if n < 2 {
                return n;
            }
            let (a, b) = tasks.join(n - 1, n - 2).await;
            a + b
        },
        move |value| _ = total.at(0).fetch_add(value, Ordering::Relaxed),
    );
}

/// Adds 1, and panics if that makes `fatal`.
#[kernel]
pub fn count_to(counter: SliceMut<u32>, fatal: u32) {
    assert!(counter.at(0).fetch_add(1, Ordering::Relaxed) + 1 != fatal, "the count was reached");
}

/// The same in a child.
#[kernel]
pub fn count_to_in_child(scope: Scope, counter: SliceMut<u32>, fatal: u32) {
    launch!(scope, count_to<<<1, 1, 0, FireAndForget>>>(counter, fatal));
}

/// Adds a task to the list.
#[kernel]
pub fn push(list: Worklist<u32>) {
    list.push(1);
}

#[inline(always)]
fn churn(rounds: u32) -> u32 {
    (0..rounds).fold(1_u32, |value, round| (value ^ round).wrapping_mul(0x9e37_79b1).rotate_left(7))
}

/// Takes a time in proportion to `rounds`.
#[kernel]
pub fn busy(rounds: u32, out: SliceMut<u32>) {
    out.set(0, churn(rounds));
}

/// The same, and then a loop.
#[kernel]
pub fn busy_then_loop(scope: Scope, rounds: u32, out: SliceMut<u32>) {
    let value = churn(rounds);
    scope.for_each(0..out.len(), move |at| out.set(at, value));
}

/// The same, and then a launch.
#[kernel]
pub fn busy_then_launch(scope: Scope, rounds: u32, out: SliceMut<u32>) {
    out.set(0, churn(rounds));
    launch!(scope, count<<<1, 1, 0, Tail>>>(out));
}

/// Notes the value at `flag`, sets `started`, and notes the first other value that it finds within some seconds.
///
/// Both must be addresses of live words. As numbers, they put the kernel in no order with copies of those.
#[kernel]
pub fn watch(flag: u64, started: u64, seen: SliceMut<u32>) {
    // SAFETY: the only caller passes live words.
    let [flag, started] =
        [flag, started].map(|word| unsafe { SliceMut::from_raw_parts(word as *mut u32, 1) });
    let load = || flag.at(0).load(Ordering::Relaxed);
    let first = load();
    seen.set(0, first);
    thread::device_fence();
    started.set(0, 1);
    seen.set(1, (0..20_000_000).map(|_| load()).find(|&value| value != first).unwrap_or(first));
}

/// Reverses `data` through dynamic shared memory, and has a static array too.
#[kernel]
pub fn reverse(data: SliceMut<u32>) {
    let (staged, len) = (shared::dynamic::<u32>(), shared_array![u32; 4]);
    let own = || (thread::thread_idx_x()..data.len()).step_by(thread::block_threads() as usize);
    if thread::first_in_block() {
        len.set(0, data.len());
    }
    own().for_each(|at| staged.set(at, data.get(at)));
    thread::sync_threads();
    own().for_each(|at| data.set(at, staged.get(len.get(0) - 1 - at)));
}
