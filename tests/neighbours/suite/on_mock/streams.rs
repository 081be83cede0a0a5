//! What a stream asks of the driver.

use anyhow::Result;
use neighbour_kernels::{count, fan_out};

use super::open;
use crate::mock::mock;
use crate::single;

pub fn synchronize_waits_once() -> Result<()> {
    let (module, theirs) = (open()?, mock().new_handle());
    let (device, mut counter) = (module.device(), module.device().zeros::<u32>(1)?);
    // SAFETY: the mock's streams last.
    for stream in [device.new_stream()?, unsafe { device.adopt_raw_stream(theirs as _) }?] {
        module.launcher().stream(&stream).launch::<count>(single(), (&mut counter,))?;
        let before = mock().waits;
        stream.synchronize()?;
        assert_eq!(mock().waits, before + 1);
    }
    Ok(())
}

pub fn synchronize_covers_another_threads_default_stream() -> Result<()> {
    const PER_THREAD: usize = 2;
    let module = open()?;
    // SAFETY: that stream lasts, and only this thread launches.
    let stream = unsafe { module.device().adopt_raw_stream(PER_THREAD as _) }?;
    let mut counter = module.device().zeros::<u32>(1)?;
    mock().order = Some(Default::default());
    module.launcher().stream(&stream).launch::<fan_out>(single(), (&mut counter,))?;
    mock().order.as_mut().unwrap().rebind(PER_THREAD);
    assert!(!mock().order.as_ref().unwrap().has_finished_any());
    stream.synchronize()?;
    assert!(mock().order.as_ref().unwrap().has_finished_any());
    Ok(())
}

/// Only code that has a stream's handle can capture it, so only then must each launch ask the driver about that.
pub fn printing_a_stream_does_not_share_it() -> Result<()> {
    let module = open()?;
    let (stream, mut counter) = (module.device().new_stream()?, module.device().zeros::<u32>(1)?);
    let mut launch = || module.launcher().stream(&stream).launch::<count>(single(), (&mut counter,));
    mock().faults.insert("cuStreamGetCaptureInfo_v2", 1);
    assert!(format!("{stream:?}").starts_with("Stream"));
    launch()?;
    stream.as_raw();
    assert!(launch().is_err());
    Ok(())
}
