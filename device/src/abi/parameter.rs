//! What a kernel's parameter may be: a [`KernelArg`], or else any [`Pod`].
//!
//! No trait can cover both, since a type may be both. A macro's expansion can: there `Parameter::<T>::visit` is the
//! inherent function if that applies, and the trait's otherwise.

use core::marker::PhantomData;

use bytemuck::Pod;

use super::arg::{ArgVisitor, KernelArg};
use super::fingerprint::Fingerprint;

/// A parameter, or a field of one, of type `T`.
pub struct Parameter<T>(PhantomData<T>);

impl<T: KernelArg> Parameter<T> {
    /// As for [`KernelArg`].
    pub const LAYOUT: Fingerprint = T::LAYOUT;

    /// As for [`KernelArg`].
    #[inline(always)]
    pub fn visit(value: &T, visitor: &mut impl ArgVisitor) {
        value.visit(visitor);
    }
}

/// The answers for all but a [`KernelArg`].
pub trait PlainParameter<T> {
    /// Nothing is known of its fields.
    const LAYOUT: Fingerprint = Fingerprint::of_shape::<T>();

    /// Plain data holds no view. The bound refuses all else.
    #[inline(always)]
    fn visit(_: &T, _: &mut impl ArgVisitor)
    where
        T: PlainData,
    {
    }
}

impl<T> PlainParameter<T> for Parameter<T> {}

/// [`Pod`], with a message of our own.
///
/// # Safety
///
/// The type must be `Pod`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel argument",
    label = "neither `Pod` nor `KernelArg`",
    note = "pass a `Pod`, a `Slice` or a `SliceMut`, or a struct or an enum that derives `KernelArg`",
    note = "a child grid cannot reach its parent's stack, shared memory or streams"
)]
pub unsafe trait PlainData {}

// SAFETY: it is `Pod`.
#[diagnostic::do_not_recommend]
unsafe impl<T: Pod> PlainData for T {}
