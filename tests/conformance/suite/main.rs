//! Every promise of dynpar, as `area::case/cpu` and `area::case/cuda`.
//!
//! Without a GPU the `cuda` cases are ignored, or fail if `DYNPAR_REQUIRE_GPU=1`. A case is stopped
//! after 15 seconds on a GPU and 120 on the CPU, or after `DYNPAR_CASE_SECONDS`.

#[macro_use]
mod harness;
mod cases;

fn main() -> std::process::ExitCode {
    harness::main(cases::AREAS)
}
