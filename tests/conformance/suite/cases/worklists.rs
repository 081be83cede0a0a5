//! A worklist runs each task exactly once, after all of the level before.

use conformance_kernels::worklists::*;
use dynpar::{Error, Grid, Report, Result, WorklistBuffer};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(no_tasks),
    case!(small_levels_need_one_grid),
    case!(threads_grow_and_shrink),
    case!(threads_with_loops_grow_and_shrink),
    case!(threads_with_children_grow_and_shrink),
    case!(ranges_grow_and_shrink),
    case!(ranges_move_between_team_and_crew),
    case!(blocks_grow_and_shrink),
    case!(blocks_with_children_grow_and_shrink),
    case!(first_level_of_any_size),
    case!(under_a_tiny_budget).unseeded(),
    case!(many_levels_in_a_team).unseeded(),
    case!(overflow_names_a_size_that_suffices),
    case!(endless_run_ends),
    case!(two_lists_and_a_second_run),
    case!(tasks_wait_for_a_later_launch),
    case!(a_second_body_is_refused),
    case!(no_run_is_lost_behind_a_failed_one),
    case!(wide_tasks_and_split_bodies),
];

/// The most tasks that stay with one block, and with a team.
fn thresholds(rig: &Rig, shape: Shape) -> Result<(u32, u32)> {
    let (block, each) = match shape {
        Shape::Ranges => (64, 64),
        Shape::Blocks | Shape::BlocksWithChildren => (1, 16),
        _ => (256, 256),
    };
    Ok((block, each * rig.info()?.multiprocessors))
}

fn check_on(
    rig: &Rig,
    list: &WorklistBuffer<u32>,
    shape: Shape,
    tail_first: bool,
    sizes: &[u32],
) -> Result<Report> {
    note(format_args!("{shape:?}, tail first: {tail_first}, levels {:?}", &sizes[..sizes.len().min(24)]));
    let mut starts = vec![0];
    sizes.iter().chain(&[0]).for_each(|size| starts.push(starts[starts.len() - 1] + size));
    let (mut hits, mut done) = (rig.counters(sizes.iter().sum())?, rig.zeros(sizes.len())?);
    let (starts, mut verdict) = (rig.upload(&starts)?, rig.counters(2)?);
    let plan = Plan {
        starts: starts.as_slice(),
        hits: hits.as_slice_mut(),
        done: done.as_slice_mut(),
        verdict: verdict.as_slice_mut(),
    };
    let report = rig.run::<follow>(Grid::for_len(sizes[0].max(1)), (shape, tail_first, plan, list.view()))?;
    assert_each(&hits, |_| 1);
    assert_eq!(verdict.read(0)?, 0, "tasks ran before the level before them was complete");
    assert_eq!(verdict.read(1)? as usize, sizes.len(), "levels that were complete before the tail launch");
    assert_eq!(report.levels() as usize, sizes.iter().filter(|&&size| size > 0).count());
    Ok(report)
}

/// On a list that is just large enough.
fn check(rig: &Rig, shape: Shape, tail_first: bool, sizes: &[u32]) -> Result<Report> {
    let list = rig.worklist(sizes.iter().copied().max().unwrap_or(0) as usize)?;
    check_on(rig, &list, shape, tail_first, sizes)
}

/// Goes from each of the three ways to run a level to each other, and to itself.
fn grow_and_shrink(rig: &Rig, shape: Shape) -> Result<()> {
    let (block, team) = thresholds(rig, shape)?;
    let sizes = [
        1,
        block,
        block + 1,
        3 * block,
        team,
        team + 1,
        2 * team + 7,
        team / 2,
        block.div_ceil(4),
        1,
        block,
        2 * team,
        block,
        2 * block,
        1,
    ];
    check(rig, shape, false, &sizes).map(drop)
}

fn no_tasks(rig: &Rig) -> Result<()> {
    Shape::ALL.iter().try_for_each(|&shape| check(rig, shape, false, &[0]).map(drop))
}

