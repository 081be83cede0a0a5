//! Builds the suite's two images.

use dynpar_build::{CudaBuilder, Error};

fn main() -> Result<(), Error> {
    // Each cubin of this large image takes long. On another GPU, set `DYNPAR_ARCH=native`.
    CudaBuilder::new("kernels").architectures([90]).build()?;
    CudaBuilder::new("linked").link_ptx("linked/child.ptx").build()?;
    Ok(())
}
