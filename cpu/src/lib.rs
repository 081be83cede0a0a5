//! Runs CUDA-style grids, and the grids they launch, on the CPU.
//!
//! A [`Machine`] spreads blocks over the cores. The threads of a block are coroutines on one
//! operating-system thread, and switch where they wait for each other; under a seed, also at atomics.
//! Kernels reach their indices, barriers, shared memory and child launches through [`thread`].
//!
//! Where a GPU would hang or go wrong in silence, the run ends with a [`Fault`]. The crate also holds the checker
//! behind `dynpar`'s `Device::cpu_checked`.
//!
//! ```
//! use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
//! use dynpar_cpu::{Launch, Machine, thread};
//!
//! static SUM: AtomicU32 = AtomicU32::new(0);
//!
//! fn add_index(_params: *const u8) {
//!     SUM.fetch_add(thread::thread_idx()[0], Relaxed);
//! }
//!
//! let launch = Launch {
//!     entry: add_index,
//!     blocks: [2, 1, 1],
//!     threads: [4, 1, 1],
//!     shared_bytes: 0,
//!     params: Vec::new(),
//!     name: "add_index",
//! };
//! // SAFETY: the entry reads no parameters.
//! unsafe { Machine::new().run(&[launch]) }?;
//! assert_eq!(SUM.load(Relaxed), 12);
//! # Ok::<(), dynpar_cpu::Fault>(())
//! ```

mod block;
#[doc(hidden)]
pub mod check;
mod choices;
mod fault;
mod grid;
mod launch;
mod leaders;
mod machine;
mod panic;
mod status;
pub mod thread;

pub use block::MAX_LARGE_SHARED_BYTES;
pub use check::{AccessKind, Element, Place, Race};
pub use fault::{Cause, Fault};
pub use launch::{Entry, Launch, Stream};
pub use machine::{DEFAULT_PENDING_LIMIT, MAX_COOPERATIVE_THREADS, Machine, Mode};
pub use panic::Panicked;
