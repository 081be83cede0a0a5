//! Builds the kernels. On another GPU than an H100 or H200, set `DYNPAR_ARCH=native`.

fn main() -> Result<(), dynpar_build::Error> {
    dynpar_build::CudaBuilder::new("../kernels").architectures([90]).build()?;
    Ok(())
}
