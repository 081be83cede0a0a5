//! Each step sees all of those before it, and a run that goes wrong ends.

use conformance_kernels::FATAL;
use conformance_kernels::launches::hand_down;
use conformance_kernels::steps::*;
use dynpar::{Backend, Device, Error, Grid, Report, Result};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(each_step_sees_the_last),
    case!(inner_loops_of_any_length),
    case!(more_long_loops_than_the_queue_holds).needs_scheduler().unseeded(),
    case!(dropped_loops_still_run),
    case!(totals_are_the_same_for_all).unseeded(),
    case!(runs_keep_their_order),
    case!(teams_side_by_side),
    case!(only_a_kernel_with_steps_reserves_rooms).only(Backend::Cuda),
    case!(under_many_seeds).needs_scheduler().only(Backend::Cpu).unseeded(),
    case!(an_endless_loop_ends),
    case!(a_panic_ends_the_run_with_its_step),
    case!(threads_that_disagree_are_an_error),
    case!(a_buffer_between_steps_is_refused).only(Backend::Cpu),
];

fn rotated(rig: &Rig, len: u32, rounds: u32) -> Result<()> {
    note(format_args!("{len} elements"));
    let first = |at: u32| if at == 0 { 9 } else { scrambled(at) % 10 };
    let (mut a, mut b) = (rig.upload(&Vec::from_iter((0..len).map(first)))?, rig.counters(len)?);
    let mut out = rig.counters(1)?;
    let report = rig.run::<rotate>(single(), (&mut a, &mut b, 9 + rounds, &mut out))?;
    let moved = u64::from(rounds) * u64::from(len / 2 + 1);
    assert_each(&a, |at| first(((u64::from(at) + moved) % u64::from(len)) as u32) + rounds);
    assert_eq!((out.read(0)?, report.steps(), report.child_grids()), (rounds, 3 * u64::from(rounds) + 2, 1));
    Ok(())
}

fn each_step_sees_the_last(rig: &Rig) -> Result<()> {
    [1, 33, 1000, rig.size(3001, 3_000_001)]
        .into_iter()
        .try_for_each(|len| rotated(rig, len, rig.size(7, 500)))
}

fn check_rows(rig: &Rig, lens: impl Iterator<Item = u32>) -> Result<Report> {
    let mut starts = vec![0];
    lens.for_each(|len| starts.push(starts[starts.len() - 1] + len));
    let (count, all) = (starts.len() - 1, starts[starts.len() - 1]);
    note(format_args!("{count} rows of {all} indices"));
    let (mut hits, mut sums) = (rig.counters(all)?, rig.zeros::<u64>(count)?);
    let report = rig.run::<rows>(single(), (&rig.upload(&starts)?, &mut hits, &mut sums))?;
    assert_each(&hits, |_| 2);
    let sum = |nth: usize| (starts[nth]..starts[nth + 1]).map(u64::from).sum::<u64>();
    assert_each(&sums, |nth| if nth % 7 == 6 { 0 } else { 3 * sum(nth as usize) + 2 });
    Ok(report)
}

fn inner_loops_of_any_length(rig: &Rig) -> Result<()> {
    let long = rig.size(20_001, 30_000_001);
    assert_eq!(check_rows(rig, [long].into_iter())?.shared_indices(), 4 * u64::from(long));
    assert_eq!(check_rows(rig, [0, 3, 255].into_iter())?.shared_indices(), 0);
    for count in [0, 5, 70, rig.size(700, 300_000)] {
        check_rows(
            rig,
            (0..count).map(|nth| scrambled(nth) % [3, 40, 40, 1500][scrambled(nth + count) as usize % 4]),
        )?;
    }
    Ok(())
}

fn more_long_loops_than_the_queue_holds(rig: &Rig) -> Result<()> {
    let (rig, count, last) = (rig.with(|limits| limits.warp_range(0)), rig.size(40_000, 300_000), 1 << 19);
    let len = rig.size(130, 300);
    let report = check_rows(&rig, (0..count).map(|nth| if nth + 1 == count { last } else { len }))?;
    assert!(report.inline_indices() > 0 && report.shared_indices() > 4 * u64::from(last), "{report}");
    Ok(())
}

fn dropped_loops_still_run(rig: &Rig) -> Result<()> {
    for (count, len) in [(3, 5000), (99, 70), (99, 2)] {
        let (mut hits, mut out) = (rig.counters(count)?, rig.counters(1)?);
        rig.run::<dropped_loops>(single(), (len, &mut hits, &mut out))?;
        assert_each(&hits, |own| (own % 3 + 1) * len);
        assert_eq!(out.read(0)?, 2 * count * len);
    }
    Ok(())
}

