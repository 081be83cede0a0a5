//! The report and the trace tell what ran.

use std::collections::{BTreeSet, HashMap};

use conformance_kernels::launches::{Via, fan_out, hand_down, mark};
use conformance_kernels::recursion::{Recursion, recurse};
use dynpar::{Grid, Report, Result, StreamKind};
use serde_json::Value;

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(grids_by_kernel_and_depth),
    case!(queued_and_peak),
    case!(more_depths_than_rows).unseeded(),
    case!(trace_is_the_launch_tree),
    case!(trace_names_streams),
    case!(trace_of_a_flat_kernel),
    case!(trace_counts_what_did_not_fit),
    case!(chrome_trace_is_valid_json),
];

/// Three chains of two `descend` and an `increment`, and two tail launches.
fn traced_tree(rig: &Rig) -> Result<Report> {
    rig.module
        .launcher()
        .trace_capacity(100)
        .launch::<hand_down>(Grid::new(1, 3), (&mut rig.counters(96)?, 1))?
        .wait()
}

fn grids_by_kernel_and_depth(rig: &Rig) -> Result<()> {
    for rig in rig.budgets() {
        let report = rig.run::<hand_down>(Grid::new(1, 3), (&mut rig.counters(96)?, 1))?;
        let rows: Vec<_> = report.grids().iter().map(|row| (row.depth, &*row.kernel, row.grids)).collect();
        let expected = [
            (0, "launches::increment", 1),
            (0, "launches::scale", 1),
            (1, "launches::descend", 3),
            (2, "launches::descend", 3),
            (3, "launches::increment", 3),
        ];
        assert_eq!(rows, expected);
        assert!(report.trace().is_none());
        assert_says(report, &["child grids: 11", "3 of launches::descend at depth 2"]);
    }
    Ok(())
}

fn queued_and_peak(rig: &Rig) -> Result<()> {
    let (mut hits, grid) = (rig.counters(50)?, Grid::new(1, 50));
    let report = rig.run::<fan_out>(grid, (Via::FireAndForget, &mut hits))?;
    assert_eq!((report.queued(), report.peak_pending(), report.scheduler_bytes()), (0, 50, 0));
    let report = rig.with(|limits| limits.budget(6)).run::<fan_out>(grid, (Via::FireAndForget, &mut hits))?;
    assert_eq!((report.queued(), report.peak_pending()), (45, 6));
    assert!((1..report.reserved_bytes()).contains(&report.scheduler_bytes()), "{report}");
    Ok(())
}

fn more_depths_than_rows(rig: &Rig) -> Result<()> {
    let report = rig.run::<recurse>(single(), (Recursion::Nested, 700, &mut rig.counters(2)?))?;
    assert_eq!(report.child_grids(), 700);
    assert!(report.grids().len() > 100 && report.grids().iter().all(|row| row.grids == 1));
    Ok(())
}

fn trace_is_the_launch_tree(rig: &Rig) -> Result<()> {
    for rig in rig.budgets() {
        let report = traced_tree(&rig)?;
        let trace = report.trace().expect("it was traced");
        let by_id: HashMap<_, _> = trace.grids().iter().map(|grid| (grid.id, grid)).collect();
        assert_eq!((trace.grids().len(), by_id.len(), trace.dropped()), (12, 12, 0));
        let mut edges = Vec::new();
        for grid in trace.grids() {
            let Some(parent) = grid.parent.map(|id| by_id[&id]) else { continue };
            let is_tail = grid.stream == StreamKind::Tail;
            assert!(grid.start >= if is_tail { parent.end } else { parent.start }, "{grid:?} of {parent:?}");
            assert_eq!(grid.depth, parent.depth + u32::from(!is_tail));
            edges.push((&parent.kernel[10..], &grid.kernel[10..], grid.blocks.x, grid.threads.x));
        }
        edges.sort_unstable();
        let mut expected =
            [("descend", "descend", 1, 1), ("descend", "increment", 1, 32), ("hand_down", "descend", 1, 1)]
                .repeat(3);
        expected.extend([("hand_down", "increment", 3, 32), ("hand_down", "scale", 3, 32)]);
        expected.sort_unstable();
        assert_eq!(edges, expected);
        let parents: BTreeSet<_> = trace.grids().iter().filter_map(|grid| grid.parent).collect();
        assert_eq!(parents.len(), 7, "each chain has parents of its own");
    }
    Ok(())
}

fn trace_names_streams(rig: &Rig) -> Result<()> {
    let kinds = [StreamKind::FireAndForget, StreamKind::Tail, StreamKind::Block, StreamKind::Named];
    for (&via, kind) in Via::ALL.iter().zip(kinds) {
        let report = rig
            .module
            .launcher()
            .traced()
            .launch::<fan_out>(single(), (via, &mut rig.counters(1)?))?
            .wait()?;
        let grids = report.trace().expect("it was traced").grids();
        assert_eq!(Vec::from_iter(grids.iter().map(|grid| grid.stream)), [StreamKind::Host, kind]);
    }
    Ok(())
}

fn trace_of_a_flat_kernel(rig: &Rig) -> Result<()> {
    let report =
        rig.module.launcher().traced().launch::<mark>(Grid::new(3, 5), (&mut rig.counters(1)?, 0))?.wait()?;
    let [root] = report.trace().expect("it was traced").grids() else { panic!("{report:?}") };
    assert_eq!((&*root.kernel, root.parent, root.blocks.x, root.threads.x), ("launches::mark", None, 3, 5));
    Ok(())
}

fn trace_counts_what_did_not_fit(rig: &Rig) -> Result<()> {
    for capacity in [0, 10] {
        let launcher = rig.module.launcher().trace_capacity(capacity);
        let report = launcher
            .launch::<fan_out>(Grid::new(1, 30), (Via::FireAndForget, &mut rig.counters(30)?))?
            .wait()?;
        let trace = report.trace().expect("it was traced");
        assert_eq!((trace.grids().len() as u32, trace.dropped() as u32), (capacity, 31 - capacity));
    }
    Ok(())
}

fn chrome_trace_is_valid_json(rig: &Rig) -> Result<()> {
    let mut text = Vec::new();
    traced_tree(rig)?
        .trace()
        .expect("it was traced")
        .write_chrome_json(&mut text)
        .expect("a vector takes it");
    let json: Value = serde_json::from_slice(&text).expect("it is JSON");
    let events = json["traceEvents"].as_array().expect("it has events");
    let of = |phase: &'static str| events.iter().filter(move |event| event["ph"] == phase);
    assert_eq!(["X", "s", "f"].map(|phase| of(phase).count()), [12, 11, 11]);
    assert_eq!(of("X").filter(|event| event["name"] == "launches::descend").count(), 6);
    assert!(of("X").all(|event| ["ts", "dur", "pid", "tid"].iter().all(|&key| event[key].is_number())));
    Ok(())
}
