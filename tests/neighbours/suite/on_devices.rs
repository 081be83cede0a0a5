//! What holds on a GPU and on the CPU alike.

use anyhow::Result;
use dynpar::{Backend, Error, Grid, Limits, Module};
use neighbour_kernels::*;

use crate::{Named, assert_says, named, single};

pub const CASES: Named<fn(&Module) -> Result<()>> = named![
    parts_pass_through_a_pipeline_of_streams,
    many_streams_keep_their_order,
    a_graph_of_every_level_replays,
    a_failure_in_one_replay_is_reported_once,
    a_graph_keeps_what_it_uses,
    a_long_graph_fills_and_copies,
    large_shared_memory,
];

fn parts_pass_through_a_pipeline_of_streams(module: &Module) -> Result<()> {
    const PART: usize = 10_000;
    let device = module.device();
    let (mut host, mut data, mut sums) =
        (device.pinned::<u32>(8 * PART)?, device.zeros(8 * PART)?, device.zeros(8)?);
    let (mut results, streams) =
        (device.pinned::<u32>(8)?, [device.new_stream()?, device.new_stream()?, device.new_stream()?]);
    for nth in 0..8 {
        let (stream, part) = (|step: usize| &streams[(nth + step) % 3], nth * PART..(nth + 1) * PART);
        host.write(part.clone(), |values| values.fill(nth as u32))?;
        stream(0).copy(host.part(part.clone())?, data.part_mut(part.clone())?)?;
        module
            .launcher()
            .stream(stream(1))
            .launch::<add_up>(single(), (data.part(part)?, sums.part_mut(nth..=nth)?))?;
        stream(2).copy(sums.part(nth..=nth)?, results.part_mut(nth..=nth)?)?;
    }
    drop((host, data));
    assert_eq!(results.read(.., <[u32]>::to_vec)?, [0, 1, 2, 3, 4, 5, 6, 7].map(|nth| nth * PART as u32));
    Ok(device.synchronize()?)
}

/// Most of each launch's children wait for its drain, and whatever comes next must see their work.
fn many_streams_keep_their_order(module: &Module) -> Result<()> {
    let device = module.device();
    let streams = (0..16).map(|_| device.new_stream()).collect::<Result<Vec<_>, _>>()?;
    let (mut counts, mut seen) = (device.zeros::<u32>(16)?, device.pinned::<u32>(16)?);
    for round in 1..=4 {
        let mut launches = Vec::new();
        for (nth, stream) in streams.iter().enumerate() {
            launches.push(
                module
                    .launcher()
                    .stream(stream)
                    .launch::<fan_out>(Grid::new(2, 256), (counts.part_mut(nth..=nth)?,))?,
            );
        }
        for (nth, launch) in launches.into_iter().enumerate().rev() {
            let reader = match round {
                1 => nth,
                2 => (nth + 1) % 16,
                3 => {
                    assert_eq!(launch.wait()?.child_grids(), 512);
                    nth
                }
                _ => {
                    assert_eq!(counts.read(nth)?, round * 512);
                    nth
                }
            };
            streams[reader].copy(counts.part(nth..=nth)?, seen.part_mut(nth..=nth)?)?;
        }
        assert_eq!(seen.read(.., <[u32]>::to_vec)?, [round * 512; 16]);
        device.synchronize()?;
    }
    Ok(())
}

fn a_graph_of_every_level_replays(module: &Module) -> Result<()> {
    let device = module.device();
    let (replays, len, children, n, number) = match device.backend() {
        Backend::Cuda => (1000, 1_000_000, 5120, 20, 6765),
        _ => (10, 10_000, 1024, 10, 55),
    };
    let (values, mut totals) = (device.upload(&vec![1; len as usize])?, device.zeros::<u32>(3)?);
    let graph = device.record(|stream| {
        let launcher = module.launcher().stream(stream);
        launcher.launch::<add_up>(single(), (&values, totals.part_mut(0..1)?))?;
        launcher.launch::<fan_out>(Grid::for_len(children), (totals.part_mut(1..2)?,))?;
        launcher.launch::<fib>(single(), (n, totals.part_mut(2..3)?)).map(drop)
    })?;
    assert_eq!(totals.to_vec()?, [0; 3]);
    // Plain launches that want the whole pool run among the replays.
    let (streams, mut others) = ([device.new_stream()?, device.new_stream()?], device.zeros::<u32>(1)?);
    let greedy = module.launcher().limits(Limits::new().budget(992));
    for replay in 0..replays {
        graph.replay_on(&streams[replay as usize % 2])?;
        if replay % 10 == 0 {
            greedy.launch::<fan_out>(Grid::for_len(children), (&mut others,))?;
        }
    }
    graph.wait()?;
    assert_eq!(totals.to_vec()?, [len, children, number].map(|each| replays * each));
    assert_eq!(others.read(0)?, replays / 10 * children);
    Ok(device.synchronize()?)
}

