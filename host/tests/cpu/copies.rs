//! Parts of buffers, pinned memory, and copies on streams.

use super::kernels::{count, scale};
use super::waiting::open_held;
use super::*;

#[test]
fn parts_are_written_and_read() {
    let (device, _) = open();
    // The longer write is not staged.
    for len in [3, 20_000] {
        let mut buffer = device.zeros::<u32>(len + 4).unwrap();
        buffer.write_at(2, &vec![7; len]).unwrap();
        assert_eq!(buffer.read_range(..3).unwrap(), [0, 0, 7]);
        let mut end = [9; 3];
        buffer.read_into(len + 1, &mut end).unwrap();
        assert_eq!(end, [7, 0, 0]);
        assert!(buffer.read_range(len + 4..).unwrap().is_empty());
    }
}

#[test]
fn bad_ranges_and_copies_are_errors() {
    let ((device, _), (other, _)) = (open(), open());
    let (mut buffer, mut pinned) = (device.zeros::<u32>(4).unwrap(), device.pinned::<u32>(4).unwrap());
    let stream = device.new_stream().unwrap();
    assert_says(buffer.write_at(3, &[1, 2]), "3..5 runs backwards or past the end");
    assert_says(buffer.write_at(usize::MAX, &[1]), "past the end");
    assert_says(buffer.read_into(5, &mut []), "5..5");
    assert_says(buffer.read_range(..=usize::MAX), "past the end");
    assert_says(buffer.part(5..).map(drop), "5..4");
    assert_says(pinned.write(..5, |_| ()), "0..5");
    assert_says(device.pinned::<u64>(usize::MAX), "memory");
    assert_says(stream.copy(pinned.part(1..).unwrap(), &mut buffer), "3 elements into a buffer of 4");
    assert_says(stream.copy(buffer.part(..2).unwrap(), buffer.part_mut(1..3).unwrap()), "overlap");
    assert_says(stream.copy(&other.pinned::<u32>(4).unwrap(), &mut buffer), "another device");
    let stale = buffer.as_slice();
    drop(buffer);
    assert_says(stream.copy(stale, &mut pinned), "dropped");
}

#[test]
fn copies_and_a_launch_keep_their_order_across_streams() {
    let (device, module, streams) = open_held::<3>();
    let mut host = device.pinned::<u32>(2).unwrap();
    let (mut input, mut output) = (device.zeros(1).unwrap(), device.zeros(1).unwrap());
    for round in 1..4 {
        host.write(..1, |first| first[0] = round).unwrap();
        streams[0].copy(host.part(..1).unwrap(), &mut input).unwrap();
        module
            .launcher()
            .stream(&streams[1])
            .launch::<scale>(one_thread(), (&input, &mut output, 2))
            .unwrap();
        streams[2].copy(&output, host.part_mut(1..).unwrap()).unwrap();
        // This must wait until the first copy has read it.
        host.write(..1, |first| first[0] = 99).unwrap();
        assert_eq!(host.read(.., <[u32]>::to_vec).unwrap(), [99, 2 * round]);
    }
}

#[test]
fn dropped_pinned_memory_and_synchronize_wait_for_a_copy() {
    for drops in [true, false] {
        let (device, module, [stream]) = open_held();
        let (host, mut data) = (device.pinned::<u32>(1).unwrap(), device.zeros::<u32>(1).unwrap());
        let before = module.launcher().stream(&stream).launch::<count>(one_thread(), (&mut data,)).unwrap();
        stream.copy(&host, &mut data).unwrap();
        if drops {
            drop(host);
        } else {
            device.synchronize().unwrap();
        }
        assert!(before.is_done().unwrap());
        assert_eq!(data.read(0).unwrap(), 0);
    }
}

#[test]
fn only_parts_that_overlap_take_turns() {
    for (second, overlaps) in [(2..4, false), (1..3, true)] {
        let (device, module, streams) = open_held::<2>();
        let mut data = device.zeros::<u32>(4).unwrap();
        device.synchronize().unwrap();
        let launches = [(&streams[0], 0..2), (&streams[1], second)].map(|(stream, part)| {
            module.launcher().stream(stream).launch::<count>(one_thread(), (data.part_mut(part).unwrap(),))
        });
        streams[0].synchronize().unwrap();
        assert_eq!(launches[1].as_ref().unwrap().is_done().unwrap(), !overlaps);
    }
}

#[test]
fn many_parts_on_many_streams_end_as_if_written_in_order() {
    let (device, _, streams) = open_held::<3>();
    let (mut data, mut expected) = (device.zeros::<u32>(4000).unwrap(), vec![0; 4000]);
    let mut state = 1_usize;
    for value in 1..3000 {
        state = state.wrapping_mul(48_271) % 0x7fff_ffff;
        let (stream, from, to) = (&streams[state % 3], state / 3 % 1990, 2000 + state / 7 % 1990);
        let (from, to) =
            if value % 4 < 2 { (from..from + 3, to..to + 3) } else { (to..to + 3, from..from + 3) };
        if value % 2 == 0 {
            stream.fill(data.part_mut(to.clone()).unwrap(), value).unwrap();
            expected[to].fill(value);
        } else {
            stream.copy(data.part(from.clone()).unwrap(), data.part_mut(to.clone()).unwrap()).unwrap();
            expected.copy_within(from, to.start);
        }
    }
    assert_eq!(data.to_vec().unwrap(), expected);
}
