//! Sorting.

use dynpar_demos::harness::{self, Strategy, Workload};
use dynpar_demos::input::{KeySpec, Keys};
use dynpar_demos::quicksort::Quicksort;
use dynpar_kernels::quicksort::TILE_KEYS;
use libtest_mimic::Trial;

use crate::target::{Target, assert_poison_fails, shuffled_schedules, verify_all};

pub fn trials() -> Vec<Trial> {
    let mut trials = cases![
        by_hand,
        uniform_keys,
        equal_sorted_and_reversed_keys,
        few_distinct_keys,
        lengths_around_a_tile,
        wide_keys,
        the_check_sees_a_changed_key,
    ];
    trials.push(shuffled_schedules("quicksort", |module, _| {
        Ok(Quicksort::new(module, Keys::U32(generate("uniform", 5 * TILE_KEYS)))?)
    }));
    trials
}

fn generate(order: &str, count: u32) -> Vec<u32> {
    format!("{order}:{count}").parse::<KeySpec>().unwrap().generate(1)
}

fn upload(target: &Target, keys: Keys) -> Quicksort {
    Quicksort::new(&target.module, keys).unwrap()
}

/// The greatest key of each type is also what pads a tile.
fn by_hand(target: &Target) {
    let infinity = f64::INFINITY;
    for (keys, sorted) in [
        (Keys::U32(vec![]), Keys::U32(vec![])),
        (Keys::U32(vec![u32::MAX, 3, 0, 3]), Keys::U32(vec![0, 3, 3, u32::MAX])),
        (Keys::U64(vec![u64::MAX, 1 << 32, 7]), Keys::U64(vec![7, 1 << 32, u64::MAX])),
        (Keys::I64(vec![i64::MAX, -1, 0, i64::MIN]), Keys::I64(vec![i64::MIN, -1, 0, i64::MAX])),
        (
            Keys::F64(vec![0.5, infinity, -2.0, 0.0, -infinity, -0.25]),
            Keys::F64(vec![-infinity, -2.0, -0.25, 0.0, 0.5, infinity]),
        ),
    ] {
        for run in verify_all(&mut upload(target, keys)) {
            assert_eq!(run.output, sorted);
            assert_eq!(run.result("keys").unwrap(), sorted.len());
        }
    }
}

fn uniform_keys(target: &Target) {
    let count = target.size(1 << 22, 1 << 16);
    let runs = verify_all(&mut upload(target, Keys::U32(generate("uniform", count))));
    let [flat, naive, dynamic] = [0, 1, 2].map(|nth| runs[nth].tally.child_grids);
    let tiles = u64::from(count / TILE_KEYS);
    assert!(flat == 0 && naive > tiles && dynamic < 20, "{flat}, {naive} and {dynamic} child grids");
}

/// A poor pivot would show as many levels, and a level has at most one grid.
fn equal_sorted_and_reversed_keys(target: &Target) {
    let count = target.size(1 << 25, 1 << 15);
    let halvings = u64::from((count / TILE_KEYS).ilog2());
    for (order, most_grids) in [("equal", 2), ("sorted", halvings + 6), ("reversed", halvings + 6)] {
        let runs = verify_all(&mut upload(target, Keys::U32(generate(order, count))));
        let grids = runs[2].tally.child_grids;
        assert!(grids <= most_grids, "{order} keys took {grids} grids");
    }
}

fn few_distinct_keys(target: &Target) {
    let keys = generate("uniform", target.size(1 << 21, 1 << 15));
    let keys = keys.into_iter().map(|key| [0, 1, 1, 1, 9, u32::MAX][key as usize % 6]).collect();
    verify_all(&mut upload(target, Keys::U32(keys)));
}

fn lengths_around_a_tile(target: &Target) {
    for count in [1, 15, 16, 31, 257, TILE_KEYS - 1, TILE_KEYS, TILE_KEYS + 1, 2 * TILE_KEYS] {
        verify_all(&mut upload(target, Keys::U32(generate("uniform", count))));
    }
}

fn wide_keys(target: &Target) {
    let halves = generate("uniform", target.size(1 << 21, 1 << 15));
    let keys = halves.chunks(2).map(|pair| i64::from(pair[0] as i16) << 32 | i64::from(pair[1]));
    verify_all(&mut upload(target, Keys::F64(keys.clone().map(|key| key as f64 / 7.0).collect())));
    verify_all(&mut upload(target, Keys::I64(keys.collect())));
}

/// The keys are still in order.
fn the_check_sees_a_changed_key(target: &Target) {
    let mut sort = upload(target, Keys::U32(vec![4, 1, 2]));
    harness::verify(&mut sort, Strategy::Dynamic).unwrap();
    assert_eq!(sort.check(&Keys::U32(vec![1, 2, 2])).unwrap_err(), "key 2 is 2, not 4");
    assert_poison_fails(&mut upload(target, Keys::U32(vec![u32::MAX; 3])));
}
