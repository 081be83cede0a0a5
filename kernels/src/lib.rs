//! The demos' kernels: a module for each workload, with a kernel for each strategy.

#![no_std]

pub mod bezier;
pub mod bfs;
#[doc(hidden)]
pub mod doctor;
pub mod fanout;
pub mod fib;
pub mod hello;
pub mod mandelbrot;
pub mod pagerank;
pub mod quadtree;
pub mod queens;
pub mod quicksort;
pub mod search;
pub mod spmv;
pub mod sssp;
#[doc(hidden)]
pub mod step_costs;
pub mod tiles;
pub mod tree;
pub mod triangles;
pub mod uts;

/// The `naive` strategies launch a child grid for each item with more elements than this.
pub const NAIVE_THRESHOLD: u32 = 32;
