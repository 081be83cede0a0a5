//! A million launches of all kinds: whether memory comes back, and whether they slow down.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use dynpar::{Device, Error, Grid};
use neighbour_kernels::*;

use crate::{KERNELS, row};

/// The seconds that each tenth of `launches` took. One in 50 is traced, and one in 12.5 fails.
fn run(device: &Device, launches: u32) -> Result<Vec<f64>> {
    let (module, single, stream) = (device.load(&KERNELS)?, Grid::new(1, 1), device.new_stream()?);
    let (one, mut totals) = (device.upload(&[1_u32])?, device.zeros::<u32>(2)?);
    let (total, other, empty) = (totals.part_mut(..1)?, totals.part_mut(1..)?, totals.part_mut(..0)?);
    let (mut tenths, mut failed) = (Vec::new(), Vec::new());
    for _ in 0..10 {
        let start = Instant::now();
        for nth in 0..launches / 10 {
            match nth % 50 {
                0 => drop(module.launcher().traced().launch::<fan_out>(single, (total,))?),
                1..5 => failed.push(module.launch::<count>(single, (empty,))?),
                5..10 => drop(module.launch::<fan_out>(single, (total,))?),
                10..20 => drop(module.launcher().stream(&stream).launch::<add_up>(single, (&one, other))?),
                _ => drop(module.launch::<count>(single, (total,))?),
            }
        }
        tenths.push(start.elapsed().as_secs_f64());
    }
    let (start, failures) = (Instant::now(), failed.len());
    ensure!(
        failed.into_iter().all(|launch| matches!(launch.wait(), Err(Error::Panic(_)))),
        "a failure was lost"
    );
    if failures > 10_000 {
        row(&format!("Waiting for {failures} failed launches"), format!("{:.0?}", start.elapsed()), None);
    }
    device.synchronize()?;
    ensure!(totals.to_vec()? == [launches / 50 * 36, launches / 5], "launches were lost");
    Ok(tenths)
}

/// The MiB in use on the device, and on the host's heap.
fn memory() -> Result<[f64; 2]> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        unsafe extern "C" {
            /// Returns the allocator's free memory to the system.
            safe fn malloc_trim(kept_bytes: usize) -> i32;
        }
        malloc_trim(0);
    }
    let (free, all) = dynpar::cust::memory::mem_get_info()?;
    let status = std::fs::read_to_string("/proc/self/status")?;
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("no resident size")?;
    Ok([(all - free) as f64 / 1024.0, resident.trim_end_matches("kB").trim().parse()?]
        .map(|kib| kib / 1024.0))
}

pub fn measure(device: &Device) -> Result<()> {
    device.make_current()?;
    run(device, 10_000)?;
    let (before, tenths, after) = (memory()?, run(device, 1_000_000)?, memory()?);
    let micros = |tenth: usize| 10.0 * tenths[tenth];
    let figure = format!("{:.1} in the first tenth, {:.1} in the last", micros(0), micros(9));
    row("A million mixed launches: µs for each", figure, Some(("steady", micros(9) < 1.2 * micros(0))));
    for (nth, place) in ["device", "host"].into_iter().enumerate() {
        let figure = format!("{:.0} before, {:.0} after", before[nth], after[nth]);
        row(
            &format!("The same: MiB on the {place}"),
            figure,
            Some(("the same", after[nth] < before[nth] + 4.0)),
        );
    }
    Ok(())
}
