//! The shape of a launch: a bad one is an error in words, from the host or from any depth.

use conformance_kernels::configuration::*;
use dynpar::{Backend, Error, Grid, LaunchError, Result};
use dynpar_device::MAX_SHARED_BYTES;

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(three_dimensions),
    case!(largest_shapes_run).unseeded(),
    case!(no_blocks_is_no_error),
    case!(a_grid_covers_a_buffer).unseeded(),
    case!(bad_child_is_reported),
    case!(bad_host_launch_is_refused),
    case!(message_has_all_the_facts),
    case!(launch_bounds),
    case!(kernel_handles_a_bad_launch),
    case!(static_and_dynamic_shared_memory_add_up),
    case!(too_many_registers).only(Backend::Cuda),
];

fn bad_grids() -> [(Grid, LaunchError, &'static str); 10] {
    use LaunchError::{BlockTooLarge, EmptyBlock, GridTooLarge, TooMuchSharedMemory};
    [
        (Grid::new((1, 65_536), 1), GridTooLarge, "65535"),
        (Grid::new((1, 1, 65_536), 1), GridTooLarge, "65535"),
        (Grid::new(1 << 31, 1), GridTooLarge, "2147483647"),
        (Grid::new(1, 1025), BlockTooLarge, "1024 threads"),
        (Grid::new(1, (33, 32)), BlockTooLarge, "1024 threads"),
        (Grid::new(1, (1, 1, 65)), BlockTooLarge, "64 in z"),
        (Grid::new(1, (1 << 16, 1 << 16, 1)), BlockTooLarge, "1024 threads"),
        (Grid::new(1, (4, 0)), EmptyBlock, "at least one thread"),
        (single().with_shared_bytes(MAX_SHARED_BYTES + 1), TooMuchSharedMemory, "shared memory"),
        (single().with_shared_bytes(1 << 16), TooMuchSharedMemory, "shared memory"),
    ]
}

fn three_dimensions(rig: &Rig) -> Result<()> {
    let grid = Grid::new((2, 3, 4), (5, 3, 7));
    let expected = |place: u32| {
        let (x, y, z) = (place % 10, place / 10 % 9, place / 90);
        let rank = (z % 7 * 3 + y % 3) * 5 + x % 5;
        [x / 5, y / 3, z / 7, x % 5, y % 3, z % 7, rank, rank % 32]
    };
    let mut places = rig.zeros::<[u32; 8]>(24 * 105)?;
    rig.run::<locate>(grid, (&mut places,))?;
    assert_each(&places, expected);
    for rig in rig.budgets() {
        places.fill([0; 8])?;
        rig.run::<locate_in_child>(single(), (Shape::from(grid), &mut places))?;
        assert_each(&places, expected);
    }
    Ok(())
}

fn largest_shapes_run(rig: &Rig) -> Result<()> {
    let blocks = [(70_000, 1, 1), (1, 65_535, 1), (1, 1, 65_535)].map(|blocks| Grid::new(blocks, 1));
    let threads = [(1024, 1, 1), (1, 1024, 1), (16, 1, 64)].map(|threads| Grid::new(1, threads));
    // The second thread's launch goes through the queue.
    let rig = rig.with(|limits| limits.budget(2));
    for grid in blocks.into_iter().chain(threads).chain([single().with_shared_bytes(MAX_SHARED_BYTES)]) {
        note(format_args!("{grid:?}"));
        let mut threads = rig.counters(1)?;
        rig.run::<child>(grid, (&mut threads,))?;
        rig.run::<parent>(Grid::new(1, 2), (Child::Plain, Shape::from(grid), 0, &mut threads))?;
        assert_eq!(u64::from(threads.read(0)?), 3 * grid.blocks.volume() * grid.threads.volume());
    }
    Ok(())
}

fn no_blocks_is_no_error(rig: &Rig) -> Result<()> {
    let mut threads = rig.counters(1)?;
    for grid in [Grid::for_len(0), Grid::new((5, 0), 32), Grid::new((5, 5, 0), 32)] {
        rig.run::<child>(grid, (&mut threads,))?;
        let report = rig.run::<parent>(single(), (Child::Plain, Shape::from(grid), 0, &mut threads))?;
        assert_eq!((report.child_grids(), threads.read(0)?), (0, 0));
    }
    Ok(())
}

fn a_grid_covers_a_buffer(rig: &Rig) -> Result<()> {
    let mut hits = rig.counters(1000)?;
    rig.run::<hit_each>(Grid::covering(hits.len()), (&mut hits,))?;
    assert_each(&hits, |_| 1);
    let refused = rig.run::<hit_each>(Grid::covering((1 << 32) + 1), (&mut hits,));
    assert!(
        matches!(refused, Err(Error::Configuration { cause: LaunchError::GridTooLarge, .. })),
        "{refused:?}"
    );
    Ok(())
}

fn bad_child_is_reported(rig: &Rig) -> Result<()> {
    let mut threads = rig.counters(1)?;
    for (grid, cause, words) in bad_grids() {
        for (depth, budget) in [(0, 960), (3, 960), (2, 2)] {
            let (rig, args) = (
                rig.with(|limits| limits.budget(budget)),
                (Child::Plain, Shape::from(grid), depth, &mut threads),
            );
            let failure = failed_launch(rig.run::<parent>(Grid::new(1, 3), args));
            assert_eq!((failure.grid, failure.cause, failure.count), (grid, cause, 3));
            assert_says(failure, &[words]);
        }
    }
    assert_eq!(threads.read(0)?, 0);
    assert_still_works(rig);
    Ok(())
}

fn bad_host_launch_is_refused(rig: &Rig) -> Result<()> {
    let mut threads = rig.counters(1)?;
    for (grid, expected, words) in bad_grids() {
        let error = rig.run::<child>(grid, (&mut threads,)).unwrap_err();
        assert!(matches!(error, Error::Configuration { cause, .. } if cause == expected), "{error}");
        assert_says(error, &["configuration::child", words]);
    }
    assert_eq!(threads.read(0)?, 0);
    Ok(())
}

fn message_has_all_the_facts(rig: &Rig) -> Result<()> {
    let shape = Shape::from(Grid::new((2, 65_536), 128).with_shared_bytes(64));
    let error =
        rig.run::<parent>(Grid::new(2, 40), (Child::Plain, shape, 0, &mut rig.counters(1)?)).unwrap_err();
    assert_says(
        error,
        &[
            "`configuration::parent` could not launch `configuration::child`<<<(2, 65536, 1), 128, 64>>>",
            "65535 in y and z",
            "80 launches failed",
        ],
    );
    Ok(())
}

fn launch_bounds(rig: &Rig) -> Result<()> {
    let (mut threads, fits, past) = (rig.counters(1)?, Grid::new(1, (8, 8)), Grid::new(1, (13, 5)));
    rig.run::<bounded>(fits, (&mut threads,))?;
    rig.run::<parent>(single(), (Child::Bounded, Shape::from(fits), 0, &mut threads))?;
    assert_says(rig.run::<bounded>(past, (&mut threads,)).unwrap_err(), &["bounded", "max_threads"]);
    let failure =
        failed_launch(rig.run::<parent>(single(), (Child::Bounded, Shape::from(past), 0, &mut threads)));
    assert_eq!((failure.cause, threads.read(0)?), (LaunchError::PastLaunchBounds, 128));
    Ok(())
}

fn kernel_handles_a_bad_launch(rig: &Rig) -> Result<()> {
    let mut threads = rig.counters(1)?;
    let report = rig.run::<shrink_to_fit>(single(), (&mut threads,))?;
    assert_eq!((report.child_grids(), threads.read(0)?), (1, 64));
    Ok(())
}

fn static_and_dynamic_shared_memory_add_up(rig: &Rig) -> Result<()> {
    let (mut threads, shape) = (rig.counters(1)?, |bytes| Shape::from(single().with_shared_bytes(bytes)));
    rig.run::<parent>(single(), (Child::Roomy, shape(9000), 0, &mut threads))?;
    assert_eq!(threads.read(0)?, 1);
    for rig in rig.budgets() {
        let result = rig.run::<parent>(Grid::new(1, 2), (Child::Roomy, shape(20_000), 0, &mut threads));
        if rig.module.device().backend() == Backend::Cpu {
            // It learns of static memory only when the child uses it.
            assert_says(result.unwrap_err(), &["49024 bytes of shared memory"]);
        } else {
            let failure = failed_launch(result);
            assert_eq!((failure.cause, failure.count), (LaunchError::TooMuchSharedMemory, 2));
        }
    }
    assert_still_works(rig);
    Ok(())
}

fn too_many_registers(rig: &Rig) -> Result<()> {
    let (mut threads, mut rows) = (rig.counters(1)?, rig.zeros::<[u64; 14]>(4)?);
    rig.run::<hungry_parent>(single(), (128, &mut threads, &mut rows))?;
    for rig in rig.budgets() {
        let failure =
            failed_launch(rig.run::<hungry_parent>(Grid::new(1, 2), (1024, &mut threads, &mut rows)));
        assert_eq!((failure.cause, failure.count), (LaunchError::TooManyRegisters, 2));
    }
    assert_eq!(threads.read(0)?, 128);
    assert_still_works(rig);
    Ok(())
}