fn totals_are_the_same_for_all(rig: &Rig) -> Result<()> {
    for (start, end) in
        [(5, 5), (9, 2), (7, 8), (3, rig.size(30_000, 9_000_000)), (u32::MAX - 2500, u32::MAX)]
    {
        note(format_args!("{start}..{end}"));
        let mut out = rig.zeros::<u64>(5)?;
        rig.run::<totals>(single(), (start, end, &mut out))?;
        let (out, range) = (out.to_vec()?, || start..end);
        let least = range().min_by_key(|at| at % 1000).unwrap_or(u32::MAX);
        let odd = range().filter(|at| at % 2 == 1).count() as u64;
        assert_eq!([out[0], out[1], out[3], out[4]], [range().map(u64::from).sum(), least.into(), odd, 0]);
        let float: f64 = range().map(|at| 1.0 / f64::from(at % 977 + 1)).sum();
        assert!((f64::from(f32::from_bits(out[2] as u32)) - float).abs() <= 1e-5 * float);
    }
    Ok(())
}

fn runs_keep_their_order(rig: &Rig) -> Result<()> {
    for rig in rig.budgets() {
        let (mut numbers, mut out) = (rig.counters(9000)?, rig.counters(1)?);
        rig.run::<in_order>(single(), (&mut numbers, &mut out))?;
        assert_eq!(out.read(0)?, 5 * 9000);
    }
    Ok(())
}

fn side_by_side(rig: &Rig, teams: u32, len: u32) -> Result<()> {
    let mut sums = rig.counters(teams)?;
    rig.run::<many_teams>(Grid::new(1, teams), (len, &mut sums))?;
    assert_each(&sums, |own| (len + own) * ((len + own) % 7));
    Ok(())
}

fn teams_side_by_side(rig: &Rig) -> Result<()> {
    rig.budgets().try_for_each(|rig| side_by_side(&rig, rig.size(12, 200), rig.size(1500, 300_000)))
}

fn only_a_kernel_with_steps_reserves_rooms(rig: &Rig) -> Result<()> {
    let mut data = rig.counters(64)?;
    let without = rig.run::<hand_down>(Grid::new(1, 2), (&mut data, 1))?.reserved_bytes();
    assert_eq!(rig.run::<counted>(single(), (1, &mut data))?.reserved_bytes(), without + (12 << 20));
    Ok(())
}

fn under_many_seeds(_: &Rig) -> Result<()> {
    for seed in 0..40 {
        note(format_args!("seed {seed}"));
        let rig = Rig::new(&Device::cpu_seeded(seed))?.with(|limits| limits.warp_range(128));
        rotated(&rig, 300, 2)?;
        check_rows(&rig, (0..20).map(|nth| scrambled(nth + seed as u32) % 200))?;
        side_by_side(&rig, 3, 600)?;
    }
    Ok(())
}

fn an_endless_loop_ends(rig: &Rig) -> Result<()> {
    let (rig, mut taken) = (rig.with(|limits| limits.max_levels(50)), rig.counters(1)?);
    // More failures than an arena has rooms, to show that each comes back.
    for _ in 0..12 {
        let error = rig.run::<counted>(single(), (u64::MAX, &mut taken)).unwrap_err();
        assert!(matches!(error, Error::StepsEndless { max_levels: 50, .. }), "{error}");
        assert_says(error, &["steps::counted", "50 steps", "max_levels"]);
    }
    assert_eq!(rig.run::<counted>(single(), (50, &mut taken))?.steps(), 50);
    assert_eq!(taken.read(0)?, 12 * 51 + 50);
    assert!(check_rows(&rig, [5000].into_iter())?.shared_indices() > 0);
    Ok(())
}

fn a_panic_ends_the_run_with_its_step(rig: &Rig) -> Result<()> {
    let mut after = rig.counters(rig.size(300, 1 << 18))?;
    for &mishap in Mishap::ALL {
        for fatal in [0, 1234, 2999] {
            note(format_args!("{mishap:?} at {fatal}"));
            assert_says(kernel_panic(rig.run::<fail_in>(single(), (mishap, fatal, &mut after))), &[FATAL]);
            assert_each(&after, |_| 0);
        }
    }
    rig.run::<fail_in>(single(), (Mishap::Body, u32::MAX, &mut after))?;
    assert_each(&after, |_| 1);
    Ok(())
}

fn threads_that_disagree_are_an_error(rig: &Rig) -> Result<()> {
    for (first, ends) in [(5, 0), (32, 0), (5, 1), (32, 1)] {
        note(format_args!("from thread {first}, ends: {ends}"));
        match rig.run::<disagree>(single(), (first, ends)) {
            // The CPU back end sees first that a block's threads wait in different places.
            Err(Error::Fault(_)) if ends == 1 => {}
            result => assert_says(kernel_panic(result), &["disagree on the next step"]),
        }
    }
    rig.run::<disagree>(single(), (0, 0)).map(drop)
}

fn a_buffer_between_steps_is_refused(rig: &Rig) -> Result<()> {
    let panic = kernel_panic(rig.run::<peek>(single(), (&mut rig.counters(1)?,)));
    assert_says(panic, &["steps.rs", "between steps", "`once`"]);
    Ok(())
}
