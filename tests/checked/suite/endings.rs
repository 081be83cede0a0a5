//! Kernels that would hang or crash the program.

use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use dynpar::{Device, Error, FaultCause, Image, Result};
use dynpar_device::prelude::*;

use crate::{Bed, run};

fn each_device() -> [Device; 4] {
    [Device::cpu(), Device::cpu_scheduled(), Device::cpu_seeded(1), Device::cpu_checked()]
}

#[track_caller]
fn cause<T: std::fmt::Debug>(result: Result<T>) -> FaultCause {
    match result {
        Err(Error::Fault(fault)) => fault.cause,
        other => panic!("expected a fault, got {other:?}"),
    }
}

#[test]
fn a_warp_operation_in_a_body_never_meets_the_schedulers() {
    for gpu in [Device::cpu_scheduled(), Device::cpu_seeded(1)] {
        let result = run::<crate::loops::warp_in_a_body>(&gpu, Grid::new(1, 32), (32, 960), false);
        assert!(matches!(cause(result), FaultCause::Deadlock { .. }));
    }
}

#[kernel]
fn fails_first(bed: Bed) {
    assert!(thread::thread_idx_x() != 3 || bed.is_sound, "the first cause");
    block::reduce(1_u32, Sum);
}

#[test]
fn a_panic_is_not_hidden_by_the_faults_that_follow_from_it() {
    let result = run::<fails_first>(&Device::cpu_checked(), Grid::new(1, 64), (1, 960), false);
    assert!(matches!(result, Err(Error::Panic(_))), "{result:?}");
}

#[kernel]
fn stuck(scope: Scope, bed: Bed) {
    if bed.is_sound {
        return;
    }
    loop {
        match bed.len {
            0 => _ = bed.data.get(0),
            1 => thread::sync_threads(),
            _ => return scope.steps(|all| while all.once(|| 0_u32) == 0 {}),
        }
    }
}

#[test]
fn a_time_limit_stops_a_kernel_and_the_next_launch_works() {
    let limit = Duration::from_millis(20);
    for (gpu, way) in (0..3).flat_map(|way| each_device().map(|gpu| (gpu, way))) {
        gpu.set_time_limit(limit).unwrap();
        let result = run::<stuck>(&gpu, Grid::new(3, 2), (way, 960), false);
        assert_eq!(cause(result), FaultCause::TimeLimit { limit, has_stopped: true }, "{gpu:?}, {way}");
        gpu.set_time_limit(None).unwrap();
        run::<stuck>(&gpu, Grid::new(3, 2), (way, 960), true).unwrap();
    }
}

static IS_RELEASED: AtomicBool = AtomicBool::new(false);
static HAS_WRITTEN: AtomicU32 = AtomicU32::new(0);

#[kernel]
fn deaf(bed: Bed) {
    while !IS_RELEASED.load(Ordering::Relaxed) {
        std::thread::sleep(Duration::from_millis(10));
    }
    bed.data.set(thread::block_idx_x(), 1);
    HAS_WRITTEN.fetch_add(1, Ordering::Relaxed);
}

#[test]
fn a_kernel_that_cannot_be_stopped_loses_its_own_device_only() {
    let (gpu, limit) = (Device::cpu(), Duration::from_millis(500));
    gpu.set_time_limit(limit).unwrap();
    let lost = FaultCause::TimeLimit { limit, has_stopped: false };
    // Enough blocks to take every thread that it can get.
    assert_eq!(cause(run::<deaf>(&gpu, Grid::new(64, 1), (0, 960), false)), lost);
    assert_eq!(cause(gpu.zeros::<u32>(1)), lost);
    for other in each_device() {
        run::<stuck>(&other, Grid::new(64, 2), (0, 960), true).unwrap();
    }
    // Its buffer has been dropped, and is still there to write.
    drop(gpu);
    IS_RELEASED.store(true, Ordering::Relaxed);
    while HAS_WRITTEN.load(Ordering::Relaxed) == 0 {
        std::thread::yield_now();
    }
}

#[kernel]
fn bottomless(depth: u64) {
    fn descend(left: u64) -> u64 {
        if left == 0 { 0 } else { std::hint::black_box(descend(std::hint::black_box(left - 1))) + 1 }
    }
    descend(depth);
}

#[test]
#[cfg(unix)]
fn a_stack_overflow_says_what_it_is() {
    use std::os::unix::process::ExitStatusExt;

    const SIGABRT: i32 = 6;
    const IS_CHILD: &str = "DYNPAR_TEST_OVERFLOW";
    if std::env::var_os(IS_CHILD).is_some() {
        let module = Device::cpu().load(&Image::cpu_only()).unwrap();
        return drop(module.launch::<bottomless>(Grid::new(1, 1), (u64::MAX,)));
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.arg("a_stack_overflow_says").env(IS_CHILD, "1").output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        message.contains("`endings::bottomless`, block [0, 0, 0]: thread 0 has overflowed its stack"),
        "{message}"
    );
    assert_eq!(output.status.signal(), Some(SIGABRT));
}
