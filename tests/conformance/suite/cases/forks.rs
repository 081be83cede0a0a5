//! `recurse` gives what sequential recursion gives, or an error.

use conformance_kernels::FATAL;
use conformance_kernels::forks::*;
use dynpar::{Backend, Device, Error, Grid, Result};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(random_trees_match_sequential_recursion),
    case!(workers_give_under_many_seeds).needs_scheduler().only(Backend::Cpu).unseeded(),
    case!(every_thread_may_start_a_root).unseeded(),
    case!(tasks_and_values_may_be_large),
    case!(a_task_that_knows_its_address_is_not_moved).unseeded(),
    case!(depth_takes_memory_and_width_does_not).unseeded(),
    case!(a_recursion_without_end_is_an_error).unseeded(),
    case!(a_stop_ends_its_own_root_only).unseeded(),
    case!(a_stop_drops_what_tasks_hold),
    case!(a_run_ends_before_tail_launches_and_frees_its_memory),
    case!(roots_may_start_in_a_loop_with_no_room),
    case!(two_streams_both_finish).unseeded(),
    case!(a_task_can_await_only_one_fork_at_a_time),
];

#[derive(Default)]
struct Sequential {
    tasks: u64,
    joins: u64,
    fatal: u32,
    has_panicked: bool,
}

impl Sequential {
    fn run(&mut self, [value, budget]: [u32; 2]) -> u32 {
        self.tasks += 1;
        self.has_panicked |= self.fatal != 0 && value & self.fatal == 0;
        let mut walk = Walk { value, budget };
        while let Some(fork) = walk.next_fork() {
            self.joins += 1;
            walk.value = match fork {
                Fork::Join(first, second) => mix(self.run(first), self.run(second)),
                Fork::Many(count, each) => {
                    (0..count).map(|nth| self.run([mix(walk.value, nth), each])).fold(0, u32::wrapping_add)
                }
            };
        }
        mix(walk.value, value)
    }
}

/// Gives the number of gifts.
fn check_trees(rig: &Rig, seed: u32, roots: u32, budget: u32, fatal: u32) -> Result<u64> {
    let (mut values, mut expected) = (rig.counters(roots)?, Sequential { fatal, ..Sequential::default() });
    let sums = Vec::from_iter((0..roots).map(|own| expected.run([mix(seed, own), budget])));
    match rig.run::<random_trees>(Grid::for_len(roots), (seed, budget, fatal, &mut values)) {
        Err(Error::Panic(panic)) if expected.has_panicked => assert_says(panic, &[FATAL]),
        result => {
            let report = result?;
            assert!(!expected.has_panicked, "a panic was lost");
            assert_each(&values, |own| sums[own as usize]);
            assert_eq!((report.tasks(), report.joins()), (expected.tasks, expected.joins));
            return Ok(report.gifts());
        }
    }
    Ok(0)
}

fn random_trees_match_sequential_recursion(rig: &Rig) -> Result<()> {
    let (mut gifts, mut refused) = (0, 0);
    for seed in 0..rig.size(24, 1000) {
        note(format_args!("tree {seed}"));
        let (roots, budget) =
            ([1, 1, 3, 40][seed as usize % 4], 1 + scrambled(seed) % rig.size(3000, 60_000));
        let (bytes, fatal) = match seed % 6 {
            0 => (u64::from(scrambled(seed + 5000) % (4 * budget + 30_000)), 0),
            1 => (200 << 20, budget.next_power_of_two() / 2 - 1),
            _ => (200 << 20, 0),
        };
        match check_trees(&rig.with(|limits| limits.task_bytes(bytes)), seed, roots, budget / roots, fatal) {
            Err(Error::TaskMemoryFull { .. }) if seed % 6 == 0 => refused += 1,
            result => gifts += result?,
        }
    }
    // The quick CPU device has no warps to feed, and so needs too little memory to be refused here.
    assert!(
        (refused > 0 || rig.is_quick()) && (gifts > 0 || !rig.is_gpu()),
        "{refused} were refused, with {gifts} gifts"
    );
    Ok(())
}

fn workers_give_under_many_seeds(_: &Rig) -> Result<()> {
    let mut with_gifts = 0;
    for seed in 0..40 {
        note(format_args!("seed {seed}"));
        let rig = Rig::new(&Device::cpu_seeded(seed.into()))?;
        with_gifts +=
            u32::from(check_trees(&rig, seed, 1 + seed % 3, 3000, [0, 0, 0, 0x7ff][seed as usize % 4])? > 0);
        check_search(&rig, 20, 8)?;
    }
    assert!(with_gifts >= 10, "only {with_gifts} runs had a gift");
    Ok(())
}

fn every_thread_may_start_a_root(rig: &Rig) -> Result<()> {
    check_trees(rig, 1, rig.size(2000, 1 << 20), 9, 0).map(drop)
}

fn tasks_and_values_may_be_large(rig: &Rig) -> Result<()> {
    fn sequential<const N: usize>(task: [u32; N]) -> [u32; N] {
        if task[0] == 0 {
            return task;
        }
        let child = |nth| sequential(bulky_child(task, nth));
        let add = |a: [u32; N], b: [u32; N]| std::array::from_fn(|at| a[at].wrapping_add(b[at]));
        bulky_value(task, [child(0), child(1), (2..7).map(child).fold([0; N], add)])
    }
    let depth = rig.size(3, 6);
    for expected in [&sequential([depth; 5])[..], &sequential([depth; 40])] {
        let mut out = rig.counters(expected.len() as u32)?;
        rig.run::<bulky_tree>(single(), (depth, &mut out))?;
        assert_eq!(out.to_vec()?, expected);
    }
    Ok(())
}

