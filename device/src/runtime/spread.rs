//! How the quick CPU device gets more cores for a long range or a recursion.

use super::{context, failure};
use crate::abi::BlockContext;
use crate::sys::{self, Role};

/// What may be sent to another core, and shared there.
struct Sent<T>(T);

// SAFETY: the promise made to `spread`, and a context is plain words.
unsafe impl<T> Send for Sent<T> {}
// SAFETY: the same.
unsafe impl<T> Sync for Sent<T> {}

/// Runs `work`, as a body, for each number below `parts`. All is complete before the calling grid's tail launches
/// start. It is no launch: it takes no slot, cannot fail, and is not in the report.
///
/// # Safety
///
/// The running kernel must have a `Scope`, and `work` must be sound to call from several threads at once.
pub unsafe fn spread(parts: u32, work: impl Fn(u32) + 'static) {
    context::note_launch();
    let own = || sys::context().cast::<BlockContext>();
    // SAFETY: a kernel with a `Scope` has written all of it.
    let sent = Sent((unsafe { own().read() }, work));
    let run_part = move |part| {
        let Sent((context, work)) = &{ &sent };
        // SAFETY: a part is a block of one thread. Its pushes must not go to the caller's stage.
        unsafe { own().write(BlockContext { stage: 0, door: 0, ..*context }) };
        let run = || {
            Role::Body.take_over();
            work(part);
        };
        sys::guard(run, |file, line, message| failure::record_panic(file, line, message, None));
    };
    sys::spread(parts, Box::new(run_part));
}
