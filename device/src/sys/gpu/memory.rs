//! Loads, stores and atomics in PTX.
//!
//! They name their state space, or a pointer inside a struct would get the slower generic
//! instructions. Global memory has the same address in its own space as in the generic one.

use core::arch::asm;
use core::sync::atomic::Ordering;

use crate::sys::{ArgWord, AtomicWord, Chunk, Update, Word};

/// One instruction, at the scope that its memory can be shared at.
macro_rules! scoped {
    ($shared:expr, $op:literal, $rest:expr, $($operands:tt)*) => {
        // SAFETY: the caller of the trait's function vouches for the address.
        unsafe {
            if $shared {
                asm!(concat!($op, ".cta.shared", $rest), $($operands)*, options(nostack))
            } else {
                asm!(concat!($op, ".gpu.global", $rest), $($operands)*, options(nostack))
            }
        }
    };
}

/// The same for an `atom`. A fence would order it too, but would both wait for earlier stores and empty the cache,
/// where a release does only the first and an acquire only the second.
macro_rules! atom {
    ($shared:expr, $order:expr, $rest:expr, $($operands:tt)*) => {
        match $order {
            Ordering::Relaxed => scoped!($shared, "atom.relaxed", $rest, $($operands)*),
            Ordering::Acquire => scoped!($shared, "atom.acquire", $rest, $($operands)*),
            Ordering::Release => scoped!($shared, "atom.release", $rest, $($operands)*),
            _ => scoped!($shared, "atom.acq_rel", $rest, $($operands)*),
        }
    };
}

macro_rules! words {
    ($($word:ty: $held:ty, $reg:ident, $suffix:literal;)*) => {$(
        #[allow(clippy::unnecessary_cast)]
        impl Word for $word {
            #[inline(always)]
            unsafe fn load_constant(address: *const Self) -> Self {
                let value: $held;
                // SAFETY: the caller's promise.
                unsafe {
                    asm!(
                        concat!("ld.global.nc", $suffix, " {}, [{}];"),
                        out($reg) value,
                        in(reg64) address as u64,
                        options(pure, readonly, nostack),
                    );
                }
                value as Self
            }

            #[inline(always)]
            unsafe fn load_constant_or(address: *const Self, wanted: bool, fallback: Self) -> Self {
                let mut value = fallback as $held;
                // SAFETY: as for `load_constant`.
                unsafe {
                    asm!(
                        concat!("{{ .reg .pred p; setp.ne.u32 p, {2}, 0; @p ld.global.nc", $suffix, " {0}, [{1}]; }}"),
                        inout($reg) value,
                        in(reg64) address as u64,
                        in(reg32) u32::from(wanted),
                        options(pure, readonly, nostack),
                    );
                }
                value as Self
            }

            #[inline(always)]
            unsafe fn load_cached_or(address: *const Self, wanted: bool, fallback: Self) -> Self {
                let mut value = fallback as $held;
                // SAFETY: the caller's promise. The load is one access, so it gives a value that was stored.
                unsafe {
                    asm!(
                        concat!("{{ .reg .pred p; setp.ne.u32 p, {2}, 0; @p ld.relaxed.cta.global", $suffix, " {0}, [{1}]; }}"),
                        inout($reg) value,
                        in(reg64) address,
                        in(reg32) u32::from(wanted),
                        options(nostack),
                    );
                }
                value as Self
            }

            #[inline(always)]
            unsafe fn load_relaxed<const SHARED: bool>(address: *const Self) -> Self {
                let value: $held;
                scoped!(SHARED, "ld.relaxed", concat!($suffix, " {}, [{}];"), out($reg) value, in(reg64) address);
                value as Self
            }

            #[inline(always)]
            unsafe fn load_acquire<const SHARED: bool>(address: *const Self) -> Self {
                let value: $held;
                scoped!(SHARED, "ld.acquire", concat!($suffix, " {}, [{}];"), out($reg) value, in(reg64) address);
                value as Self
            }

            #[inline(always)]
            unsafe fn store_relaxed<const SHARED: bool>(address: *mut Self, value: Self) {
                scoped!(SHARED, "st.relaxed", concat!($suffix, " [{}], {};"), in(reg64) address, in($reg) value as $held);
            }

            #[inline(always)]
            unsafe fn store_release<const SHARED: bool>(address: *mut Self, value: Self) {
                scoped!(SHARED, "st.release", concat!($suffix, " [{}], {};"), in(reg64) address, in($reg) value as $held);
            }
        }
    )*};
}
words! {
    u8: u16, reg16, ".u8";
    u16: u16, reg16, ".u16";
    u32: u32, reg32, ".u32";
    u64: u64, reg64, ".u64";
}

/// [`Word::load_constant_or`] for 16 bytes.
///
/// # Safety
///
/// As for that, and the address must be a multiple of 16.
#[inline(always)]
pub unsafe fn load_wide_constant_or(address: *const [u32; 4], wanted: bool, fallback: [u32; 4]) -> [u32; 4] {
    let [mut a, mut b, mut c, mut d] = fallback;
    // SAFETY: the caller's promise.
    unsafe {
        asm!(
            "{{ .reg .pred p; setp.ne.u32 p, {5}, 0; @p ld.global.nc.v4.u32 {{{0}, {1}, {2}, {3}}}, [{4}]; }}",
            inout(reg32) a, inout(reg32) b, inout(reg32) c, inout(reg32) d,
            in(reg64) address as u64,
            in(reg32) u32::from(wanted),
            options(pure, readonly, nostack),
        );
    }
    [a, b, c, d]
}

