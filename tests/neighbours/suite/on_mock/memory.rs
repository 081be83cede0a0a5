//! Memory comes back, and only in calls that may wait.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use dynpar::{Device, Error, Limits, Module};
use neighbour_kernels::{add_up, count, fan_out};

use super::open;
use crate::mock::mock;
use crate::{KERNELS, single};

const MIB: usize = 1 << 20;

static HOST_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it only passes calls on.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HOST_BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        HOST_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(start, layout) }
    }
}

fn with_large_queue(module: &Module) -> dynpar::Result<Module> {
    module.with_limits(Limits::new().queue_capacity(10_000_000))
}

pub fn poll_frees_nothing() -> Result<()> {
    let device = Device::cuda()?;
    let (module, mut counter) = (device.load(&KERNELS)?, device.zeros::<u32>(1)?);
    module.launcher().traced().launch::<fan_out>(single(), (&mut counter,))?;
    drop(module);
    let stalls = mock().stalls;
    device.poll()?;
    assert_eq!(mock().stalls, stalls);
    device.synchronize()?;
    assert!(mock().device_bytes < 4 * MIB);
    Ok(())
}

pub fn an_arena_goes_with_its_module() -> Result<()> {
    let (lasting, passing) = (open()?, with_large_queue(&open()?)?);
    let mut counter = lasting.device().zeros::<u32>(1)?;
    for module in [&passing, &lasting] {
        module.launch::<fan_out>(single(), (&mut counter,))?.wait()?;
    }
    assert!(mock().device_bytes > 900 * MIB);
    drop(passing);
    assert!(mock().device_bytes < 4 * MIB);
    lasting.launch::<fan_out>(single(), (&mut counter,))?;
    lasting.device().trim()?;
    assert!(mock().device_bytes < 4 * MIB);
    Ok(())
}

pub fn a_buffer_takes_the_place_of_idle_arenas() -> Result<()> {
    mock().memory_bytes = 1200 * MIB;
    let module = with_large_queue(&open()?)?;
    module.launch::<fan_out>(single(), (&mut module.device().zeros(1)?,))?;
    let _fits = module.device().zeros::<u8>(800 * MIB)?;
    assert!(matches!(module.device().zeros::<u8>(800 * MIB), Err(Error::OutOfMemory { .. })));
    Ok(())
}

pub fn traces_and_kept_launches_take_bounded_memory() -> Result<()> {
    // No stream is ever found to have run dry.
    mock().faults.insert("cuStreamQuery", 600);
    let module = open()?;
    let (mut counter, mut kept) = (module.device().zeros::<u32>(1)?, Vec::new());
    let host = HOST_BYTES.load(Relaxed);
    for _ in 0..2000 {
        module.launcher().traced().launch::<fan_out>(single(), (&mut counter,))?;
        kept.push(module.launcher().traced().launch::<fan_out>(single(), (&mut counter,))?);
        kept.push(module.launch::<fan_out>(single(), (&mut counter,))?);
        kept.push(module.launch::<count>(single(), (&mut counter,))?);
    }
    assert!(mock().peak_device_bytes < 400 * MIB, "{}", mock().peak_device_bytes / MIB);
    module.device().synchronize().and_then(|()| module.device().trim())?;
    assert!(mock().device_bytes < 10 * MIB);
    assert!(HOST_BYTES.load(Relaxed) - host < 1024 * kept.len());
    let reports = kept.into_iter().map(|launch| launch.wait()).collect::<Result<Vec<_>, _>>()?;
    assert!(reports.chunks(3).all(|three| three[0].trace().is_some() && three[1].reserved_bytes() > 0));
    Ok(())
}

pub fn traces_of_many_sizes_take_bounded_memory() -> Result<()> {
    let module = open()?;
    let mut counter = module.device().zeros::<u32>(1)?;
    let mut peak_after = |capacities: std::ops::Range<u32>| -> Result<usize> {
        for capacity in capacities {
            module.launcher().trace_capacity(capacity).launch::<fan_out>(single(), (&mut counter,))?;
            module.device().poll()?;
        }
        Ok(mock().peak_device_bytes)
    };
    let (early, late) = (peak_after(10_000..10_200)?, peak_after(10_200..11_000)?);
    assert!(late < early + early / 4, "{early} bytes grew to {late}");
    Ok(())
}

pub fn mixed_launches_leave_nothing_behind() -> Result<()> {
    let run = |rounds| -> Result<_> {
        let module = open()?;
        let (device, mut failed) = (module.device(), Vec::new());
        let (stream, values, mut counter) =
            (device.new_stream()?, device.zeros::<u32>(1)?, device.zeros::<u32>(1)?);
        for round in 0..rounds {
            module.launch::<count>(single(), (&mut counter,))?;
            module.launcher().stream(&stream).launch::<add_up>(single(), (&values, &mut counter))?;
            module.launcher().trace_capacity(100 + round % 3).launch::<fan_out>(single(), (&mut counter,))?;
            mock().panics = true;
            failed.push(module.launch::<fan_out>(single(), (&mut counter,))?);
            mock().panics = false;
        }
        assert!(failed.into_iter().all(|launch| matches!(launch.wait(), Err(Error::Panic(_)))));
        device.synchronize()?;
        drop((stream, values, counter));
        drop(module);
        Ok((HOST_BYTES.load(Relaxed), mock().device_bytes))
    };
    let ((host, device), (host_after, device_after)) = (run(100)?, run(10_000)?);
    assert!(host_after < host + MIB / 8, "{host} bytes grew to {host_after}");
    assert_eq!(device_after, device);
    Ok(())
}
