//! A kernel crate becomes PTX, with the rustc that builds the host program.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use dynpar_toolkit::RustSrc;
use serde_json::Value;

use crate::error::{Cause, Result};
use crate::kernel_crate::{KernelCrate, Wrapper};
use crate::ptx::builtins;
use crate::{files, script};

const PTX_FILE: &str = "kernels.ptx";

/// The PTX of a crate and all that it depends on, and the compiler's name.
pub fn compile(kernels: &KernelCrate, work_dir: &Path) -> Result<(String, String)> {
    script::watch_variable(RustSrc::VARIABLE);
    let source = RustSrc::find()?;
    let wrapper = Wrapper::create(kernels, work_dir)?;
    let ptx = wrapper.folder.join(PTX_FILE);
    if !ptx.is_file() {
        // Cargo does not know of this output, so it takes a changed source to bring it back.
        let root = wrapper.folder.join("lib.rs");
        files::write(&root, files::read_text(&root)? + "\n")?;
    }

    // The host build has usually fetched everything, and may itself be offline.
    let mut build = Build::from(files::run(&mut cargo(&source, &wrapper, work_dir, Some("--offline")))?);
    if !build.succeeded && build.messages.is_empty() {
        build = Build::from(files::run(&mut cargo(&source, &wrapper, work_dir, None))?);
    }
    if !build.succeeded {
        return Err(Cause::Compile { name: kernels.name.clone(), log: build.failure() });
    }
    for input in build.inputs() {
        // A missing file would make cargo run the build script every time.
        if input.exists() && !input.starts_with(work_dir) && !input.starts_with(source.library()) {
            script::watch_file(&input);
        }
    }
    Ok((builtins::supply(files::read_text(&ptx)?), version()?))
}

fn cargo(source: &RustSrc, wrapper: &Wrapper, work_dir: &Path, offline: Option<&str>) -> Command {
    let kernels: Vec<_> = wrapper.kernel_packages.iter().map(String::as_str).collect();
    let mut cargo = source.gpu_cargo("rustc", Wrapper::PROFILE, &kernels, &work_dir.join("target"));
    // Cargo finds its configuration from the working folder, which stays the calling package's.
    cargo.arg("--manifest-path").arg(wrapper.folder.join("Cargo.toml")).args(offline);
    cargo.args(script::cargo_config_args());
    cargo.args(["--quiet", "--message-format=json"]);
    // A panic's location then reads `package-1.0.0/src/file.rs`, wherever the package is.
    cargo.args(["-Ztrim-paths", "--config", &format!("profile.{}.trim-paths='object'", Wrapper::PROFILE)]);
    // A static library with fat LTO is one LLVM module, and needs no linker.
    cargo.args(["--crate-type=staticlib", "--", &format!("--emit=asm={PTX_FILE}")]);
    cargo
}

fn version() -> Result<String> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    let output = files::run(rustc.arg("--version"))?;
    Ok(String::from_utf8_lossy(&output.stdout).split_whitespace().take(2).collect::<Vec<_>>().join(" "))
}

struct Build {
    succeeded: bool,
    messages: Vec<Value>,
    log: String,
}

impl From<Output> for Build {
    fn from(output: Output) -> Self {
        let lines = output.stdout.split(|&byte| byte == b'\n');
        Self {
            succeeded: output.status.success(),
            messages: lines.filter_map(|line| serde_json::from_slice(line).ok()).collect(),
            log: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Build {
    /// rustc's errors as it words them, then cargo's. The host build has shown the warnings.
    fn failure(&self) -> String {
        let diagnostics = self.messages.iter().map(|message| &message["message"]);
        let errors = diagnostics.filter(|diagnostic| diagnostic["level"] != "warning");
        let mut text: String = errors.filter_map(|error| error["rendered"].as_str()).collect();
        text.push_str(self.log.trim_end());
        if text.contains("can't find crate for `std`") {
            text.push_str(
                "\nThe GPU has no `std`: start the kernel crate with `#![no_std]`, and turn off the `std` \
                 features of its dependencies.",
            );
        }
        text
    }

    /// Every manifest and source file that went into the PTX, bar the fixed ones from registries.
    fn inputs(&self) -> Vec<PathBuf> {
        let mut inputs = Vec::new();
        for artifact in self.messages.iter().filter(|message| message["reason"] == "compiler-artifact") {
            if artifact["package_id"].as_str().is_some_and(|id| id.starts_with("path+")) {
                inputs.extend(artifact["manifest_path"].as_str().map(PathBuf::from));
            }
            if artifact["target"]["crate_types"][0] == "staticlib"
                && let Some(library) = artifact["filenames"][0].as_str()
                && let Ok(rule) = fs::read_to_string(Path::new(library).with_extension("d"))
            {
                inputs.extend(files::prerequisites(&rule));
            }
        }
        inputs
    }
}
