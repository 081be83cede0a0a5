//! Opening the driver at run time.
//!
//! cust links against the driver, so a program that uses it would not start without one. Defining
//! the driver's symbols here, as functions that pass each call on, removes that need.

use std::ffi::{CStr, c_char, c_void};
use std::sync::LazyLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use libloading::Library;

pub const DRIVER_LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

const NO_DEVICE: i32 = 100;
const NOT_SUPPORTED: i32 = 801;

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

macro_rules! forward {
    ($($name:ident($($parameter:ident: $ty:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($parameter: $ty),*) -> i32 {
            use std::sync::atomic::AtomicPtr;
            type Function = unsafe extern "C" fn($($ty),*) -> i32;
            static CACHE: AtomicPtr<std::ffi::c_void> = AtomicPtr::new(std::ptr::null_mut());
            match super::forward::resolve(&CACHE, concat!(stringify!($name), "\0")) {
                // SAFETY: the driver's function has this signature, and the caller keeps its rules.
                Ok(address) => unsafe { std::mem::transmute::<P, Function>(address)($($parameter),*) },
                Err(status) => status,
            }
        }
    )*};
}
pub(super) use forward;

/// Answers with no driver too, or else printing one of cust's errors would panic.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuGetErrorString(status: i32, text: *mut *const c_char) -> i32 {
    type Function = unsafe extern "C" fn(i32, *mut *const c_char) -> i32;
    const MISSING: &CStr = c"the NVIDIA driver is not installed";
    // SAFETY: the driver's function has this signature, and the caller passes a place for the text.
    unsafe {
        match look_up("cuGetErrorString\0") {
            Ok(address) => std::mem::transmute::<P, Function>(address)(status, text),
            Err(_) => {
                text.write(MISSING.as_ptr());
                0
            }
        }
    }
}
