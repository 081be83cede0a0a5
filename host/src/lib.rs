//! CUDA dynamic parallelism for Rust: load, link and launch kernels that launch kernels.
//!
//! Open a [`Device`], [`load`](Device::load) an [`Image`] of kernels, put data in [`Buffer`]s and
//! [`launch`](Module::launch). [`Launch::wait`] returns once the grid and all its descendants are
//! complete, with a [`Report`] of what ran or an [`Error`] that says what did not.
//!
//! ```
//! use dynpar::{Device, Grid, Image};
//! use dynpar_device::{FireAndForget, Scope, SliceMut, kernel, launch, thread};
//!
//! #[kernel]
//! fn parent(scope: Scope, squares: SliceMut<u32>) {
//!     launch!(scope, child<<<1, squares.len(), 0, FireAndForget>>>(squares));
//! }
//!
//! #[kernel]
//! fn child(squares: SliceMut<u32>) {
//!     let index = thread::index_1d();
//!     squares.set(index, index * index);
//! }
//!
//! # fn main() -> dynpar::Result<()> {
//! // With the kernels in a crate of their own: `Device::auto()` and `include_kernels!("kernels")`.
//! let gpu = Device::cpu();
//! let module = gpu.load(&Image::cpu_only())?;
//! let mut squares = gpu.zeros::<u32>(4)?;
//! let report = module.launch::<parent>(Grid::new(1, 1), (&mut squares,))?.wait()?;
//! assert_eq!(squares.to_vec()?, [0, 1, 4, 9]);
//! assert_eq!(report.child_grids(), 1);
//! # Ok(())
//! # }
//! ```
//!
//! The NVIDIA driver is opened at run time, so a program starts without one. That holds for the
//! program's own calls to [`cust`] too, which need [`Device::make_current`] first on each thread.

mod args;
mod backend;
mod buffer;
mod copy;
mod device;
mod error;
mod failure;
mod foreign;
mod graph;
mod image;
mod info;
mod launch;
mod limits;
mod module;
mod pinned;
mod report;
mod runtime;
mod stream;
mod trace;
mod worklist;

pub use args::{IntoArg, IntoArgs, Plain};
pub use buffer::Buffer;
pub use bytemuck::{self, Pod, Zeroable};
pub use copy::{CopySource, CopyTarget};
pub use cust;
pub use device::Device;
pub use dynpar_cpu::{AccessKind, Cause as FaultCause, Element, Fault, Place, Race};
pub use dynpar_device::{
    Cached, Dim3, Grid, HostKernel, Kernel, KernelArg, LaunchError, Slice, SliceMut, StreamKind, Worklist,
};
pub use dynpar_toolkit::Archive;
pub use error::{Error, Result};
pub use failure::{FailedLaunch, KernelPanic};
pub use foreign::ForeignArg;
pub use graph::Graph;
pub use image::{Image, ImageKernel};
pub use info::{Backend, DeviceInfo};
pub use launch::{Launch, Launcher};
pub use limits::Limits;
pub use module::{Module, Route};
pub use pinned::Pinned;
pub use report::{GridCount, Report};
pub use stream::Stream;
pub use trace::{Trace, TracedGrid};
pub use worklist::WorklistBuffer;

#[doc(hidden)]
pub mod __private {
    pub use crate::image::{Built, BuiltKernel};
}
