//! What may be passed to a kernel.

use super::fingerprint::Fingerprint;

/// The most bytes that a kernel's own arguments may take: CUDA's 4 KB, less the header.
pub const MAX_ARG_BYTES: usize = 4032;

/// A value that can travel to a kernel, from the host or from a parent.
///
/// Numbers, `bool`, arrays, raw pointers and views of buffers are arguments. So are a `repr(C)` struct of
/// arguments and an enum without fields, if they derive this trait. References are not: a child grid cannot
/// reach its parent's stack or shared memory.
///
/// Any [`Pod`](bytemuck::Pod) can be a kernel's parameter, or a field of such a struct, without this trait.
/// The host then passes that parameter as `dynpar::Plain(value)`.
///
/// ```
/// use dynpar_device::{KernelArg, Slice};
///
/// #[derive(Clone, Copy, KernelArg)]
/// #[repr(C)]
/// struct Signal {
///     samples: Slice<f32>,
///     rate: u16,
///     window: Window,
/// }
///
/// #[derive(Clone, Copy, KernelArg)]
/// #[repr(u8)]
/// enum Window {
///     Flat,
///     Hann,
/// }
/// ```
///
/// # Safety
///
/// The type must be laid out alike on the host and the GPU, mean the same in any grid, and show
/// the visitor every view and pointer that it holds. The derive checks all three.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel argument",
    note = "pass numbers, arrays, `Slice` or `SliceMut`, or a struct or an enum that derives `KernelArg`",
    note = "a child grid cannot reach its parent's stack, shared memory or streams"
)]
pub unsafe trait KernelArg: Copy + 'static {
    /// Differs between two builds that disagree on the type, as they can if their features differ.
    #[doc(hidden)]
    const LAYOUT: Fingerprint = Fingerprint::of_shape::<Self>();

    /// Shows `visitor` each view and raw pointer inside `self`.
    fn visit(&self, visitor: &mut impl ArgVisitor);
}

/// Looks at the memory that a launch's arguments refer to.
pub trait ArgVisitor {
    /// A view of `bytes` bytes of a buffer.
    fn view(&mut self, address: u64, bytes: u64, access: Access);

    /// The same with the buffer's identity, which only the host looks at.
    #[doc(hidden)]
    #[inline(always)]
    fn buffer_view(&mut self, address: u64, bytes: u64, access: Access, _serial: Serial) {
        self.view(address, bytes, access);
    }

    /// A raw pointer.
    fn pointer(&mut self, address: u64);
}

/// Tells a buffer from an earlier one that had its address. Each view carries its buffer's.
#[doc(hidden)]
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Serial(pub u32);

impl Serial {
    /// For memory that `unsafe` code vouches for. The host checks such a view by its address alone.
    pub const NONE: Self = Self(0);
}

/// What a view allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// A [`Slice`](crate::Slice).
    Read,
    /// A [`SliceMut`](crate::SliceMut).
    ReadWrite,
}

macro_rules! plain_args {
    ($($ty:ty),*) => {$(
        // SAFETY: a plain value with the same layout on every 64-bit target.
        unsafe impl KernelArg for $ty {
            const LAYOUT: Fingerprint = Fingerprint::of_shape::<Self>().text(stringify!($ty));

            #[inline(always)]
            fn visit(&self, _: &mut impl ArgVisitor) {}
        }
    )*};
}
plain_args!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
plain_args!(f32, f64, bool, char);

// SAFETY: it holds nothing.
unsafe impl KernelArg for () {
    #[inline(always)]
    fn visit(&self, _: &mut impl ArgVisitor) {}
}

// SAFETY: it holds nothing.
unsafe impl<T: 'static> KernelArg for core::marker::PhantomData<T> {
    #[inline(always)]
    fn visit(&self, _: &mut impl ArgVisitor) {}
}

