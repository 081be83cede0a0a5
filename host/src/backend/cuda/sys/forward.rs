//! Opening the driver at run time.
//!
//! cust links against the driver, so a program that uses it would not start without one. Defining
//! the driver's symbols here, as functions that pass each call on, removes that need.
//!
//! The definitions are weak, so that a program can hold two copies of this crate, and hidden, so that
//! one library's do not stand in for the driver's in another. Only assembly can say either.

use std::ffi::{c_char, c_void};
use std::sync::LazyLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use libloading::Library;

use super::status::{NO_DEVICE, NOT_SUPPORTED};

pub const DRIVER_LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// Any pointer or handle.
pub type P = *mut c_void;

/// A handle for another process, which is passed by value.
#[repr(C)]
pub struct Ipc([u8; 64]);

pub static DRIVER: LazyLock<Result<Library, String>> = LazyLock::new(|| {
    // SAFETY: the driver's initialisers are those that linking against it would run.
    unsafe { Library::new(DRIVER_LIBRARY) }.map_err(|error| error.to_string())
});

/// The driver's function `name`, which ends in a NUL; or else the status to return in its place.
#[inline]
pub fn resolve(cache: &AtomicPtr<c_void>, name: &str) -> Result<P, i32> {
    let known = cache.load(Acquire);
    if known.is_null() { look_up(name).inspect(|&found| cache.store(found, Release)) } else { Ok(known) }
}

#[cold]
fn look_up(name: &str) -> Result<P, i32> {
    let library = DRIVER.as_ref().map_err(|_| NO_DEVICE)?;
    // SAFETY: the symbol is taken as a bare address, and the library is never closed.
    unsafe { library.get::<P>(name.as_bytes()) }.map(|symbol| *symbol).map_err(|_| NOT_SUPPORTED)
}

/// Gives each function its own name as a symbol.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
macro_rules! export {
    ($($name:ident)*) => {
        $(
            #[cfg(target_arch = "x86_64")]
            export!($name, "jmp");
            #[cfg(target_arch = "aarch64")]
            export!($name, "b");
        )*
        /// Brings this module's object file into every link. Some linkers would not go back for it.
        #[used]
        static ANCHOR: u8 = 0;
    };
    ($name:ident, $jump:literal) => {
        std::arch::global_asm!(
            // Link-time optimisation may put two copies into one file.
            concat!(".ifndef .L", stringify!($name)),
            concat!(".pushsection .text.", stringify!($name), ",\"ax\",%progbits"),
            concat!(".weak ", stringify!($name)),
            concat!(".hidden ", stringify!($name)),
            concat!(".type ", stringify!($name), ",%function"),
            ".p2align 2",
            concat!(".L", stringify!($name), ":"),
            concat!(stringify!($name), ": ", $jump, " {}"),
            ".popsection",
            ".endif",
            sym $name,
        );
    };
}

/// Elsewhere the functions are `no_mangle`.
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
macro_rules! export {
    ($($name:ident)*) => {};
}
pub(super) use export;

/// Defines each function as a call of the driver's. Without a driver it answers with a status, or with
/// what its `else` makes of that.
macro_rules! forward {
    ($($name:ident($($parameter:ident: $ty:ty),*) $(else $otherwise:expr)?;)*) => {
        $(
            #[cfg_attr(
                not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
                unsafe(no_mangle)
            )]
            #[allow(non_snake_case, unused_parens)]
            pub unsafe extern "C" fn $name($($parameter: $ty),*) -> i32 {
                use std::sync::atomic::AtomicPtr;
                type Function = unsafe extern "C" fn($($ty),*) -> i32;
                static CACHE: AtomicPtr<std::ffi::c_void> = AtomicPtr::new(std::ptr::null_mut());
                match super::forward::resolve(&CACHE, concat!(stringify!($name), "\0")) {
                    // SAFETY: the driver's function has this signature, and the caller keeps its rules.
                    Ok(address) => unsafe { std::mem::transmute::<P, Function>(address)($($parameter),*) },
                    Err(status) => $($otherwise)?(status),
                }
            }
        )*
        export!($($name)*);
    };
}
pub(super) use forward;

/// Stands in for `cuGetErrorString`, or else printing one of cust's errors with no driver would panic.
///
/// # Safety
///
/// `text` must be the place for a pointer.
pub unsafe fn say_missing(text: P) -> i32 {
    // SAFETY: the caller's promise.
    unsafe { text.cast::<*const c_char>().write(c"the NVIDIA driver is not installed".as_ptr()) };
    0
}