fn a_failure_in_one_replay_is_reported_once(module: &Module) -> Result<()> {
    let device = module.device();
    let (mut counter, mut children) = (device.zeros::<u32>(1)?, device.zeros::<u32>(1)?);
    let graph = device.record(|stream| {
        let launcher = module.launcher().stream(stream);
        launcher.launch::<count_to_in_child>(single(), (&mut counter, 5))?;
        launcher.launch::<fan_out>(Grid::new(3, 256), (&mut children,)).map(drop)
    })?;
    let replay = |times| (0..times).try_for_each(|_| graph.replay());
    replay(4).and_then(|()| graph.wait())?;
    replay(6)?;
    let Err(Error::Panic(panic)) = graph.wait() else { panic!("the fifth replay panics") };
    assert_eq!((&*panic.message, panic.count), ("the count was reached", 1));
    assert!(panic.kernel.ends_with("count_to"), "{}", panic.kernel);
    replay(2).and_then(|()| graph.wait()).and_then(|()| device.synchronize())?;
    assert_eq!((counter.read(0)?, children.read(0)?), (12, 12 * 768));

    counter.fill(4)?;
    replay(1)?;
    assert_says(device.synchronize(), "the count was reached");
    device.synchronize()?;
    counter.fill(4)?;
    replay(1)?;
    drop(graph);
    assert_says(device.poll(), "the count was reached");
    Ok(())
}

fn a_graph_keeps_what_it_uses(module: &Module) -> Result<()> {
    let (device, mut total) = (module.device(), module.device().zeros::<u32>(1)?);
    let graph = device.record(|stream| {
        let (own_module, mut host, mut values) =
            (device.load(&crate::KERNELS)?, device.pinned(1000)?, device.zeros(1000)?);
        host.write(.., |values| values.fill(3))?;
        stream.copy(&host, &mut values)?;
        own_module.launcher().stream(stream).launch::<add_up>(single(), (&values, &mut total)).map(drop)
    })?;
    // These would get the memory, if it had been freed.
    let (mut host, others) = (device.pinned::<u32>(1000)?, device.upload(&[9_u32; 1000])?);
    host.write(.., |values| values.fill(7))?;
    device.trim()?;
    graph.replay()?;
    std::mem::forget(graph);
    assert_eq!((total.read(0)?, others.read(999)?), (3000, 9));
    Ok(())
}

fn a_long_graph_fills_and_copies(module: &Module) -> Result<()> {
    let device = module.device();
    let (mut counter, mut triples, mut host) =
        (device.zeros::<u32>(1)?, device.zeros::<[u8; 3]>(7)?, device.pinned(7)?);
    let graph = device.record(|stream| {
        stream.fill(&mut triples, [1, 2, 3])?;
        stream.copy(&triples, &mut host)?;
        stream.fill(&mut triples, [0; 3])?;
        let mut launch =
            || module.launcher().stream(stream).launch::<count_to>(single(), (&mut counter, 170));
        (0..100).try_for_each(|_| launch().map(drop))
    })?;
    graph.replay().and_then(|()| graph.wait())?;
    assert_eq!(host.read(.., <[_]>::to_vec)?, [[1, 2, 3]; 7]);
    assert_says(graph.replay().and_then(|()| graph.wait()), "the count was reached");
    assert_eq!(counter.read(0)?, 200);

    let stream = device.new_stream()?;
    stream.fill(host.part_mut(..4)?, [4, 5, 6])?;
    stream.fill(host.part_mut(4..)?, [8; 3])?;
    assert_eq!(host.read(3..5, <[_]>::to_vec)?, [[4, 5, 6], [8; 3]]);
    Ok(())
}

fn large_shared_memory(module: &Module) -> Result<()> {
    let (most, large) = (module.max_shared_bytes::<reverse>()?, module.launcher().large_shared_memory());
    let grid = |bytes| Grid::new(1, 256).with_shared_bytes(bytes);
    // The CPU back end learns of static memory only when a block uses it.
    let len = (most - 16) / 4;
    let mut data = module.device().upload(&Vec::from_iter(0..len))?;
    assert!(most > 48 << 10, "{most}");
    assert_says(module.launch::<reverse>(grid(4 * len), (&mut data,)), "large_shared_memory");
    assert_says(large.launch::<reverse>(grid(most + 1), (&mut data,)), &format!("can have {most} bytes"));
    large.launch::<reverse>(grid(4 * len), (&mut data,))?.wait()?;
    assert_eq!(data.to_vec()?, Vec::from_iter((0..len).rev()));
    let parent = large.launch::<fan_out>(grid(module.max_shared_bytes::<fan_out>()?), (&mut data,))?;
    assert_eq!(parent.wait()?.child_grids(), 256);
    Ok(())
}
