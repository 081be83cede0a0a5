//! Ways to write a released program that a comparison of signatures cannot vouch for. They must keep compiling.

use dynpar::IntoArg;
use dynpar_device::Reduction;
use dynpar_device::atomic::Scalar;
use dynpar_device::prelude::*;

use crate::{one_thread, open};

/// Two globs may bring one name only if both lead to the same item.
macro_rules! derives_through_globs {
    ($($test:ident: $first:ident and $second:ident;)*) => {$(
        #[allow(unused_imports)]
        mod $test {
            use ::$first::*;
            use ::$second::*;

            #[derive(Clone, Copy, Pod, Zeroable)]
            #[repr(C)]
            struct Pair(u32, u32);

            #[test]
            fn both_derives_are_found() {
                let Pair(low, high) = crate::open().0.zeros(1).unwrap().read(0).unwrap();
                assert_eq!((low, high), (0, 0));
            }
        }
    )*};
}
derives_through_globs! {
    host_and_device: dynpar and dynpar_device;
    host_and_bytemuck: dynpar and bytemuck;
    device_and_bytemuck: dynpar_device and bytemuck;
}

#[test]
fn a_borrowed_buffer_becomes_its_view_with_no_annotation() {
    let mut buffer = open().0.zeros::<u32>(3).unwrap();
    assert_eq!((&buffer).into_arg().len(), 3);
    assert_eq!(IntoArg::into_arg(&buffer).len(), 3);
    assert_eq!((&mut buffer).into_arg().len(), 3);
}

#[derive(Clone, Copy)]
struct Xor;

impl Reduction<u32> for Xor {
    const IDENTITY: u32 = 0;

    fn combine(a: u32, b: u32) -> u32 {
        a ^ b
    }
}

/// It has only the bounds that these calls were released with.
fn reduce_every_way<T: Scalar, R: Reduction<T>>(scope: Scope, value: T, reduction: R, out: SliceMut<T>) {
    out.set(0, warp::reduce::<T, R>(value, reduction));
    out.set(1, warp::inclusive_scan(value, reduction));
    out.set(2, block::reduce(value, reduction));
    out.set(3, block::exclusive_scan(value, reduction).1);
    R::accumulate(out.at(4), value);
    scope.reduce(0..3, move |_| value, reduction, move |total| out.set(5, total));
}

#[kernel]
fn reduce_generically(scope: Scope, out: SliceMut<u32>) {
    // Only `Xor` says what type this number has.
    reduce_every_way(scope, warp::reduce(7, Xor).count_ones(), Xor, out);
}

#[test]
fn a_reduction_of_scalars_is_taken_everywhere() {
    let (device, module) = open();
    let mut out = device.zeros(6).unwrap();
    module.launch::<reduce_generically>(one_thread(), (&mut out,)).unwrap().wait().unwrap();
    assert_eq!(out.to_vec().unwrap(), [3; 6]);
}
