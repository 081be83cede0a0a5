//! A child and a parent for each shape of arguments.

use dynpar_device::prelude::*;

/// Folds a value into a hash that depends on every bit and on the order.
pub trait Digest {
    fn digest(&self, before: u64) -> u64;
}

macro_rules! digests {
    ($($($ty:ty),* => |$value:ident| $bits:expr;)*) => {$($(
        impl Digest for $ty {
            #[allow(clippy::unnecessary_cast)]
            fn digest(&self, before: u64) -> u64 {
                let $value = *self;
                (before ^ $bits).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23)
            }
        }
    )*)*};
}
digests! {
    u8, u16, u32, u64, i8, i16, i32, i64, usize, bool, char, *const u32 => |value| value as u64;
    f32 => |value| u64::from(value.to_bits());
    f64 => |value| value.to_bits();
    u128 => |value| (value as u64).digest((value >> 64) as u64);
    (), Empty => |_value| 1;
    Aligned => |value| value.wide.digest(value.narrow.digest(0));
    Padded => |value| value.last.digest(value.inner.digest(value.first.digest(0)));
}

impl<T: Digest, const N: usize> Digest for [T; N] {
    fn digest(&self, before: u64) -> u64 {
        self.iter().fold(before, |before, element| element.digest(before))
    }
}

#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Empty;

#[derive(Clone, Copy, KernelArg)]
#[repr(C, align(16))]
pub struct Aligned {
    pub narrow: u8,
    pub wide: u32,
}

#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Padded {
    pub first: u8,
    pub inner: Aligned,
    pub last: u16,
}

/// How often a parent launches its child: twice into each kind of stream.
pub const RELAYS: u64 = 8;

/// The child adds the digest of its other arguments to `sum[0]`.
macro_rules! shape {
    ($child:ident $parent:ident $($name:ident: $ty:ty),*) => {
        #[kernel]
        pub fn $child($($name: $ty,)* sum: SliceMut<u64>) {
            let digest = 1;
            $(let digest = $name.digest(digest);)*
            sum.at(0).fetch_add(digest, Ordering::Relaxed);
        }

        #[kernel]
        pub fn $parent(scope: Scope, $($name: $ty,)* sum: SliceMut<u64>) {
            let (grid, named) = (Grid::new(1, 1), scope.stream());
            for _ in 0..2 {
                scope.launch::<$child>(grid, Tail, ($($name,)* sum,));
                scope.launch::<$child>(grid, BlockStream, ($($name,)* sum,));
                scope.launch::<$child>(grid, &named, ($($name,)* sum,));
                scope.launch::<$child>(grid, FireAndForget, ($($name,)* sum,));
            }
        }
    };
}

shape!(byte_long relay_byte_long a: u8, b: u64);
shape!(pointer_array relay_pointer_array a: *const u32, b: [f32; 8]);
shape!(short_long_word relay_short_long_word a: u16, b: u64, c: u32);
shape!(aligned relay_aligned a: u8, b: Aligned, c: u8, d: Padded, e: u128);
shape!(zero_sized relay_zero_sized a: (), b: u8, c: Empty, d: [u64; 0], e: u16);
shape!(largest relay_largest a: [u32; 1004]);

/// A shape for each tail of the list, so from 16 arguments down to 1.
macro_rules! counts {
    () => {
        shape!(take_1 relay_1);
    };
    (($child:ident $parent:ident $name:ident: $ty:ty) $(($c:ident $p:ident $n:ident: $t:ty))*) => {
        shape!($child $parent $name: $ty $(, $n: $t)*);
        counts!($(($c $p $n: $t))*);
    };
}
counts! {
    (take_16 relay_16 a: u8) (take_15 relay_15 b: f64) (take_14 relay_14 c: i16) (take_13 relay_13 d: u32)
    (take_12 relay_12 e: bool) (take_11 relay_11 f: i64) (take_10 relay_10 g: char) (take_9 relay_9 h: i8)
    (take_8 relay_8 i: [u8; 3]) (take_7 relay_7 j: f32) (take_6 relay_6 k: usize) (take_5 relay_5 l: u16)
    (take_4 relay_4 m: u64) (take_3 relay_3 n: i32) (take_2 relay_2 o: u8)
}

#[kernel]
pub fn take_0() {}

#[kernel]
pub fn relay_0(scope: Scope) {
    launch!(scope, take_0<<<1, 1, 0, Tail>>>());
    launch!(scope, take_0<<<1, 1, 0, BlockStream>>>());
    launch!(scope, take_0<<<1, 1, 0, FireAndForget>>>());
}

/// Shorter than a word, with nothing after it. Only a failed bounds check can tell the host.
#[kernel]
pub fn odd_size(index: [u8; 3]) {
    shared_array![u8; 1].set(u32::from_le_bytes([index[0], index[1], index[2], 0]), 0);
}

#[kernel]
pub fn relay_odd_size(scope: Scope, index: [u8; 3]) {
    launch!(scope, take_0<<<1, 1, 0, FireAndForget>>>());
    launch!(scope, odd_size<<<1, 1, 0, FireAndForget>>>(index));
}

crate::choice! {
    /// What a raw pointer points to.
    Target { Buffer, Stack, StaticShared, DynamicShared }
}

#[derive(Clone, Copy, KernelArg)]
#[repr(C)]
pub struct Pointers {
    tag: u8,
    pointers: [*mut u32; 2],
}

#[kernel]
fn follow(pointer: *mut u32) {
    // SAFETY: a launch lets only the pointer into a buffer through.
    unsafe { pointer.write(7) };
}

#[kernel]
fn follow_inner(holder: Pointers) {
    // SAFETY: as for `follow`.
    unsafe { holder.pointers[1].write(7) };
}

#[kernel]
pub fn pass_pointer(scope: Scope, target: Target, in_struct: bool, data: SliceMut<u32>) {
    let mut local = 0;
    let pointer = match target {
        Target::Buffer => data.as_ptr(),
        Target::Stack => &raw mut local,
        Target::StaticShared => shared_array![u32; 4].as_ptr().wrapping_add(3),
        Target::DynamicShared => shared::dynamic::<u32>().as_ptr(),
    };
    if in_struct {
        launch!(scope, follow_inner<<<1, 1, 0, Tail>>>(Pointers { tag: 0, pointers: [data.as_ptr(), pointer] }));
    } else {
        launch!(scope, follow<<<1, 1, 0, FireAndForget>>>(pointer));
    }
}
