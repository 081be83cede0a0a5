//! Long ranges move between the warps of a grid, and running short of room changes no result.

use conformance_kernels::FATAL;
use conformance_kernels::sharing::*;
use dynpar::{Backend, Buffer, Device, Grid, Report, Result};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(a_full_grid_shares_and_does_not_launch).only(Backend::Cuda),
    case!(other_warps_help_under_many_seeds).needs_scheduler().only(Backend::Cpu).unseeded(),
    case!(a_panic_in_any_part_ends_the_launch),
    case!(a_closure_too_large_to_share),
    case!(a_small_grid_hands_on_short_nested_ranges).needs_scheduler(),
    case!(a_nested_child_grid_runs_each_index_once).unseeded(),
    case!(float_sums_stay_accurate_without_room).unseeded(),
    case!(more_grids_with_long_ranges_than_slots).unseeded(),
    case!(ordinary_ranges_past_a_full_queue_get_no_grids).needs_scheduler().unseeded(),
    case!(loops_alone_need_no_launch_queue).only(Backend::Cuda),
];

const NEVER: u32 = u32::MAX;

fn count(rig: &Rig, threads: u32, every: u32, long: u32) -> Result<Report> {
    let mut counts = rig.counters(threads)?;
    let report = rig.run::<few_long>(Grid::new(threads / 64, 64), (every, long, NEVER, &mut counts))?;
    let len = |own| if own % every == 5 { long } else { 3 };
    assert_each(&counts, len);
    if report.queued_ranges() == 0 {
        let all = (0..threads).map(|own| u64::from(len(own))).sum::<u64>();
        assert_eq!(report.inline_indices() + report.shared_indices(), all, "{report}");
    }
    Ok(report)
}

fn a_full_grid_shares_and_does_not_launch(rig: &Rig) -> Result<()> {
    let report = count(rig, 1 << 22, 1 << 10, 5000)?;
    assert!(report.shared_indices() > 0 && report.child_grids() == 0, "{report}");
    Ok(())
}

fn other_warps_help_under_many_seeds(_: &Rig) -> Result<()> {
    let mut shared = 0;
    for seed in 0..60 {
        note(format_args!("seed {seed}"));
        // Once any range has been queued for a child grid, the others would follow it.
        let rig = Rig::new(&Device::cpu_seeded(seed))?
            .with(|limits| limits.warp_range(128).range_queue_bytes(0).without_drain());
        shared += u32::from(count(&rig, 512, [100, 21][seed as usize % 2], 700)?.shared_indices() > 0);
    }
    assert!(shared >= 15, "only {shared} runs shared anything");
    Ok(())
}

fn a_panic_in_any_part_ends_the_launch(rig: &Rig) -> Result<()> {
    let (rig, threads) = (rig.with(|limits| limits.warp_range(128)), rig.size(512, 1 << 18));
    for fatal in [4, 350, 660, 699] {
        let mut counts = rig.counters(threads)?;
        let result = rig.run::<few_long>(Grid::new(threads / 64, 64), (100, 700, fatal, &mut counts));
        assert_says(kernel_panic(result), &[FATAL]);
        count(&rig, threads, 100, 700)?;
    }
    Ok(())
}

fn a_closure_too_large_to_share(rig: &Rig) -> Result<()> {
    let (table, mut sums) = (std::array::from_fn(|at| at as u32), rig.counters(128)?);
    rig.run::<large_closure>(Grid::new(2, 64), (table, 8000, &mut sums))?;
    assert_each(&sums, |own| if own == 127 { 20 * table.iter().sum::<u32>() } else { 0 });
    Ok(())
}

