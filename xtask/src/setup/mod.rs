//! Gives the build what the machine lacks. `.cargo/config.toml` points cargo at the result.

mod cuda;
mod installer;
mod newest_rust;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use dynpar_toolkit::RustSrc;

use crate::{process, workspace};
use installer::{Source, install};

/// The download is 4 MB, and rustup waits for minutes when it cannot reach its server.
const RUSTUP_TIME_LIMIT: Duration = Duration::from_secs(20);

pub fn folder(name: &str) -> PathBuf {
    workspace::root().join(".toolkit").join(name)
}

/// Installs what is missing. With `report`, it also says what is already there.
pub fn everything(report: bool) -> Result<()> {
    let _lock = lock()?;
    let (toolkit, source) = (cuda::toolkit(&folder("cuda"))?, rust_src()?);
    if report {
        let version = toolkit.archive().cuda_version().map(|(major, minor)| format!(" {major}.{minor}"));
        eprintln!("setup: using CUDA{}: {}", version.unwrap_or_default(), toolkit.archive_path().display());
        eprintln!("setup: using rust-src: {}", source.library().display());
    }
    Ok(())
}

/// What only the checks need.
#[derive(clap::Args)]
pub struct Extras {
    /// Also install CUDA 12.4 from conda-forge, for the builder's tests
    #[arg(long)]
    cuda_12: bool,
    /// Also install conda-forge's newest Rust, for examples/check.sh
    #[arg(long)]
    newest_rust: bool,
}

pub fn extras(extras: &Extras) -> Result<()> {
    let _lock = lock()?;
    if extras.cuda_12 {
        cuda::release_12(&folder("cuda-12"))?;
    }
    if extras.newest_rust {
        newest_rust::toolchain(&folder("newest-rust"))?;
    }
    Ok(())
}

fn lock() -> Result<File> {
    let path = folder("lock");
    let file = fs::create_dir_all(folder("")).and_then(|()| File::create(&path));
    file.and_then(|file| file.lock().map(|()| file))
        .with_context(|| format!("cannot lock {}", path.display()))
}

fn rust_src() -> Result<RustSrc> {
    let rustc = process::output(Command::new("rustc").arg("--version"))?;
    let version = rustc.split_whitespace().nth(1).context("rustc names no version")?;
    // The library compiles only with the rustc that it came with.
    let folder = folder("rust-src");
    let stamp = folder.join("rustc-version");
    if fs::read_to_string(&stamp).is_ok_and(|installed| installed != version) {
        eprintln!("setup: removing {}, which is not for Rust {version}", folder.display());
        installer::remove(&folder)?;
    }
    if let Ok(source) = RustSrc::find() {
        return Ok(source);
    }

    eprintln!("setup: installing rust-src with `rustup component add rust-src`");
    let added =
        process::run_within(Command::new("rustup").args(["component", "add", "rust-src"]), RUSTUP_TIME_LIMIT);
    if let Err(error) = added {
        eprintln!("setup: {error:#}");
    }
    if RustSrc::find().is_err() {
        let is_usable = |folder: &Path| RustSrc::find_in([folder]).is_ok();
        install("rust-src", &[Source::CondaForge(&[&format!("rust-src={version}")])], &folder, is_usable)
            .map_err(|error| anyhow!("{error:#}\nor:\n    rustup component add rust-src"))?;
        fs::write(&stamp, version).with_context(|| format!("cannot write {}", stamp.display()))?;
    }
    Ok(RustSrc::find()?)
}
