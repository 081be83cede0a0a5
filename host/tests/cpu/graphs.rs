//! What a graph may hold, what it keeps, and how its replays are ordered.

use dynpar::{Error, Limits};

use super::kernels::{count, fan_out, halve, split_barrier};
use super::waiting::open_held;
use super::*;

#[test]
fn replays_of_many_graphs_and_launches_keep_within_the_pool() {
    let (device, module, streams) = open_held::<4>();
    device.set_pending_limit(64 + 2 * 100).unwrap();
    let mut counters = [0; 4].map(|_| device.zeros::<u32>(1).unwrap());
    let launcher = module.launcher().limits(Limits::new().budget(100).queue_capacity(1000));
    let (plain, recorded) = counters.split_first_mut().unwrap();
    let record = |counter| {
        device.record(|stream| {
            launcher.stream(stream).launch::<fan_out>(Grid::new(1, 300), (counter, 1)).map(drop)
        })
    };
    let graphs: Vec<_> = recorded.iter_mut().map(record).map(Result::unwrap).collect();
    device.synchronize().unwrap();
    for round in 0..3 {
        launcher.launch::<fan_out>(Grid::new(1, 300), (&mut *plain, 1)).unwrap();
        for (nth, graph) in graphs.iter().enumerate() {
            graph.replay_on(&streams[(nth + round) % 4]).unwrap();
        }
    }
    device.synchronize().unwrap();
    assert_eq!(counters.map(|counter| counter.read(0).unwrap()), [900; 4]);
}

#[test]
fn a_replay_takes_its_turn_on_buffers_and_pinned_memory() {
    let (device, _, streams) = open_held::<2>();
    let (mut input, mut output) = (device.zeros::<u32>(1).unwrap(), device.pinned::<u32>(1).unwrap());
    let graph = device.record(|stream| stream.copy(&input, &mut output)).unwrap();
    for round in 1..4 {
        input.write(&[round]).unwrap();
        graph.replay_on(&streams[round as usize % 2]).unwrap();
        input.write(&[99]).unwrap();
        assert_eq!(output.read(.., |seen| seen[0]).unwrap(), round);
    }
    assert!(matches!(output.read(.., |_| graph.replay()).unwrap(), Err(Error::PinnedInUse)));
    graph.replay().unwrap();
}

#[test]
fn only_the_graph_can_use_a_buffer_that_it_keeps() {
    let (device, module) = open();
    let mut counter = device.zeros::<u32>(1).unwrap();
    let view = counter.as_slice_mut();
    let launch =
        |stream: &_| module.launcher().stream(stream).launch::<count>(one_thread(), (view,)).map(drop);
    let graph = device.record(launch).unwrap();
    drop(counter);
    assert_says(module.launch::<count>(one_thread(), (view,)), "has been dropped");
    graph.replay().and_then(|()| graph.wait()).unwrap();
}

#[test]
fn dropped_registered_memory_stops_a_replay() {
    let (device, module) = open();
    let mut owner = [0_u32];
    // SAFETY: on the CPU any memory is the device's, and this outlives the buffer.
    let mut counter = unsafe { device.register::<u32>(owner.as_mut_ptr() as u64, 1) }.unwrap();
    let launch = |stream: &_| {
        module.launcher().stream(stream).launch::<count>(one_thread(), (&mut counter,)).map(drop)
    };
    let graph = device.record(launch).unwrap();
    graph.replay().unwrap();
    drop(counter);
    assert_says(graph.replay(), "has been dropped");
    assert_eq!(owner, [1]);
}

#[test]
fn misuse_of_a_recording_is_an_error() {
    let ((device, module), (other, _)) = (open(), open());
    let (mut counter, mut kept) = (device.zeros::<u32>(1).unwrap(), None);
    let inner = device.record(|_| Ok(())).unwrap();
    let graph = device.record(|stream| {
        let launcher = module.launcher().stream(stream).limits(Limits::new().budget(900));
        assert_says(
            launcher.launch::<fan_out>(one_thread(), (&mut counter, 1))?.wait(),
            "wait for the replay",
        );
        assert_says(launcher.traced().launch::<count>(one_thread(), (&mut counter,)), "a traced launch");
        assert_says(stream.synchronize(), "wait for the replay");
        assert_says(inner.replay_on(stream), "another graph");
        assert_says(device.set_stack_size(4096), "the device's limits");
        kept = Some(stream.clone());
        Ok(())
    });
    let graph = graph.unwrap();
    assert_says(kept.unwrap().fill(&mut counter, 1), "has ended");
    assert_says(graph.replay_on(&other.new_stream().unwrap()), "another device");
    device.set_pending_limit(100).unwrap();
    assert_says(graph.replay(), "a budget of 900");
    assert_says(device.record(|_| Err(Error::OverlappingCopy)), "overlap");
    assert_eq!(counter.read(0).unwrap(), 0);
}

#[test]
fn a_worklist_works_again_in_the_replay_behind_a_failed_one() {
    let (device, module) = open();
    let (mut list, mut ones) = (device.worklist::<u32>(8).unwrap(), device.zeros::<u32>(1).unwrap());
    let [large, small] = [100, 8].map(|size| {
        let launch = |stream: &_| {
            module
                .launcher()
                .stream(stream)
                .launch::<halve>(one_thread(), (&mut list, size, &mut ones))
                .map(drop)
        };
        device.record(launch).unwrap()
    });
    large.replay().unwrap();
    ones.fill(0).unwrap();
    small.replay().unwrap();
    small.wait().unwrap();
    assert_eq!(ones.read(0).unwrap(), 8);
    assert!(matches!(large.wait(), Err(Error::WorklistFull { .. })));
    device.synchronize().unwrap();
}

#[test]
fn a_fault_in_a_replay_reaches_wait() {
    let (device, module) = open();
    let launch =
        |stream: &_| module.launcher().stream(stream).launch::<split_barrier>(Grid::new(1, 2), ()).map(drop);
    let graph = device.record(launch).unwrap();
    graph.replay().unwrap();
    assert!(matches!(graph.wait(), Err(Error::Fault(_))));
}

#[test]
fn a_later_failure_is_not_taken_for_one_that_was_reported() {
    let (device, module) = open();
    let (mut list, mut ones) = (device.worklist::<u32>(8).unwrap(), device.zeros::<u32>(1).unwrap());
    let mut beyond = device.upload(&[0_u32]).unwrap();
    let launch = |stream: &_| {
        let launcher = module.launcher().stream(stream);
        launcher.launch::<fail_at>(one_thread(), (&mut beyond,))?;
        launcher.launch::<halve>(one_thread(), (&mut list, 100, &mut ones)).map(drop)
    };
    let graph = device.record(launch).unwrap();
    graph.replay().unwrap();
    assert!(matches!(device.synchronize(), Err(Error::WorklistFull { .. })));
    beyond.fill(1).unwrap();
    graph.replay().unwrap();
    assert!(matches!(graph.wait(), Err(Error::Panic(_))));
}

/// Panics unless the element is 0.
#[dynpar_device::kernel]
fn fail_at(index: dynpar::SliceMut<u32>) {
    index.get(index.get(0));
}