fn a_small_grid_hands_on_short_nested_ranges(rig: &Rig) -> Result<()> {
    // A run of single indices gives each lane of a step another range.
    let len = |own: u32| {
        if own % 32 == 31 {
            200
        } else if own < 128 {
            1
        } else {
            own * 7 % 31
        }
    };
    let owners = Vec::from_iter((0..256).flat_map(|own| std::iter::repeat_n(own, len(own) as usize)));
    let starts = Vec::from_iter((0..=256).map(|own| (0..own).map(len).sum::<u32>()));
    let mut marks = rig.zeros(owners.len())?;
    let report = rig.run::<short_nested>(Grid::new(2, 128), (&rig.upload(&starts)?, &mut marks))?;
    assert_each(&marks, |at| owners[at as usize] + 1);
    assert_eq!(report.child_grids(), 1);
    Ok(())
}

fn a_nested_child_grid_runs_each_index_once(rig: &Rig) -> Result<()> {
    for bytes in [0, 1 << 20] {
        let rig = rig.with(|limits| limits.range_queue_bytes(bytes));
        for (threads, is_large) in [(1, false), (32, false), (32, true)] {
            for len in [4096, 4103, 9001, rig.size(40_000, 10_000_001)] {
                note(format_args!("{len} indices, {threads} threads, {bytes} bytes, large: {is_large}"));
                let mut hits = rig.counters(len)?;
                let report =
                    rig.run::<nested_counts>(Grid::new(1, threads), (is_large, [1; 400], &mut hits))?;
                assert_each(&hits, |_| 1);
                assert!(report.child_grids() > 0 || (is_large && bytes == 0), "{report}");
            }
        }
    }
    Ok(())
}

#[track_caller]
fn assert_tenths(sums: &Buffer<f32>, len: impl Fn(u32) -> u32) -> Result<()> {
    for (own, sum) in (0..).zip(sums.to_vec()?) {
        let exact = f64::from(len(own)) * f64::from(0.1_f32);
        assert!((f64::from(sum) - exact).abs() <= 1e-4 * exact, "sum {own} is {sum}, not {exact}");
    }
    Ok(())
}

fn float_sums_stay_accurate_without_room(rig: &Rig) -> Result<()> {
    const LONG: u32 = 4_000_000;
    for rig in rig.budgets().map(|rig| rig.with(|limits| limits.range_queue_bytes(0))) {
        for (threads, skips) in [(1, false), (256, false), (256, true)] {
            let mut sums = rig.zeros(threads as usize)?;
            rig.run::<tenths>(Grid::new(1, threads), (skips, 40, LONG, &mut sums))?;
            assert_tenths(&sums, |own| match own {
                _ if skips && own % 32 == 0 => 0,
                _ if own == threads - 1 => LONG,
                _ => 40,
            })?;
        }
    }
    Ok(())
}

fn more_grids_with_long_ranges_than_slots(rig: &Rig) -> Result<()> {
    let (grids, len, budget) = rig.size((24, 50_000, 9), (1000, 1_000_000, 960));
    let mut sums = rig.zeros(grids as usize)?;
    let report = rig
        .with(|limits| limits.budget(budget))
        .run::<tenths_in_children>(Grid::new(1, grids), (len, &mut sums))?;
    assert_eq!(report.inline_indices(), 0, "{report}");
    assert_tenths(&sums, |_| len)
}

fn ordinary_ranges_past_a_full_queue_get_no_grids(rig: &Rig) -> Result<()> {
    const LEN: u32 = 4100;
    let (rows, bytes) = rig.size((2048, 1 << 16), (1 << 17, 2 << 20));
    let mut sums = rig.zeros(rows as usize)?;
    let rig = rig.with(|limits| limits.range_queue_bytes(bytes));
    let report = rig.run::<tenths>(Grid::for_len(rows), (true, LEN, LEN, &mut sums))?;
    assert!(report.inline_indices() > 0 && report.child_grids() == 1, "{report}");
    assert_tenths(&sums, |own| if own % 32 == 0 { 0 } else { LEN })
}

fn loops_alone_need_no_launch_queue(rig: &Rig) -> Result<()> {
    let report = count(rig, 64, 64, 3)?;
    assert!(report.reserved_bytes() <= 16 << 20, "{report}");
    Ok(())
}
