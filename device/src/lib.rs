//! What a dynpar kernel calls: device-side launch, nested loops, and the GPU's primitives.
//!
//! A kernel is a function marked [`#[kernel]`](macro@kernel). The same source runs on a GPU and on
//! the CPU back end. One whose first parameter is a [`Scope`] can start more work, at five levels:
//!
//! | to run | call |
//! | --- | --- |
//! | this grid, on this stream | [`launch!`] |
//! | a body for each index of a range that the kernel has just found | [`Scope::for_each`], [`Scope::reduce`] |
//! | the same for segments whose rows have several columns | [`Scope::reduce_segments`], [`Scope::for_each_in_segments`] |
//! | tasks that make more tasks, level by level | [`Worklist`] |
//! | a problem that splits, and whose answers combine | [`Scope::recurse`] |
//! | loops over ranges, one after another and again until done | [`Scope::steps`] |
//!
//! ```
//! use dynpar_device::prelude::*;
//!
//! #[kernel]
//! fn row_sums(scope: Scope, starts: Slice<u32>, values: Slice<f32>, sums: SliceMut<f32>) {
//!     let row = thread::index_1d();
//!     if row < sums.len() {
//!         let entries = starts.get(row)..starts.get(row + 1);
//!         scope.reduce(entries, move |at| values.get(at), Sum, move |sum| sums.set(row, sum));
//!     }
//! }
//!
//! let gpu = dynpar::Device::cpu();
//! let (starts, values) = (gpu.upload(&[0, 2, 5002])?, gpu.upload(&[1.0; 5002])?);
//! let mut sums = gpu.zeros::<f32>(2)?;
//! let module = gpu.load(&dynpar::Image::cpu_only())?;
//! module.launch::<row_sums>(Grid::for_len(2), (&starts, &values, &mut sums))?.wait()?;
//! assert_eq!(sums.to_vec()?, [2.0, 5000.0]);
//! # Ok::<(), dynpar::Error>(())
//! ```

#![cfg_attr(target_arch = "nvptx64", no_std)]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(asm_experimental_arch, link_llvm_intrinsics),
    allow(internal_features)
)]
#![cfg_attr(all(target_arch = "nvptx64", not(feature = "rust-cuda")), feature(abi_ptx))]
#![cfg_attr(
    all(target_arch = "nvptx64", feature = "rust-cuda"),
    feature(allow_internal_unstable, linkage, rustc_attrs)
)]

extern crate self as dynpar_device;

// Each of these uses only those before it in `tests/layers.rs`.
#[doc(hidden)]
pub mod abi;
mod admission;
pub mod atomic;
pub mod block;
mod children;
mod forks;
pub mod grid;
pub mod math;
mod memory;
#[doc(hidden)]
pub mod print;
mod ranges;
mod reduction;
mod runtime;
pub mod shared;
mod sharing;
mod slice;
mod steps;
mod sys;
pub mod thread;
mod tuning;
pub mod warp;
mod worklist;

#[doc(inline)]
pub use abi::{
    Access, ArgList, ArgVisitor, Dim3, Grid, KernelArg, LaunchError, MAX_BLOCK_THREADS, MAX_SHARED_BYTES,
    StreamKind,
};
pub use bytemuck::{self, Pod, Zeroable};
pub use children::attributes::{DeviceAttribute, KernelAttributes};
pub use children::foreign::ForeignKernel;
pub use children::stream::{BlockStream, Event, FireAndForget, LaunchStream, OrderedStream, Stream, Tail};
pub use children::transfer::Source;
pub use dynpar_macros::{KernelArg, kernel, launch, println, try_launch};
pub use forks::Tasks;
pub use ranges::Remainder;
pub use reduction::{ArgMax, ArgMin, Max, Min, Reducer, Reduction, ReproducibleSum, Sum};
pub use runtime::Scope;
pub use runtime::kernel::{HostKernel, Kernel};
pub use shared::Shared;
pub use slice::{Cached, Slice, SliceMut, allow_race};
pub use steps::{InnerLoop, StepScope, Steps};
pub use worklist::{Bucket, Frontier, Level, Worklist};

/// What the macros' expansions and the host crate need beside [`abi`].
#[doc(hidden)]
pub mod __private {
    pub use crate::admission::{Drain, enter};
    pub use crate::runtime::kernel::{ParamsOf, argument_layout, name_of};
    pub use crate::tuning::DRAIN_THREADS;
}

/// What most kernels need. Import [`println!`] by name, since it shares one with `std`'s.
pub mod prelude {
    pub use crate::atomic::Ordering;
    pub use crate::{
        ArgMax, ArgMin, BlockStream, Cached, FireAndForget, Grid, KernelArg, Level, Max, Min,
        ReproducibleSum, Scope, Shared, Slice, SliceMut, Steps, Sum, Tail, Tasks, Worklist, allow_race,
        block, kernel, launch, math, shared, shared_array, thread, try_launch, warp,
    };
}
