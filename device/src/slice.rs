//! Views of a buffer in global memory.
//!
//! A view lends no reference: it copies elements in and out, so any number of threads may hold it.
//! The host refuses a launch where a [`SliceMut`] overlaps a [`Slice`].
//!
//! It also refuses a view of a buffer that has been dropped. It sees only a launch's arguments, so a view that
//! is kept in a `static` escapes both checks: see `docs/safety.md`.

use core::fmt;
use core::ops::Range;

use bytemuck::Pod;

use crate::abi::{Access, ArgVisitor, Elements, Fingerprint, KernelArg, Serial};
use crate::atomic::{Atomic, Scalar};
#[cfg(not(target_arch = "nvptx64"))]
use crate::sys::check::Target;
use crate::sys::{self, on_cpu};
use crate::{memory, runtime};

/// A read-only view of a buffer, which nothing changes while the launch runs.
///
/// A GPU reads as many bytes at a time as the element's alignment, up to 16.
#[repr(C)]
pub struct Slice<T> {
    address: *const T,
    len: u32,
    serial: Serial,
}

/// A view of a buffer that threads read and write.
///
/// Reads and writes are relaxed atomics as wide as the element's alignment, up to 8 bytes. So a race
/// is never undefined, though it can mix the fields of two writes.
#[repr(C)]
pub struct SliceMut<T> {
    address: *mut T,
    len: u32,
    serial: Serial,
}

#[inline(always)]
#[track_caller]
pub(crate) fn check_index(index: u32, len: u32) {
    sys::require_kernel();
    if index >= len {
        runtime::out_of_bounds(index, len);
    }
}

/// Runs `accesses`, and tells the checker that they are meant to race. It costs nothing, and changes no result.
///
/// It covers what the closure does itself, in buffers and in shared memory, and not the work that it starts. It is enough
/// to mark one side of a race.
///
/// ```
/// use dynpar_device::prelude::*;
///
/// #[kernel]
/// fn any_negative(numbers: Slice<i32>, found: SliceMut<u8>) {
///     if numbers.get(thread::index_1d()) < 0 {
///         // All who write it write the same.
///         allow_race(|| found.set(0, 1));
///     }
/// }
///
/// let gpu = dynpar::Device::cpu_checked();
/// let (numbers, mut found) = (gpu.upload(&[-1, 2, -3])?, gpu.zeros::<u8>(1)?);
/// gpu.load(&dynpar::Image::cpu_only())?.launch::<any_negative>(Grid::new(1, 3), (&numbers, &mut found))?.wait()?;
/// assert_eq!(found.read(0)?, 1);
/// # Ok::<(), dynpar::Error>(())
/// ```
#[inline(always)]
pub fn allow_race<R>(accesses: impl FnOnce() -> R) -> R {
    on_cpu!(let _allowed = sys::check::allow_races(););
    accesses()
}

/// A view that reads a [`SliceMut`]'s elements through the multiprocessor's cache, as a [`Slice`] does.
///
/// It sees every write that is ordered before the read: those of earlier steps, earlier levels and earlier
/// grids, and a parent's before the launch. Any other write it may see late or never. Get one from
/// [`SliceMut::cached`]; it can be a child grid's argument.
#[repr(C)]
pub struct Cached<T> {
    address: *mut T,
    len: u32,
    serial: Serial,
}

macro_rules! raw_parts {
    ($($view:ident, $pointer:ty;)*) => {$(
        impl<T: Pod> $view<T> {
            /// A view of `len` elements at `address`.
            ///
            /// # Safety
            ///
            /// They must be aligned, in global memory, and live as long as a kernel uses the view.
            /// Nothing may write what a `Slice` views meanwhile, and only views may touch what a
            /// `SliceMut` does.
            #[inline(always)]
            pub unsafe fn from_raw_parts(address: $pointer, len: u32) -> Self {
                Self { address, len, serial: Serial::NONE }
            }

            /// # Safety
            ///
            /// As for `from_raw_parts`, but the memory need only live as long as the buffer with this serial.
            #[doc(hidden)]
            pub unsafe fn of_buffer(address: $pointer, len: u32, serial: Serial) -> Self {
                Self { address, len, serial }
            }

            /// The device's address of the first element.
            #[inline(always)]
            pub fn as_ptr(self) -> $pointer {
                self.address
            }
        }
    )*};
}
raw_parts! {
    Slice, *const T;
    SliceMut, *mut T;
}

