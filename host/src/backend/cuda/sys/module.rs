//! Modules and their kernels.

use std::ffi::CString;
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use cust::sys::CUfunction_attribute;
use dynpar_device::{Grid, LaunchError};

use super::status::{INVALID_VALUE, LAUNCH_OUT_OF_RESOURCES, NOT_FOUND};
use super::symbols::*;
use super::{P, Primary, Stream, check, fetch, out};
use crate::backend::Call;
use crate::{Error, Result};

const STATIC_SHARED_BYTES: i32 = CUfunction_attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES as i32;
const MAX_DYNAMIC_SHARED_BYTES: i32 =
    CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES as i32;

/// A loaded module, which is unloaded with this value.
pub struct Module {
    context: Primary,
    as_cust: ManuallyDrop<cust::module::Module>,
}

impl Module {
    /// `image` is a cubin, or PTX that ends in a NUL.
    pub fn load(context: Primary, image: &[u8]) -> Result<Self> {
        let _current = context.enter_relaxed()?;
        // SAFETY: it reads the image, and writes one handle.
        let handle =
            fetch("loading a module", |module| unsafe { cuModuleLoadData(module, image.as_ptr() as P) })?;
        // SAFETY: in the pinned release of cust a module is its handle alone.
        let as_cust = unsafe { std::mem::transmute::<usize, cust::module::Module>(handle) };
        Ok(Self { context, as_cust: ManuallyDrop::new(as_cust) })
    }

    pub fn as_cust(&self) -> &cust::module::Module {
        &self.as_cust
    }

    fn raw(&self) -> P {
        // SAFETY: as in `load`.
        unsafe { std::mem::transmute_copy(self.as_cust()) }
    }

    /// The entry with this symbol, if it has one.
    ///
    /// # Safety
    ///
    /// The module must outlive all use of the result.
    pub unsafe fn function(&self, symbol: &str) -> Result<Option<Function>> {
        let (Ok(symbol), mut function) = (CString::new(symbol), 0_usize) else { return Ok(None) };
        let _current = self.context.enter_relaxed()?;
        // SAFETY: it reads a C string, and writes one handle.
        match unsafe { cuModuleGetFunction(out(&mut function), self.raw(), symbol.as_ptr() as P) } {
            NOT_FOUND => Ok(None),
            status => check("loading a kernel", status).map(|()| Some(Function(function))),
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        let _current = self.context.enter_relaxed();
        // SAFETY: it is not used again. This fails only if the context, and so the module, is gone.
        unsafe { cuModuleUnload(self.raw()) };
    }
}

/// An entry of a live module. Its context must be current.
#[derive(Clone, Copy)]
pub struct Function(usize);

impl Function {
    /// Lets its blocks have `bytes` of shared memory in all, and tells how much of that can be dynamic.
    pub fn allow_shared(self, bytes: u32) -> Result<u32> {
        let (doing, function) = ("raising a kernel's shared memory", self.0 as P);
        // SAFETY: it writes one `int`.
        let fixed: u32 =
            fetch(doing, |fixed| unsafe { cuFuncGetAttribute(fixed, STATIC_SHARED_BYTES, function) })?;
        let dynamic = bytes.saturating_sub(fixed);
        // SAFETY: it takes no pointer but the live function.
        check(doing, unsafe { cuFuncSetAttribute(function, MAX_DYNAMIC_SHARED_BYTES, dynamic as i32) })?;
        Ok(dynamic)
    }

    pub fn blocks_per_multiprocessor(self, grid: Grid) -> Result<u32> {
        let (threads, shared_bytes) = (grid.threads.volume() as i32, grid.shared_bytes as usize);
        // SAFETY: it writes one `int`.
        fetch("working out occupancy", |blocks| unsafe {
            cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, self.0 as P, threads, shared_bytes)
        })
    }

    /// # Safety
    ///
    /// The kernel must be sound to run with the call's parameters.
    pub unsafe fn launch(self, stream: Stream, call: &Call) -> Result<()> {
        let Call { grid, .. } = *call;
        let ([x, y, z], [tx, ty, tz], bytes) = (grid.blocks.into(), grid.threads.into(), grid.shared_bytes);
        let (function, stream, params) = (self.0 as P, stream.raw() as P, call.params.as_ptr() as P);
        // SAFETY: the caller's promise.
        let status = unsafe {
            match call.cooperative {
                true => cuLaunchCooperativeKernel(function, x, y, z, tx, ty, tz, bytes, stream, params),
                false => cuLaunchKernel(function, x, y, z, tx, ty, tz, bytes, stream, params, null_mut()),
            }
        };
        // Only the driver knows a kernel's registers and static shared memory.
        let cause = match status {
            LAUNCH_OUT_OF_RESOURCES => LaunchError::TooManyRegisters,
            INVALID_VALUE if call.native.is_some() && bytes > 0 => LaunchError::TooMuchSharedMemory,
            status => return check("launching a kernel", status),
        };
        Err(Error::Configuration { kernel: call.name().into(), grid, cause })
    }
}