fn a_task_that_knows_its_address_is_not_moved(rig: &Rig) -> Result<()> {
    let (depth, mut leaves) = (rig.size(5, 11), rig.counters(3)?);
    rig.run::<pinned>(single(), (depth, &mut leaves))?;
    assert_eq!(leaves.to_vec()?, [2_u32, 2, 3].map(|width| width.pow(depth)));
    Ok(())
}

fn depth_takes_memory_and_width_does_not(rig: &Rig) -> Result<()> {
    let mut count = rig.counters(1)?;
    let mut bytes = |depth, width| {
        let report = rig.run::<comb>(single(), (depth, width, &mut count))?;
        assert_eq!(count.read(0)?, 1 + depth * (1 + width));
        Ok::<_, Error>(report.task_bytes())
    };
    let many = rig.size(10_000, 100_000);
    assert!(bytes(many, 0)? > 16 * u64::from(many));
    let rig = rig.with(|limits| limits.task_bytes(1 << 16));
    rig.run::<comb>(single(), (1, many, &mut count))?;
    assert_eq!(count.read(0)?, many + 2);
    Ok(())
}

fn a_recursion_without_end_is_an_error(rig: &Rig) -> Result<()> {
    for (width, bytes) in [(1, 200_000), (2, rig.size(300_000, 200 << 20)), (1000, 300_000), (2, 0)] {
        let result = rig.with(|limits| limits.task_bytes(bytes)).run::<endless>(single(), (width,));
        assert_says(result.unwrap_err(), &["endless", &bytes.to_string(), "raise `task_bytes`"]);
        check_trees(rig, 2, 1, 300, 0)?;
    }
    Ok(())
}

fn check_search(rig: &Rig, bits: u32, odd_bits: u32) -> Result<()> {
    let mut found = rig.counters(4)?;
    let report = rig.run::<search>(Grid::new(1, 4), (bits, odd_bits, &mut found))?;
    for pair in found.to_vec()?.chunks(2) {
        assert!(
            pair[0] > 0 && pair[0] % 1000 == 0 && pair[0] <= 1 << bits && pair[1] == 1 << odd_bits,
            "{pair:?}"
        );
    }
    assert!(report.tasks() < 1 << (bits - 2), "{report}");
    Ok(())
}

fn a_stop_ends_its_own_root_only(rig: &Rig) -> Result<()> {
    check_search(rig, 30, rig.size(11, 22))
}

fn a_stop_drops_what_tasks_hold(rig: &Rig) -> Result<()> {
    let mut live = rig.counters(2)?;
    rig.run::<guarded>(single(), (&mut live,))?;
    assert_eq!(live.to_vec()?, [0, 700]);
    Ok(())
}

fn a_run_ends_before_tail_launches_and_frees_its_memory(rig: &Rig) -> Result<()> {
    for rig in rig.budgets() {
        let (len, rounds) = rig.size((60, 30), (3000, 60));
        let (mut data, mut wrong) = (rig.counters(len)?, rig.counters(1)?);
        // It holds a few rounds, and not all.
        let rig = rig.with(|limits| limits.task_bytes(rig.size(100_000, 4 << 20)));
        let report = rig.run::<rounds_of_fills>(single(), (rounds, false, &mut data, &mut wrong))?;
        assert_eq!((wrong.read(0)?, report.tasks()), (0, u64::from(rounds * (2 * len - 1))));
    }
    Ok(())
}

fn roots_may_start_in_a_loop_with_no_room(rig: &Rig) -> Result<()> {
    for (bytes, len) in [(0, 200), (1 << 20, rig.size(200, 100_000))] {
        let mut sums = rig.counters(len)?;
        rig.with(|limits| limits.range_queue_bytes(bytes)).run::<inside_a_loop>(single(), (&mut sums,))?;
        assert_each(&sums, |at| 1 << (at % 6).saturating_sub(1));
    }
    Ok(())
}

fn two_streams_both_finish(rig: &Rig) -> Result<()> {
    let (rig, bits) = (rig.with(|limits| limits.budget(100)), rig.size(9, 24));
    let (streams, mut found) = ([rig.new_stream()?, rig.new_stream()?], [rig.counters(2)?, rig.counters(2)?]);
    let start = |(stream, found)| {
        rig.module.launcher().stream(stream).launch::<search>(Grid::new(1, 2), (0, bits, found))
    };
    for launch in Vec::from_iter(streams.iter().zip(&mut found).map(start)) {
        launch?.wait()?;
    }
    found.iter().for_each(|found| assert_each(found, |own| 1 << (own * bits)));
    Ok(())
}

fn a_task_can_await_only_one_fork_at_a_time(rig: &Rig) -> Result<()> {
    for (how, advice) in [(0, "nothing else"), (1, "to its end"), (2, "before it begins another")] {
        assert_says(kernel_panic(rig.run::<misuse>(single(), (how,))), &[advice]);
    }
    assert_still_works(rig);
    Ok(())
}
