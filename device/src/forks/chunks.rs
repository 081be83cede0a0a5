//! Moves a value between registers and the task memory in *chunks* of 16 bytes.
//!
//! Every store goes through to the L2 cache, whose rate of them limits a recursion of small tasks. Left to
//! itself, LLVM would make one for each field.

use core::mem::MaybeUninit;

use crate::sys::{self, Chunk};

/// A value that is not aligned to a chunk is moved whole, and must not be larger than one.
#[inline(always)]
const fn has_chunks<T>() -> bool {
    const { assert!(align_of::<T>() == size_of::<Chunk>() || size_of::<T>() <= size_of::<Chunk>()) };
    align_of::<T>() == size_of::<Chunk>()
}

/// Copies `value` to chunks that begin at `first` and lie `stride` bytes apart.
///
/// # Safety
///
/// `value` must be readable, and the chunks as for `ptr::write`, in global memory.
#[inline(always)]
pub unsafe fn scatter<T>(first: *mut T, stride: u32, value: *const T) {
    // SAFETY: the caller's promise, and a chunk holds any bytes.
    unsafe {
        if !has_chunks::<T>() {
            return first.write(value.read());
        }
        for nth in 0..size_of::<T>() / size_of::<Chunk>() {
            let to = first.cast::<Chunk>().byte_add(nth * stride as usize);
            sys::store_chunk(to, value.cast::<Chunk>().add(nth).read());
        }
    }
}

/// Reads what [`scatter`] has written.
///
/// # Safety
///
/// The chunks must be as for `ptr::read`, in global memory.
#[inline(always)]
pub unsafe fn gather<T>(first: *const T, stride: u32) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: the caller's promise, and every chunk of the value is written.
    unsafe {
        if !has_chunks::<T>() {
            return first.read();
        }
        for nth in 0..size_of::<T>() / size_of::<Chunk>() {
            let from = first.cast::<Chunk>().byte_add(nth * stride as usize);
            value.as_mut_ptr().cast::<Chunk>().add(nth).write(sys::load_chunk(from));
        }
        value.assume_init()
    }
}
