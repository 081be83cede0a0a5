//! What a graph must keep, refuse or repair, where only a driver would show it.

use anyhow::Result;
use dynpar::cust::sys::{cuMemAlloc_v2, cuMemFree_v2};
use dynpar::{Device, Error, KernelArg, Limits};
use dynpar_device::{Access, ArgVisitor};
use neighbour_kernels::{count, fan_out, push};

use super::open;
use crate::mock::{FOREIGN_ENTRY, mock};
use crate::{KERNELS, assert_says, single};

pub fn an_abandoned_recording_ends_before_its_memory_is_freed() -> Result<()> {
    let (module, mut held) = (open()?, 0);
    let abandoned = module.device().record(|stream| {
        module.launcher().stream(stream).launch::<count>(single(), (&mut module.device().zeros(1)?,))?;
        held = mock().device_bytes;
        Err(Error::OverlappingCopy)
    });
    assert!(matches!(abandoned, Err(Error::OverlappingCopy)));
    let mock = mock();
    assert_eq!(mock.bytes_at_end_of_capture, held);
    assert!(mock.device_bytes < held);
    Ok(())
}

pub fn a_new_buffer_does_not_pass_for_registered_memory_that_is_gone() -> Result<()> {
    const LEN: usize = 1024;
    let (module, mut address) = (open()?, 0);
    let device = module.device();
    // SAFETY: it writes one address, of memory that is freed only after the buffer is dropped.
    let mut theirs = unsafe {
        cuMemAlloc_v2(&mut address, 4 * LEN);
        device.register::<u32>(address, LEN)
    }?;
    let graph = device.record(|stream| {
        module.launcher().stream(stream).launch::<count>(single(), (&mut theirs,)).map(drop)
    })?;
    graph.replay()?;
    drop(theirs);
    // SAFETY: nothing uses it any more.
    unsafe { cuMemFree_v2(address) };
    let ours = device.zeros::<u32>(LEN)?;
    assert_eq!(ours.as_ptr() as u64, address);
    assert_says(graph.replay(), "has been dropped");
    Ok(())
}

pub fn a_foreign_launch_does_not_hide_a_budget_that_no_longer_fits() -> Result<()> {
    let module = open()?.with_limits(Limits::new().budget(900))?;
    let mut counter = module.device().zeros::<u32>(1)?;
    let graph = module.device().record(|stream| {
        let launcher = module.launcher().stream(stream);
        launcher.launch::<fan_out>(single(), (&mut counter,))?;
        // SAFETY: it takes no parameters, and does nothing.
        unsafe { launcher.launch_foreign(FOREIGN_ENTRY, single(), &[]) }.map(drop)
    })?;
    graph.replay()?;
    module.device().set_pending_limit(100)?;
    assert_says(graph.replay(), "a budget of 900");
    Ok(())
}

pub fn a_module_cannot_enlarge_the_stack_during_a_recording() -> Result<()> {
    mock().stack_bytes = 0;
    let device = Device::cuda()?;
    let loaded = device.record(|_| device.load(&KERNELS).map(drop));
    assert!(matches!(loaded, Err(Error::NotRecordable { .. })), "{loaded:?}");
    device.load(&KERNELS)?;
    Ok(())
}

pub fn a_capture_repairs_the_worklist_of_a_failed_launch() -> Result<()> {
    struct Start(*mut u32);

    impl ArgVisitor for Start {
        fn view(&mut self, address: u64, _: u64, _: Access) {
            self.0 = address as _;
        }

        fn pointer(&mut self, _: u64) {}
    }

    let (module, theirs) = (open()?, mock().new_handle());
    let (mut list, mut header) = (module.device().worklist::<u32>(8)?, Start(std::ptr::null_mut()));
    list.view().visit(&mut header);
    mock().panics = true;
    // Nobody waits for it, so the capture is the first to hear that it failed.
    module.launch::<push>(single(), (&mut list,))?;
    mock().panics = false;
    // SAFETY: the mock's memory is the host's, its streams last, and it replays nothing.
    unsafe {
        header.0.write(7);
        let stream = module.device().adopt_raw_stream(theirs as _)?;
        mock().begin_capture(theirs);
        module.launcher().stream(&stream).launch::<push>(single(), (&mut list,))?;
        assert_eq!(header.0.read(), 0);
    }
    assert!(matches!(module.device().synchronize(), Err(Error::Panic(_))));
    Ok(())
}
