//! Compiles the kernels for the GPU.

fn main() -> Result<(), dynpar_build::Error> {
    dynpar_build::CudaBuilder::dependency("dynpar-kernels").build()?;
    Ok(())
}
