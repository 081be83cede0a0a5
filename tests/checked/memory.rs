//! The checker's memory follows the elements that a kernel touches. It counts the whole process's, and so is alone here.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use dynpar::{Device, Image, Result};
use dynpar_device::prelude::*;

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;
static IN_USE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

// SAFETY: it only counts.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(IN_USE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        IN_USE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(address, layout) }
    }
}

/// Every thread and every index reads one element and adds to another. The first `writers` write one each.
#[kernel]
fn touch(scope: Scope, data: SliceMut<u32>, writers: u32) {
    let share = move || data.at(1).fetch_add(data.get(0), Ordering::Relaxed);
    share();
    scope.for_each(0..2, move |_| _ = share());
    if thread::index_1d() < writers {
        data.set(2 + thread::index_1d(), 1);
    }
}

#[test]
fn it_follows_the_touched_elements_and_not_the_buffer_or_the_accesses() -> Result<()> {
    const THREADS: u32 = 50_000;
    let gpu = Device::cpu_checked();
    let (module, mut data) = (gpu.load(&Image::cpu_only())?, gpu.zeros::<u32>(1 << 22)?);
    let mut peak = |threads, writers| -> Result<usize> {
        let before = IN_USE.load(Relaxed);
        PEAK.store(before, Relaxed);
        module.launch::<touch>(Grid::for_len(threads), (&mut data, writers))?.wait()?;
        Ok(PEAK.load(Relaxed) - before)
    };
    // The first launch also makes the scheduler's arena.
    peak(1, 0)?;
    let (shared, written) = (peak(THREADS, 0)?, peak(THREADS, THREADS)?);
    println!("{shared} bytes with two elements, {written} with {THREADS} more");
    assert!(shared < 2 << 20 && (2 << 20..shared + 150 * THREADS as usize).contains(&written));
    Ok(())
}
