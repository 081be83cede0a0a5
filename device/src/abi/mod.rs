//! The plain layouts that kernels, the macros, the builder and the host crate agree on.
//!
//! Users find their part of it at the crate's root. The rest may change between releases.
//!
//! # How the host runs a kernel
//!
//! Every entry takes one [`Params`]. For each launch the host supplies a fresh [`Outcome`].
//!
//! * A kernel without a `Scope` is launched with a null arena. Its outcome is worth reading only
//!   if the alarm was raised.
//! * A kernel with a `Scope` also needs an [`Arena`] and a budget of pending-launch slots, neither
//!   shared with a launch that can run at the same time.
//! * If it can launch, the host launches the drain right behind it, on the same stream and with the
//!   same header, as one block of `DRAIN_THREADS` threads. That issues whatever was queued, completes
//!   the outcome, and leaves the arena clean for the next launch.
//! * If it has only loops, its header is [`undrained`](Header::undrained). Then it keeps all its
//!   counters in the outcome, and raises the alarm if it launches a child grid.

mod arena;
mod arg;
mod block_context;
mod board;
mod config;
mod elements;
mod error;
mod fingerprint;
mod frame;
mod header;
mod kernel_info;
mod outcome;
mod parameter;
mod record;
mod stream_kind;

pub use arena::*;
pub use arg::*;
pub(crate) use block_context::*;
pub(crate) use board::*;
pub use config::*;
pub use elements::*;
pub use error::*;
pub use fingerprint::*;
pub(crate) use frame::*;
pub use header::*;
pub use kernel_info::*;
pub use outcome::*;
pub use parameter::*;
pub(crate) use record::*;
pub use stream_kind::*;

pub use crate::sys::{Entry, marker};
