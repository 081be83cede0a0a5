//! Launches, their errors and their reports.

use dynpar::{Error, LaunchError, Limits};

use super::kernels::*;
use super::*;

#[test]
fn a_report_counts_one_launch_however_often_its_memory_is_reused() {
    let (device, module) = open();
    let mut counter = device.zeros::<u32>(1).unwrap();
    for children in 1..=200 {
        let report =
            module.launch::<fan_out>(Grid::new(1, children), (&mut counter, 1)).unwrap().wait().unwrap();
        let [row] = report.grids() else { panic!("{report}") };
        assert!(row.kernel.ends_with("count") && (row.depth, row.grids) == (1, children.into()), "{report}");
    }
    assert_eq!(counter.read(0).unwrap(), 200 * 201 / 2);
}

#[test]
fn handles_that_are_kept_keep_their_own_reports() {
    let (device, module) = open();
    let mut counter = device.zeros::<u32>(1).unwrap();
    let launches: Vec<_> =
        (1..150).map(|n| module.launch::<fan_out>(Grid::new(1, n), (&mut counter, 1))).collect();
    let children = launches.into_iter().map(|launch| launch.unwrap().wait().unwrap().child_grids());
    assert!(children.eq(1..150));
}

#[test]
fn host_threads_share_a_device() {
    let (device, module) = open();
    let mut counter = device.zeros::<u32>(1).unwrap();
    let view = counter.as_slice_mut();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            let (module, stream) = (&module, device.new_stream().unwrap());
            scope.spawn(move || {
                module.launcher().stream(&stream).launch::<fan_out>(Grid::new(12, 250), (view, 1)).unwrap()
            });
        }
    });
    device.synchronize().unwrap();
    assert_eq!(counter.read(0).unwrap(), 12_000);
}

#[test]
fn a_bad_host_launch_is_refused_and_an_empty_one_runs_nothing() {
    let (device, module) = open();
    let mut counter = device.zeros::<u32>(1).unwrap();
    assert_says(
        module.launch::<count>(Grid::new(1, 1025), (&mut counter,)),
        "<<<1, 1025, 0>>>: a block has at most",
    );
    let stream = Device::cpu().new_stream().unwrap();
    assert_says(
        module.launcher().stream(&stream).launch::<count>(one_thread(), (&mut counter,)),
        "another device",
    );
    module.launch::<count>(Grid::new(0, 1), (&mut counter,)).unwrap().wait().unwrap();
    device.synchronize().unwrap();
    assert_eq!(counter.read(0).unwrap(), 0);
}

#[test]
fn device_failures_reach_wait_and_spare_the_next_launch() {
    let (device, module) = open();
    let mut counter = device.zeros::<u32>(1).unwrap();
    let result = module.launch::<fan_out>(Grid::new(1, 3), (&mut counter, 1025)).unwrap().wait();
    let Err(Error::Launch(failure)) = result else { panic!("{result:?}") };
    assert!(failure.parent.ends_with("fan_out") && failure.child.ends_with("count"));
    assert_eq!(
        (failure.cause, failure.count, failure.grid),
        (LaunchError::BlockTooLarge, 3, Grid::new(1, 1025))
    );

    let shallow = module.launcher().limits(Limits::new().max_depth(37));
    assert_says(shallow.launch::<endless>(one_thread(), ()).unwrap().wait(), "`max_depth` (now 37)");

    let input = device.upload(&[1, 2]).unwrap();
    let result = module.launch::<scale>(Grid::new(1, 2), (&input, &mut counter, 0)).unwrap().wait();
    let Err(Error::Panic(panic)) = result else { panic!("{result:?}") };
    assert_eq!((panic.out_of_bounds, panic.thread.x), (Some((1, 1)), 1));
    assert!(panic.file.ends_with("kernels.rs"), "{panic}");

    assert_says(module.launch::<split_barrier>(Grid::new(1, 2), ()).unwrap().wait(), "different barriers");

    module.launch::<fan_out>(Grid::new(1, 3), (&mut counter, 2)).unwrap().wait().unwrap();
    assert_eq!(counter.read(0).unwrap(), 6);
    device.synchronize().unwrap();
}

#[test]
fn a_failure_that_nobody_waits_for_reaches_synchronize_once() {
    let (device, module) = open();
    let mut counter = device.zeros::<u32>(1).unwrap();
    let mut fail = || module.launch::<fan_out>(one_thread(), (&mut counter, 0));
    drop(fail());
    assert!(matches!(device.synchronize(), Err(Error::Launch(_))));
    device.synchronize().unwrap();

    let waited_late = fail().unwrap();
    std::mem::forget(fail());
    drop(fail());
    waited_late.wait().unwrap_err();
    assert!(matches!(device.poll(), Err(Error::Several(errors)) if errors.len() == 2));
    assert_says(device.time(fail), "at least one thread");
}

#[test]
fn a_worklist_works_again_after_it_overflowed() {
    let (device, module) = open();
    let (mut list, mut ones) = (device.worklist::<u32>(100).unwrap(), device.zeros::<u32>(1).unwrap());
    let result = module.launch::<halve>(one_thread(), (&mut list, 128, &mut ones)).unwrap().wait();
    assert!(matches!(result, Err(Error::WorklistFull { needed: 128, capacity: 100, .. })), "{result:?}");
    let report = module.launch::<halve>(one_thread(), (list.view(), 64, &mut ones)).unwrap().wait().unwrap();
    assert_eq!((ones.read(0).unwrap(), report.levels()), (64, 7));
}

#[test]
fn a_trace_holds_the_tree_and_counts_what_does_not_fit() {
    let (device, module) = open();
    let mut counter = device.zeros::<u32>(1).unwrap();
    let mut run = |launcher: dynpar::Launcher| {
        let report = launcher.launch::<fan_out>(Grid::new(1, 5), (&mut counter, 2)).unwrap().wait().unwrap();
        report.trace().cloned()
    };
    let trace = run(module.launcher().traced()).unwrap();
    let (root, children) = trace.grids().split_first().unwrap();
    assert!(root.kernel.ends_with("fan_out") && root.parent.is_none() && root.threads.x == 5);
    assert_eq!(children.iter().filter(|grid| grid.parent == Some(root.id) && grid.threads.x == 2).count(), 5);
    assert_eq!(run(module.launcher().trace_capacity(2)).unwrap().dropped(), 4);
    assert!(run(module.launcher()).is_none());
}

#[test]
fn a_cooperative_grid_must_fit_and_have_no_scope() {
    let (device, module) = open();
    let (mut counter, mut seen) = (device.zeros::<u32>(1).unwrap(), device.zeros::<u32>(128).unwrap());
    let launcher = module.launcher().cooperative();
    launcher.launch::<count_then_look>(Grid::new(4, 32), (&mut counter, &mut seen)).unwrap().wait().unwrap();
    assert_eq!(seen.to_vec().unwrap(), [128; 128]);

    let too_many = Grid::new(module.max_cooperative_blocks::<count>(256, 0).unwrap() + 1, 256);
    assert_says(launcher.launch::<count>(too_many, (&mut counter,)), "room for 32 blocks");
    assert_says(launcher.launch::<endless>(one_thread(), ()), "cannot be cooperative");
}
