//! Runs CUDA-style grids, and the grids they launch, on the CPU.
