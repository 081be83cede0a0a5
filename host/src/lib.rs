//! CUDA dynamic parallelism for Rust: load, link and launch kernels that launch kernels.
