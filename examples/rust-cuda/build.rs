//! Rust-CUDA compiles the kernels as in any of its projects, and dynpar links the PTX.

use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let ptx = cuda_builder::CudaBuilder::new("kernels")
        .build_args(&dynpar_build::cuda_builder_args())
        .copy_to(PathBuf::from(std::env::var("OUT_DIR")?).join("kernels.ptx"))
        .build()
        .map_err(|error| error.to_string())?;
    dynpar_build::CudaBuilder::from_ptx("rows", ptx).build()?;
    Ok(())
}
