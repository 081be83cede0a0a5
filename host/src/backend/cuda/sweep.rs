//! The sweep as a kernel, which the driver compiles when a graph first needs it.

use std::mem::offset_of;
use std::sync::Mutex;

use dynpar_device::Grid;

use super::sys::{Function, Module, Primary, Stream};
use crate::backend::Call;
use crate::backend::sweep::{HEAD_WORDS, Mailbox, Sweep, Watched};
use crate::runtime::lock;
use crate::{Error, Result};

const SYMBOL: &str = "sweep";

/// They last until the process ends.
static LOADED: Mutex<Vec<(Primary, Function)>> = Mutex::new(Vec::new());

fn function(context: Primary) -> Result<Function> {
    let mut loaded = lock(&LOADED);
    if let Some(&(_, function)) = loaded.iter().find(|(other, _)| *other == context) {
        return Ok(function);
    }
    let ptx = format!(
        concat!(include_str!("sweep.ptx"), "\0"),
        watched_bytes = size_of::<Watched>(),
        failure_mask = offset_of!(Watched, failure_mask),
        wipes = offset_of!(Watched, wipes),
        mailbox_bytes = size_of::<Mailbox>(),
        is_full = offset_of!(Mailbox, is_full),
        head_bytes = 8 * HEAD_WORDS,
    );
    let module = std::mem::ManuallyDrop::new(Module::load(context, ptx.as_bytes())?);
    // SAFETY: the module is never unloaded.
    let function =
        unsafe { module.function(SYMBOL) }?.ok_or_else(|| Error::NoSuchKernel { kernel: SYMBOL.into() })?;
    loaded.push((context, function));
    Ok(function)
}

/// # Safety
///
/// As for `Queue::sweep`, and the context must be current.
pub(super) unsafe fn launch(context: Primary, stream: Stream, mut sweep: Sweep) -> Result<()> {
    let grid = Grid::new(sweep.len, HEAD_WORDS as u32);
    let params = &[(&raw mut sweep.watched).cast(), (&raw mut sweep.mailboxes).cast()];
    let call = Call { symbol: SYMBOL, native: None, grid, params, param_bytes: 0, cooperative: false };
    // SAFETY: those are its parameters, and the caller vouches for the memory.
    unsafe { function(context)?.launch(stream, &call) }
}
