//! On a GPU a panic cannot unwind, so the thread writes it down and exits.

use core::panic::Location;

use crate::runtime::failure;
use crate::sys;

#[cold]
#[inline(never)]
#[track_caller]
pub fn fail(message: &'static str) -> ! {
    sys::mark_cold();
    let location = Location::caller();
    failure::record_panic(location.file(), location.line(), message, None);
    sys::exit()
}

#[cold]
#[inline(never)]
#[track_caller]
pub fn out_of_bounds(index: u32, len: u32) -> ! {
    past_the_end(index as usize, len as usize, Location::caller())
}

#[inline(always)]
fn past_the_end(index: usize, len: usize, location: &Location) -> ! {
    sys::mark_cold();
    failure::record_panic(location.file(), location.line(), "", Some((index as u64, len as u64)));
    sys::exit()
}

/// The builder calls this in place of `core`'s function for an index out of bounds, which would format the numbers.
#[cfg(not(feature = "rust-cuda"))]
#[unsafe(export_name = crate::__marker!(bounds_check))]
extern "C" fn array_out_of_bounds(index: usize, len: usize, location: &Location) -> ! {
    past_the_end(index, len, location)
}

/// Nothing calls it. Without these two checks, LLVM would drop those parameters of `core`'s function that are the
/// same in all of a small crate's calls.
#[cfg(not(feature = "rust-cuda"))]
#[unsafe(export_name = concat!(crate::__marker!(builtin), "any_index"))]
extern "C" fn any_index(first: usize, second: usize, len: usize) {
    let units = &[(); usize::MAX][..len];
    _ = (&units[first], &units[second]);
}

/// Under Rust-CUDA, `cuda_std` has the handler.
#[cfg(not(feature = "rust-cuda"))]
#[panic_handler]
#[inline(never)]
fn panic(info: &core::panic::PanicInfo) -> ! {
    // SAFETY: a comment.
    unsafe { core::arch::asm!(crate::__marker!(panic_handler), options(nomem, nostack)) };
    let (file, line) = info.location().map_or(("", 0), |location| (location.file(), location.line()));
    failure::record_panic(file, line, info.message().as_str().unwrap_or(""), None);
    sys::exit()
}
