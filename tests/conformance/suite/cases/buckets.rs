//! Tasks that are put off run once each, and in the order of their buckets.

use conformance_kernels::buckets::*;
use dynpar::{Backend, Error, Grid, Result, WorklistBuffer};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(buckets_run_in_order),
    case!(either_list_can_overflow),
    case!(an_endless_run_ends),
    case!(one_list_cannot_be_both),
    case!(levels_inside_levels),
    case!(a_level_that_has_ended_is_refused).only(Backend::Cpu),
    case!(a_stop_is_not_hidden_by_what_follows),
];

/// Runs a tree whose tasks want buckets below `spread`, times `gap`.
fn check(rig: &Rig, lists: [&WorklistBuffer<u32>; 2], tasks: u32, spread: u32, gap: u32) -> Result<()> {
    note(format_args!("{tasks} tasks in {spread} buckets, {gap} apart"));
    let mut wanted = Vec::from_iter((0..=tasks).map(|task| scrambled(task) % spread * gap));
    (wanted[0], wanted[tasks as usize]) = (0, 2 * gap);
    let (mut ran, mut clock) = (rig.counters(tasks + 1)?, rig.counters(tasks + 2)?);
    let args = (lists.map(WorklistBuffer::view), &rig.upload(&wanted)?, tasks, &mut ran, &mut clock);
    rig.run::<tree>(Grid::new(2, 40), args)?;
    // A task runs no earlier than the one that makes it.
    (1..tasks as usize).for_each(|task| wanted[task] = wanted[task].max(wanted[(task - 1) / 4]));
    assert_each(&ran, |task| wanted[task as usize] + 1);
    let mut order = Vec::from_iter(clock.to_vec()?.into_iter().zip(wanted));
    order.sort_unstable();
    assert!(order.is_sorted_by_key(|&(_, bucket)| bucket), "a bucket began before the last had ended");
    Ok(())
}

fn buckets_run_in_order(rig: &Rig) -> Result<()> {
    let most = rig.size(1500, 1_000_000);
    let (now, later) = (rig.worklist(most as usize)?, rig.worklist(most as usize)?);
    for (tasks, spread, gap) in [(1, 1, 1), (most, 1, 1), (most, 9, 1), (200, 20, 100_000_000)] {
        check(rig, [&now, &later], tasks, spread, gap)?;
    }
    Ok(())
}

fn either_list_can_overflow(rig: &Rig) -> Result<()> {
    let (small, large) = (rig.worklist(20)?, rig.worklist(1000)?);
    for lists in [[&small, &large], [&large, &small]] {
        let error = check(rig, lists, 1000, 3, 1).unwrap_err();
        assert!(matches!(error, Error::WorklistFull { needed: 21.., capacity: 20, .. }), "{error}");
        check(rig, lists, 19, 3, 1)?;
    }
    Ok(())
}

fn an_endless_run_ends(rig: &Rig) -> Result<()> {
    let (rig, mut now, mut later) =
        (rig.with(|limits| limits.max_levels(30)), rig.worklist(9)?, rig.worklist(9)?);
    let error = rig.run::<procrastinate>(single(), (&mut now, &mut later)).unwrap_err();
    assert!(matches!(error, Error::WorklistEndless { max_levels: 30, .. }), "{error}");
    check(&rig, [&now, &later], 8, 2, 1)
}

fn one_list_cannot_be_both(rig: &Rig) -> Result<()> {
    let list = rig.worklist(9)?;
    assert_says(check(rig, [&list, &list], 8, 2, 1).unwrap_err(), &["running another body"]);
    Ok(())
}

fn levels_inside_levels(rig: &Rig) -> Result<()> {
    let levels = rig.size(10, 20);
    let (mut outer, mut inner) = (rig.worklist(1 << (levels - 1))?, rig.worklist(1 << (levels - 1))?);
    let mut counts = rig.counters(2)?;
    rig.run::<nested_levels>(single(), (&mut outer, &mut inner, levels, &mut counts))?;
    assert_each(&counts, |_| (1 << levels) - 1);
    let error =
        rig.run::<nested_levels>(single(), (&mut outer, &mut inner, levels + 1, &mut counts)).unwrap_err();
    assert!(matches!(error, Error::WorklistFull { needed, .. } if needed == 1 << levels), "{error}");
    Ok(())
}

fn a_level_that_has_ended_is_refused(rig: &Rig) -> Result<()> {
    assert_says(
        kernel_panic(rig.run::<keep_a_level>(single(), (&mut rig.worklist(4)?,))),
        &["this level has ended"],
    );
    Ok(())
}

fn a_stop_is_not_hidden_by_what_follows(rig: &Rig) -> Result<()> {
    let error =
        rig.run::<overflow_in_a_level>(single(), (&mut rig.worklist(4)?, &mut rig.counters(5)?)).unwrap_err();
    assert!(matches!(error, Error::OutputFull { needed: 6, .. }), "{error}");
    Ok(())
}
