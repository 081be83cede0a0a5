//! The demos' host code: a driver for each workload, the harness that times and checks them, and
//! the readers of their inputs. The binaries, the tests and the benchmarks all run these drivers.
//!
//! ```
//! use dynpar_demos::harness::{self, Strategy};
//! use dynpar_demos::input::GraphSpec;
//! use dynpar_demos::{KERNELS, bfs::Bfs};
//!
//! let module = dynpar::Device::cpu().load(&KERNELS)?;
//! let graph = "path:4".parse::<GraphSpec>()?.graph(1, Default::default())?;
//! let run = harness::verify(&mut Bfs::new(&module, graph, Some(0))?, Strategy::Dynamic)?;
//! assert_eq!(run.output, [0, 1, 2, 3]);
//! # Ok::<(), harness::Error>(())
//! ```

pub mod bezier;
pub mod bfs;
mod canvas;
pub mod doctor;
pub mod fanout;
pub mod fib;
pub mod harness;
pub mod hello;
pub mod mandelbrot;
pub mod pagerank;
pub mod quadtree;
pub mod queens;
pub mod quicksort;
mod search;
pub mod spmv;
pub mod sssp;
mod tree;
pub mod triangles;
pub mod uts;
mod vertex_csv;

#[doc(inline)]
pub use dynpar_inputs as input;

/// The kernels of every demo.
pub static KERNELS: dynpar::Image = dynpar::include_kernels!("dynpar-kernels");
