//! A panic or a failed bounds check reaches the host, and the device goes on working.

use conformance_kernels::panics::*;
use dynpar::{Dim3, Error, Grid, KernelPanic, Result};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(bounds_check_says_where),
    case!(panic_says_where).needs_panics(),
    case!(all_are_counted),
    case!(bounds_check_in_children_and_loops),
    case!(panic_in_children_and_loops).needs_panics().unseeded(),
    case!(bounds_check_in_worklists),
    case!(panic_in_worklists).needs_panics().unseeded(),
    case!(a_helper_grid_names_the_users_kernel),
    case!(a_failed_row_leaves_others_right_or_unwritten),
    case!(reported_once_if_nobody_waits),
];

const SOURCE: &str = include_str!("../../kernels/src/panics.rs");
const OUT_OF_BOUNDS: &str = "index out of bounds: the len is 4 but the index is 9";
const FAR_INDEX: &str = "index out of bounds: the len is 3 but the index is 38654705664";

#[track_caller]
fn assert_place(panic: &KernelPanic, failure: Failure) {
    let line = SOURCE.lines().position(|line| line.contains(&format!("Failure::{failure:?} =>")));
    assert_eq!(Some(panic.line as usize - 1), line, "{panic}");
    assert!(panic.file.ends_with("panics.rs"), "{panic}");
}

fn fail_one_thread(rig: &Rig, failure: Failure) -> Result<KernelPanic> {
    note(format_args!("{failure:?}"));
    let mut data = rig.counters(4)?;
    let panic = kernel_panic(rig.run::<one_thread>(Grid::new((2, 1, 2), (20, 3)), (failure, &mut data)));
    assert_place(&panic, failure);
    assert_eq!((panic.block, panic.thread, panic.count), (Dim3::new(1, 0, 1), Dim3::new(3, 1, 0), 1));
    assert_says(&panic, &["`panics::one_thread`", &format!("panics.rs:{}", panic.line), "thread (3, 1, 0)"]);
    assert_eq!(data.to_vec()?, [0, 0, 0, 239], "the other threads go on");
    assert_still_works(rig);
    Ok(panic)
}

fn bounds_check_says_where(rig: &Rig) -> Result<()> {
    for failure in [Failure::Read, Failure::Write, Failure::Atomic, Failure::Shared] {
        let panic = fail_one_thread(rig, failure)?;
        assert_eq!((&*panic.message, panic.out_of_bounds), (OUT_OF_BOUNDS, Some((9, 4))));
    }
    assert_says(fail_one_thread(rig, Failure::Range)?, &["past the end of the view"]);
    Ok(())
}

fn panic_says_where(rig: &Rig) -> Result<()> {
    for (failure, on_cpu, on_gpu) in [
        (Failure::Literal, "the flux is reversed", "the flux is reversed"),
        (Failure::Assert, "assertion failed: zero == 1", "assertion failed: zero == 1"),
        (Failure::Division, "attempt to divide by zero", "attempt to divide by zero"),
        (Failure::Formatted, "the index is 9", ""),
        (Failure::Array, OUT_OF_BOUNDS, OUT_OF_BOUNDS),
        (Failure::FarIndex, FAR_INDEX, FAR_INDEX),
    ] {
        let panic = fail_one_thread(rig, failure)?;
        assert_eq!(panic.message, rig.size(on_cpu, on_gpu));
        assert_eq!(panic.out_of_bounds, (failure == Failure::Array).then_some((9, 4)));
    }
    Ok(())
}

fn all_are_counted(rig: &Rig) -> Result<()> {
    let panic =
        kernel_panic(rig.run::<every_thread>(Grid::new(7, 45), (Failure::Write, &mut rig.counters(4)?)));
    assert_says(panic, &[OUT_OF_BOUNDS, "315 threads panicked"]);
    Ok(())
}

fn fail_at(rig: &Rig, failure: Failure, runs: impl IntoIterator<Item = (Place, u32, u32)>) -> Result<()> {
    let (mut data, mut list) = (rig.counters(4)?, rig.worklist::<u32>(1 << 17)?);
    for (place, len, culprit) in runs {
        note(format_args!("{place:?}, at {culprit} of {len}"));
        let mut run = |len, culprit| {
            rig.run::<somewhere>(Grid::new(1, 64), (failure, place, len, culprit, &mut list, &mut data))
        };
        let panic = kernel_panic(run(len, culprit));
        assert_place(&panic, failure);
        assert_eq!(panic.count, 1);
        let is_child = matches!(place, Place::Child | Place::Tail);
        assert_eq!(panic.kernel, if is_child { "panics::every_thread" } else { "panics::somewhere" });
        if matches!(place, Place::Task | Place::TaskLoop | Place::TaskBlock) {
            assert_eq!(run(3, 3)?.levels(), 2, "the list works again");
        }
    }
    assert_still_works(rig);
    Ok(())
}

