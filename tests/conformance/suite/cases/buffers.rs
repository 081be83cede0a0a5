//! A buffer waits for its launches, and a launch refuses a view that it cannot trust.

use conformance_kernels::buffers::*;
use dynpar::{Backend, Buffer, Device, Error, Launch, Result, Stream};

use crate::harness::*;

pub const CASES: &[Case] = &[
    case!(read_in_flight_waits).unseeded(),
    case!(drop_in_flight_waits).unseeded(),
    case!(write_in_flight_waits).unseeded(),
    case!(launches_on_two_streams_keep_their_order).unseeded(),
    case!(module_dropped_in_flight).unseeded(),
    case!(stale_view_is_refused).unseeded(),
    case!(view_of_another_device_is_refused).unseeded(),
    case!(aliased_views_are_refused).unseeded(),
    case!(hardware_fault_loses_the_context).only(Backend::Cuda).alone(),
];

const LEN: u32 = 100_000;

fn source(rig: &Rig) -> Result<Buffer<u32>> {
    rig.upload(&Vec::from_iter((0..LEN).map(scrambled)))
}

/// A copy that starts some milliseconds from now.
fn copy_slowly(rig: &Rig, stream: &Stream, from: &Buffer<u32>, to: &mut Buffer<u32>) -> Result<Launch> {
    let launcher = rig.module.launcher().stream(stream).limits(rig.module.limits().budget(400));
    launcher.launch::<copy_late>(single(), (rig.size(10, 1000), from, to))
}

fn read_in_flight_waits(rig: &Rig) -> Result<()> {
    let (from, stream) = (source(rig)?, rig.new_stream()?);
    for give_up in [drop, std::mem::forget] {
        let mut to = rig.counters(LEN)?;
        give_up(copy_slowly(rig, &stream, &from, &mut to)?);
        assert_each(&to, scrambled);
        to.fill(0)?;
        give_up(rig.module.launch::<copy_late>(single(), (1000, &from, &mut to))?);
        assert_eq!(to.read(77)?, scrambled(77));
    }
    Ok(())
}

fn drop_in_flight_waits(rig: &Rig) -> Result<()> {
    let stream = rig.new_stream()?;
    let (from, mut to) = (source(rig)?, rig.counters(LEN)?);
    std::mem::forget(copy_slowly(rig, &stream, &from, &mut to)?);
    drop(from);
    let in_its_place = rig.counters(LEN)?;
    assert_each(&to, scrambled);

    let launch = copy_slowly(rig, &stream, &source(rig)?, &mut to)?;
    assert!(launch.is_done()?, "dropping what it reads waits");
    let launch = copy_slowly(rig, &stream, &in_its_place, &mut to)?;
    drop(to);
    assert!(launch.is_done()?, "dropping what it writes waits");
    Ok(())
}

fn write_in_flight_waits(rig: &Rig) -> Result<()> {
    let (mut from, mut to) = (source(rig)?, rig.counters(LEN)?);
    let stream = rig.new_stream()?;
    copy_slowly(rig, &stream, &from, &mut to)?;
    from.fill(1)?;
    assert_each(&to, scrambled);
    copy_slowly(rig, &stream, &from, &mut to)?;
    to.write(&vec![2; LEN as usize])?;
    rig.synchronize()?;
    assert_each(&to, |_| 2);
    Ok(())
}

fn launches_on_two_streams_keep_their_order(rig: &Rig) -> Result<()> {
    let (from, mut middle, mut to) = (source(rig)?, rig.counters(LEN)?, rig.counters(LEN)?);
    let (first, second) = (rig.new_stream()?, rig.new_stream()?);
    copy_slowly(rig, &first, &from, &mut middle)?;
    let views = Views { from: [middle.as_slice()], to: to.as_slice_mut() };
    rig.module.launcher().stream(&second).launch::<copy_first>(single(), (views,))?;
    assert_eq!(to.read(0)?, scrambled(0));
    Ok(())
}

fn module_dropped_in_flight(rig: &Rig) -> Result<()> {
    let mut hits = rig.counters(20_000)?;
    let grid = dynpar::Grid::for_len(20_000);
    std::mem::drop(rig.load(&LINKED)?.launch::<conformance_linked::fan_out>(grid, (&mut hits,))?);
    assert_each(&hits, |_| 1);
    Ok(())
}

fn stale_view_is_refused(rig: &Rig) -> Result<()> {
    let mut to = rig.counters(LEN)?;
    let stale = source(rig)?.as_slice().slice(5..6);
    let error =
        rig.run::<copy_first>(single(), (Views { from: [stale], to: to.as_slice_mut() },)).unwrap_err();
    assert!(matches!(error, Error::StaleView { .. }), "{error}");
    assert_says(error, &["buffers::copy_first", "dropped"]);

    let list = rig.worklist(10)?.view();
    let result = rig.run::<conformance_kernels::worklists::seed>(single(), (list,));
    assert!(matches!(result, Err(Error::StaleView { .. })), "{result:?}");
    Ok(())
}

fn view_of_another_device_is_refused(rig: &Rig) -> Result<()> {
    let (from, mut to) = (Device::cpu().upload(&[1_u32])?, rig.counters(1)?);
    let result = rig.run::<copy_late>(single(), (0, &from, &mut to));
    assert!(matches!(result, Err(Error::ViewOfOtherDevice { .. })), "{result:?}");
    Ok(())
}

fn aliased_views_are_refused(rig: &Rig) -> Result<()> {
    let mut data = rig.upload(&[5_u32, 0, 0, 0])?;
    let (reader, writer) = (data.as_slice(), data.as_slice_mut());
    let copy = |from, to| {
        rig.run::<copy_first>(single(), (Views { from: [reader.slice(from)], to: writer.slice(to) },))
    };
    for (from, to) in [(0..4, 0..4), (0..3, 2..4), (1..2, 0..4)] {
        let error = copy(from, to).unwrap_err();
        assert!(matches!(error, Error::AliasedViews { .. }), "{error}");
    }
    copy(0..2, 2..4)?;
    rig.run::<copy_within>(single(), (writer, writer))?;
    assert_eq!(data.to_vec()?, [5, 5, 5, 0]);
    Ok(())
}

fn hardware_fault_loses_the_context(rig: &Rig) -> Result<()> {
    let data = rig.counters(1)?;
    let error = rig.run::<fault_in_child>(single(), ()).unwrap_err();
    assert!(matches!(error, Error::ContextLost { .. }), "{error}");
    assert_says(error, &["context is lost", "restart"]);
    let later = data.to_vec();
    assert!(matches!(later, Err(Error::ContextLost { .. })), "{later:?}");
    Ok(())
}
