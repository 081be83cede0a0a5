//! Counts of a `u64`'s bits. Rust-CUDA gives undefined results for `core`'s, at every width but 32.

#![allow(clippy::disallowed_methods, reason = "these stand in for them")]

const IN_HALVES: bool = cfg!(feature = "rust-cuda");

#[inline(always)]
pub fn leading_zeros(word: u64) -> u32 {
    match (word >> 32) as u32 {
        _ if !IN_HALVES => word.leading_zeros(),
        0 => 32 + (word as u32).leading_zeros(),
        high => high.leading_zeros(),
    }
}

#[inline(always)]
pub fn trailing_zeros(word: u64) -> u32 {
    match word as u32 {
        _ if !IN_HALVES => word.trailing_zeros(),
        0 => 32 + ((word >> 32) as u32).trailing_zeros(),
        low => low.trailing_zeros(),
    }
}

/// `word` must not be 0.
#[inline(always)]
#[track_caller]
pub fn ilog2(word: u64) -> u32 {
    if IN_HALVES { 63 - leading_zeros(word) } else { word.ilog2() }
}
