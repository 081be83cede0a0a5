//! Atomics and maths.

use core::ops::{Add, Mul};

use dynpar_device::Pod;
use dynpar_device::atomic::{Atomic, Integer, Scalar};
use dynpar_device::math::Float;
use dynpar_device::prelude::*;

use crate::bump;

#[inline(always)]
fn contend<T: Scalar + Add<Output = T>, const SHARED: bool>(
    cell: impl Fn(u32) -> Atomic<T, SHARED>,
    value: T,
) {
    cell(0).fetch_add(value, Ordering::Relaxed);
    cell(1).fetch_min(value, Ordering::AcqRel);
    cell(2).fetch_max(value, Ordering::SeqCst);
    let mut seen = cell(3).load(Ordering::Acquire);
    while let Err(found) = cell(3).compare_exchange(seen, seen + value, Ordering::Release) {
        seen = found;
    }
    cell(5).fetch_add(cell(4).swap(value, Ordering::Relaxed), Ordering::Relaxed);
}

/// One block contends for `cells[0..6]`, and for a copy of `cells[6..12]` in shared memory.
#[kernel(instances(<u32>, <i32>, <u64>, <i64>, <f32>, <f64>))]
pub fn arithmetic<T: Scalar + Add<Output = T>>(values: Slice<T>, cells: SliceMut<T>) {
    let (own, local) = (thread::index_1d(), shared_array![T; 6]);
    if own < 6 {
        local.set(own, cells.get(6 + own));
    }
    thread::sync_threads();
    contend(|at| cells.at(at), values.get(own));
    contend(|at| local.at(at), values.get(own));
    thread::sync_threads();
    if own < 6 {
        cells.set(6 + own, local.get(own));
    }
}

#[kernel(instances(<u32>, <i64>))]
pub fn bitwise<T: Integer>(values: Slice<[T; 3]>, cells: SliceMut<T>) {
    let [and, or, xor] = values.get(thread::index_1d());
    cells.at(0).fetch_and(and, Ordering::Relaxed);
    cells.at(1).fetch_or(or, Ordering::Relaxed);
    cells.at(2).fetch_xor(xor, Ordering::Relaxed);
}

/// Each block writes its part, and the last to arrive adds up all of them in `state[1]`.
#[kernel]
pub fn last_block_sums(with_fences: bool, parts: SliceMut<u32>, state: SliceMut<u32>) {
    parts.set(thread::index_1d(), thread::index_1d());
    thread::sync_threads();
    let is_last = thread::first_in_block() && {
        let before = if with_fences {
            thread::device_fence();
            let before = bump(state, 0);
            thread::device_fence();
            before
        } else {
            state.at(0).fetch_add(1, Ordering::AcqRel)
        };
        before + 1 == thread::grid_dim_x()
    };
    if thread::sync_threads_or(is_last) {
        let own = (thread::thread_idx_x()..parts.len()).step_by(thread::block_dim_x() as usize);
        state.at(1).fetch_add(own.map(|at| parts.get(at)).sum(), Ordering::Relaxed);
    }
}

/// Each thread publishes a value, then looks at other threads'. Counts `[flags seen, values missing]`.
#[kernel]
pub fn publish(values: SliceMut<u32>, flags: SliceMut<u32>, counts: SliceMut<u32>) {
    let own = thread::index_1d();
    values.set(own, 1);
    flags.at(own).store(1, Ordering::Release);
    for other in (0..8).map(|nth| (own + nth * 4099) % flags.len()) {
        if flags.at(other).load(Ordering::Acquire) == 1 {
            bump(counts, 1 - values.get(other));
        }
    }
}

pub const FUNCTIONS: usize = 10;

#[inline(always)]
pub fn evaluate<F: Float + Add<Output = F> + Mul<Output = F>>([x, y]: [F; 2]) -> [F; FUNCTIONS] {
    use math::{ceil, cos, exp, floor, fma, log, pow, sin, sqrt};
    [sqrt(x), fma(x, y, x), x * y + x, floor(x), ceil(x), exp(y), log(x), sin(x), cos(x), pow(x, y)]
}

#[kernel(instances(<f32>, <f64>))]
pub fn maths<F: Pod + Float + Add<Output = F> + Mul<Output = F>>(
    inputs: Slice<[F; 2]>,
    out: SliceMut<[F; FUNCTIONS]>,
) {
    if thread::index_1d() < inputs.len() {
        out.set(thread::index_1d(), evaluate(inputs.get(thread::index_1d())));
    }
}
