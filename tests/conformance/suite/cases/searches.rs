//! `find` gives the lowest hit, and stops there.

use conformance_kernels::searches::*;
use dynpar::{Grid, Result};

use crate::harness::*;

// A seed may split a warp, whose long ranges then go to a child grid and are searched in many parts.
pub const CASES: &[Case] =
    &[case!(the_lowest_hit_wins), case!(it_stops_early).unseeded(), case!(any_says_whether)];

/// Gives the most tests that any range took.
fn search(rig: &Rig, is_step: bool, start: u32, len: u32, firsts: &[u32]) -> Result<u32> {
    note(format_args!("{} ranges of {len} from {start}, in a step: {is_step}", firsts.len()));
    let (count, uploaded) = (firsts.len() as u32, rig.upload(firsts)?);
    let (mut found, mut tests) = (rig.counters(count)?, rig.counters(count)?);
    let stacks = Haystacks {
        start,
        len,
        firsts: uploaded.as_slice(),
        found: found.as_slice_mut(),
        tests: tests.as_slice_mut(),
    };
    match is_step {
        true => rig.run::<in_a_step>(single(), (stacks,))?,
        false => rig.run::<on_threads>(Grid::for_len(count), (stacks,))?,
    };
    assert_each(&found, |own| {
        Some(firsts[own as usize]).filter(|&first| first < len).map_or(1, |first| first + 2)
    });
    Ok(tests.to_vec()?.into_iter().max().unwrap_or(0))
}

fn the_lowest_hit_wins(rig: &Rig) -> Result<()> {
    for is_step in [false, true] {
        for (count, len) in
            [(3, 0), (40, 3), (70, 40), (5, 150), (64, 300), (33, 2500), (1, rig.size(9000, 1 << 24))]
        {
            let firsts = Vec::from_iter((0..count).map(|own| scrambled(own + len) % (len + len / 4 + 1)));
            for start in [0, u32::MAX - len] {
                search(rig, is_step, start, len, &firsts)?;
            }
        }
    }
    Ok(())
}

fn it_stops_early(rig: &Rig) -> Result<()> {
    let rig = rig.with(|limits| limits.warp_range(1 << 16));
    for is_step in [false, true] {
        assert_eq!(search(&rig, is_step, 0, u32::MAX, &[2; 32])?, 3);
        let most = search(&rig, is_step, 0, 5000, &[100; 32])?;
        assert!(most < 300, "{most} tests");
    }
    Ok(())
}

fn any_says_whether(rig: &Rig) -> Result<()> {
    let mut out = rig.counters(96)?;
    rig.run::<is_among>(Grid::new(1, 96), (70, &mut out))?;
    assert_each(&out, |own| 1 + u32::from(own < 70));
    Ok(())
}
