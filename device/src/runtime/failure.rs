//! Tells the host what went wrong. The first failure of each kind is described, the rest counted.

use crate::abi::{Arena, Grid, Header, KernelInfo, LaunchError, LaunchFailure};
use crate::atomic::Atomic;
use crate::atomic::Ordering::Relaxed;
use crate::runtime::context::{self, outcome_word};
use crate::sys;

/// Lets the host see that the outcome is worth reading.
#[inline(always)]
pub fn raise_alarm() {
    // SAFETY: the host keeps this word alive for the launch, and reads it only afterwards.
    unsafe { Atomic::global(outcome_word!(alarm).load(Relaxed) as *mut u32) }.store(1, Relaxed);
}

#[inline(always)]
pub fn any_panic() -> bool {
    outcome_word!(panics).load(Relaxed) != 0
}

/// Whether some thread of the launch has ended early, so that a team may wait for it in vain.
#[inline(always)]
pub fn any_deserter() -> bool {
    any_panic() || outcome_word!(team_stopped).load(Relaxed) != 0
}

/// The user's kernel whose code this thread runs: the running one, or the one that a helper grid works for.
#[inline(always)]
pub fn blamed_kernel() -> *const KernelInfo {
    if context::flags() & Header::HELPER == 0 {
        return context::kernel();
    }
    let header = context::header();
    // SAFETY: a helper has a `Scope`, and so an arena. Its launch wrote this word of its frame.
    unsafe { (*Arena::frame(header.arena, header.slot)).record.parent_kernel }
}

#[inline(always)]
pub fn record_launch(parent: *const KernelInfo, child: *const KernelInfo, grid: &Grid, cause: LaunchError) {
    if outcome_word!(failed_launches).fetch_add(1, Relaxed) == 0 {
        let failure = LaunchFailure {
            parent: if parent == context::kernel() { blamed_kernel() } else { parent } as u64,
            child: child as u64,
            cause: cause.code(),
            grid: grid.blocks.into(),
            block: grid.threads.into(),
            shared_bytes: grid.shared_bytes,
        };
        // SAFETY: only the thread that counted the first failure writes it.
        unsafe { (*context::outcome()).launch_failure = failure };
        raise_alarm();
    }
}

/// Not a failure by itself, since `try_reserve` goes on, but it explains the panic that usually follows.
#[cfg(all(target_arch = "nvptx64", not(feature = "rust-cuda")))]
#[inline(always)]
pub fn record_refused_allocation(bytes: u64) {
    outcome_word!(refused_allocation).store(bytes, Relaxed);
    raise_alarm();
}

/// `bounds` is the index and the length of a failed check.
#[inline(always)]
pub fn record_panic(file: &str, line: u32, message: &str, bounds: Option<(u64, u64)>) {
    if outcome_word!(panics).fetch_add(1, Relaxed) != 0 {
        return;
    }
    // SAFETY: only the thread that counted the first panic writes it.
    let panic = unsafe { &mut (*context::outcome()).panic };
    panic.kernel = blamed_kernel() as u64;
    panic.block = sys::block_idx();
    panic.thread = sys::thread_idx();
    panic.line = line;
    panic.out_of_bounds = bounds.is_some().into();
    (panic.index, panic.len) = bounds.unwrap_or_default();
    copy_text(file.as_bytes(), file.len().saturating_sub(panic.file.len()), &mut panic.file);
    copy_text(message.as_bytes(), 0, &mut panic.message);
    raise_alarm();
}

/// Every kernel that can panic reserves the registers of this loop, so it must not be unrolled.
#[inline(always)]
fn copy_text(text: &[u8], start: usize, to: &mut [u8; 256]) {
    let mut at = 0;
    while let (Some(&byte), Some(slot)) = (text.get(start + at), to.get_mut(at)) {
        // SAFETY: a write through a reference.
        unsafe { core::ptr::write_volatile(slot, byte) };
        at += 1 + usize::from(byte == 0);
    }
}
