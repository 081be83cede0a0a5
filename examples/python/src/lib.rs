//! The native half of `dynpar_sparse`.
//!
//! It takes bare addresses, so it is private to the package, whose Python half checks each array.

mod call;

use dynpar::{Grid, Image, Limits, Worklist};
use dynpar_kernels::{bfs::Bfs, search, spmv};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError};
use pyo3::prelude::*;

use call::{Array, Call, Place};

static KERNELS: Image = dynpar::include_kernels!("dynpar-kernels");

/// These kernels queue a handful of launches at most, and a search ends by itself.
const LIMITS: Limits = Limits::new().queue_capacity(4096).max_levels(u32::MAX).max_tail_chain(u32::MAX);

const SPMV_THREADS: u32 = 128;

pyo3::create_exception!(dynpar_sparse, DynparError, PyRuntimeError, "A kernel or the CUDA driver failed.");

/// Runs `work` while other Python threads go on, and turns its error into an exception.
fn run(py: Python, work: impl FnOnce() -> dynpar::Result<()> + Send) -> PyResult<()> {
    py.detach(work).map_err(|error| match error {
        dynpar::Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
        _ => DynparError::new_err(error.to_string()),
    })
}

/// Starts y = A·x.
#[pyfunction]
fn launch_spmv(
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
        let (call, a, x, y) = unsafe {
            let mut call = Call::new(place)?;
            let (offsets, indices, values) = (call.read(offsets)?, call.read(indices)?, call.read(values)?);
            let (x, y) = (call.read(x)?, call.write(y)?);
            (call, spmv::Csr { offsets, indices, values }, x, y)
        };
        let grid = Grid::new(y.len().div_ceil(SPMV_THREADS), SPMV_THREADS);
        call.launch::<spmv::dynamic>(grid, (a, x, y))
    })
}

/// How many 64-bit words of scratch memory a search of this many vertices needs.
#[pyfunction]
fn bfs_scratch_words(vertices: u32) -> u64 {
    Worklist::<u32>::storage_words(vertices)
}

/// Starts a search. Each of `levels` must be -1, and each word of `scratch` 0.
#[pyfunction]
fn launch_bfs(
    py: Python,
    place: Place,
    offsets: Array,
    targets: Array,
    source: u32,
    levels: Array,
    scratch: Array,
) -> PyResult<()> {
    run(py, || {
        // SAFETY: as for `launch_spmv`. The scratch memory is new, zeroed and of the size asked for.
        let (call, bfs, frontier) = unsafe {
            let mut call = Call::new(place)?;
            let graph = search::Graph { offsets: call.read(offsets)?, targets: call.read(targets)? };
            let levels = call.write(levels)?;
            let frontier = Worklist::from_storage(call.write(scratch)?, levels.len());
            (call, Bfs { graph, levels }, frontier)
        };
        call.launch::<search::dynamic<Bfs>>(Grid::new(1, 1), (bfs, frontier, source))
    })
}

/// Waits for all calls so far, and raises `DynparError` if a kernel of theirs failed.
#[pyfunction]
fn synchronize(py: Python) -> PyResult<()> {
    run(py, call::synchronize)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{DynparError, bfs_scratch_words, launch_bfs, launch_spmv, synchronize};
}
