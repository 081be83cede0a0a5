//! What a device is.

use std::fmt;

/// What runs the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// An NVIDIA GPU.
    Cuda,
    /// This machine's processors, under the same launch rules.
    Cpu,
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cuda => "cuda",
            Self::Cpu => "cpu",
        })
    }
}

/// A description of a [`Device`](crate::Device). What only a GPU has is `None` on the CPU.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// What runs the kernels.
    pub backend: Backend,
    /// The product's name.
    pub name: String,
    /// The GPU's number.
    pub ordinal: Option<u32>,
    /// The newest CUDA that the driver supports, as (major, minor).
    pub driver_version: Option<(u32, u32)>,
    /// As (major, minor).
    pub compute_capability: Option<(u32, u32)>,
    /// What grids that fill the device are sized by.
    pub multiprocessors: u32,
    /// All of the GPU's memory.
    pub memory_bytes: Option<u64>,
    /// How many device launches may be pending at once.
    pub pending_limit: u32,
    /// The size of the heap that kernels allocate from.
    pub heap_bytes: u64,
}