macro_rules! views {
    ($($view:ident, $access:ident;)*) => {$(
        impl<T: Pod> $view<T> {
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

            /// A part of the view.
            ///
            /// # Panics
            ///
            /// If `range` runs backwards or past the end.
            #[inline(always)]
            #[track_caller]
            #[must_use]
            pub fn slice(self, range: Range<u32>) -> Self {
                if range.start > range.end || range.end > self.len {
                    runtime::fail("the range runs backwards or past the end of the view");
                }
                let address = self.address.wrapping_add(range.start as usize);
                Self { address, len: range.end - range.start, ..self }
            }

            /// The element at `index`.
            ///
            /// # Panics
            ///
            /// If `index` is out of bounds, or outside a kernel.
            #[inline(always)]
            #[track_caller]
            pub fn get(self, index: u32) -> T {
                on_cpu!(if matches!(Access::$access, Access::ReadWrite) && sys::is_watched() {
                    return self.get_apart(index);
                });
                self.get_here(index)
            }

            /// With all that the CPU back end watches for out of the way, the usual `get` has one test.
            #[cfg(not(target_arch = "nvptx64"))]
            #[cold]
            #[inline(never)]
            #[track_caller]
            fn get_apart(self, index: u32) -> T {
                self.get_here(index)
            }

            #[inline(always)]
            #[track_caller]
            fn get_here(self, index: u32) -> T {
                if matches!(Access::$access, Access::ReadWrite) {
                    sys::require_step();
                }
                check_index(index, self.len);
                // SAFETY: just checked.
                unsafe { self.get_unchecked(index) }
            }
        }

        impl<T: KernelArg> Elements<$view<T>> {
            /// The layout of an element.
            pub const LAYOUT: Fingerprint = T::LAYOUT;
        }

        impl<T> Clone for $view<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $view<T> {}

        impl<T> fmt::Debug for $view<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({:p}, len {})", stringify!($view), self.address, self.len)
            }
        }

        // SAFETY: global memory is the same for every thread, and no access through a view races.
        unsafe impl<T: Pod> Send for $view<T> {}
        // SAFETY: as for `Send`.
        unsafe impl<T: Pod> Sync for $view<T> {}

        // SAFETY: `repr(C)`, and the visitor sees the view.
        unsafe impl<T: Pod> KernelArg for $view<T> {
            const LAYOUT: Fingerprint = Fingerprint::of_shape::<T>().text(stringify!($view));

            #[inline(always)]
            fn visit(&self, visitor: &mut impl ArgVisitor) {
                let bytes = u64::from(self.len) * size_of::<T>() as u64;
                visitor.buffer_view(self.address as u64, bytes, Access::$access, self.serial);
            }
        }
    )*};
}
views! {
    Slice, Read;
    SliceMut, ReadWrite;
    // It may overlap a `SliceMut`, and so counts as one.
    Cached, ReadWrite;
}

impl<T: Pod> Cached<T> {
    /// The element at `index`, or `fallback` if there is none. Like [`Slice::get_or`], it needs no branch.
    #[inline(always)]
    #[track_caller]
    pub fn get_or(self, index: u32, fallback: T) -> T {
        sys::require_kernel();
        sys::require_step();
        on_cpu!(if index < self.len {
            sys::check::read(|| Target::new(self.address, index, self.len, false));
        });
        // SAFETY: the address is followed only if it is inside the view.
        unsafe {
            memory::load_cached_or(self.address.wrapping_add(index as usize), index < self.len, fallback)
        }
    }

    /// # Safety
    ///
    /// `index` must be in bounds, and the caller a kernel.
    #[inline(always)]
    #[track_caller]
    unsafe fn get_unchecked(self, index: u32) -> T {
        on_cpu!(sys::check::read(|| Target::new(self.address, index, self.len, false)););
        // SAFETY: the caller's promise, and the view's.
        unsafe { memory::load_cached_or(self.address.add(index as usize), true, T::zeroed()) }
    }
}

