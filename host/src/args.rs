//! What the host may pass for a kernel's parameters.

use bytemuck::Pod;
use dynpar_device::{KernelArg, Slice, SliceMut, Worklist};

use crate::{Buffer, WorklistBuffer};

/// Something that the host can pass for a parameter of type `T`: a `T` that is a [`KernelArg`], any other
/// [`Pod`] inside [`Plain`], or a borrow of the buffer that a `T` is a view of.
#[diagnostic::on_unimplemented(
    message = "a parameter of type `{T}` cannot be given a `{Self}`",
    note = "pass `&buffer` for a `Slice`, and `&mut buffer` for a `SliceMut`",
    note = "pass `dynpar::Plain(value)` for a `Pod` that does not derive `KernelArg`"
)]
pub trait IntoArg<T> {
    /// The value that the kernel gets.
    fn into_arg(self) -> T;
}

// A wider bound, such as `Copy`, would cover `&Buffer` too, and leave `(&buffer).into_arg()` with two meanings.
#[diagnostic::do_not_recommend]
impl<T: KernelArg> IntoArg<T> for T {
    fn into_arg(self) -> T {
        self
    }
}

/// How the host passes a [`Pod`] that is no [`KernelArg`], such as a vector type of another crate.
///
/// The kernel's parameter has the type `T` itself, and a launch on the device needs no wrapper.
#[derive(Clone, Copy, Debug)]
pub struct Plain<T>(pub T);

impl<T: Pod> IntoArg<T> for Plain<T> {
    fn into_arg(self) -> T {
        self.0
    }
}

impl<T: Pod> IntoArg<Slice<T>> for &Buffer<T> {
    fn into_arg(self) -> Slice<T> {
        self.as_slice()
    }
}

impl<T: Pod> IntoArg<SliceMut<T>> for &mut Buffer<T> {
    fn into_arg(self) -> SliceMut<T> {
        self.as_slice_mut()
    }
}

impl<T: Pod> IntoArg<Worklist<T>> for &mut WorklistBuffer<T> {
    fn into_arg(self) -> Worklist<T> {
        self.view()
    }
}

/// A tuple with an [`IntoArg`] for each of a kernel's parameters `P`.
#[diagnostic::on_unimplemented(
    message = "a kernel that takes `{P}` cannot be given `{Self}`",
    note = "the arguments are a tuple, without the `Scope`; a single one is written `(argument,)`"
)]
pub trait IntoArgs<P> {
    /// The values that the kernel gets.
    fn into_args(self) -> P;
}

impl IntoArgs<()> for () {
    fn into_args(self) {}
}

/// Implements the trait for the whole list and for each of its tails.
macro_rules! into_args {
    () => {};
    (@one $(($value:ident $given:ident $taken:ident))+) => {
        impl<$($taken, $given: IntoArg<$taken>),+> IntoArgs<($($taken,)+)> for ($($given,)+) {
            fn into_args(self) -> ($($taken,)+) {
                let ($($value,)+) = self;
                ($($value.into_arg(),)+)
            }
        }
    };
    ($first:tt $($rest:tt)*) => {
        into_args!(@one $first $($rest)*);
        into_args!($($rest)*);
    };
}
into_args! {
    (a A PA) (b B PB) (c C PC) (d D PD) (e E PE) (f F PF) (g G PG) (h H PH)
    (i I PI) (j J PJ) (k K PK) (l L PL) (m M PM) (n N PN) (o O PO) (p P PP)
}
