//! The shape of a launch, and the rules that it must meet.

use super::error::LaunchError;
use super::kernel_info::KernelInfo;
use crate::sys::RawGrid;

/// The most threads in a block.
pub const MAX_BLOCK_THREADS: u32 = 1024;

/// The most dynamic shared memory for a block: CUDA's 48 KiB, less what the runtime keeps there.
pub const MAX_SHARED_BYTES: u32 = 48 * 1024 - 128;

/// A size or an index in three dimensions. A number or a pair converts to one, padded with 1s.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim3 {
    /// The dimension that varies fastest.
    pub x: u32,
    /// The second.
    pub y: u32,
    /// The third.
    pub z: u32,
}

impl Dim3 {
    /// From its parts.
    #[inline(always)]
    pub const fn new(x: u32, y: u32, z: u32) -> Self {
        Self { x, y, z }
    }

    /// `x × y × z`, or `u64::MAX` if that is less.
    #[inline(always)]
    pub const fn volume(self) -> u64 {
        (self.x as u64 * self.y as u64).saturating_mul(self.z as u64)
    }
}

impl From<u32> for Dim3 {
    #[inline(always)]
    fn from(x: u32) -> Self {
        Self::new(x, 1, 1)
    }
}

impl From<(u32, u32)> for Dim3 {
    #[inline(always)]
    fn from((x, y): (u32, u32)) -> Self {
        Self::new(x, y, 1)
    }
}

impl From<(u32, u32, u32)> for Dim3 {
    #[inline(always)]
    fn from((x, y, z): (u32, u32, u32)) -> Self {
        Self::new(x, y, z)
    }
}

impl From<Dim3> for [u32; 3] {
    #[inline(always)]
    fn from(dim: Dim3) -> Self {
        [dim.x, dim.y, dim.z]
    }
}

/// The blocks, threads and dynamic shared memory of a launch.
///
/// ```
/// use dynpar_device::Grid;
///
/// assert_eq!(Grid::for_len(1000), Grid::new(4, 256));
/// assert_eq!(Grid::covering([0.5; 1000].len()), Grid::new(4, 256));
/// assert_eq!(Grid::new((8, 8), (16, 16)).with_shared_bytes(1024).shared_bytes, 1024);
/// ```
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Grid {
    /// The blocks in the grid. None is no error: nothing runs.
    pub blocks: Dim3,
    /// The threads in each block.
    pub threads: Dim3,
    /// The dynamic shared memory of each block.
    pub shared_bytes: u32,
}

impl Grid {
    /// `blocks` blocks of `threads` threads.
    #[inline(always)]
    pub fn new(blocks: impl Into<Dim3>, threads: impl Into<Dim3>) -> Self {
        Self { blocks: blocks.into(), threads: threads.into(), shared_bytes: 0 }
    }

    /// Enough blocks of 256 threads to give each of `len` items a thread.
    #[inline(always)]
    pub fn for_len(len: u32) -> Self {
        Self::new(len.div_ceil(256), 256)
    }

    /// [`for_len`](Self::for_len) for a `usize`, such as a buffer's length on the host. Threads are numbered in a
    /// `u32`, so a launch for more than `u32::MAX` items fails with [`LaunchError::GridTooLarge`].
    #[inline(always)]
    pub fn covering(len: usize) -> Self {
        u32::try_from(len).map_or(Self::new(u32::MAX, 256), Self::for_len)
    }

    /// The same grid with `bytes` of dynamic shared memory for each block.
    #[inline(always)]
    #[must_use]
    pub const fn with_shared_bytes(mut self, bytes: u32) -> Self {
        self.shared_bytes = bytes;
        self
    }

    /// Whether it has no blocks.
    #[inline(always)]
    pub const fn is_empty(&self) -> bool {
        self.blocks.x == 0 || self.blocks.y == 0 || self.blocks.z == 0
    }

    #[inline(always)]
    pub(crate) fn raw(self) -> RawGrid {
        RawGrid { blocks: self.blocks.into(), threads: self.threads.into(), shared_bytes: self.shared_bytes }
    }

    /// Applies the rules that host and device launches share.
    #[doc(hidden)]
    #[inline(always)]
    pub fn check(&self, kernel: &KernelInfo, architecture: u16) -> Result<(), LaunchError> {
        let (blocks, threads) = (self.blocks, self.threads);
        let too_wide = threads.x > MAX_BLOCK_THREADS || threads.y > MAX_BLOCK_THREADS || threads.z > 64;
        let volume = threads.x.wrapping_mul(threads.y).wrapping_mul(threads.z);
        if blocks.x > i32::MAX as u32 || blocks.y > 0xffff || blocks.z > 0xffff {
            Err(LaunchError::GridTooLarge)
        } else if too_wide || volume > MAX_BLOCK_THREADS {
            Err(LaunchError::BlockTooLarge)
        } else if volume == 0 {
            Err(LaunchError::EmptyBlock)
        } else if volume > kernel.max_threads {
            Err(LaunchError::PastLaunchBounds)
        } else if self.shared_bytes > MAX_SHARED_BYTES {
            Err(LaunchError::TooMuchSharedMemory)
        } else if kernel.min_architecture > architecture {
            Err(LaunchError::Architecture)
        } else {
            Ok(())
        }
    }
}