fn children_and_loops() -> impl Iterator<Item = (Place, u32, u32)> {
    let sizes = [(1, 0), (20, 0), (200, 37), (200, 199), (5000, 0), (5000, 4321)];
    let loops = [Place::Body, Place::Map, Place::Continuation].into_iter();
    let loops = loops.flat_map(move |place| sizes.map(|(len, culprit)| (place, len, culprit)));
    loops.chain([(Place::Child, 0, 0), (Place::Tail, 0, 0)])
}

/// Levels for one block, for a team and for a whole grid, which lose their first thread or another.
fn worklists(rig: &Rig) -> Result<Vec<(Place, u32, u32)>> {
    let (multiprocessors, mut runs) = (rig.info()?.multiprocessors, Vec::new());
    for (place, per_block) in [(Place::Task, 256), (Place::TaskLoop, 64), (Place::TaskBlock, 1)] {
        for len in [per_block, 3 * per_block, (multiprocessors + 1) * per_block] {
            runs.extend([(place, len, 0), (place, len, len - 1)]);
        }
    }
    Ok(runs)
}

fn bounds_check_in_children_and_loops(rig: &Rig) -> Result<()> {
    fail_at(rig, Failure::Write, children_and_loops())
}

fn panic_in_children_and_loops(rig: &Rig) -> Result<()> {
    fail_at(rig, Failure::Literal, children_and_loops())
}

fn bounds_check_in_worklists(rig: &Rig) -> Result<()> {
    fail_at(rig, Failure::Write, worklists(rig)?)
}

fn panic_in_worklists(rig: &Rig) -> Result<()> {
    fail_at(rig, Failure::Literal, worklists(rig)?.into_iter().step_by(3))
}

fn a_helper_grid_names_the_users_kernel(rig: &Rig) -> Result<()> {
    let (mut data, mut list) = (rig.counters(4)?, rig.worklist::<u32>(1 << 17)?);
    for rig in rig.budgets() {
        for &helper in Helper::ALL {
            note(format_args!("{helper:?}"));
            let result = rig.run::<launch_in_helper>(single(), (helper, &mut list, &mut data));
            let blamed = match helper {
                Helper::LaunchInLoop => failed_launch(result).parent,
                _ => kernel_panic(result).kernel,
            };
            assert_eq!(blamed, "panics::in_helper");
        }
    }
    // A kernel with nothing but loops has no drain, and launches its helper in another way.
    let panic = kernel_panic(rig.run::<count_rows>(single(), (50_000, 49_999, &mut data)));
    assert_eq!(panic.kernel, "panics::count_rows");
    Ok(())
}

fn a_failed_row_leaves_others_right_or_unwritten(rig: &Rig) -> Result<()> {
    for len in [1, 20, 40, 64, 1000, 3000, 20_000] {
        for offset in [0, len / 2, len - 1] {
            note(format_args!("rows of {len}, failing at {offset}"));
            let mut counts = rig.counters(64)?;
            kernel_panic(rig.run::<count_rows>(Grid::new(1, 64), (len, 5 * len + offset, &mut counts)));
            let counts = counts.to_vec()?;
            assert!(counts[5] == 0 && counts.iter().all(|count| [0, len].contains(count)), "{counts:?}");
            // Another warp's short rows need nothing of the warp that failed.
            assert!(len > 1000 || counts[32..] == [len; 32], "{counts:?}");
        }
    }
    Ok(())
}

fn reported_once_if_nobody_waits(rig: &Rig) -> Result<()> {
    let mut data = rig.counters(4)?;
    drop(rig.module.launch::<every_thread>(single(), (Failure::Write, &mut data))?);
    assert_still_works(rig);
    assert!(matches!(rig.synchronize(), Err(Error::Panic(_))));
    rig.synchronize()?;
    for failure in [Failure::Read, Failure::Range] {
        drop(rig.module.launch::<every_thread>(single(), (failure, &mut data))?);
    }
    assert_says(rig.synchronize().unwrap_err(), &["2 launches failed", OUT_OF_BOUNDS]);
    Ok(())
}
