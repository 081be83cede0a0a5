//! A plain Rust-CUDA kernel, and a dynpar kernel that launches it.

use cuda_std::thread;
use dynpar_device::{FireAndForget, Grid, Scope, Slice, SliceMut, Tail, foreign_kernel, launch};

/// Writes `factor * input[i]` to `output[i]`. It knows nothing of dynpar.
///
/// # Safety
///
/// `output` must have room for as many elements as `input`.
#[cuda_std::kernel]
#[allow(improper_ctypes_definitions)]
pub unsafe fn scale(input: &[f32], factor: f32, output: *mut f32) {
    let index = thread::index_1d() as usize;
    if let Some(value) = input.get(index) {
        // SAFETY: the caller's promise. Each thread has an element of its own.
        unsafe { output.add(index).write(factor * value) };
    }
}

/// Scales each row by the square root of its length, with a child grid of [`scale`] for each row.
/// Then it leaves the sum of `output` in `total`.
#[dynpar_device::kernel]
pub fn scale_rows(
    scope: Scope,
    starts: Slice<u32>,
    input: Slice<f32>,
    output: SliceMut<f32>,
    total: SliceMut<f32>,
) {
    let row = thread::index_1d();
    if row + 1 < starts.len() {
        let range = starts.get(row)..starts.get(row + 1);
        let (from, to) = (input.slice(range.clone()), output.slice(range));
        let factor = cuda_std::GpuFloat::sqrt(from.len() as f32);

        // Rust-CUDA passes a slice as two parameters.
        let child = foreign_kernel!(scale(input: *const f32, len: usize, factor: f32, output: *mut f32));
        let args = (from.as_ptr(), from.len() as usize, factor, to.as_ptr());
        // SAFETY: these are its parameters, the rows are equally long, and the host's few rows fit in
        // the pending-launch limit.
        let launched = unsafe { scope.launch_foreign(child, Grid::for_len(from.len()), FireAndForget, args) };
        assert!(launched.is_ok());
    }
    if thread::first() {
        launch!(scope, add_up<<<1, 1, 0, Tail>>>(output, total));
    }
}

/// As a tail launch, it starts once every [`scale`] is complete.
#[dynpar_device::kernel]
fn add_up(values: SliceMut<f32>, total: SliceMut<f32>) {
    total.set(0, (0..values.len()).map(|at| values.get(at)).sum());
}