// SAFETY: arrays have C's layout, and every element is visited.
unsafe impl<T: KernelArg, const N: usize> KernelArg for [T; N] {
    const LAYOUT: Fingerprint = T::LAYOUT.number(N);

    #[inline(always)]
    fn visit(&self, visitor: &mut impl ArgVisitor) {
        for element in self {
            element.visit(visitor);
        }
    }
}

// SAFETY: a thin pointer, which is visited; following it takes `unsafe`.
unsafe impl<T: 'static> KernelArg for *const T {
    const LAYOUT: Fingerprint = Fingerprint::of_shape::<T>().text("pointer");

    #[inline(always)]
    fn visit(&self, visitor: &mut impl ArgVisitor) {
        visitor.pointer(*self as u64);
    }
}

// SAFETY: as for `*const T`.
unsafe impl<T: 'static> KernelArg for *mut T {
    const LAYOUT: Fingerprint = Fingerprint::of_shape::<T>().text("pointer");

    #[inline(always)]
    fn visit(&self, visitor: &mut impl ArgVisitor) {
        visitor.pointer(*self as u64);
    }
}

/// A tuple of up to 16 arguments. The macro that declares a kernel checks what each may be.
pub trait ArgList: Copy + 'static {
    /// The same values with C's layout, which a tuple does not promise.
    #[doc(hidden)]
    type Packed: Copy + 'static;

    /// Each element's type, for messages.
    #[doc(hidden)]
    const TYPE_NAMES: &'static [fn() -> &'static str] = &[];

    #[doc(hidden)]
    fn pack(self) -> Self::Packed;

    #[doc(hidden)]
    fn unpack(packed: Self::Packed) -> Self;
}

impl ArgList for () {
    type Packed = ();

    fn pack(self) {}

    fn unpack((): ()) {}
}

macro_rules! arg_lists {
    ($($packed:ident($($ty:ident $index:tt),+);)*) => {$(
        #[doc(hidden)]
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub struct $packed<$($ty),+>($($ty),+);

        // SAFETY: `repr(C)`, and every field is an argument and is visited.
        unsafe impl<$($ty: KernelArg),+> KernelArg for $packed<$($ty),+> {
            #[inline(always)]
            fn visit(&self, visitor: &mut impl ArgVisitor) {
                $(self.$index.visit(visitor);)+
            }
        }

        impl<$($ty: Copy + 'static),+> ArgList for ($($ty,)+) {
            type Packed = $packed<$($ty),+>;

            const TYPE_NAMES: &'static [fn() -> &'static str] = &[$(core::any::type_name::<$ty>),+];

            #[inline(always)]
            fn pack(self) -> Self::Packed {
                $packed($(self.$index),+)
            }

            #[inline(always)]
            fn unpack(packed: Self::Packed) -> Self {
                ($(packed.$index,)+)
            }
        }
    )*};
}
arg_lists! {
    Packed1(A 0);
    Packed2(A 0, B 1);
    Packed3(A 0, B 1, C 2);
    Packed4(A 0, B 1, C 2, D 3);
    Packed5(A 0, B 1, C 2, D 3, E 4);
    Packed6(A 0, B 1, C 2, D 3, E 4, F 5);
    Packed7(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
    Packed8(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
    Packed9(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8);
    Packed10(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9);
    Packed11(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10);
    Packed12(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11);
    Packed13(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11, M 12);
    Packed14(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11, M 12, N 13);
    Packed15(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11, M 12, N 13, O 14);
    Packed16(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11, M 12, N 13, O 14, P 15);
}

/// A closure, or any value, as the argument of one of this crate's own kernels.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(crate) struct Captured<F>(pub F);

// SAFETY: it only goes from one grid to another, so one compiler lays it out. What is `Send` and
// `'static` holds no pointer to a stack or to shared memory, and the host has seen its views.
unsafe impl<F: Copy + Send + 'static> KernelArg for Captured<F> {
    #[inline(always)]
    fn visit(&self, _: &mut impl ArgVisitor) {}
}