/// [`Word::store_relaxed`] for two words of global memory.
///
/// # Safety
///
/// As for that, and the address must be a multiple of 16.
#[inline(always)]
pub unsafe fn store_wide_relaxed(address: *mut [u64; 2], [a, b]: [u64; 2]) {
    // SAFETY: the caller's promise.
    unsafe {
        asm!("st.relaxed.gpu.global.v2.u64 [{}], {{{}, {}}};", in(reg64) address, in(reg64) a, in(reg64) b, options(nostack));
    }
}

macro_rules! atomic_words {
    ($($word:ty: $reg:ident, $bits:literal;)*) => {$(
        impl AtomicWord for $word {
            #[inline(always)]
            unsafe fn update<const SHARED: bool>(address: *mut Self, update: Update, value: Self, order: Ordering) -> Self {
                let old;
                macro_rules! with {
                    ($op:literal) => {
                        atom!(
                            SHARED, order, concat!($op, $bits, " {}, [{}], {};"),
                            out($reg) old, in(reg64) address, in($reg) value
                        )
                    };
                }
                match update {
                    Update::Add => with!(".add.u"),
                    Update::AddFloat => with!(".add.f"),
                    Update::Min => with!(".min.u"),
                    Update::MinSigned => with!(".min.s"),
                    Update::Max => with!(".max.u"),
                    Update::MaxSigned => with!(".max.s"),
                    Update::And => with!(".and.b"),
                    Update::Or => with!(".or.b"),
                    Update::Xor => with!(".xor.b"),
                    Update::Swap => with!(".exch.b"),
                }
                old
            }

            #[inline(always)]
            unsafe fn compare_and_swap<const SHARED: bool>(address: *mut Self, current: Self, new: Self, order: Ordering) -> Self {
                let old;
                atom!(
                    SHARED, order, concat!(".cas.b", $bits, " {}, [{}], {}, {};"),
                    out($reg) old, in(reg64) address, in($reg) current, in($reg) new
                );
                old
            }
        }
    )*};
}
atomic_words! {
    u32: reg32, "32";
    u64: reg64, "64";
}

#[inline(always)]
pub fn fence<const BLOCK: bool>(sequential: bool) {
    // SAFETY: a fence only orders.
    unsafe {
        match (BLOCK, sequential) {
            (true, false) => asm!("fence.acq_rel.cta;", options(nostack)),
            (true, true) => asm!("fence.sc.cta;", options(nostack)),
            (false, false) => asm!("fence.acq_rel.gpu;", options(nostack)),
            (false, true) => asm!("fence.sc.gpu;", options(nostack)),
        }
    }
}

/// A plain store, which LLVM cannot turn into part of a `memcpy`.
///
/// # Safety
///
/// As for `ptr::write`.
#[inline(always)]
pub unsafe fn store_arg(address: *mut ArgWord, word: ArgWord) {
    // SAFETY: the caller's promise.
    unsafe { asm!("st.b64 [{}], {};", in(reg64) address, in(reg64) word, options(nostack)) };
}

/// A plain store to global memory, which LLVM cannot split into one for each field.
///
/// # Safety
///
/// As for `ptr::write`.
#[inline(always)]
pub unsafe fn store_chunk(address: *mut Chunk, Chunk([a, b, c, d]): Chunk) {
    // SAFETY: the caller's promise.
    unsafe {
        asm!(
            "st.global.v4.b32 [{}], {{{}, {}, {}, {}}};",
            in(reg64) address, in(reg32) a, in(reg32) b, in(reg32) c, in(reg32) d,
            options(nostack),
        );
    }
}

/// The load that goes with [`store_chunk`].
///
/// # Safety
///
/// As for `ptr::read`.
#[inline(always)]
pub unsafe fn load_chunk(address: *const Chunk) -> Chunk {
    let (a, b, c, d);
    // SAFETY: the caller's promise.
    unsafe {
        asm!(
            "ld.global.v4.b32 {{{}, {}, {}, {}}}, [{}];",
            out(reg32) a, out(reg32) b, out(reg32) c, out(reg32) d, in(reg64) address,
            options(readonly, nostack),
        );
    }
    Chunk([a, b, c, d])
}

/// Brings `bytes` of global memory into the multiprocessor's cache in one trip, and waits for them.
///
/// # Safety
///
/// They must be readable, and aligned to a chunk.
#[inline(always)]
pub unsafe fn preload(address: *const Chunk, bytes: usize) {
    let mut mixed = 0_u32;
    // SAFETY: the caller's promise, and a sleep changes nothing.
    unsafe {
        // The cache is filled in sectors of 32 bytes.
        for sector in 0..bytes / 32 + 1 {
            let offset = (32 * sector).min(bytes - size_of::<Chunk>());
            let word: u32;
            asm!("ld.global.b32 {}, [{}];", out(reg32) word, in(reg64) address.byte_add(offset), options(readonly, nostack));
            mixed ^= word;
        }
        // ptxas drops a load whose value has no use, and `prefetch` measures as doing nothing.
        asm!("{{ .reg .pred p; setp.eq.u32 p, {}, 0x7fc1d2e3; @p nanosleep.u32 0; }}", in(reg32) mixed, options(nomem, nostack));
    }
}

/// A relaxed atomic addition in global memory. It gets no answer, so the thread can end without waiting for one.
///
/// # Safety
///
/// The word must be valid and aligned, and only used atomically.
#[inline(always)]
pub unsafe fn add_unanswered(address: *mut u64, value: u64) {
    // SAFETY: the caller's promise.
    unsafe {
        asm!("red.relaxed.gpu.global.add.u64 [{}], {};", in(reg64) address, in(reg64) value, options(nostack));
    }
}
