//! Launches the product of a sparse matrix and a vector.

use dynpar::Grid;
use pyo3::prelude::*;
use sparse_kernels::spmv::{ENTRIES_PER_PLACE, SPAN, WARPS, spmv};

use crate::call::{Array, Call, Place, run};

/// Starts y = A·x. Each element of `y` must be 0.
#[pyfunction]
pub fn launch_spmv(
    py: Python,
    place: Place,
    offsets: Array,
    indices: Array,
    values: Array,
    x: Array,
    y: Array,
) -> PyResult<()> {
    run(py, || {
        // SAFETY: the Python half passes its framework's current stream, and arrays of these types
        // that are on that stream's device.
        let (offsets, indices, values, x, y, mut call) = unsafe {
            let mut call = Call::new(place)?;
            (
                call.read(offsets)?,
                call.read(indices)?,
                call.read(values)?,
                call.read(x)?,
                call.write(y)?,
                call,
            )
        };
        let warps = (indices.len() / ENTRIES_PER_PLACE + y.len()).div_ceil(SPAN);
        call.launch::<spmv>(Grid::new(warps.div_ceil(WARPS), 32 * WARPS), (offsets, indices, values, x, y))
    })
}
