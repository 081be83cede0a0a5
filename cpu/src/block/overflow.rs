//! Says so when a kernel's thread overflows its stack. Rust's own handler knows no coroutine's stack, and would leave
//! a bare segmentation fault. On Windows it does know.

#[cfg(unix)]
pub(crate) use unix::watch_this_thread;

#[cfg(not(unix))]
pub(crate) fn watch_this_thread() {}

#[cfg(unix)]
mod unix {
    use std::ffi::{c_int, c_void};
    use std::io::Write;
    use std::mem::{transmute, zeroed};
    use std::ptr::{null, null_mut};
    use std::sync::OnceLock;

    use super::super::RunningBlock;
    use super::super::stack::STACK_BYTES;

    const SIGNALS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];
    const HANDLER_STACK_BYTES: usize = 64 * 1024;

    static EARLIER: OnceLock<[libc::sigaction; 2]> = OnceLock::new();

    type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

    /// Call it first on each thread that runs kernels.
    pub(crate) fn watch_this_thread() {
        // SAFETY: zeros are valid for these structs, and the handler's stack is never freed.
        unsafe {
            EARLIER.get_or_init(|| {
                SIGNALS.map(|signal| {
                    let (mut action, mut earlier): (libc::sigaction, libc::sigaction) = (zeroed(), zeroed());
                    action.sa_sigaction = on_signal as Handler as usize;
                    action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
                    libc::sigaction(signal, &action, &mut earlier);
                    earlier
                })
            });
            // Rust gives a thread such a stack only if the program's `main` is Rust's.
            let mut stack: libc::stack_t = zeroed();
            if libc::sigaltstack(null(), &mut stack) == 0 && stack.ss_flags & libc::SS_DISABLE != 0 {
                let ss_sp = vec![0_u8; HANDLER_STACK_BYTES].leak().as_mut_ptr().cast();
                libc::sigaltstack(
                    &libc::stack_t { ss_sp, ss_flags: 0, ss_size: HANDLER_STACK_BYTES },
                    null_mut(),
                );
            }
        }
    }

    /// The thread may hold a lock of the allocator, so it allocates nothing, and the run cannot go on.
    unsafe extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
        // SAFETY: the system passes a valid `info`, and an earlier handler has the type that its flags say.
        unsafe {
            if crate::thread::in_kernel() {
                RunningBlock::with(|block| explain(block, (*info).si_addr().addr()));
            }
            let earlier =
                EARLIER.get().map_or(zeroed(), |earlier| earlier[usize::from(signal == SIGNALS[1])]);
            match earlier.sa_sigaction {
                libc::SIG_DFL | libc::SIG_IGN => {
                    libc::sigaction(signal, &earlier, null_mut());
                    libc::raise(signal);
                }
                handler if earlier.sa_flags & libc::SA_SIGINFO != 0 => {
                    transmute::<usize, Handler>(handler)(signal, info, context);
                }
                handler => transmute::<usize, unsafe extern "C" fn(c_int)>(handler)(signal),
            }
        }
    }

    /// Ends the process if `address` is in the running thread's stack, of which only the guard page can fault.
    fn explain(block: &RunningBlock, address: usize) {
        let (low, high) = block.stack.get();
        if !(low..high).contains(&address) {
            return;
        }
        let mut text = std::io::Cursor::new([0; 1024]);
        _ = writeln!(
            text,
            "kernel `{}`, block {:?}: thread {} has overflowed its stack of {} KiB, the most that a GPU gives; look \
             for a recursion without end or a very large local array",
            block.record().name,
            block.block_idx,
            block.caller(),
            STACK_BYTES / 1024,
        );
        // SAFETY: that many bytes were written.
        unsafe { libc::write(libc::STDERR_FILENO, text.get_ref().as_ptr().cast(), text.position() as usize) };
        std::process::abort();
    }
}
