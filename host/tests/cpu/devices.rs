//! Opening devices, and their limits.

use dynpar::{Backend, Buffer, Error, Launch, Limits, Report, Stream, WorklistBuffer};

use super::kernels::fan_out;
use super::*;

#[test]
fn auto_says_why_it_is_not_on_a_gpu() {
    let device = Device::auto().unwrap();
    match Device::cuda() {
        Ok(_) => assert!(device.backend() == Backend::Cuda && device.fallback_reason().is_none()),
        Err(error) => {
            assert_eq!(device.backend(), Backend::Cpu);
            assert_eq!(device.fallback_reason().unwrap().to_string(), error.to_string());
            assert!(error.to_string().contains("NVIDIA driver"), "{error}");
        }
    }
}

#[test]
fn cust_works_or_fails_cleanly_in_the_same_program() {
    match dynpar::cust::quick_init() {
        Ok(context) => assert_eq!(Device::adopt(&context).unwrap().backend(), Backend::Cuda),
        Err(error) => assert!(!error.to_string().is_empty() && Device::cuda().is_err()),
    }
}

#[test]
fn absurd_limits_are_errors() {
    let (device, module) = open();
    assert_says(device.set_pending_limit(0), "from 68 to");
    assert_says(device.set_pending_limit(u32::MAX), "pending limit cannot be 4294967295");
    assert_says(device.set_heap_size(u64::MAX), "heap size cannot be");
    assert_says(device.set_stack_size(u32::MAX), "stack size cannot be");
    assert_says(module.with_limits(Limits::new().budget(1)), "budget cannot be 1");
    assert_says(module.with_limits(Limits::new().queue_capacity(1 << 40)), "queue capacity");
    assert_says(module.with_limits(Limits::new().range_queue_bytes(1 << 40)), "range queue");
    assert_eq!(device.info().unwrap().pending_limit, 2048);
}

#[test]
fn a_lower_pending_limit_shrinks_the_budget() {
    let (device, module) = open();
    device.set_pending_limit(100).unwrap();
    let mut counter = device.zeros::<u32>(1).unwrap();
    let report = module.launch::<fan_out>(Grid::new(2, 250), (&mut counter, 1)).unwrap().wait().unwrap();
    assert_eq!(counter.read(0).unwrap(), 500);
    assert!((1..=18).contains(&report.peak_pending()), "{report}");
}

#[test]
fn the_cpu_refuses_what_needs_a_gpu() {
    let (device, module) = open();
    // SAFETY: none of these gets as far as running anything.
    unsafe {
        assert_says(device.link_ptx(&["text"], &[]), "cannot use foreign PTX");
        assert_says(device.adopt_raw_stream(std::ptr::null_mut()), "cannot use a CUDA stream");
        assert_says(module.launch_foreign("entry", one_thread(), &[&1_u32]), "by entry name");
    }
    device.synchronize().unwrap();
}

const _: () = {
    const fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<(Device, Module, Stream, Launch, Report, Error, Buffer<f32>, WorklistBuffer<u32>)>();
    crosses_threads::<(dynpar::Graph, dynpar::Pinned<u32>)>();
};

#[test]
fn the_workers_of_a_rayon_pool_can_share_a_device() {
    let (device, module) = open();
    let count = || {
        let mut counter = device.zeros::<u32>(1).unwrap();
        module.launch::<fan_out>(Grid::new(1, 8), (&mut counter, 4)).unwrap().wait().unwrap();
        counter.read(0).unwrap()
    };
    // With one worker, the second half is there to be stolen while the first waits for its kernel.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert_eq!(pool.join(count, count), (32, 32));
}
