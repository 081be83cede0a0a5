//! Atomic operations on an element of a buffer or of shared memory.
//!
//! An operation on a buffer is atomic for the whole device, and one on shared memory for the block.
//! Orderings mean what they do in `core`, at that scope.

use core::marker::PhantomData;
use core::ops::Neg;
pub use core::sync::atomic::Ordering;

use bytemuck::{Pod, cast};

#[cfg(not(target_arch = "nvptx64"))]
use crate::sys::check::{self, Operation, Target};
use crate::sys::{self, AtomicWord, Update, Word, on_cpu};

mod sealed {
    pub enum Kind {
        Unsigned,
        Signed,
        Float,
    }

    pub trait Sealed {
        type Bits: crate::sys::AtomicWord + Into<u64>;
        const KIND: Kind;

        fn negated(self) -> Self;
    }
}
use sealed::{Kind, Sealed};

/// A number with atomic operations: `u32`, `i32`, `u64`, `i64`, `f32` or `f64`.
pub trait Scalar: Pod + PartialOrd + Send + Sealed {}

/// A [`Scalar`] with bitwise operations.
pub trait Integer: Scalar {}

macro_rules! scalars {
    ($($ty:ty: $bits:ty, $kind:ident, $negate:ident;)*) => {$(
        impl Sealed for $ty {
            type Bits = $bits;
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn negated(self) -> Self {
                self.$negate()
            }
        }
        impl Scalar for $ty {}
    )*};
}
scalars! {
    u32: u32, Unsigned, wrapping_neg;
    i32: u32, Signed, wrapping_neg;
    f32: u32, Float, neg;
    u64: u64, Unsigned, wrapping_neg;
    i64: u64, Signed, wrapping_neg;
    f64: u64, Float, neg;
}
impl Integer for u32 {}
impl Integer for i32 {}
impl Integer for u64 {}
impl Integer for i64 {}

/// One element, from [`SliceMut::at`](crate::SliceMut::at) or [`Shared::at`](crate::Shared::at).
/// Each `fetch_` operation returns the value before it.
#[derive(Clone, Copy)]
pub struct Atomic<T, const SHARED: bool = false> {
    address: *mut T,
    /// Its index in a view, and that view's length. The scheduler's own words have none, and are not checked.
    #[cfg(not(target_arch = "nvptx64"))]
    position: Option<(u32, u32)>,
    _not_send: PhantomData<*mut ()>,
}

impl<T: Scalar> Atomic<T> {
    /// # Safety
    ///
    /// As for [`new`](Self::new).
    #[inline(always)]
    pub(crate) unsafe fn global(address: *mut T) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::new(address) }
    }
}

impl Atomic<u64> {
    /// Whether this word, which is 0 while it has no owner, is now `key`'s.
    #[inline(always)]
    pub(crate) fn claim(self, key: u64) -> bool {
        self.load(Ordering::Relaxed) == key
            || self.compare_exchange(0, key, Ordering::Relaxed).err().is_none_or(|found| found == key)
    }
}

impl<T: Scalar, const SHARED: bool> Atomic<T, SHARED> {
    /// # Safety
    ///
    /// `address` must meet the rules of [`Word`] for as long as the result is used.
    #[inline(always)]
    pub(crate) unsafe fn new(address: *mut T) -> Self {
        Self {
            address,
            #[cfg(not(target_arch = "nvptx64"))]
            position: None,
            _not_send: PhantomData,
        }
    }

