//! Gathers release binaries into one folder, for a machine that has a GPU and no Rust.

mod targets;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Artifact, Message, Package};

use crate::{process, workspace};
use targets::{Kind, Target};

const RUNNER: &str = "xtask/src/pack/run-tests.sh";
const ARCHIVE: &str = "binaries.tar.xz";

#[derive(clap::Args)]
pub struct Options {
    /// Pack only the targets with these names
    names: Vec<String>,
    /// Pack only these kinds of target
    #[arg(long, value_delimiter = ',')]
    only: Vec<Kind>,
    /// Embed cubins for these architectures only, as DYNPAR_ARCH does
    #[arg(long)]
    arch: Option<String>,
    /// Put the binaries into binaries.tar.xz, which stores the kernels that they share once
    #[arg(long)]
    compress: bool,
}

pub fn pack(options: &Options) -> Result<()> {
    let packages = workspace::metadata()?.packages;
    let targets = choose(Target::all(&packages), options)?;
    let artifacts = build(&targets, &packages, options)?;

    let folder = workspace::root().join("pack");
    let staging = folder.with_added_extension("partial");
    workspace::renew(&staging)?;
    let can_strip = process::is_available(&mut Command::new("strip"));
    if !can_strip {
        eprintln!("pack: `strip` is not installed, so the binaries keep their symbols");
    }
    let mut total = 0;
    for target in &targets {
        let built = target
            .executable(&artifacts)
            .with_context(|| format!("cargo did not build `{}`", target.name))?;
        let packed = staging.join(target.packed_path());
        copy(built, &packed)?;
        if can_strip {
            process::run(Command::new("strip").arg(&packed))?;
        }
        let size = fs::metadata(&packed)?.len();
        eprintln!("{}  {}", mebibytes(size), target.packed_path().display());
        total += size;
    }
    if options.compress {
        total = compress(&staging)?;
    }
    copy(&workspace::root().join(RUNNER), &staging.join("run-tests.sh"))?;
    workspace::renew(&folder)?;
    fs::remove_dir(&folder).and_then(|()| fs::rename(&staging, &folder)).context("cannot replace pack/")?;
    eprintln!("{}  in all, in {}", mebibytes(total), folder.display());
    Ok(())
}

fn choose(mut targets: Vec<Target>, options: &Options) -> Result<Vec<Target>> {
    targets.retain(|target| options.only.is_empty() || options.only.contains(&target.kind));
    let known: BTreeSet<_> = targets.iter().map(|target| target.name.as_str()).collect();
    ensure!(!known.is_empty(), "the workspace has no target of that kind");
    for name in &options.names {
        ensure!(
            known.contains(name.as_str()),
            "no target is named `{name}`: choose from {}",
            Vec::from_iter(known).join(", ")
        );
    }
    targets.retain(|target| options.names.is_empty() || options.names.contains(&target.name));
    Ok(targets)
}

fn build(targets: &[Target], packages: &[Package], options: &Options) -> Result<Vec<Artifact>> {
    let (libraries, others): (Vec<_>, Vec<_>) = targets.iter().partition(|target| target.is_library);
    let mut artifacts = Vec::new();
    for (subcommand, flags, targets) in
        [("build", Vec::new(), others), ("test", targets::unit_test_flags(packages), libraries)]
    {
        if targets.is_empty() {
            continue;
        }
        let mut cargo = workspace::cargo(subcommand);
        // Selecting single packages would change the features of dependencies, and so rebuild them.
        cargo.args(["--workspace", "--release", "--message-format=json-render-diagnostics"]).args(flags);
        cargo.args(targets.iter().map(|target| target.selector()).collect::<BTreeSet<_>>());
        cargo.envs(options.arch.as_ref().map(|arch| ("DYNPAR_ARCH", arch)));
        for message in Message::parse_stream(process::output(&mut cargo)?.as_bytes()) {
            if let Message::CompilerArtifact(artifact) = message? {
                artifacts.push(artifact);
            }
        }
    }
    Ok(artifacts)
}

/// Replaces the folders with one archive, and returns its size.
fn compress(folder: &Path) -> Result<u64> {
    let parts: Vec<_> =
        ["bin", "tests", "benches"].into_iter().filter(|part| folder.join(part).is_dir()).collect();
    let mut tar = Command::new("tar");
    // One thread and a large window let each binary refer to those before it.
    tar.env("XZ_OPT", "--threads=1 --lzma2=preset=3,dict=64MiB");
    process::run(tar.args(["-cJf", ARCHIVE]).args(&parts).current_dir(folder))?;
    parts.iter().try_for_each(|part| fs::remove_dir_all(folder.join(part)))?;
    Ok(fs::metadata(folder.join(ARCHIVE))?.len())
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    let copied = to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::copy(from, to));
    copied.map(drop).with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

fn mebibytes(bytes: u64) -> String {
    format!("{:6.1} MiB", bytes as f64 / f64::from(1 << 20))
}
