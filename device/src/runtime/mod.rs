//! What every running kernel has: its block's context, a way to fail, and a heap.

pub mod context;
pub mod failure;
#[cfg(any(test, all(target_arch = "nvptx64", not(feature = "rust-cuda"))))]
mod heap;
pub mod kernel;
#[cfg_attr(not(target_arch = "nvptx64"), path = "panic/cpu.rs")]
#[cfg_attr(target_arch = "nvptx64", path = "panic/gpu.rs")]
mod panic;
mod scope;
#[cfg(not(target_arch = "nvptx64"))]
mod spread;

pub use panic::{fail, out_of_bounds};
pub use scope::Scope;
#[cfg(not(target_arch = "nvptx64"))]
pub use spread::spread;

/// An `assert!` against a misuse. Rust-CUDA would make a trap of that, and lose the message.
macro_rules! require {
    ($holds:expr, $message:literal) => {
        if !cfg!(feature = "rust-cuda") {
            assert!($holds, $message);
        } else if !$holds {
            $crate::runtime::fail($message);
        }
    };
}
pub(crate) use require;
