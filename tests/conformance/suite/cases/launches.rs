//! Every launch runs exactly once or is reported, and sees the writes that it is promised.

use conformance_kernels::callers::Callers;
use conformance_kernels::launches::*;
use dynpar::{Buffer, Grid, LaunchError, Result};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(within_the_budget),
    case!(tails_see_grandchildren_and_run_in_order),
    case!(threads_take_turns_in_a_stream),
    case!(a_second_tail_waits_for_the_chain_before_it),
    case!(around_the_budget),
    case!(past_the_pending_limit_on_every_stream),
    case!(from_children_too),
    case!(divergent_looping_and_partial_warps),
    case!(the_default_queue_holds_a_million).unseeded(),
    case!(a_full_queue_names_a_size_that_suffices),
    case!(a_full_queue_counts_long_arguments),
    case!(a_kernel_handles_a_full_queue),
];

/// How many ran, none of them twice.
fn ran(hits: &Buffer<u32>) -> Result<u64> {
    let hits = hits.to_vec()?;
    assert!(hits.iter().all(|&count| count <= 1), "a child ran twice");
    Ok(hits.iter().copied().map(u64::from).sum())
}

/// Gives how many waited in the queue.
fn each_runs_once(rig: &Rig, via: Via, launches: u32) -> Result<u64> {
    note(format_args!("{launches} launches, {via:?}"));
    let mut hits = rig.counters(launches)?;
    let report = rig.run::<fan_out>(Grid::for_len(launches), (via, &mut hits))?;
    assert_each(&hits, |_| 1);
    assert_eq!(report.child_grids(), u64::from(launches));
    assert!(report.peak_pending() <= 960, "{report}");
    Ok(report.queued())
}

fn within_the_budget(rig: &Rig) -> Result<()> {
    for &via in Via::ALL {
        assert_eq!(each_runs_once(rig, via, 100)?, 0);
    }
    Ok(())
}

fn around_the_budget(rig: &Rig) -> Result<()> {
    let small = rig.with(|limits| limits.budget(9));
    for &via in Via::ALL {
        (1..=16).try_for_each(|launches| each_runs_once(&small, via, launches).map(drop))?;
    }
    (950..=961).try_for_each(|launches| each_runs_once(rig, Via::FireAndForget, launches).map(drop))
}

fn past_the_pending_limit_on_every_stream(rig: &Rig) -> Result<()> {
    for &via in Via::ALL {
        // Each of these tail launches waits for a drain of its own, which is slow on the CPU.
        let launches = if via == Via::Tail { rig.size(1000, 2100) } else { 2100 };
        assert!(each_runs_once(rig, via, launches)? >= u64::from(launches) - 960);
    }
    each_runs_once(rig, Via::FireAndForget, 4096).map(drop)
}

fn the_default_queue_holds_a_million(rig: &Rig) -> Result<()> {
    each_runs_once(rig, Via::FireAndForget, 1_000_000).map(drop)
}

fn from_children_too(rig: &Rig) -> Result<()> {
    for (budget, each) in [(960, 300), (9, 20), (2, 3)] {
        let mut hits = rig.counters(20 * each)?;
        let report =
            rig.with(|limits| limits.budget(budget)).run::<fan_out_twice>(Grid::new(1, 20), (&mut hits,))?;
        assert_each(&hits, |_| 1);
        assert_eq!(report.child_grids(), u64::from(20 + 20 * each));
    }
    Ok(())
}

fn divergent_looping_and_partial_warps(rig: &Rig) -> Result<()> {
    for rig in [960, 30].map(|budget| rig.with(|limits| limits.budget(budget))) {
        for &callers in Callers::ALL {
            for grid in [Grid::new(1, 32), Grid::new(2, 37), Grid::new((1, 2), (3, 2, 2))] {
                note(format_args!("{callers:?}, {grid:?}"));
                let threads = (grid.blocks.volume() * grid.threads.volume()) as u32;
                let mut hits = rig.counters(threads * Callers::MOST_CALLS)?;
                rig.run::<from_callers>(grid, (callers, &mut hits))?;
                assert_each(&hits, |call| 3 * u32::from(callers.makes(call)));
            }
        }
    }
    Ok(())
}

