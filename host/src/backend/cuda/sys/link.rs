//! The driver's linker. cust's own takes no archive and keeps no log.

use std::ffi::CStr;
use std::ptr::null_mut;

use cust::sys::{CUjit_option, CUjitInputType};

use super::symbols::*;
use super::{P, check, out};
use crate::{Error, Result};

const LOG_BYTES: usize = 64 * 1024;

/// Links PTX inputs and `libcudadevrt.a` into a cubin for the current context's GPU.
pub fn link(inputs: &[&str], archive: &[u8]) -> Result<Vec<u8>> {
    let mut log = vec![0_u8; LOG_BYTES];
    let mut options =
        [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values: [P; 2] = [log.as_mut_ptr().cast(), (LOG_BYTES - 1) as P];
    let texts: Vec<_> =
        inputs.iter().map(|ptx| [ptx.trim_end_matches('\0').as_bytes(), b"\0"].concat()).collect();
    let mut state: P = null_mut();
    // SAFETY: the options, the log and the inputs outlive the linker's state, which is destroyed once.
    let linked = unsafe {
        check(
            "starting the linker",
            cuLinkCreate_v2(2, out(&mut options), out(&mut values), out(&mut state)),
        )?;
        let linked = add_and_complete(state, &texts, archive);
        cuLinkDestroy(state);
        linked
    };
    linked.map_err(|error| {
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        match error {
            Error::Driver { .. } if log.trim().is_empty() => Error::Link { log: error.to_string() },
            Error::Driver { .. } => Error::Link { log: dynpar_toolkit::explain_link_log(&log) },
            other => other,
        }
    })
}

/// # Safety
///
/// `state` must be a live linker, and each text must end in a NUL.
unsafe fn add_and_complete(state: P, texts: &[Vec<u8>], archive: &[u8]) -> Result<Vec<u8>> {
    let add = |kind: CUjitInputType, bytes: &[u8], name: &str| {
        let (data, name) = (bytes.as_ptr() as P, format!("{name}\0"));
        // SAFETY: the driver only reads the bytes and the name.
        check("linking", unsafe {
            cuLinkAddData_v2(
                state,
                kind as i32,
                data,
                bytes.len(),
                name.as_ptr() as P,
                0,
                null_mut(),
                null_mut(),
            )
        })
    };
    for (index, text) in texts.iter().enumerate() {
        add(CUjitInputType::CU_JIT_INPUT_PTX, text, &format!("input{index}.ptx"))?;
    }
    add(CUjitInputType::CU_JIT_INPUT_LIBRARY, archive, "libcudadevrt.a")?;
    let (mut cubin, mut len) = (null_mut::<u8>(), 0_usize);
    // SAFETY: on success the driver gives `len` bytes, which last as long as the state.
    unsafe {
        check("linking", cuLinkComplete(state, out(&mut cubin), out(&mut len)))?;
        Ok(std::slice::from_raw_parts(cubin, len).to_vec())
    }
}
