//! Compiles the C++ to PTX with nvcc, and links one image for each half of the example.

use std::env;
use std::error::Error;
use std::path::PathBuf;
use std::process::Command;

use dynpar_build::CudaBuilder;

fn main() -> Result<(), Box<dyn Error>> {
    CudaBuilder::from_ptx("parent", nvcc("parent")?).build()?;
    CudaBuilder::new("kernels").link_ptx(nvcc("child")?).build()?;
    Ok(())
}

/// Compiles `cuda/NAME.cu`, and returns the path of its PTX.
fn nvcc(name: &str) -> Result<PathBuf, Box<dyn Error>> {
    let source = format!("cuda/{name}.cu");
    let ptx = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?).join(format!("{name}.ptx"));
    println!("cargo::rerun-if-changed={source}");
    println!("cargo::rerun-if-env-changed=NVCC");
    // PTX for the oldest architecture serves all later ones.
    let status = Command::new(env::var_os("NVCC").unwrap_or("nvcc".into()))
        .args(["-rdc=true", "-ptx", "-arch=compute_75", &source, "-o"])
        .arg(&ptx)
        .status()
        .map_err(|error| format!("cannot run nvcc: {error}; put it on PATH, or set NVCC to its path"))?;
    if !status.success() {
        return Err(format!("nvcc could not compile {source}").into());
    }
    Ok(ptx)
}