fn tails_see_grandchildren_and_run_in_order(rig: &Rig) -> Result<()> {
    for rig in rig.budgets() {
        for levels in [0, 1, 4] {
            let mut data = rig.counters(32 * 12)?;
            rig.run::<hand_down>(Grid::new(3, 4), (&mut data, levels))?;
            assert_each(&data, |at| (at + 1) * 3 + 1);
        }
    }
    Ok(())
}

fn a_second_tail_waits_for_the_chain_before_it(rig: &Rig) -> Result<()> {
    const LINKS: u32 = 200;
    let expected = Vec::from_iter((0..=LINKS).rev().chain((0..=LINKS).step_by(7)));
    for budget in [960, 100, 30, 2] {
        let mut log = rig.counters(1 + expected.len() as u32)?;
        rig.with(|limits| limits.budget(budget)).run::<forked_chain>(single(), (LINKS, &mut log))?;
        assert_eq!(log.to_vec()?[1..], expected, "budget {budget}");
    }
    Ok(())
}

fn threads_take_turns_in_a_stream(rig: &Rig) -> Result<()> {
    for rig in rig.budgets() {
        for tail in [false, true] {
            let mut log = rig.counters(41)?;
            rig.run::<take_turns>(Grid::new(1, 40), (tail, &mut log))?;
            assert_each(&log, |at| 40 - at);
        }
    }
    Ok(())
}

fn a_full_queue_names_a_size_that_suffices(rig: &Rig) -> Result<()> {
    for &via in Via::ALL {
        for capacity in [0, 1, 25] {
            note(format_args!("{via:?}, capacity {capacity}"));
            let (rig, mut hits) =
                (rig.with(|limits| limits.budget(9).queue_capacity(capacity)), rig.counters(70)?);
            let failure = failed_launch(rig.run::<fan_out>(Grid::new(2, 35), (via, &mut hits)));
            assert_eq!(failure.cause, LaunchError::QueueFull);
            assert_eq!(ran(&hits)? + failure.count, 70);
            let needed = failure.queue_needed.expect("the size that was needed");
            assert!((63..=70).contains(&needed), "{failure}");
            assert_says(
                &failure,
                &["launches::fan_out", "launches::mark", "queue_capacity", &needed.to_string()],
            );

            hits.fill(0)?;
            rig.with(|limits| limits.queue_capacity(needed))
                .run::<fan_out>(Grid::new(2, 35), (via, &mut hits))?;
            assert_each(&hits, |_| 1);
        }
    }
    Ok(())
}

fn a_full_queue_counts_long_arguments(rig: &Rig) -> Result<()> {
    let (rig, mut hits) = (rig.with(|limits| limits.queue_capacity(1001)), rig.counters(2100)?);
    let grid = Grid::new(21, 100);
    let failure = failed_launch(rig.run::<fan_out_long>(grid, (&mut hits,)));
    assert_eq!(ran(&hits)? + failure.count, 2100);
    let needed = failure.queue_needed.expect("the size that was needed");

    let short = rig.with(|limits| limits.queue_capacity(needed - 1));
    assert_eq!(failed_launch(short.run::<fan_out_long>(grid, (&mut hits,))).count, 1);
    hits.fill(0)?;
    rig.with(|limits| limits.queue_capacity(needed)).run::<fan_out_long>(grid, (&mut hits,))?;
    assert_each(&hits, |_| 1);
    Ok(())
}

fn a_kernel_handles_a_full_queue(rig: &Rig) -> Result<()> {
    let (mut hits, mut refused) = (rig.counters(2100)?, rig.counters(2100)?);
    let rig = rig.with(|limits| limits.queue_capacity(100));
    let report = rig.run::<try_fan_out>(Grid::new(21, 100), (&mut hits, &mut refused))?;
    let refused = refused.to_vec()?;
    assert_each(&hits, |at| 1 - refused[at as usize]);
    assert_eq!((report.queued(), report.child_grids()), (100, ran(&hits)?));
    assert!(refused.contains(&1));
    Ok(())
}
