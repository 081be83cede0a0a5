//! Shared memory, barriers, shuffles, votes and scans.

use conformance_kernels::primitives::*;
use dynpar::{Grid, Result};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(static_and_dynamic_shared_memory),
    case!(shared_memory_in_a_child),
    case!(barriers_count_the_live_threads),
    case!(shuffles_of_any_size),
    case!(votes_among_the_live_lanes),
    case!(warp_scan_and_reduce),
    case!(block_scan_and_reduce),
];

fn mirrored(dynamic_len: u32) -> impl Fn(u32) -> [u32; 4] {
    move |at| {
        let opposite = at / 100 * 100 + 99 - at % 100;
        [opposite, !opposite, opposite, dynamic_len]
    }
}

fn static_and_dynamic_shared_memory(rig: &Rig) -> Result<()> {
    for bytes in [800, 807, 48_000] {
        let mut out = rig.zeros(500)?;
        rig.run::<mirror>(Grid::new(5, 100).with_shared_bytes(bytes), (&mut out,))?;
        assert_each(&out, mirrored(bytes / 8));
    }
    Ok(())
}

fn shared_memory_in_a_child(rig: &Rig) -> Result<()> {
    for rig in rig.budgets() {
        let mut out = rig.zeros(300)?;
        rig.run::<mirror_in_child>(single(), (40_000, &mut out))?;
        assert_each(&out, mirrored(5000));
    }
    Ok(())
}

fn barriers_count_the_live_threads(rig: &Rig) -> Result<()> {
    for (threads, live) in [(1, 1), (45, 45), (128, 64), (128, 70), (1024, 1024)] {
        let mut out = rig.zeros(live as usize)?;
        rig.run::<barriers>(Grid::new(1, threads), (live, &mut out))?;
        assert_each(&out, |_| [live.div_ceil(3), 1, 0, 1, 0]);
    }
    Ok(())
}

fn shuffles_of_any_size(rig: &Rig) -> Result<()> {
    let value = |at| u64::from(scrambled(at)) << 32 | u64::from(scrambled(at + 500));
    let mut out = rig.zeros(128)?;
    rig.run::<shuffles>(Grid::new(2, 64), (&rig.upload(&Vec::from_iter((0..128).map(value)))?, &mut out))?;
    assert_each(&out, |at| {
        let (lane, of) = (at % 32, |lane| value(at / 32 * 32 + lane));
        let (up, down) = (if lane < 3 { lane } else { lane - 3 }, if lane > 26 { lane } else { lane + 5 });
        [of((lane * 7 + 35) % 32), of(up), of(down), of(lane ^ 9), of(5) & 0xffff, of(lane / 16 * 16 + 3)]
    });
    Ok(())
}

fn votes_among_the_live_lanes(rig: &Rig) -> Result<()> {
    for (threads, live) in [(32, 32), (32, 11), (11, 11), (1, 1)] {
        let mut out = rig.zeros(live as usize)?;
        rig.run::<votes>(Grid::new(1, threads), (live, &mut out))?;
        assert_each(&out, |lane| {
            [0xaaaa_aaaa & u32::MAX >> (32 - live), 1, 0, 1, 0, 100 + live - 1 - lane, 1]
        });
    }
    Ok(())
}

fn warp_scan_and_reduce(rig: &Rig) -> Result<()> {
    let value = |at| (scrambled(at) % 1000) as i32 - 500;
    let mut out = rig.zeros(128)?;
    rig.run::<warp_scans>(
        Grid::new(2, (8, 8)),
        (&rig.upload(&Vec::from_iter((0..128).map(value)))?, &mut out),
    )?;
    assert_each(&out, |at| {
        let warp = (at / 32 * 32..at / 32 * 32 + 32).map(value);
        [(at / 32 * 32..=at).map(value).sum(), warp.clone().sum(), warp.fold(i32::MAX, i32::min)]
    });
    Ok(())
}

fn block_scan_and_reduce(rig: &Rig) -> Result<()> {
    let value = |at| i64::from(scrambled(at) as i32) << 8;
    for shape in [(1, 1, 1), (31, 1, 1), (33, 1, 1), (5, 5, 4), (1024, 1, 1)] {
        let threads = shape.0 * shape.1 * shape.2;
        let values = rig.upload(&Vec::from_iter((0..2 * threads).map(value)))?;
        let mut out = rig.zeros(values.len())?;
        rig.run::<block_scans>(Grid::new(2, shape), (&values, &mut out))?;
        assert_each(&out, |at| {
            let first = at / threads * threads;
            let block = (first..first + threads).map(value);
            [(first..at).map(value).sum(), block.clone().sum(), block.fold(i64::MIN, i64::max)]
        });
    }
    Ok(())
}
