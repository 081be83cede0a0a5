//! The demos of launching itself: `hello` and `fanout`.

use dynpar_demos::fanout::{Chain, Fanout, Shape, Stream};
use dynpar_demos::harness::{self, Strategy, Workload};
use dynpar_demos::hello::{Hello, MAX_DEPTH};
use libtest_mimic::Trial;

use crate::target::{Target, assert_poison_fails, verify_all};

const FIRE_AND_FORGET: Shape = Shape::Wide(Stream::FireAndForget);

pub fn trials() -> Vec<Trial> {
    cases![
        hello_grows_a_full_tree,
        far_past_the_pending_limit,
        ordered_streams,
        chains,
        a_full_queue_is_an_error,
        the_check_sees_a_child_run_twice,
    ]
}

fn assert_all_run(target: &Target, shape: Shape, launches: u32) {
    for run in verify_all(&mut Fanout::new(&target.module, shape, launches, None).unwrap()) {
        assert_eq!(run.result("ran").unwrap(), launches, "{shape}");
        assert_eq!(run.tally.child_grids, u64::from(launches), "{shape}");
    }
}

fn hello_grows_a_full_tree(target: &Target) {
    for (depth, child_grids) in [(0, 0), (3, 14), (MAX_DEPTH, 2046)] {
        let mut hello = Hello::new(&target.module, depth).unwrap();
        assert_eq!(verify_all(&mut hello)[0].output, child_grids);
        assert_poison_fails(&mut hello);
    }
}

fn far_past_the_pending_limit(target: &Target) {
    for launches in [0, 1, target.size(1_000_000, 10_000)] {
        assert_all_run(target, FIRE_AND_FORGET, launches);
    }
}

fn ordered_streams(target: &Target) {
    assert_all_run(target, Shape::Wide(Stream::Block), 3000);
    assert_all_run(target, Shape::Wide(Stream::Named), 3000);
}

fn chains(target: &Target) {
    assert_all_run(target, Shape::Chain(Chain::Tail), 0);
    assert_all_run(target, Shape::Chain(Chain::Tail), 5000);
    assert_all_run(target, Shape::Chain(Chain::Nested), 3000);
}

fn a_full_queue_is_an_error(target: &Target) {
    let mut fanout = Fanout::new(&target.module, FIRE_AND_FORGET, 3000, Some(100)).unwrap();
    let error = harness::verify(&mut fanout, Strategy::Dynamic).unwrap_err().to_string();
    assert!(error.contains("fanout::mark") && error.contains("queue"), "{error}");
}

fn the_check_sees_a_child_run_twice(target: &Target) {
    let mut fanout = Fanout::new(&target.module, FIRE_AND_FORGET, 3, None).unwrap();
    assert_eq!(fanout.check(&vec![1, 2, 0]).unwrap_err(), "child 1 ran 2 times, not once");
    assert_poison_fails(&mut fanout);
    assert_poison_fails(&mut Fanout::new(&target.module, Shape::Chain(Chain::Tail), 3, None).unwrap());
}
