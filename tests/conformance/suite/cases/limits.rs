//! Absurd sizes are clean errors, and launches that share a device share its pending limit.

use conformance_kernels::launches::{Via, fan_out};
use dynpar::{Backend, Error, Grid, Limits, Result};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(absurd_limits).unseeded(),
    case!(absurd_device_limits).unseeded(),
    case!(absurd_buffers).unseeded(),
    case!(largest_budget),
    case!(budget_holds_across_streams_and_modules).unseeded(),
    case!(budget_holds_across_host_threads).unseeded(),
    case!(budget_shrinks_with_the_pending_limit).only(Backend::Cpu).alone(),
    case!(pending_limit_can_be_raised).alone().unseeded(),
];

/// More than the pending limit, so that each launch uses all its budget.
const LAUNCHES: u32 = 5000;

fn absurd_limits(rig: &Rig) -> Result<()> {
    let (mut hits, default) = (rig.counters(1)?, Limits::new());
    for (limits, name) in [
        (default.budget(0), "budget"),
        (default.budget(1), "budget"),
        (default.budget(u32::MAX), "budget"),
        (default.queue_capacity(u64::MAX), "queue capacity"),
        (default.queue_capacity(1 << 32), "queue capacity"),
        (default.range_queue_bytes(1 << 32), "range queue"),
    ] {
        assert_says(rig.module.with_limits(limits).unwrap_err(), &[name, "must be from"]);
        let launch = rig.module.launcher().limits(limits).launch::<fan_out>(single(), (Via::Tail, &mut hits));
        assert!(matches!(launch, Err(Error::Limit { .. })), "{launch:?}");
    }
    assert_eq!(hits.read(0)?, 0);
    Ok(())
}

fn absurd_device_limits(rig: &Rig) -> Result<()> {
    let before = rig.info()?;
    for launches in [0, 1, u32::MAX] {
        assert_says(rig.set_pending_limit(launches).unwrap_err(), &["pending limit", &launches.to_string()]);
    }
    for bytes in [0, 1 << 50, u64::MAX] {
        assert_says(rig.set_heap_size(bytes).unwrap_err(), &["heap size", &bytes.to_string()]);
    }
    assert_eq!(rig.info()?, before);
    assert_still_works(rig);
    Ok(())
}

fn absurd_buffers(rig: &Rig) -> Result<()> {
    for len in [1 << 32, usize::MAX] {
        assert!(matches!(rig.zeros::<u8>(len), Err(Error::TooLong { .. })));
        assert!(matches!(rig.worklist::<u32>(len), Err(Error::TooLong { .. })));
    }
    let error = rig.zeros::<[[u64; 1024]; 16]>(u32::MAX as usize).unwrap_err();
    assert!(matches!(error, Error::OutOfMemory { .. }), "{error}");
    assert!(rig.worklist::<[u64; 1024]>(u32::MAX as usize).is_err());
    assert_still_works(rig);
    Ok(())
}

fn largest_budget(rig: &Rig) -> Result<()> {
    let (rig, mut hits) = (rig.with(|limits| limits.budget(1024)), rig.counters(LAUNCHES)?);
    let report = rig.run::<fan_out>(Grid::for_len(LAUNCHES), (Via::FireAndForget, &mut hits))?;
    assert_each(&hits, |_| 1);
    assert!((961..=992).contains(&report.peak_pending()), "{report}");
    Ok(())
}

fn budget_holds_across_streams_and_modules(rig: &Rig) -> Result<()> {
    let (other, grid, mut flights) = (rig.load(&LINKED)?, Grid::for_len(LAUNCHES), Vec::new());
    let prepare = |_| Ok((rig.new_stream()?, rig.counters(LAUNCHES)?));
    let mut places = (0..8).map(prepare).collect::<Result<Vec<_>>>()?;
    for (nth, (stream, hits)) in places.iter_mut().enumerate() {
        let limits = Limits::new().budget([960, 960, 300, 300][nth % 4]).queue_capacity(u64::from(LAUNCHES));
        flights.push(match nth % 2 {
            0 => rig
                .module
                .launcher()
                .stream(stream)
                .limits(limits)
                .launch::<fan_out>(grid, (Via::FireAndForget, hits))?,
            _ => other
                .launcher()
                .stream(stream)
                .limits(limits)
                .launch::<conformance_linked::fan_out>(grid, (hits,))?,
        });
    }
    for (flight, (_, hits)) in flights.into_iter().zip(&places) {
        assert_eq!(flight.wait()?.child_grids(), u64::from(LAUNCHES));
        assert_each(hits, |_| 1);
    }
    Ok(())
}

fn budget_holds_across_host_threads(rig: &Rig) -> Result<()> {
    let work = |budget| -> Result<()> {
        let (stream, mut hits) = (rig.new_stream()?, rig.counters(LAUNCHES)?);
        let limits = Limits::new().budget(budget).queue_capacity(u64::from(LAUNCHES));
        for _ in 0..3 {
            let launcher = rig.module.launcher().stream(&stream).limits(limits);
            launcher.launch::<fan_out>(Grid::for_len(LAUNCHES), (Via::FireAndForget, &mut hits))?.wait()?;
        }
        assert_each(&hits, |_| 3);
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads = [960, 960, 500, 400, 64].map(|budget| scope.spawn(move || work(budget)));
        threads.into_iter().try_for_each(|thread| thread.join().expect("the thread's checks hold"))
    })
}

fn budget_shrinks_with_the_pending_limit(rig: &Rig) -> Result<()> {
    for limit in [68, 100] {
        rig.set_pending_limit(limit)?;
        let mut hits = rig.counters(200)?;
        let report = rig.run::<fan_out>(Grid::for_len(200), (Via::FireAndForget, &mut hits))?;
        assert_each(&hits, |_| 1);
        assert!(report.peak_pending() < u64::from(limit), "{report}");
    }
    Ok(())
}

fn pending_limit_can_be_raised(rig: &Rig) -> Result<()> {
    let (rig, mut hits) = (rig.with(|limits| limits.budget(1024)), rig.counters(LAUNCHES)?);
    let mut launch =
        || rig.module.launch::<fan_out>(Grid::for_len(LAUNCHES), (Via::FireAndForget, &mut hits));
    rig.set_pending_limit(4096)?;
    launch()?;
    assert_eq!(rig.info()?.pending_limit, 4096);
    assert!(launch()?.wait()?.peak_pending() > 992);
    assert_each(&hits, |_| 2);
    Ok(())
}
