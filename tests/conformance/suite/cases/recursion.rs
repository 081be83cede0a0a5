//! Recursive and generic kernels, and the limits that end a recursion that would not.

use conformance_kernels::recursion::*;
use dynpar::{Grid, LaunchError, Result};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(mutual),
    case!(generic),
    case!(limits_are_exact),
    case!(endless_nesting_ends),
    case!(endless_tail_chain_ends).unseeded(),
    case!(endless_branching_ends).unseeded(),
    case!(limits_can_be_raised).unseeded(),
];

const ENDLESS: u32 = u32::MAX;

fn mutual(rig: &Rig) -> Result<()> {
    let next = |&value: &u32| (value != 2).then(|| if value % 2 == 0 { value / 2 } else { 3 * value + 1 });
    let expected: Vec<_> = std::iter::successors(Some(54), next).collect();
    for rig in rig.budgets() {
        let mut log = rig.counters(1 + expected.len() as u32)?;
        rig.run::<even>(single(), (54, &mut log))?;
        assert_eq!(log.to_vec()?[1..], expected);
    }
    Ok(())
}

fn generic(rig: &Rig) -> Result<()> {
    for rig in rig.budgets() {
        let mut bytes = rig.upload(&Vec::from_iter(0..=200_u8))?;
        rig.run::<reverse<u8, 4>>(single(), (&mut bytes, 0, 100))?;
        assert_each(&bytes, |at| 200 - at as u8);
        let point = |at: u32| [at.into(), 0.5, -f64::from(at)];
        let mut points = rig.upload(&Vec::from_iter((0..300).map(point)))?;
        rig.run::<reverse<[f64; 3], 16>>(single(), (&mut points, 0, 150))?;
        assert_each(&points, |at| point(299 - at));
    }
    Ok(())
}

fn limits_are_exact(rig: &Rig) -> Result<()> {
    for rig in rig.budgets() {
        for &how in Recursion::ALL {
            let is_tail = how == Recursion::Tail;
            let rig = rig.with(|limits| match is_tail {
                true => limits.max_tail_chain(20).max_depth(0),
                false => limits.max_tail_chain(0).max_depth(20),
            });
            let mut seen = rig.counters(2)?;
            rig.run::<recurse>(single(), (how, 20, &mut seen))?;
            assert_eq!(seen.to_vec()?, [21, if is_tail { 0 } else { 20 }]);
            let failure = failed_launch(rig.run::<recurse>(single(), (how, 21, &mut seen)));
            let cause = if is_tail { LaunchError::TailChainTooLong } else { LaunchError::TooDeep };
            assert_eq!((failure.cause, failure.limit, failure.count), (cause, Some(20), 1));
        }
    }
    Ok(())
}

fn endless_nesting_ends(rig: &Rig) -> Result<()> {
    for how in [Recursion::Nested, Recursion::Ordered] {
        let mut seen = rig.counters(2)?;
        let failure = failed_launch(rig.run::<recurse>(single(), (how, ENDLESS, &mut seen)));
        assert_says(failure, &["recursion::recurse", "max_depth", "1024"]);
        assert_eq!(seen.to_vec()?, [1025, 1024]);
    }
    assert_still_works(rig);
    Ok(())
}

fn endless_tail_chain_ends(rig: &Rig) -> Result<()> {
    let mut seen = rig.counters(2)?;
    let failure = failed_launch(rig.run::<recurse>(single(), (Recursion::Tail, ENDLESS, &mut seen)));
    assert_says(failure, &["recursion::recurse", "max_tail_chain", "100000"]);
    assert_eq!(seen.to_vec()?, [100_001, 0]);
    assert_still_works(rig);
    Ok(())
}

fn endless_branching_ends(rig: &Rig) -> Result<()> {
    let small = rig.with(|limits| limits.max_depth(40).max_tail_chain(40).budget(64));
    let long = rig.with(|limits| limits.max_tail_chain(rig.size(1000, 10_000)));
    let runs = [
        (rig.size(&small, rig), Recursion::Nested, 2),
        (&small, Recursion::Nested, 32),
        (&small, Recursion::Ordered, 2),
        (&small, Recursion::Tail, 2),
        (rig, Recursion::Ordered, 2),
        (&long, Recursion::Tail, 2),
    ];
    for (rig, how, branches) in runs {
        note(format_args!("{how:?}, {branches} branches, {:?}", rig.module.limits()));
        let mut seen = rig.counters(2)?;
        let failure = failed_launch(rig.run::<recurse>(Grid::new(1, branches), (how, ENDLESS, &mut seen)));
        let limits = [LaunchError::TooDeep, LaunchError::TailChainTooLong, LaunchError::QueueFull];
        assert!(limits.contains(&failure.cause), "{failure}");
        let grids = u64::from(seen.read(0)?);
        note(format_args!("{grids} grids ran; {failure}"));
        assert_eq!(grids - 1 + failure.count, grids * u64::from(branches), "ran + reported = asked");
    }
    assert_still_works(rig);
    Ok(())
}

fn limits_can_be_raised(rig: &Rig) -> Result<()> {
    let rig = rig.with(|limits| limits.max_depth(5000).max_tail_chain(100_100));
    for (how, links, depth) in [(Recursion::Nested, 5000, 5000), (Recursion::Tail, 100_100, 0)] {
        let mut seen = rig.counters(2)?;
        let report = rig.run::<recurse>(single(), (how, links, &mut seen))?;
        assert_eq!((seen.to_vec()?, report.child_grids()), (vec![links + 1, depth], u64::from(links)));
    }
    Ok(())
}
