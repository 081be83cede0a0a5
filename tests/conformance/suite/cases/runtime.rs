//! The rest of the device runtime: copies, the heap, printing and attributes.

use std::fmt::Debug;

use conformance_kernels::runtime::*;
use dynpar::{Backend, Grid, HostKernel, KernelArg, Pod, Result, Slice, SliceMut};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(memcpy_and_memset_keep_stream_order),
    case!(memsets_past_the_pending_limit).unseeded(),
    case!(memcpy_of_unequal_lengths_fails),
    case!(heap_serves_vectors_and_boxes),
    case!(heap_keeps_large_alignments).stock_only("`cuda_std`'s heap ignores alignment"),
    case!(child_frees_its_parents_box),
    case!(println_reaches_standard_output).prints(&[
        "depth 0:   -42 ff 1.25 true text 100%s {é}",
        "depth 1:    42 ff 2.50 true text 100%s {é}",
    ]),
    case!(println_takes_debug_and_display).formats_floats().prints(&[
        "Point { x: 26, y: 0.25 } Some([26]) 0x1a Some([26])   +2.5e-1",
        "(26, 0.25)    |0.25 001a 26",
        "Point { x: 27, y: -0.25 } Some([27]) 0x1b Some([27])   -2.5e-1",
        "(27, -0.25)   |-0.25 001b 27",
    ]),
    case!(attributes_and_occupancy),
    case!(heap_size_can_be_set).only(Backend::Cuda).alone(),
];

fn check_transfer<T>(rig: &Rig, element: fn(u32) -> T) -> Result<()>
where
    T: Pod + Send + KernelArg + PartialEq + Debug,
    transfer<T>: HostKernel<Args = (Slice<T>, T, SliceMut<T>, SliceMut<T>)>,
{
    for len in [2, 3, 1024, 1027, 5000] {
        let from = rig.upload(&Vec::from_iter((1..=len).map(element)))?;
        let (mut staging, mut out) = (rig.zeros::<T>(from.len())?, rig.zeros::<T>(from.len())?);
        let args = (from.as_slice(), element(77), staging.as_slice_mut(), out.as_slice_mut());
        rig.run::<transfer<T>>(single(), args)?;
        assert_each(&out, |at| element(if at == 0 || at == len - 1 { at + 1 } else { 77 }));
    }
    Ok(())
}

fn memcpy_and_memset_keep_stream_order(rig: &Rig) -> Result<()> {
    for rig in rig.budgets() {
        check_transfer(&rig, |at| at as u8 | 1)?;
        check_transfer(&rig, |at| [at as u16, 1, !at as u16])?;
        check_transfer(&rig, |at| f64::from(at) / 3.0)?;
    }
    Ok(())
}

fn memsets_past_the_pending_limit(rig: &Rig) -> Result<()> {
    let mut data = rig.counters(2100)?;
    let report = rig.run::<fill_each>(Grid::new(21, 100), (&mut data,))?;
    assert_each(&data, |at| at);
    assert!(report.queued() > 0, "{report}");
    Ok(())
}

fn memcpy_of_unequal_lengths_fails(rig: &Rig) -> Result<()> {
    let (from, mut staging, mut out) = (rig.zeros::<u8>(4)?, rig.zeros::<u8>(4)?, rig.zeros::<u8>(5)?);
    let panic = kernel_panic(rig.run::<transfer<u8>>(single(), (&from, 1, &mut staging, &mut out)));
    assert_says(panic, &["runtime.rs", "same length"]);
    Ok(())
}

fn heap_serves_vectors_and_boxes(rig: &Rig) -> Result<()> {
    let mut out = rig.zeros(150)?;
    rig.run::<allocate>(Grid::new(3, 50), (&mut out,))?;
    assert_each(&out, |at| (0..=at).sum::<u32>());
    Ok(())
}

fn heap_keeps_large_alignments(rig: &Rig) -> Result<()> {
    let mut out = rig.zeros(150)?;
    rig.run::<allocate_aligned>(Grid::new(3, 50), (&mut out,))?;
    assert_each(&out, |at| [at, 0]);
    Ok(())
}

fn child_frees_its_parents_box(rig: &Rig) -> Result<()> {
    for rig in rig.budgets() {
        let mut out = rig.zeros(40)?;
        rig.run::<hand_over_box>(Grid::new(1, 40), (&mut out,))?;
        assert_each(&out, |at| [at, !at]);
    }
    Ok(())
}

fn heap_size_can_be_set(rig: &Rig) -> Result<()> {
    rig.set_heap_size(64 << 20)?;
    assert_eq!(rig.info()?.heap_bytes, 64 << 20);
    for (bytes, expected) in [(20_usize << 20, 1), (1 << 30, 0)] {
        let mut fits = rig.upload(&[7])?;
        rig.run::<reserve>(single(), (bytes, &mut fits))?;
        assert_eq!(fits.read(0)?, expected, "{bytes} bytes");
    }
    Ok(())
}

fn println_reaches_standard_output(rig: &Rig) -> Result<()> {
    rig.run::<speak>(single(), (-42, 1.25)).map(drop)
}

fn println_takes_debug_and_display(rig: &Rig) -> Result<()> {
    rig.run::<speak_through_fmt>(single(), (26, 0.25)).map(drop)
}

fn attributes_and_occupancy(rig: &Rig) -> Result<()> {
    let (mut device, mut kernel, mut blocks) = (rig.zeros(1)?, rig.zeros(1)?, rig.zeros(1)?);
    rig.run::<describe>(single(), (&mut device, &mut kernel, &mut blocks))?;
    let ([threads, shared, warp, multiprocessors, resident, major, minor], info) =
        (device.read(0)?, rig.info()?);
    assert_eq!([threads, shared, warp, multiprocessors], [1024, 48 * 1024, 32, info.multiprocessors]);
    assert!(info.compute_capability.is_none_or(|capability| capability == (major, minor)), "{major}.{minor}");

    let [plain_threads, bounded_threads, registers] = kernel.read(0)?;
    assert_eq!((plain_threads, bounded_threads, registers > 0), (1024, 64, rig.is_gpu()));

    let [small, large, with_shared, too_large, past_bounds] = blocks.read(0)?;
    assert!(large >= 1 && small >= 8 * large && small * 128 <= resident, "{small} and {large} of {resident}");
    assert!((1..small).contains(&with_shared), "{with_shared}");
    assert_eq!([too_large, past_bounds], [0, 0]);
    Ok(())
}
