//! Safe Rust means on a GPU what it means on the CPU. The differential suite tries far more of it.

use conformance_kernels::language::*;
use dynpar::{Backend, Error, Grid, Result, Route};

use crate::harness::*;

const UNREPAIRED: &str = "Rust-CUDA's IR gets none of the builder's repairs";

pub const CASES: &[Case] = &[
    case!(arithmetic_is_exact).stock_only(UNREPAIRED),
    case!(subnormals_add_up),
    case!(one_macro_makes_many_kernels).stock_only("Rust-CUDA needs each entry's symbol in an attribute"),
    case!(cores_atomics_keep_their_orderings).stock_only(UNREPAIRED),
    case!(sorting_and_formatting_get_their_stack).formats_floats(),
    case!(deep_recursion_needs_a_stack_size).alone(),
    case!(an_overflow_names_its_suspect).only(Backend::Cuda).alone(),
    case!(a_wild_pointer_does_not).only(Backend::Cuda).alone(),
    case!(a_leaked_heap_is_explained_and_freed).only(Backend::Cuda).needs_panics().alone(),
    case!(two_layouts_are_refused).only(Backend::Cuda),
];

fn arithmetic_is_exact(rig: &Rig) -> Result<()> {
    let (mut single_float, mut double, mut integer) = (rig.zeros(1)?, rig.zeros(1)?, rig.zeros(1)?);
    for (x, y) in [(1e9, 7.0), (1.0, 0.1)] {
        rig.run::<remainder>(single(), (x, y, &mut single_float))?;
        assert_eq!(single_float.to_vec()?, [x % y]);
    }
    rig.run::<negated_max>(single(), (&rig.upload(&[5, 100, 7, 9])?, &mut integer))?;
    rig.run::<widen>(single(), (3, &mut double))?;
    assert_eq!((integer.to_vec()?, double.to_vec()?), (vec![-5], vec![(3_u128 << 64 | 3) as f64]));
    Ok(())
}

fn subnormals_add_up(rig: &Rig) -> Result<()> {
    let (least, mut out) = (f32::from_bits(1), rig.upload(&[0.0, f32::from_bits(1)])?);
    rig.run::<add_atomically>(Grid::new(4, 64), (least, &mut out))?;
    assert_eq!(out.to_vec()?, [f32::from_bits(256), least]);
    for len in [1, 31, 1000, 5000, 100_000] {
        rig.run::<sum>(single(), (len, least, &mut out))?;
        assert_eq!(out.to_vec()?[0].to_bits(), len);
    }
    Ok(())
}

fn one_macro_makes_many_kernels(rig: &Rig) -> Result<()> {
    let mut out = [rig.counters(1)?, rig.counters(1)?, rig.counters(1)?];
    rig.run::<ones::fill>(single(), (&mut out[0],))?;
    rig.run::<twos::fill>(single(), (&mut out[1],))?;
    rig.run::<threes::fill>(single(), (&mut out[2],))?;
    assert_eq!(out.map(|out| out.to_vec().unwrap()[0]), [1, 2, 3]);
    Ok(())
}

fn cores_atomics_keep_their_orderings(rig: &Rig) -> Result<()> {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    // The kernel's flags outlive this case.
    static ROUND: AtomicU32 = AtomicU32::new(1);
    let (mut values, mut counts) = (rig.counters(4096)?, rig.counters(2)?);
    for _ in 0..rig.size(2, 200) {
        rig.run::<publish>(Grid::new(128, 32), (ROUND.fetch_add(1, Relaxed), &mut values, &mut counts))?;
    }
    assert!(matches!(counts.to_vec()?[..], [seen, 0] if seen >= 4096));

    let mut counts = rig.counters(2)?;
    rig.run::<try_lock>(Grid::new(rig.size(64, 20_000), 32), (&mut counts,))?;
    assert!(matches!(counts.to_vec()?[..], [held, counted] if held == counted && held > 0));

    let mut out = rig.zeros(2)?;
    rig.run::<atomics_on_the_stack>(single(), (&mut out,))?;
    assert_eq!(out.to_vec()?, [4, 889]);
    Ok(())
}