fn small_levels_need_one_grid(rig: &Rig) -> Result<()> {
    for shape in [Shape::Threads, Shape::Ranges, Shape::Blocks] {
        let report = check(rig, shape, false, &vec![1; rig.size(50, 5000)])?;
        let grids = 2 + u64::from(shape == Shape::Ranges);
        assert_eq!(
            report.child_grids(),
            grids,
            "the tail launch and the levels, of which ranges start on a team"
        );
    }
    Ok(())
}

fn threads_grow_and_shrink(rig: &Rig) -> Result<()> {
    grow_and_shrink(rig, Shape::Threads)
}

fn threads_with_loops_grow_and_shrink(rig: &Rig) -> Result<()> {
    grow_and_shrink(&rig.with(|limits| limits.warp_range(6)), Shape::ThreadsWithLoops)
}

fn threads_with_children_grow_and_shrink(rig: &Rig) -> Result<()> {
    grow_and_shrink(rig, Shape::ThreadsWithChildren)
}

fn ranges_grow_and_shrink(rig: &Rig) -> Result<()> {
    grow_and_shrink(rig, Shape::Ranges)?;
    grow_and_shrink(&rig.with(|limits| limits.warp_range(2)), Shape::Ranges)?;
    check(rig, Shape::Ranges, false, &[1, rig.size(5000, 1_000_000), 1]).map(drop)
}

/// Thin levels go to a crew, and come back for a large level or a long range.
fn ranges_move_between_team_and_crew(rig: &Rig) -> Result<()> {
    let (block, team) = thresholds(rig, Shape::Ranges)?;
    let sizes = [&[2 * block; 35][..], &[team + 1], &[1; 35], &[2000, 3], &[block + 1; 32], &[1]].concat();
    let report = check(rig, Shape::Ranges, false, &sizes)?;
    assert_eq!(report.child_grids(), 8, "three teams, three crews, the long range and the tail launch");
    rig.budgets().try_for_each(|rig| check(&rig, Shape::Ranges, true, &sizes).map(drop))?;
    let error =
        check_on(rig, &rig.worklist(9)?, Shape::Ranges, false, &[&[1; 40][..], &[10]].concat()).unwrap_err();
    assert!(matches!(error, Error::WorklistFull { needed: 10, .. }), "{error}");
    Ok(())
}

fn blocks_grow_and_shrink(rig: &Rig) -> Result<()> {
    grow_and_shrink(rig, Shape::Blocks)?;
    // More tasks than the grid has blocks.
    check(rig, Shape::Blocks, false, &[40, 257 * rig.info()?.multiprocessors]).map(drop)
}

fn blocks_with_children_grow_and_shrink(rig: &Rig) -> Result<()> {
    grow_and_shrink(rig, Shape::BlocksWithChildren)
}

fn first_level_of_any_size(rig: &Rig) -> Result<()> {
    for shape in [Shape::Threads, Shape::Ranges, Shape::Blocks] {
        let (block, team) = thresholds(rig, shape)?;
        let list = rig.worklist(17 * team as usize)?;
        for (first, tail_first) in [(block, true), (team, false), (team + 1, true), (17 * team, false)] {
            check_on(rig, &list, shape, tail_first, &[first, 2])?;
        }
    }
    Ok(())
}

fn under_a_tiny_budget(rig: &Rig) -> Result<()> {
    for (budget, tail_first) in [(2, false), (3, true), (9, false)] {
        for &shape in Shape::ALL {
            let ((block, team), rig) =
                (thresholds(rig, shape)?, rig.with(|limits| limits.budget(budget).warp_range(6)));
            check(&rig, shape, tail_first, &[1, block, 8 * block, team + 1, 3 * block, 1])?;
        }
    }
    Ok(())
}

fn many_levels_in_a_team(rig: &Rig) -> Result<()> {
    for shape in [Shape::Threads, Shape::Ranges, Shape::Blocks] {
        let (block, team) = thresholds(rig, shape)?;
        let sizes = (0..rig.size(30, 300)).map(|level| block + 1 + scrambled(level) % (team - block));
        check(rig, shape, false, &Vec::from_iter(sizes))?;
    }
    Ok(())
}