impl<T: Pod> Slice<T> {
    /// The element at `index`, or `fallback` if there is none.
    ///
    /// This check needs no branch, so a GPU can overlap the loads of several loop iterations, where
    /// [`get`](Self::get) makes each wait for the check before it.
    #[inline(always)]
    #[track_caller]
    pub fn get_or(self, index: u32, fallback: T) -> T {
        sys::require_kernel();
        // SAFETY: the address is followed only if it is inside the view.
        unsafe {
            memory::load_constant_or(self.address.wrapping_add(index as usize), index < self.len, fallback)
        }
    }

    /// The element at `index`, with no check.
    ///
    /// # Safety
    ///
    /// `index` must be in bounds, and the caller a kernel.
    #[inline(always)]
    pub unsafe fn get_unchecked(self, index: u32) -> T {
        // SAFETY: the caller's promise, and the view's.
        unsafe { memory::load_constant(self.address.add(index as usize)) }
    }
}

impl<T: Pod> SliceMut<T> {
    #[inline(always)]
    pub(crate) fn serial(self) -> Serial {
        self.serial
    }

    /// The same elements, to read as fast as a [`Slice`]'s where nothing is writing them.
    #[inline(always)]
    pub fn cached(self) -> Cached<T> {
        Cached { address: self.address, len: self.len, serial: self.serial }
    }

    /// The element at `index` as the multiprocessor's cache has it, or `fallback` if there is none.
    ///
    /// It is faster than [`get`](Self::get), and like [`Slice::get_or`] needs no branch. But the value
    /// may be one that another block of a running grid has overwritten, and may stay so: use it to skip
    /// an atomic operation that cannot succeed, never to wait for a change. Such a race is meant, and the checker
    /// does not report it.
    #[inline(always)]
    #[track_caller]
    pub fn get_cached_or(self, index: u32, fallback: T) -> T {
        on_cpu!(let _allowed = sys::check::allow_races(););
        self.cached().get_or(index, fallback)
    }

    /// Writes the element at `index`.
    ///
    /// # Panics
    ///
    /// If `index` is out of bounds, or outside a kernel.
    #[inline(always)]
    #[track_caller]
    pub fn set(self, index: u32, value: T) {
        on_cpu!(if sys::is_watched() {
            return self.set_apart(index, value);
        });
        self.set_here(index, value);
    }

    /// As `get_apart`.
    #[cfg(not(target_arch = "nvptx64"))]
    #[cold]
    #[inline(never)]
    #[track_caller]
    fn set_apart(self, index: u32, value: T) {
        self.set_here(index, value);
    }

    #[inline(always)]
    #[track_caller]
    fn set_here(self, index: u32, value: T) {
        sys::require_step();
        check_index(index, self.len);
        // SAFETY: just checked.
        unsafe { self.set_unchecked(index, value) }
    }

    /// The element at `index`, for atomic operations.
    ///
    /// # Panics
    ///
    /// If `index` is out of bounds, or outside a kernel.
    #[inline(always)]
    #[track_caller]
    pub fn at(self, index: u32) -> Atomic<T>
    where
        T: Scalar,
    {
        sys::require_step();
        check_index(index, self.len);
        // SAFETY: in bounds, and the handle cannot leave the thread, which the buffer outlives.
        unsafe { Atomic::element(self.address, index, self.len) }
    }

    /// The element at `index`, with no check.
    ///
    /// # Safety
    ///
    /// `index` must be in bounds, and the caller a kernel.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn get_unchecked(self, index: u32) -> T {
        // SAFETY: the caller's promise, and the view's.
        let value = unsafe { memory::load::<T, false>(self.address.add(index as usize)) };
        on_cpu!(sys::check::read(|| Target::new(self.address, index, self.len, false)););
        value
    }

    /// Writes the element at `index`, with no check.
    ///
    /// # Safety
    ///
    /// `index` must be in bounds, and the caller a kernel.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn set_unchecked(self, index: u32, value: T) {
        on_cpu!(sys::check::write(|| Target::new(self.address, index, self.len, false)););
        // SAFETY: the caller's promise, and the view's.
        unsafe { memory::store::<T, false>(self.address.add(index as usize), value) }
    }
}
