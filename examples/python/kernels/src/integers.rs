//! Offsets and indices of either width. Telling the two apart at run time halves the number of kernels.

use dynpar_device::prelude::*;

/// The type of an array of integers, as the shift that makes an element's position that of its first word.
#[derive(Clone, Copy, PartialEq, Eq, KernelArg)]
#[repr(u32)]
pub enum Width {
    Int32 = 0,
    Int64 = 1,
}

/// An array of int32 or int64.
#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Integers {
    pub words: Slice<u32>,
    pub width: Width,
}

impl Integers {
    #[inline(always)]
    pub fn count(self) -> u32 {
        self.words.len() >> self.width as u32
    }

    /// The low word of an element, or `fallback` if there is none.
    #[inline(always)]
    pub fn low_or(self, at: u32, fallback: u32) -> u32 {
        self.words.get_or(at << self.width as u32, fallback)
    }

    /// An element. One that is missing, negative or past 2³¹ gives 2³¹ or more.
    #[inline(always)]
    pub fn get(self, at: u32) -> u32 {
        let high = self.words.get_or(if self.width == Width::Int64 { 2 * at + 1 } else { u32::MAX }, 0);
        self.low_or(at, u32::MAX) | if high == 0 { 0 } else { u32::MAX }
    }
}
