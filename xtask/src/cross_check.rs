//! Checks for the targets that an ordinary `cargo clippy` never sees.
//!
//! Each has a target folder of its own, since its flags would make cargo rebuild the host's.

use anyhow::Result;
use dynpar_toolkit::RustSrc;

use crate::{process, workspace};

const KERNELS: &str = "dynpar-kernels";

/// Clippy is `cargo check` with more lints, so one run does for both.
pub fn gpu() -> Result<()> {
    let folder = workspace::target_dir()?.join("check-gpu");
    let mut cargo = RustSrc::find()?.gpu_cargo("clippy", "dev", &[KERNELS], &folder);
    workspace::forget_package(&mut cargo);
    process::run(cargo.args(["--package=dynpar-device", "--package", KERNELS, "--", "--deny=warnings"]))
}

/// The standard library comes from rust-src, so no Windows target need be installed.
pub fn windows() -> Result<()> {
    let target_dir = workspace::target_dir()?;
    let folder = target_dir.join("check-windows");
    let mut cargo = RustSrc::find()?.cargo("check", "x86_64-pc-windows-msvc", "std", &folder);
    workspace::forget_package(&mut cargo);
    process::run(cargo.arg("--workspace").env("DYNPAR_WORK_DIR", target_dir.join("dynpar")))
}
