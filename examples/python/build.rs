//! Compiles the kernels for the GPU.

fn main() -> Result<(), dynpar_build::Error> {
    dynpar_build::CudaBuilder::new("kernels").build()?;
    Ok(())
}
