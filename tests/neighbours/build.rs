//! Builds the kernels, and the library that stands in for the driver. On another GPU than an H100 or H200, set
//! `DYNPAR_ARCH=native`.

use std::error::Error;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    dynpar_build::CudaBuilder::new("kernels").architectures([90]).build()?;
    let images = PathBuf::from(env::var("OUT_DIR")?).join("dynpar");
    let image = fs::read_to_string(images.join("neighbour-kernels.rs"))?;
    fs::write(images.join("twin-kernels.rs"), image.replace("::dynpar::", "::dynpar_twin::"))?;

    const SOURCE: &str = "suite/mock/library.rs";
    println!("cargo::rerun-if-changed={SOURCE}");
    if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        let mut rustc = Command::new(env::var("RUSTC")?);
        rustc.args([SOURCE, "--edition=2024", "--crate-type=cdylib", "-Cstrip=symbols"]);
        rustc.args(["-Clink-arg=-Wl,-soname,libcuda.so.1", "--out-dir", &env::var("OUT_DIR")?]);
        if !rustc.status()?.success() {
            return Err("the mock driver does not compile".into());
        }
    }
    Ok(())
}
