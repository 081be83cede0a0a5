//! Moves a plain value of any size as the widest words that its alignment allows.

use bytemuck::Pod;

use crate::sys::{self, ArgWord, Word};

/// Runs `$body` for each word of a `$value`, with `$word` as its type and `$at` as its position.
macro_rules! each_word {
    ($value:ty, |$at:ident: $word:ident| $body:expr) => {
        each_word!($value, align_of::<$value>(), |$at: $word| $body)
    };
    ($value:ty, $alignment:expr, |$at:ident: $word:ident| $body:expr) => {
        match $alignment {
            1 => each_word!(@as u8, $value, $at, $word, $body),
            2 => each_word!(@as u16, $value, $at, $word, $body),
            4 => each_word!(@as u32, $value, $at, $word, $body),
            _ => each_word!(@as u64, $value, $at, $word, $body),
        }
    };
    (@as $ty:ty, $value:ty, $at:ident, $word:ident, $body:expr) => {{
        type $word = $ty;
        for $at in 0..size_of::<$value>() / size_of::<$ty>() {
            // SAFETY: the word lies inside the value, whose address the caller vouches for.
            unsafe { $body }
        }
    }};
}

/// Whether a GPU can move it 16 bytes at a time.
#[cfg(target_arch = "nvptx64")]
const fn is_wide<T>() -> bool {
    align_of::<T>() >= 16
}

/// # Safety
///
/// As [`Word::load_constant`].
#[inline(always)]
pub unsafe fn load_constant<T: Pod>(address: *const T) -> T {
    let mut value = T::zeroed();
    #[cfg(target_arch = "nvptx64")]
    if is_wide::<T>() {
        // SAFETY: the caller's promise.
        return unsafe { load_constant_or(address, true, value) };
    }
    each_word!(T, |at: W| *(&raw mut value).cast::<W>().add(at) =
        W::load_constant(address.cast::<W>().add(at)));
    value
}

/// # Safety
///
/// As [`Word::load_constant_or`].
#[inline(always)]
pub unsafe fn load_constant_or<T: Pod>(address: *const T, wanted: bool, mut value: T) -> T {
    #[cfg(target_arch = "nvptx64")]
    if is_wide::<T>() {
        each_word!(@as [u32; 4], T, at, W, {
            let words = (&raw mut value).cast::<W>().add(at);
            *words = sys::load_wide_constant_or(address.cast::<W>().wrapping_add(at), wanted, *words);
        });
        return value;
    }
    each_word!(T, |at: W| {
        let word = (&raw mut value).cast::<W>().add(at);
        *word = W::load_constant_or(address.cast::<W>().wrapping_add(at), wanted, *word);
    });
    value
}

/// # Safety
///
/// As [`Word::load_cached_or`].
#[inline(always)]
pub unsafe fn load_cached_or<T: Pod>(address: *const T, wanted: bool, mut value: T) -> T {
    each_word!(T, |at: W| {
        let word = (&raw mut value).cast::<W>().add(at);
        *word = W::load_cached_or(address.cast::<W>().wrapping_add(at), wanted, *word);
    });
    value
}

/// # Safety
///
/// As [`Word::load_relaxed`].
#[inline(always)]
pub unsafe fn load<T: Pod, const SHARED: bool>(address: *const T) -> T {
    let mut value = T::zeroed();
    each_word!(T, |at: W| {
        *(&raw mut value).cast::<W>().add(at) =
            W::load_relaxed::<SHARED>(address.cast::<W>().wrapping_add(at));
    });
    value
}

/// # Safety
///
/// As [`Word::store_relaxed`].
#[inline(always)]
pub unsafe fn store<T: Pod, const SHARED: bool>(address: *mut T, value: T) {
    #[cfg(target_arch = "nvptx64")]
    if is_wide::<T>() && !SHARED {
        return each_word!(@as [u64; 2], T, at, W, {
            sys::store_wide_relaxed(address.cast::<W>().wrapping_add(at), *(&raw const value).cast::<W>().add(at));
        });
    }
    each_word!(T, |at: W| {
        W::store_relaxed::<SHARED>(
            address.cast::<W>().wrapping_add(at),
            *(&raw const value).cast::<W>().add(at),
        );
    });
}

/// The widest word that a `T` is a whole number of. Only for constants: see [`sys::wide`].
#[allow(clippy::disallowed_methods, reason = "rustc itself evaluates a constant")]
const fn packed_word_bytes<T>() -> usize {
    1 << (size_of::<T>() | 8).trailing_zeros()
}

/// [`load`] from an array that starts at a multiple of 8. A packed value, such as a tuple's total, then moves as words too.
///
/// # Safety
///
/// As for `load`.
#[inline(always)]
pub unsafe fn load_element<T: Pod, const SHARED: bool>(array: *const T, nth: u32) -> T {
    let (address, mut value) = (array.wrapping_add(nth as usize), T::zeroed());
    each_word!(T, const { packed_word_bytes::<T>() }, |at: W| {
        let word = W::load_relaxed::<SHARED>(address.cast::<W>().wrapping_add(at));
        (&raw mut value).cast::<W>().add(at).write_unaligned(word);
    });
    value
}

/// The [`store`] that goes with [`load_element`].
///
/// # Safety
///
/// As for `store`.
#[inline(always)]
pub unsafe fn store_element<T: Pod, const SHARED: bool>(array: *mut T, nth: u32, value: T) {
    let address = array.wrapping_add(nth as usize);
    each_word!(T, const { packed_word_bytes::<T>() }, |at: W| {
        let word = (&raw const value).cast::<W>().add(at).read_unaligned();
        W::store_relaxed::<SHARED>(address.cast::<W>().wrapping_add(at), word);
    });
}

/// Copies a kernel's arguments. A `memcpy` would go byte by byte on a GPU.
///
/// # Safety
///
/// Both must hold `words` words, and nothing else may use them meanwhile.
#[inline(always)]
pub unsafe fn copy_words(from: *const ArgWord, to: *mut ArgWord, words: u32) {
    for at in 0..words as usize {
        // SAFETY: the caller's promise.
        unsafe { sys::store_arg(to.add(at), from.add(at).read()) };
    }
}
