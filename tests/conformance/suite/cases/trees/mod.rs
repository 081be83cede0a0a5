//! Every promise about order, on chosen and on random launch trees, queued or not.

mod model;

use std::cell::Cell;

use dynpar::Result;
use model::Action::{self, Forget, Levels, Loop, Ordered, Record, Tail, Wait};
use model::{Tree, run_and_check};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(tails_follow_all_earlier_work),
    case!(block_stream_is_ordered),
    case!(named_streams_are_ordered),
    case!(events_join_streams),
    case!(loops_and_levels_come_before_tails),
    case!(random),
];

/// The ranges above this go to a child grid.
const WARP_RANGE: u32 = 40;

fn grid(actions: impl IntoIterator<Item = Action>) -> Tree {
    Tree { blocks: 1, threads: 1, steps: actions.into_iter().map(|action| (0, action)).collect() }
}

fn leaf() -> Tree {
    Tree { blocks: 2, threads: 3, steps: Vec::new() }
}

/// Takes long, so whatever does not wait for it ends first.
fn slow() -> Tree {
    grid([Forget(grid([Forget(leaf()), Tail(leaf())]))])
}

/// Runs the actions in the host's grid and at the depths below, with the queue starting at each launch.
fn check_everywhere(rig: &Rig, actions: &[Action], budgets: &[u32]) -> Result<()> {
    let own = grid(actions.to_vec());
    let deeper =
        grid([Ordered(0, grid([Tail(grid([Forget(own.clone()), Tail(leaf())]))])), Ordered(0, leaf())]);
    for tree in [own, deeper] {
        for &budget in budgets {
            note(format_args!("budget {budget}"));
            let rig = rig.with(|limits| limits.budget(budget).warp_range(WARP_RANGE));
            let report = run_and_check(&rig, &tree).unwrap_or_else(|broken| panic!("{broken} in {tree:?}"));
            assert!(budget > 2 || report.queued() > 0, "nothing was queued");
        }
    }
    Ok(())
}

const BUDGETS: &[u32] = &[960, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 17, 20];

fn tails_follow_all_earlier_work(rig: &Rig) -> Result<()> {
    let actions =
        [Tail(slow()), Forget(slow()), Tail(leaf()), Ordered(0, slow()), Ordered(1, slow()), Tail(leaf())];
    check_everywhere(rig, &actions, BUDGETS)
}

fn block_stream_is_ordered(rig: &Rig) -> Result<()> {
    check_everywhere(rig, &[slow(), leaf(), slow(), leaf()].map(|tree| Ordered(0, tree)), BUDGETS)
}

fn named_streams_are_ordered(rig: &Rig) -> Result<()> {
    let actions =
        [Ordered(1, slow()), Ordered(2, slow()), Ordered(1, leaf()), Ordered(2, leaf()), Ordered(1, leaf())];
    check_everywhere(rig, &actions, BUDGETS)
}

fn events_join_streams(rig: &Rig) -> Result<()> {
    for [from, through, to] in [[1, 2, 0], [0, 1, 2], [2, 0, 1]] {
        let actions = [
            Ordered(from, leaf()),
            Ordered(from, slow()),
            Record(from),
            Wait(through),
            Record(through),
            Wait(to),
            Ordered(to, leaf()),
            Ordered(through, leaf()),
        ];
        check_everywhere(rig, &actions, BUDGETS)?;
    }
    Ok(())
}

fn loops_and_levels_come_before_tails(rig: &Rig) -> Result<()> {
    let mut actions = [Tail(leaf()), Levels(3, Some(slow())), Loop(200, Some(slow())), Forget(slow())];
    for _ in 0..2 {
        check_everywhere(rig, &actions, rig.size(&[960, 2, 9], BUDGETS))?;
        actions.reverse();
    }
    Ok(())
}

fn trees() -> impl Strategy<Value = Tree> {
    let shape = || (1..=3_u32, prop_oneof![4 => 1..=3_u32, 1 => Just(32), 1 => Just(37)]);
    let leaves = shape().prop_map(|(blocks, threads)| Tree { blocks, threads, steps: Vec::new() });
    leaves.prop_recursive(5, 400, 3, move |inner| {
        let maybe = || prop::option::of(inner.clone());
        let one = |action| vec![action];
        let actions = prop_oneof![
            6 => inner.clone().prop_map(move |child| one(Forget(child))),
            6 => inner.clone().prop_map(move |child| one(Tail(child))),
            10 => (0..3_u32, inner.clone()).prop_map(move |(stream, child)| one(Ordered(stream, child))),
            1 => (0..3_u32).prop_map(move |stream| one(Record(stream))),
            1 => (0..3_u32).prop_map(move |stream| one(Wait(stream))),
            3 => (0..3_u32, 0..3_u32, inner.clone())
                .prop_map(|(from, to, child)| vec![Record(from), Wait(to), Ordered(to, child)]),
            2 => (1..3 * WARP_RANGE, maybe()).prop_map(move |(len, child)| one(Loop(len, child))),
            1 => (1..4_u32, maybe()).prop_map(move |(len, child)| one(Levels(len, child))),
        ];
        // Most promises are between the launches of one thread.
        let thread = prop_oneof![3 => Just(0), 1 => 0..111_u32];
        (shape(), prop::collection::vec((thread, actions), 1..7)).prop_map(|((blocks, threads), steps)| {
            let steps = steps
                .into_iter()
                .flat_map(|(thread, actions)| actions.into_iter().map(move |action| (thread, action)));
            Tree { blocks, threads, steps: steps.collect() }
        })
    })
}

/// `DYNPAR_TREES` sets how many.
fn random(rig: &Rig) -> Result<()> {
    let cases =
        std::env::var("DYNPAR_TREES").map_or(rig.size(40, 1000), |count| count.parse().expect("a number"));
    // The name of a CPU device holds its seed, so each gets other trees.
    let seed = rig.size(rig.name().bytes().filter(|_| rig.name().contains("seed")).map(u64::from).sum(), 1);
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 500,
        ..Config::default()
    };
    let budgets = prop_oneof![4 => 2..12_u32, 2 => 12..80_u32, 1 => Just(960)];
    let (grids, queued) = (Cell::new(0), Cell::new(0));
    let result = TestRunner::new(config).run(&(budgets, trees()), |(budget, tree)| {
        let rig = rig.with(|limits| limits.budget(budget).warp_range(WARP_RANGE));
        let report = run_and_check(&rig, &tree).map_err(TestCaseError::fail)?;
        prop_assert!(report.peak_pending() <= u64::from(budget), "{report}");
        grids.set(grids.get() + report.child_grids());
        queued.set(queued.get() + report.queued());
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure:?}"));
    let (grids, queued) = (grids.get(), queued.get());
    assert!(grids > 10 * u64::from(cases) && queued > grids / 4, "only {grids} grids, {queued} queued");
    Ok(())
}
