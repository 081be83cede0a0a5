//! The native half of `dynpar_sparse`.
//!
//! It takes bare addresses, so it is private to the package, whose Python half checks each array.

mod bfs;
mod call;
mod segments;
mod spmv;

use dynpar::{Image, Limits};

static KERNELS: Image = dynpar::include_kernels!("sparse-kernels");

/// These kernels queue a handful of launches at most, and a search ends by itself.
const LIMITS: Limits = Limits::new().queue_capacity(4096).max_levels(u32::MAX).max_tail_chain(u32::MAX);

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        bfs::{bfs_scratch_words, launch_bfs},
        call::{DynparError, synchronize},
        segments::{Dtype, Mode, launch_reduce, launch_spread},
        spmv::launch_spmv,
    };
}
