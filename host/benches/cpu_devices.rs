//! Times `Device::cpu` against rayon, and `Device::cpu_checked` against `Device::cpu_seeded`. It fails if either
//! misses its target: `cargo bench -p dynpar --bench cpu_devices`.

use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use dynpar::{Device, Image, Result};
use dynpar_device::prelude::*;
use rayon::prelude::*;

const VALUES: u32 = 1 << 22;
const MOST_OVER_RAYON: f64 = 20.0;
const MOST_OVER_SEEDED: f64 = 10.0;

#[kernel]
fn axpy(a: f32, x: Slice<f32>, y: SliceMut<f32>) {
    let at = thread::index_1d();
    if at < y.len() {
        y.set(at, a * x.get(at) + y.get(at));
    }
}

#[kernel]
fn row_sums(scope: Scope, starts: Slice<u32>, values: Slice<f32>, sums: SliceMut<f32>) {
    let row = thread::index_1d();
    if row < sums.len() {
        let entries = starts.get(row)..starts.get(row + 1);
        scope.reduce(entries, move |at| values.get(at), Sum, move |sum| sums.set(row, sum));
    }
}

/// `row_sums` with rows of this length, or else `axpy`.
#[derive(Clone, Copy)]
struct Workload(Option<u32>);

/// The median time, and the result.
type Timed = (Duration, Vec<f32>);

fn median(runs: usize, mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
    let time = |_| {
        let start = Instant::now();
        work().map(|()| start.elapsed())
    };
    let mut times = (0..runs).map(time).collect::<Result<Vec<_>>>()?;
    times.sort_unstable();
    Ok(times[runs / 2])
}

impl Workload {
    /// Small whole numbers, so that every order of adding them gives the same.
    fn values() -> Vec<f32> {
        (0..VALUES).map(|at| (at % 7) as f32).collect()
    }

    fn starts(row: u32) -> Vec<u32> {
        (0..=VALUES).step_by(row as usize).collect()
    }

    fn on_rayon(self, runs: usize) -> Result<Timed> {
        let (values, mut out) = (Self::values(), vec![0.0; (VALUES / self.0.unwrap_or(1)) as usize]);
        let starts = self.0.map(Self::starts);
        let time = median(runs, || {
            let (values, out) = (black_box(&values), out.par_iter_mut());
            match &starts {
                None => out.zip(values).for_each(|(y, x)| *y += 2.0 * x),
                Some(starts) => out.zip(starts.par_windows(2)).for_each(|(sum, row)| {
                    *sum = values[row[0] as usize..row[1] as usize].iter().sum();
                }),
            }
            Ok(())
        })?;
        Ok((time, out))
    }

    fn on_device(self, gpu: &Device, runs: usize) -> Result<Duration> {
        let (module, len) = (gpu.load(&Image::cpu_only())?, VALUES / self.0.unwrap_or(1));
        let (values, mut out) = (gpu.upload(&Self::values())?, gpu.zeros::<f32>(len as usize)?);
        let starts = self.0.map(|row| gpu.upload(&Self::starts(row))).transpose()?;
        let time = median(runs, || {
            let launch = match &starts {
                None => module.launch::<axpy>(Grid::for_len(len), (2.0, &values, &mut out)),
                Some(starts) => module.launch::<row_sums>(Grid::for_len(len), (starts, &values, &mut out)),
            };
            launch?.wait().map(drop)
        })?;
        assert!(out.to_vec()? == self.on_rayon(runs)?.1, "{gpu:?} and rayon differ");
        Ok(time)
    }
}

fn main() -> Result<ExitCode> {
    let mut is_met = true;
    println!(
        "| ms, on {} cores | rayon | `cpu` | ratio | `cpu_seeded` | `cpu_checked` | ratio |",
        rayon::current_num_threads()
    );
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    for workload in [None, Some(16), Some(512), Some(16_384)].map(Workload) {
        let times = [
            workload.on_rayon(31)?.0,
            workload.on_device(&Device::cpu(), 31)?,
            workload.on_device(&Device::cpu_seeded(0), 3)?,
            workload.on_device(&Device::cpu_checked(), 3)?,
        ];
        let [rayon, quick, seeded, checked] = times.map(|time| time.as_secs_f64() * 1e3);
        let (over_rayon, over_seeded) = (quick / rayon, checked / seeded);
        let name = workload.0.map_or("`axpy`".to_owned(), |row| format!("`row_sums`, rows of {row}"));
        println!(
            "| {name} | {rayon:.1} | {quick:.1} | {over_rayon:.1} | {seeded:.0} | {checked:.0} | {over_seeded:.1} |"
        );
        is_met &= over_rayon <= MOST_OVER_RAYON && over_seeded <= MOST_OVER_SEEDED;
    }
    if !is_met {
        eprintln!(
            "a ratio is over its target: {MOST_OVER_RAYON} for the first, {MOST_OVER_SEEDED} for the second"
        );
    }
    Ok(if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
