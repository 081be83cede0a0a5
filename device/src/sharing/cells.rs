//! Shared memory through which the warps of a team's block pass values.

use core::marker::PhantomData;

use bytemuck::Pod;

use crate::{memory, sys};

/// A block has one such array for each type and `ROLE`. Unlike a `Shared`, it moves a packed value as words.
pub struct Cells<T, const ROLE: u32, const LEN: usize>(PhantomData<T>);

impl<T: Pod, const ROLE: u32, const LEN: usize> Cells<T, ROLE, LEN> {
    #[inline(always)]
    pub fn get(nth: u32) -> T {
        if size_of::<T>() == 0 {
            return T::zeroed();
        }
        // SAFETY: inside an array of the block's, which is only used so.
        unsafe { memory::load_element::<T, true>(Self::array(), nth % LEN as u32) }
    }

    #[inline(always)]
    pub fn set(nth: u32, value: T) {
        if size_of::<T>() > 0 {
            // SAFETY: as for `get`.
            unsafe { memory::store_element::<T, true>(Self::array(), nth % LEN as u32, value) };
        }
    }

    #[inline(always)]
    fn array() -> *mut T {
        sys::static_shared::<Self, [T; LEN]>().cast()
    }
}