fn sorting_and_formatting_get_their_stack(rig: &Rig) -> Result<()> {
    for len in [80, 5000] {
        let mut keys: Vec<_> = (0..len).map(|at: u32| at.wrapping_mul(2_654_435_761)).collect();
        let mut out = rig.counters(32)?;
        rig.run::<sort>(Grid::new(1, 32), (&rig.upload(&keys)?, &mut out))?;
        keys.sort_unstable();
        assert_eq!(out.to_vec()?, keys[..32]);
    }
    let mut out = rig.zeros(2000)?;
    rig.run::<format_in_children>(single(), (1.25e-7, &mut out))?;
    assert_each(&out, |_| 1.25e-7);
    rig.run::<format>(Grid::new(1, 32), (0.1, &mut out))?;
    assert_eq!(out.to_vec()?[..32], [0.1; 32]);
    Ok(())
}

fn deep_recursion_needs_a_stack_size(rig: &Rig) -> Result<()> {
    let mut out = rig.counters(1)?;
    for (stack, depth) in [(None, 30), (Some(32 << 10), 200)] {
        stack.map(|bytes| rig.set_stack_size(bytes)).transpose()?;
        rig.run::<recurse>(single(), (depth, &mut out))?;
        assert_eq!(out.to_vec()?, [depth * (depth + 1) / 2]);
    }
    if cfg!(feature = "rust-cuda") {
        // It cannot format a float.
        return Ok(());
    }
    // Too small a size does not undo what the module's other kernels need.
    rig.set_stack_size(16)?;
    let mut out = rig.zeros(32)?;
    rig.run::<format>(Grid::new(1, 32), (0.1, &mut out))?;
    assert_each(&out, |_| 0.1);
    Ok(())
}

fn an_overflow_names_its_suspect(rig: &Rig) -> Result<()> {
    let error = rig.run::<recurse>(single(), (100_000, &mut rig.counters(1)?)).unwrap_err();
    assert_says(
        error,
        &["context is lost", "`language::recurse` recurses in", "descend`", "`Device::set_stack_size`"],
    );
    Ok(())
}

fn a_wild_pointer_does_not(rig: &Rig) -> Result<()> {
    rig.run::<recurse>(single(), (3, &mut rig.counters(1)?))?;
    let error = rig.run::<write_anywhere>(single(), (16,)).unwrap_err();
    assert!(matches!(error, Error::ContextLost { .. }) && !error.to_string().contains("stack"), "{error}");
    Ok(())
}

fn a_leaked_heap_is_explained_and_freed(rig: &Rig) -> Result<()> {
    let mut out = rig.counters(1)?;
    for _ in 0..2 {
        let own = Rig { module: rig.load_with(&KERNELS, Route::Cubin)? };
        own.run::<hold_memory>(Grid::new(16, 256), (0, &mut out))?;
        kernel_panic(own.run::<hold_memory>(Grid::new(64, 256), (1, &mut out)));
        let panic = kernel_panic(own.run::<hold_memory>(Grid::new(1, 256), (0, &mut out)));
        assert_says(panic, &["no room for 1024 bytes", "16384 threads panicked in", "drop the `Module`"]);
    }
    rig.run::<hold_memory>(Grid::new(16, 256), (0, &mut out)).map(drop)
}

fn two_layouts_are_refused(rig: &Rig) -> Result<()> {
    let error =
        rig.run::<unportable>(single(), (&mut rig.counters(1)?, Unportable { value: 1.0 })).unwrap_err();
    assert_says(error, &["argument 2 of `language::unportable`", "::Unportable`", "`CudaBuilder::features`"]);
    assert_still_works(rig);
    Ok(())
}
