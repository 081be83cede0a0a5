//! Loads, stores and atomics on the CPU.

use core::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{self, AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use super::Access;
#[cfg(test)]
use super::model;
use crate::sys::{ArgWord, AtomicWord, Chunk, Update, Word};

/// Every atomic operation goes through here, which is where a seeded run or a model may switch threads.
///
/// # Safety
///
/// `address` must be that of a live word, which is all that `operation` touches.
#[inline(always)]
#[cfg_attr(not(test), expect(unused_variables, reason = "only a model asks what the operation is"))]
unsafe fn step<W, R>(address: *mut W, shared: bool, access: Access, operation: impl FnOnce() -> R) -> R {
    // A model's blocks have one thread each, so their shared memory has no races.
    #[cfg(test)]
    if model::is_running() && !shared {
        // SAFETY: the caller's promise.
        return unsafe { model::access(address, access, operation) };
    }
    super::cpu::interleave();
    operation()
}

macro_rules! words {
    ($($word:ty: $atomic:ty),*) => {$(
        impl Word for $word {
            #[inline]
            unsafe fn load_constant(address: *const Self) -> Self {
                // SAFETY: the caller's promise.
                unsafe { address.read() }
            }

            #[inline]
            unsafe fn load_constant_or(address: *const Self, wanted: bool, fallback: Self) -> Self {
                // SAFETY: the caller's promise.
                if wanted { unsafe { address.read() } } else { fallback }
            }

            #[inline]
            unsafe fn load_cached_or(address: *const Self, wanted: bool, fallback: Self) -> Self {
                // SAFETY: the caller's promise.
                if wanted { unsafe { Self::load_relaxed::<false>(address) } } else { fallback }
            }

            #[inline]
            unsafe fn load_relaxed<const SHARED: bool>(address: *const Self) -> Self {
                let address = address.cast_mut();
                // SAFETY: the caller's promise.
                unsafe { step(address, SHARED, Access::Load(Relaxed), || <$atomic>::from_ptr(address).load(Relaxed)) }
            }

            #[inline]
            unsafe fn load_acquire<const SHARED: bool>(address: *const Self) -> Self {
                let address = address.cast_mut();
                // SAFETY: the caller's promise.
                unsafe { step(address, SHARED, Access::Load(Acquire), || <$atomic>::from_ptr(address).load(Acquire)) }
            }

            #[inline]
            unsafe fn store_relaxed<const SHARED: bool>(address: *mut Self, value: Self) {
                // SAFETY: the caller's promise.
                unsafe { step(address, SHARED, Access::Store(Relaxed), || <$atomic>::from_ptr(address).store(value, Relaxed)) }
            }

            #[inline]
            unsafe fn store_release<const SHARED: bool>(address: *mut Self, value: Self) {
                // SAFETY: the caller's promise.
                unsafe { step(address, SHARED, Access::Store(Release), || <$atomic>::from_ptr(address).store(value, Release)) }
            }
        }
    )*};
}
words!(u8: AtomicU8, u16: AtomicU16, u32: AtomicU32, u64: AtomicU64);

macro_rules! atomic_words {
    ($($word:ty: $atomic:ty, $signed:ty, $float:ty;)*) => {$(
        impl AtomicWord for $word {
            #[inline]
            unsafe fn update<const SHARED: bool>(address: *mut Self, update: Update, value: Self, order: Ordering) -> Self {
                // SAFETY: the caller's promise.
                let cell = unsafe { <$atomic>::from_ptr(address) };
                let operation = || match update {
                    Update::Add => cell.fetch_add(value, order),
                    Update::Min => cell.fetch_min(value, order),
                    Update::Max => cell.fetch_max(value, order),
                    Update::And => cell.fetch_and(value, order),
                    Update::Or => cell.fetch_or(value, order),
                    Update::Xor => cell.fetch_xor(value, order),
                    Update::Swap => cell.swap(value, order),
                    Update::AddFloat => cell.update(order, Relaxed, |old| {
                        (<$float>::from_bits(old) + <$float>::from_bits(value)).to_bits()
                    }),
                    Update::MinSigned => cell.update(order, Relaxed, |old| (old as $signed).min(value as $signed) as Self),
                    Update::MaxSigned => cell.update(order, Relaxed, |old| (old as $signed).max(value as $signed) as Self),
                };
                // SAFETY: the caller's promise.
                unsafe { step(address, SHARED, Access::Update(order), operation) }
            }

            #[inline]
            unsafe fn compare_and_swap<const SHARED: bool>(address: *mut Self, current: Self, new: Self, order: Ordering) -> Self {
                // SAFETY: the caller's promise.
                let cell = unsafe { <$atomic>::from_ptr(address) };
                let on_failure = if matches!(order, Relaxed | Release) { Relaxed } else { Acquire };
                let operation = || cell.compare_exchange(current, new, order, on_failure).unwrap_or_else(|found| found);
                // SAFETY: the caller's promise.
                unsafe { step(address, SHARED, Access::Update(order), operation) }
            }
        }
    )*};
}
atomic_words! {
    u32: AtomicU32, i32, f32;
    u64: AtomicU64, i64, f64;
}

#[inline]
pub fn fence<const BLOCK: bool>(sequential: bool) {
    let order = if sequential { SeqCst } else { AcqRel };
    #[cfg(test)]
    if model::is_running() && !BLOCK {
        return model::fence(order);
    }
    atomic::fence(order);
}

/// # Safety
///
/// As for `ptr::write`.
#[inline]
pub unsafe fn store_arg(address: *mut ArgWord, word: ArgWord) {
    // SAFETY: the caller's promise.
    unsafe { address.write(word) };
}

/// # Safety
///
/// The word must be valid and aligned, and only used atomically.
#[inline(always)]
pub unsafe fn add_unanswered(address: *mut u64, value: u64) {
    // SAFETY: the caller's promise.
    unsafe { u64::update::<false>(address, Update::Add, value, Relaxed) };
}

/// # Safety
///
/// As for `ptr::write`.
pub unsafe fn store_chunk(address: *mut Chunk, chunk: Chunk) {
    // SAFETY: the caller's promise.
    unsafe { address.write(chunk) };
}

/// # Safety
///
/// As for `ptr::read`.
pub unsafe fn load_chunk(address: *const Chunk) -> Chunk {
    // SAFETY: the caller's promise.
    unsafe { address.read() }
}

/// # Safety
///
/// As on a GPU, where it fills a cache.
pub unsafe fn preload(_: *const Chunk, _: usize) {}
