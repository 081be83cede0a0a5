//! Whatever the driver is free to run at once fits in its pool.

use std::sync::Barrier;

use anyhow::Result;
use dynpar::{Grid, Limits};
use neighbour_kernels::fan_out;

use super::open;
use crate::mock::mock;
use crate::{assert_says, single, twin_kernels};

/// What budgets may add up to under the default limit.
const TOKENS: u32 = 992;

/// Enough for some drains to take a detour.
const STREAMS: usize = 10;

fn worst_case() -> u32 {
    mock().order.as_ref().unwrap().worst_case()
}

/// Defines a function that opens the GPU through one copy of the crate, and gives a closure that does one of the
/// things that take a budget.
macro_rules! actor {
    ($name:ident, $copy:ident, $image:expr) => {
        fn $name() -> Result<impl FnMut(Action, usize, u32) -> Result<()>> {
            let module = $copy::Device::cuda()?.load($image)?;
            let (device, theirs) = (module.device().clone(), mock().new_handle());
            // SAFETY: the mock's streams last.
            let mut streams = vec![unsafe { device.adopt_raw_stream(theirs as _) }?];
            for _ in 1..STREAMS {
                streams.push(device.new_stream()?);
            }
            let mut graphs = Vec::new();
            Ok(move |action, stream: usize, budget| {
                // With no buffer, only the budgets put these in order.
                let nothing = device.zeros::<u32>(0)?.as_slice_mut();
                let launcher =
                    module.launcher().limits($copy::Limits::new().budget(budget).queue_capacity(0));
                let launch =
                    |stream: &_| launcher.stream(stream).launch::<fan_out>(single(), (nothing,)).map(drop);
                match action {
                    Action::Launch => launch(&streams[stream])?,
                    Action::Replay => {
                        let graph = device.record(launch)?;
                        graph.replay_on(&streams[stream])?;
                        graph.replay_on(&streams[(stream + 1) % STREAMS])?;
                        graphs.push(graph);
                    }
                    Action::Capture => {
                        mock().begin_capture(theirs);
                        launch(&streams[0])?;
                        CAPTURED.lock().unwrap().push(mock().end_capture(theirs));
                    }
                    Action::Wait => streams[stream].synchronize()?,
                    Action::Finish => {
                        graphs.clear();
                        device.synchronize()?;
                    }
                }
                Ok(())
            })
        }
    };
}
actor!(first_copy, dynpar, &crate::KERNELS);
actor!(second_copy, dynpar_twin, &twin_kernels());

static CAPTURED: std::sync::Mutex<Vec<usize>> = std::sync::Mutex::new(Vec::new());

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Launch,
    Replay,
    Capture,
    Wait,
    Finish,
}

pub fn two_copies_keep_within_one_pool() -> Result<()> {
    mock().order = Some(Default::default());
    let mut first = first_copy()?;
    // This is under way when the second copy arrives.
    first(Action::Launch, 0, 960)?;
    let mut second = second_copy()?;
    let (mut state, mut fullest) = (1_u64, 0);
    let mut random = |below: u64| {
        state = state * 48_271 % 0x7fff_ffff;
        state % below
    };
    for round in 0..500 {
        for step in 0..20 {
            let action = match random(12) {
                0 => Action::Wait,
                1 | 2 => Action::Replay,
                3 if step % 5 == 0 => Action::Capture,
                _ => Action::Launch,
            };
            let most = if action == Action::Capture { 120 } else { [300, 1023][random(2) as usize] };
            let (stream, budget) = (random(STREAMS as u64) as usize, 2 + random(most) as u32);
            if random(2) == 0 { first(action, stream, budget) } else { second(action, stream, budget) }?;
        }
        assert!(worst_case() <= TOKENS, "round {round}: {}", worst_case());
        fullest = fullest.max(worst_case());
        CAPTURED.lock().unwrap().drain(..).for_each(|graph| mock().destroy_graph(graph));
        first(Action::Finish, 0, 2).and_then(|()| second(Action::Finish, 0, 2))?;
        mock().order = Some(Default::default());
    }
    assert_eq!(fullest, TOKENS);
    assert!(mock().detours > 100, "{}", mock().detours);

    // One copy's launches still overlap, and passing the pool to the other keeps the host waiting for nothing.
    (0..3).try_for_each(|stream| first(Action::Launch, stream, 300))?;
    second(Action::Launch, 0, 300)?;
    assert_eq!(worst_case(), 900);
    assert!(!mock().order.as_ref().unwrap().has_finished_any());
    Ok(())
}

pub fn copies_that_start_at_once_find_each_other() -> Result<()> {
    mock().order = Some(Default::default());
    let start = Barrier::new(2);
    let run = |act: &mut dyn FnMut(Action, usize, u32) -> Result<()>| {
        (0..12).try_for_each(|nth| act(Action::Launch, nth % 3, 960))
    };
    std::thread::scope(|scope| {
        let other = scope.spawn(|| {
            start.wait();
            run(&mut second_copy()?)
        });
        start.wait();
        run(&mut first_copy()?).and(other.join().unwrap())
    })?;
    assert_eq!(worst_case(), 960);
    Ok(())
}

pub fn captured_graphs_take_at_most_half_the_pool() -> Result<()> {
    let (module, theirs) = (open()?.with_limits(Limits::new().queue_capacity(0))?, mock().new_handle());
    let (device, mut counter) = (module.device(), module.device().zeros::<u32>(1)?);
    let mut capture = || {
        mock().begin_capture(theirs);
        // SAFETY: the mock's streams last, and it replays nothing.
        let stream = unsafe { device.adopt_raw_stream(theirs as _) }?;
        let mut launch = || module.launcher().stream(&stream).launch::<fan_out>(single(), (&mut counter,));
        let launched = launch().and_then(|_| launch());
        let graph = mock().end_capture(theirs);
        launched.map(|_| graph).inspect_err(|_| mock().destroy_graph(graph))
    };
    let graphs = Vec::from_iter(std::iter::from_fn(|| capture().ok()));
    assert!(graphs.len() > 50, "{}", graphs.len());
    assert_says(capture(), "captured graphs hold half");
    assert_says(device.set_pending_limit(100), "destroy them first");
    let budget =
        || module.launch::<fan_out>(Grid::new(1, 1), (&mut device.zeros(1)?,)).map(|_| mock().last_budget);
    assert!((TOKENS / 2..TOKENS / 2 + 2).contains(&budget()?));

    let held = mock().device_bytes;
    graphs.into_iter().for_each(|graph| mock().destroy_graph(graph));
    device.synchronize()?;
    assert!(mock().device_bytes < held / 20);
    assert_eq!(budget()?, 960);
    Ok(())
}

pub fn a_stream_of_ours_can_be_captured_once_it_is_idle() -> Result<()> {
    let module = open()?;
    let (stream, mut counter) = (module.device().new_stream()?, module.device().zeros::<u32>(1)?);
    let raw = stream.as_raw().unwrap() as usize;
    let mut launch = || module.launcher().stream(&stream).launch::<fan_out>(single(), (&mut counter,));
    launch()?;
    mock().begin_capture(raw);
    assert_says(launch(), "synchronize it before the capture");
    mock().end_capture(raw);
    stream.synchronize()?;
    mock().begin_capture(raw);
    assert_says(launch()?.wait(), "being recorded");
    Ok(())
}
