//! Catching a kernel's panic, with its place and without printing it.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::block::RunningBlock;

/// A panic in a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Panicked {
    /// The source file. Empty if the program has replaced the panic hook since its first launch.
    pub file: String,
    /// The line in it.
    pub line: u32,
    /// The formatted message.
    pub message: String,
}

thread_local! {
    static PLACE: Cell<Option<(String, u32)>> = const { Cell::new(None) };
}

/// Only a hook learns where a panic happened. Panics outside kernels go to the earlier hook.
pub(crate) fn install_hook() {
    static INSTALL: Once = Once::new();
    // A thread that is unwinding may not touch the hook.
    if std::thread::panicking() {
        return;
    }
    INSTALL.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if crate::thread::in_kernel() && cfg!(panic = "abort") {
                // Nothing can catch it, so this is the only report that there will be.
                RunningBlock::with(|block| {
                    let (kernel, thread) = (block.record().name, block.caller());
                    eprintln!("kernel `{kernel}`, block {:?}: thread {thread} {info}", block.block_idx);
                });
            } else if crate::thread::in_kernel() {
                PLACE.set(info.location().map(|place| (place.file().to_owned(), place.line())));
            } else {
                earlier(info);
            }
        }));
    });
}

/// What a thread unwinds with when it ends early and has not failed.
struct Exit;

pub(crate) fn exit() -> ! {
    if cfg!(panic = "abort") {
        RunningBlock::with(|block| block.vanish());
    }
    panic::resume_unwind(Box::new(Exit))
}

#[inline]
pub(crate) fn catch(body: impl FnOnce()) -> Option<Panicked> {
    panic::catch_unwind(AssertUnwindSafe(body)).err().filter(|payload| !payload.is::<Exit>()).map(describe)
}

#[cold]
fn describe(payload: Box<dyn std::any::Any + Send>) -> Panicked {
    crate::check::note_panic();
    let (file, line) = PLACE.take().unwrap_or_default();
    let message = match payload.downcast::<String>() {
        Ok(text) => *text,
        Err(other) => other.downcast_ref::<&str>().copied().unwrap_or_default().to_owned(),
    };
    Panicked { file, line, message }
}
