//! The kernels of `dynpar_sparse`.

#![no_std]

pub mod bfs;
pub mod cells;
mod halves;
pub mod integers;
pub mod reductions;
pub mod segments;
pub mod spmv;
