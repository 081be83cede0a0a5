//! Times copies, streams, graphs and a long run, and prints a table with the targets. It needs a GPU.
//!
//! Its argument, if any, is the program that `copy_rate.cu` compiles to.

mod long_run;

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use dynpar::{Device, Grid, HostKernel, Image, Launch, Launcher, Module, SliceMut};
use neighbour_kernels::*;

static KERNELS: Image = dynpar::include_kernels!("neighbour-kernels");

fn row(measure: &str, figure: String, target: Option<(&str, bool)>) {
    let (target, verdict) =
        target.map_or(("", ""), |(words, is_met)| (words, if is_met { "met" } else { "missed" }));
    println!("| {measure} | {figure} | {target} | {verdict} |");
}

/// On the host's clock.
fn median_seconds(mut run: impl FnMut() -> dynpar::Result<()>) -> Result<f64> {
    let mut time = |_| {
        let start = Instant::now();
        run().map(|()| start.elapsed())
    };
    let mut times = (0..11).map(&mut time).collect::<dynpar::Result<Vec<_>>>()?;
    times.sort_unstable();
    Ok(times[5].as_secs_f64())
}

fn copies(device: &Device, peer: Option<String>) -> Result<()> {
    const BYTES: usize = 256 << 20;
    let peer = peer.map(|program| Command::new(program).output()).transpose()?.map(|output| output.stdout);
    let peer: Vec<f64> =
        String::from_utf8(peer.unwrap_or_default())?.lines().map(str::parse).collect::<Result<_, _>>()?;
    let (stream, mut pinned, mut data) =
        (device.new_stream()?, device.pinned::<u8>(BYTES)?, device.zeros::<u8>(BYTES)?);
    let up = median_seconds(|| stream.copy(&pinned, &mut data).and_then(|()| stream.synchronize()))?;
    let down = median_seconds(|| stream.copy(&data, &mut pinned).and_then(|()| stream.synchronize()))?;
    let words = |seconds: f64| format!("{:.1} ms, {:.1} GB/s", 1e3 * seconds, BYTES as f64 / seconds / 1e9);
    for (nth, (way, seconds)) in [("to", up), ("from", down)].into_iter().enumerate() {
        let share = peer.get(nth).map(|rate| 100.0 * BYTES as f64 / seconds / 1e9 / rate);
        let figure =
            words(seconds) + &share.map(|share| format!(", {share:.0}% of CUDA C++")).unwrap_or_default();
        row(&format!("256 MiB {way} the GPU, pinned"), figure, share.map(|share| ("90%", share >= 90.0)));
    }
    let mut own = vec![1; BYTES];
    row("256 MiB by `write`", words(median_seconds(|| data.write(&own))?), None);
    row("256 MiB by `read_into`", words(median_seconds(|| data.read_into(0, &mut own))?), None);
    row("256 MiB by `to_vec`", words(median_seconds(|| data.to_vec().map(drop))?), None);
    Ok(())
}

fn streams<K: HostKernel<Args = (u32, SliceMut<u32>)>>(module: &Module, what: &str) -> Result<()> {
    let device = module.device();
    let streams = (0..16).map(|_| device.new_stream()).collect::<Result<Vec<_>, _>>()?;
    let mut out = device.zeros::<u32>(16)?;
    let mut time = |count| {
        median_seconds(|| {
            for (nth, stream) in streams[..count].iter().enumerate() {
                module
                    .launcher()
                    .stream(stream)
                    .launch::<K>(Grid::new(1, 1), (1_000_000, out.part_mut(nth..=nth)?))?;
            }
            device.synchronize()
        })
    };
    let (one, all) = (time(1)?, time(16)?);
    let figure = format!("{:.1} ms against {:.1}, {:.2}×", 1e3 * all, 1e3 * one, all / one);
    row(&format!("16 streams against one, {what}"), figure, Some(("1.5×", all <= 1.5 * one)));
    Ok(())
}

fn small_launches(
    module: &Module,
    what: &str,
    launch: impl Fn(Launcher, SliceMut<u32>) -> dynpar::Result<Launch>,
) -> Result<()> {
    const LAUNCHES: u32 = 320;
    let (device, mut counter) = (module.device(), module.device().zeros::<u32>(1)?);
    let view = counter.as_slice_mut();
    let repeat = |times, work: &dyn Fn() -> dynpar::Result<()>| (0..times).try_for_each(|_| work());
    let micros = |times, work: &dyn Fn() -> _| {
        median_seconds(|| repeat(times, work).and_then(|()| device.synchronize()))
            .map(|seconds| 1e6 * seconds / f64::from(LAUNCHES))
    };
    let mut figure = format!("{:.1} plain", micros(LAUNCHES, &|| launch(module.launcher(), view).map(drop))?);
    for len in [1, 16] {
        let graph = device
            .record(|stream| repeat(len, &|| launch(module.launcher().stream(stream), view).map(drop)))?;
        figure += &format!(", {:.1} in graphs of {len}", micros(LAUNCHES / len, &|| graph.replay())?);
    }
    ensure!(counter.read(0)? == 3 * 11 * LAUNCHES, "launches were lost");
    row(&format!("µs for each launch in a row, {what}"), figure, None);
    Ok(())
}

fn main() -> Result<()> {
    let device = Device::cuda()?;
    println!("On an {}, medians of 11 runs.\n", device.name());
    println!("| measure | figure | target | verdict |\n| --- | --- | --- | --- |");
    let (module, single, one) = (device.load(&KERNELS)?, Grid::new(1, 1), device.upload(&[1_u32])?);
    small_launches(&module, "flat", |launcher, view| launcher.launch::<count>(single, (view,)))?;
    small_launches(&module, "a loop", |launcher, view| launcher.launch::<add_up>(single, (&one, view)))?;
    small_launches(&module, "one child", |launcher, view| launcher.launch::<fan_out>(single, (view,)))?;
    streams::<busy>(&module, "flat")?;
    streams::<busy_then_loop>(&module, "a loop")?;
    streams::<busy_then_launch>(&module, "a launch")?;
    drop(module);
    copies(&device, std::env::args().nth(1))?;
    long_run::measure(&device)
}
