//! What all copies of this crate in one process know of a GPU's pool of pending launches.
//!
//! Two Python extensions, or two versions in one program, share a CUDA context but none of their statics. They meet
//! in a named mapping, which the first makes and the others find in the list of the process's mappings. Its name and
//! layout, and the protocol in `runtime/pool.rs`, are fixed for all versions.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::time::Duration;

const MAX_GPUS: usize = 1024;

/// One GPU's. It starts as zeros, and only the holder of its lock may use it.
#[repr(C, align(64))]
#[derive(Default)]
pub(crate) struct Commons {
    is_locked: AtomicBool,
    pub has_launched: AtomicBool,
    /// How many copies have opened the GPU. Each is known by its number, from 1.
    pub copies: AtomicU32,
    /// The copy whose turn it was last.
    pub last_copy: AtomicU32,
    /// The pending limit that budgets are cut from.
    pub slots: AtomicU32,
    /// The tokens that belong to other code's graphs. It may be lowered without the lock.
    pub reserved: AtomicU32,
    /// With two copies or more: a `CUevent` that follows every launch with a budget.
    pub event: AtomicUsize,
}

pub(crate) struct Locked(&'static Commons);

impl Commons {
    pub fn of_gpu(ordinal: u32) -> &'static Self {
        static ALL: LazyLock<Option<&[Commons; MAX_GPUS]>> = LazyLock::new(meet);
        ALL.and_then(|all| all.get(ordinal as usize)).unwrap_or_else(|| Box::leak(Box::default()))
    }

    /// A `Mutex` would not do: two compilers need not agree on its layout.
    pub fn lock(&'static self) -> Locked {
        let mut tries = 0_u32;
        while self.is_locked.compare_exchange_weak(false, true, Acquire, Relaxed).is_err() {
            tries = tries.saturating_add(1);
            if tries < 100 { std::thread::yield_now() } else { std::thread::sleep(Duration::from_micros(50)) }
        }
        Locked(self)
    }
}

impl std::ops::Deref for Locked {
    type Target = Commons;

    fn deref(&self) -> &Commons {
        self.0
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        self.0.is_locked.store(false, Release);
    }
}

#[cfg(target_os = "linux")]
fn meet() -> Option<&'static [Commons; MAX_GPUS]> {
    use std::fs::{self, File};
    use std::os::fd::{AsRawFd, FromRawFd};

    const NAME: &std::ffi::CStr = c"dynpar-pools";
    const BYTES: usize = size_of::<[Commons; MAX_GPUS]>();

    // Two copies that start at once must not both find nothing.
    let process = File::open("/proc/self").ok()?;
    process.lock().ok()?;
    let (mappings, name) = (fs::read("/proc/self/maps").ok()?, format!("memfd:{}", NAME.to_str().ok()?));
    let is_ours = |line: &&str| line.split(' ').any(|word| word.trim_start_matches('/') == name);
    let address = match String::from_utf8_lossy(&mappings).lines().find(is_ours) {
        Some(line) => usize::from_str_radix(line.split('-').next()?, 16).ok()?,
        // SAFETY: the name is a C string, the file is new, and the mapping replaces no other.
        None => unsafe {
            let made = libc::syscall(libc::SYS_memfd_create, NAME.as_ptr(), libc::MFD_CLOEXEC);
            let file = File::from_raw_fd(i32::try_from(made).ok().filter(|&made| made >= 0)?);
            file.set_len(BYTES as u64).ok()?;
            let access = libc::PROT_READ | libc::PROT_WRITE;
            let start =
                libc::mmap(std::ptr::null_mut(), BYTES, access, libc::MAP_PRIVATE, file.as_raw_fd(), 0);
            (start != libc::MAP_FAILED).then_some(start as usize)?
        },
    };
    // A child that another thread has just forked would otherwise keep the lock.
    _ = process.unlock();
    // SAFETY: the mapping has this size, is never removed, and holds only atomics, for which zeros are valid.
    Some(unsafe { &*(address as *const [Commons; MAX_GPUS]) })
}

#[cfg(not(target_os = "linux"))]
fn meet() -> Option<&'static [Commons; MAX_GPUS]> {
    None
}
