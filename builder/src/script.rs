//! What cargo tells a build script, and what the script tells cargo.

use std::env;
use std::path::{Path, PathBuf};

use crate::error::{Cause, Result};

pub struct Script {
    pub package_dir: PathBuf,
    pub out_dir: PathBuf,
}

impl Script {
    pub fn from_env() -> Result<Self> {
        let path = |name| env::var_os(name).map(PathBuf::from).ok_or(Cause::NotInBuildScript(name));
        Ok(Self { package_dir: path("CARGO_MANIFEST_DIR")?, out_dir: path("OUT_DIR")? })
    }

    /// The folder for GPU work. Kernels are built one way only, so all profiles and tools share it.
    pub fn work_dir(&self) -> PathBuf {
        if let Some(folder) = env::var_os("DYNPAR_WORK_DIR").filter(|folder| !folder.is_empty()) {
            return self.package_dir.join(folder);
        }
        // OUT_DIR is TARGET_DIR/[TRIPLE/]PROFILE/build/PACKAGE/out.
        let build = self.out_dir.ancestors().take(4).find(|folder| folder.ends_with("build"));
        let Some(mut root) = build.and_then(|build| build.ancestors().nth(2)) else {
            return self.out_dir.join("dynpar-work");
        };
        if env::var_os("TARGET").is_some_and(|triple| root.ends_with(triple)) {
            root = root.parent().unwrap_or(root);
        }
        root.join("dynpar")
    }
}

/// The user's settings for a nested cargo, which cannot see the outer one's `--config`.
pub fn cargo_config_args() -> Vec<String> {
    const VARIABLE: &str = "DYNPAR_CARGO_CONFIG";
    watch_variable(VARIABLE);
    let mut args = Vec::new();
    for setting in env::var(VARIABLE).unwrap_or_default().lines().filter(|line| !line.trim().is_empty()) {
        let file = std::path::absolute(setting).ok().filter(|path| path.is_file());
        file.as_deref().into_iter().for_each(watch_file);
        args.push(format!("--config={}", file.as_deref().and_then(Path::to_str).unwrap_or(setting)));
    }
    args
}

/// A variable that turns something on or off, if it is set.
pub fn switch(variable: &'static str) -> Result<Option<bool>> {
    watch_variable(variable);
    match &*env::var_os(variable).unwrap_or_default().to_string_lossy() {
        "" => Ok(None),
        "0" => Ok(Some(false)),
        "1" => Ok(Some(true)),
        other => Err(Cause::BadSwitch { variable, value: other.to_owned() }),
    }
}

pub fn watch_file(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

pub fn watch_variable(name: &str) {
    println!("cargo::rerun-if-env-changed={name}");
}

pub fn warn(message: &str) {
    for line in message.lines() {
        println!("cargo::warning={line}");
    }
}
