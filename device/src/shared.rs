//! A block's shared memory.
//!
//! It starts out holding anything. A view of it cannot leave the block: it is no kernel argument,
//! and a closure that captures it cannot go to [`Scope::for_each`](crate::Scope::for_each).

use bytemuck::Pod;

use crate::atomic::{Atomic, Scalar};
use crate::memory;
use crate::slice::check_index;
#[cfg(not(target_arch = "nvptx64"))]
use crate::sys::check::{self, Target};
use crate::sys::{self, on_cpu};

/// A view of shared memory, from [`shared_array!`](crate::shared_array) or [`dynamic`].
pub struct Shared<T> {
    address: *mut T,
    len: u32,
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Shared<T> {}

/// An array in shared memory: `shared_array![f32; 256]` gives a [`Shared<f32>`](Shared).
///
/// Each place where it is written has one array per block, however often it runs.
#[macro_export]
macro_rules! shared_array {
    ($element:ty; $len:expr) => {
        $crate::shared::array::<$element, { $len }, _>(|| ())
    };
}

#[doc(hidden)]
#[inline(always)]
pub fn array<T: Pod, const LEN: usize, Site: 'static>(_: Site) -> Shared<T> {
    const {
        assert!(
            size_of::<[T; LEN]>() <= crate::abi::MAX_SHARED_BYTES as usize,
            "a block has at most 49024 bytes of shared memory"
        );
    }
    Shared::new(sys::static_shared::<Site, [T; LEN]>().cast(), LEN as u32)
}

/// The dynamic shared memory that the launch asked for, as the elements that fit in it.
#[inline(always)]
pub fn dynamic<T: Pod>() -> Shared<T> {
    let (address, bytes) = sys::dynamic_shared();
    Shared::new(address.cast(), bytes / (size_of::<T>() as u32).max(1))
}

impl<T: Pod> Shared<T> {
    #[inline(always)]
    fn new(address: *mut T, len: u32) -> Self {
        const { assert!(align_of::<T>() <= 16, "shared memory is aligned to 16 bytes at most") };
        Self { address, len }
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(self) -> u32 {
        self.len
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// A pointer to the first element, which only this block can follow.
    #[inline(always)]
    pub fn as_ptr(self) -> *mut T {
        on_cpu!(check::expose_shared(););
        sys::shared_to_generic(self.address)
    }

    #[inline(always)]
    #[track_caller]
    fn element(self, index: u32) -> *mut T {
        check_index(index, self.len);
        self.address.wrapping_add(index as usize)
    }

    /// The element at `index`.
    ///
    /// # Panics
    ///
    /// If `index` is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn get(self, index: u32) -> T {
        // SAFETY: in bounds of memory that lives as long as the block.
        let value = unsafe { memory::load::<T, true>(self.element(index)) };
        on_cpu!(check::read(|| Target::new(self.address, index, self.len, true)););
        value
    }

    /// Writes the element at `index`.
    ///
    /// # Panics
    ///
    /// If `index` is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn set(self, index: u32, value: T) {
        let element = self.element(index);
        on_cpu!(check::write(|| Target::new(self.address, index, self.len, true)););
        // SAFETY: as for `get`.
        unsafe { memory::store::<T, true>(element, value) }
    }

    /// The element at `index`, for atomic operations.
    ///
    /// # Panics
    ///
    /// If `index` is out of bounds.
    #[inline(always)]
    #[track_caller]
    pub fn at(self, index: u32) -> Atomic<T, true>
    where
        T: Scalar,
    {
        check_index(index, self.len);
        // SAFETY: as for `get`.
        unsafe { Atomic::element(self.address, index, self.len) }
    }
}
