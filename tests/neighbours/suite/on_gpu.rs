//! What only a GPU can show.

use std::ptr::null_mut;

use anyhow::{Result, ensure};
use dynpar::cust::memory::{CopyDestination, DeviceBuffer};
use dynpar::cust::stream::{Stream, StreamFlags};
use dynpar::cust::sys::*;
use dynpar::{Grid, Module};
use neighbour_kernels::*;

use crate::{Named, assert_says, named, single, twin_kernels};

pub const CASES: Named<fn(&Module) -> Result<()>> = named![
    a_copy_overlaps_a_kernel,
    cust_works_once_the_context_is_current,
    synchronize_waits_for_other_code,
    other_code_captures_and_replays_launches,
    two_copies_fan_out_at_once,
];

fn check(status: CUresult) -> Result<()> {
    ensure!(status == CUresult::CUDA_SUCCESS, "the driver says {status:?}");
    Ok(())
}

/// The kernel sees the flag before the copy and after it.
fn a_copy_overlaps_a_kernel(module: &Module) -> Result<()> {
    let device = module.device();
    let (mut flag, started, mut seen) =
        (device.zeros::<u32>(1 << 20)?, device.zeros::<u32>(1)?, device.zeros::<u32>(2)?);
    let (mut host, streams) = (device.pinned::<u32>(1 << 20)?, [device.new_stream()?, device.new_stream()?]);
    host.write(.., |values| values.fill(7))?;
    // The first read allocates, which may wait for kernels.
    started.read(0)?;
    let args = (flag.as_ptr() as u64, started.as_ptr() as u64, &mut seen);
    let launch = module.launcher().stream(&streams[0]).launch::<watch>(single(), args)?;
    while started.read(0)? == 0 {}
    streams[1].copy(&host, &mut flag)?;
    launch.wait()?;
    assert_eq!(seen.to_vec()?, [0, 7]);
    Ok(())
}

fn cust_works_once_the_context_is_current(module: &Module) -> Result<()> {
    assert!(DeviceBuffer::from_slice(&[1_u32]).is_err());
    module.device().make_current()?;
    let mut found = [0];
    DeviceBuffer::from_slice(&[5_u32])?.copy_to(&mut found[..])?;
    assert_eq!(found, [5]);
    Ok(())
}

fn synchronize_waits_for_other_code(module: &Module) -> Result<()> {
    let (device, stream) = (module.device(), module.device().new_stream()?);
    let (large, raw) = (device.zeros::<u8>(1 << 30)?, stream.as_raw().unwrap());
    device.make_current().and_then(|()| device.synchronize())?;
    // SAFETY: the stream and the buffer outlive the work, and nothing else uses them meanwhile.
    unsafe {
        for stream in [&stream, &device.adopt_raw_stream(raw)?] {
            (0..100)
                .try_for_each(|_| check(cuMemsetD8Async(large.as_ptr() as u64, 1, 1 << 30, raw.cast())))?;
            stream.synchronize()?;
            check(cuStreamQuery(raw.cast()))?;
        }
        let (default, mut counter) = (device.adopt_raw_stream(null_mut())?, device.zeros::<u32>(1)?);
        module.launcher().stream(&default).launch::<fan_out>(single(), (&mut counter,))?;
        check(cuMemsetD8Async(large.as_ptr() as u64, 1, 1 << 30, null_mut()))?;
        default.synchronize()?;
        check(cuStreamQuery(null_mut()))?;
        assert_eq!(counter.read(0)?, 1);
    }
    Ok(())
}

fn other_code_captures_and_replays_launches(module: &Module) -> Result<()> {
    let device = module.device();
    device.make_current()?;
    let theirs = Stream::new(StreamFlags::NON_BLOCKING, None)?;
    let (values, mut totals, mut others) =
        (device.upload(&vec![1; 100_000])?, device.zeros::<u32>(4)?, device.zeros::<u32>(1)?);
    let (raw, mut graph, mut executable) = (theirs.as_inner(), null_mut(), null_mut());
    // SAFETY: the stream outlives its use, and the replays are waited for before their buffers are read.
    unsafe {
        module
            .launcher()
            .stream(&device.adopt_stream(&theirs)?)
            .launch::<fan_out>(single(), (&mut others,))?;
        // The strictest mode, which is PyTorch's.
        check(cuStreamBeginCapture_v2(raw, CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL))?;
        device.poll()?;
        let stream = device.adopt_stream(&theirs)?;
        let launcher = module.launcher().stream(&stream);
        launcher.launch::<add_up>(single(), (&values, totals.part_mut(0..1)?))?;
        launcher.launch::<fan_out>(Grid::new(10, 256), (totals.part_mut(1..2)?,))?;
        launcher.launch::<fib>(single(), (15, totals.part_mut(2..3)?))?;
        assert_says(launcher.launch::<count_to>(single(), (totals.part_mut(3..4)?, 30))?.wait(), "recorded");
        drop(values);
        check(cuStreamEndCapture(raw, &mut graph))?;
        check(cuGraphInstantiateWithFlags(&mut executable, graph, 0))?;
        check(cuGraphDestroy(graph))?;

        for fails in [false, true, false] {
            for _ in 0..20 {
                check(cuGraphLaunch(executable, raw))?;
                module.launch::<fan_out>(Grid::new(10, 256), (&mut others,))?;
            }
            stream.synchronize()?;
            assert_eq!(matches!(device.synchronize(), Err(dynpar::Error::Panic(_))), fails);
        }
        assert_eq!(totals.to_vec()?, [100_000, 2560, 610, 1].map(|each| 60 * each));
        assert_eq!(others.read(0)?, 1 + 60 * 2560);
        assert_says(device.set_pending_limit(2048), "destroy them first");
        check(cuGraphExecDestroy(executable))?;
    }
    // The driver tells of the graph's end on a thread of its own.
    let is_released = (0..500).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        device.set_pending_limit(2048).is_ok()
    });
    assert!(is_released);
    Ok(())
}

fn two_copies_fan_out_at_once(module: &Module) -> Result<()> {
    const CHILDREN: u32 = 100_096;
    let twin = dynpar_twin::Device::cuda()?.load(&twin_kernels())?;
    let (mut own, mut other) = (module.device().zeros::<u32>(1)?, twin.device().zeros::<u32>(1)?);
    for _ in 0..5 {
        module.launch::<fan_out>(Grid::for_len(CHILDREN), (&mut own,))?;
        twin.launch::<fan_out>(Grid::for_len(CHILDREN), (&mut other,))?;
    }
    module.device().synchronize()?;
    twin.device().synchronize()?;
    assert_eq!([own.read(0)?, other.read(0)?], [5 * CHILDREN; 2]);
    Ok(())
}
