//! The CPU back end is strict where a GPU is silent.

use conformance_kernels::strict::*;
use dynpar::{Backend, Device, Error, FaultCause, Grid, Report, Result};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(threads_at_different_barriers).only(Backend::Cpu),
    case!(lane_missing_from_a_vote).only(Backend::Cpu),
    case!(fresh_shared_memory_is_not_zero).only(Backend::Cpu),
    case!(seed_shuffles_and_repeats).needs_scheduler().only(Backend::Cpu).unseeded(),
    case!(host_cannot_follow_a_view).unseeded(),
];

#[track_caller]
fn fault(result: Result<Report>) -> dynpar::Fault {
    match result {
        Err(Error::Fault(fault)) => *fault,
        other => panic!("expected a fault, got {other:?}"),
    }
}

fn threads_at_different_barriers(rig: &Rig) -> Result<()> {
    let mut out = rig.counters(1)?;
    let from_host = fault(rig.run::<split_barrier>(Grid::new(1, 64), (&mut out,)));
    let in_child = fault(rig.run::<split_barrier_in_child>(Grid::new(1, 3), (&mut out,)));
    for fault in [from_host, in_child] {
        assert!(matches!(fault.cause, FaultCause::DivergentBarrier { .. }), "{fault}");
        assert_says(fault, &["`strict::split_barrier`", "different barriers"]);
    }
    assert_still_works(rig);
    Ok(())
}

fn lane_missing_from_a_vote(rig: &Rig) -> Result<()> {
    let fault = fault(rig.run::<missing_lane>(Grid::new(1, 32), (&mut rig.counters(1)?,)));
    assert!(matches!(fault.cause, FaultCause::Deadlock { mask: u32::MAX, .. }), "{fault}");
    Ok(())
}

fn fresh_shared_memory_is_not_zero(rig: &Rig) -> Result<()> {
    let mut out = rig.counters(2)?;
    rig.run::<read_fresh_shared>(single().with_shared_bytes(4), (&mut out,))?;
    assert!(!out.to_vec()?.contains(&0));
    Ok(())
}

fn seed_shuffles_and_repeats(_: &Rig) -> Result<()> {
    for threads_of in [Some(Grid::new(64, 1)), Some(Grid::new(1, 64)), None] {
        let order = |seed| -> Result<_> {
            let rig = Rig::new(&Device::cpu_seeded(seed))?;
            let mut log = rig.counters(65)?;
            match threads_of {
                Some(grid) => rig.run::<sign_in>(grid, (&mut log, 0)),
                None => rig.run::<sign_in_children>(single(), (&mut log,)),
            }?;
            log.to_vec()
        };
        assert_eq!(order(1)?, order(1)?);
        assert_ne!(order(1)?, order(2)?, "{threads_of:?}");
    }
    Ok(())
}

fn host_cannot_follow_a_view(rig: &Rig) -> Result<()> {
    let data = rig.counters(1)?;
    let view = data.as_slice();
    let panic = std::panic::catch_unwind(|| view.get(0)).unwrap_err();
    assert_says(panic.downcast_ref::<&str>().expect("a literal message"), &["only a kernel"]);
    Ok(())
}
