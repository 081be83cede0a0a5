//! The one place where a GPU and the CPU back end differ. Both halves offer the same items, but for the CPU's hooks,
//! which stand inside [`on_cpu!`].
//!
//! An address in shared memory is whatever the back end's shared loads take: on a GPU, an offset
//! into the block's window. `shared_to_generic` makes a pointer of it.

#[cfg(any(test, all(target_arch = "nvptx64", not(feature = "rust-cuda"))))]
#[allow(clippy::disallowed_methods, reason = "Rust-CUDA does not compile it")]
mod builtins;
#[cfg(not(target_arch = "nvptx64"))]
mod cpu;
#[cfg(target_arch = "nvptx64")]
mod gpu;
pub mod marker;
pub mod wide;

use core::sync::atomic::Ordering;

#[cfg(not(target_arch = "nvptx64"))]
pub use cpu::*;
#[cfg(target_arch = "nvptx64")]
pub use gpu::*;

/// Statements that only the CPU back end compiles, so that its hooks cannot change a GPU's code.
#[cfg(not(target_arch = "nvptx64"))]
macro_rules! on_cpu {
    ($($code:tt)*) => { $($code)* };
}
#[cfg(target_arch = "nvptx64")]
macro_rules! on_cpu {
    ($($code:tt)*) => {};
}
pub(crate) use on_cpu;

/// A token from the CPU back end's checker, which a GPU does not ask for.
macro_rules! token {
    ($asked:expr) => {{
        #[cfg(not(target_arch = "nvptx64"))]
        let token = $asked;
        #[cfg(target_arch = "nvptx64")]
        let token = $crate::sys::check::Token::NONE;
        token
    }};
}
pub(crate) use token;

/// What travels with work for the CPU back end's checker. Here it takes no room.
#[cfg(target_arch = "nvptx64")]
pub mod check {
    #[derive(Clone, Copy)]
    pub struct Token;

    impl Token {
        pub const NONE: Self = Self;
    }

    pub type Fork = Token;
    pub type Run = Token;
}

/// What a load or a store moves at once.
///
/// Each function needs an aligned address of a live value, in shared memory if `SHARED` and in
/// global memory otherwise. Every access that can race with it must be one of these.
pub trait Word: bytemuck::Pod {
    /// Reads global memory that nothing writes while the grid runs.
    unsafe fn load_constant(address: *const Self) -> Self;
    /// The same without a branch. `address` is not touched unless `wanted`.
    unsafe fn load_constant_or(address: *const Self, wanted: bool, fallback: Self) -> Self;
    /// Like `load_constant_or` for memory that changes, through a cache that lags behind other blocks.
    unsafe fn load_cached_or(address: *const Self, wanted: bool, fallback: Self) -> Self;
    unsafe fn load_relaxed<const SHARED: bool>(address: *const Self) -> Self;
    unsafe fn load_acquire<const SHARED: bool>(address: *const Self) -> Self;
    unsafe fn store_relaxed<const SHARED: bool>(address: *mut Self, value: Self);
    unsafe fn store_release<const SHARED: bool>(address: *mut Self, value: Self);
}

/// A word with read-modify-write operations, under the rules of [`Word`]. `SeqCst` may count as `AcqRel`.
pub trait AtomicWord: Word + PartialEq {
    unsafe fn update<const SHARED: bool>(
        address: *mut Self,
        update: Update,
        value: Self,
        order: Ordering,
    ) -> Self;
    unsafe fn compare_and_swap<const SHARED: bool>(
        address: *mut Self,
        current: Self,
        new: Self,
        order: Ordering,
    ) -> Self;
}

#[derive(Clone, Copy)]
pub enum Update {
    Add,
    AddFloat,
    Min,
    MinSigned,
    Max,
    MaxSigned,
    And,
    Or,
    Xor,
    Swap,
}

/// A stream as the device runtime knows it.
#[derive(Clone, Copy)]
pub enum RawStream {
    FireAndForget,
    Tail,
    Block,
    Named(u64),
}

/// A grid's blocks, their threads and their dynamic shared memory, as the device runtime takes them.
#[derive(Clone, Copy)]
pub struct RawGrid {
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
    pub shared_bytes: u32,
}

/// Why the device runtime did not take a launch.
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "each back end has causes of its own")]
pub enum Refusal {
    TooManyRegisters,
    ForeignOnCpu,
    /// Any other `cudaError_t`.
    Status(u16),
}

/// A fact about the device, numbered as `cudaDeviceAttr` has it.
#[derive(Clone, Copy)]
pub enum RawAttribute {
    MaxThreadsPerBlock = 1,
    MaxSharedBytesPerBlock = 8,
    WarpSize = 10,
    Multiprocessors = 16,
    MaxThreadsPerMultiprocessor = 39,
    ComputeCapabilityMajor = 75,
    ComputeCapabilityMinor = 76,
}

/// What a compiled kernel needs.
#[derive(Clone, Copy)]
pub struct Resources {
    pub max_threads: u32,
    pub registers: u32,
    pub static_shared_bytes: u32,
    pub local_bytes: u32,
}

/// The most that one instruction loads or stores. It may hold padding.
#[repr(C, align(16))]
#[derive(Clone, Copy)]
pub struct Chunk([core::mem::MaybeUninit<u32>; 4]);

/// Eight bytes of a kernel's arguments, which may be padding.
pub type ArgWord = core::mem::MaybeUninit<u64>;
