//! Checks for the targets that an ordinary `cargo clippy` never sees.
//!
//! Each has a target folder of its own, since its flags would make cargo rebuild the host's.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use cargo_metadata::{DependencyKind, Package};
use dynpar_toolkit::RustSrc;

use crate::{process, workspace};

const DEVICE: &str = "dynpar-device";

/// Clippy is `cargo check` with more lints, so one run does for both.
pub fn gpu(root: &Path) -> Result<()> {
    let metadata = workspace::metadata_of(root)?;
    let mut kernels = Vec::new();
    for package in &metadata.packages {
        if is_kernel_crate(package)? {
            kernels.push(package.name.as_str());
        }
    }
    eprintln!("check-gpu: {DEVICE}, {}", kernels.join(", "));
    let folder = workspace::target_dir()?.join("check-gpu");
    let mut cargo = RustSrc::find()?.gpu_cargo("clippy", "dev", &kernels, &folder);
    workspace::forget_package(&mut cargo);
    cargo.arg("--manifest-path").arg(root.join("Cargo.toml"));
    cargo.args([DEVICE].iter().chain(&kernels).map(|name| format!("--package={name}")));
    process::run(cargo.args(["--lib", "--keep-going", "--", "--deny=warnings"]))
}

/// Whether the package is a library that depends on the device crate and does without `std`.
fn is_kernel_crate(package: &Package) -> Result<bool> {
    let mut dependencies = package.dependencies.iter();
    let uses_device = dependencies.any(|used| used.name == DEVICE && used.kind == DependencyKind::Normal);
    let Some(library) = package.targets.iter().find(|target| uses_device && target.is_lib()) else {
        return Ok(false);
    };
    let path = &library.src_path;
    let source = fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
    Ok(source.lines().any(|line| line.starts_with("#![") && line.contains("no_std")))
}

/// The standard library comes from rust-src, so no Windows target need be installed.
pub fn windows() -> Result<()> {
    let target_dir = workspace::target_dir()?;
    let folder = target_dir.join("check-windows");
    let mut cargo = RustSrc::find()?.cargo("check", "x86_64-pc-windows-msvc", "std", &folder);
    workspace::forget_package(&mut cargo);
    process::run(cargo.arg("--workspace").env("DYNPAR_WORK_DIR", target_dir.join("dynpar")))
}
