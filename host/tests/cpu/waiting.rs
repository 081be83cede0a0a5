//! What the host waits for and puts in order, on a device that runs nothing until it must.

use dynpar::{Limits, Stream};

use super::kernels::{count, fan_out, scale};
use super::*;

pub fn open_held<const STREAMS: usize>() -> (Device, Module, [Stream; STREAMS]) {
    let device = Device::cpu_held().unwrap();
    let module = device.load(&Image::cpu_only()).unwrap();
    let streams = std::array::from_fn(|_| device.new_stream().unwrap());
    (device, module, streams)
}

#[test]
fn a_read_waits_for_a_writer_on_another_stream() {
    let (device, module, [stream]) = open_held();
    let mut counter = device.zeros::<u32>(1).unwrap();
    let launch = module.launcher().stream(&stream).launch::<count>(Grid::new(1, 5), (&mut counter,)).unwrap();
    assert!(!launch.is_done().unwrap());
    assert_eq!(counter.read(0).unwrap(), 5);
}

#[test]
fn a_dropped_buffer_waits_for_its_readers_and_its_writers() {
    for drops_input in [true, false] {
        let (device, module, [stream]) = open_held();
        let (input, mut output) = (device.upload(&[3_u32]).unwrap(), device.zeros::<u32>(1).unwrap());
        let launch =
            module.launcher().stream(&stream).launch::<scale>(one_thread(), (&input, &mut output, 2));
        let mut buffers = vec![input, output];
        drop(buffers.remove(usize::from(!drops_input)));
        assert!(launch.unwrap().is_done().unwrap());
    }
}

#[test]
fn launches_that_share_a_buffer_keep_their_order_across_streams() {
    let (device, module, streams) = open_held::<3>();
    let [mut a, mut b, mut c] = [1_u32, 0, 0].map(|value| device.upload(&[value]).unwrap());
    device.synchronize().unwrap();
    let on = |stream: usize| module.launcher().stream(&streams[stream]);
    on(0).launch::<scale>(one_thread(), (&a, &mut b, 2)).unwrap();
    // The first of these reads what that wrote, and the second overwrites what it read.
    on(1).launch::<scale>(one_thread(), (&b, &mut c, 3)).unwrap();
    on(2).launch::<count>(one_thread(), (&mut a,)).unwrap();
    device.synchronize().unwrap();
    assert_eq!([a, b, c].map(|buffer| buffer.read(0).unwrap()), [2, 2, 6]);
}

#[test]
fn a_small_or_large_write_comes_after_a_launch_that_reads() {
    for len in [1, 20_000] {
        let (device, module, [stream]) = open_held();
        let (mut input, mut output) = (device.upload(&vec![3_u32; len]).unwrap(), device.zeros(1).unwrap());
        device.synchronize().unwrap();
        module.launcher().stream(&stream).launch::<scale>(one_thread(), (&input, &mut output, 2)).unwrap();
        input.write(&vec![50; len]).unwrap();
        assert_eq!((output.read(0).unwrap(), input.read(0).unwrap()), (6, 50));
    }
}

#[test]
fn synchronize_waits_for_every_stream_and_reports_its_failure() {
    let (device, module, [stream]) = open_held();
    let mut counter = device.zeros::<u32>(1).unwrap();
    module.launcher().stream(&stream).launch::<fan_out>(one_thread(), (&mut counter, 0)).unwrap();
    device.poll().unwrap();
    assert_says(device.synchronize(), "at least one thread");
}

/// Gives each of four streams a launch that fills its budget, on a device with 100 slots to share. Tells
/// whether the last had run by the time the first was over.
fn overlap(budget: u32) -> bool {
    let (device, module, streams) = open_held::<4>();
    device.set_pending_limit(64 + 2 * 100).unwrap();
    let mut counters = [0; 4].map(|_| device.zeros::<u32>(1).unwrap());
    device.synchronize().unwrap();
    let launcher = module.launcher().limits(Limits::new().budget(budget).queue_capacity(1000));
    let launch =
        |(stream, counter)| launcher.stream(stream).launch::<fan_out>(Grid::new(1, 300), (counter, 1));
    let mut launches: Vec<_> = streams.iter().zip(&mut counters).map(launch).map(Result::unwrap).collect();
    launches.remove(0).wait().unwrap();
    let overlapped = launches[2].is_done().unwrap();
    device.synchronize().unwrap();
    assert_eq!(counters.map(|counter| counter.read(0).unwrap()), [300; 4]);
    overlapped
}

#[test]
fn budgets_that_do_not_fit_together_take_turns() {
    assert!(!overlap(100));
}

#[test]
fn budgets_that_fit_together_run_at_once() {
    assert!(overlap(25));
}

#[test]
fn with_default_limits_sixteen_streams_run_at_once() {
    let (device, module, streams) = open_held::<16>();
    let mut counters = [0; 16].map(|_| device.zeros::<u32>(1).unwrap());
    device.synchronize().unwrap();
    // Each has more launches than its share, and the device fails if its pool overflows.
    let launch = |(stream, counter)| {
        module.launcher().stream(stream).launch::<fan_out>(Grid::new(1, 200), (counter, 1))
    };
    let launches: Vec<_> = streams.iter().zip(&mut counters).map(launch).map(Result::unwrap).collect();
    streams[0].synchronize().unwrap();
    assert!(launches.iter().all(|launch| launch.is_done().unwrap()));
    device.synchronize().unwrap();
    assert_eq!(counters.map(|counter| counter.read(0).unwrap()), [200; 16]);
}

#[test]
fn streams_that_are_idle_or_gone_give_up_their_share() {
    let (device, module) = open();
    let mut counter = device.zeros::<u32>(1).unwrap();
    let mut peak = |children| {
        module
            .launch::<fan_out>(Grid::new(1, children), (&mut counter, 1))
            .unwrap()
            .wait()
            .unwrap()
            .peak_pending()
    };
    let new_streams = || [0; 3].map(|_| device.new_stream().unwrap());
    let streams = new_streams();
    assert!(peak(500) <= 992 / 4);
    drop(streams);
    assert_eq!(peak(500), 500);
    let _idle = new_streams();
    (0..256).for_each(|_| _ = peak(1));
    assert_eq!(peak(500), 500);
}