fn overflow_names_a_size_that_suffices(rig: &Rig) -> Result<()> {
    for shape in [Shape::Threads, Shape::Ranges, Shape::BlocksWithChildren] {
        let (block, team) = thresholds(rig, shape)?;
        for sizes in [&[6][..], &[1, 6], &[2 * block, 3 * block], &[team + 1, team + 9]] {
            let most = sizes[sizes.len() - 1];
            let list = rig.worklist(most as usize - 1)?;
            let error = check_on(rig, &list, shape, false, sizes).unwrap_err();
            assert!(
                matches!(error, Error::WorklistFull { needed, .. } if needed == u64::from(most)),
                "{error}"
            );
            assert_says(error, &["worklists::follow", &format!("capacity is {}", most - 1)]);
            check_on(rig, &list, shape, false, &[1, 2])?;
        }
        check(rig, shape, false, &[1, 6])?;
    }
    Ok(())
}

fn endless_run_ends(rig: &Rig) -> Result<()> {
    let (rig, (_, team)) = (rig.with(|limits| limits.max_levels(7)), thresholds(rig, Shape::Threads)?);
    let mut list = rig.worklist(team as usize + 256)?;
    for blocks in [1, 3, team / 256 + 1] {
        let (mut runs, grid) = (rig.counters(1)?, Grid::new(blocks, 256));
        let error = rig.run::<repeat>(grid, (u32::MAX, &mut list, &mut runs)).unwrap_err();
        assert!(matches!(error, Error::WorklistEndless { max_levels: 7, .. }), "{error}");
        assert_says(error, &["worklists::repeat", "7 levels", "max_levels"]);
        rig.run::<repeat>(grid, (7, &mut list, &mut runs))?;
        assert_eq!(runs.read(0)?, 2 * 7 * blocks * 256);
    }
    Ok(())
}

fn two_lists_and_a_second_run(rig: &Rig) -> Result<()> {
    let (mut first, mut second) = (rig.worklist(5)?, rig.worklist(600)?);
    for rig in rig.budgets() {
        let mut runs = rig.counters(3)?;
        rig.run::<two_lists>(single(), (&mut first, &mut second, &mut runs))?;
        assert_eq!(runs.to_vec()?, [50, 4200, 12]);
    }
    Ok(())
}

fn tasks_wait_for_a_later_launch(rig: &Rig) -> Result<()> {
    let (mut list, mut runs) = (rig.worklist(41)?, rig.counters(1)?);
    rig.run::<seed>(Grid::new(1, 40), (&mut list,))?;
    rig.run::<repeat>(single(), (2, &mut list, &mut runs))?;
    assert_eq!(runs.read(0)?, 82);
    Ok(())
}

fn wide_tasks_and_split_bodies(rig: &Rig) -> Result<()> {
    for len in [1, 33, 1000, rig.size(5001, 3_000_001)] {
        let (list, mut hits) = (rig.worklist::<[u32; 3]>(len as usize)?, rig.counters(len)?);
        rig.run::<fan_out_wide_tasks>(single(), (list.view(), &mut hits))?;
        assert_each(&hits, |_| 1);
    }
    Ok(())
}

fn a_second_body_is_refused(rig: &Rig) -> Result<()> {
    let mut list = rig.worklist(1)?;
    assert_says(rig.run::<two_bodies>(single(), (&mut list,)).unwrap_err(), &["running another body"]);
    Ok(())
}

fn no_run_is_lost_behind_a_failed_one(rig: &Rig) -> Result<()> {
    let (mut list, mut runs) = (rig.worklist(8)?, rig.counters(1)?);
    let first = rig.module.launch::<mark_task>(single(), (&mut list, &mut runs, 1))?;
    let second = rig.module.launch::<mark_task>(single(), (&mut list, &mut runs, 0))?;
    assert!(matches!(first.wait(), Err(Error::Panic(_))));
    // Whether the host repaired the list in between is a matter of timing.
    match second.wait() {
        Ok(_) => assert_eq!(runs.read(0)?, 1),
        Err(error) => assert_says(error, &["in the middle of a run"]),
    }
    rig.run::<mark_task>(single(), (&mut list, &mut runs, 0))?;
    assert_eq!(runs.read(0)?, 1);
    Ok(())
}
