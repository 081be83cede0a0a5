//! Runs one strategy of a workload: timed, checked, or both.

use std::time::Duration;

use serde_json::Value;

use super::progress::Progress;
use super::{Error, Result, Results, Strategy, Tally, Workload, strategy};

/// What a strategy gave.
#[derive(Debug)]
#[non_exhaustive]
pub struct Run<Output> {
    /// The full result.
    pub output: Output,
    /// The figures that sum it up.
    pub results: Results,
    /// What its launches reported.
    pub tally: Tally,
}

impl<Output> Run<Output> {
    /// The figure that `--json` prints under `key`.
    pub fn result(&self, key: &str) -> Option<&Value> {
        self.results.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
    }
}

/// Runs a strategy once, and gives the time that it took on the device's clock.
pub fn time<W: Workload>(workload: &mut W, strategy: Strategy) -> Result<Duration> {
    require::<W>(strategy)?;
    let device = workload.device().clone();
    Ok(device.time(|| workload.launch(strategy, &mut Tally::timed()))?)
}

/// Runs a strategy once over a poisoned result, and checks it.
pub fn verify<W: Workload>(workload: &mut W, strategy: Strategy) -> Result<Run<W::Output>> {
    let tally = count(workload, strategy)?;
    collect(workload, strategy, tally, true)
}

/// Warms up, then gives the median of `repeat` runs and the result of the last.
pub(super) fn measure<W: Workload>(
    workload: &mut W,
    strategy: Strategy,
    repeat: u32,
    check: bool,
) -> Result<(Duration, Run<W::Output>)> {
    let progress = Progress::new(strategy);
    progress.say("warming up");
    let tally = count(workload, strategy)?;
    let mut times = Vec::new();
    for nth in 1..=repeat {
        progress.say(format!("run {nth} of {repeat}"));
        // The last run is the one that is checked, so it must not inherit the result of another.
        if nth == repeat {
            workload.poison()?;
            workload.device().synchronize()?;
        }
        times.push(time(workload, strategy)?);
    }
    progress.say(if check { "checking" } else { "reading the result" });
    Ok((median(times), collect(workload, strategy, tally, check)?))
}

fn require<W: Workload>(strategy: Strategy) -> Result<()> {
    if W::STRATEGIES.contains(&strategy) {
        Ok(())
    } else {
        Err(strategy::unknown(strategy.name(), W::STRATEGIES))
    }
}

fn count<W: Workload>(workload: &mut W, strategy: Strategy) -> Result<Tally> {
    require::<W>(strategy)?;
    let mut tally = Tally::default();
    workload.poison()?;
    workload.launch(strategy, &mut tally)?;
    workload.device().synchronize()?;
    Ok(tally)
}

fn collect<W: Workload>(
    workload: &W,
    strategy: Strategy,
    tally: Tally,
    check: bool,
) -> Result<Run<W::Output>> {
    let output = workload.output()?;
    workload.require_complete(&output)?;
    let mut results = workload.results(&output);
    if check {
        results.extend(workload.check(&output).map_err(|detail| Error::Mismatch { strategy, detail })?);
    }
    Ok(Run { output, results, tally })
}

/// There must be at least one time.
fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2
}

#[cfg(test)]
mod tests {
    use std::io::{self, Write};

    use dynpar::Device;

    use super::*;

    /// Does its work only the first `working_runs` times that it is launched.
    struct Tiring {
        device: Device,
        working_runs: u32,
        is_done: bool,
    }

    impl Workload for Tiring {
        const STRATEGIES: &[Strategy] = &[Strategy::Dynamic];
        type Output = bool;

        fn device(&self) -> &Device {
            &self.device
        }

        fn input_bytes(&self) -> u64 {
            0
        }

        fn poison(&mut self) -> dynpar::Result<()> {
            self.is_done = false;
            Ok(())
        }

        fn launch(&mut self, _: Strategy, _: &mut Tally) -> dynpar::Result<()> {
            self.is_done |= self.working_runs > 0;
            self.working_runs = self.working_runs.saturating_sub(1);
            Ok(())
        }

        fn output(&self) -> dynpar::Result<bool> {
            Ok(self.is_done)
        }

        fn results(&self, _: &bool) -> Results {
            Results::new()
        }

        fn check(&self, is_done: &bool) -> Result<Results, String> {
            is_done.then(Results::new).ok_or_else(|| "nothing ran".to_owned())
        }

        fn write(&self, is_done: &bool, out: &mut dyn Write) -> io::Result<()> {
            writeln!(out, "{is_done}")
        }
    }

    #[test]
    fn a_stale_result_fails_the_check() {
        let run = |working_runs, check| {
            let mut workload = Tiring { device: Device::cpu(), working_runs, is_done: false };
            measure(&mut workload, Strategy::Dynamic, 3, check)
        };
        assert!(run(4, true).is_ok());
        assert!(matches!(run(3, true), Err(Error::Mismatch { .. })));
        assert!(run(3, false).is_ok());
    }

    #[test]
    fn the_median_is_the_middle_or_the_mean_of_two() {
        let of = |times: &[u64]| median(times.iter().copied().map(Duration::from_secs).collect()).as_secs();
        assert_eq!([of(&[7]), of(&[90, 1, 3]), of(&[90, 2, 1, 4])], [7, 3, 3]);
    }
}
