//! A kernel crate becomes PTX, with stock rustc.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{CrateType, Message};
use dynpar_toolkit::RustSrc;

use crate::error::{Cause, Result};
use crate::kernel_crate::{KernelCrate, Wrapper};
use crate::llvm::{self, Backend};
use crate::toolchain::Toolchain;
use crate::{files, ir, script};

const IR_FILE: &str = "kernels.ll";
const PTX_FILE: &str = "kernels.ptx";

/// The crates whose lines a user does not care to see.
const LIBRARIES: [&str; 5] = ["core", "alloc", "dynpar_device", "bytemuck", "libm"];

/// The PTX of a crate and all that it depends on, and the compiler's name.
pub fn compile(
    kernels: &KernelCrate,
    toolchain: Option<&OsStr>,
    line_info: bool,
    work_dir: &Path,
) -> Result<(String, String)> {
    let toolchain = Toolchain::choose(toolchain)?;
    let ptx =
        compile_with(&toolchain, kernels, line_info, work_dir).map_err(|failure| toolchain.blame(failure))?;
    Ok((ptx, format!("rustc {}", toolchain.release)))
}

fn compile_with(
    toolchain: &Toolchain,
    kernels: &KernelCrate,
    line_info: bool,
    work_dir: &Path,
) -> Result<String> {
    let source = toolchain.source()?;
    let wrapper = Wrapper::create(kernels, (toolchain, line_info), work_dir)?;
    let emit = |kind, file, flags: &[String]| {
        let output = wrapper.folder.join(file);
        if !output.is_file() {
            // Cargo does not know of this output, so it takes a changed source to bring it back.
            let root = wrapper.folder.join("lib.rs");
            files::write(&root, files::read_text(&root)? + "\n")?;
        }
        let run = |offline| {
            let mut cargo = cargo(&source, &wrapper, line_info, work_dir, offline);
            files::run(cargo.arg(format!("--emit={kind}={file}")).args(flags)).map(Build::from)
        };
        // The host build has usually fetched everything, and may itself be offline.
        let mut build = run(Some("--offline"))?;
        if !build.succeeded && build.messages.is_empty() {
            build = run(None)?;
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
        Ok((files::read_text(&output)?, build))
    };

    let (mut ir, build) = emit("llvm-ir", IR_FILE, &[])?;
    if line_info {
        ir = ir::lines::charged_to_callers(&ir, &build.folders_of(&LIBRARIES));
    }
    if let Some(backend) = Backend::of(toolchain) {
        return backend.compile(&kernels.name, &ir, &wrapper.folder);
    }
    let module = ir::Module::parse(&ir);
    if let Some((function, repair)) = ir::first_in_need(&module) {
        let (place, source, way_out) = (module.describe(function), repair.source, repair.way_out);
        return Err(Cause::NoRepair { place, construct: source, way_out });
    }
    let flags = llvm::SAFE_OPTIONS.iter().map(|option| format!("-Cllvm-args={}", option.to_string_lossy()));
    emit("asm", PTX_FILE, &flags.collect::<Vec<_>>()).map(|(ptx, _)| ptx)
}

/// Ends in the `--` that rustc's own flags follow.
fn cargo(
    source: &RustSrc,
    wrapper: &Wrapper,
    line_info: bool,
    work_dir: &Path,
    offline: Option<&str>,
) -> Command {
    let kernels: Vec<_> = wrapper.kernel_packages.iter().map(String::as_str).collect();
    let mut cargo = source.gpu_cargo("rustc", Wrapper::PROFILE, &kernels, &work_dir.join("target"));
    // Cargo finds its configuration from the working folder, which stays the calling package's.
    cargo.arg("--manifest-path").arg(wrapper.folder.join("Cargo.toml")).args(offline);
    cargo.args(script::cargo_config_args());
    cargo.args(["--quiet", "--message-format=json"]);
    // A panic's location then reads `package-1.0.0/src/file.rs`, wherever the package is. The tools that read
    // line information need whole paths.
    let settings: &[_] = if line_info {
        &["trim-paths='macro'", "debug='line-directives-only'"]
    } else {
        &["trim-paths='object'"]
    };
    cargo.arg("-Ztrim-paths");
    cargo.args(settings.iter().map(|setting| format!("--config=profile.{}.{setting}", Wrapper::PROFILE)));
    // A static library with fat LTO is one LLVM module, and needs no linker.
    cargo.args(["--crate-type=staticlib", "--"]);
    cargo
}

struct Build {
    succeeded: bool,
    messages: Vec<Message>,
    log: String,
}

impl From<Output> for Build {
    fn from(output: Output) -> Self {
        Self {
            succeeded: output.status.success(),
            messages: Message::parse_stream(&output.stdout[..]).flatten().collect(),
            log: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Build {
    /// rustc's errors as it words them, then cargo's. The host build has shown the warnings.
    fn failure(&self) -> String {
        let errors = self.messages.iter().filter_map(|message| match message {
            Message::CompilerMessage(said) if said.message.level != DiagnosticLevel::Warning => {
                said.message.rendered.as_deref()
            }
            _ => None,
        });
        let mut text: String = errors.collect();
        text.push_str(self.log.trim_end());
        if text.contains("can't find crate for `std`") {
            text.push_str(
                "\nThe GPU has no `std`: start the kernel crate with `#![no_std]`, and turn off the `std` \
                 features of its dependencies.",
            );
        }
        text
    }

    fn folders_of(&self, crates: &[&str]) -> Vec<PathBuf> {
        let folders = self.messages.iter().filter_map(|message| match message {
            Message::CompilerArtifact(artifact) if crates.contains(&&*artifact.target.name) => {
                artifact.target.src_path.parent().map(PathBuf::from)
            }
            _ => None,
        });
        folders.collect()
    }

    /// Every manifest and source file that went into the PTX, bar the fixed ones from registries.
    fn inputs(&self) -> Vec<PathBuf> {
        let mut inputs = Vec::new();
        for message in &self.messages {
            let Message::CompilerArtifact(artifact) = message else { continue };
            if artifact.package_id.repr.starts_with("path+") {
                inputs.push(artifact.manifest_path.clone().into());
            }
            if artifact.target.crate_types.contains(&CrateType::StaticLib)
                && let Some(library) = artifact.filenames.first()
                && let Ok(rule) = fs::read_to_string(library.with_extension("d"))
            {
                inputs.extend(files::prerequisites(&rule));
            }
        }
        inputs
    }
}
