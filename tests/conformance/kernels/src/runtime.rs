//! Copies, the heap, printing and attributes.

use alloc::boxed::Box;
use alloc::vec::Vec;

use dynpar_device::prelude::*;
use dynpar_device::{DeviceAttribute, Pod, println};

use crate::configuration::{bounded, child};

/// Leaves `out` as `from`, with `value` over all but its first and last elements.
#[kernel(instances(<u8>, <[u16; 3]>, <f64>))]
pub fn transfer<T: Pod + Send + KernelArg>(
    scope: Scope,
    from: Slice<T>,
    value: T,
    staging: SliceMut<T>,
    out: SliceMut<T>,
) {
    let named = scope.stream();
    scope.memcpy_async(out, staging, Tail);
    scope.memcpy_async(staging, from, BlockStream);
    scope.wait_event(&named, &scope.record(BlockStream));
    scope.memset_async(staging.slice(1..from.len() - 1), value, &named);
}

#[kernel]
pub fn fill_each(scope: Scope, data: SliceMut<u32>) {
    let at = thread::index_1d();
    scope.memset_async(data.slice(at..at + 1), at, FireAndForget);
}

#[repr(align(256))]
struct OverAligned(u32);

/// Writes the sum of a growing vector and a box.
#[kernel]
pub fn allocate(out: SliceMut<u32>) {
    let own = thread::index_1d();
    let boxed = core::hint::black_box(Box::new(own));
    let mut grown = Vec::new();
    (0..own).for_each(|value| grown.push(value));
    out.set(own, grown.iter().sum::<u32>() + *boxed);
}

/// Writes what an over-aligned box holds, and how far it is misaligned.
#[kernel]
pub fn allocate_aligned(out: SliceMut<[u32; 2]>) {
    let own = thread::index_1d();
    let boxed = Box::new(OverAligned(own));
    let address = core::hint::black_box((&raw const *boxed).expose_provenance());
    out.set(own, [boxed.0, (address % 256) as u32]);
}

#[kernel]
fn read_and_free(block: *mut [u32; 4], out: SliceMut<[u32; 2]>, at: u32) {
    // SAFETY: the parent gave up this box.
    let block = unsafe { Box::from_raw(block) };
    out.set(at, [block[0], block[3]]);
}

#[kernel]
pub fn hand_over_box(scope: Scope, out: SliceMut<[u32; 2]>) {
    let own = thread::index_1d();
    launch!(scope, read_and_free<<<1, 1, 0, FireAndForget>>>(Box::into_raw(Box::new([own, 0, 0, !own])), out, own));
}

#[kernel]
pub fn reserve(bytes: usize, fits: SliceMut<u32>) {
    let mut block = Vec::<u8>::new();
    fits.set(0, block.try_reserve_exact(bytes).is_ok().into());
    core::hint::black_box(block.as_ptr());
}

#[derive(Debug)]
struct Point {
    x: i32,
    y: f32,
}

impl core::fmt::Display for Point {
    fn fmt(&self, f: &mut core::fmt::Formatter) -> core::fmt::Result {
        f.pad(&alloc::format!("({}, {})", self.x, self.y))
    }
}

#[kernel]
pub fn speak_through_fmt(scope: Scope, x: i32, y: f32) {
    let point = Point { x, y };
    println!("{point:?} {:?} {x:#x} {0:?} {y:>+width$e}", Some([x]), width = 9);
    println!("{point:14}|{y} {:04x} {}", u128::from(x as u8), &x);
    if scope.depth() == 0 {
        launch!(scope, speak_through_fmt<<<1, 1, 0, FireAndForget>>>(x + 1, -y));
    }
}

#[kernel]
pub fn speak(scope: Scope, value: i32, ratio: f32) {
    println!("depth {}: {value:5} {:x} {ratio:.2} {} {} 100%s {{é}}", scope.depth(), 255_u8, true, "text");
    if scope.depth() == 0 {
        launch!(scope, speak<<<1, 1, 0, FireAndForget>>>(-value, ratio * 2.0));
    }
}

#[kernel]
pub fn describe(
    scope: Scope,
    device: SliceMut<[u32; 7]>,
    kernel: SliceMut<[u32; 3]>,
    blocks: SliceMut<[u32; 5]>,
) {
    let ask = |attribute| scope.device_attribute(attribute);
    device.set(
        0,
        [
            ask(DeviceAttribute::MaxThreadsPerBlock),
            ask(DeviceAttribute::MaxSharedBytesPerBlock),
            ask(DeviceAttribute::WarpSize),
            ask(DeviceAttribute::Multiprocessors),
            ask(DeviceAttribute::MaxThreadsPerMultiprocessor),
            ask(DeviceAttribute::ComputeCapabilityMajor),
            ask(DeviceAttribute::ComputeCapabilityMinor),
        ],
    );
    let (plain, limited) = (scope.kernel_attributes::<child>(), scope.kernel_attributes::<bounded>());
    kernel.set(0, [plain.max_threads, limited.max_threads, plain.registers]);
    let fit = |threads, shared_bytes| scope.max_active_blocks::<child>(threads, shared_bytes);
    blocks.set(
        0,
        [
            fit(128, 0),
            fit(1024, 0),
            fit(128, 48_000),
            fit(1025, 0),
            scope.max_active_blocks::<bounded>(65, 0),
        ],
    );
}
