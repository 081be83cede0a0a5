//! A device launch delivers what a host launch does, also through the queue.

use conformance_kernels::arguments::*;
use dynpar::{LaunchError, Result};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(none),
    case!(one_to_sixteen),
    case!(padding_between_them),
    case!(pointer_then_array),
    case!(aligned_to_16),
    case!(zero_sized_ones),
    case!(shorter_than_a_word),
    case!(largest_allowed),
    case!(pointer_into_a_buffer_is_followed),
    case!(pointer_to_stack_or_shared_memory_is_refused),
];

macro_rules! check {
    ($rig:ident, $child:ident $parent:ident $($value:expr),*) => {{
        note(stringify!($child));
        let digest = 1;
        $(let digest = $value.digest(digest);)*
        let mut sum = $rig.zeros::<u64>(1)?;
        $rig.run::<$child>(single(), ($($value,)* &mut sum,))?;
        assert_eq!(sum.read(0)?, digest, "from the host");
        for rig in $rig.budgets() {
            sum.fill(0)?;
            rig.run::<$parent>(single(), ($($value,)* &mut sum,))?;
            assert_eq!(sum.read(0)?, digest.wrapping_mul(RELAYS), "from the device");
        }
    }};
}

fn none(rig: &Rig) -> Result<()> {
    rig.run::<take_0>(single(), ())?;
    for rig in rig.budgets() {
        assert_eq!(rig.run::<relay_0>(single(), ())?.child_grids(), 3);
    }
    Ok(())
}

fn one_to_sixteen(rig: &Rig) -> Result<()> {
    macro_rules! counts {
        () => { check!(rig, take_1 relay_1) };
        (($child:ident $parent:ident $value:expr) $(($c:ident $p:ident $v:expr))*) => {
            check!(rig, $child $parent $value $(, $v)*);
            counts!($(($c $p $v))*);
        };
    }
    counts! {
        (take_16 relay_16 201_u8) (take_15 relay_15 0.1_f64) (take_14 relay_14 -3000_i16)
        (take_13 relay_13 0xdead_beef_u32) (take_12 relay_12 true) (take_11 relay_11 i64::MIN + 5)
        (take_10 relay_10 '😀') (take_9 relay_9 -7_i8) (take_8 relay_8 [8_u8, 9, 10]) (take_7 relay_7 -1.1_f32)
        (take_6 relay_6 usize::MAX - 12) (take_5 relay_5 60_013_u16) (take_4 relay_4 0x0102_0304_0506_0708_u64)
        (take_3 relay_3 -15_i32) (take_2 relay_2 16_u8)
    }
    Ok(())
}

fn padding_between_them(rig: &Rig) -> Result<()> {
    check!(rig, byte_long relay_byte_long 0xab_u8, 0x1122_3344_5566_7788_u64);
    check!(rig, short_long_word relay_short_long_word 0xabcd_u16, u64::MAX - 1, 0x8765_4321_u32);
    Ok(())
}

fn pointer_then_array(rig: &Rig) -> Result<()> {
    let (target, array) = (rig.counters(1)?, [0.1_f32, -2.0, 3.5, 4e9, 5.0, 6.25, -7.0, 8e-9]);
    check!(rig, pointer_array relay_pointer_array target.as_ptr().cast_const(), array);
    Ok(())
}

fn aligned_to_16(rig: &Rig) -> Result<()> {
    let padded = Padded { first: 4, inner: Aligned { narrow: 5, wide: 6 << 24 }, last: 0x7007 };
    check!(rig, aligned relay_aligned 1_u8, Aligned { narrow: 2, wide: !2 }, 3_u8, padded, u128::MAX / 7);
    Ok(())
}

fn zero_sized_ones(rig: &Rig) -> Result<()> {
    check!(rig, zero_sized relay_zero_sized (), 9_u8, Empty, [0_u64; 0], 0x1234_u16);
    Ok(())
}

fn shorter_than_a_word(rig: &Rig) -> Result<()> {
    let index = format!("the index is {}", 0x03_0201);
    assert_says(kernel_panic(rig.run::<odd_size>(single(), ([1, 2, 3],))), &[&index]);
    for rig in rig.budgets() {
        assert_says(kernel_panic(rig.run::<relay_odd_size>(single(), ([1, 2, 3],))), &[&index]);
    }
    Ok(())
}

fn largest_allowed(rig: &Rig) -> Result<()> {
    let words: [u32; 1004] = std::array::from_fn(|at| scrambled(at as u32));
    check!(rig, largest relay_largest words);
    Ok(())
}

fn pointer_into_a_buffer_is_followed(rig: &Rig) -> Result<()> {
    for in_struct in [false, true] {
        let mut data = rig.counters(1)?;
        rig.run::<pass_pointer>(single(), (Target::Buffer, in_struct, &mut data))?;
        assert_eq!(data.read(0)?, 7);
    }
    Ok(())
}

fn pointer_to_stack_or_shared_memory_is_refused(rig: &Rig) -> Result<()> {
    let (mut data, grid) = (rig.counters(1)?, single().with_shared_bytes(16));
    for target in [Target::Stack, Target::StaticShared, Target::DynamicShared] {
        for in_struct in [false, true] {
            note(format_args!("{target:?}, in a struct: {in_struct}"));
            let failure = failed_launch(rig.run::<pass_pointer>(grid, (target, in_struct, &mut data)));
            assert_eq!(failure.cause, LaunchError::LocalPointer);
            assert_says(failure, &["arguments::pass_pointer", "arguments::follow", "stack", "shared memory"]);
        }
    }
    Ok(())
}
