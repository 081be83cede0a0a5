//! Cooperative launch, and the barrier for a whole grid.

use conformance_kernels::cooperative::*;
use conformance_kernels::launches::{Via, fan_out};
use dynpar::{Error, Grid, Result};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(grid_sync_orders_all_blocks),
    case!(grid_sync_needs_a_cooperative_launch),
    case!(failure_before_the_barrier_is_no_hang),
    case!(too_many_blocks_are_refused),
    case!(scope_is_refused),
];

fn grid_sync_orders_all_blocks(rig: &Rig) -> Result<()> {
    let (most, rounds) = (rig.module.max_cooperative_blocks::<rotate>(100, 0)?, rig.size(3, 200));
    for blocks in [1, 5, rig.size(8, most)] {
        let mut data = rig.upload(&Vec::from_iter(0..blocks * 100))?;
        rig.module
            .launcher()
            .cooperative()
            .launch::<rotate>(Grid::new(blocks, 100), (rounds, &mut data))?
            .wait()?;
        assert_each(&data, |at| (at + rounds * 101) % (blocks * 100));
    }
    Ok(())
}

fn grid_sync_needs_a_cooperative_launch(rig: &Rig) -> Result<()> {
    let panic = kernel_panic(rig.run::<rotate>(Grid::new(2, 32), (1, &mut rig.counters(64)?)));
    assert_says(panic, &["cooperative.rs", "needs a cooperative launch"]);
    Ok(())
}

fn failure_before_the_barrier_is_no_hang(rig: &Rig) -> Result<()> {
    for threads in [1, 64] {
        let launcher = rig.module.launcher().cooperative();
        let launch = launcher.launch::<fail_before_sync>(Grid::new(4, threads), (&mut rig.counters(3)?,))?;
        let panic = kernel_panic(launch.wait());
        assert_eq!((panic.block.x, panic.count), (3, 1));
    }
    grid_sync_orders_all_blocks(rig)
}

fn too_many_blocks_are_refused(rig: &Rig) -> Result<()> {
    let most = rig.module.max_cooperative_blocks::<rotate>(256, 0)?;
    let launcher = rig.module.launcher().cooperative();
    let error = launcher.launch::<rotate>(Grid::new(most + 1, 256), (1, &mut rig.counters(1)?)).unwrap_err();
    assert_says(error, &["cooperative::rotate", &format!("room for {most} blocks")]);
    Ok(())
}

fn scope_is_refused(rig: &Rig) -> Result<()> {
    let launch =
        rig.module.launcher().cooperative().launch::<fan_out>(single(), (Via::Tail, &mut rig.counters(1)?));
    assert!(matches!(launch, Err(Error::CooperativeScope { .. })), "{launch:?}");
    Ok(())
}
