//! Copies, fills and views.

use dynpar::{Error, Pod};

use super::kernels::{count, scale};
use super::*;

#[test]
fn data_makes_the_round_trip() {
    let device = Device::cpu();
    for len in [0, 1, 100_000] {
        let data = Vec::from_iter(0..len as u32);
        let mut copy = device.zeros::<u32>(len).unwrap();
        assert_eq!(copy.to_vec().unwrap(), vec![0; len]);
        copy.copy_from(&device.upload(&data).unwrap()).unwrap();
        assert_eq!(copy.to_vec().unwrap(), data);
    }
    assert_eq!(device.upload(&[1_u8, 2, 3]).unwrap().read(2).unwrap(), 3);
    assert_eq!(device.upload(&[(); 3]).unwrap().to_vec().unwrap().len(), 3);
}

#[test]
fn any_value_fills_any_length() {
    fn check<T: Pod + PartialEq + std::fmt::Debug>(value: T) {
        for len in [0, 1, 2, 7, 64, 1001] {
            let mut buffer = Device::cpu().zeros::<T>(len).unwrap();
            buffer.fill(value).unwrap();
            assert_eq!(buffer.to_vec().unwrap(), vec![value; len]);
        }
    }
    check(u32::MAX);
    check(1.5_f32);
    check(258_u16);
    check(1.5_f64);
    check([7_u32, 7]);
    check([1_u8, 2, 3]);
}

#[test]
fn bad_sizes_are_errors() {
    let device = Device::cpu();
    let mut buffer = device.zeros::<u32>(4).unwrap();
    assert_says(buffer.read(4), "index 4 is out of bounds");
    assert_says(buffer.write(&[1, 2]), "2 elements into a buffer of 4");
    assert_says(buffer.copy_from(&Device::cpu().zeros(4).unwrap()), "another device");
    assert_says(device.zeros::<u8>(usize::MAX), "at most 4294967295 elements");
    assert_says(device.zeros::<[[u64; 4096]; 4]>(4_000_000_000), "out of device memory");
    assert_says(device.worklist::<u32>(1 << 40), "at most 4294967295 elements");
}

#[test]
fn a_view_must_be_of_a_live_buffer_of_this_device() {
    let (device, module) = open();
    let launch = |view| module.launch::<count>(one_thread(), (view,)).map(drop);
    let mut elsewhere = Device::cpu().zeros::<u32>(1).unwrap();
    assert!(matches!(launch(elsewhere.as_slice_mut()), Err(Error::ViewOfOtherDevice { .. })));

    let mut buffer = device.zeros::<u32>(8).unwrap();
    let view = buffer.as_slice_mut().slice(7..8);
    launch(view).unwrap();
    assert_eq!(buffer.read(7).unwrap(), 1);
    drop(buffer);
    assert!(matches!(launch(view), Err(Error::StaleView { .. })));
}

#[test]
fn a_stale_view_is_refused_though_a_newer_buffer_has_its_address() {
    let (device, module) = open();
    let launch = |view| module.launch::<count>(one_thread(), (view,)).map(drop);
    let mut reused = 0;
    // The allocator gives an address back only for some sizes, which depend on what else it holds.
    for len in 4..10_000 {
        let stale = device.zeros::<u32>(len).unwrap().as_slice_mut();
        let newer = device.zeros::<u32>(len).unwrap();
        assert!(matches!(launch(stale.slice(3..4)), Err(Error::StaleView { .. })));
        if newer.as_ptr() == stale.as_ptr() {
            reused += 1;
            // SAFETY: `newer` has these elements, and outlives the launch.
            launch(unsafe { dynpar_device::SliceMut::from_raw_parts(stale.as_ptr(), 1) }).unwrap();
            assert_eq!(newer.read(0).unwrap(), 1);
        }
    }
    assert!(reused > 0, "no address was used again, so this has shown nothing");
}

#[test]
fn a_written_view_may_not_overlap_a_read_one() {
    let (device, module) = open();
    let mut buffer = device.upload(&[1, 2, 0, 0]).unwrap();
    let (input, output) = (buffer.as_slice(), buffer.as_slice_mut());
    let launch = |input| module.launch::<scale>(Grid::new(1, 2), (input, output.slice(2..4), 10));
    assert_says(launch(input.slice(0..3)), "a `SliceMut` overlaps a `Slice`");
    launch(input.slice(0..2)).unwrap();
    assert_eq!(buffer.to_vec().unwrap(), [1, 2, 10, 20]);
}

#[test]
fn registered_memory_is_usable_until_its_last_registration_ends() {
    let (device, module) = open();
    let mut cells = vec![5_u32; 4];
    let address = cells.as_mut_ptr() as u64;
    // SAFETY: `cells` outlives the buffers, and is left alone until they are gone.
    let register = |address| unsafe { device.register::<u32>(address, 4) };
    assert_says(register(address + 1), "aligned to 4 bytes");
    let (mut first, second) = (register(address).unwrap(), register(address).unwrap());
    let view = first.as_slice_mut();
    drop(first);
    module.launch::<count>(one_thread(), (view,)).unwrap();
    drop(second);
    assert_says(module.launch::<count>(one_thread(), (view,)), "never registered");
    assert_eq!(cells, [6, 5, 5, 5]);
}
