//! Launches a breadth-first search.

use dynpar::{Grid, Worklist};
use pyo3::prelude::*;
use sparse_kernels::bfs::bfs;

use crate::call::{Array, Call, Place, run};

/// How many 64-bit words of scratch memory a search of this many vertices needs.
#[pyfunction]
pub fn bfs_scratch_words(vertices: u32) -> u64 {
    Worklist::<u32>::storage_words(vertices)
}

/// Starts a search. Each of `levels` must be -1, and each word of `scratch` 0.
#[pyfunction]
pub fn launch_bfs(
    py: Python,
    place: Place,
    offsets: Array,
    targets: Array,
    source: u32,
    levels: Array,
    scratch: Array,
) -> PyResult<()> {
    run(py, || {
        // SAFETY: the Python half passes its framework's current stream, and arrays of these types that are on that
        // stream's device. The scratch memory is new, zeroed and of the size asked for.
        let (args, mut call) = unsafe {
            let mut call = Call::new(place)?;
            let levels = call.write(levels)?;
            let frontier = Worklist::from_storage(call.write(scratch)?, levels.len());
            ((call.read(offsets)?, call.read(targets)?, source, levels, frontier), call)
        };
        call.launch::<bfs>(Grid::new(1, 1), args)
    })
}
