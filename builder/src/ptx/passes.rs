//! The changes that the builder makes to PTX, in order.
//!
//! What depends on the architecture comes later, in [`Ptx::render`](super::Ptx::render): launch bounds, the
//! removal of kernels that need a later GPU, and the entries that limit registers.

use dynpar_toolkit::ptx::avoid_ptxas_faults;

use super::{builtins, dead_ends, foreign, lines, shared_arrays, shuffles, symbols, teams};

type Pass = fn(&str) -> String;

/// Each module says what its pass is for.
const PASSES: [Pass; 10] = [
    lines::hide,
    symbols::export,
    builtins::supply,
    foreign::declare_entries,
    shared_arrays::hoist,
    shuffles::fold_all,
    dead_ends::forget,
    teams::tell,
    avoid_ptxas_faults,
    lines::reveal,
];

/// For a kernel crate's PTX, or what `from_ptx` was given.
pub fn on_main_input(ptx: &str) -> String {
    PASSES.iter().fold(ptx.to_owned(), |ptx, pass| pass(&ptx))
}

/// For what `link_ptx` was given.
pub fn on_linked_input(ptx: &str) -> String {
    avoid_ptxas_faults(ptx)
}
