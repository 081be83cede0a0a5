//! Every workload in every strategy, on both back ends.
//!
//! A case runs as `NAME/cpu`, on small inputs, and as `NAME/cuda`. With no GPU the latter is ignored,
//! or fails if `DYNPAR_REQUIRE_GPU=1`. The cases in `real_files` need `DYNPAR_DATA_DIR`.

/// A case for each of some functions of a `&Target` that panic on failure.
macro_rules! cases {
    ($($case:ident),* $(,)?) => {
        [$(crate::target::on_both(
            format!("{}::{}", module_path!().trim_start_matches("workloads::"), stringify!($case)),
            $case,
        )),*].into_iter().flatten().collect::<Vec<_>>()
    };
}

mod bezier;
mod launches;
mod mandelbrot;
mod pagerank;
mod quadtree;
mod quicksort;
mod real_files;
mod searches;
mod spmv;
mod target;
mod trees;
mod triangles;

use libtest_mimic::{Arguments, Trial};

/// Each module's cases.
const MODULES: &[fn() -> Vec<Trial>] = &[
    bezier::trials,
    launches::trials,
    mandelbrot::trials,
    pagerank::trials,
    quadtree::trials,
    quicksort::trials,
    real_files::trials,
    searches::trials,
    spmv::trials,
    trees::trials,
    triangles::trials,
];

fn main() {
    libtest_mimic::run(&Arguments::from_args(), MODULES.iter().flat_map(|trials| trials()).collect()).exit();
}
