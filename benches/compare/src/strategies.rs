//! Checks and times the Rust strategies of one workload.

use std::time::Duration;

use dynpar_demos::harness::{self, Strategy, Workload};

use crate::plan::Entry;
use crate::results::{Case, Outcome, Timing};

/// Slow strategies get fewer repeats, by the same rule as in the peers.
const ENOUGH: Duration = Duration::from_millis(300);
const MOST_REPEATS: usize = 15;
const LEAST_REPEATS: usize = 3;
/// A run that takes this long is not repeated.
const LONG: Duration = Duration::from_secs(1);

/// Records each strategy in `case`. Gives the first result that passed its check.
pub fn measure<W: Workload>(mut workload: W, entry: &Entry, case: &mut Case) -> Option<W::Output> {
    case.input_bytes = workload.input_bytes();
    let mut checked = None;
    for &strategy in W::STRATEGIES.iter().filter(|&&strategy| entry.runs(strategy)) {
        let measured = harness::verify(&mut workload, strategy)
            .and_then(|run| Ok((run, median_ms(|| harness::time(&mut workload, strategy))?)));
        let outcome = match measured {
            Ok((run, median_ms)) => {
                if strategy == Strategy::Dynamic {
                    case.scheduler_bytes = Some(run.tally.allocated_bytes);
                }
                checked.get_or_insert(run.output);
                Outcome::Timed(Timing { median_ms, child_grids: run.tally.child_grids, work: 0 })
            }
            Err(error) => Outcome::Failed(error.to_string()),
        };
        case.record(strategy.name(), outcome);
    }
    checked
}

pub fn median_ms(mut run: impl FnMut() -> harness::Result<Duration>) -> harness::Result<f64> {
    let mut times = vec![run()?];
    let least = if times[0] < LONG { LEAST_REPEATS } else { 1 };
    while times.len() < least || (times.len() < MOST_REPEATS && times.iter().sum::<Duration>() < ENOUGH) {
        times.push(run()?);
    }
    times.sort_unstable();
    Ok((times[(times.len() - 1) / 2] + times[times.len() / 2]).as_secs_f64() * 1e3 / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slow_work_gets_fewer_repeats() {
        let of = |ms: &[u64]| {
            let mut times = ms.iter().cycle().map(|&ms| Ok(Duration::from_millis(ms))).enumerate().peekable();
            let median = median_ms(|| times.next().unwrap().1).unwrap();
            (median.round(), times.peek().unwrap().0)
        };
        assert_eq!([of(&[9, 1, 2]), of(&[900, 200, 250]), of(&[3000])], [(2.0, 15), (250.0, 3), (3000.0, 1)]);
    }
}
