//! Why a build failed.

use std::path::PathBuf;
use std::{fmt, io};

use dynpar_toolkit::{Arch, ParseArchError, RustSrcNotFound, ToolkitNotFound};

/// Why a build failed. `Debug` prints the message too, since that is what a build script shows.
#[derive(thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Cause>);

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self(Box::new(cause))
    }
}

pub(crate) type Result<T> = std::result::Result<T, Cause>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("{0} is not set: call `CudaBuilder::build` from a build script")]
    NotInBuildScript(&'static str),
    #[error("cannot {action} {}: {source}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error(transparent)]
    Toolkit(#[from] ToolkitNotFound),
    #[error(transparent)]
    RustSrc(#[from] RustSrcNotFound),

    #[error(
        "there is no kernel crate at {}. `cargo package` leaves nested crates out: in a package that is \
         published, name the crate with `CudaBuilder::dependency`",
        .0.display()
    )]
    NoKernelCrate(PathBuf),
    #[error("`{0}` is not a dependency of this package: add it under [dependencies] in Cargo.toml")]
    NotADependency(String),
    #[error("cannot understand {}: {reason}", path.display())]
    Manifest { path: PathBuf, reason: String },
    #[error("`cargo metadata` failed:\n{0}")]
    Metadata(String),
    #[error("`{name}` does not compile for the GPU:\n\n{log}")]
    Compile { name: String, log: String },

    #[cfg(not(feature = "rust-cuda"))]
    #[error(
        "cannot run the toolchain `{name}`: {reason}\nName one that `rustup toolchain list` shows, or the \
         folder that holds its `bin/rustc`."
    )]
    NoToolchain { name: String, reason: String },
    #[cfg(not(feature = "rust-cuda"))]
    #[error(
        "dynpar's kernels are untested with rustc {release}, which may be why this failed. To compile them \
         with a tested one, and all else as before, run\n    rustup toolchain install {tested} --component rust-src\n\
         and set DYNPAR_TOOLCHAIN={tested}, or call `CudaBuilder::toolchain(\"{tested}\")`.\n\n{failure}"
    )]
    UntestedRust { release: String, tested: &'static str, failure: Box<Cause> },
    #[cfg(not(feature = "rust-cuda"))]
    #[error(
        "there is {construct} in {place}. LLVM gets that wrong for a GPU, and it can be mended only where rustc has \
         LLVM as a shared library, as on Linux. Build there, or {way_out}."
    )]
    NoRepair { place: String, construct: &'static str, way_out: &'static str },

    #[error("{variable} is `{value}`: set it to 1 or 0")]
    BadSwitch { variable: &'static str, value: String },

    #[error("`{0}` cannot name an image: use letters, digits, `-` and `_`")]
    BadName(String),
    #[error("`features` applies to a kernel crate, and `{0}` is built from PTX: remove the call")]
    FeaturesOfPtx(String),
    #[error("cannot read {origin} as PTX: {reason}")]
    Ptx { origin: String, reason: String },
    #[error("`{0}` has no kernels: mark a function with `#[kernel]`, or `__global__` in C++")]
    NoKernels(String),

    #[error("in {origin}: {source}")]
    BadArch { origin: &'static str, source: ParseArchError },
    #[error(
        "`native` needs a GPU, and nvidia-smi names none ({0}): write an architecture such as `90` instead"
    )]
    NoNativeGpu(String),
    #[error(
        "no architecture is left to build `{name}` for. {reasons}\n\
         Choose others with DYNPAR_ARCH or `CudaBuilder::architectures`."
    )]
    NoArchitecture { name: String, reasons: String },

    #[error("cannot link `{name}` for {arch}:\n{explanation}")]
    Link { name: String, arch: Arch, explanation: String },
    #[error(
        "the {arch} cubin of `{name}` lacks {}, though nvlink succeeded. Check that ptxas, nvlink and \
         libcudadevrt come from one CUDA release.\n{explanation}",
        missing.join(", ")
    )]
    MissingEntries { name: String, arch: Arch, missing: Vec<String>, explanation: String },
}
