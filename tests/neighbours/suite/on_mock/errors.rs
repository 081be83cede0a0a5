//! What the driver's refusals come to.

use anyhow::Result;
use dynpar::{Backend, Device, Error, Limits};
use neighbour_kernels::{count, fan_out};

use super::open;
use crate::mock::mock;
use crate::{KERNELS, assert_says, single};

pub fn a_broken_driver_is_not_taken_for_none() -> Result<()> {
    for status in [802, 803, 804, 805, 999] {
        mock().faults.insert("cuInit", status);
        assert_says(Device::auto(), &format!("does not start: the mock's words (CUresult {status})"));
    }
    for status in [34, 100] {
        mock().faults.insert("cuInit", status);
        let device = Device::auto()?;
        assert!(
            device.backend() == Backend::Cpu && matches!(device.fallback_reason(), Some(Error::NoGpu { .. }))
        );
    }
    Ok(())
}

pub fn mps_is_named() -> Result<()> {
    let module = open()?;
    let mut counter = module.device().zeros::<u32>(1)?;
    let words = "through MPS, which allows no kernel that launches kernels: the mock's words (CUresult 811)";
    for function in ["cuModuleGetFunction", "cuLaunchKernel"] {
        mock().faults = [(function, 811)].into();
        assert_says(module.launch::<fan_out>(single(), (&mut counter,)), words);
    }
    mock().faults = [("cuModuleLoadData", 811)].into();
    assert_says(module.device().load(&KERNELS), words);
    Ok(())
}

pub fn fatal_errors_lose_the_context() -> Result<()> {
    let module = open()?;
    let mut counter = module.device().zeros::<u32>(1)?;
    for (status, cause) in
        [(700, "wild pointer"), (721, "tensor memory"), (810, "MPS server"), (911, "outside the GPU")]
    {
        for function in ["cuLaunchKernel", "cuStreamSynchronize"] {
            mock().faults = [(function, status)].into();
            let result = module.launch::<count>(single(), (&mut counter,)).and_then(|launch| launch.wait());
            assert!(matches!(result, Err(Error::ContextLost { .. })), "{result:?}");
            assert_says(result, cause);
        }
    }
    Ok(())
}

pub fn a_late_limit_can_only_shrink_budgets() -> Result<()> {
    let module = open()?.with_limits(Limits::new().budget(1024))?;
    let mut counter = module.device().zeros::<u32>(1)?;
    for (limit, budget) in [(2064, 1000), (4096, 1000), (1064, 500), (2048, 500)] {
        module.device().set_pending_limit(limit)?;
        module.launch::<fan_out>(single(), (&mut counter,))?;
        let mock = mock();
        assert_eq!((mock.pending_limit, mock.last_budget), (limit as usize, budget));
    }
    Ok(())
}

pub fn the_context_is_current_only_when_asked_for() -> Result<()> {
    let is_current = || {
        let mut context = std::ptr::null_mut();
        // SAFETY: it writes one handle.
        unsafe { dynpar::cust::sys::cuCtxGetCurrent(&mut context) };
        !context.is_null()
    };
    let module = open()?;
    assert!(!is_current());
    module.device().make_current()?;
    assert!(is_current());
    assert_says(Device::cpu().make_current(), "cannot use a CUDA context");
    Ok(())
}