    /// An element of a view.
    ///
    /// # Safety
    ///
    /// As for [`new`](Self::new), and `index` must be below `len`.
    #[inline(always)]
    #[cfg_attr(
        target_arch = "nvptx64",
        expect(unused_variables, reason = "only the checker asks for the length")
    )]
    pub(crate) unsafe fn element(first: *mut T, index: u32, len: u32) -> Self {
        // SAFETY: the caller's promise. An address in shared memory is no pointer into an allocation.
        let element = unsafe {
            Self::new(if SHARED { first.wrapping_add(index as usize) } else { first.add(index as usize) })
        };
        on_cpu!(let element = Self { position: Some((index, len)), ..element };);
        element
    }

    /// Tells the checker of an operation that has just been made.
    #[cfg(not(target_arch = "nvptx64"))]
    #[inline(always)]
    #[track_caller]
    fn note(self, operation: Operation, order: Ordering) {
        if let Some((index, len)) = self.position.filter(|_| check::is_checked()) {
            check::atomic(
                Target::new(self.address.wrapping_sub(index as usize), index, len, SHARED),
                operation,
                order,
            );
        }
    }

    /// PTX has no `SeqCst` operations, only a fence to put before them.
    #[inline(always)]
    fn fence_if_sequential(order: Ordering) {
        if order == Ordering::SeqCst {
            sys::fence::<SHARED>(true);
        }
    }

    #[inline(always)]
    #[track_caller]
    fn update(self, update: Update, value: T, order: Ordering) -> T {
        Self::fence_if_sequential(order);
        // SAFETY: the promise made to `new`.
        let old = unsafe { T::Bits::update::<SHARED>(self.address.cast(), update, cast(value), order) };
        on_cpu!(self.note(Operation::Update, order););
        cast(old)
    }

    /// Reads it.
    #[inline(always)]
    #[track_caller]
    pub fn load(self, order: Ordering) -> T {
        Self::fence_if_sequential(order);
        // SAFETY: the promise made to `new`.
        let bits = unsafe {
            match order {
                Ordering::Relaxed => T::Bits::load_relaxed::<SHARED>(self.address.cast()),
                _ => T::Bits::load_acquire::<SHARED>(self.address.cast()),
            }
        };
        on_cpu!(self.note(Operation::Load, order););
        cast(bits)
    }

    /// Writes it.
    #[inline(always)]
    #[track_caller]
    pub fn store(self, value: T, order: Ordering) {
        Self::fence_if_sequential(order);
        // SAFETY: the promise made to `new`.
        unsafe {
            match order {
                Ordering::Relaxed => T::Bits::store_relaxed::<SHARED>(self.address.cast(), cast(value)),
                _ => T::Bits::store_release::<SHARED>(self.address.cast(), cast(value)),
            }
        }
        on_cpu!(self.note(Operation::Store, order););
    }

    /// Writes it, and returns what it was.
    #[inline(always)]
    #[track_caller]
    pub fn swap(self, value: T, order: Ordering) -> T {
        self.update(Update::Swap, value, order)
    }

    /// Writes `new` if it has the bits of `current`.
    ///
    /// # Errors
    ///
    /// What it held instead.
    #[inline(always)]
    #[track_caller]
    pub fn compare_exchange(self, current: T, new: T, order: Ordering) -> Result<T, T> {
        let current: T::Bits = cast(current);
        Self::fence_if_sequential(order);
        // SAFETY: the promise made to `new`.
        let found =
            unsafe { T::Bits::compare_and_swap::<SHARED>(self.address.cast(), current, cast(new), order) };
        on_cpu!(self.note(if found == current { Operation::Update } else { Operation::Load }, order););
        if found == current { Ok(cast(found)) } else { Err(cast(found)) }
    }

    /// Adds to it. Integers wrap.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_add(self, value: T, order: Ordering) -> T {
        match T::KIND {
            Kind::Float if !SHARED && is_tiny_f32(value) => self.add_tiny_f32(value, order),
            Kind::Float => self.update(Update::AddFloat, value, order),
            _ => self.update(Update::Add, value, order),
        }
    }

    /// Subtracts from it. Integers wrap.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_sub(self, value: T, order: Ordering) -> T {
        // PTX has no atomic subtraction.
        self.fetch_add(value.negated(), order)
    }

    /// A GPU's own addition of `f32`s in global memory takes subnormal operands and results for zero.
    #[inline(always)]
    #[track_caller]
    fn add_tiny_f32(self, value: T, order: Ordering) -> T {
        let (address, value) = (self.address.cast::<u32>(), cast::<T, f32>(value));
        let sum = |bits| (f32::from_bits(bits) + value).to_bits();
        Self::fence_if_sequential(order);
        // Zero is by far the commonest such value, and changes nothing but -0.0. So it takes one trip.
        let mut seen = (-0.0_f32).to_bits();
        loop {
            // SAFETY: the promise made to `new`.
            let found = unsafe { u32::compare_and_swap::<SHARED>(address, seen, sum(seen), order) };
            // A swap that fails releases nothing.
            if found == seen || (sum(found) == found && order == Ordering::Relaxed) {
                on_cpu!(self.note(Operation::Update, order););
                return cast(found);
            }
            seen = found;
        }
    }

    /// Lowers it to `value`. Floats compare as `total_cmp` has them.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_min(self, value: T, order: Ordering) -> T {
        match T::KIND {
            Kind::Unsigned => self.update(Update::Min, value, order),
            // The bits of negative floats ascend as the floats descend.
            Kind::Float if has_sign(value) => self.update(Update::Max, value, order),
            _ => self.update(Update::MinSigned, value, order),
        }
    }

    /// Raises it to `value`. Floats compare as `total_cmp` has them.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_max(self, value: T, order: Ordering) -> T {
        match T::KIND {
            Kind::Unsigned => self.update(Update::Max, value, order),
            Kind::Float if has_sign(value) => self.update(Update::Min, value, order),
            _ => self.update(Update::MaxSigned, value, order),
        }
    }
}

impl<T: Integer, const SHARED: bool> Atomic<T, SHARED> {
    /// Clears the bits that `value` lacks.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_and(self, value: T, order: Ordering) -> T {
        self.update(Update::And, value, order)
    }

    /// Sets the bits of `value`.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_or(self, value: T, order: Ordering) -> T {
        self.update(Update::Or, value, order)
    }

    /// Flips the bits of `value`.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_xor(self, value: T, order: Ordering) -> T {
        self.update(Update::Xor, value, order)
    }
}

/// Beside an `f32` of 2⁻¹⁰⁰ or more, a subnormal is rounded away, and no sum is subnormal.
#[inline(always)]
fn is_tiny_f32<T: Scalar>(value: T) -> bool {
    size_of::<T>() == 4 && cast::<T, f32>(value).abs() < f32::from_bits((127 - 100) << 23)
}

#[inline(always)]
fn has_sign<T: Scalar>(value: T) -> bool {
    cast::<T, T::Bits>(value).into() >> (8 * size_of::<T>() - 1) != 0
}
