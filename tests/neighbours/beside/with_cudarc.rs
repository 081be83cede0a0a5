//! Launches into cudarc's stream, on cudarc's memory, with cudarc linked to the real driver.

use cudarc::driver::{CudaContext, DevicePtr, sys};
use dynpar::{Device, Grid, Image};
use neighbour_kernels::fan_out;

static KERNELS: Image = dynpar::include_kernels!("neighbour-kernels");

fn main() -> anyhow::Result<()> {
    // cust does not declare this one, so only the real driver has it.
    std::hint::black_box(sys::cuLaunchKernelEx as *const ());
    let theirs = CudaContext::new(0)?.new_stream()?;
    let counter = theirs.clone_htod(&[7_u32])?;
    let (module, (address, _in_use)) =
        (Device::adopt_current()?.load(&KERNELS)?, counter.device_ptr(&theirs));
    let gpu = module.device();
    // SAFETY: both outlive what is made of them, and all work on the memory is in this stream.
    let (stream, mut registered) =
        unsafe { (gpu.adopt_raw_stream(theirs.cu_stream().cast())?, gpu.register::<u32>(address, 1)?) };
    module.launcher().stream(&stream).launch::<fan_out>(Grid::new(20, 250), (&mut registered,))?;
    anyhow::ensure!(theirs.clone_dtoh(&counter)? == [5007], "cudarc does not see the children's work");
    println!("cudarc sees the work of 5000 children");
    Ok(gpu.synchronize()?)
}
