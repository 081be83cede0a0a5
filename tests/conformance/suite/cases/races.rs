//! Whatever races with a worklist's run or outlives a buffer either works or is an error.

use std::collections::HashMap;

use conformance_kernels::races::*;
use dynpar::{Error, Grid, Result};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(subtractions_are_atomic),
    case!(racing_pushes_are_run_or_reported),
    case!(a_second_body_from_the_same_line_is_refused),
    case!(a_body_may_push_through_the_list),
    case!(a_repair_keeps_what_a_later_launch_pushed).unseeded(),
    case!(stale_views_are_always_refused).unseeded(),
];

fn subtractions_are_atomic(rig: &Rig) -> Result<()> {
    let (blocks, threads) = (5, 77);
    let all = blocks * threads;
    let (mut left, mut found) = (rig.upload(&[all, 0])?, rig.counters(all)?);
    let (mut signed, mut float) = (rig.upload(&[-1_i64, 1])?, rig.upload(&[1.0_f32, 0.0])?);
    rig.run::<count_down>(Grid::new(blocks, threads), (&mut left, &mut found, &mut signed, &mut float))?;
    assert_eq!(left.to_vec()?, [0, (3 * all).wrapping_neg()]);
    assert_each(&found, |at| if at < threads { 1 + blocks } else { 1 });
    assert_eq!(signed.to_vec()?, [5 * i64::from(all) - 1, i64::MIN + 1]);
    assert_eq!(float.to_vec()?, [1.0 - 0.25 * all as f32, -f32::from_bits(all)]);
    Ok(())
}

fn racing_pushes_are_run_or_reported(rig: &Rig) -> Result<()> {
    let (mut list, mut counts) = (rig.worklist(8 * 40 * 128)?, rig.counters(2)?);
    let mut refused = 0;
    for round in 0..rig.size(12, 1000) {
        let (children, blocks) = [(4, 4), (8, 2), (2, 1), (8, rig.size(3, 40))][round % 4];
        counts.fill(0)?;
        match rig.run::<siblings>(single(), (children, blocks, &mut list, &mut counts)) {
            Ok(_) => assert_eq!(counts.to_vec()?, [4 * children * blocks * 128; 2], "round {round}"),
            Err(error) => {
                assert_says(error, &["races with a run"]);
                refused += 1;
            }
        }
        counts.fill(0)?;
        rig.run::<push_and_run>(single(), (&mut list, &mut counts))?;
        assert_eq!(counts.to_vec()?, [4, 4], "round {round} left the list empty and free");
    }
    note(format_args!("{refused} launches were refused"));
    Ok(())
}

fn a_second_body_from_the_same_line_is_refused(rig: &Rig) -> Result<()> {
    let (mut list, mut counts) = (rig.worklist(2)?, rig.counters(2)?);
    let error = rig.run::<two_bodies_by_one_line>(single(), (&mut list, &mut counts)).unwrap_err();
    assert_says(error, &["running another body"]);
    Ok(())
}

fn a_body_may_push_through_the_list(rig: &Rig) -> Result<()> {
    // On one block, on a team, and on a grid for each level.
    for blocks in [1, 3, rig.info()?.multiprocessors + 1] {
        let (mut list, mut counts) = (rig.worklist(256 * blocks as usize)?, rig.counters(1)?);
        rig.run::<push_from_the_body>(Grid::new(blocks, 256), (4, &mut list, &mut counts))?;
        assert_eq!(counts.read(0)?, 4 * 256 * blocks);
    }
    Ok(())
}

fn a_repair_keeps_what_a_later_launch_pushed(rig: &Rig) -> Result<()> {
    let (mut list, mut counts) = (rig.worklist(8)?, rig.counters(1)?);
    for fails_in_its_run in [false, true].repeat(rig.size(1, 50)) {
        counts.fill(0)?;
        if fails_in_its_run {
            rig.run::<push_only>(single(), (&mut list, 1))?;
        }
        let before = u32::from(!fails_in_its_run);
        let failing = rig.module.launch::<count_tasks>(single(), (&mut list, &mut counts, before))?;
        let pushing = rig.module.launch::<push_only>(Grid::new(1, 4), (&mut list, 0))?;
        kernel_panic(failing.wait());
        // Whether the host repaired the list in between is a matter of timing.
        let kept = match pushing.wait() {
            Ok(_) => 4,
            Err(error) => {
                assert!(fails_in_its_run, "{error}");
                assert_says(error, &["in the middle of a run"]);
                0
            }
        };
        rig.run::<count_tasks>(single(), (&mut list, &mut counts, 0))?;
        assert_eq!(counts.read(0)?, kept);
    }
    Ok(())
}

fn stale_views_are_always_refused(rig: &Rig) -> Result<()> {
    let (mut list, mut counts, mut reused) = (rig.worklist(8)?, rig.counters(1)?, 0);
    // An allocator need not hand out the last address again, so any earlier one will do.
    let mut dropped = HashMap::new();
    for _ in 0..10_000 {
        let last = rig.counters(64)?.as_slice_mut();
        dropped.insert(last.as_ptr(), last);
        let mut newer = rig.counters(64)?;
        let overlaid = dropped.insert(newer.as_ptr(), newer.as_slice_mut());
        reused += u32::from(overlaid.is_some());
        let stale = overlaid.unwrap_or(last);
        let result = rig.run::<count_tasks>(single(), (&mut list, stale.slice(1..9), 0));
        assert!(matches!(result, Err(Error::StaleView { .. })), "{result:?}");

        let stale = rig.worklist(8)?.view();
        let _newer = rig.worklist::<u32>(8)?;
        let result = rig.run::<count_tasks>(single(), (stale, &mut counts, 0));
        assert!(matches!(result, Err(Error::StaleView { .. })), "{result:?}");
    }
    assert!(reused > 0, "no address was used again, so this has shown nothing");
    Ok(())
}
