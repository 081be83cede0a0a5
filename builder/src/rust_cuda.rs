//! A kernel crate becomes PTX, with Rust-CUDA's `cuda_builder`.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::{Cause, Result};
use crate::kernel_crate::{KernelCrate, Wrapper};
use crate::ptx::Ptx;
use crate::{files, script};

/// Jump threading copies barriers into branches, where the threads of a block no longer meet.
const FLAGS: &str = "['-Zmir-enable-passes=-JumpThreading']";

/// The unstable feature that a kernel crate has under either compiler.
const KERNEL_FLAGS: &str = "['-Zcrate-attr=feature(asm_experimental_arch)', '-Aunused-features']";

/// What to give `build_args` in a build script that calls `cuda_builder::CudaBuilder` itself.
///
/// It turns off an optimisation that breaks barriers, and passes on `DYNPAR_CARGO_CONFIG`.
pub fn cuda_builder_args() -> Vec<String> {
    let mut args = script::cargo_config_args();
    args.push("-Zprofile-rustflags".to_owned());
    args.extend(["dev", "release"].map(|profile| format!("--config=profile.{profile}.rustflags={FLAGS}")));
    args
}

/// The PTX of a crate and all that it depends on, and the compiler's name.
pub fn compile(
    kernels: &KernelCrate,
    toolchain: Option<&OsStr>,
    line_info: bool,
    work_dir: &Path,
) -> Result<(String, String)> {
    if line_info {
        let log = "line information needs stock rustc: turn off `line_info` and DYNPAR_LINE_INFO".to_owned();
        return Err(Cause::Compile { name: kernels.name.clone(), log });
    }
    if toolchain.is_some() {
        let log = "Rust-CUDA runs on the toolchain that built it: remove the call of `toolchain`".to_owned();
        return Err(Cause::Compile { name: kernels.name.clone(), log });
    }
    let wrapper = Wrapper::create(kernels, "Rust-CUDA", work_dir)?;
    let start = unchanging_folder(&wrapper)?;
    // The arguments name the profile, so `--release` must stay out. Rust fuses no multiply and add, and
    // its `libm` gives the same bits as on the CPU back end.
    let builder = cuda_builder::CudaBuilder::new(&start).release(false).nvvm_opts(true);
    let builder = builder.fma_contraction(false).override_libm(false);
    let failure = |log| Cause::Compile { name: kernels.name.clone(), log };
    let path = builder.build_args(&cargo_args(&wrapper, &start)).build().map_err(|error| {
        failure(format!(
            "cuda_builder: {error}; cargo's errors are above. If they are in `cuda_std`, check your `[patch]`."
        ))
    })?;

    for input in inputs(&path)?.iter().filter(|input| input.exists() && !input.starts_with(work_dir)) {
        script::watch_file(input);
    }
    let text = files::read_text(&path)?;
    let compiler = Ptx::parse(&text).map_err(failure)?.compiler();
    Ok((text, compiler))
}

/// `cuda_builder` runs in the folder that it is given, and has cargo watch all of it. Neither the
/// calling package nor the wrapper would do, since each build writes into them.
fn unchanging_folder(wrapper: &Wrapper) -> Result<PathBuf> {
    let folder = wrapper.folder.join("empty");
    if !folder.is_dir() {
        std::fs::create_dir(&folder).map_err(|source| Cause::Io {
            action: "create",
            path: folder.clone(),
            source,
        })?;
        // If this fails, the build script only runs once more.
        _ = File::open(&folder).and_then(|file| file.set_modified(SystemTime::UNIX_EPOCH));
    }
    Ok(folder)
}

fn cargo_args(wrapper: &Wrapper, start: &Path) -> Vec<String> {
    let profile = Wrapper::PROFILE;
    // The calling package's configuration files that cargo will not find from `start`, farthest first.
    let package = env::current_dir().unwrap_or_default();
    let folders: Vec<_> = package.ancestors().take_while(|folder| !start.starts_with(folder)).collect();
    let configs = folders.iter().rev().map(|folder| folder.join(".cargo/config.toml"));
    let mut args: Vec<_> =
        configs.filter(|file| file.is_file()).map(|file| format!("--config={}", file.display())).collect();

    args.extend(cuda_builder_args());
    args.push(format!("--manifest-path={}", wrapper.folder.join("Cargo.toml").display()));
    args.extend([format!("--profile={profile}"), "-Ztrim-paths".to_owned()]);
    // The back end joins all crates into one module itself.
    let settings = ["lto=false".to_owned(), "trim-paths='object'".to_owned()];
    // A package's flags replace the profile's.
    let flags = format!("{}, {}", FLAGS.trim_end_matches(']'), KERNEL_FLAGS.trim_start_matches('['));
    let packages = wrapper.kernel_packages.iter().map(|name| format!("package.{name:?}.rustflags={flags}"));
    args.extend(
        settings.into_iter().chain(packages).map(|line| format!("--config=profile.{profile}.{line}")),
    );
    args
}

/// The source files that went into the PTX, and their manifests.
fn inputs(ptx: &Path) -> Result<BTreeSet<PathBuf>> {
    let sources = files::prerequisites(&files::read_text(&ptx.with_extension("d"))?);
    let manifest = |source: &PathBuf| {
        source.ancestors().map(|folder| folder.join("Cargo.toml")).find(|manifest| manifest.is_file())
    };
    Ok(sources.iter().filter_map(manifest).chain(sources.iter().cloned()).collect())
}
